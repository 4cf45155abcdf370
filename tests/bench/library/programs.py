"""Runs one program once, alone or under a profiler, and says what it cost."""

import os
import resource
import signal
import subprocess
import sysconfig
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
TIMEOUT_S = 900

Command = Sequence[str | Path]
Environment = Mapping[str, str]

_scratch = tempfile.TemporaryDirectory(prefix="perfshim-bench.")


def scratch() -> Path:
    """A new folder, removed when the benchmarks end."""
    return Path(tempfile.mkdtemp(dir=_scratch.name))


def host(name: str) -> Path:
    """Builds a program of tests/hosts, such as "bench/churn", and gives its path."""
    target = f"build/tests/hosts/{name}"
    subprocess.run(["make", "-s", target], cwd=ROOT, check=True)
    return ROOT / target


@dataclass(frozen=True)
class Tool:
    """A way to run a program. In `env` and `prefix`, {scratch} stands for a new folder."""

    name: str
    env: Environment = field(default_factory=dict)
    prefix: Sequence[str] = ()
    # What its ratio is taken against, if not the program alone.
    baseline: "Tool | None" = None


def perfshim(**options: str) -> Tool:
    """The library with some options: perfshim(counters="+trace") sets PERFSHIM_COUNTERS."""
    env = {"LD_PRELOAD": str(BUILD / "libperfshim.so"), "PERFSHIM_OUT": "{scratch}/run"}
    env |= {f"PERFSHIM_{name.upper()}": value for name, value in options.items()}
    return Tool(" ".join(["perfshim", *(f"{k}={v}" for k, v in options.items())]), env)


_LIBRARIES = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}"

NATIVE = Tool("alone")
PERFSHIM = perfshim()
HEAPTRACK = Tool("heaptrack", prefix=("heaptrack", "-o", "{scratch}/heaptrack"))
MEMUSAGE = Tool("memusage", {"LD_PRELOAD": f"{_LIBRARIES}/libmemusage.so"})
JEMALLOC = Tool("jemalloc", {"LD_PRELOAD": f"{_LIBRARIES}/libjemalloc.so.2"})
JEMALLOC_PROFILER = Tool(
    "jemalloc's profiler",
    {**JEMALLOC.env, "MALLOC_CONF": "prof:true,prof_final:true,prof_prefix:{scratch}/jeprof"},
    baseline=JEMALLOC,
)
PEERS = (MEMUSAGE, JEMALLOC_PROFILER, HEAPTRACK)


@dataclass(frozen=True)
class Result:
    wall_s: float
    cpu_s: float  # with the children that it waited for
    max_rss_bytes: int  # never less than this Python's own, which the kernel carries over exec
    stdout: str
    stderr: str
    scratch: Path

    @property
    def folder(self) -> Path:
        """The run folder, if the tool was perfshim."""
        return self.scratch / "run"


def _wait_for(process: subprocess.Popen[bytes]) -> resource.struct_rusage:
    """Waits for the process, and kills it with its children if it hangs or is interrupted."""
    try:
        _, status, usage = os.wait4(process.pid, 0)
    except BaseException:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage


def run(
    command: Command,
    tool: Tool = NATIVE,
    env: Environment | None = None,
    stdin: Path | None = None,
    cwd: Path | None = None,
) -> Result:
    """Runs the command, in a new folder unless `cwd` names one. Raises if it fails."""
    folder = scratch()

    def filled(text: str | Path) -> str:
        return str(text).replace("{scratch}", str(folder))

    variables = {k: v for k, v in os.environ.items() if not k.startswith("PERFSHIM_")}
    variables |= {k: filled(v) for k, v in {**(env or {}), **tool.env}.items()}
    argv = [filled(word) for word in (*tool.prefix, *command)]
    with (
        open(stdin or os.devnull, "rb") as source,
        tempfile.TemporaryFile("w+", errors="replace") as out,
        tempfile.TemporaryFile("w+", errors="replace") as err,
    ):
        watchdog = threading.Timer(TIMEOUT_S, lambda: os.killpg(process.pid, signal.SIGKILL))
        watchdog.daemon = True
        watchdog.start()
        started = time.perf_counter()
        process = subprocess.Popen(
            argv,
            env=variables,
            cwd=cwd or folder,
            stdin=source,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        usage = _wait_for(process)
        wall_s = time.perf_counter() - started
        watchdog.cancel()
        out.seek(0)
        err.seek(0)
        cpu_s = usage.ru_utime + usage.ru_stime
        result = Result(wall_s, cpu_s, usage.ru_maxrss * 1024, out.read(), err.read(), folder)
    # The loader only warns of a missing preload, and the tool would then seem to cost nothing.
    if process.returncode != 0 or "cannot be preloaded" in result.stderr:
        raise RuntimeError(f"{argv} ended with {process.returncode}: {result.stderr[-2000:]}")
    return result
