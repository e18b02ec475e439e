"""Writing a snapshot and taking a census of it, against the runtime's major collection.

    tests/bench/bench_snapshot.py [MEGABYTES [SHAPE...]]
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import measure

SHAPES = ("map", "list", "records", "thunks", "array", "pinned", "stacks")


def bench_snapshot(megabytes: int = 1000, shapes: Sequence[str] = SHAPES) -> None:
    print(f"{'shape':16}{'collection':>11}{'write':>8}{'census':>8}{'file/live':>11}{'peak':>10}{'at 32M':>10}")
    for shape in shapes:
        with measure.Heap(shape, megabytes) as heap, tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            path = Path(folder) / "heap.snapshot"
            write = ["snapshot", "--format", "json", heap.socket, "-o", path]
            collection = heap.collection()
            usual = [measure.median_cost(*write), measure.median_cost("census", path)]
            least = [measure.cost_of(*command, "--memory-limit", "32M") for command in (write, ["census", path])]
            written = usual[0].json()
            print(
                f"{shape:16}{collection:9.2f} s"
                + "".join(f"{cost.seconds / collection:7.1f}x" for cost in usual)
                + f"{written['file_size'] / written['size']:11.2%}"
                + "".join(f"{max(cost.peak_mib for cost in costs):6.0f} MiB" for costs in (usual, least)),
                flush=True,
            )


if __name__ == "__main__":
    bench_snapshot(int(sys.argv[1]) if sys.argv[1:] else 1000, sys.argv[2:] or SHAPES)
