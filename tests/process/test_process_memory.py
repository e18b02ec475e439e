"""Heap that the runtime has given back, from every kind of target."""

import re

import attaching
import harness
import pytest
from harness import GHCS, Debuggee, report, run

MIB = 1 << 20


def collected(ghc, *rts):
    program = attaching.stripped(harness.build("Dropped", ghc))
    return Debuggee(program, "collected", 400_000, "+RTS", "-I0", *rts)


def shares(*target):
    return [float(share) for share in re.findall(r"(-?[\d.]+)%  [a-z]", run("memory", *target).stdout)]


@pytest.mark.parametrize("ghc", GHCS)
@pytest.mark.parametrize("delayed", [True, False])
def test_freed_heap_is_no_leak_in_c(ghc, delayed, tmp_path):
    with collected(ghc, *["--disable-delayed-os-memory-return"] * (not delayed)) as program:
        run("snapshot", program.socket, "-o", tmp_path / "heap")
        targets = [[program.socket], ["--pid", program.pid], [tmp_path / "heap"]]
        stub, *others = [report("memory", *target)["parts"] for target in targets]
        others.append(report("memory", attaching.gcore(program))["parts"])
        assert sum(shares("--pid", program.pid)) == pytest.approx(100, abs=0.5)
    # conda-forge's 8.10.7 gives memory back at once.
    assert stub["returned"] > 20 * MIB if delayed and ghc != "8.10.7" else stub["returned"] < MIB
    assert stub["outside-heap"] < 16 * MIB
    for parts in others:
        assert parts["returned"] == pytest.approx(stub["returned"], abs=MIB)
        assert parts["free"] == pytest.approx(stub["free"], abs=MIB)


def test_shares_add_up_when_little_is_resident():
    with Debuggee(harness.build("Dropped"), "collected", 1, "+RTS", "-I0", "-A200m") as program:
        found = shares(program.socket)
    assert min(found) >= 0 and sum(found) == pytest.approx(100, abs=0.5)


def test_an_older_snapshot_blames_neither():
    parts = report("memory", harness.ROOT / "tests/snapshot/version-1.snapshot")["parts"]
    assert parts["returned"] is None and parts["outside-heap"] is None and parts["returned-or-outside"] > 0
