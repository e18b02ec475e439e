"""memory, threads and duplicates, as ratios to the runtime's major collection.

    tests/bench/bench_inspect.py [MEGABYTES]
"""

import sys

from measure import Heap, cost_of

CASES = {"map": ["memory", "duplicates"], "records": ["duplicates"], "stacks": ["threads"]}


def bench_inspect(megabytes: int = 250) -> None:
    for shape, commands in CASES.items():
        with Heap(shape, megabytes) as heap:
            collection = heap.collection()
            for command in commands:
                for limit in ["128M", "32M"]:
                    cost = cost_of(command, "--memory-limit", limit, heap.socket)
                    print(
                        f"{command} on {megabytes} MB of {shape}, limit {limit}: "
                        f"{cost.seconds / collection:.1f}x a collection, {cost.peak_mib:.0f} MiB"
                    )


if __name__ == "__main__":
    bench_inspect(*map(int, sys.argv[1:]))
