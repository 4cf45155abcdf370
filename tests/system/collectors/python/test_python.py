"""Python frames with the system's interpreter. tests/slow/python has the other versions."""

import re
import sys
import sysconfig
import tempfile
import unittest
from pathlib import Path

from interpreter_checks import InterpreterChecks
from profiling import (
    HOSTS,
    SCRIPTS,
    output_of,
    perfshim,
    profile,
    python_frames,
    rows_of,
    top_at_peak,
)


class SystemInterpreter(InterpreterChecks, unittest.TestCase):
    python = sys.executable


class Programs(unittest.TestCase):
    def test_numpy_agrees_with_tracemalloc(self):
        script = SCRIPTS / "arrays.py"
        peaks = output_of(sys.executable, script, "--tracemalloc").splitlines()
        size, line = max((int(peak.split()[1]), peak.split()[0]) for peak in peaks)
        folder, _ = profile(sys.executable, script)
        top = top_at_peak(folder)
        self.assertEqual(python_frames(top)[-1], f"distances (arrays.py:{line})")
        self.assertAlmostEqual(int(top["at_peak_bytes"]) / size, 1, delta=0.01)

        summary = perfshim("report", folder)
        self.assertIn(f"distances (arrays.py:{line})", summary)
        self.assertNotIn("_PyEval_EvalFrameDefault", summary)

    def test_a_cancelled_task_stays_inside_uvloop(self):
        script = SCRIPTS / "cancelled.py"
        variables = {"PERFSHIM_COUNTERS": "+cpu", "PERFSHIM_CPU_HZ": "1000"}
        folder, output = profile(sys.executable, script, **variables)
        functions = output.split()
        for table in ("heap_stacks", "cpu_stacks"):
            rows = [row for row in rows_of(folder, table) if ";clean_up (" in row["stack"]]
            self.assertTrue(rows)
            for row in rows:
                outside, _, inside = re.split(r"(loop\.cpython.*loop\.cpython)", row["stack"])
                names = [
                    [frame.split()[0] for frame in python_frames({"stack": part})]
                    for part in (outside, inside)
                ]
                self.assertEqual(names[0], functions[:1])
                self.assertEqual(names[1][: len(functions) - 1], functions[1:])

    def test_device_allocations_and_compiles(self):
        folder, _ = profile(sys.executable, SCRIPTS / "device.py", PYOPENCL_NO_CACHE="1")
        (buffer,) = rows_of(folder, "gpu_memory_stacks")
        self.assertEqual(python_frames(buffer), ["<module> (device.py:6)"])
        (build,) = (row for row in rows_of(folder, "compiles") if row["entry"] == "clBuildProgram")
        self.assertEqual(python_frames(build)[0], "<module> (device.py:7)")

    def test_arenas_are_seen_to_come_and_go(self):
        code = "pairs = [(n, n) for n in range(500_000)]\ndel pairs"
        folder, _ = profile(sys.executable, "-c", code)
        rows = [row for row in rows_of(folder, "mmap_stacks") if "(<string>:1)" in row["stack"]]
        self.assertGreater(sum(int(row["at_peak_bytes"]) for row in rows), 30 << 20)
        self.assertLess(sum(int(row["live_bytes"]) for row in rows), 8 << 20)

    def test_the_frame_stack_has_one_row(self):
        code = "def down(n):\n    return n and down(n - 1)\nfor _ in range(50):\n    down(900)"
        folder, _ = profile(sys.executable, "-c", code)
        rows = rows_of(folder, "mmap_stacks")
        self.assertFalse([row for row in rows if "down (" in row["stack"]])
        (row,) = (row for row in rows if row["stack"] == "(Python's frame stack)")
        self.assertGreater(int(row["allocations"]), 100)
        self.assertEqual(int(row["requested_bytes"]), int(row["allocations"]) * 16384)

    def test_a_virtual_environment(self):
        environment = Path(tempfile.mkdtemp())
        output_of(sys.executable, "-m", "venv", "--without-pip", environment)
        folder, _ = profile(environment / "bin/python", "-c", "\nblock = bytes(30 << 20)")
        self.assertEqual(python_frames(top_at_peak(folder)), ["<module> (<string>:2)"])

    def test_a_library_that_is_loaded_and_unloaded(self):
        library = sysconfig.get_config_var("INSTSONAME")
        folder, _ = profile(HOSTS / "opener", library, "bytes(30 << 20)")
        large = [r for r in rows_of(folder, "heap_stacks") if int(r["requested_bytes"]) >= 30 << 20]
        in_python = [r for r in large if python_frames(r) == ["<module> (<string>:1)"]]
        afterwards = [r for r in large if r["stack"].endswith("allocate_after_unloading")]
        self.assertEqual(sum(int(row["allocations"]) for row in in_python), 2)
        self.assertEqual(sum(int(row["allocations"]) for row in afterwards), 2)

    def test_a_launcher_works_on_after_unloading_the_interpreter(self):
        for arguments in (["--version"], ["-c", "pass"]):
            folder, _ = profile(
                HOSTS / "launcher", sysconfig.get_config_var("INSTSONAME"), *arguments
            )
            self.assertEqual(int(top_at_peak(folder)["kept_bytes"]) >> 20, 32)

    def test_an_unknown_python_gets_native_stacks_and_a_warning(self):
        for version in ("2.7.18", "3.9.2", "3.15.0", "3.14.0a1", "3.12.1", ""):
            folder, _ = profile(HOSTS / "stranger", VERSION=f"{version} (main)")
            self.assertRegex(top_at_peak(folder)["stack"], r";main$")
            (warning,) = rows_of(folder, "warnings")
            self.assertIn(f"no Python frames: this Python {version} is", warning["message"])

    def test_the_counter_turns_it_off(self):
        folder, _ = profile(sys.executable, "-c", "bytes(30 << 20)", PERFSHIM_COUNTERS="-python")
        self.assertEqual(python_frames(top_at_peak(folder)), [])
