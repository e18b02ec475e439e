"""A census by pid: its time and pause, as ratios to the runtime's major collection."""

import measure
from measure import Heap


def by_pid() -> None:
    print("| 1 GB of | Collection | Census | Pause | Peak | With --pause: census | Pause |")
    print("|---|---|---|---|---|---|---|")
    for shape in ("map", "list", "records"):
        with Heap(shape) as heap:
            collection = heap.collection(5)
            copied, held = (
                measure.median_cost("census", "--format", "json", *options, "--pid", heap.pid, runs=5)
                for options in ((), ("--pause",))
            )
        assert copied.json()["complete"] and copied.json()["size"] == held.json()["size"]
        print(
            f"| {shape} | {collection:.2f} s | {copied.seconds / collection:.2f}x"
            f" | {copied.json()['pause'] / collection:.2f}x | {copied.peak_mib:.0f} MiB"
            f" | {held.seconds / collection:.2f}x | {held.json()['pause'] / collection:.2f}x |"
        )


if __name__ == "__main__":
    by_pid()
