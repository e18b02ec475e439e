"""A program with the stub ends as it would without: by exit, by exec or in a deadlock."""

import contextlib
import os
import signal
import struct
import subprocess
import sys
import threading
from pathlib import Path

import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
from stub_wire import (DYNAMIC, SINGLE, THREADED, Client, assert_census_works, assert_unharmed,
                       children, copies, service)

INITIAL_PID_NAMESPACE = 0xEFFFFFFC


def freeze_until_it_ends(program, begun):
    with contextlib.suppress(OSError, struct.error), Client(program.socket) as client:
        while True:
            client.call("freeze", hold=True)
            client.call("release")
            begun.set()


@pytest.mark.parametrize("ghc", harness.GHCS)
@pytest.mark.parametrize("flags", [THREADED, DYNAMIC], ids="".join)
@pytest.mark.parametrize("exits", [10, pytest.param(300, marks=pytest.mark.slow)])
def test_main_returns_while_a_freeze_begins(ghc, flags, exits):
    for _ in range(exits):
        with service("aside", "+RTS", "-N4", ghc=ghc, flags=flags) as program:
            begun = threading.Event()
            client = threading.Thread(target=freeze_until_it_ends, args=(program, begun))
            client.start()
            assert begun.wait(harness.PATIENCE)
            program.tell("exit 7")
            assert program.process.wait(30) == 7 and program.errors() == ""
        client.join()


@pytest.mark.parametrize("ghc", harness.GHCS)
@pytest.mark.parametrize("collector", [[], ["+RTS", "--nonmoving-gc"]], ids="".join)
def test_a_deadlock_without_threaded_is_detected(ghc, collector):
    with service(*collector, ghc=ghc, flags=SINGLE) as program:
        for _ in range(2):
            assert program.ask("deadlock", timeout=30) == "detected"
            assert_census_works(program.socket)
        program.tell("hang")
        assert program.process.wait(30) == 1
        assert "blocked indefinitely in an MVar" in program.errors() and not program.socket.exists()


def test_a_program_that_waits_for_a_signal_is_not_collected_again_and_again(tmp_path):
    def collections():
        return (tmp_path / "log").read_text().count("(Gen:  1)")

    with service("+RTS", f"-S{tmp_path}/log", flags=SINGLE) as program:
        assert program.ask("await-signal") == "waiting"
        harness.wait_until(collections)
        before = collections()
        for _ in range(10):
            assert_census_works(program.socket)
        # The runtime may make one of its own, for what the stub's thread has allocated.
        assert collections() <= before + 1
        os.kill(program.pid, signal.SIGUSR2)
        assert program.read_line() == "ok"
        assert_unharmed(program)


def test_exec_during_a_freeze_leaves_no_child():
    if os.stat("/proc/self/ns/pid").st_ino != INITIAL_PID_NAMESPACE:
        pytest.skip("needs the machine's own init")
    with service() as program, Client(program.socket) as client:
        client.freeze()
        assert copies(program)
        program.tell("exec cat")
        assert client.is_closed() and program.ask("echo") == "echo"
        harness.wait_until(lambda: not copies(program), 30)


def test_a_container_that_starts_itself_again_during_a_freeze():
    container = ["-rpf", "--mount-proc", "--kill-child"]
    if subprocess.run(["unshare", *container, "true"], capture_output=True).returncode:
        pytest.skip("needs a pid namespace")
    with harness.Debuggee(Path("unshare"), *container, harness.build("Service")) as program:
        (init,) = children(program.pid)
        with Client(program.socket) as client:
            client.freeze()
            assert len(children(init)) == 1
            assert program.ask("exec") == "ready" and client.is_closed()
        harness.wait_until(lambda: not children(init), 30)
        assert_census_works(program.socket)
        assert program.ask("audit") == "balanced" and program.finish() == 0
