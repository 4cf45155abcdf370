"""What a timed function costs, beside uftrace."""

from library import (
    NATIVE,
    PERFSHIM,
    Result,
    Tool,
    added_instructions,
    case,
    figure,
    host,
    instructions,
    perfshim,
    run,
)

TIMED = perfshim(functions="lib_next")
TRACED = perfshim(functions="lib_next", counters="+trace")
UFTRACE = Tool("uftrace", prefix=("uftrace", "record", "--force", "-d", "{scratch}/run"))


def calls(tool: Tool, threads: int, count: int) -> Result:
    return run([host("functions/costs"), str(threads), str(count)], tool)


@case
def call() -> None:
    """CPU time added to a call, in one of the slowest thread's best rounds."""
    for threads in (1, 2):
        alone = float(calls(NATIVE, threads, 1_000_000).stdout)
        for tool in (TIMED, TRACED, UFTRACE):
            best = min(float(calls(tool, threads, 1_000_000).stdout) for _ in range(3))
            figure(f"{tool.name}, threads: {threads}", best - alone, "ns")
    program = host("functions/costs")
    added_instructions(lambda n: [program, "1", str(n)], 100_000, "a call", [PERFSHIM, TIMED])


@case
def output_size() -> None:
    """The bytes of the files that a run leaves."""
    for tool in (TIMED, UFTRACE):
        for count in (10_000, 1_000_000, 10_000_000):
            files = calls(tool, 1, count).folder.rglob("*")
            size = sum(file.stat().st_size for file in files if file.is_file())
            figure(f"{tool.name}, {count:,} calls", size / 1024, "KiB")


@case
def nothing_matched() -> None:
    """The instructions that the @mpi of `perfshim run` adds to a program without MPI."""
    for command in (["/bin/true"], ["/usr/bin/clang++", "--version"]):
        # The timeline follows the clock and the heap is sampled, so both are left out.
        plain = instructions(command, perfshim(counters="opencl,functions"))
        with_set = perfshim(counters="opencl,functions", functions="@mpi")
        added = instructions(command, with_set) - plain
        figure(f"{command[0]}, added to {plain:,}", f"{added:,}")
