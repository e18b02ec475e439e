#!/usr/bin/python3
"""The commands on each kind of heap, against the runtime's major collection of the same heap.

    tests/bench/bench_heaps.py SHAPE MEGABYTES [TABLE...]
"""

import functools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import measure
from measure import Cost, Heap, beside

Row = dict[str, str]
Case = tuple[str, int, Sequence[str]]
# A slower command is run once.
REPEATED_SECONDS = 1.5


@functools.cache
def options(command: str) -> list[str]:
    """Field names are left out where the tool has them, as the first use of each would run GHC."""
    usage = subprocess.run([measure.TOOL, command, "--help"], capture_output=True, text=True).stdout
    return ["--format", "json", *(["--types", "none"] if "--types" in usage else [])]


@dataclass
class Subject:
    heap: Heap
    collection: float
    folder: str

    def cost(self, command: str, *arguments: object) -> Cost:
        """The median of five runs, or of fewer if they are slow."""
        costs = [measure.cost_of(command, *options(command), *arguments)]
        for _ in range(0 if costs[0].seconds > REPEATED_SECONDS else 2 if costs[0].seconds > 0.5 else 4):
            costs.append(measure.cost_of(command, *options(command), *arguments))
        return sorted(costs, key=lambda cost: cost.seconds)[len(costs) // 2]

    def census(self, *arguments: object) -> Cost:
        cost = self.cost("census", *arguments)
        assert cost.json()["complete"]
        return cost

    def snapshot(self, name: str) -> tuple[str, Cost]:
        path = f"{self.folder}/{name}"
        return path, self.cost("snapshot", self.heap.socket, "-o", path)

    def time(self, seconds: float) -> str:
        return beside(seconds, self.collection)


def census(subject: Subject) -> Row:
    cost = subject.census(subject.heap.socket)
    return {
        "Live": f"{cost.json()['size'] / 1e6:.0f} MB",
        "Collection": f"{subject.collection:.2f} s",
        "Census": subject.time(cost.seconds),
        "Pause": subject.time(cost.json()["pause"]),
        "Peak": f"{cost.peak_mib:.0f} MiB",
    }


def keys(subject: Subject) -> Row:
    socket = subject.heap.socket
    one, two = subject.census(socket).seconds, subject.census(socket, "--by", "two-level").seconds
    row = {"Census": f"{one:.2f} s", "Two-level, in censuses": beside(two, one)}
    if subprocess.run([measure.TOOL, "query", "--help"], capture_output=True).returncode == 0:
        query = subject.cost("query", socket, "SELECT key, count(*), sum(size) FROM closure GROUP BY key")
        row["query with GROUP BY key, in censuses"] = beside(query.seconds, one)
    return row


def pid(subject: Subject) -> Row:
    copied, held = (subject.census(*flags, "--pid", subject.heap.pid) for flags in ((), ("--pause",)))
    return {
        "Census by pid": subject.time(copied.seconds),
        "Pause": subject.time(copied.json()["pause"]),
        "Peak": f"{copied.peak_mib:.0f} MiB",
        "With --pause, stopped throughout": subject.time(held.seconds),
    }


def snapshot(subject: Subject) -> Row:
    path, cost = subject.snapshot("heap")
    return {
        "Write a snapshot": subject.time(cost.seconds),
        "Census of the file": subject.time(subject.census(path).seconds),
        "File, to live size": f"{cost.json()['file_size'] / cost.json()['size']:.2%}",
        "Peak": f"{cost.peak_mib:.0f} MiB",
    }


def graph(subject: Subject) -> Row:
    socket = subject.heap.socket
    walk = subject.census(socket)
    costs = {command: subject.cost(command, socket) for command in ("dominators", "retainers", "leaks")}
    extra = (costs["dominators"].peak_mib - walk.peak_mib) * measure.MIB / walk.json()["count"]
    times = {command: subject.time(cost.seconds) for command, cost in costs.items()}
    return {**times, "dominators, per closure beyond the census": f"{extra:.1f} bytes"}


def files(subject: Subject) -> Row:
    earlier, later = subject.snapshot("earlier")[0], subject.snapshot("later")[0]
    first, further = (
        measure.cost_of(command, *options(command), later, cache=subject.folder).seconds
        for command in ("dominators", "retainers")
    )
    return {
        "dominators on a snapshot": subject.time(first),
        "Then retainers, as a share of it": beside(further, first),
        "leaks on two snapshots, in times of it": beside(subject.cost("leaks", earlier, later).seconds, first),
    }


TABLES: dict[str, Callable[[Subject], Row]] = {
    table.__name__: table for table in (census, keys, pid, snapshot, graph, files)
}
BASIC = ("census", "snapshot")
USUAL = (*BASIC, "keys", "pid")
QUICK: list[Case] = [
    ("service", 300, (*USUAL, "graph")),
    ("compiler", 100, (*USUAL, "graph", "files")),
    ("map", 300, (*USUAL, "graph")),
    ("list", 300, USUAL),
    ("records", 300, USUAL),
    ("pinned", 300, BASIC),
    ("noise", 300, BASIC),
    ("scattered-list", 100, ("census",)),
]
FULL: list[Case] = [
    ("service", 150, (*USUAL, "graph")),
    ("service", 1500, (*USUAL, "graph")),
    ("compiler", 300, (*USUAL, "graph", "files")),
    ("map", 1000, (*USUAL, "graph")),
    *((shape, 1000, USUAL) for shape in ("list", "records")),
    *((shape, 1000, BASIC) for shape in ("thunks", "array", "stacks", "pinned", "noise")),
    *((shape, 250, ("census",)) for shape in ("scattered-list", "scattered-graph")),
]


def compare(cases: Sequence[Case]) -> None:
    """Builds each heap once, for all the tables that it is in."""
    rows: dict[str, list[Row]] = {name: [] for name in TABLES}
    try:
        for shape, megabytes, tables in cases:
            print(f"{shape}, {megabytes} MB", file=sys.stderr)
            with Heap(shape, megabytes) as heap, tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
                subject = Subject(heap, heap.collection(1 if shape.startswith("scattered") else 5), folder)
                for name in tables:
                    rows[name].append({"Heap": f"{shape}, {megabytes} MB", **TABLES[name](subject)})
    finally:
        for table in filter(None, rows.values()):
            measure.print_table(table)


if __name__ == "__main__":
    compare([(sys.argv[1], int(sys.argv[2]), sys.argv[3:] or list(TABLES))])
