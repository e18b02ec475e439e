"""ghc-debug's snapshots as Python values, and a small one made by hand."""

import re
import struct
from dataclasses import dataclass, field

VERSION, PAUSE, RESUME, ROOTS, CLOSURES, INFO_TABLES, FRAME = range(1, 8)
SAVED, CONSTRUCTOR, SOURCE, BLOCKS, BLOCK, ARGUMENTS, SRT, STACK, CENTRE = 9, 11, 12, *range(14, 20)
FIXED_SIZES = {VERSION: 10, STACK: 96, 20: 25, 21: 8}


def be(value: int, size: int = 4) -> bytes:
    return value.to_bytes(size, "big")


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def blob(data: bytes) -> bytes:
    return be(len(data)) + data


class Parser:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def take(self, size: int) -> bytes:
        self.at += size
        assert self.at <= len(self.data)
        return self.data[self.at - size : self.at]

    def number(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size), "big")

    def blob(self) -> bytes:
        return blob(self.take(self.number()))

    def block(self) -> bytes:
        return self.take(10) + self.blob()

    def name_part(self) -> bytes:
        letters = [self.take(1 if self.data[self.at] < 128 else 2) for _ in range(self.number(8))]
        return b"".join(letters).decode().encode("latin-1")

    def answer(self, command: int) -> bytes:
        """As it would be on the wire."""
        if command in FIXED_SIZES:
            return self.take(FIXED_SIZES[command])
        if command in (ROOTS, SAVED):
            return self.take(8 * self.number(8))
        if command in (BLOCKS, BLOCK):
            return b"".join(self.block() for _ in range(self.number(8) if command == BLOCKS else 1))
        if command == CONSTRUCTOR:
            package, module, name = (self.name_part() for _ in range(3))
            return blob(package + b":" + module + b"." + name if package else name)
        if command == SOURCE:
            count = self.number()
            return be(count) + b"".join(self.blob() for _ in range(count))
        if command == SRT:
            return self.take(8) if self.number(1) else bytes(8)
        if command == CENTRE:
            return self.take(8) + self.blob() + self.blob() + self.blob() + self.take(32)
        return self.blob()


def key_of(request: bytes) -> bytes:
    """A request without its length, in the one form that equal requests share."""
    if request[:4] != be(FRAME):
        return request
    return request[:4] + words(struct.unpack("<Q", request[4:12])[0] + int.from_bytes(request[12:], "big"))


def answers(snapshot: bytes) -> dict[bytes, bytes]:
    parser, found = Parser(snapshot), {}
    for _ in range(parser.number(12)):
        request = parser.take(parser.number())
        found[key_of(request)] = parser.answer(int.from_bytes(request[:4], "big"))
    assert parser.at == len(snapshot)
    return found


