"""`pytest --perfshim`: a region for each test, the heaviest tests, and `limit_memory`.

pytest loads this wherever the package is installed, so without the flag it does next to nothing.
Figures travel on each test's report, which is how they get from an xdist worker to the summary."""

import argparse
import contextlib
import gc
import os
import re
import shlex
import sys
import time
from typing import Any, Dict, Generator, Iterator, List, Optional, Tuple

import pytest

from . import _sizes, is_active
from ._library import encode, library

_MARKER = "limit_memory"
_MEMRAY = "memray_manager"
_MEMRAY_SIZE = re.compile(r"\+?(\d*\.)?\d+\s*[KMGTP]?B", re.IGNORECASE)
_LISTED_HOLDERS = 10
_LEAST_NAMED_BYTES = 1 << 20

_Wrapper = Generator[None, Any, None]


def pytest_addoption(parser: "pytest.Parser") -> None:
    group = parser.getgroup("perfshim")
    group.addoption(
        "--perfshim",
        action="store_true",
        help="Profile the tests, list the heaviest, and enforce limit_memory",
    )
    group.addoption(
        "--perfshim-top",
        type=int,
        default=5,
        metavar="N",
        help="List the N tests whose memory rose most (default 5; 0 for all)",
    )


def _is_asked(options: argparse.Namespace) -> bool:
    """An editor lists the tests often, and each such run would push out one that was kept."""
    return bool(options.perfshim and not options.collectonly and not options.help)


def _restart(config: "pytest.Config") -> str:
    from ._restart import restart

    return restart(config.invocation_params.args, str(config.rootpath))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: "pytest.Config") -> _Wrapper:
    """This is before output is captured, and before any conftest.py has run."""
    if _is_asked(early_config.known_args_namespace) and not is_active():
        _restart(early_config)
    yield


def pytest_configure(config: "pytest.Config") -> None:
    config.addinivalue_line(
        "markers",
        f"{_MARKER}(limit): with --perfshim, fail if the process's heap and anonymous mappings "
        'rise by more than the limit, such as "24 MiB", during the test.',
    )
    obstacle = None
    if _is_asked(config.option) and not is_active():
        # A plugin that a conftest.py names gets its first chance here.
        capture = config.pluginmanager.getplugin("capturemanager")
        if capture:
            capture.stop_global_capturing()
        obstacle = _restart(config)
        if capture:
            capture.start_global_capturing()
            capture.suspend_global_capture()
    config.pluginmanager.register(_Meter(config, obstacle), "perfshim-meter")
    config.pluginmanager.register(_Summary(config, obstacle), "perfshim-summary")


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _estimate(size: int, error: int) -> str:
    return f"about {_sizes.show(size)} (+/- {_sizes.show(error)})"


def _given_limit(mark: "pytest.Mark") -> object:
    keywords = dict(mark.kwargs)
    if keywords.pop("current_thread_only", False):
        raise ValueError("current_thread_only is not supported: perfshim counts every thread")
    given = list(mark.args) + ([keywords.pop("limit")] if "limit" in keywords else [])
    if len(given) != 1 or keywords:
        raise ValueError(f'it takes one size, as in {_MARKER}("24 MiB")')
    return given[0]


def _memray_can_read(mark: "pytest.Mark") -> bool:
    given = mark.args[0] if mark.args else mark.kwargs.get("limit")
    return isinstance(given, str) and _MEMRAY_SIZE.match(given) is not None


def _forget_last_failure() -> None:
    """pytest does this as the next test starts. That frees the failed test's variables, which would
    hide as much of the rise."""
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        vars(sys).pop(name, None)


def _seconds() -> float:
    """pytest's duration includes the garbage collection, and tests freeze the usual clocks."""
    return time.clock_gettime(time.CLOCK_MONOTONIC)


