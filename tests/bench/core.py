"""What every profiled program pays: the allocator's fast path, and start-up."""

from library import (
    HEAPTRACK,
    JEMALLOC_PROFILER,
    MEMUSAGE,
    PEERS,
    PERFSHIM,
    added_instructions,
    case,
    compare,
    host,
    perfshim,
)

HEAP_ONLY = perfshim(counters="heap,process")


def time_churn(threads: int) -> None:
    churn = host("bench/churn")
    compare([churn, str(threads), "10000000"], [PERFSHIM], pairs=21)
    # The peers are too slow for a run of that length.
    compare([churn, str(threads), "2000000"], PEERS, pairs=3)


@case
def churn() -> None:
    """Free, then malloc of 16 to 271 bytes, over 4,096 live blocks, on one thread."""
    time_churn(1)


@case
def churn_two_threads() -> None:
    """The same churn on each of two threads."""
    time_churn(2)


@case
def churn_instructions() -> None:
    """The same churn, counted by cachegrind."""
    churn = host("bench/churn")
    tools = [PERFSHIM, HEAP_ONLY, MEMUSAGE, JEMALLOC_PROFILER]
    added_instructions(lambda n: [churn, "1", str(n)], 1_000_000, "a pair", tools)
    added_instructions(lambda n: [churn, "2", str(n // 2)], 1_000_000, "a pair on two threads")


@case
def start_up() -> None:
    """/bin/true: start-up, the recording and the CSV files."""
    compare(["/bin/true"], [PERFSHIM, HEAP_ONLY, MEMUSAGE, JEMALLOC_PROFILER], pairs=301)
    compare(["/bin/true"], [HEAPTRACK])
