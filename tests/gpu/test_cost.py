"""What profiling costs. These need a machine that is otherwise idle, and print their figures."""

import json
import statistics
import unittest

from harness import FRAMEWORKS, PROGRAMS, Profile, alone, needs

LAUNCHES = [PROGRAMS / "runtime_static", "launches"]


def medians(rounds, **ways):
    """Takes the ways in turn, so that drift falls on all of them alike."""
    times = [{name: way() for name, way in ways.items()} for _ in range(rounds)]
    result = {name: statistics.median(each[name] for each in times) for name in ways}
    print(result)
    return result


def under_bare_cupti():
    result = alone(*LAUNCHES, 200_000, CUDA_INJECTION64_PATH=str(PROGRAMS / "bare_cupti.so"))
    assert "tracing" in result.stderr, "the bare tracer did not start"
    return float(result.stdout)


class Cost(unittest.TestCase):
    def test_a_launch(self):
        ns = medians(
            7,
            alone=lambda: float(alone(*LAUNCHES, 200_000).stdout),
            bare_cupti=under_bare_cupti,
            perfshim=lambda: float(Profile(*LAUNCHES, 200_000).out),
        )
        self.assertLessEqual(ns["perfshim"] - ns["bare_cupti"], 1000)

    def test_memory_is_flat(self):
        small, large = (Profile(*LAUNCHES, count) for count in (300_000, 3_000_000))
        self.assertEqual(large.total("gpu_kernels", "launches"), 3_000_001)
        growth = large.total("process", "max_rss_bytes") - small.total("process", "max_rss_bytes")
        self.assertLess(growth, 32 << 20)

    @needs("torch")
    def test_a_training_loop(self):
        loop = [*FRAMEWORKS, "train_long"]
        seconds = medians(
            3,
            alone=lambda: json.loads(alone(*loop).stdout)["seconds"],
            perfshim=lambda: json.loads(Profile(*loop).out)["seconds"],
            torch_profiler=lambda: json.loads(alone(*loop, "--torch-profiler").stdout)["seconds"],
        )
        self.assertLessEqual(seconds["perfshim"], 1.03 * seconds["alone"])
        self.assertLess(seconds["perfshim"], seconds["torch_profiler"])
