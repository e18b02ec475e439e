"""Every command gives the same answer on a snapshot as on the heap that it was taken from."""

import json
import sys
from pathlib import Path

import exactness
import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
import secrets_debuggee

QUESTIONS = [
    ["census"],
    ["census", "--include-static"],
    ["census", "--by", "two-level"],
    ["census", "--by", "module"],
    ["census", "--by", "source"],
    ["census", "--by", "info-table"],
    ["dominators"],
    ["retainers", "--of", "main:Main.*"],
    ["leaks"],
    ["threads"],
    ["duplicates"],
]
# These differ from one freeze to the next.
FLEETING = {"time", "timestamp", "pause", "rss", "origin"}


def answer(question, target):
    done = harness.run(question[0], "--format", "json", target, *question[1:])
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    return [{key: value for key, value in line.items() if key not in FLEETING} for line in lines]


def assert_same_answers(program, path, questions):
    live = [answer(question, program.socket) for question in questions]
    program.close()
    for question, expected in zip(questions, live):
        assert answer(question, path) == expected, question


@pytest.mark.parametrize("ghc", harness.GHCS)
def test_every_kind_of_edge(ghc, tmp_path):
    with exactness.start(ghc) as edges:
        edges.add("fresh")
        harness.run("snapshot", edges.socket, "-o", tmp_path / "plain")
        harness.run("snapshot", edges.socket, "--redact", "-o", tmp_path / "redacted")
        edges.check(harness.census(tmp_path / "plain"))
        assert harness.census(tmp_path / "redacted") == harness.census(edges.socket)
        assert_same_answers(edges, tmp_path / "plain", QUESTIONS)


def test_a_profiled_program_keeps_its_cost_centres_and_types(tmp_path):
    with secrets_debuggee.start(flags=["-prof", "-fprof-auto"]) as program:
        harness.run("snapshot", program.socket, "-o", tmp_path / "heap")
        questions = [["census", "--by", "cost-centre"], ["census", "--by", "type"], ["show"]]
        assert_same_answers(program, tmp_path / "heap", questions)
    assert any("main" in key for key in harness.census("--by", "cost-centre", tmp_path / "heap"))


def test_weak_pointers_are_judged_as_before_and_the_program_is_not_needed(tmp_path):
    with secrets_debuggee.start() as program:
        harness.run("snapshot", program.socket, "-o", tmp_path / "heap")
        live = harness.report("memory", program.socket)["parts"]
        assert_same_answers(program, tmp_path / "heap", [["census"], ["show"]])
    saved = harness.report("memory", tmp_path / "heap")["parts"]
    for part in ("live", "garbage", "nursery", "pinned-fragmentation", "free"):
        assert saved[part] == live[part]
    # The key that lives and its value; not the value whose key is dead.
    assert harness.census(tmp_path / "heap")["main:Main.Witness"]["count"] == 2


def test_by_pid(tmp_path):
    with secrets_debuggee.start() as program:
        live = harness.census(program.socket)
        harness.run("snapshot", "--pid", program.pid, "-o", tmp_path / "heap")
    # Attaching interrupts the I/O manager's wait, so the runtime's own closures may change.
    saved = harness.census(tmp_path / "heap")
    for key in ("main:Main.Account", "main:Main.Witness", "COMPACT_NFDATA", "TSO"):
        assert saved[key] == live[key]
    assert harness.report("info", tmp_path / "heap")["taken_from"] == "process"


def test_the_file_is_the_same_at_any_thread_count_and_limit(tmp_path):
    with secrets_debuggee.start() as program:
        harness.run("snapshot", program.socket, "-o", tmp_path / "heap")
    harness.run("snapshot", tmp_path / "heap", "--threads", 1, "--memory-limit", "32M", "-o", tmp_path / "one")
    harness.run("snapshot", tmp_path / "heap", "--threads", 4, "-o", tmp_path / "four")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "four").read_bytes()
    assert (tmp_path / "one").read_bytes() == (tmp_path / "heap").read_bytes()
