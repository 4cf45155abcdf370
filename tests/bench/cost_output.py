"""What it costs to write the tables: memory and time at exit, and the size of a run's folder."""

import os
import shutil
import struct
from pathlib import Path

from heap import EXACT, clang, python, sqlite
from library import (
    BUILD,
    HEAPTRACK,
    NATIVE,
    PERFSHIM,
    ROOT,
    Tool,
    case,
    figure,
    host,
    perfshim,
    run,
)

TIMED = perfshim(counters="+time")

# Of as_of_unix_ns in a recording's header, which is set just before the writing.
AS_OF_OFFSET = 32


def stacks_run(count: int, tool: Tool) -> tuple[float, float, float]:
    """Peak RSS in MiB as the work ends and as the process does, and CPU seconds."""
    settings = [f"{name}={value}" for name, value in tool.env.items()]
    command = ["/usr/bin/time", "-f", "%M", "env", *settings, str(host("bench/many_stacks"))]
    result = run([*command, str(count)])
    return int(result.stdout) / 1024, int(result.stderr.split()[-1]) / 1024, result.cpu_s


@case
def rss_at_exit() -> None:
    """How far the writing at exit raises the peak of RSS, up to and past the cap on stacks."""
    for tool in (PERFSHIM, TIMED):
        for count in (3_000, 10_000, 30_000, 100_000):
            before, after, _ = stacks_run(count, tool)
            figure(f"{tool.name}, {count:,} stacks", f"{before:.1f} to {after:.1f}", "MiB")


@case
def ten_times_the_stacks() -> None:
    """CPU time and peak RSS for each distinct stack, with the writing at exit. Best of two."""
    for counters in ("+stacks", "+time"):
        tool = perfshim(counters=counters, max_stacks="1000000")
        _, base_rss, base_cpu = stacks_run(0, tool)
        for count in (20_000, 200_000):
            _, rss, cpu = min((stacks_run(count, tool) for _ in range(2)), key=lambda r: r[2])
            each = f"{(cpu - base_cpu) / count * 1e6:.1f} us and "
            each += f"{(rss - base_rss) * 2**20 / count:,.0f} bytes each"
            figure(f"counters={counters}, {count:,} stacks", each)


def folder_megabytes(command: list[str | Path], counters: str) -> float:
    """As du counts it: hard links once."""
    result = run([BUILD / "perfshim", "run", "-q", "-c", counters, "-o", "run", "--", *command])
    sizes = {path.stat().st_ino: path.stat().st_size for path in result.folder.rglob("*")}
    return sum(sizes.values()) / 1e6


@case
def folder_size() -> None:
    """The folder of perfshim run for text generation with distilgpt2. TRANSFORMERS_PYTHON names an
    interpreter that has torch and transformers; each run takes about 20 s."""
    interpreter = os.environ.get("TRANSFORMERS_PYTHON")
    if not interpreter:
        figure("transformers", "not measured, since TRANSFORMERS_PYTHON is not set")
        return
    for counters in ("-time", "+time"):
        script = ROOT / "tests/hosts/python/generate_text.py"
        size = folder_megabytes([interpreter, script], counters)
        figure(f"counters={counters}", size, "MB")


@case
def time_at_exit() -> None:
    """From the start of the writing until a shell has seen the process end and has run `date`. That
    includes the kernel's freeing of the process. Best of two."""
    for program in (sqlite(60_000), python(2), clang()):
        for tool in (PERFSHIM, TIMED):
            settings = [f"{name}={value}" for name, value in tool.env.items()]
            command = ["sh", "-c", 'env "$@" >/dev/null; date +%s%N', "sh", *settings]
            times = []
            for _ in range(2):
                result = run([*command, *program.command], env=program.env)
                recording = next(result.folder.glob("*/recording")).read_bytes()
                (began,) = struct.unpack_from("q", recording, AS_OF_OFFSET)
                times.append((int(result.stdout) - began) / 1e6)
            figure(f"{program.name}, {tool.name}", min(times), "ms")


@case
def every_stack_on_clang() -> None:
    """Every allocation's stack on clang++, as a share of the time that heaptrack adds. Best of two,
    or of BENCH_PAIRS."""
    command = clang().command
    exact = (EXACT, perfshim(sample_bytes="1", counters="+time"))
    best: dict[str, float] = {}
    for _ in range(int(os.environ.get("BENCH_PAIRS", 2))):
        for tool in (NATIVE, HEAPTRACK, *exact):
            result = run(command, tool)
            best[tool.name] = min(result.wall_s, best.get(tool.name, result.wall_s))
            shutil.rmtree(result.scratch)
    alone, peer = best[NATIVE.name], best[HEAPTRACK.name]
    figure("Alone, and under heaptrack", f"{alone:.2f} and {peer:.2f}", "s")
    for tool in exact:
        share = (best[tool.name] - alone) / (peer - alone)
        figure(tool.name, f"{best[tool.name]:.2f} s, {share:.2f} of heaptrack's added time")
