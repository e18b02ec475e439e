"""The exactness suite through the stub, over the matrix of docs/reference/compatibility.md."""

import exactness
import harness
import pytest


@pytest.mark.parametrize("mode", exactness.MODES)
@pytest.mark.parametrize("ghc", harness.GHCS)
def test_census_equals_the_runtimes_own(ghc, mode):
    with exactness.start(ghc, *exactness.MODES[mode]) as edges:
        edges.check(harness.census(edges.socket))
        edges.check(harness.census("--pause", edges.socket))
        edges.add("fresh")
        edges.check(harness.census(edges.socket))
        assert edges.finish() == 0


@pytest.mark.parametrize("extreme", ["threads", "array", "deep"])
@pytest.mark.parametrize("ghc", harness.GHCS)
def test_extreme_heaps(ghc, extreme):
    with exactness.start(ghc) as edges:
        edges.add(extreme)
        edges.check(harness.census(edges.socket))


def test_result_is_the_same_at_any_thread_count_and_memory_limit():
    with exactness.start() as edges:
        edges.add("threads")
        for key in ("closure-type", "two-level"):
            first = harness.census("--by", key, "--threads", 1, edges.socket)
            for options in (["--threads", "6"], ["--memory-limit", "32M"]):
                assert harness.census("--by", key, *options, edges.socket) == first


def test_static_closures_are_counted_on_request():
    with exactness.start() as edges:
        heap_only = harness.census(edges.socket)
        with_static = harness.census("--include-static", edges.socket)
        assert "FUN_STATIC" in with_static and "FUN_STATIC" not in heap_only
        assert all(with_static[key]["count"] >= entry["count"] for key, entry in heap_only.items())
