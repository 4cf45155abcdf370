"""The cost of `heap-sampled`, and of a large heap."""

from library import (
    JEMALLOC,
    JEMALLOC_PROFILER,
    NATIVE,
    PERFSHIM,
    Result,
    Tool,
    added_instructions,
    best_of,
    case,
    figure,
    host,
    perfshim,
    run,
)

SAMPLED = [perfshim(counters="+heap-sampled"), perfshim(counters="+heap-sampled,+time")]


def on_jemalloc(tool: Tool) -> Tool:
    preload = f"{tool.env['LD_PRELOAD']} {JEMALLOC.env['LD_PRELOAD']}"
    return Tool(f"{tool.name} on jemalloc", {**tool.env, "LD_PRELOAD": preload}, baseline=JEMALLOC)


def time_churn(tools: list[Tool], runs: int, held_gib: int = 0) -> None:
    command = [host("bench/timed_churn"), "40", "100000", str(held_gib)]

    def seconds_for_a_pair(result: Result) -> float:
        return float(result.stdout)

    best_of(command, tools, runs, seconds_for_a_pair)


@case
def sampled_glibc() -> None:
    """Small-block churn on glibc with heap-sampled: the best CPU time for a pair."""
    time_churn(SAMPLED, 12)


@case
def sampled_jemalloc() -> None:
    """The same on jemalloc, over jemalloc alone, beside jemalloc's own profiler."""
    time_churn([*map(on_jemalloc, SAMPLED), JEMALLOC_PROFILER], 12)


@case
def sampled_instructions() -> None:
    """Instructions that heap-sampled adds to small-block churn."""
    churn = host("bench/timed_churn")
    tools = [SAMPLED[0], on_jemalloc(SAMPLED[0])]
    added_instructions(lambda n: [churn, "1", str(n)], 100_000, "a pair", tools)


@case
def large_heap() -> None:
    """Small-block churn with 16 GiB held, which needs 550 MiB of real memory."""
    time_churn([PERFSHIM, perfshim(counters="+time"), SAMPLED[0]], 3, held_gib=16)


@case
def heap_scaling() -> None:
    """The CPU time and memory added to building a heap of 2 GiB, and of ten times that."""
    for gib in (2, 20):
        command = [host("bench/timed_churn"), "1", "1", str(gib)]
        best = {}
        for tool in (NATIVE, PERFSHIM, SAMPLED[0]):
            best[tool.name] = min((run(command, tool) for _ in range(2)), key=lambda r: r.cpu_s)
        alone = best.pop(NATIVE.name)
        for name, result in best.items():
            milliseconds = (result.cpu_s - alone.cpu_s) * 1e3 / gib
            kib = (result.max_rss_bytes - alone.max_rss_bytes) / 1024 / gib
            figure(f"{name}, {gib} GiB", f"{milliseconds:+.1f} ms and {kib:+.0f} KiB for each GiB")
