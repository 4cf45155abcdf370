"""What Vulkan's commands cost, on lavapipe. $VULKAN_PYTHON names an interpreter with wgpu."""

import json
import os

from library import (
    NATIVE,
    PERFSHIM,
    ROOT,
    Result,
    case,
    compare,
    figure,
    host,
    perfshim,
    run,
)

LAVAPIPE = {"VK_LOADER_DRIVERS_SELECT": "lvp_icd*"}
WITH_TIMES = perfshim(counters="+vulkan-times")


def time_calls(mode: str, count: int) -> None:
    def seconds_each(result: Result) -> float:
        return float(result.stdout.split()[0])

    command = [str(host("bench/vulkan_loop")), mode, str(count)]
    tools = [PERFSHIM, perfshim(counters="-vulkan"), WITH_TIMES]
    compare(command, tools, pairs=11, label="One call", seconds=seconds_each, env=LAVAPIPE)


@case
def vulkan_record() -> None:
    """Recording a dispatch. The driver allocates for each, so -vulkan shows the heap's part."""
    time_calls("record", 500_000)


@case
def vulkan_submit() -> None:
    """Submitting a buffer with one dispatch, in CPU time of the submitting thread."""
    time_calls("submit", 10_000)


@case
def vulkan_wgpu() -> None:
    """40 dispatches through wgpu, each read back: the loops alone, and then the whole process."""
    python = os.environ.get("VULKAN_PYTHON")
    if not python:
        figure("wgpu", "not measured, since VULKAN_PYTHON is not set")
        return

    def loop_seconds(result: Result) -> float:
        return float(json.loads(result.stdout)["seconds"])

    command = [python, str(ROOT / "tests/slow/vulkan/jobs/waves.py")]
    compare(command, [WITH_TIMES], pairs=21, label="Loops", seconds=loop_seconds, env=LAVAPIPE)
    compare(command, [WITH_TIMES], label="Process", env=LAVAPIPE)


@case
def vulkan_memory() -> None:
    """Peak resident memory of a program that waits after every 250 submissions."""
    loop = str(host("bench/vulkan_loop"))
    run([loop, "submit", "250"], env=LAVAPIPE)  # Fills the shader cache.
    for submissions in (100_000, 1_000_000):
        for tool in (NATIVE, PERFSHIM, WITH_TIMES):
            result = run([loop, "submit", str(submissions)], tool, LAVAPIPE)
            peak_kib = int(result.stdout.split()[1])
            figure(f"{submissions:,} submissions, {tool.name}", peak_kib / 1024, "MiB")
