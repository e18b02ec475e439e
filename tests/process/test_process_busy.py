"""Programs that are at work, and what becomes of them."""

import os
import random
import signal
import subprocess
import time

import attaching
import harness
import pytest
from attaching import ITEM, ITEMS, PLAIN, THREADED, busy

# Without -threaded the timer is a signal, at which a traced program stops. On an overloaded host it
# would do little else.
SLOW_TIMER = "-V0.5"


def series_of(program, count, *options):
    repeat = ["--interval", 0.001, "--samples", count, "--timeout", 300]
    done = harness.run("census", "--format", "json", *repeat, *options, "--pid", program.pid, timeout=500)
    found = attaching.samples(done.stdout)
    assert len(found) == count and all(sample["complete"] and "approximate" not in sample for sample in found)
    return found


def assert_all_near(found, expected=ITEMS):
    """Each worker may hold a new item beside the one that it replaces, and none may be lost."""
    assert found and all(0 <= attaching.count_in(sample) - expected <= 4 for sample in found)


@pytest.mark.parametrize("ghc", harness.GHCS)
def test_a_hundred_censuses_of_a_changing_map(ghc):
    with busy("mutate", "-N2", ghc=ghc) as program:
        assert_all_near(series_of(program, 100))
        attaching.assert_works_on(program)


@pytest.mark.parametrize(
    "mode, flags, rts",
    [
        ("mutate", PLAIN, [SLOW_TIMER]),
        ("mutate", PLAIN, [SLOW_TIMER, "--install-signal-handlers=no"]),
        ("mutate", THREADED, ["-N2", "-c"]),
        ("mutate", THREADED, ["-N3", "-qg", "-A32m"]),
        ("mutate", THREADED, ["-N2", "--nonmoving-gc"]),
        ("collect", PLAIN, [SLOW_TIMER]),
        ("collect", THREADED, ["-N2"]),
    ],
)
def test_other_kinds_of_work(mode, flags, rts):
    with busy(mode, *rts, flags=flags) as program:
        assert_all_near(series_of(program, 5) + series_of(program, 3, "--pause"))
        attaching.assert_works_on(program)


@pytest.mark.parametrize("ghc", harness.GHCS)
def test_concurrent_marking_loses_no_root(ghc):
    with busy("mark", "--nonmoving-gc", ghc=ghc) as program:
        found = series_of(program, 20)
        assert {attaching.count_in(sample) for sample in found} == {ITEMS}


@pytest.mark.parametrize("flags", [THREADED, PLAIN])
@pytest.mark.parametrize("mode", ["spin", "unsafe"])
def test_a_thread_that_is_never_saved(mode, flags):
    with busy(mode, flags=flags) as program:
        done = harness.run("census", "--format", "json", "--pid", program.pid)
        [sample] = attaching.samples(done.stdout)
        assert sample["complete"] and attaching.count_in(sample) == ITEMS
        assert program.process.poll() is None


@pytest.mark.parametrize("ghc", harness.GHCS)
@pytest.mark.parametrize("mode, items", [("spin", 0), ("call", 0), ("constant", 0), ("constant-in-use", ITEMS)])
def test_a_running_thread_keeps_only_what_it_will_use(ghc, mode, items):
    with harness.Debuggee(harness.build("Dropped", ghc), mode, ITEMS) as program:
        sample = harness.report("census", "--pid", program.pid)
        assert sample["complete"] and attaching.count_in(sample) == items


@pytest.mark.parametrize("ghc", harness.GHCS)
def test_a_thread_whose_needs_are_unknown_makes_the_census_incomplete(ghc):
    with harness.Debuggee(harness.build("Dropped", ghc), "cases", ITEMS) as program:
        done = harness.run("census", "--format", "json", "--pid", program.pid, status=None)
    [sample] = attaching.samples(done.stdout)
    # Other compilers may keep the map where it is beyond doubt.
    if harness.series(ghc) != 900 and done.returncode == 0:
        assert attaching.count_in(sample) == ITEMS
    else:
        assert done.returncode == 1 and not sample["complete"] and "caught running" in done.stderr


