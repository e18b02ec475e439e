"""A tunnel that fails is not the program's end."""

import contextlib
import os
import select
import socket
import subprocess
import sys
import threading
from pathlib import Path

import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
from stub_wire import assert_unharmed, service


def name_of(address):
    return address if isinstance(address, str) else f"tcp://{address[0]}:{address[1]}"


@contextlib.contextmanager
def tunnel(family, entrance, exit, change=bytes):
    """Carries one connection, until the block ends."""
    done = threading.Event()

    def carry():
        with listener.accept()[0] as near, socket.socket(family) as far:
            far.connect(exit)
            while not done.is_set():
                for source in select.select([near, far], [], [], 0.05)[0]:
                    (far if source is near else near).sendall(change(source.recv(1 << 16)))

    with socket.create_server(entrance, family=family) as listener:
        listener.settimeout(harness.PATIENCE)
        carrier = threading.Thread(target=carry)
        carrier.start()
        try:
            yield name_of(listener.getsockname())
        finally:
            done.set()
            carrier.join()


@pytest.fixture(params=[socket.AF_UNIX, socket.AF_INET], ids=["unix", "tcp"])
def served(request, tmp_path, monkeypatch):
    """A program, its address, and a tunnel to it."""
    monkeypatch.setenv("GHC_DEBUG_TOKEN", "sesame")
    if request.param == socket.AF_UNIX:
        with service() as program:
            yield program, program.socket, tunnel(request.param, str(tmp_path / "s"), str(program.socket))
        return
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        address = reserved.getsockname()
        with service("tcp", *address) as program:
            yield program, name_of(address), tunnel(request.param, ("127.0.0.1", 0), address)


def test_a_stub_from_before_aarch64_is_read(tmp_path):
    def hide_new_fields(data):
        return data.replace(b"srt_word_size", b"x" * 13).replace(b"architecture", b"y" * 12)

    with service() as program:
        with tunnel(socket.AF_UNIX, str(tmp_path / "s"), str(program.socket), hide_new_fields) as name:
            assert harness.report("info", name)["architecture"] == "x86-64"


def memory_test(target):
    command = [harness.CENSUS, "--interval", 0.05, "--format", "json", "--fail-over", "1G", target]
    return harness.started(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def assert_ends_well(census, program):
    assert census.stdout.readline()
    program.process.stdin.close()
    assert "has ended" in census.communicate()[1] and census.returncode == 0


def test_a_lost_tunnel_fails_a_memory_test(served):
    program, _, way = served
    with contextlib.ExitStack() as stack:
        with way as target:
            census = stack.enter_context(memory_test(target))
            assert census.stdout.readline()
        assert "may still be running" in census.communicate()[1] and census.returncode == 1
    assert_unharmed(program)


def test_without_a_tunnel_the_end_is_known(served):
    program, target, _ = served
    with memory_test(target) as census:
        assert_ends_well(census, program)


def test_without_a_tunnel_a_kill_is_known(served):
    program, target, _ = served
    with memory_test(target) as census:
        assert census.stdout.readline()
        program.process.kill()
        assert "killed" in census.communicate()[1] and census.returncode == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, for a pid namespace")
def test_a_container_is_no_tunnel():
    if subprocess.run(["unshare", "-pf", "true"], capture_output=True).returncode:
        pytest.skip("needs a pid namespace")
    with harness.Debuggee(Path("unshare"), "-pf", "--kill-child", harness.build("Service")) as program:
        with memory_test(program.socket) as census:
            assert_ends_well(census, program)
