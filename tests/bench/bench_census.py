"""The census: how it scales, how it does over TCP, and what it costs a busy program."""

import contextlib
import os
import statistics
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path

import delay
import measure
from measure import Cost, Heap, harness


def census(target: object, *options: object, runs: int = 5) -> Cost:
    cost = measure.median_cost("census", "--format", "json", *options, target, runs=runs)
    assert cost.json()["complete"]
    return cost


def sizes() -> None:
    print("| Map of | Per closure | Peak | With --memory-limit 32M: per closure | Peak |")
    print("|---|---|---|---|---|")
    for megabytes in (100, 600, 1000, 6000):
        with Heap("map", megabytes) as heap:
            # Without room for a copy the stub holds the program, for longer than it may unasked.
            costs = [
                census(heap.socket, "--max-pause", 120, "--memory-limit", limit, runs=3)
                for limit in ("128M", "32M")
            ]
        cells = [f"{1e9 * c.seconds / c.json()['count']:.1f} ns | {c.peak_mib:.0f} MiB" for c in costs]
        print(f"| {megabytes} MB | {' | '.join(cells)} |")


def threads(megabytes: int = 1000) -> None:
    rows = []
    for shape in ("map", "list"):
        with Heap(shape, megabytes) as heap:
            collection = heap.collection()
            counts = [count for count in (1, 2, 4, 8, 16) if count <= len(os.sched_getaffinity(0))]
            costs = {count: census(heap.socket, "--threads", count) for count in counts}
        cells = {f"Census, --threads {n}": measure.beside(cost.seconds, collection) for n, cost in costs.items()}
        rows.append({f"{megabytes} MB of": shape, **cells})
    measure.print_table(rows)


def remote() -> None:
    print("| 1 GB map over TCP | Census | To no delay | Peak |\n|---|---|---|---|")
    with Heap() as heap:
        costs = {}
        for milliseconds in (0, 20):
            with delay.delayed(str(heap.socket), milliseconds / 1000) as target:
                cost = costs[milliseconds] = census(target, runs=3)
            print(
                f"| {milliseconds} ms added | {cost.seconds:.2f} s"
                f" | {cost.seconds / costs[0].seconds:.2f}x | {cost.peak_mib:.0f} MiB |"
            )


def memory_of(pid: int) -> int:
    """The proportional set size of a process and its frozen copy, so shared pages count once.

    The copy may be an orphan, but its command line is still the program's.
    """
    total, command = 0, Path(f"/proc/{pid}/cmdline").read_bytes()
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # It has just gone.
            if (folder / "cmdline").read_bytes() == command:
                lines = (folder / "smaps_rollup").read_text().splitlines()
                total += sum(1024 * int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return total


def peak_at_work(heap: Heap, seconds: int) -> int:
    """The program's peak memory, with any frozen copy."""
    readings, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.25):
            readings.append(memory_of(heap.pid))

    watcher = threading.Thread(target=watch)
    watcher.start()
    heap.ask(f"work {seconds}")
    done.set()
    watcher.join()
    return max(readings)


def busy(megabytes: int = 1000) -> None:
    """A smaller heap has its census more often, so that the share of the time is the same."""
    interval = 5 * megabytes / 1000
    seconds = round(6 * interval)
    command = [measure.TOOL, "census", "--interval", interval, "--format", "json"]
    alone, watched = [], []
    with Heap("map", megabytes) as heap:
        heap.ask(f"work {seconds // 2}")
        for _ in range(2):
            # Each run starts after a major collection, or the next would fall into one of them only.
            heap.collection(1)
            alone.append(int(heap.ask(f"work {seconds}")))
            heap.collection(1)
            with harness.started(*command, heap.socket, stdout=subprocess.DEVNULL):
                watched.append(int(heap.ask(f"work {seconds}")))
        # Apart, since reading a process's memory slows it.
        usual = peak_at_work(heap, seconds // 2)
        with harness.started(*command, heap.socket, stdout=subprocess.DEVNULL):
            peak = peak_at_work(heap, seconds // 2)
    rates = [statistics.mean(runs) / seconds for runs in (alone, watched)]
    row = {
        "A busy map of": f"{megabytes} MB",
        "A census every": f"{interval:g} s",
        "Updates a second": f"{rates[1]:,.0f} of {rates[0]:,.0f}",
        "Throughput": f"{rates[1] / rates[0]:.2f}x",
        "Peak memory, with the frozen copy": f"{peak / usual:.2f}x",
    }
    measure.print_table([row])


PARTS: dict[str, Callable[[], None]] = {"sizes": sizes, "threads": threads, "remote": remote, "busy": busy}
