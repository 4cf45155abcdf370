"""A sweep of CLBlast's GEMM on PoCL, read by pandas and by a JUnit parser."""

import itertools
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import junitparser
import pandas as pd

BUILD = Path(os.environ["TEST_BUILD"])
SHAPES = list(itertools.product((32, 64, 128, 256), (32, 64, 128), (32, 128)))


def perfshim(*arguments):
    environment = os.environ | {"OCL_ICD_VENDORS": "pocl.icd"}
    command = [BUILD / "perfshim", *arguments]
    subprocess.run(command, env=environment, check=True, capture_output=True, timeout=300)


class Gemm(unittest.TestCase):
    def test_the_sweep_reaches_a_pivot_table_and_a_junit_parser(self):
        run = Path(tempfile.mkdtemp()) / "run"
        perfshim("run", "-o", run, "--", BUILD / "tests/hosts/sweeps/gemm")
        rows = pd.read_csv(run / "benchmarks.csv")
        pivot = rows.pivot_table(index="m", columns=["n", "k"], values="flops")
        self.assertEqual(pivot.shape, (4, 6))
        for m, n, k in SHAPES:
            self.assertEqual(pivot.loc[m, (n, k)], 3 * 2 * m * n * k)
        rows = rows.sort_values("sequence")
        self.assertEqual(list(zip(rows.m, rows.n, rows.k, strict=True)), SHAPES)

        perfshim("check", run, "--junit", run.parent / "junit.xml")
        (suite,) = junitparser.JUnitXml.fromfile(str(run.parent / "junit.xml"))
        self.assertEqual((suite.tests, suite.failures), (len(SHAPES), 0))
        for case, row in zip(suite, rows.itertuples(), strict=True):
            self.assertEqual(case.name, f"sgemm m={row.m},n={row.n},k={row.k}")
            self.assertAlmostEqual(case.time, row.total_ns / 1e9, places=9)
            figures = dict(line.split("=") for line in case.system_out.splitlines()[1:])
            self.assertAlmostEqual(float(figures["gflop_per_s"]), row.flops / row.total_ns, 3)
