"""A snapshot from aarch64 opens on any host. `run` has the tests that need an emulator."""

from pathlib import Path

import exactness
import harness

# Of tests/debuggees/Edges.hs, built with GHC 9.6.6, and redacted by ghcdebug on aarch64.
SAMPLE = Path(__file__).with_name("edges.snapshot")


def test_it_holds_every_marker():
    info, census = harness.report("info", SAMPLE), harness.census(SAMPLE)
    assert (info["architecture"], info["ghc"]) == ("aarch64", "9.6.6")
    assert sum(entry["size"] for entry in census.values()) == info["size"]
    expected = {**exactness.AT_START, "InForeignCall": 1, "InContinuation": 1}
    assert {name: census[exactness.OURS + name]["count"] for name in expected} == expected
    assert "GHC.Event.Manager.step" in harness.run("threads", SAMPLE).stdout
