"""wgpu, ncnn, FFmpeg and vkcube on lavapipe, against a counting layer, Khronos's validation layer
and wgpu's own timestamps. $VULKAN_PYTHON names an interpreter with wgpu, ncnn and NumPy."""

import json
import os
import re
import shlex
import sys
import tempfile
import unittest
from collections import Counter
from functools import cache
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "system/collectors/python"))

from profiling import BUILD, output_of, perfshim, rows_of  # noqa: E402

PYTHON = os.environ.get("VULKAN_PYTHON", sys.executable)
JOBS = Path(__file__).resolve().parent / "jobs"
WAVES = (PYTHON, JOBS / "waves.py")
PROGRAMS = {
    "wgpu": (*WAVES, "20"),
    "ncnn": (PYTHON, JOBS / "network.py"),
    "ffmpeg": shlex.split(
        "ffmpeg -nostdin -v error -init_hw_device vulkan=device:0 -filter_hw_device device "
        "-f lavfi -i testsrc=size=128x96:rate=25:duration=0.4 -f framemd5 "
        "-vf format=rgba,hwupload,hflip_vulkan,avgblur_vulkan,hwdownload,format=rgba -"
    ),
    "vkcube": ("vkcube", "--c", "30", "--width", "128", "--height", "128"),
}
# Dispatches and render passes, by each program's own arithmetic. The blur takes two dispatches a
# frame, and ncnn chooses its own.
EXPECTED = {"wgpu": (40, 0), "ffmpeg": (30, 0), "vkcube": (0, 30)}
COUNTS_ONLY = "-time"
WITH_TIMES = "+vulkan-times"
(LAVAPIPE,) = Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")


class Run:
    """Alone if `counters` is None. The counting layer is above the validation layer, so whatever
    it counts is validated too."""

    def __init__(self, command, counters, validates=False, **variables):
        scratch = Path(tempfile.mkdtemp())
        self.folder = scratch / "run"
        layers = ["VK_LAYER_TEST_counting"] + validates * ["VK_LAYER_KHRONOS_validation"]
        checks = ["VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"]
        # With the checks across submissions, layer 1.3.239 never finishes ncnn, even alone.
        if command != PROGRAMS["ncnn"]:
            checks.append("VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT")
        (scratch / "vk_layer_settings.txt").write_text(
            f"khronos_validation.log_filename = {scratch}/validation\n"
            "khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG\n"
            "khronos_validation.report_flags = error,warn,perf\n"
            "khronos_validation.duplicate_message_limit = 0\n"
            f"khronos_validation.enables = {','.join(checks)}\n"
        )
        variables |= {
            "VK_LOADER_DRIVERS_SELECT": LAVAPIPE.name,
            "VK_LAYER_PATH": f"{BUILD}/tests/slow/vulkan_layer:/usr/share/vulkan/explicit_layer.d",
            "VK_INSTANCE_LAYERS": ":".join(layers),
            "VK_LAYER_SETTINGS_PATH": str(scratch),
            "COUNTING_FILE": str(scratch / "counts"),
            "XDG_RUNTIME_DIR": str(scratch),
        }
        prefix = ["xvfb-run", "-a"] if command[0] == "vkcube" else []
        if counters:
            prefix += [BUILD / "perfshim", "run", "-q", "-c", counters, "-o", self.folder, "--"]
        self.out = output_of(*prefix, *command, env=os.environ | variables)
        counts = scratch / "counts"
        self.counts = json.loads(counts.read_text()) if counts.exists() else None
        self.log = (scratch / "validation").read_text() if validates else ""

    def complaints(self):
        return Counter(re.findall(r"Validation [\w ]+: \[ (\S+) \]", self.log))

    def result(self):
        return json.loads(self.out)["digest"] if self.out.startswith("{") else self.out

    def total(self, table, column, **cells):
        rows = rows_of(self.folder, table)
        return sum(int(row[column] or 0) for row in rows if cells.items() <= row.items())


