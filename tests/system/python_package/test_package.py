"""`import perfshim` and `python -m perfshim`. $PYTHONS may name other interpreters to try."""

import csv
import json
import os
import shutil
import sys
import textwrap
import unittest

from installed import BUILD, ROOT, new_folder, run

PYTHONS = os.environ.get("PYTHONS", sys.executable).split()

PROGRAM = """
import asyncio, contextlib, functools, inspect, perfshim, warnings

@perfshim.region("double")
def double(number):
    "Its text."
    held = bytearray(3 << 20)
    return 2 * number

@perfshim.region("raises")
def raises():
    raise KeyError

@perfshim.region("echo")
def echo():
    return (yield 1)

shared = perfshim.region("shared")

@perfshim.region("task")
async def task(first, second):
    with shared:
        first.set()
        await second.wait()
    return double(1)

async def tasks():
    events = asyncio.Event(), asyncio.Event()
    return await asyncio.gather(task(*events), task(*reversed(events)))

with perfshim.region("outer"):
    assert [double(1), double(number=2)] == [2, 4]
    with contextlib.suppress(KeyError):
        raises()
    generator = echo()
    next(generator)
    with contextlib.ExitStack() as stack:
        stack.enter_context(perfshim.region("caf\\xe9\\0\\udc80"))
try:
    generator.send(7)
except StopIteration as stop:
    assert stop.value == 7
assert asyncio.new_event_loop().run_until_complete(tasks()) == [2, 2]
assert (double.__name__, double.__doc__) == ("double", "Its text.")
assert inspect.iscoroutinefunction(task) and inspect.isgeneratorfunction(echo)

async def stream():
    yield

for misuse in (lambda: shared(stream), lambda: shared(int), lambda: perfshim.region(raises)):
    try:
        misuse()
    except TypeError as error:
        assert "perfshim.region" in str(error)
    else:
        raise AssertionError

assert not hasattr(shared(functools.lru_cache()(len)), "cache_clear")

class Tensor:
    def __float__(self):
        return 1.0

with warnings.catch_warnings(record=True) as caught:
    perfshim.count("rows", "read", None)
    perfshim.latency("get", "shard0", float("nan"))
assert len(caught) == (2 if perfshim.is_active() else 0)

perfshim.count("rows", "read", Tensor())
perfshim.count("rows", "read")
perfshim.count("rows", "read", 1 << 40)
perfshim.count("rows", "read", -3)
for value in (10, 29.6, -5):
    perfshim.latency("get", "shard0", value)
perfshim.ratio("per read", "get", "read")
listed = [{"category": "rows", "name": "read", "description": "", "value": (1 << 40) - 1}]
assert perfshim.list_counters() == (listed if perfshim.is_active() else [])
perfshim.snapshot("end")
print(perfshim.is_active())
"""


