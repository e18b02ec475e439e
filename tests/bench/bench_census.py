"""The census: its time, memory and pause on each shape of heap, and what it costs a busy program."""

import statistics
import subprocess
import threading
from pathlib import Path

import delay
import measure
from measure import Cost, Heap, harness

SHAPES = ["map", "list", "records", "thunks", "array", "pinned", "stacks"]


def census(target: object, *options: object, runs: int = 5) -> Cost:
    cost = measure.median_cost("census", "--format", "json", *options, target, runs=runs)
    assert cost.json()["complete"]
    return cost


def shapes() -> None:
    print("| 1 GB of | Collection | Census | Pause | Peak | Two-level, to one-level | -hT sample |")
    print("|---|---|---|---|---|---|---|")
    for shape in SHAPES:
        with Heap(shape, rts=["-hT", "-i100000"]) as heap:
            collection, sample = heap.collection(5), heap.collection(3, "sample")
            one, two = census(heap.socket), census(heap.socket, "--by", "two-level", runs=3)
        print(
            f"| {shape} | {collection:.2f} s | {one.seconds / collection:.2f}x"
            f" | {one.json()['pause'] / collection:.3f}x | {max(one.peak_mib, two.peak_mib):.0f} MiB"
            f" | {two.seconds / one.seconds:.1f}x | {sample / collection:.1f}x |"
        )


def scattered() -> None:
    print("| Under +RTS -c | Collection | Census | Per closure | Peak |\n|---|---|---|---|---|")
    for shape in ("scattered-list", "scattered-graph"):
        for megabytes in (250, 1000):
            with Heap(shape, megabytes) as heap:
                collection, cost = heap.collection(1), census(heap.socket, runs=1)
            print(
                f"| {shape}, {megabytes} MB | {collection:.1f} s | {cost.seconds / collection:.1f}x"
                f" | {1e9 * cost.seconds / cost.json()['count']:.0f} ns | {cost.peak_mib:.0f} MiB |"
            )


def sizes() -> None:
    print("| Map of | Per closure | Peak | With --memory-limit 32M: per closure | Peak |")
    print("|---|---|---|---|---|")
    for megabytes in (100, 600, 1000, 6000):
        with Heap("map", megabytes) as heap:
            costs = [census(heap.socket, "--memory-limit", limit, runs=3) for limit in ("128M", "32M")]
        cells = [f"{1e9 * c.seconds / c.json()['count']:.1f} ns | {c.peak_mib:.0f} MiB" for c in costs]
        print(f"| {megabytes} MB | {' | '.join(cells)} |")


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
    """The proportional set size of a process and its children, so shared pages count once."""
    total = 0
    try:
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            total += 1024 * int(line.split()[1]) if line.startswith("Pss:") else 0
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(memory_of(int(child)) for child in children.read_text().split())
    except OSError:
        pass  # The frozen copy has just gone.
    return total


def work(heap: Heap, seconds: int) -> tuple[int, int]:
    """The updates that the program does in that time, and its peak memory with any frozen copy."""
    readings, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.25):
            readings.append(memory_of(heap.pid))

    watcher = threading.Thread(target=watch)
    watcher.start()
    updates = int(heap.ask(f"work {seconds}"))
    done.set()
    watcher.join()
    return updates, max(readings)


def busy() -> None:
    alone, watched = [], []
    with Heap() as heap:
        work(heap, 10)
        for _ in range(2):
            alone.append(work(heap, 20))
            command = [harness.CENSUS, "--interval", 5, "--format", "json", heap.socket]
            with harness.started(*command, stdout=subprocess.DEVNULL):
                watched.append(work(heap, 20))
    throughput = statistics.mean(run[0] for run in watched) / statistics.mean(run[0] for run in alone)
    peak = max(run[1] for run in watched) / max(run[1] for run in alone)
    print("| A busy 1 GB map, with a census every 5 s | To none |\n|---|---|")
    print(f"| Throughput | {throughput:.2f}x |\n| Peak memory, with the frozen copy | {peak:.2f}x |")


PARTS = {"shapes": shapes, "scattered": scattered, "sizes": sizes, "remote": remote, "busy": busy}
