"""Options, outputs, endings, and that the program comes to no harm."""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import harness
import pytest

sys.path[:0] = [str(Path(__file__).parent), str(harness.ROOT / "tests/export")]
import readers
from sampling import PRIVATE, enough, samples_in, split, working

COUNTED = signal.SIGRTMIN + 4


def of_threads(pid, field):
    """One field of each thread's status, the main thread's first."""
    values = []
    for thread in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            rows = Path(f"/proc/{pid}/task/{thread}/status").read_text().splitlines()
            values += [row.split()[1] for row in rows if row.startswith(f"{field}:")]
    return values


def sampler(debuggee, *options):
    command = [harness.GHCDEBUG, "sample", "--pid", debuggee.pid, "--rate", 1000, *options]
    return harness.started(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def spinning():
    """Its main thread never sleeps, so it gives up its processor only to be sampled or signalled."""
    return working(split(flags=PRIVATE), "spin", rts=["-V0"])


def await_samples(debuggee, count=1):
    def switches():
        return int(of_threads(debuggee.pid, "voluntary_ctxt_switches")[0])

    before = switches()
    harness.wait_until(lambda: switches() >= before + count)


def test_the_real_readers_agree_with_the_account(tmp_path):
    files = [tmp_path / name for name in ["t.speedscope.json", "t.pb.gz", "t.folded", "t.json", "t.txt"]]
    with working(split(), "shallow") as debuggee:
        harness.run("sample", *enough(debuggee, 100), *(word for file in files for word in ("-o", file)))
    folded = readers.folded(files[2])
    in_nanoseconds = {stack: count * 1_000_000 for stack, count in folded.items()}
    profile = json.loads(files[3].read_text())
    assert sum(folded.values()) == profile["samples"] == 100 and profile["period"] == 0.001
    for function in profile["functions"]:
        assert function["total"] == sum(count for stack, count in folded.items() if function["name"] in stack)
        assert function["self"] == sum(count for stack, count in folded.items() if function["name"] == stack[-1])
    assert readers.pprof_stacks(files[1], "cpu", "ns") == in_nanoseconds
    with readers.chromium() as browser:
        assert readers.speedscope(browser, files[0])[0] == ("nanoseconds", in_nanoseconds)
    assert "Main.spinMuch" in files[4].read_text()


def test_the_table():
    with working(split(), "shallow") as debuggee:
        rows = harness.run("sample", *enough(debuggee, 50), "--top", 1).stdout.splitlines()
    assert rows[0].startswith(f"Split (pid {debuggee.pid}): 50 samples in ") and rows[1].startswith("Haskell ")
    assert rows[3].split() == ["self", "total", "samples", "function"]
    assert rows[4].endswith("  Main.spinMuch") and rows[5].endswith("more; see --top")


def test_a_command_keeps_its_output_and_its_status():
    done = harness.run("sample", "--", "sh", "-c", '"$0" spin 300; exit 7', split(), status=7)
    assert float(done.stdout) > 0 and "Main.spinMuch" in done.stderr


def test_each_program_of_a_command_in_turn(tmp_path):
    script = '"$0" spin 300; "$0" safe 600'
    harness.run("sample", "-o", tmp_path / "t.json", "--", "sh", "-c", script, split())
    profile = json.loads((tmp_path / "t.json").read_text())
    assert samples_in(profile, "Main.spinMuch") and samples_in(profile, "crunch")


@pytest.mark.parametrize("ending", ["interrupt", "terminate", "exit"])
def test_each_ending_gives_a_profile(ending):
    with spinning() as debuggee, sampler(debuggee, "--format", "json") as running:
        await_samples(debuggee, 50)
        if ending == "exit":
            debuggee.process.kill()
        else:
            running.send_signal(signal.SIGINT if ending == "interrupt" else signal.SIGTERM)
        output, errors = running.communicate(timeout=harness.PATIENCE)
        assert running.returncode == 0, errors
        assert json.loads(output)["haskell"] > 10


def test_a_sleeping_program_is_never_woken():
    with working(split(), rts=["-V0"]) as debuggee:
        harness.wait_until(lambda: set(of_threads(debuggee.pid, "State")) == {"S"})
        before = of_threads(debuggee.pid, "voluntary_ctxt_switches")
        done = harness.run("sample", "--pid", debuggee.pid, "--duration", 0.3, status=1)
        assert "no sample was taken" in done.stderr and done.stdout == ""
        assert of_threads(debuggee.pid, "voluntary_ctxt_switches") == before


def test_a_killed_sampler_leaves_it_running_with_each_signal_seen_once():
    chance, sent = random.Random(1), 0
    with working(split(), "on 1 safe", rts=["-N2"]) as debuggee:
        for _ in range(10):
            with sampler(debuggee) as running:
                harness.wait_until(lambda: len(of_threads(running.pid, "State")) > 1)
                debuggee.tell("spin 30")
                for _ in range(chance.randrange(20, 300)):
                    os.kill(debuggee.pid, COUNTED)
                    sent += 1
                    time.sleep(0.0001)
            assert float(debuggee.read_line()) > 0
        assert set(of_threads(debuggee.pid, "TracerPid")) == {"0"}
        harness.wait_until(lambda: int(debuggee.ask("signals")) >= sent)
        assert int(debuggee.ask("signals")) == sent


def holds_a_thread(running, debuggee):
    """Stops the sampler, and leaves it so if it was caught in the act."""
    running.send_signal(signal.SIGSTOP)
    harness.wait_until(lambda: set(of_threads(running.pid, "State")) == {"T"})
    caught = "t" in of_threads(debuggee.pid, "State")
    if not caught:
        running.send_signal(signal.SIGCONT)
    return caught


def test_a_sampler_killed_while_it_holds_a_thread():
    with spinning() as debuggee:
        with sampler(debuggee) as running:
            harness.wait_until(lambda: holds_a_thread(running, debuggee))
        harness.wait_until(lambda: of_threads(debuggee.pid, "State")[0] == "R")
        assert debuggee.process.poll() is None and set(of_threads(debuggee.pid, "TracerPid")) == {"0"}


def test_a_stopped_program_stays_stopped():
    with spinning() as debuggee, sampler(debuggee) as running:
        await_samples(debuggee, 20)
        debuggee.process.send_signal(signal.SIGSTOP)
        harness.wait_until(lambda: set(of_threads(debuggee.pid, "State")) == {"T"})
        running.terminate()
        assert running.wait(harness.PATIENCE) == 0
        assert set(of_threads(debuggee.pid, "State")) == {"T"}


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["app.sock"], "app.sock cannot be sampled"),
        (["--rate", 0], "--rate"),
        (["--rate", 1001], "--rate"),
        (["--duration", "soon"], "--duration"),
        (["--gc"], "--gc"),
        (["--pause"], "--pause"),
        (["--max-pause", 1], "--max-pause"),
        (["--threads", 2], "--threads"),
        (["--format", "hp"], "--format"),
        (["--format", "folded"], "-o FILE"),
        (["-o", "time.xyz"], "time.xyz"),
    ],
)
def test_wrong_usage_is_refused_before_anything_is_started(tmp_path, arguments, words):
    command = [] if arguments == ["app.sock"] else ["--", "touch", "started"]
    assert words in harness.run("sample", *arguments, *command, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_a_file_that_cannot_be_written_is_refused_at_once(tmp_path):
    done = harness.run("sample", "-o", "missing/t.folded", "--", "touch", "started", status=1, cwd=tmp_path)
    assert "cannot write missing/t.folded" in done.stderr and not list(tmp_path.iterdir())
