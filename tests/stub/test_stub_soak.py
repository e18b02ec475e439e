"""Many stops of a busy program, under each collector. A stop that takes a lock in the wrong order
passes any single census, and hangs the program at the hundredth."""

import sys
from pathlib import Path

import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
from stub_wire import DYNAMIC, THREADED, Client, assert_census_works, assert_unharmed, service

COLLECTORS: dict[str, list[str]] = {"copying": [], "compacting": ["-c"], "nonmoving": ["--nonmoving-gc"]}
CENSUS_EVERY = 50


def soak(ghc, flags, collector, cores, stops):
    with service("+RTS", f"-N{cores}", *COLLECTORS[collector], ghc=ghc, flags=flags) as program:
        for command in ["cache 70", "work 2", "collect-often"]:
            program.ask(command)
        with Client(program.socket) as client:
            for stop in range(stops):
                client.freeze(hold=stop % 2 == 1, gc=stop % 10 == 9, wait_ms=100_000)
                client.call("release")
                if stop % CENSUS_EVERY == 0:
                    assert harness.census("--timeout", 100, program.socket)["main:Main.Cached"]["count"] == 70
        assert_census_works("--timeout", 100, program.socket)
        assert_unharmed(program)


@pytest.mark.parametrize("ghc", harness.GHCS)
@pytest.mark.parametrize("cores", [1, 4])
@pytest.mark.parametrize("collector", COLLECTORS)
@pytest.mark.parametrize("stops", [20, pytest.param(1000, marks=[pytest.mark.slow, pytest.mark.timeout(3600)])])
def test_stops_under_load(ghc, collector, cores, stops):
    soak(ghc, THREADED, collector, cores, stops)


@pytest.mark.parametrize("ghc", harness.GHCS)
@pytest.mark.parametrize("stops", [10, pytest.param(200, marks=[pytest.mark.slow, pytest.mark.timeout(3600)])])
def test_stops_of_a_shared_runtime_that_collects_concurrently(ghc, stops):
    soak(ghc, DYNAMIC, "nonmoving", 2, stops)