class _Meter:
    """Measures each test's call, in the process that runs it."""

    def __init__(self, config: "pytest.Config", obstacle: Optional[str]) -> None:
        self._config = config
        self._is_on = _is_asked(config.option)
        self._obstacle = obstacle
        self._limit: Optional[int] = None
        self._limit_error: Optional[str] = None
        self._called: Optional[pytest.Item] = None
        self._is_measuring = False
        self._start_seconds = 0.0
        self._figures: Dict[str, Any] = {}
        self._holders: List[Tuple[int, str, str]] = []
        self._hidden: List[Tuple[List[pytest.Mark], List[pytest.Mark]]] = []

    def _take_marks(self, item: "pytest.Item") -> List["pytest.Mark"]:
        """pytest-memray enforces the same marker even without its own flag, and ends the session at
        a size such as "24 MiB". So the marks that are ours leave the nodes until the teardown."""
        marks = list(item.iter_markers(_MARKER))
        if not marks or not self._config.pluginmanager.has_plugin(_MEMRAY):
            return marks
        if not self._is_on and all(map(_memray_can_read, marks)):
            return []
        for node in item.listchain():
            self._hidden.append((node.own_markers, node.own_markers[:]))
            node.own_markers[:] = [mark for mark in node.own_markers if mark.name != _MARKER]
        return marks

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self) -> None:
        while self._hidden:
            marks, before = self._hidden.pop()
            marks[:] = before + [mark for mark in marks if mark not in before]

    def _read_limit(self, item: "pytest.Item") -> None:
        self._limit = self._limit_error = None
        try:
            limits = [_sizes.parse(_given_limit(mark)) for mark in self._take_marks(item)]
            self._limit = min(limits, default=None)
        except ValueError as error:
            self._limit_error = str(error)

    @contextlib.contextmanager
    def _measuring(self, item: "pytest.Item") -> Iterator[None]:
        from . import _rise

        _forget_last_failure()
        if self._limit is not None:
            gc.collect()  # Earlier tests' garbage would make room for this one's memory.
        library.perfshim_begin(encode(item.nodeid))
        self._is_measuring = True
        self._start_seconds = _seconds()
        _rise.begin(self._limit)
        try:
            yield
        finally:
            self._stop(item)

    def _stop(self, item: "pytest.Item") -> None:
        from . import _rise

        if not self._is_measuring:
            return
        size, reason = _rise.end()
        seconds = _seconds() - self._start_seconds
        library.perfshim_end()
        self._is_measuring = False
        is_named = size >= _LEAST_NAMED_BYTES or (self._limit is not None and size > self._limit)
        test_file = os.path.join(str(self._config.rootpath), item.location[0])
        self._holders = list(_rise.holders(os.path.normpath(test_file))) if is_named else []
        frame = self._holders[0][1] if self._holders else ""
        self._figures.update(rise_bytes=size, incomplete=reason, frame=frame, seconds=seconds)
        self._figures["error_bytes"] = _rise.error()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: "pytest.Item") -> _Wrapper:
        self._called = item
        self._read_limit(item)
        self._figures = {} if self._limit is None else {"limit_bytes": self._limit}
        with self._measuring(item) if self._is_on and is_active() else contextlib.ExitStack():
            yield

    def judge(self, item: "pytest.Item") -> Optional[str]:
        """After a test has passed: why it fails its limit, if it does."""
        if self._is_measuring:
            self._stop(item)
        if self._limit_error:
            return f"{_MARKER} cannot be read: {self._limit_error}"
        if self._limit is None or not self._is_on:
            return None
        size = self._figures.get("rise_bytes", 0)
        reason = self._obstacle or self._figures["incomplete"]
        error = self._figures.get("error_bytes", 0)
        if size - error > self._limit:
            return self._describe(size, error, self._limit, reason)
        if size + error > self._limit:
            return (
                f"memory rose by {_estimate(size, error)}, too close to the limit of "
                f"{_sizes.show(self._limit)} for `heap-sampled` to tell; `heap` is exact"
            )
        return f"{_MARKER} was not measured: {reason}" if reason else None

    def _describe(self, size: int, error: int, limit: int, reason: Optional[str]) -> str:
        amounts = _estimate(size, error) if error else _sizes.show(size), _sizes.show(limit)
        if amounts[0] == amounts[1]:
            amounts = f"{size:,} B", f"{limit:,} B"
        lines = ["memory rose by {}, over the limit of {}".format(*amounts)]
        if reason:
            lines.append(f"That is not all of it: {reason}")
        listed = [holder for holder in self._holders[:_LISTED_HOLDERS] if holder[0] >= size / 100]
        if listed:
            lines.append("Held at the peak by:")
        for held, frame, source in listed:
            lines.append(f"{_sizes.show(held):>11}  {frame or '(no Python frame)'}  {source}")
        rest = size - sum(holder[0] for holder in listed)
        if rest > size / 4:
            lines.append(
                f"{_sizes.show(rest)} is in other lines, or in blocks that were not sampled; "
                "PERFSHIM_SAMPLE_BYTES=1 and the counter `stacks` follow every block"
            )
        if listed and not any(holder[1] for holder in listed):
            lines.append(
                "Lines need the counter `python`, CPython 3.10 to 3.14, and room under "
                "PERFSHIM_MAX_STACKS, which a long session can fill"
            )
        return "\n".join(_printable(line.rstrip()) for line in lines)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(
        self, item: "pytest.Item", call: "pytest.CallInfo[None]"
    ) -> _Wrapper:
        outcome = yield
        if call.when != "call" or outcome.excinfo:
            return
        report = outcome.get_result()
        if item is self._called:
            if self._figures:
                report.perfshim = self._figures
        elif self._is_on and report.passed and item.get_closest_marker(_MARKER):
            report.outcome = "failed"
            report.longrepr = f"{_MARKER} was not measured: another plugin ran the test its own way"


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: "pytest.Item") -> None:
    """This follows pytest's own hook, which runs the test, unless that raised. Failing from here is
    like failing in the test, so xfail, reruns and every report treat it alike."""
    meter: Any = item.config.pluginmanager.get_plugin("perfshim-meter")
    failure = meter.judge(item)
    if failure:
        pytest.fail(failure, pytrace=False)


