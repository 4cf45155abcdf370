"""Usage: run.py [PATTERN]. The tests that need a GPU; without one it fails, and says why."""

import ctypes
import sys
import unittest
from pathlib import Path


def gpu_name():
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        sys.exit("There is no GPU: NVIDIA's driver is not installed. Nothing was tested.")
    name = ctypes.create_string_buffer(256)
    error = driver.cuInit(0) or driver.cuDeviceGetName(name, len(name), 0)
    if error:
        sys.exit(f"There is no GPU: NVIDIA's driver gives error {error}. Nothing was tested.")
    return name.value.decode()


if __name__ == "__main__":
    gpu = gpu_name()
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{pattern}*" for pattern in sys.argv[1:]] or None
    result = unittest.TextTestRunner(verbosity=2).run(loader.discover(str(Path(__file__).parent)))
    failed = len(result.failures) + len(result.errors)
    passed = result.testsRun - failed - len(result.skipped)
    print(f"On {gpu}: {passed} passed, {failed} failed, {len(result.skipped)} not run")
    sys.exit(0 if passed > 0 and failed == 0 else 1)
