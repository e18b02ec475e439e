"""Programs as Debian ships them: stripped, and built with no thought of us."""

import shutil
from pathlib import Path

import attaching
import harness
import pytest

# A sample at every collection, the one that follows idleness included.
ORACLE = ["+RTS", "-hT", "-i0", "-A64m", "-RTS"]
# Of the whole heap. Smaller keys change as the finalizers run that the last sample set off.
LARGE = 0.01


def start(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    return harness.Debuggee(Path(name), *arguments, ready=None)


def is_waiting(program):
    """Whether it has read its input and all its threads sleep."""
    return attaching.thread_fields(program.pid, "State") == {"S"} and any(
        found["pid"] == program.pid for found in harness.report("list")["programs"]
    )


def own_samples(program):
    return [sample for path in program.folder.glob("*.hp") for sample in harness.hp_samples(path.read_text())]


def assert_comes_to_agree(program):
    """The runtime's last sample is of the idle heap only once its idle collection has run.

    A census wakes the program and so puts that collection off. Take one for each new sample.
    """
    compared = 0

    def agrees():
        nonlocal compared
        samples = own_samples(program)
        if len(samples) == compared or not is_waiting(program):
            return False
        compared, theirs = len(samples), samples[-1]
        ours = {key: entry["size"] for key, entry in harness.census("--pid", program.pid).items()}
        least = LARGE * sum(theirs.values())
        large = {key for sizes in (ours, theirs) for key, size in sizes.items() if size >= least} - {"ARR_WORDS"}
        assert len(large) >= 3
        return all(abs(ours.get(key, 0) - theirs.get(key, 0)) <= theirs.get(key, 0) * 0.02 for key in large)

    harness.wait_until(agrees)


@pytest.mark.parametrize("command", [["pandoc"], ["hlint", "-"]])
def test_a_program_that_waits_for_input(command):
    with start(*command, *ORACLE) as program:
        assert_comes_to_agree(program)
        assert program.finish() == 0


def test_ghci():
    with start("ghci", "-v0", "-ignore-dot-ghci", *ORACLE) as program:
        program.tell("data Cell = Cell !Int !Int")
        program.tell("let cells = [Cell i i | i <- [1 .. 3000]]")
        assert program.ask("length [() | Cell _ _ <- cells]") == "3000"
        entries = harness.census("--pid", program.pid)
        assert [entry["count"] for key, entry in entries.items() if key.endswith("Cell")] == [3000]
        assert_comes_to_agree(program)
        assert program.ask("length cells") == "3000"


def test_shellcheck():
    with start("shellcheck", "-") as program:
        harness.wait_until(lambda: is_waiting(program))
        assert any(key.startswith("ShellCheck-") for key in harness.census("--pid", program.pid))
        program.tell("#!/bin/sh")
        assert program.finish() == 0


def test_hledger_web(tmp_path):
    (tmp_path / "journal").write_text("2020-01-01 rent\n  home  1\n  bank\n\n" * 30)
    with start("hledger-web", "--serve", "-f", tmp_path / "journal", "--socket", tmp_path / "web") as program:
        harness.wait_until((tmp_path / "web").exists)
        entries = harness.census("--pid", program.pid)
        [kept] = [entry["count"] for key, entry in entries.items() if key.endswith("Hledger.Data.Types.Transaction")]
        assert kept >= 30
        assert program.process.poll() is None
