"""Usage: unittest_tap.py TEST_FILE RESULTS. Runs a unittest file, and writes a TAP line a test."""

import sys
import unittest
from pathlib import Path


def main() -> int:
    test_file, results = map(Path, sys.argv[1:])
    suite = unittest.defaultTestLoader.discover(str(test_file.parent), test_file.name)
    result = unittest.TextTestRunner().run(suite)
    lines = [f"not ok - {test}" for test, _ in result.failures + result.errors]
    lines += [f"ok - {test} # SKIP {reason}" for test, reason in result.skipped]
    lines += ["ok"] * (result.testsRun - len(lines))
    results.write_text("".join(line + "\n" for line in lines))
    return 0 if result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())
