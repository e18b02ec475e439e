"""Heaps of our own debuggees in ghc-debug's format, each with what our stub says of the same heap."""

import functools
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import exactness
import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
import recorder

FLAGS = {"ipe": ["-finfo-table-map", "-fdistinct-constructor-tables"], "prof": ["-prof", "-fprof-auto-exported"]}


@dataclass
class Recording:
    path: Path
    truth: Path  # A snapshot of ours, taken through our stub.
    runtime_sample: dict[str, int] | None  # Of -hT.


def start(way: str) -> harness.Debuggee:
    if way == "edges":
        return exactness.start()
    fitting = [ghc for ghc in harness.GHCS if way != "ipe" or harness.series(ghc) >= 902]
    if not fitting:
        pytest.skip("-finfo-table-map came with GHC 9.2")
    program = harness.build("Inspected", fitting[0], ["-O", "-threaded", *FLAGS.get(way, [])])
    return harness.Debuggee(program, "names", "+RTS", "-I0")


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """A function of "edges", "plain", "ipe" or "prof"."""

    @functools.cache
    def record(way: str) -> Recording:
        folder = tmp_path_factory.mktemp(way)
        with start(way) as program:
            groups: Any = lambda: harness.report("threads", program.socket)["groups"]
            harness.wait_until(lambda: all(group["state"] != "runnable" for group in groups()))
            (folder / "heap").write_bytes(recorder.record(program))
            harness.run("snapshot", program.socket, "-o", folder / "truth")
            sample = program.comparable(program.sample()) if isinstance(program, exactness.Edges) else None
        return Recording(folder / "heap", folder / "truth", sample)

    return record
