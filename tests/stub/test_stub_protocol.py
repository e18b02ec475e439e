"""The wire, as protocol/README.md states it, and what the stub does with bad requests."""

import contextlib
import random
import re
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
from stub_wire import KNOCK, Client, assert_census_works, assert_unharmed, frame, service

MIB = 1 << 20


@pytest.fixture(scope="module")
def program() -> Iterator[harness.Debuggee]:
    with service() as running:
        yield running
        assert_census_works(running.socket)
        assert_unharmed(running)


def test_hello_describes_the_program(program):
    with Client(program.socket) as client:
        hello = client.hello
    assert (hello["version"], hello["pid"], hello["program"]) == (1, program.pid, "Service")
    assert hello["ghc"] == harness.series(harness.DEFAULT_GHC)
    assert hello["threaded"] and not (hello["profiled"] or hello["dynamic"] or hello["debug"])
    assert hello["layout"]["header_size"] == 8 and hello["layout"]["trec_entry_size"] == 32


def test_unknown_fields_are_ignored_and_unknown_requests_refused(program):
    with Client(program.socket) as client:
        assert client.call("renew", later=[1.5, None, {"a": b"b"}, -1]) == {"id": 2}
        assert client.call("later")["error"] == "unknown-request"
        assert client.call("hello", version=7)["version"] == 1


def test_pipelined_requests_are_answered_in_order(program):
    with Client(program.socket) as client:
        requests = [{"id": n, "op": "renew"} for n in (9, 2**64 - 1, 0)]
        client.socket.sendall(b"".join(frame({"op": "renew"}) + frame(one) for one in requests))
        assert [client.receive()["id"] for _ in requests] == [9, 2**64 - 1, 0]


@pytest.mark.parametrize("hold", [False, True])
def test_reads_stop_short_at_unmapped_addresses(program, hold):
    with Client(program.socket) as client:
        frozen = client.freeze(hold=hold)
        assert frozen["held"] == hold and 0 < frozen["heap_rss"] < frozen["rss"]
        start = client.call("modules")["modules"][0]["segments"][0][0]
        address, size = client.rows(frozen["megablocks"])[-1]
        end = address + size
        ranges = [[start, 4], [0, 9], [2**64 - 4, 8], [1 << 47, MIB], [start, 0], [end - 5000, MIB]]
        reply = client.call("read", ranges=ranges)
        assert reply["got"][:5] == [4, 0, 0, 0, 0]
        assert reply["data"][:21] == b"\x7fELF" + bytes(17)
        assert len(reply["data"]) == sum(size for _, size in ranges)
        assert client.call("read", ranges=[[start - 100, 200]])["got"] == [0]
        assert client.call("read", ranges=[])["got"] == []
        assert client.call("release")["pause_ns"] >= frozen["pause_ns"] > 0


@pytest.mark.parametrize("hold", [False, True])
def test_a_large_read_equals_many_small_ones(program, hold):
    with Client(program.socket) as client:
        client.freeze(hold=hold)
        address, size, _ = max(client.call("modules")["modules"][0]["segments"], key=lambda s: s[1])
        size = min(size, 256 * 1000) // 1000 * 1000
        whole = client.call("read", ranges=[[address, size]] * 16)
        parts = client.call("read", ranges=[[address + at, 1000] for at in range(0, size, 1000)])
        assert whole["got"] == [size] * 16 and whole["data"] == parts["data"] * 16 and any(whole["data"])


def test_only_loaded_files_can_be_read(program):
    binary = program.program.read_bytes()
    with Client(program.socket) as client:
        module = client.call("modules")["modules"][0]
        assert module["path"] == str(program.program)
        notes = subprocess.check_output(["readelf", "-n", program.program], text=True)
        assert [module[key] for key in module if key == "build_id"] == re.findall(r"Build ID: (\w+)", notes)
        ranges = [[0, 200000], [len(binary) - 10, 30], [2**63, 1]]
        reply = client.call("read_module", address=module["segments"][0][0], ranges=ranges)
        assert reply["got"] == [200000, 10, 0]
        assert reply["data"] == binary[:200000] + binary[-10:] + bytes(21)
        assert client.call("read_module", address=1, ranges=ranges)["error"] == "missing"
        assert client.call("modules", first=10**6)["modules"] == []


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xc1",
        b"\xdf\xff\xff\xff\xff",
        b"\x81\xa1x" + b"\x91" * 60000,
        b"\x80\x80",
        [1, 2],
        {"op": "release"},
        {"id": -1, "op": "renew"},
        {"id": 1, "op": 5},
        {"id": 1, "op": "freeze"},
        {"id": 1, "op": "read", "ranges": [[1]]},
        {"id": 1, "op": "read", "ranges": [[0, 1]] * 257},
        {"id": 1, "op": "read", "ranges": [[0, 16 * MIB], [0, 1]]},
        {"id": 1, "op": "read", "ranges": [[0, 1], [0, 2**64 - 1]]},
    ],
    ids=lambda body: repr(body)[:50],
)
def test_a_bad_request_gets_an_error(program, body):
    with Client(program.socket) as client:
        client.freeze(hold=True)
        client.socket.sendall(frame(body))
        assert client.receive()["error"] == "bad-request"
        assert "error" not in client.call("release")
        assert client.call("read", ranges=[[0, 1]])["error"] == "bad-request"


def test_an_oversized_frame_ends_the_connection_and_the_hold(program):
    with Client(program.socket) as client:
        client.freeze(hold=True)
        client.socket.sendall(struct.pack(">I", 65537))
        assert "65536" in client.receive()["message"] and client.is_closed()
        assert program.ask("transfers") == "0"


def test_nothing_is_served_before_hello(program):
    with Client(program.socket, greet=False) as client:
        client.knock()
        assert client.call("modules")["error"] == "denied" and client.is_closed()
    with Client(program.socket, greet=False) as client:
        client.knock()
        assert client.call("hello", version=0)["error"] == "unsupported" and client.is_closed()


def test_nonsense_ends_the_connection(program):
    noise = random.Random(1)
    frames = [KNOCK + frame(noise.randbytes(size)) for size in range(40)]
    for opening in [b"GET / HTTP/1.1\r\n\r\n", KNOCK + b"\xff" * 9, *frames]:
        with Client(program.socket, greet=False) as client:
            client.socket.sendall(opening)
            with contextlib.suppress(ConnectionResetError):
                assert b"layout" not in client.input.read()