@pytest.mark.parametrize("ghc", harness.GHCS)
@pytest.mark.parametrize("moments", [10, pytest.param(500, marks=pytest.mark.slow)])
def test_any_moment_gives_the_right_count_or_none(ghc, moments):
    found: list[object] = []
    with busy("mutate", "-A16m", ghc=ghc) as program:
        while len(found) < moments:
            attaching.suspend(program.pid)
            done = harness.run("census", "--format", "json", "--pid", program.pid, status=None)
            found += attaching.samples(done.stdout) if done.returncode == 0 else []
            os.kill(program.pid, signal.SIGCONT)
            program.ask("")
    assert_all_near(found)


def test_a_table_of_stable_pointers_that_has_grown():
    with busy("stable") as program:
        assert harness.census("--pid", program.pid)[ITEM]["count"] == ITEMS


@pytest.mark.parametrize("flags", [THREADED, PLAIN])
def test_killing_the_client_leaves_the_program_running_and_loses_no_signal(flags):
    chance = random.Random(6)
    with busy("signals", flags=flags) as program:
        for turn in range(20):
            options = ["--pause"] * (turn % 2)
            command = [harness.CENSUS, "--interval", 0.001, "--format", "json", *options, "--pid", program.pid]
            with harness.started(*command, stdout=subprocess.DEVNULL):
                harness.wait_until(lambda: attaching.is_traced(program.pid))
                time.sleep(chance.random() / 200)
                program.process.send_signal(signal.SIGUSR1)
                time.sleep(chance.random() / 500)
            harness.wait_until(lambda: program.ask("") == str(turn + 1))
            assert not attaching.is_traced(program.pid)
        assert program.finish() == 0


def test_a_sleep_in_c_is_not_cut_short():
    with busy("sleep") as program:
        series_of(program, 10)
        assert program.ask("") == "0"


def test_a_suspended_program_stays_suspended():
    with busy("idle") as program:
        harness.census("--pid", program.pid)
        harness.wait_until(lambda: attaching.thread_fields(program.pid, "State") == {"S"})
        attaching.suspend(program.pid)
        assert harness.census("--pid", program.pid)[ITEM]["count"] == ITEMS
        harness.wait_until(lambda: attaching.thread_fields(program.pid, "State") == {"T"})
        os.kill(program.pid, signal.SIGCONT)
        assert program.finish() == 0


@pytest.mark.parametrize("options", [[], ["--pause"]])
def test_max_pause_lets_go(options):
    with busy("mutate", items=300_000) as program:
        done = harness.run("census", "--max-pause", 0.001, *options, "--pid", program.pid, status=1)
        assert "--max-pause" in done.stderr and ITEM not in done.stdout
        attaching.assert_works_on(program)
        assert_all_near([harness.report("census", "--max-pause", 100, *options, "--pid", program.pid)], 300_000)


def test_the_copy_outlives_the_program():
    with busy("idle") as program:
        # The snapshot is larger than a pipe, so the walk is under way when its first byte comes.
        command = [harness.GHCDEBUG, "snapshot", "--pid", program.pid, "-o", "-"]
        with harness.started(*command, stdout=subprocess.PIPE, bufsize=0) as client:
            assert client.stdout
            first = client.stdout.read(1)
            assert program.finish() == 0
            (program.folder / "heap").write_bytes(first + client.stdout.read())
            assert client.wait() == 0
        assert harness.census(program.folder / "heap")[ITEM]["count"] == ITEMS


def test_sampling_ends_with_the_program():
    with busy("mutate") as program:
        command = [harness.CENSUS, "--interval", 0.001, "--format", "json", "--pid", program.pid]
        with harness.started(*command, stdout=subprocess.PIPE, text=True) as client:
            assert client.stdout
            first = client.stdout.readline()
            program.process.kill()
            assert_all_near(attaching.samples(first + client.stdout.read()))
            assert client.wait() == 0
