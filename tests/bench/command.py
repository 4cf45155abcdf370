"""How long the command takes to answer, for one process and for ten thousand."""

import os
import statistics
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
    targets = [f"{objects}/obj/report/core/{name}.o" for name in ("arena", "csv", "table", "job")]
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


def measure(label: str, *arguments: str | Path) -> None:
    # GNU time, because a child of this Python would report this Python's size.
    result = run(["/usr/bin/time", "-f", "%M", COMMAND, "report", *arguments])
    size = int(result.stderr.split()[-1]) / 1024
    figure(label, f"{result.wall_s:.2f} s ({result.cpu_s:.2f} s CPU), {size:.0f} MiB")


@case
def many_processes() -> None:
    """A build's make, sh, gcc, cc1 and as, repeated. Target: 10,000 in 10 s and 256 MiB."""
    for count in (1000, 10000):
        folder = build_of(count)
        measure(f"{count:,} processes, summary", folder)
        measure(f"{count:,} processes, merged CSV", folder, "-f", "csv", "-o", scratch())
    measure("10,000 processes, CSV of totals", folder, "-f", "csv", "--total", "-o", scratch())


@case
def many_processes_exported() -> None:
    """2,000 of the same processes, in the other tabular formats."""
    folder = build_of(2000)
    for suffix in ("json", "sqlite"):
        measure(suffix, folder, "-o", scratch() / f"run.{suffix}")
