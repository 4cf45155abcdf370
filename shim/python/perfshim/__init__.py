"""Regions, counters and latencies for a program under `perfshim run`, and a run's tables.

The functions that record do nothing unless the library is preloaded.

PYTEST_DONT_REWRITE, or pytest warns if a program imports this before pytest loads the plugin."""

import numbers
import os
import warnings
from typing import Any, Dict, List, Optional, SupportsFloat, Union

from . import _command
from ._command import Error
from ._library import counter_entries as _counter_entries
from ._library import encode as _encode
from ._library import library as _loaded
from ._region import region

__all__ = [
    "Error",
    "argument",
    "count",
    "is_active",
    "latency",
    "list_counters",
    "ratio",
    "region",
    "snapshot",
    "table",
    "tables",
    "verdict",
    "work",
]

_MOST = 2**63 - 1
_OUTCOMES = {"passed": 1, "failed": 2, "skipped": 3}

_Path = Union[str, "os.PathLike[str]"]
_Rows = List[Dict[str, Any]]


def is_active() -> bool:
    """True if this process is being profiled."""
    return _loaded is not None


def argument(name: str, value: object) -> None:
    """Sets an argument of the innermost open region, for its row in `benchmarks`."""
    if _loaded is None:
        return
    if type(value) is int and -_MOST <= value <= _MOST:
        _loaded.perfshim_argument(_encode(name), value)
    else:
        _loaded.perfshim_argument_text(_encode(name), _encode(value))


def work(bytes: SupportsFloat = 0, flops: SupportsFloat = 0) -> None:
    """Adds to the work of the innermost open region, which gives it rates."""
    if _loaded is not None:
        _loaded.perfshim_work(_whole(bytes, 0) or 0, _whole(flops, 0) or 0)


def verdict(outcome: object) -> None:
    """Judges the innermost open region: true or false, or "passed", "failed" or "skipped".
    Anything else fails it, with a warning."""
    if _loaded is None:
        return
    try:
        word = outcome if isinstance(outcome, str) else "passed" if outcome else "failed"
        number = _OUTCOMES[word.strip().lower()]
    except (KeyError, TypeError, ValueError, RuntimeError):  # An array has no truth value.
        warnings.warn(f"perfshim took the verdict {outcome!r:.80} as failed", stacklevel=2)
        number = _OUTCOMES["failed"]
    _loaded.perfshim_verdict(number)


def count(category: str, name: str, delta: SupportsFloat = 1) -> None:
    """Adds to a row of `counters`."""
    whole = None if _loaded is None else _whole(delta, -_MOST)
    if whole is not None:
        _loaded.perfshim_count(_encode(category), _encode(name), whole)


def latency(metric: str, path: str, value: SupportsFloat) -> None:
    """Records `value`, in nanoseconds, under a key such as "shard3;get", which may be empty."""
    whole = None if _loaded is None else _whole(value, 0)
    if whole is not None:
        _loaded.perfshim_latency(_encode(metric), _encode(path), whole)


def ratio(name: str, numerator: str, denominator: str) -> None:
    """Defines rows of `ratios`. An operand is the name of counters, whose categories are the paths,
    or of a latency metric, for the sum of its values. "count(METRIC)" is their number."""
    if hasattr(_loaded, "perfshim_ratio"):
        _loaded.perfshim_ratio(_encode(name), _encode(numerator), _encode(denominator))


def list_counters() -> _Rows:
    """This process's counters in the order of first use: each one's `category`, `name`,
    `description` and `value` over all threads."""
    return _counter_entries() if hasattr(_loaded, "perfshim_list_counters") else []


def snapshot(name: str) -> None:
    """Records the process's heap now, and this thread's use of it since its previous snapshot."""
    if _loaded is not None:
        _loaded.perfshim_snapshot(_encode(name))


def _whole(number: Any, least: int) -> Optional[int]:  # noqa: ANN401
    """ctypes would refuse a float or a tensor, and wrap what does not fit. What is no number gets a
    warning, since a program that runs alone must also run when it is profiled."""
    if type(number) is int and least <= number <= _MOST:
        return number
    try:
        plain = int(number) if isinstance(number, numbers.Integral) else float(number)
        return round(min(max(plain, least), _MOST))
    except (TypeError, ValueError, OverflowError, RuntimeError):  # PyTorch raises the last.
        message = f"perfshim left out a value that is no number, of type {type(number).__name__}"
        warnings.warn(message, stacklevel=3)
        return None


def tables(run: _Path, *options: object) -> Dict[str, _Rows]:
    """Each table of a run by its name, as rows that `pandas.DataFrame` takes. An unknown value is
    None. `options` are those of `perfshim report`, such as "--total". Raises Error if the run
    cannot be read whole."""
    import json
    import subprocess

    done = subprocess.run(  # noqa: UP022
        [_command.find(), "report", "--format", "json", *map(str, options), "--", os.fspath(run)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    if done.returncode != 0:
        message = done.stderr.decode(errors="replace").strip()
        raise Error(message or f"perfshim report ended with status {done.returncode}")
    try:
        found: Dict[str, _Rows] = json.loads(done.stdout)["tables"]
    except (ValueError, KeyError, TypeError):
        raise Error(f"one of the options {options} chooses another output than tables") from None
    return found


def table(run: _Path, name: str, *options: object) -> _Rows:
    """The rows of one table, as `tables` gives them. Raises Error if the run has no such table."""
    found = tables(run, "--table", name, *options)
    if len(found) > 1:
        raise Error(f"that names the tables {', '.join(found)}; perfshim.tables reads several")
    return next(iter(found.values()), [])