class Package(unittest.TestCase):
    def output(self, *command, **variables):
        done = run(*command, **variables)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def profile(self, python, program):
        folder = new_folder() / "a run"
        command = [python, "-m", "perfshim", "run", "-q", "-o", folder, python, "-c", program]
        return folder, self.output(*command)

    def test_it_does_nothing_without_the_library(self):
        for python in PYTHONS:
            self.assertEqual(self.output(python, "-c", PROGRAM), "False\n")

    def test_calls_reach_the_tables(self):
        for python in PYTHONS:
            folder, output = self.profile(python, PROGRAM)
            self.assertEqual(output, "True\n")

            def rows(table, folder=folder):
                return list(csv.DictReader((folder / f"{table}.csv").read_text().splitlines()))

            regions = {row["path"]: row for row in rows("regions")}
            hits = {"outer": 1, "outer;double": 2, "outer;raises": 1, r"outer;café\x00\udc80": 1}
            hits |= {"echo": 1, "task": 2, "shared": 2, "double": 2}
            self.assertEqual({path: int(row["hits"]) for path, row in regions.items()}, hits)
            self.assertEqual(int(regions["outer;double"]["heap_rise_bytes"]) >> 20, 3)
            self.assertEqual([int(row["value"]) for row in rows("counters")], [(1 << 40) - 1])
            self.assertEqual(rows("ratios")[0]["numerator"], "40")
            (latency,) = rows("latency")
            self.assertEqual([latency[key] for key in ("count", "min", "max")], ["3", "0", "30"])
            self.assertEqual([row["name"] for row in rows("snapshots")], ["end"])
            self.assertEqual({row["unfinished"] for row in regions.values()}, {"0"})

    def test_declared_work_makes_a_sweep(self):
        program = """import perfshim
for size, outcome in ((1, True), (0.5, 0), (2**70, " Skipped"), (4, "fine")):
    with perfshim.region("sort"):
        perfshim.argument("size", size)
        perfshim.work(bytes=2**40, flops=1e3)
        perfshim.verdict(outcome)
"""
        for python in PYTHONS:
            self.assertEqual(self.output(python, "-c", program), "")
            folder, _ = self.profile(
                python, "import warnings; warnings.simplefilter('ignore')\n" + program
            )
            rows = csv.DictReader((folder / "benchmarks.csv").read_text().splitlines())
            found = {row["size"]: (row["verdict"], row["bytes"], row["flops"]) for row in rows}
            self.assertEqual(found.pop(str(2**70))[0], "skipped")
            verdicts = {"1": "passed", "0.5": "failed", "4": "failed"}
            self.assertEqual(
                found, {size: (verdicts[size], str(2**40), "1000") for size in verdicts}
            )

    def test_tables_are_read_with_their_types(self):
        reader = """
            import json, pathlib, perfshim, sys
            run = pathlib.Path(sys.argv[1])
            assert perfshim.tables(run)["counters"] == perfshim.table(run, "counters")
            print(json.dumps(perfshim.table(run, "counters", "--select", "name,value", "-n", 1)))
            for arguments in ((run, "nonesuch"), (run / "nonesuch", "heap")):
                try:
                    perfshim.table(*arguments)
                except perfshim.Error as error:
                    print("nonesuch" in str(error))
            for arguments in (["heap,counters"], ["heap", "--format", "csv"]):
                try:
                    perfshim.table(run, *arguments)
                except perfshim.Error as error:
                    print("tables" in str(error))
        """
        for python in PYTHONS:
            folder, _ = self.profile(python, "import perfshim; perfshim.count('a', '=1', 5)")
            rows, *errors = self.output(python, "-c", textwrap.dedent(reader), folder).splitlines()
            self.assertEqual(json.loads(rows), [{"name": "=1", "value": 5}])
            self.assertEqual(errors, ["True"] * 4)

    def test_the_program_starts_as_it_does_under_the_command(self):
        variables = "env | grep -v PERFSHIM_ | sed 's/perfshim-python-....../adapters/'"
        program = ["sh", "-c", f"grep ^Sig[IB] /proc/self/status; {variables}; exit 3"]
        arguments = ["run", "-q", "-c", "heap", "-o", new_folder(), "--", *program]
        direct = run(BUILD / "perfshim", *arguments)
        self.assertIn("SigIgn", direct.stdout)
        for python in PYTHONS:
            through = run(python, "-m", "perfshim", *arguments)
            self.assertEqual((through.returncode, through.stdout), (3, direct.stdout))

    def test_the_command_is_found_on_the_path_but_a_script_is_not(self):
        folder = new_folder()
        shutil.copytree(ROOT / "shim/python/perfshim", folder / "lib/perfshim")
        (folder / "perfshim").write_text("#!/bin/sh\necho script\n")
        (folder / "perfshim").chmod(0o755)
        command = [sys.executable, "-m", "perfshim", "--version"]
        missing = run(*command, PYTHONPATH=folder / "lib", PATH=folder)
        self.assertEqual(missing.returncode, 2)
        self.assertIn("cannot find the perfshim command", missing.stderr)
        found = self.output(*command, PYTHONPATH=folder / "lib", PATH=f"{folder}:{BUILD}")
        self.assertEqual(found, self.output(BUILD / "perfshim", "--version"))
