"""The table of library types, against real programs and Haskell's own `show`."""

import re
import subprocess

import harness
import pytest
from harness import BUILD, GHCS, Debuggee, report, run

# Only Debian's compilers come with these.
HACKAGE = ["aeson", "async", "hashable", "unordered-containers", "vector"]
WIDE = ["--width", 1000, "--length", 100000]


@pytest.fixture(scope="module", params=GHCS)
def program(request):
    if request.param in ("9.0.2", "9.6.6"):
        return harness.build("Containers", request.param, ["-O", "-threaded", "-DHACKAGE"], packages=HACKAGE)
    return harness.build("Containers", request.param)


def snapshot_of(program, mode, path):
    """How the saved values should be shown, and what should be known of them."""
    with Debuggee(program, mode, ready=None) as debuggee:
        lines = [line.split("\t") for line in iter(debuggee.read_line, "ready")]
        run("snapshot", debuggee.socket, "-o", path)
    return map(list, zip(*lines))


def probe(snapshot, values):
    command = [BUILD / "tests/probe_types", snapshot, *(value["address"] for value in values)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


@pytest.mark.parametrize("mode", ["libraries", "records"])
def test_values_have_their_text_length_and_slice(program, mode, tmp_path):
    texts, facts = snapshot_of(program, mode, tmp_path / "heap")
    values = report("show", *WIDE, tmp_path / "heap")["values"]
    assert [re.sub("<(thread|function) [^>]*>", r"<\1 *>", value["value"]) for value in values] == texts
    assert probe(tmp_path / "heap", values) == facts


def test_pending_timeouts_are_counted(program, tmp_path):
    snapshot_of(program, "libraries", tmp_path / "heap")
    nodes = report("show", "--examples", 100, "--depth", 1, tmp_path / "heap", "*PSQ.Bin")["values"]
    assert "timer queue 50" in probe(tmp_path / "heap", nodes)


def test_a_redacted_heap_gives_no_wrong_length(program, tmp_path):
    _, facts = snapshot_of(program, "libraries", tmp_path / "heap")
    run("snapshot", tmp_path / "heap", "--redact", "-o", tmp_path / "redacted")
    found = probe(tmp_path / "redacted", report("show", tmp_path / "heap")["values"])
    for told, true in zip(found, facts, strict=True):
        assert "+" in told or told.split(",")[0] == true.split(",")[0]
    assert {"Map 300", "IntMap 301", "IntSet 0+", "TBQueue 298"} <= set(found)


def test_padding_does_not_hide_copies(program, tmp_path):
    snapshot_of(program, "records", tmp_path / "heap")
    counts = {entry["value"]: entry["count"] for entry in report("duplicates", tmp_path / "heap")["entries"]}
    assert counts["Small 1 2 3.0 '4' 5 6.0 True"] == 500
