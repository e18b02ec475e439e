"""ghcdebug list. Other programs may be running, so each test looks only at its own."""

import os
import select
import socket
import subprocess
from pathlib import Path

import attaching
import harness
import pytest


def listed(pid, **options):
    return [found for found in harness.report("list", **options)["programs"] if found["pid"] == pid]


def listening(path):
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen()
    return listener


def was_called(listener):
    return bool(select.select([listener], [], [], 0)[0])


@pytest.mark.parametrize("ghc", harness.GHCS)
def test_a_stripped_program(ghc):
    with attaching.busy("idle", ghc=ghc) as program:
        [found] = listed(program.pid)
        assert found.pop("rss") > attaching.ITEMS * 72
        assert found == {"pid": program.pid, "name": "Busy", "ghc": ghc, "by_pid": True, "sockets": []}
        [row] = [row for row in map(str.split, harness.run("list").stdout.splitlines()) if row[0] == str(program.pid)]
        assert row[1:3] == ["Busy", ghc] and row[-2:] == ["--pid", str(program.pid)]
    assert listed(os.getpid()) == []


@pytest.mark.parametrize("where", ["named", "relative", "default"])
def test_our_stub(where):
    script = {
        "named": 'exec "$0"',
        "relative": 'GHC_DEBUG_SOCKET=here.sock exec "$0"',
        "default": 'unset GHC_DEBUG_SOCKET; XDG_DATA_HOME=$PWD exec "$0"',
    }[where]
    with harness.Debuggee(Path("sh"), "-c", script, harness.build("Shop")) as program:
        [found] = listed(program.pid)
        [path] = found["sockets"]
        assert Path(path).is_socket() and Path(path).is_relative_to(program.folder)
        assert harness.report("census", path)["pid"] == program.pid
        assert f"{path} or --pid {program.pid}" in harness.run("list").stdout


def test_only_a_socket_that_is_named_counts_and_none_is_called(tmp_path):
    with listening(tmp_path / "stub") as stub, listening(tmp_path / "web") as web:
        env = {**os.environ, "GHC_DEBUG_SOCKET": str(tmp_path / "stub")}
        command = [attaching.busy_program(), "spin", 1]
        with harness.started(*command, env=env, pass_fds=[stub.fileno(), web.fileno()], stdout=subprocess.PIPE) as program:
            assert program.stdout and program.stdout.readline() == b"ready\n"
            assert listed(program.pid)[0]["sockets"] == [str(tmp_path / "stub")]
        assert not was_called(stub) and not was_called(web)


def test_the_default_folder():
    with harness.Debuggee(Path("cat"), ready=None) as owner:
        folder = owner.folder / "ghc-debug/debuggee/sockets"
        folder.mkdir(parents=True)
        listening(folder / f"{owner.pid}-stale").close()
        env = {**os.environ, "XDG_DATA_HOME": str(owner.folder)}
        assert listed(owner.pid, env=env) == []
        path = folder / f"{owner.pid}-odd\x1b[2J"
        with listening(path) as live:
            [found] = listed(owner.pid, env=env)
            assert (found["name"], found["sockets"], found["by_pid"]) == ("odd\x1b[2J", [str(path)], False)
            assert "\x1b" not in harness.run("list", env=env).stdout
            assert not was_called(live)
