"""The cost of exact heap counting: churn on each allocator, real programs, and many threads."""

from heap import Program, clang, python, sqlite
from library import (
    JEMALLOC,
    JEMALLOC_PROFILER,
    NATIVE,
    PERFSHIM,
    Tool,
    best_of,
    case,
    figure,
    host,
    perfshim,
    run,
)

TIMED = perfshim(counters="+time")
TCMALLOC = Tool("tcmalloc", {"LD_PRELOAD": "libtcmalloc_minimal.so.4"})
MIMALLOC = Tool("mimalloc", {"LD_PRELOAD": "libmimalloc.so.2"})


def over(allocator: Tool, tool: Tool) -> Tool:
    preload = f"{tool.env['LD_PRELOAD']} {allocator.env['LD_PRELOAD']}"
    name = f"{tool.name} on {allocator.name}"
    return Tool(name, {**tool.env, "LD_PRELOAD": preload}, baseline=allocator)


def time_a_pair(tools: list[Tool]) -> None:
    command = [str(host("bench/timed_churn")), "12", "50000"]
    best_of(command, tools, 25, lambda result: float(result.stdout))


@case
def best_churn_glibc() -> None:
    """CPU time of a free and a malloc on glibc, in the best of 300 rounds of 50,000."""
    time_a_pair([PERFSHIM, TIMED, JEMALLOC_PROFILER])


@case
def best_churn_other_allocators() -> None:
    """The same on jemalloc, tcmalloc and mimalloc, each over that allocator alone."""
    allocators = (JEMALLOC, TCMALLOC, MIMALLOC)
    tools = [over(allocator, tool) for allocator in allocators for tool in (PERFSHIM, TIMED)]
    time_a_pair([*tools, JEMALLOC_PROFILER])


def time_program(program: Program, rounds: int) -> None:
    best_of(program.command, [PERFSHIM, TIMED, JEMALLOC_PROFILER], rounds, env=program.env)


@case
def best_python() -> None:
    """default_python's program for four rounds, by its best wall time, the exit included."""
    time_program(python(4), 5)


@case
def best_clang() -> None:
    """default_clang's compile, by its best wall time, the exit included."""
    time_program(clang(), 3)


@case
def best_sqlite() -> None:
    """default_sqlite's queries on 50,000 rows, by their best wall time, the exit included."""
    time_program(sqlite(50_000), 6)


@case
def ten_times_the_threads() -> None:
    """CPU time and resident size for each of 500 and of 5,000 threads that are alive at once."""
    program = host("bench/many_threads")
    for threads in (500, 5000):
        for tool in (NATIVE, PERFSHIM, TIMED):
            # GNU time is small, so the figure does not inherit this Python's size.
            settings = [f"{name}={value}" for name, value in tool.env.items()]
            command = ["/usr/bin/time", "-f", "%M", "env", *settings, str(program), str(threads)]
            results = [run(command) for _ in range(3)]
            micros = min(result.cpu_s for result in results) / threads * 1e6
            kib = min(int(result.stderr.split()[-1]) for result in results) / threads
            figure(f"{threads} threads, {tool.name}", f"{micros:.0f} us and {kib:.1f} KiB each")
