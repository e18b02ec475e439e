"""A real program with each common leak beside innocent data, and the answer that ends the hunt."""

import contextlib
import re

import harness
import pytest

REQUESTS = 40_000
# About 2.5 MiB: more than several of the leaks.
PRODUCTS = 30_000


@contextlib.contextmanager
def leaking(mode, products=PRODUCTS, requests=REQUESTS, program=None):
    with harness.Debuggee(program or harness.build("Leaks"), mode, products) as debuggee:
        assert debuggee.ask(str(requests)) == "ok"
        yield debuggee


def findings(*arguments):
    report = harness.report("leaks", *arguments)
    assert report["complete"]
    return report["findings"]


def names(path):
    return [(step["name"], step["count"]) for step in path["steps"]]


# The mode, the kind, what the summary must say, and what the path must pass.
SHAPES = [
    ("tvar", "thunk-chain", r"chain of length 80,000 .* in TVar .*Main\.openAndClose", "TVar"),
    ("field", "thunk-chain", r"length 40,000 .* field 2 of Main\.Stats.*Main\.countRequest", "Main.Stats"),
    ("records", "thunk-chain", r"length 40,000 .* lazy fields of Main\.Tally", "IORef"),
    ("counters", "thunk-chain", r"200 thunk chains, the largest of length 199.*Map\.Bin", "IORef"),
    ("caf", "caf", r"CAF Main\.primes .* stream .* list of 39,999 nodes", "CAF Main.primes"),
    # GHC 9.8 leaves each Row a thunk.
    ("pinned", "pinned", r"[12],\d\d\d nearly empty pinned blocks.*Main\.(keep)?Row", "Row"),
    ("stack", "stack", r"stack of thread \d+.* 40,00\d are ~?Main\.acceptLoop", "stack x"),
    ("arrays", "container", r"2,000 Main\.Packet and 2,000 ByteArray#, held by TVar", "TQueue"),
    ("sessions", "container", r"Main\.App.* 400 threads that have finished", "ThreadId"),
    ("environments", "container", r"30 Main\.Environment.* thunk ~?Main\.reload", "(:) x 30 "),
    ("cache", "container", r"Map of 40,000 nodes with 40,000 Main\.Claims", "IORef"),
    ("threads", "threads", r"2,000 are alike: blocked on an MVar", "thread x"),
    ("duplicates", "duplicates", r'66\d copies of "Mozilla', "IORef"),
]


@pytest.mark.parametrize("mode, kind, summary, passes", SHAPES, ids=[shape[0] for shape in SHAPES])
def test_the_first_finding_names_the_culprit(mode, kind, summary, passes):
    with leaking(mode) as debuggee:
        first, *others = findings(debuggee.socket)
    assert first["kind"] == kind
    assert re.search(summary, first["summary"]), first["summary"]
    assert passes in first["path"]
    assert first["size"] > 500_000 and first["remedy"]
    assert {other["kind"] for other in others} == {"container"}
    assert "Main.Product" in others[0]["summary"]


@pytest.mark.parametrize("ghc", harness.GHCS)
def test_a_chain_has_its_source_line_where_the_compiler_gives_one(ghc):
    has_map = harness.series(ghc) >= 902
    flags = ("-O", "-threaded", "-finfo-table-map") if has_map else ("-O", "-threaded")
    with leaking("field", program=harness.build("Leaks", ghc, flags)) as debuggee:
        summary = findings(debuggee.socket)[0]["summary"]
    source = (harness.ROOT / "tests/debuggees/Leaks.hs").read_text().split("\n")
    line = next(i for i, text in enumerate(source, 1) if text.endswith("Stats name (total + n)"))
    assert "Main.Stats" in summary and "countRequest" in summary
    assert (f"Leaks.hs:{line}" in summary) == has_map


def test_a_healthy_program_has_no_finding():
    with leaking("idle", products=2000) as debuggee:
        assert findings(debuggee.socket) == []
        assert "No findings" in harness.run("leaks", debuggee.socket).stdout
        assert findings("--min-size", "100k", debuggee.socket)[0]["kind"] == "container"


def test_memory_outside_the_heap_is_no_finding_and_shows_in_memory():
    with leaking("malloc", products=2000) as debuggee:
        assert findings(debuggee.socket) == []
        parts = harness.report("memory", debuggee.socket)["parts"]
    assert max(parts, key=lambda name: parts[name] or 0) == "outside-heap"


def test_retainers_find_the_one_thunk_that_holds_thirty_environments():
    with leaking("environments") as debuggee:
        [path] = harness.report("retainers", "--of", "Environment", debuggee.socket)["paths"]
    *_, (thunk, thunks), cells, environments = names(path)
    assert "Main.reload" in thunk and thunks == 1
    assert (cells, environments) == (("(:)", 30), ("Main.Environment", 30))
    assert "0x" not in path["path"]


def test_retainers_find_the_owner_of_the_arrays():
    with leaking("arrays") as debuggee:
        report = harness.report("retainers", "--of", "ARR_WORDS", debuggee.socket)
    assert report["paths"][0]["count"] == 2000
    assert "TQueue -> TVar -> (:) x 2,000 -> Main.Packet x 2,000" in report["paths"][0]["path"]


@pytest.mark.parametrize("mode, kind", [("cache", "container"), ("tvar", "thunk-chain")])
def test_two_heaps_rank_by_growth(mode, kind, tmp_path):
    before = tmp_path / "before.snapshot"
    with leaking(mode, products=100_000, requests=4000) as debuggee:
        harness.run("snapshot", debuggee.socket, "-o", before)
        assert findings(before, debuggee.socket) == []
        debuggee.ask("2000")
        [grown] = findings(before, debuggee.socket)
    assert grown["kind"] == kind
    assert grown["growth"] == pytest.approx(grown["size"] / 3, rel=0.05)


def test_a_redacted_heap_says_what_was_not_looked_for(tmp_path):
    snapshot = tmp_path / "redacted.snapshot"
    with leaking("tvar") as debuggee:
        harness.run("snapshot", "--redact", debuggee.socket, "-o", snapshot)
    report = harness.report("leaks", snapshot)
    assert report["findings"][0]["kind"] == "thunk-chain"
    assert "duplicates" in report["skipped"]
