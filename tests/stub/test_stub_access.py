"""The socket: where it is, who gets in, and the client's line for each way of failing to."""

import contextlib
import json
import os
import socket
import stat
import subprocess
import sys
import threading
from pathlib import Path

import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
from stub_wire import Client, assert_census_works, assert_unharmed, failure, service

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be another user")
USER, GROUP = 61001, 61002


def assert_runs_without_stub(program: harness.Debuggee, words: str) -> None:
    assert words in program.errors() and program.errors().count("\n") == 1
    assert program.ask("pause 1") == "ok"
    assert program.ask("audit") == "balanced" and program.finish() == 0


def test_the_socket_is_private_whatever_the_umask(tmp_path):
    path = tmp_path / "new" / "föl der" / "s"
    before = os.umask(0)
    try:
        program = service("unix", path)
    finally:
        os.umask(before)
    with program:
        assert stat.S_IMODE(path.stat().st_mode) == 0o600 and not path.parent.stat().st_mode & 0o022
        assert_census_works(path)
        assert_unharmed(program)
    assert list(path.parent.iterdir()) == []


@pytest.mark.parametrize(("variable", "below"), [("XDG_DATA_HOME", "."), ("HOME", ".local/share")])
def test_the_default_path_is_ghc_debugs(variable, below):
    env = {"GHC_DEBUG_SOCKET": "", "XDG_DATA_HOME": "", variable: "/proc/self/cwd"}
    with harness.Debuggee(harness.build("Service"), env=env) as program:
        name = f"ghc-debug/debuggee/sockets/{program.pid}-Service"
        assert program.errors().endswith(f"{name}\n")
        assert_census_works(program.folder / below / name)


def test_a_client_reaches_a_path_longer_than_an_address():
    with service() as program:
        assert_census_works(f"{program.folder}{'/.' * 100}/stub.sock")


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"GHC_DEBUG_SOCKET": "x" * 108}, "too long"),
        ({"GHC_DEBUG_SOCKET": "stderr"}, "not a socket"),
        ({"GHC_DEBUG_SOCKET": "stderr/s"}, "Not a directory"),
        ({"GHC_DEBUG_MAX_PAUSE": "2 fortnights"}, "GHC_DEBUG_MAX_PAUSE"),
        ({"GHC_DEBUG_LEASE": "0"}, "GHC_DEBUG_LEASE"),
        ({"GHC_DEBUG_LEASE": "9" * 30}, "GHC_DEBUG_LEASE"),
    ],
)
def test_a_bad_setting_is_a_warning(env, words):
    with service(**env) as program:
        assert not program.socket.exists()
        assert_runs_without_stub(program, words)


def test_a_live_socket_is_never_stolen_and_a_stale_one_is_reclaimed():
    with service() as first:
        with service(GHC_DEBUG_SOCKET=str(first.socket)) as second:
            assert_runs_without_stub(second, "in use")
        assert harness.report("census", first.socket)["pid"] == first.pid
        first.process.kill()
        first.process.wait()
        assert "stale" in failure(first.socket)
        with service(GHC_DEBUG_SOCKET=str(first.socket)) as third:
            assert harness.report("census", first.socket)["pid"] == third.pid


def test_a_program_does_not_remove_its_successors_socket():
    with service() as first:
        first.socket.unlink()
        with service(GHC_DEBUG_SOCKET=str(first.socket)) as second:
            assert_unharmed(first)
            assert harness.report("census", first.socket)["pid"] == second.pid


def census_as(
    program: harness.Debuggee, group: int = USER, extra_groups: tuple[int, ...] = ()
) -> "subprocess.CompletedProcess[str]":
    program.folder.chmod(0o755)
    with open(harness.GHCDEBUG, "rb") as binary:
        return subprocess.run(
            [f"/proc/self/fd/{binary.fileno()}", "census", program.socket],
            pass_fds=[binary.fileno()],
            cwd="/",
            capture_output=True,
            text=True,
            user=USER,
            group=group,
            extra_groups=extra_groups,
        )


@needs_root
def test_another_user_is_kept_out_by_the_mode_and_by_the_stub():
    with service() as program:
        for mode, words in [(0o600, "no permission"), (0o666, "does not admit")]:
            program.socket.chmod(mode)
            done = census_as(program)
            assert done.returncode == 1 and words in done.stderr and done.stderr.count("\n") == 1
        assert_unharmed(program)


