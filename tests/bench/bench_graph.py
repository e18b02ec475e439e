#!/usr/bin/python3
"""The graph's commands against the runtime's major collection, and their memory per closure.

    tests/bench/bench_graph.py [SHAPE [MEGABYTES]]

The default, a map of 1,070 MB, has 40 million closures. It fails if `dominators` takes more than
20 collections or 24 bytes per closure, or passes an explicit memory limit.
"""

import sys

import measure

MOST_COLLECTIONS = 20
MOST_BYTES_PER_CLOSURE = 24
LIMIT_MIB = 128


def graph(shape: str = "map", megabytes: int = 1070) -> bool:
    """Prints the figures, and tells whether they are within the targets."""
    with measure.Heap(shape, megabytes) as heap:
        collection = heap.collection()
        census = measure.cost_of("census", "--format", "json", heap.socket)
        closures = census.json()["count"]
        print(f"{shape}: {closures:,} closures, a major collection takes {collection:.2f} s")

        def run(*arguments: object) -> tuple[measure.Cost, float, float]:
            cost = measure.cost_of(*arguments, "--format", "json", heap.socket)
            ratio = cost.seconds / collection
            extra = (cost.peak_mib - census.peak_mib) * measure.MIB / closures
            print(
                f"  {' '.join(map(str, arguments)):32} {cost.seconds:6.2f} s {ratio:5.1f}x"
                f" {cost.peak_mib:6.0f} MiB {extra:5.1f} bytes per closure beyond the census",
                flush=True,
            )
            return cost, ratio, extra

        tree, ratio, extra = run("dominators")
        limited, _, _ = run("dominators", "--memory-limit", f"{LIMIT_MIB}M")
        assert tree.json()["size"] == limited.json()["size"] >= 0.99 * census.json()["size"]
        run("retainers")
        run("leaks")
    return (
        ratio <= MOST_COLLECTIONS
        and extra <= MOST_BYTES_PER_CLOSURE
        and limited.peak_mib <= LIMIT_MIB
    )


if __name__ == "__main__":
    size = int(sys.argv[2]) if len(sys.argv) > 2 else 1070
    sys.exit(not graph(sys.argv[1] if len(sys.argv) > 1 else "map", size))
