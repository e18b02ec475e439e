"""Core files that are not as they should be. Good ones are in test_process_exactness.py."""

import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import attaching
import harness
import pytest
from attaching import ITEM, ITEMS, busy

# It could begin just as the core is taken.
NO_IDLE_GC = "-I0"


def refusal(*arguments):
    done = harness.run("census", *arguments, status=1)
    assert not done.stdout
    return done.stderr


def test_a_binary_that_has_moved(tmp_path):
    first, second = Path(shutil.copy(attaching.busy_program(), tmp_path)), tmp_path / "moved"
    with harness.Debuggee(first, "idle", ITEMS, "+RTS", NO_IDLE_GC) as program:
        core = attaching.gcore(program)
        first.rename(second)
        assert "say where it is with --exe" in refusal(core)
        assert "is not the binary" in refusal("--exe", attaching.busy_program(flags=attaching.PLAIN), core)
        sample = harness.report("census", "--exe", second, core)
        assert (attaching.count_in(sample), sample["pid"]) == (ITEMS, program.pid)
        with_symbols = harness.build("Busy", flags=attaching.THREADED, stub=False)
        assert harness.census("--exe", with_symbols, core)[ITEM]["count"] == ITEMS
        assert "--pause" in harness.run("census", "--pause", core, status=2).stderr


@pytest.mark.parametrize("take", [attaching.gcore, attaching.kernel_core])
def test_a_core_that_is_cut(take):
    with busy("idle", NO_IDLE_GC) as program:
        core = take(program)
        for size in (core.stat().st_size * 9 // 10, 100_000, 1000, 100, 20):
            os.truncate(core, size)
            assert "is cut short" in refusal(core)


def test_a_compressed_core_is_the_same():
    with busy("idle", NO_IDLE_GC) as program:
        core = attaching.kernel_core(program)
        expected = harness.report("census", core)
        for tool, ending in [("zstd", "zst"), ("xz", "xz"), ("gzip", "gz"), ("lz4", "lz4")]:
            packed = Path(f"{core}.{ending}")
            packed.write_bytes(subprocess.run([tool, "-1c", core], check=True, capture_output=True).stdout)
            shutil.copystat(core, packed)
            sample = harness.report("census", packed)
            assert all(sample[field] == expected[field] for field in ["entries", "timestamp", "complete"])
            os.truncate(packed, packed.stat().st_size - 20)
            assert "is cut short" in refusal(packed)


@pytest.mark.parametrize("flags", [attaching.THREADED, attaching.PLAIN])
def test_a_core_from_the_middle_of_a_collection(flags):
    with busy("collect", items=200_000, flags=flags) as program:

        def is_caught_collecting():
            os.kill(program.pid, signal.SIGCONT)
            program.ask("")
            attaching.suspend(program.pid)
            return "suspended while collecting" in harness.run("census", "--pid", program.pid, status=None).stderr

        harness.wait_until(is_caught_collecting)
        assert "in the middle of a garbage collection" in refusal(attaching.gcore(program))


@pytest.mark.parametrize("mode", ["spin", "unsafe"])
def test_a_core_with_a_running_thread(mode):
    with busy(mode) as program:
        done = harness.run("census", "--format", "json", attaching.gcore(program))
        assert attaching.count_in(attaching.samples(done.stdout)[0]) == ITEMS


def test_a_core_of_another_language():
    with harness.Debuggee(Path("cat"), ready=None) as program:
        assert program.ask("here") == "here"
        assert "not a Haskell program" in refusal(attaching.gcore(program))


@pytest.mark.parametrize("rounds", [25, pytest.param(1500, marks=pytest.mark.slow)])
def test_a_damaged_core_is_an_error_at_worst(rounds):
    chance = random.Random(6)
    with busy("spin", "-A64k", items=100) as program:
        core = attaching.kernel_core(program)
        whole = core.read_bytes()
        words = memoryview(whole)[: len(whole) // 8 * 8].cast("Q")
        filled = [index for index, word in enumerate(words) if word]
        with open(core, "r+b", buffering=0) as file:
            for _ in range(rounds):
                places = chance.sample(filled, chance.choice([10, 100, 1000]))
                for index in places:
                    word = chance.choice([0, 2**64 - 1, words[index] ^ 8, words[chance.choice(filled)]])
                    os.pwrite(file.fileno(), word.to_bytes(8, "little"), 8 * index)
                assert harness.run("census", core, status=None).returncode in (0, 1)
                for index in places:
                    os.pwrite(file.fileno(), whole[8 * index : 8 * index + 8], 8 * index)
