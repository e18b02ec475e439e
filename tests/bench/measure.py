"""What the benchmarks share: a heap of a given shape, and the cost of a command on it."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import harness

MIB = 1 << 20
LONGEST = 3600.0


class Heap(harness.Debuggee):
    """tests/debuggees/Bench.hs with `megabytes` of one shape. Its collector has one thread."""

    def __init__(
        self, shape: str = "map", megabytes: int = 1000, rts: Sequence[str] = (), stub: bool = True
    ) -> None:
        program = harness.build("Bench", flags=("-O2", "-threaded"), stub=stub)
        compacting = ["-c"] if shape.startswith("scattered") else []
        flags = ["-A32m", "-I0", *compacting, *rts]
        super().__init__(program, shape, megabytes, "+RTS", *flags, "-RTS", ready=None)
        assert self.read_line(LONGEST) == "ready"

    def collection(self, runs: int = 3, request: str = "gc") -> float:
        """The median seconds of a major collection."""
        return statistics.median(float(self.ask(request, LONGEST)) for _ in range(runs))


@dataclass
class Cost:
    seconds: float
    peak_mib: float
    output: bytes

    def json(self) -> Any:
        return json.loads(self.output)


def cost_of(*arguments: object) -> Cost:
    """Runs `ghcdebug ARGUMENTS` once."""
    with tempfile.NamedTemporaryFile() as peak:
        # GNU time, because a child of this process would start with this process's peak.
        command = ["/usr/bin/time", "-f", "%M", "-o", peak.name, harness.GHCDEBUG, *arguments]
        start = time.monotonic()
        done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True)
        return Cost(time.monotonic() - start, int(peak.read()) / 1024, done.stdout)


def median_cost(*arguments: object, runs: int = 3) -> Cost:
    """The run of median time, with the highest peak of them all."""
    costs = sorted((cost_of(*arguments) for _ in range(runs)), key=lambda cost: cost.seconds)
    middle = costs[len(costs) // 2]
    return Cost(middle.seconds, max(cost.peak_mib for cost in costs), middle.output)
