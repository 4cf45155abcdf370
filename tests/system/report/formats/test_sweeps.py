"""A benchmark's arguments as columns, read back by Python's own parsers."""

import csv
import io
import json
import os
import sqlite3
import unittest
from unittest import mock

import junitparser
from profiled import BUILD, export, perfshim, profile

ODD = {"layout": "a,b=c", "x=y,z": "100%2C", "note": 'say "hi"\n', "f": "=1+1", "shape": "3,4"}


def sweep(*rows, tags=""):
    """A row is its arguments, or those and the word that ends it."""
    words = []
    for row in rows:
        arguments, end = row if isinstance(row, tuple) else (row, ".")
        words += [str(word) for pair in arguments.items() for word in pair] + end.split()
    with mock.patch.dict(os.environ, PERFSHIM_TAGS=tags):
        return profile(BUILD / "tests/hosts/exports/sweep", *words)


def rows_of(run, *flags):
    path = export(run, "rows.json", "-t", "benchmarks", *(flags or ("-s", "sequence")))
    return json.loads(path.read_text())["tables"]["benchmarks"]


def column(run, name, *flags):
    return [row[name] for row in rows_of(run, *flags)]


def arguments_of(row):
    names = list(row)
    return {name: row[name] for name in names[names.index("sequence") + 1 :] if row[name]}


def read_csv(path):
    return list(csv.DictReader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")))


class Columns(unittest.TestCase):
    def test_texts_come_back_whole_and_rows_that_look_alike_stay_apart(self):
        rows = [ODD, {"layout": "a,b=c"}, {"layout": "a", "b": "c"}, {"shape": "3,4", "b": "x=y"}]
        run = sweep(*rows)
        self.assertEqual([arguments_of(row) for row in rows_of(run)], rows)
        self.assertEqual(column(run, "arguments")[1:3], ["layout=a,b=c"] * 2)
        self.assertEqual(len(rows_of(run, "--total")), 4)
        path = export(run, "rows.csv", "-t", "benchmarks", "-w", "f~1")
        self.assertEqual([row["f"] for row in read_csv(path)], ["'=1+1"])

    def test_a_name_that_is_taken_gets_a_prefix(self):
        names = ["hits", "size", "order", "M", "m", "rank", "arg_hits", "", "sequence"]
        run = sweep({name: i + 1 for i, name in enumerate(names)}, tags="size=big")
        columns = "arg2_hits, arg_size, arg_order, M, arg_m, arg_rank, arg_hits, arg_, arg_sequence"
        database = sqlite3.connect(export(run, "rows.db"))
        self.addCleanup(database.close)
        found = database.execute(f"SELECT hits, size, {columns} FROM benchmarks").fetchall()
        self.assertEqual(found, [(1, "big", *range(1, 10))])

    def test_flags_take_arguments_as_numbers_or_texts(self):
        run = sweep({"m": 1024, "a": "0.5"}, {"m": -8, "a": "0.25"}, {"m": 96}, {"id": "007"})
        self.assertEqual(column(run, "m", "-s", "M"), [-8, 96, 1024, None])
        self.assertEqual(column(run, "m", "-s", "-m", "-w", "m>=96"), [1024, 96])
        self.assertEqual(column(run, "m", "-s", "m", "-w", "m!=96"), [-8, 1024, None])
        self.assertEqual(column(run, "m", "-w", "m=1*"), [1024])
        self.assertEqual(rows_of(run, "-w", "a<0.3", "--select", "a,m"), [{"a": 0.25, "m": -8}])
        self.assertEqual(column(run, "id", "-w", "m="), ["007"])
        self.assertIn(
            "m takes a number", perfshim("report", run, "-t", "benchmarks", "-w", "m>x").stderr
        )

    def test_sequence_follows_threads_and_processes(self):
        ends = [".", "child", "thread", ".", "child", "."]
        run = sweep(*(({"m": m}, end) for m, end in zip((5, 9, 1, 5, 1, 7), ends, strict=True)))
        self.assertEqual(column(run, "m"), [5, 9, 1, 1, 7])
        self.assertEqual(column(run, "sequence"), [1, 2, 3, 4, 5])
        self.assertEqual(column(run, "m", "-w", "sequence=2"), [9])
        totals = rows_of(run, "--total", "-s", "sequence", "--select", "sequence,m,hits")
        self.assertEqual(
            [tuple(row.values()) for row in totals], [(1, 5, 2), (2, 9, 1), (3, 1, 2), (4, 7, 1)]
        )

    def test_a_flood_of_names_loses_no_row_and_keeps_the_common_ones(self):
        result = perfshim("report", sweep(({}, "flood 9000")), "-t", "benchmarks", "-f", "csv")
        self.assertIn("only the 256 most used", result.stderr)
        rows = list(csv.DictReader(result.stdout.splitlines()))
        self.assertEqual(sum(int(row["hits"]) for row in rows), 9000)
        for row in rows:
            is_lost = row["arguments"] == "(overflow)"
            self.assertEqual(row["m"], "" if is_lost else str(1 - int(row["sequence"])))


class Append(unittest.TestCase):
    def test_the_file_widens_and_keeps_its_rows(self):
        rows = [{"m": "1", "-a,b": 'x\r\n"y",'}, {"k": "2", "m": "3"}, {}, {"-a,b": "z"}]
        runs = [sweep(row) for row in rows]
        path = export(runs[0], "all.csv", "-t", "benchmarks")
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes()[:-2])
        path.chmod(0o640)
        link = path.with_name("link.csv")
        link.symlink_to(path)
        for run in runs[1:]:
            result = perfshim("report", run, "-t", "benchmarks", "-o", link, "--append")
            self.assertEqual(result.returncode, 0, result.stderr)
        expected = [{name.replace("-", "'-"): row[name] for name in row} for row in rows]
        self.assertEqual([arguments_of(row) for row in read_csv(path)], expected)
        self.assertFalse(any(None in row.values() for row in read_csv(path)))
        self.assertEqual(path.stat().st_mode & 0o777, 0o640)

    def test_other_tags_or_an_open_quote_leave_the_file_alone(self):
        path = export(sweep({"size": 1}), "all.csv", "-t", "benchmarks")
        for tags, tail, cause in (("size=2", b"", "other columns"), ("", b'"a', "never closed")):
            before = path.read_bytes() + tail
            path.write_bytes(before)
            run = sweep({"k": 1}, tags=tags)
            result = perfshim("report", run, "-t", "benchmarks", "-o", path, "--append")
            self.assertIn(cause, result.stderr)
            self.assertEqual((result.returncode, path.read_bytes()), (2, before))


