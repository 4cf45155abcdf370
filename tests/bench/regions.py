"""What the calls of perfshim.h and NVTX cost."""

from library import NATIVE, PERFSHIM, Tool, case, figure, host, perfshim, run

THREADS = (1, 2, 8)


def nanoseconds(operation: str, threads: int, tool: Tool = PERFSHIM, count: int = 1000000) -> float:
    """The best of a few runs, since a neighbour on the same core can slow a whole one."""
    command = [host("regions/costs"), operation, str(threads), str(count)]
    return min(float(run(command, tool).stdout) for _ in range(3))


def show(title: str, operations: dict[str, str], baseline: str = "") -> None:
    print(f"\n| {title} | No library | {' | '.join(f'Threads: {n}' for n in THREADS)} |")
    print("|---" * (2 + len(THREADS)) + "|")
    bases = {n: nanoseconds(baseline, n, NATIVE) if baseline else 0.0 for n in THREADS}
    for operation, label in operations.items():
        costs = [nanoseconds(operation, 1, NATIVE)]
        costs += [nanoseconds(operation, n) - bases[n] for n in THREADS]
        print(f"| {label} | {' | '.join(f'{cost:.1f}' for cost in costs)} |", flush=True)
    print()


@case
def counters() -> None:
    """Every thread adds to one counter. CPU time, in one of the slowest thread's best rounds."""
    show(
        "ns for an addition",
        {"counter_add": "`perfshim_counter_add`", "count_by_name": "`perfshim_count`"},
    )


@case
def latencies() -> None:
    """Every thread records under one key. CPU time, in one of the slowest thread's best rounds."""
    operations = {
        "latency_add": "`perfshim_latency_add`",
        "latency_add_at": "`perfshim_latency_add_at`",
        "latency_by_name": "`perfshim_latency`",
    }
    show("ns for a value", operations)


@case
def regions() -> None:
    """An empty region. CPU time, in one of the slowest thread's best rounds."""
    operations = {
        "region": "Named by a literal",
        "region_from_buffer": "Named from a buffer",
        "declared_work": "With three arguments and work",
        "nvtx_range": "NVTX push and pop",
    }
    show("ns for a pair, beyond two clock reads", operations, baseline="two_clock_reads")
    figure("Two clock reads", nanoseconds("two_clock_reads", 1, NATIVE), "ns")
    figure("A pair with trace", nanoseconds("region", 1, perfshim(counters="+trace")), "ns")
    for operation, label in (
        ("adjoining_regions", "that begins as the last one ends"),
        ("separate_regions", "with work before and inside it"),
    ):
        sampled = nanoseconds(operation, 1, perfshim(counters="+resources"), 12000)
        added = sampled - nanoseconds(operation, 1, NATIVE, 12000)
        figure(f"With resources, a region {label}", added / 1000, "us")
