"""How long the command takes to answer, for one process and for a large build."""

import csv
import os
import statistics
import struct
from collections.abc import Callable
from pathlib import Path

from library import BUILD, PERFSHIM, ROOT, case, figure, host, run, scratch

COMMAND = BUILD / "perfshim"
SQL = """
create table t(a, b);
with recursive c(x) as (select 1 union all select x + 1 from c where x < 300000)
insert into t select x, hex(randomblob(30)) from c;
create index i on t(b);
"""
PYTHON = (
    "import asyncio, json, unittest; json.loads(json.dumps([{i: str(i)} for i in range(500000)]))"
)


@case
def summary() -> None:
    """`perfshim report` on one process, with files and lines: the median of five. Target: 0.3 s."""
    programs: dict[str, list[str | Path]] = {
        "sqlite3": ["sqlite3", ":memory:", SQL],
        "python3": ["/usr/bin/python3", "-c", PYTHON],
        "a host with debug information": [host("command/story"), "peak", "churn", "tree"],
    }
    for name, program in programs.items():
        folder = run(program, PERFSHIM).folder
        figure(
            name, statistics.median(run([COMMAND, "report", folder]).wall_s for _ in range(5)), "s"
        )


def build_of(count: int) -> Path:
    """The processes of a real parallel build, linked into new folders until there are `count`."""
    objects = scratch()
    targets = [
        f"{objects}/obj/report/core/{name}.o" for name in ("base/arena", "csv", "table", "job")
    ]
    built = run(["make", "-s", "-j2", "-C", ROOT, f"BUILD={objects}", *targets], PERFSHIM).folder
    originals = [list(folder.iterdir()) for folder in sorted(built.iterdir()) if folder.is_dir()]
    copies = scratch()
    for number in range(count):
        files = originals[number % len(originals)]
        folder = copies / f"{files[0].parent.name}.{number}"
        folder.mkdir()
        for file in files:
            os.link(file, folder / file.name)
    return copies


def measure(label: str, *arguments: str | Path, rounds: int = 1) -> None:
    # GNU time, because a child of this Python would report this Python's size.
    command = ["/usr/bin/time", "-f", "%M", COMMAND, "report", *arguments]
    result = min((run(command) for _ in range(rounds)), key=lambda each: each.wall_s)
    size = int(result.stderr.split()[-1]) / 1024
    figure(label, f"{result.wall_s:.2f} s ({result.cpu_s:.2f} s CPU), {size:.0f} MiB")


@case
def many_processes_exported() -> None:
    """2,000 processes of a build, in the other tabular formats."""
    folder = build_of(2000)
    measure("CSV of totals", folder, "-f", "csv", "--total", "-o", scratch())
    for suffix in ("json", "sqlite"):
        measure(suffix, folder, "-o", scratch() / f"run.{suffix}")


STEPS_RECORDED = 100
# As long as the flags of a project that CMake sets up.
FLAGS = " ".join(
    f"-I/home/user/project/libraries/part{n}/include -DHAS_PART{n}=1" for n in range(8)
)
MAKEFILE = f"""\
all: $(patsubst %.c,%.o,$(wildcard *.c))
%.o: %.c
\tcd . && gcc -O2 {FLAGS} -c $< -o $@
"""
ENDING = struct.Struct("qqqiii52sq")  # struct recorded_ending
LAUNCH = struct.Struct("IIqii52sI")  # struct recorded_launch


def recorded_build() -> Path:
    """The run of a real build. Its sources have `_0000` in their names, for a copy's number."""
    sources = scratch()
    (sources / "Makefile").write_text(MAKEFILE)
    for n in range(STEPS_RECORDED):
        text = f'#include <stdio.h>\nint f{n}(int x) {{ return printf("%d", x + {n}); }}\n'
        (sources / f"unit{n}_0000.c").write_text(text)
    run([COMMAND, "run", "-q", "-o", "run", "--", "make", "-s", "-j2"], cwd=sources)
    return sources / "run"


def process_cells(recording: bytes) -> dict[str, int]:
    """Where each cell of the table `process` is. report/core/format.h has the layout."""
    offsets: dict[str, int] = {}
    store, at = None, 64
    while True:
        size, kind, subtype = struct.unpack_from("IHH", recording, at)
        if kind == 1:
            count = struct.unpack_from("I", recording, at + 16)[0]
            strings = recording[at + 24 + 16 * count : at + size].decode().split("\0")
            if strings[0] == "process":
                store = subtype
                for i in range(count):
                    offset = struct.unpack_from("I", recording, at + 28 + 16 * i)[0]
                    offsets[strings[5 + 4 * i]] = offset
        elif kind == 2 and subtype == store:
            return {name: at + 8 + offset for name, offset in offsets.items()}
        at += size


