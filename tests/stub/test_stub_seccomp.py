"""The stub in a program that may not call clone."""

import contextlib
import re
import signal
import subprocess
from pathlib import Path

import harness
import pytest
from harness import Debuggee, run

ORDERS = '"main:Main.Order","count":1000'


@contextlib.contextmanager
def confined(denied, folder):
    source = harness.ROOT / "tests/debuggees/deny_clone.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", folder / "deny.so"], check=True)
    with Debuggee(harness.build("Shop"), env={"LD_PRELOAD": str(folder / "deny.so"), "DENY": denied}) as shop:

        def filters():
            return re.findall(r"Seccomp.*", Path(f"/proc/{shop.pid}/status").read_text())

        before = filters()
        shop.process.send_signal(signal.SIGUSR2)
        harness.wait_until(lambda: filters() != before)
        yield shop
        assert shop.finish() == 0


@pytest.mark.parametrize("options", [[], ["--gc"]])
def test_a_program_that_cannot_fork_is_held(options, tmp_path):
    with confined("processes", tmp_path) as shop:
        done = run("census", "--format=json", *options, shop.socket)
        assert ORDERS in done.stdout and "holding the program" in done.stderr


def test_a_program_that_cannot_start_threads_is_read_by_pid(tmp_path):
    with confined("all", tmp_path) as shop:
        assert "may not start a thread and needs --pid" in run("census", shop.socket, status=1).stderr
        assert ORDERS in run("census", "--format=json", "--pid", shop.pid).stdout
