"""What each process, fork and library costs, and how that grows with their number."""

import shutil
from pathlib import Path

from library import (
    BUILD,
    JEMALLOC_PROFILER,
    MEMUSAGE,
    NATIVE,
    PERFSHIM,
    ROOT,
    Tool,
    best_of,
    case,
    figure,
    host,
    instructions,
    perfshim,
    run,
    scratch,
)

TIMED = perfshim(counters="+time")


def under_run(*flags: str) -> Tool:
    prefix = (str(BUILD / "perfshim"), "run", "-q", "-o", "{scratch}/run", *flags, "--")
    return Tool(" ".join(["perfshim run", *flags]), prefix=prefix)


@case
def empty_process() -> None:
    """/bin/true with stacks on, its CSV included. The goal is 1.0 ms more."""
    best_of(["/bin/true"], [PERFSHIM, TIMED, MEMUSAGE, JEMALLOC_PROFILER], rounds=100)


@case
def fork_with_stacks() -> None:
    """The best of 200 forks whose child only exits. The goal is 1 ms for each child, however many
    stacks its parent knows."""
    for stacks in (0, 5_000, 50_000):
        for tool in (NATIVE, PERFSHIM, TIMED):
            result = run([host("life/many_stacks"), str(stacks), "200", "exit"], tool)
            wall_ms, cpu_ms = (float(seconds) * 1e3 for seconds in result.stdout.split())
            rest = f"ms of the child's CPU, {wall_ms:.2f} ms from fork to wait"
            figure(f"{stacks:,} stacks, {tool.name}", cpu_ms, rest)
            shutil.rmtree(result.scratch)


def copies_of_plugin(count: int) -> Path:
    folder = scratch()
    plugin = host("bench/allocating_plugin.so")
    for number in range(count):
        shutil.copy(plugin, folder / f"{number}.so")
    return folder


@case
def many_libraries() -> None:
    """dlopen of many libraries, each of which gets a stack. The loader's own time is quadratic;
    what perfshim adds must be linear."""
    program, folder = host("bench/many_libraries"), copies_of_plugin(4_000)
    for count, rounds in ((400, 9), (4_000, 2)):
        figure("libraries", f"{count:,}")
        best_of([program, folder, str(count)], [PERFSHIM, TIMED], rounds)


@case
def many_libraries_instructions() -> None:
    """The instructions added for each of those libraries, start-up and exit included."""
    program, folder = host("bench/many_libraries"), copies_of_plugin(1_000)
    for count in (100, 1_000):
        command = [program, folder, str(count)]
        added = instructions(command, PERFSHIM) - instructions(command)
        figure(f"each of {count:,}", f"{added // count:,}")


@case
def short_compiles() -> None:
    """make -j2 of six files of perfshim's reader, each with its shell, driver and assembler. The
    goal is 1.05x. The times of `perfshim run` include its merged tables."""
    build = scratch()
    sources = sorted(ROOT.glob("report/core/base/*.c"))[:6]
    objects = [build / "obj" / source.relative_to(ROOT).with_suffix(".o") for source in sources]
    flags = "-std=c11 -D_GNU_SOURCE -O2 -g"
    makefile = build / "Makefile"
    makefile.write_text(
        f"{build}/obj/%.o: {ROOT}/%.c\n\tmkdir -p $(@D) && gcc {flags} -I{ROOT} -c $< -o $@\n"
    )
    tools = [PERFSHIM, TIMED, under_run("-c", "-time"), under_run()]
    best_of(["make", "-sB", "-j2", "-f", makefile, *objects], tools, rounds=4)


@case
def many_processes() -> None:
    """A shell that starts /bin/true many times, into one run's folder: the time added for each
    process, best of three, and the greatest RSS."""
    for count in (50, 500):
        command = ["sh", "-c", f"for i in $(seq {count}); do /bin/true; done"]
        alone = min(run(command, NATIVE).wall_s for _ in range(3))
        for tool in (PERFSHIM, under_run("-c", "-time")):
            best = min((run(command, tool) for _ in range(3)), key=lambda result: result.wall_s)
            added_ms = (best.wall_s - alone) / count * 1e3
            figure(
                f"{tool.name}, each of {count:,}", added_ms, f"ms, {best.max_rss_bytes >> 20} MiB"
            )
