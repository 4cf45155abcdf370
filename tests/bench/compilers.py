"""What profiling costs a compiler. The targets are 1.03x by default and 1.07x with `passes`."""

from pathlib import Path

from library import (
    PERFSHIM,
    ROOT,
    Tool,
    best_of,
    case,
    compare,
    figure,
    host,
    instructions,
    perfshim,
    scratch,
)

PASSES = perfshim(counters="+passes")
# `passes` runs the same profiler of LLVM's, so it cannot cost much less.
TIME_TRACE = Tool("clang's -ftime-trace", {"CCC_OVERRIDE_OPTIONS": "#+-ftime-trace"})

# Headers, templates and optimisation in the usual proportions: about a second of compiling.
SOURCE = """
#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

template <class Map> int commonest(const std::vector<std::string> &words)
{
    Map counts;
    for (const auto &word : words) counts[word]++;
    std::vector<int> sorted;
    for (const auto &entry : counts) sorted.push_back(entry.second);
    std::stable_sort(sorted.begin(), sorted.end(), std::greater<int>());
    return sorted.empty() ? 0 : sorted.front();
}

template int commonest<std::map<std::string, int>>(const std::vector<std::string> &);
template int commonest<std::unordered_map<std::string, int>>(const std::vector<std::string> &);
"""


def compile_command(compiler: str) -> list[str | Path]:
    source = scratch() / "words.cpp"
    source.write_text(SOURCE)
    return [compiler, "-O2", "-c", source]


@case
def clang() -> None:
    """clang++ 14 -O2 on a C++ unit, start-up and the writing of the tables included."""
    compare(compile_command("/usr/bin/clang++"), [PERFSHIM, PASSES], pairs=7)


@case
def clang_passes() -> None:
    """The same compile with `passes`, as the best of several runs, beside -ftime-trace."""
    tools = [PASSES, perfshim(counters="+passes,+time"), TIME_TRACE]
    best_of(compile_command("/usr/bin/clang++"), tools, rounds=4)


@case
def clang_instructions() -> None:
    """The same compile's instructions, as ratios to those of clang alone."""
    command = compile_command("/usr/bin/clang++")
    alone = instructions(command)
    for tool in (PASSES, TIME_TRACE):
        figure(tool.name, f"{instructions(command, tool) / alone:.3f}")


@case
def gcc() -> None:
    """g++ -O2 on the same unit, with its driver and assembler."""
    compare(compile_command("/usr/bin/g++"), [PERFSHIM, PASSES], pairs=7)


@case
def nvrtc() -> None:
    """NVRTC from source to a cubin of eight kernels, which perfshim then reads."""
    kernels = Path(__file__).parents[1] / "hosts/compilers/kernels.cu"
    command = [host("compilers/cuda_jit"), "nvrtc", kernels, "-arch=sm_90"]
    compare(command, [PERFSHIM], env={"CUDA_CACHE_DISABLE": "1"})


@case
def parallel_build() -> None:
    """make -j2 of perfshim's reader: short compiles, each with its shell, driver and assembler."""
    build = scratch()
    objects = [
        build / "obj" / source.relative_to(ROOT).with_suffix(".o")
        for source in ROOT.glob("report/core/*.c")
    ]
    compare(["make", "-sB", "-j2", f"BUILD={build}", *objects], [PERFSHIM], pairs=7, cwd=ROOT)