def in_file(command: int, answer: bytes) -> bytes:
    """The inverse of Parser.answer, for the commands that our client sends."""
    if command in (ROOTS, SAVED):
        return be(len(answer) // 8, 8) + answer
    if command == BLOCKS:
        parser, count = Parser(answer), 0
        while parser.at < len(answer):
            count += bool(parser.block())
        return be(count, 8) + answer
    if command == CONSTRUCTOR:
        named = re.fullmatch(rb"([^:]+):((?:[A-Z][^.]*\.)*[A-Z][^.]*)\.(.+)", answer[4:])
        parts = named.groups() if named else (b"", b"", answer[4:])
        return b"".join(be(len(part), 8) + part.decode("latin-1").encode() for part in parts)
    return answer


def file_of(found: dict[bytes, bytes]) -> bytes:
    """The inverse of `answers`."""
    records = []
    for key, answer in found.items():
        command = int.from_bytes(key[:4], "big")
        records.append(blob(key + be(0) if command == FRAME else key) + in_file(command, answer))
    return be(len(records), 12) + b"".join(records)


@dataclass
class Tiny:
    """A GHC 9.6 heap with what the real snapshots lack. Each marker has one way to be alive."""

    records: dict[bytes, bytes] = field(default_factory=dict)
    heap: bytes = b""
    base = 0x4200004000
    live = {"InPap", "InBigFrame", "InRetFun", "InOldChunk", "InCaf", "InOlderWeak", "Größe", "Unlisted"}

    def info(self, kind: int, layout: int, name: str | None = None, srt: int = 0) -> int:
        pointer = 0x400000 + 64 * len(self.records)
        table = struct.pack("<QIi", layout, kind, srt and srt - pointer)
        self.records[be(INFO_TABLES) + be(1, 2) + words(pointer)] = blob(table)
        self.records[be(SOURCE) + words(pointer)] = be(0)
        if name:
            parts = [part.encode() for part in ("main", "Main", name)]
            twice = b"".join(be(len(part), 8) + part.decode("latin-1").encode() for part in parts)
            self.records[be(CONSTRUCTOR) + words(pointer)] = twice
        return pointer

    def new(self, *values: int) -> int:
        self.heap += words(*values)
        return self.base + len(self.heap) - 8 * len(values)

    def alone(self, *values: int, area: int = 0x600000) -> int:
        address = area + 64 * len(self.records)
        self.records[be(CLOSURES) + be(1, 2) + words(address)] = blob(words(*values))
        return address

    def marker(self, name: str) -> int:
        return self.new(self.info(3, 1 << 32, name), 7)

    def stack(self, *frames: int) -> int:
        return self.new(self.info(53, 0), len(frames), self.base + len(self.heap) + 24, *frames)

    def thread(self, stack: int, end: int, what_next: int = 1) -> int:
        return self.new(self.info(52, 0), end, end, stack, what_next, end, 1, 0, 0, 0, end, 0, end, end, 0, 0)

    def roots(self) -> list[int]:
        end = self.alone(self.info(7, 1 << 32, "END"), 0)
        caf = self.alone(self.info(28, 1), self.marker("InCaf"))
        function, other = self.alone(self.info(14, 0, srt=caf)), self.alone(self.info(14, 0))
        self.records[be(ARGUMENTS) + words(function) + be(2, 2)] = blob(b"\0\1")
        self.records[be(ARGUMENTS) + words(other) + be(1, 2)] = blob(b"\1")
        pap = self.new(self.info(25, 0), 2 << 32, function, self.marker("Unboxed"), self.marker("InPap"))
        older = self.stack(self.info(30, 1), self.marker("InOldChunk"), self.info(36, 0))
        big = [self.info(31, 64), self.marker("InBigFrame"), *[0xBAD0] * 69]
        call = [self.info(32, 0), 1, other, self.marker("InRetFun")]
        stack = self.stack(*big, *call, self.info(35, 1), older)
        self.records[be(FRAME) + words(stack + 24) + be(0)] = blob(b"\1" + bytes(69))
        finished = self.thread(self.stack(self.info(30, 1), self.marker("InFinished")), end, 4)
        name = [self.new(self.info(50, 1 << 32), 1), self.marker("OnlyNamed")]
        weak = self.new(self.info(49, 0), end, pap, self.marker("InOlderWeak"), end, 0)
        dead_weak = self.new(self.info(1, 5 << 32, "DEAD_WEAK"), 0, 0xBAD0, 0xBAD0, 0xBAD0, weak)
        newer_weak = self.new(self.info(49, 0), end, pap, end, end, dead_weak)
        nameless = self.alone(self.info(7, 0))
        unlisted = self.alone(self.info(3, 1 << 32, "Unlisted"), 7, area=self.base + (1 << 20))
        held = [pap + 1, newer_weak, nameless, unlisted, self.marker("Größe")]
        return [self.thread(stack, end), finished, *name, *held]

    def snapshot(self, version_size: int = 10) -> bytes:
        roots = self.roots()
        block = b"\0\0" + words(self.base) + blob(self.heap.ljust(4096, b"\0"))
        records = {
            be(VERSION): (be(906) + be(6) + b"\0\1")[:version_size],
            be(ROOTS): be(len(roots), 8) + words(*roots),
            be(SAVED): be(0, 8),
            be(BLOCKS): be(1, 8) + block,
            **self.records,
        }
        if not version_size:
            del records[be(VERSION)]
        return be(len(records), 12) + b"".join(blob(request) + answer for request, answer in records.items())
