"""Time in MPI and the straggler, on Open MPI and MPICH, against the programs' own clocks."""

import csv
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "system/collectors/python"))

from profiling import BUILD, ROOT, output_of, perfshim  # noqa: E402

JOBS = ROOT / "tests/hosts/mpi"
RUN = [BUILD / "perfshim", "run", "-q", "-o", "run"]
WITHOUT_NETWORK = shlex.split(
    "unshare --map-root-user --net sh -ec '/bin/ip link set lo up; TMPDIR=$PWD exec \"$@\"' sh"
)
LAUNCHERS = {
    "openmpi": shlex.split(
        "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 "
        "--mca btl self,vader --mca plm_rsh_agent false"
    ),
    "mpich": shlex.split("mpirun.mpich -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1"),
}


def build(compiler, source, *flags):
    os.chdir(tempfile.mkdtemp())
    output_of(compiler, "-O2", "-g", *flags, JOBS / source, "-o", "job")


def findings():
    return json.loads(perfshim("report", "run", "-f", "json"))["findings"]


def stragglers():
    return [each["headline"] for each in findings() if each["kind"] == "mpi_straggler"]


class Uneven(unittest.TestCase):
    def check(self, mpi, *program, call="MPI_Allreduce", is_under_launcher=False):
        launcher = [*LAUNCHERS[mpi], "-n", "2"]
        start = [*launcher, *RUN, "--"] if is_under_launcher else [*RUN, "--", *launcher]
        output = output_of(*WITHOUT_NETWORK, *start, *program)
        waits = re.findall(r"rank (\d) waited +([\d.]+)", output)
        self.assertEqual(len(waits), 2, output)
        for rank, seconds in waits:
            table = perfshim("report", "run", "--rank", rank, "-t", "functions", "-f", "csv")
            rows = csv.DictReader(table.splitlines())
            (row,) = [row for row in rows if call.lower() in row["function"].lower()]
            self.assertEqual(row["calls"], "5")
            # The straggler hardly waits, and its first call also binds the symbol.
            error = max(0.05 * float(seconds), 0.01)
            self.assertAlmostEqual(int(row["total_ns"]) / 1e9, float(seconds), delta=error)
        first = findings()[0]
        self.assertRegex(first["headline"], f"^Rank 1 of .* waiting in {call},")
        self.assertIn("the work", first["source"])

    def test_c(self):
        for mpi in LAUNCHERS:
            for is_under_launcher in (False, True):
                with self.subTest(mpi=mpi, is_under_launcher=is_under_launcher):
                    build(f"mpicc.{mpi}", "uneven.c")
                    self.check(mpi, "./job", is_under_launcher=is_under_launcher)

    def test_fortran(self):
        for mpi in LAUNCHERS:
            for flag in ("-UMODULE", "-DMODULE=mpi", "-DMODULE=mpi_f08"):
                with self.subTest(mpi=mpi, flag=flag):
                    build(f"mpif90.{mpi}", "uneven.F90", flag)
                    self.check(mpi, "./job")

    def test_mpi4py(self):
        os.chdir(tempfile.mkdtemp())
        self.check("openmpi", "/usr/bin/python3", JOBS / "uneven.py", call="MPI_Barrier")


class Shapes(unittest.TestCase):
    def setUp(self):
        build("mpicc.openmpi", "shapes.c")

    def launch(self, ending, *sleeps, flags=()):
        launcher = [*LAUNCHERS["openmpi"], "-n", str(len(sleeps))]
        command = [*WITHOUT_NETWORK, *RUN, *flags, "--", *launcher, "./job", ending]
        result = subprocess.run([*command, *map(str, sleeps)], capture_output=True, timeout=300)
        self.assertEqual(result.returncode != 0, ending == "killed", result.stderr)

    def assert_stragglers(self, *starts):
        self.assertEqual([headline.split(", for ")[0] for headline in stragglers()], list(starts))

    def test_even_jobs_and_masters_give_no_finding(self):
        self.launch("barrier", 300, 300, 300)
        self.launch("traffic", 0, 0)
        self.launch("master", 0, 300)
        self.launch("master", 0, 300, 300)
        self.launch("polling", 0, 300, 300)
        self.assert_stragglers()
        self.assertEqual(perfshim("report", "run").count("\nMPI  job;"), 5)

    def test_several_stragglers(self):
        self.launch("barrier", 400, 50, 400, 400)
        self.assert_stragglers("Ranks 0, 2-3 of job kept another rank waiting in MPI_Barrier")

    def test_a_slow_worker_of_a_master(self):
        self.launch("master", 0, 50, 400)
        self.assert_stragglers("Rank 2 of job kept another rank waiting in MPI_Finalize")

    def test_a_rank_that_was_killed_while_it_waited_is_no_straggler(self):
        self.launch("killed", 0, 400)
        self.assert_stragglers("Rank 1 of job kept another rank waiting in MPI_Barrier")

    def test_the_cost_of_timing_a_poll_is_not_work(self):
        self.launch("spinning", 900, 0)
        self.assert_stragglers("Rank 0 of job kept another rank waiting in MPI_Test")
        share = re.search(r"^ +1 .* (\d+)% .*MPI_Test$", perfshim("report", "run"), re.M)
        self.assertTrue(share and int(share[1]) >= 85, share)

    def test_two_jobs_in_one_folder(self):
        self.launch("barrier", 600, 50)
        self.launch("finalize", 50, 300)
        self.assert_stragglers(
            "Rank 0 of job kept another rank waiting in MPI_Barrier",
            "Rank 1 of job kept another rank waiting in MPI_Finalize",
        )

    def test_functions_that_are_named_directly(self):
        self.launch("barrier", 50, 400, flags=["--functions", "MPI_*"])
        self.assert_stragglers("Rank 1 of job kept another rank waiting in MPI_Barrier")
