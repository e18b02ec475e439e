"""A second client, written from protocol/README.md, and what the stub's tests share."""

import contextlib
import socket
import struct
from pathlib import Path
from typing import Any

import harness
import msgpack

KNOCK = bytes([0, 0, 0, 4, 0, 0, 0, 1])
ANSWER = bytes([0, 0, 0, 8, 1, 0]) + b"ghcdebug"
ACCOUNTS = 5000
THREADED = ("-O", "-threaded")
SINGLE = ("-O",)
DYNAMIC = ("-O", "-threaded", "-dynamic")
# Each of these stops the runtime in a way of its own.
RUNTIMES = [(ghc, flags) for ghc in harness.GHCS for flags in (THREADED, SINGLE, DYNAMIC)]


def service(
    *arguments: object, ghc: str = harness.DEFAULT_GHC, flags: tuple[str, ...] = THREADED, **env: str
) -> harness.Debuggee:
    cores = ["+RTS", "-N2", "-RTS"] if "-threaded" in flags else []
    return harness.Debuggee(harness.build("Service", ghc, flags), *cores, *arguments, env=env)


def children(pid: int) -> list[int]:
    """Zombies too."""
    found = []
    for stat in harness.proc_files("/proc", "stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_bytes().rsplit(b")", 1)[1].split()[1]) == pid:
                found.append(int(stat.parent.name))
    return found


def copies(program: harness.Debuggee) -> list[int]:
    """Its frozen copies, whoever their parent is, and any other child."""
    found = set(children(program.pid))
    for name in harness.proc_files("/proc", "comm"):
        with contextlib.suppress(OSError):
            if name.read_bytes() == b"ghcdebug-copy\n":
                if bytes(program.socket) in name.with_name("environ").read_bytes():
                    found.add(int(name.parent.name))
    return sorted(found)


def assert_unharmed(program: harness.Debuggee) -> None:
    harness.wait_until(lambda: not copies(program))
    assert program.ask("audit") == "balanced"
    assert program.finish() == 0
    assert program.errors() == ""


def assert_census_works(*arguments: object, **options: Any) -> None:
    assert harness.census(*arguments, **options)["main:Main.Account"]["count"] >= ACCOUNTS


def failure(*arguments: object, **options: Any) -> str:
    """The one line with which a census fails."""
    done = harness.run("census", *arguments, status=1, **options)
    assert done.stdout == "" and done.stderr.count("\n") == 1, done
    return done.stderr


def frame(message: Any) -> bytes:
    body = message if isinstance(message, bytes) else msgpack.packb(message)
    return struct.pack(">I", len(body)) + body


class Client(contextlib.AbstractContextManager["Client"]):
    def __init__(self, address: Path | tuple[str, int], greet: bool = True) -> None:
        self.socket = socket.socket(socket.AF_UNIX if isinstance(address, Path) else socket.AF_INET)
        self.socket.connect(str(address) if isinstance(address, Path) else address)
        self.socket.settimeout(harness.PATIENCE)
        self.input = self.socket.makefile("rb")
        self.id = 0
        if greet:
            self.knock()
            self.hello = self.call("hello", version=1)

    def knock(self) -> None:
        self.socket.sendall(KNOCK)
        assert self.input.read(len(ANSWER)) == ANSWER

    def send(self, op: str, **fields: object) -> None:
        self.id += 1
        self.socket.sendall(frame({"id": self.id, "op": op, **fields}))

    def receive_frame(self) -> dict[str, Any]:
        (size,) = struct.unpack(">I", self.input.read(4))
        return msgpack.unpackb(self.input.read(size))

    def receive(self) -> dict[str, Any]:
        """A whole reply, with its raw bytes under "data"."""
        reply = self.receive_frame()
        if "bytes" in reply:
            return {"data": self.input.read(reply["bytes"]), **self.receive()}
        return reply

    def call(self, op: str, **fields: object) -> dict[str, Any]:
        self.send(op, **fields)
        reply = self.receive()
        assert reply["id"] == self.id
        return reply

    def freeze(self, **fields: object) -> dict[str, Any]:
        reply = self.call("freeze", **fields)
        assert "error" not in reply, reply
        return reply

    def rows(self, table: list[int]) -> list[tuple[int, ...]]:
        return list(struct.iter_unpack("<QQ", self.call("read", ranges=[[table[0], 16 * table[1]]])["data"]))

    def is_closed(self) -> bool:
        try:
            return self.input.read(1) == b""
        except ConnectionResetError:
            return True

    def close(self) -> None:
        self.input.close()
        self.socket.close()

    def __exit__(self, *_: object) -> None:
        self.close()


def library_client(program: harness.Debuggee, mode: str) -> harness.Debuggee:
    """hold_heap.c, which is spoken to as a debuggee is."""
    return harness.Debuggee(harness.BUILD / "tests/hold_heap", program.socket, mode, ready="0")
