"""Reading the frozen copy through the descriptor that the stub lends."""

import contextlib
import os
import re
import signal
import socket
import struct
import sys
from pathlib import Path

import harness
import msgpack
import pytest

sys.path.insert(0, str(Path(__file__).parent))
from stub_wire import Client, assert_census_works, assert_unharmed, copies, service

FILLED_MIB = 64


@contextlib.contextmanager
def lent(client):
    client.send("lend")
    first, descriptors, _, _ = socket.recv_fds(client.socket, 1, 4)
    (size,) = struct.unpack(">I", first + client.input.read(3))
    assert msgpack.unpackb(client.input.read(size)) == {"id": client.id}
    try:
        yield descriptors
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def shared_mib(pid):
    return int(re.findall(r"Shared_Dirty: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[0]) / 1024


def test_the_descriptor_reads_what_the_socket_does_until_the_release():
    with service() as program:
        with Client(program.socket) as client:
            assert client.hello["lends"] and client.call("lend")["error"] == "bad-request"
            address, _ = client.rows(client.freeze()["megablocks"])[0]
            with lent(client) as [memory]:
                program.ask("collect")
                through_socket = client.call("read", ranges=[[address, 1 << 20]])["data"]
                assert any(through_socket) and os.pread(memory, 1 << 20, address) == through_socket
                with pytest.raises(OSError):
                    os.pwrite(memory, b"x", address)
                client.call("release")
                harness.wait_until(lambda: not os.pread(memory, 8, address))
        assert_unharmed(program)


def test_a_held_program_lends_nothing():
    with service() as program:
        with Client(program.socket) as client:
            client.freeze(hold=True)
            with lent(client) as descriptors:
                assert descriptors == []
        assert_unharmed(program)


def test_a_client_that_takes_no_descriptor_leaves_none_in_the_program():
    with service() as program:
        with Client(program.socket) as client:
            client.freeze()
            before = len(os.listdir(f"/proc/{program.pid}/fd"))
            for _ in range(20):
                assert client.call("lend") == {"id": client.id}
            client.call("renew")
            assert len(os.listdir(f"/proc/{program.pid}/fd")) == before
        assert_unharmed(program)


def test_a_census_by_pid_leaves_the_pages_shared_with_a_fork():
    with service() as program:
        program.ask(f"fill {FILLED_MIB}")
        daemon = int(program.ask("daemon"))
        try:
            assert shared_mib(daemon) > FILLED_MIB
            assert_census_works("--pid", program.pid)
            assert shared_mib(daemon) > FILLED_MIB
        finally:
            os.kill(daemon, signal.SIGKILL)


def test_reading_the_copy_leaves_its_pages_shared():
    with service() as program, Client(program.socket) as client:
        program.ask(f"fill {FILLED_MIB}")
        runs = client.rows(client.freeze()["megablocks"])
        with lent(client) as [memory]:
            for address, size in runs:
                for offset in range(0, size, 1 << 20):
                    with contextlib.suppress(OSError):  # The copy lacks unused megablocks.
                        os.pread(memory, 1 << 20, address + offset)
        [copy] = copies(program)
        assert shared_mib(copy) > FILLED_MIB