def cell(recording: bytes, column: str) -> int:
    return int(struct.unpack_from("q", recording, process_cells(recording)[column])[0])


def multiply(original: Path, copies: int) -> None:
    """Repeats the steps of a run, as if its make had gone on: with new pids, times and names."""
    folders = [folder for folder in original.iterdir() if folder.is_dir()]
    make = next(folder for folder in folders if folder.name.startswith("make."))
    first = bytearray((make / "recording").read_bytes())
    make_pid, length_ns = cell(first, "pid"), cell(first, "wall_ns")
    struct.pack_into("q", first, process_cells(first)["wall_ns"], copies * length_ns)
    (make / "recording").write_bytes(first)

    def pid_in(copy: int, pid: int) -> int:
        return pid if pid == make_pid else pid + (copy << 22)

    for folder in set(folders) - {make}:
        recording = (folder / "recording").read_bytes()
        cells = process_cells(recording)
        pid, ppid, started_ns = (cell(recording, c) for c in ("pid", "ppid", "started_unix_ns"))
        fingerprint = fingerprint_in(folder)
        files = [name for name in os.listdir(folder) if name != "recording"]
        for copy in range(1, copies):
            data = bytearray(recording.replace(b"_0000.", b"_%04d." % copy))
            if fingerprint:
                data = data.replace(fingerprint, b"%04d" % copy + fingerprint[4:])
            struct.pack_into("q", data, cells["pid"], pid_in(copy, pid))
            struct.pack_into("q", data, cells["ppid"], pid_in(copy, ppid))
            struct.pack_into("q", data, cells["started_unix_ns"], started_ns + copy * length_ns)
            new = original / folder.name.replace(f".{pid}", f".{pid_in(copy, pid)}")
            new.mkdir()
            (new / "recording").write_bytes(data)
            for name in files:
                os.link(f"{folder}/{name}", f"{new}/{name}")
    multiply_run_files(original, copies, length_ns, pid_in)


def multiply_run_files(
    folder: Path, copies: int, length_ns: int, pid_in: Callable[[int, int], int]
) -> None:
    """The launch and the ending of make itself are not in these files."""
    endings = list(ENDING.iter_unpack((folder / ".endings").read_bytes()))
    launches = (folder / ".launches").read_bytes()
    with open(folder / ".endings", "ab") as ends, open(folder / ".launches", "ab") as starts:
        for copy in range(1, copies):
            for seen_ns, since_ns, rss, parent, child, *rest in endings:
                times = (ns and ns + copy * length_ns for ns in (seen_ns, since_ns))
                pids = (pid and pid_in(copy, pid) for pid in (parent, child))
                ends.write(ENDING.pack(*times, rss, *pids, *rest))
            data, at = bytearray(launches.replace(b"_0000.", b"_%04d." % copy)), 0
            while at < len(data):
                size, has_failed, unix_ns, parent, child, *rest = LAUNCH.unpack_from(data, at)
                head = unix_ns + copy * length_ns, pid_in(copy, parent), pid_in(copy, child)
                LAUNCH.pack_into(data, at, size, has_failed, *head, *rest)
                at += size
            starts.write(data)


def fingerprint_in(folder: Path) -> bytes | None:
    if not (folder / "compiles.csv").exists():
        return None
    with open(folder / "compiles.csv", newline="") as file:
        return next(csv.DictReader(file))["fingerprint"].encode()


@case
def large_build() -> None:
    """A build of 100 steps by `make -j2`, repeated up to BENCH_STEPS, by default 10,000. Each step
    is sh, gcc, cc1 and as. Target for the summary, of which this is the best of three: 5 s and
    100 MiB."""
    steps = int(os.environ.get("BENCH_STEPS", "10000"))
    folder = recorded_build()
    multiply(folder, steps // STEPS_RECORDED)
    measure(f"{steps:,} steps, merged CSV", folder, "-f", "csv", "-o", folder)
    with open(folder / "steps.csv", newline="") as file:
        figure("rows of `steps`", f"{sum(1 for _ in csv.DictReader(file)):,}")
    measure(f"{steps:,} steps, summary", folder, rounds=3)
