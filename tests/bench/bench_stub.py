#!/usr/bin/python3
"""The program's pause, and the bare transfer of its heap, as ratios to a major collection."""

import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "stub"))
from measure import MIB, Heap
from stub_wire import Client


def pause(client: Client) -> float:
    client.freeze()
    return float(client.call("release")["pause_ns"]) / 1e9


def transfer(client: Client, hold: bool) -> float:
    """The seconds that 10^9 bytes take, in requests of 8 MiB, one at a time."""
    runs = client.rows(client.freeze(hold=hold)["megablocks"])
    starts = [address + at for address, size in runs for at in range(0, size, MIB)]
    buffer = memoryview(bytearray(MIB))
    real, seconds = 0, 0.0
    for first in range(0, len(starts) - 7, 8):
        start = time.monotonic()
        client.send("read", ranges=[[address, MIB] for address in starts[first : first + 8]])
        client.receive_frame()
        for _ in range(8):
            client.input.readinto(buffer)
        # A copy leaves out the free megablocks, and those are not counted.
        if sum(client.receive_frame()["got"]) == 8 * MIB:
            real, seconds = real + 8 * MIB, seconds + time.monotonic() - start
    client.call("release")
    return seconds * 1e9 / real


def bench_stub() -> None:
    with Heap("map", 1000) as heap, Client(heap.socket) as client:
        collection = heap.collection()
        print(f"major collection of a 1 GB map: {collection:.3f} s")
        for name, seconds in [
            ("pause", statistics.median(pause(client) for _ in range(9))),
            ("1 GB from the copy", transfer(client, hold=False)),
            ("1 GB from the held program", transfer(client, hold=True)),
        ]:
            print(f"{name}: {seconds:.3f} s, {seconds / collection:.3f}x")


if __name__ == "__main__":
    bench_stub()
