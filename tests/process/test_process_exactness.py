"""The exactness suite on stripped programs, by pid and from cores."""

import attaching
import exactness
import harness
import pytest

FLAVOURS = ["threaded", "non-threaded", "dynamic"]


@pytest.fixture
def without_symbols(monkeypatch):
    build = harness.build
    monkeypatch.setattr(harness, "build", lambda *given: attaching.stripped(build(*given)))


def by_pid(edges, *options):
    return harness.census("--pid", edges.pid, *options)


@pytest.mark.parametrize("mode", exactness.MODES)
@pytest.mark.parametrize("ghc", harness.GHCS)
def test_by_pid(ghc, mode, without_symbols):
    with exactness.start(ghc, *exactness.MODES[mode]) as edges:
        edges.check(by_pid(edges))
        edges.add("fresh")
        edges.check(by_pid(edges, "--pause"))
        assert edges.process.poll() is None


@pytest.mark.parametrize("mode", ["threaded", "nonmoving", "dynamic"])
@pytest.mark.parametrize("ghc", harness.GHCS)
def test_by_pid_with_symbols_equals_the_stub(ghc, mode):
    with exactness.start(ghc, *exactness.MODES[mode]) as edges:
        entries = by_pid(edges)
        edges.check(entries)
        # The stop by pid wakes the I/O manager, which writes to a variable.
        ours, stubs = (
            {key: entry for key, entry in found.items() if not key.startswith("MUT_VAR_")}
            for found in (entries, harness.census(edges.socket))
        )
        assert ours == stubs


@pytest.mark.parametrize("extreme", ["threads", "deep", pytest.param("array", marks=pytest.mark.slow)])
@pytest.mark.parametrize("ghc", harness.GHCS)
def test_extreme_heaps_by_pid(ghc, extreme, without_symbols):
    with exactness.start(ghc) as edges:
        edges.add(extreme)
        edges.check(by_pid(edges, "--memory-limit", "32M"))


@pytest.mark.parametrize("mode", FLAVOURS)
@pytest.mark.parametrize("ghc", harness.GHCS)
def test_from_the_kernels_core(ghc, mode, without_symbols):
    with exactness.start(ghc, *exactness.MODES[mode]) as edges:
        edges.check(harness.census(attaching.kernel_core(edges)))


@pytest.mark.parametrize("mode", FLAVOURS)
def test_from_gcore(mode, without_symbols):
    with exactness.start(harness.GHCS[-1], *exactness.MODES[mode]) as edges:
        edges.check(harness.census(attaching.gcore(edges)))
