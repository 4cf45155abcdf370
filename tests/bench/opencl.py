"""What an OpenCL launch costs, on PoCL.

Set INTERCEPT_LAYER to the libOpenCL.so of Intel's OpenCL Intercept Layer to measure beside it.
"""

import os
from functools import cache

from library import (
    NATIVE,
    PERFSHIM,
    Result,
    Tool,
    added_instructions,
    best_of,
    case,
    compare,
    figure,
    host,
    instructions,
    perfshim,
    run,
    scratch,
)


@cache
def pocl() -> dict[str, str]:
    return {"POCL_CACHE_DIR": str(scratch()), "OCL_ICD_VENDORS": "pocl.icd"}


def floors() -> list[Tool]:
    """What the driver charges any tool that times launches."""
    bare = {"LD_PRELOAD": str(host("opencl/bare_events_plugin.so"))}
    return [Tool("Profiling on", bare | {"BARE_EVENTS": "unread"}), Tool("Bare events", bare)]


def peers() -> list[Tool]:
    library = os.environ.get("INTERCEPT_LAYER")
    if not library:
        figure("Intercept Layer", "not measured, since INTERCEPT_LAYER is not set")
        return []
    settings = {
        "LD_PRELOAD": library,
        "CLI_HostPerformanceTiming": "1",
        "CLI_DevicePerformanceTiming": "1",
        "CLI_DumpDir": "{scratch}",
    }
    return [Tool("Intercept Layer", settings)]


def time_launches(waits: str, launches: int) -> None:
    def seconds_each(result: Result) -> float:
        return float(result.stdout.split()[0]) / launches

    command = [str(host("opencl/empty_loop")), waits, str(launches)]
    tools = [PERFSHIM, *floors(), *peers()]
    compare(command, tools, pairs=11, label="One launch", seconds=seconds_each, env=pocl())


@case
def launch_and_wait() -> None:
    """An empty kernel, with clFinish after each launch."""
    time_launches("each", 6000)


@case
def launch_batches() -> None:
    """An empty kernel, with clFinish after every 1,000 launches."""
    time_launches("batches", 40_000)


@case
def launch_best() -> None:
    """The same batches, as the best of many short runs. The goal is 1.05x without `time`."""
    loop = str(host("opencl/empty_loop"))
    run([loop, "batches", "1"], env=pocl())
    tools = [PERFSHIM, perfshim(counters="+time"), floors()[-1], *peers()]
    best_of([loop, "batches", "20000"], tools, 9, lambda r: float(r.stdout.split()[0]), pocl())


@case
def launch_instructions() -> None:
    """The same batches, counted by cachegrind. The goal is 1,500.

    perfshim's figure includes the heap's hooks on the blocks that PoCL takes for each launch, and a
    few hundred for windows of time, of which a run this slow has many. PoCL's own count moves by
    as much from run to run, with the state of its heap. Stacks may take a share of the process's
    life, so the count begins after the launches that all get one. On a busy machine those last
    longer, and add up to 800.
    """
    loop = str(host("opencl/empty_loop"))
    env = pocl() | {"POCL_MAX_PTHREAD_COUNT": "1"}
    # Valgrind may show PoCL another processor, for which it compiles the kernel anew.
    instructions([loop, "batches", "1"], env=env)
    tools = [PERFSHIM, floors()[-1]]
    added_instructions(lambda n: [loop, "batches", str(n)], 25_000, "a launch", tools, env)


@case
def launch_memory() -> None:
    """Peak resident memory of programs that never wait.

    One keeps within 1,000 launches of the device. The other runs free, so the driver's backlog is
    most of its figure.
    """
    loop = str(host("opencl/empty_loop"))
    for mode in ("paced", "never"):
        run([loop, mode, "2000"], env=pocl())
        for launches in (100_000, 1_000_000):
            for tool in (NATIVE, PERFSHIM):
                peak_kib = int(run([loop, mode, str(launches)], tool, pocl()).stdout.split()[1])
                figure(f"{mode}, {launches:,} launches, {tool.name}", peak_kib / 1024, "MiB")