class _Summary:
    """Gathers the reports, in the process that has the terminal."""

    def __init__(self, config: "pytest.Config", obstacle: Optional[str]) -> None:
        self._config = config
        self._obstacle = obstacle
        self._folder = os.environ.get("PERFSHIM_OUT")
        self._tests: Dict[str, Dict[str, Any]] = {}

    def pytest_report_header(self) -> List[str]:
        """A session that crashes or is killed gets no summary, but its run is kept."""
        if _is_asked(self._config.option) and is_active() and self._folder:
            return [_printable(f"perfshim: recording to {self._folder}")]
        return []

    def pytest_runtest_logreport(self, report: "pytest.TestReport") -> None:
        if hasattr(report, "perfshim"):
            self._tests[report.nodeid] = report.perfshim

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if _is_asked(self._config.option):
            terminalreporter.write_sep("=", "perfshim: the tests whose memory rose most")
            for line in self._lines():
                terminalreporter.write_line(_printable(line.rstrip()))
        elif self._tests:
            tests = "1 test" if len(self._tests) == 1 else f"{len(self._tests)} tests"
            terminalreporter.write_line(
                f"{_MARKER} was not checked in {tests}; add --perfshim to check it", yellow=True
            )

    def _lines(self) -> Iterator[str]:
        measured = [test for test in self._tests.items() if "rise_bytes" in test[1]]
        measured.sort(key=lambda test: (-test[1]["rise_bytes"], test[0]))
        top = self._config.getoption("perfshim_top")
        if measured:
            yield f"{'rise':>10} {'limit':>10} {'time':>8}  test, and the line that held most"
        for name, test in measured[:top] if top > 0 else measured:
            limit = _sizes.show(test["limit_bytes"]) if "limit_bytes" in test else ""
            size = _sizes.show(test["rise_bytes"]) + ("+" if test["incomplete"] else "")
            size = "~" + size if test.get("error_bytes") else size
            yield f"{size:>10} {limit:>10} {test['seconds']:6.2f} s  {name}  {test['frame']}"
        for reason in sorted({test["incomplete"] for _, test in measured} - {None}):
            yield f"+ or more: {reason}"
        if any(test.get("error_bytes") for _, test in measured):
            yield "~ an estimate, since the heap was only sampled"
        if self._obstacle:
            yield f"Nothing was measured: {self._obstacle}"
        elif self._folder:
            yield f"The whole run: perfshim report {shlex.quote(self._folder)}"