class Check(unittest.TestCase):
    def test_a_limit_chooses_rows_by_argument(self):
        rows = [{"M": 1, "block size": 4}, {"M": 2, "rank": 3}, {"M": 2, "rank": 3}]
        run, baseline = sweep(*rows), sweep(*rows[:2])
        for limit, status in (
            ("benchmarks[m=1, block_size=4].hits == 1", 0),
            ("benchmarks[m=2].hits == 1", 1),
            ("sum(benchmarks[arg_rank=3].hits) == 2", 0),
            ("benchmarks[q=1].hits > 0", 1),
        ):
            self.assertEqual(perfshim("check", run, "-l", limit).returncode, status, limit)
        for m in (1, 2):
            limit = f"benchmarks[m={m}].hits <= baseline"
            result = perfshim("check", run, "--baseline", baseline, "-l", limit)
            self.assertEqual(result.returncode, m - 1, result.stdout)

    def test_junit_has_every_row_in_order(self):
        run = sweep({"m": 9}, ({"m": 1, "t": "<&>"}, "failed"), ({"m": 5}, "idle"))
        path = run.parent / "junit.xml"
        self.assertIn("1 failed, 2 with no verdict", perfshim("check", run, "--junit", path).stdout)
        (suite,) = junitparser.JUnitXml.fromfile(str(path))
        self.assertEqual([len(case.result) for case in suite], [0, 1, 0])
        for case, row in zip(suite, rows_of(run), strict=True):
            figures = dict(line.split("=") for line in case.system_out.splitlines()[1:])
            self.assertEqual(round(case.time * 1e9), row["total_ns"])
            self.assertEqual(figures["argument m"], str(row["m"]))
            self.assertEqual(figures.get("argument t"), row["t"])
            rate = (row["bytes"] or 0) / row["total_ns"]
            self.assertAlmostEqual(float(figures.get("gb_per_s", 0)), rate, places=3)
