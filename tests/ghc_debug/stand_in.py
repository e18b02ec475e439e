"""A stand-in for ghc-debug's stub. It serves a snapshot, and notes whatever would harm the real one."""

import contextlib
import socket
import threading
from pathlib import Path

import ghc_debug_format as gd

NEEDS_PAUSE = {gd.ROOTS, gd.CLOSURES, gd.INFO_TABLES, gd.SRT}
ONLY_SAFE_PAUSED = {gd.FRAME, gd.SAVED, gd.BLOCKS, gd.BLOCK, gd.ARGUMENTS}


class Harm(Exception):
    pass


class StandIn:
    """Use it in `with`, whose end fails the test if the program was harmed or left paused.

    It stalls in the middle of its reply to the command `stall_at`, until `go_on` is set.
    """

    def __init__(
        self, snapshot: bytes, path: Path | None, version_size: int = 10, stall_at: int | None = None
    ) -> None:
        self.answers = gd.answers(snapshot)
        self.answers[gd.be(gd.VERSION)] = self.answers[gd.be(gd.VERSION)][:version_size]
        self.newest_command = 21 if version_size >= 10 else 16
        self.listener = socket.socket(socket.AF_UNIX if path else socket.AF_INET)
        self.listener.bind(str(path) if path else ("127.0.0.1", 0))
        self.listener.listen(1)
        self.target = str(path) if path else f"tcp://127.0.0.1:{self.listener.getsockname()[1]}"
        self.stall_at = stall_at
        self.stalled, self.go_on = threading.Event(), threading.Event()
        self.paused = False
        self.harms: list[str] = []
        self.commands: list[int] = []
        self.connections = self.round_trips = 0
        self.serving = False
        self.thread = threading.Thread(target=self.accept, daemon=True)
        self.thread.start()

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                with self.listener.accept()[0] as connection:
                    self.serving = True
                    self.connections += 1
                    try:
                        self.serve(connection)
                    except (Harm, OSError) as harm:
                        self.harms.append(repr(harm))
                self.serving = False

    def serve(self, connection: socket.socket) -> None:
        if connection.family == socket.AF_INET:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        unread = b""
        while more := connection.recv(1 << 16):
            self.round_trips += 1
            unread += more
            while len(unread) >= 4 and len(unread) >= (end := 4 + int.from_bytes(unread[:4], "big")):
                self.reply(connection, unread[4:end])
                unread = unread[end:]
        if unread:
            raise Harm("a request was left half sent")

    def reply(self, connection: socket.socket, request: bytes) -> None:
        command = int.from_bytes(request[:4], "big")
        self.commands.append(command)
        status, payload = self.answer(command, request)
        # Frames end anywhere, even within a number.
        pieces = [payload[at : at + 1021] for at in range(0, len(payload), 1021)]
        frames = [gd.be(len(piece)) + gd.be(1, 2) + piece for piece in pieces[:-1]]
        last = pieces[-1] if pieces else b""
        data = b"".join(frames) + gd.be(len(last)) + gd.be(status, 2) + last
        if command == self.stall_at:
            sent = len(data) // 2 if payload and command != gd.VERSION else 0
            connection.sendall(data[:sent])
            self.stalled.set()
            self.go_on.wait()
            data = data[sent:]
        connection.sendall(data)

    def answer(self, command: int, request: bytes) -> tuple[int, bytes]:
        if command == gd.PAUSE:
            if request[4:] != b"\0":
                raise Harm("a pause without its flag, or with a fork")
            was_paused, self.paused = self.paused, True
            return 0x101 if was_paused else 0, b""
        if command in NEEDS_PAUSE | {gd.RESUME} and not self.paused:
            return 0x102, b""
        if command == gd.RESUME:
            self.paused = False
            return 0, b""
        if command in ONLY_SAFE_PAUSED and not self.paused:
            raise Harm(f"command {command} while the heap moves")
        if command == gd.SOURCE and gd.be(gd.INFO_TABLES) + gd.be(1, 2) + request[4:] in self.answers:
            return 0, self.answers.get(request, gd.be(0))
        if command > self.newest_command or gd.key_of(request) not in self.answers:
            raise Harm(f"a request that is not known to be safe: {request.hex()}")
        return 0, self.answers[gd.key_of(request)]

    def __enter__(self) -> "StandIn":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.go_on.set()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join(120)
        self.listener.close()
        assert self.harms == [], self.harms
        assert failure or not (self.paused or self.serving)