@needs_root
def test_a_group_can_be_admitted():
    with service(GHC_DEBUG_GROUP=str(GROUP)) as program:
        status = program.socket.stat()
        assert (stat.S_IMODE(status.st_mode), status.st_gid) == (0o660, GROUP)
        assert "main:Main.Account" in census_as(program, group=GROUP).stdout
        assert "main:Main.Account" in census_as(program, extra_groups=(7, GROUP)).stdout
        program.socket.chmod(0o666)
        assert "does not admit" in census_as(program).stderr


def test_an_unknown_group_admits_no_one():
    with service(GHC_DEBUG_GROUP="no-such-group") as program:
        assert "no-such-group" in program.errors()
        assert stat.S_IMODE(program.socket.stat().st_mode) == 0o600
        assert_census_works(program.socket)


@pytest.fixture
def port():
    """Ours for the whole test, yet free for a listener that also sets SO_REUSEADDR."""
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def test_tcp_needs_the_token(port):
    def token(value: str) -> dict[str, str]:
        return {**os.environ, "GHC_DEBUG_TOKEN": value}

    with service("tcp", "127.0.0.1", port, GHC_DEBUG_TOKEN="sesame") as program:
        target = f"tcp://127.0.0.1:{port}"
        assert "token is missing" in failure(target, env=token(""))
        for wrong in ("sesam", "sesame!", "Sesame"):
            assert "token is wrong" in failure(target, env=token(wrong))
        with Client(("127.0.0.1", port), greet=False) as client:
            client.knock()
            assert client.call("freeze", token="sesame")["error"] == "denied" and client.is_closed()
        assert_census_works(target, env=token("sesame"))
        assert_census_works("--pause", f"tcp://localhost:{port}", env=token("sesame"))
        with service("tcp", "127.0.0.1", port, GHC_DEBUG_TOKEN="other") as second:
            assert_runs_without_stub(second, "in use")
        assert_unharmed(program)


def test_without_a_token_the_stub_does_not_listen_on_tcp(port):
    with service("tcp", "127.0.0.1", port, GHC_DEBUG_TOKEN="") as program:
        assert "nobody listens" in failure(f"tcp://127.0.0.1:{port}")
        assert_runs_without_stub(program, "GHC_DEBUG_TOKEN")


@pytest.mark.parametrize("name", ["tcp://", "tcp://127.0.0.1", "tcp://:1", "tcp://127.0.0.1:65536"])
def test_a_bad_address_is_wrong_usage(name):
    assert "tcp://HOST:PORT" in harness.run("census", name, status=2).stderr


def test_no_socket(tmp_path):
    assert "no socket" in failure(tmp_path / "s")


@pytest.mark.parametrize("reply", [b"HTTP/1.1 400 Bad Request\r\n\r\n", b"\0\0\0\4\7\7abcd", b"", None])
def test_a_socket_that_is_not_a_stub(tmp_path, reply):
    def answer() -> None:
        with server.accept()[0] as client:
            client.recv(8)
            if reply is None:
                over.wait()
            else:
                client.sendall(reply)

    over = threading.Event()
    with socket.socket(socket.AF_UNIX) as server, contextlib.chdir(tmp_path):
        server.bind("s")
        server.listen()
        threading.Thread(target=answer, daemon=True).start()
        try:
            assert "not a stub" in failure("--timeout", 0.2 if reply is None else 60, "s")
        finally:
            over.set()


def test_a_datagram_socket_is_not_a_stub(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server, contextlib.chdir(tmp_path):
        server.bind("s")
        assert "not a stub" in failure("s")


def client_threads(program: harness.Debuggee) -> int:
    names = []
    for comm in harness.proc_files(f"/proc/{program.pid}/task", "comm"):
        with contextlib.suppress(OSError):
            names.append(comm.read_text())
    return names.count("ghcdebug-client\n")


def test_the_program_ends_before_the_first_census():
    with service() as program, Client(program.socket) as holder:
        holder.freeze()
        with harness.started(harness.CENSUS, program.socket, stderr=subprocess.PIPE, text=True) as census:
            harness.wait_until(lambda: client_threads(program) == 2)
            program.process.kill()
            message = census.communicate()[1]
        assert census.returncode == 1 and "ended" in message and message.count("\n") == 1


@pytest.mark.parametrize("interval", [0.001, 3600])
def test_the_program_ends_during_a_profile_and_the_samples_are_kept(interval):
    command = [harness.CENSUS, "--interval", interval, "--format", "json"]
    with service() as program, harness.started(
        *command, program.socket, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    ) as census:
        assert census.stdout
        first = census.stdout.readline()
        program.process.kill()
        rest, message = census.communicate()
    assert census.returncode == 0 and b"ended" in message and message.count(b"\n") == 1
    assert all(json.loads(line)["complete"] for line in (first + rest).splitlines())
