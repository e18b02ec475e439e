"""A second reader and writer of snapshots, written from docs/reference/snapshot-format.md."""

import ctypes
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

MAGIC = b"\x89GHCHEAP\r\n\x1a\n"
END = b"GHCHEAP."
WINDOW_WORDS = 1 << 17

zstd = ctypes.CDLL("libzstd.so.1")
zstd.ZSTD_compress.restype = zstd.ZSTD_decompress.restype = ctypes.c_size_t


@dataclass
class Record:
    kind: bytes
    key: int
    plain: bytes


def read(data: bytes) -> list[Record]:
    """All but the index."""
    assert data[:16] == MAGIC + struct.pack("<I", 1) and data[-8:] == END
    (index_offset,) = struct.unpack("<Q", data[-16:-8])
    records, index, expected = [], b"", b""
    offset = 16
    while offset < len(data) - 16:
        checksum, kind, stored, size, key = struct.unpack_from("<I4sIIQ", data, offset)
        end = offset + 24 + stored
        assert checksum == zlib.crc32(data[offset + 4 : end])
        plain = ctypes.create_string_buffer(size)
        assert zstd.ZSTD_decompress(plain, size, data[offset + 24 : end], stored) == size
        if offset < index_offset:
            records.append(Record(kind, key, plain.raw))
            expected += struct.pack("<QQ4sI", offset, key, kind, stored)
        else:
            index += plain.raw
        offset = end
    assert index == expected
    return records


def packed(record: Record) -> bytes:
    room = ctypes.create_string_buffer(2 * len(record.plain) + 100)
    stored = zstd.ZSTD_compress(room, len(room), record.plain, len(record.plain), 1)
    rest = struct.pack("<4sIIQ", record.kind, stored, len(record.plain), record.key) + room.raw[:stored]
    return struct.pack("<I", zlib.crc32(rest)) + rest


def write(records: Sequence[Record], version: int = 1) -> bytes:
    data, index = MAGIC + struct.pack("<I", version), b""
    for record in records:
        stored = packed(record)
        index += struct.pack("<QQ4sI", len(data), record.key, record.kind, len(stored) - 24)
        data += stored
    return data + packed(Record(b"INDX", 0, index)) + struct.pack("<Q", len(data)) + END


def number(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


class Cursor:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def __bool__(self) -> bool:
        return self.at < len(self.data)

    def take(self, size: int) -> bytes:
        self.at += size
        assert self.at <= len(self.data)
        return self.data[self.at - size : self.at]

    def number(self) -> int:
        (byte,) = self.take(1)
        return byte if byte < 128 else byte & 127 | self.number() << 7

    def string(self) -> str | None:
        size = self.number()
        return self.take(size - 1).decode() if size else None


def entries(record: Record) -> Iterator[bytes]:
    table = Cursor(record.plain)
    while table:
        yield table.take(table.number())


def constructors(records: Sequence[Record]) -> dict[int, str | None]:
    """By info pointer."""
    found = {}
    for record in records:
        for entry in map(Cursor, entries(record) if record.kind == b"INFO" else []):
            pointer, *_ = (entry.number() for _ in range(7))
            found[pointer] = entry.string()
    return found


def window(plain: bytes) -> list[int]:
    """Its words, up to the last that is stored."""
    parts = Cursor(plain)
    literals, differences = (Cursor(parts.take(size)) for size in struct.unpack("<II", parts.take(8)))
    words: list[int] = []
    templates: dict[int, tuple[int, int]] = {}

    def copy(count: int) -> None:
        words.extend(struct.unpack(f"<{count}Q", literals.take(8 * count)))

    def add_to(word: int) -> None:
        zigzag = int.from_bytes(differences.take(parts.take(1)[0]), "little")
        words.append((word + (zigzag >> 1 ^ -(zigzag & 1))) % 2**64)

    while parts:
        (operation,) = parts.take(1)
        if operation < 252:
            last, count = templates[operation]
            templates[operation] = len(words), count
            words.append(words[last])
            for word in words[last + 1 : last + count]:
                add_to(word)
        elif operation == 252:
            template, count = parts.take(2)
            templates[template] = len(words), count
            copy(count)
        elif operation == 253:
            words.extend([0] * parts.number())
        elif operation == 254:
            copy(parts.number())
        else:
            for _ in range(parts.take(1)[0]):
                add_to(words[-1])
    assert len(words) <= WINDOW_WORDS and not literals and not differences
    return words


def memory(records: Sequence[Record]) -> dict[int, int]:
    """The words that are not zero, by address."""
    return {
        record.key + 8 * index: word
        for record in records
        if record.kind == b"WIND"
        for index, word in enumerate(window(record.plain))
        if word
    }
