"""`pytest --perfshim`, judged by pytest's own JUnit file. tests/slow/pytest_plugin has the rarer
cases, which take a session each."""

import csv
import functools
import re
import unittest
from pathlib import Path

from installed import HEAVY, LIGHT, PYTEST, PYTHON, Session

SUITE = (Path(__file__).parent / "suite.py").read_text()


@functools.cache
def whole_suite():
    return Session(SUITE, PYTEST, "--perfshim")


def line_of(text):
    return SUITE[: SUITE.index(text)].count("\n") + 1


class Plugin(unittest.TestCase):
    def check_verdicts(self, session):
        self.assertEqual((session.status, len(session.names)), (1, 20), session.output)
        expected = {name for name in session.names if name.startswith("test_fails")}
        self.assertEqual(set(session.failures), expected, session.output)
        summary = session.output.partition("the tests whose memory rose most")[2]
        self.assertRegex(summary, r"30\.0 MiB +24\.0 MiB .*_together .*\(test_it\.py:\d+\)")

    def test_verdicts(self):
        self.check_verdicts(whole_suite())

    def test_verdicts_under_xdist_and_a_module(self):
        self.check_verdicts(Session(SUITE, PYTHON, "-m", "pytest", "--perfshim", "-n", "2"))

    def test_a_failure_names_the_lines_that_held_the_peak(self):
        failures = whole_suite().failures
        name = "test_fails_heap_and_mapping_together"
        block, pages = "block = bytearray(20 * MIB)", "pages = mmap.mmap(-1, 10 * MIB)"
        self.assertEqual(
            failures[name].splitlines(),
            [
                "memory rose by 30.0 MiB, over the limit of 24.0 MiB",
                "Held at the peak by:",
                f"   20.0 MiB  {name} (test_it.py:{line_of(block)})  {block}",
                f"   10.0 MiB  {name} (test_it.py:{line_of(pages)})  {pages}",
            ],
        )
        self.assertRegex(failures["test_fails_threads_together"], r"9\.0\d MiB  hold \(test_it")
        self.assertIn("for number in range", failures["test_fails_small_objects"])
        self.assertRegex(failures["test_fails_one_small_block"], r"9\.77 KiB .*malloc\(10_000\)")

    def test_other_failures_give_their_own_reason(self):
        session = whole_suite()
        self.assertIn("its own error", session.failures["test_fails_by_itself"])
        self.assertRegex(session.output, "Captured stdout call -*\nits output")
        self.assertRegex(session.failures["test_fails_paused"], "not measured: .* was paused")
        unreadable = [text for name, text in session.failures.items() if "unreadable" in name]
        for text in unreadable:
            self.assertIn("limit_memory cannot be read", text)
        self.assertIn("'lots' is not a size", unreadable[0])

    def test_each_test_has_a_region(self):
        session = whole_suite()
        folder = Path(re.search("perfshim report (.*)", session.output)[1])
        self.assertIn(f"perfshim: recording to {folder}\n", session.output)
        rows = csv.DictReader((folder / "regions.csv").read_text().splitlines())
        paths = {row["path"] for row in rows}
        self.assertEqual(sorted(path.split("::")[-1] for path in paths), sorted(session.names))

    def test_a_limit_that_was_not_measured_fails(self):
        session = Session(LIGHT, PYTEST, "--perfshim", PERFSHIM_COUNTERS="-mmap")
        self.assertRegex(session.failures["test_one"], "was not measured: .*`mmap` is off")

    def test_a_sampled_heap_is_judged_with_its_error(self):
        source = "import pytest\n" + "".join(
            f"@pytest.mark.limit_memory('{limit} MB')\n"
            f"def test_{name}():\n    held = [bytes(1000) for _ in range(9500)]\n"
            for name, limit in (("under", 13), ("close", 10), ("over", 7))
        )
        options = {"PERFSHIM_COUNTERS": "+heap-sampled", "PERFSHIM_SAMPLE_SEED": "1"}
        failures = Session(source, PYTEST, "--perfshim", **options).failures
        self.assertEqual(set(failures), {"test_close", "test_over"})
        self.assertIn("too close to the limit", failures["test_close"])
        self.assertRegex(failures["test_over"], r"rose by about .* \(\+/- .*\), over the limit")

    def test_without_the_flag_a_limit_is_only_mentioned(self):
        session = Session(HEAVY, PYTEST)
        self.assertEqual(session.status, 0)
        self.assertIn("limit_memory was not checked in 1 test; add --perfshim", session.output)
        self.assertFalse((session.folder / ".perfshim").exists())
