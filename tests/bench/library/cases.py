"""Finds the cases in tests/bench/*.py and runs the chosen ones."""

import argparse
import fnmatch
import os
import platform
import re
import runpy
import time
import traceback
from collections.abc import Callable
from pathlib import Path

Case = Callable[[], None]

_cases: dict[str, Case] = {}


def case(function: Case) -> Case:
    """Registers a function as the case FILE.FUNCTION. Its docstring says what is measured."""
    _cases[f"{Path(function.__code__.co_filename).stem}.{function.__name__}"] = function
    return function


def _matches(name: str, pattern: str) -> bool:
    return any(fnmatch.fnmatch(part, pattern) for part in (name, *name.split(".")))


def _machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"Linux {platform.release()}, {' '.join(platform.libc_ver())}, "
        f"load {os.getloadavg()[0]:.2f}"
    )


def _run_case(name: str) -> bool:
    description = " ".join((_cases[name].__doc__ or "").split())
    print(f"\n## {name}\n\n{description}\n", flush=True)
    started = time.monotonic()
    try:
        _cases[name]()
    except Exception:
        traceback.print_exc()
        return False
    print(f"\nTook {time.monotonic() - started:.0f} s.")
    return True


def main() -> int:
    parser = argparse.ArgumentParser("scripts/bench", description="Measures perfshim's cost.")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="FILE, FUNCTION or FILE.FUNCTION")
    parser.add_argument("--list", action="store_true", help="name the cases, and run none")
    arguments = parser.parse_args()
    for file in sorted(Path(__file__).parents[1].glob("*.py")):
        runpy.run_path(str(file))
    for pattern in arguments.cases:
        if not any(_matches(name, pattern) for name in _cases):
            parser.error(f"no case is named {pattern}; --list names them")
    patterns = arguments.cases or ["*"]
    chosen = [name for name in _cases if any(_matches(name, pattern) for pattern in patterns)]
    if arguments.list:
        print("\n".join(chosen))
        return 0
    print(_machine())
    failed = [name for name in chosen if not _run_case(name)]
    if failed:
        print(f"\nFailed: {', '.join(failed)}")
    return 1 if failed else 0
