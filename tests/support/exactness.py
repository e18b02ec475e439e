"""The exactness suite: what tests/debuggees/Edges.hs holds, and how a census of it is judged.

    with exactness.start(ghc, flags, rts) as edges:
        edges.check(harness.census(edges.socket))
"""

from collections.abc import Mapping, Sequence
from typing import Any

import harness

SINGLE = """InThunk InSelector InFunction InPap InMVar InTVar InIORef InArray InSmallArray
    InStablePtr InCaf InByteCode InByteCodePap InAp OnStack InOldChunk InHandler
    InInterruptedThunk UnderBlackHole BehindBlackHole InException InRetry WeakKey InWeakValue
    InWeakChain InFinalizer Größe :+|""".split()
AT_START = {**dict.fromkeys(SINGLE, 1), "InLargePap": 64, "InLargeFrame": 64, "InTransaction": 20}
ADDED_BY = {
    "fresh": {"BehindIndirection": 100, "InPendingFinalizer": 1, "InShrunkArray": 1},
    "threads": {"InManyThreads": 100_000},
    "array": {"InHugeArray": 1},
    "deep": {"UnderMillionFrames": 1},
}
# The kinds of closure that the markers hang from, so that no edge is silently optimised away.
HOLDERS = """AP AP_STACK BCO BLACKHOLE BLOCKING_QUEUE COMPACT_NFDATA PAP STACK TREC_CHUNK TSO TVAR
    WEAK""".split()
# GHC flags and RTS flags.
THREADED = ("-O", "-threaded")
MODES: dict[str, tuple[Sequence[str], Sequence[str]]] = {
    "threaded": (THREADED, ()),
    "N2": (THREADED, ("-N2",)),
    "compacting": (THREADED, ("-c",)),
    "nonmoving": (THREADED, ("--nonmoving-gc",)),
    "nonmoving-N2": (THREADED, ("--nonmoving-gc", "-N2")),
    "G1": (THREADED, ("-G1",)),
    "G3": (THREADED, ("-G3",)),
    "xb": (THREADED, ("-xb0x6500000000",)),
    "non-threaded": (("-O",), ()),
    "non-threaded-nonmoving": (("-O",), ("--nonmoving-gc",)),
    "O0": (("-O0", "-threaded"), ()),
    "O2": (("-O2", "-threaded"), ()),
    "prof": ((*THREADED, "-prof"), ()),
    # With one capability the debug runtime fails an assertion of its own when a throwTo ends.
    "debug": ((*THREADED, "-debug"), ("-N2",)),
    "dynamic": ((*THREADED, "-dynamic"), ()),
    "pie": ((*THREADED, "-dynamic", "-fPIE", "-pie"), ()),
}
OURS = "main:Main."
NOT_MARKERS = ("Small", "Bytes")


def assert_same(ours: Mapping[str, int], truth: Mapping[str, int]) -> None:
    wrong = {k: (ours.get(k), truth.get(k)) for k in {*ours, *truth} if ours.get(k) != truth.get(k)}
    assert not wrong, f"(ours, expected): {wrong}"


class Edges(harness.Debuggee):
    def __init__(self, ghc: str, flags: Sequence[str], rts: Sequence[str], stub: bool) -> None:
        self.ghc = ghc
        self.threaded = "-threaded" in flags
        self.profiled = "-prof" in flags
        self.compacting = "-c" in rts
        # The runtime refuses -hT with this collector, and miscounts under -prof.
        self.has_oracle = "--nonmoving-gc" not in rts and not self.profiled
        self.sampled = True
        self.expected = dict(AT_START)
        if self.threaded:
            self.expected["InForeignCall"] = 1
        if harness.series(ghc) >= 906:
            self.expected["InContinuation"] = 1
        oracle = ["-hT", "-i100000"] if self.has_oracle else []
        program = harness.build("Edges", ghc, flags, stub)
        # A large nursery and no idle collection keep fresh data fresh.
        super().__init__(program, "+RTS", "-A16m", "-I0", *oracle, *rts, "-RTS")

    def add(self, what: str) -> None:
        """One of ADDED_BY. After "fresh", which must come last, there is no new sample."""
        assert self.ask(what) == "ready"
        self.expected.update(ADDED_BY[what])
        self.sampled = what != "fresh"

    def sample(self) -> dict[str, int]:
        """The runtime's own sizes by key."""
        return harness.hp_samples((self.folder / "Edges.hp").read_text(encoding="utf-8"))[-1]

    def check(self, entries: Mapping[str, Any]) -> None:
        """Judges the entries of a census, by key."""
        markers = {
            key[len(OURS) :]: entry
            for key, entry in entries.items()
            if key.startswith(OURS) and key[len(OURS) :] not in NOT_MARKERS
        }
        assert_same({name: entry["count"] for name, entry in markers.items()}, self.expected)
        for name, entry in markers.items():
            each = (24 if name == ":+|" else 16) + (16 if self.profiled else 0)
            assert (entry["size"], entry["max"]) == (each * entry["count"], each), name
        assert [key for key in HOLDERS if key not in entries] == []
        if self.has_oracle and self.sampled:
            sizes = {key: entry["size"] for key, entry in entries.items()}
            assert_same(self.comparable(sizes), self.comparable(self.sample()))

    def comparable(self, sizes: Mapping[str, int]) -> dict[str, int]:
        if not self.threaded:
            # The program ran on after its sample, to wait for input.
            return {k: v for k, v in sizes.items() if k.startswith(OURS) or k == "COMPACT_NFDATA"}
        # -hT miscounts pinned arrays, and counts the indirections that compacting leaves behind.
        inexact = {"ARR_WORDS"} | ({"BLACKHOLE", "IND"} if self.compacting else set())
        return {key: size for key, size in sizes.items() if key not in inexact}


def start(
    ghc: str = harness.DEFAULT_GHC,
    flags: Sequence[str] = ("-O", "-threaded"),
    rts: Sequence[str] = (),
    stub: bool = True,
) -> Edges:
    return Edges(ghc, flags, rts, stub)
