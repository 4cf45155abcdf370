"""PyTorch, Triton and CuPy, against torch.profiler's count of the same program's kernels."""

import json
import unittest

from harness import FRAMEWORKS, Profile, alone, needs


class Frameworks(unittest.TestCase):
    def check(self, workload):
        expected = json.loads(alone(*FRAMEWORKS, workload, "--torch-profiler").stdout)["kernels"]
        self.assertTrue(expected, "torch.profiler saw no kernels")
        run = Profile(*FRAMEWORKS, workload)
        # Two demanglers may spell a name differently, so only the counts are compared.
        launches = [int(row["launches"]) for row in run.rows("gpu_kernels")]
        self.assertEqual(sorted(launches), sorted(expected.values()))
        self.assertEqual(run.rows("warnings", collector="cuda"), [])

    @needs("torch")
    def test_pytorch(self):
        self.check("train")

    @needs("torch", "triton")
    def test_triton(self):
        self.check("triton")

    @needs("torch", "cupy")
    def test_cupy(self):
        self.check("cupy")
