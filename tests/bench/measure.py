"""What the benchmarks share: a heap of a given shape, and the cost of a command on it."""

import json
import os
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
TOOL = Path(os.environ.get("GHCDEBUG_BENCH_TOOL", harness.GHCDEBUG))
# The shapes that need Debian's libraries, and so its compiler.
LIBRARIES = {"service": ["aeson", "unordered-containers"], "compiler": ["ghc"]}


def program_for(shape: str, stub: bool) -> Path:
    if shape not in LIBRARIES:
        return harness.build("Bench", flags=("-O2", "-threaded"), stub=stub)
    packages = [f"-package={name}" for name in LIBRARIES[shape]]
    return harness.build("Bench", "9.0.2", ("-O2", "-threaded", f"-DWITH_{shape.upper()}", *packages), stub)


def ghc_libdir() -> str:
    return subprocess.check_output([harness.compiler("9.0.2"), "--print-libdir"], text=True).strip()


class Heap(harness.Debuggee):
    """tests/debuggees/Bench.hs with `megabytes` of one shape. Its collector has one thread."""

    def __init__(
        self, shape: str = "map", megabytes: int = 1000, rts: Sequence[str] = (), stub: bool = True
    ) -> None:
        program = program_for(shape, stub)
        env = {"GHC_LIBDIR": ghc_libdir()} if shape == "compiler" else {}
        compacting = ["-c"] if shape.startswith("scattered") else []
        flags = ["-A32m", "-I0", *compacting, *rts]
        super().__init__(program, shape, megabytes, "+RTS", *flags, "-RTS", env=env, ready=None)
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


def cost_of(*arguments: object, cache: str | None = None) -> Cost:
    """Runs `ghcdebug ARGUMENTS` once, with nothing cached unless a folder for that is given."""
    with tempfile.NamedTemporaryFile() as peak, tempfile.TemporaryDirectory(dir="/var/tmp") as empty:
        env = {**os.environ, "XDG_CACHE_HOME": cache or empty}
        # GNU time, because a child of this process would start with this process's peak.
        command = ["/usr/bin/time", "-f", "%M", "-o", peak.name, TOOL, *arguments]
        start = time.monotonic()
        done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, env=env, check=True)
        return Cost(time.monotonic() - start, int(peak.read()) / 1024, done.stdout)


def median_cost(*arguments: object, runs: int = 3) -> Cost:
    """The run of median time, with the highest peak of them all."""
    costs = sorted((cost_of(*arguments) for _ in range(runs)), key=lambda cost: cost.seconds)
    middle = costs[len(costs) // 2]
    return Cost(middle.seconds, max(cost.peak_mib for cost in costs), middle.output)


def beside(seconds: float, unit: float) -> str:
    """A time, and its ratio to another."""
    ratio = seconds / unit
    return f"{seconds:.{3 if seconds < 0.1 else 2}f} s, {ratio:.{2 if ratio < 10 else 0}f}x"


def print_table(rows: Sequence[dict[str, str]]) -> None:
    """In Markdown, with the first row's keys as the heading."""
    heading = list(rows[0])
    for cells in (heading, ["---"] * len(heading), *([row.get(key, "") for key in heading] for row in rows)):
        print(f"| {' | '.join(cells)} |")
    print(flush=True)