@cache
def run_of(program, counters, validates=False):
    return Run(PROGRAMS[program], counters, validates)


def line_marked(mark):
    lines = (JOBS / "waves.py").read_text().splitlines()
    (number,) = (number for number, text in enumerate(lines, 1) if text.endswith(f"# {mark}"))
    return f"waves.py:{number}"


class Vulkan(unittest.TestCase):
    def test_the_counting_layer_agrees_with_the_programs(self):
        for program, expected in EXPECTED.items():
            with self.subTest(program):
                counts = run_of(program, None).counts
                self.assertEqual((counts["dispatches"], counts["render_passes"]), expected)

    def test_counts_are_exact_and_the_output_is_the_same(self):
        for program in PROGRAMS:
            alone = run_of(program, None)
            launches = alone.counts["dispatches"] + alone.counts["render_passes"]
            self.assertGreater(launches, 0)
            for counters in COUNTS_ONLY, WITH_TIMES:
                with self.subTest(program=program, counters=counters):
                    run = run_of(program, counters)
                    self.assertEqual(run.result(), alone.result())
                    self.assertEqual(run.total("gpu_kernels", "launches", api="vulkan"), launches)
                    warnings = rows_of(run.folder, "warnings")
                    self.assertEqual([row for row in warnings if "gpu" in row["incomplete"]], [])

    def test_counting_adds_no_command_and_timing_misses_none(self):
        for program in PROGRAMS:
            with self.subTest(program):
                self.assertEqual(run_of(program, COUNTS_ONLY).counts, run_of(program, None).counts)
                timed = run_of(program, WITH_TIMES)
                self.assertGreater(timed.total("gpu_kernels", "total_ns"), 0)
                self.assertEqual(timed.total("gpu_kernels", "untimed"), 0)

    def test_a_driver_that_is_opened_without_the_loader(self):
        """ncnn opens the driver itself if a variable names it, and then there are no layers."""
        alone = run_of("ncnn", None)
        run = Run(PROGRAMS["ncnn"], WITH_TIMES, VK_DRIVER_FILES=str(LAVAPIPE))
        self.assertIsNone(run.counts)
        self.assertEqual(run.result(), alone.result())
        self.assertEqual(run.total("gpu_kernels", "launches"), alone.counts["dispatches"])

    def test_validation_has_no_new_complaint(self):
        for program in PROGRAMS:
            with self.subTest(program):
                alone, run = (run_of(program, each, True) for each in (None, WITH_TIMES))
                self.assertGreater(run.counts["timestamps"], alone.counts["timestamps"])
                self.assertEqual(run.complaints() - alone.complaints(), {}, run.log[:3000])

    def test_validation_sees_the_added_queries(self):
        alone, run = (
            Run((*WAVES, "2"), each, True, COUNTING_DROPS_RESETS="1") for each in (None, WITH_TIMES)
        )
        self.assertRegex(" ".join(run.complaints() - alone.complaints()), "(?i)query|timestamp")

    def test_device_times_agree_with_the_programs_own(self):
        run = Run((*WAVES, "20", "timed"), WITH_TIMES)
        for kernel, theirs in json.loads(run.out)["device_ns"].items():
            ours = run.total("gpu_kernels", "total_ns", kernel=kernel)
            print(f"{kernel}: {ours:,} ns against its own {theirs:,}", file=sys.stderr)
            self.assertEqual(run.total("gpu_kernels", "launches", kernel=kernel), 20)
            self.assertAlmostEqual(ours / theirs, 1, delta=0.05)

    def test_the_summary_names_the_line_that_submits(self):
        for counters in COUNTS_ONLY, WITH_TIMES:
            with self.subTest(counters):
                summary = perfshim("report", run_of("wgpu", counters).folder)
                self.assertRegex(summary, rf"heavy.*{line_marked('SUBMITS')}")
                self.assertRegex(summary, r"\nLines .*\n.* launches ")
