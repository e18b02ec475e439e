"""Makes a snapshot in ghc-debug's format of one of our debuggees, which our own stub has frozen."""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import ghc_debug_format as gd
import harness
from ghc_debug_format import be, blob, words
from stand_in import Harm, StandIn

sys.path.insert(0, str(Path(__file__).parents[1] / "stub"))
from stub_wire import Client

BLOCK, MEGABLOCK, DESCRIPTOR = 4096, 1 << 20, 64
CONSTRUCTORS, FUNCTIONS, STATIC_CAFS, RET_BIG = range(1, 8), range(8, 15), (21, 28), 31
STANDARD_ARGUMENTS = """- - - - N P N N N NN NNNN NNNNNNNN NN NP PN PP NNN NNP NPN NPP PNN PNP PPN PPP
    PPPP PPPPP PPPPPP PPPPPPP PPPPPPPP""".split()


class Recorder(StandIn):
    """Works each answer out when it is first asked for. A question that fits no closure is harm."""

    def __init__(self, stub: Client, path: Path) -> None:
        self.stub, self.frozen = stub, stub.freeze()
        self.layout = stub.hello["layout"]
        version = be(stub.hello["ghc"]) + be(stub.hello["ghc_patch"]) + bytes([stub.hello.get("profiled", 0), 1])
        super().__init__(gd.file_of({be(gd.VERSION): version}), path)

    def read(self, address: int, size: int) -> bytes:
        reply = self.stub.call("read", ranges=[[address, size]])
        if reply["got"] != [size]:
            raise Harm(f"there is nothing at {address:#x}")
        return reply["data"]

    def number(self, address: int, size: int = 8, signed: bool = False) -> int:
        return int.from_bytes(self.read(address, size), "little", signed=signed)

    def text(self, address: int) -> bytes:
        return self.stub.call("read", ranges=[[address, 512]])["data"].split(b"\0")[0]

    def table(self, pointer: int) -> tuple[int, ...]:
        """Its pointers, its other words and its type."""
        return struct.unpack("<III", self.read(pointer - 16, 12))

    def relative(self, pointer: int, below: int) -> int:
        return pointer + self.number(pointer - below, 4, signed=True)

    def roots(self) -> Iterator[int]:
        runs = self.stub.rows(self.frozen["megablocks"])
        for kind, thread in self.stub.rows(self.frozen["roots"]):
            while kind == 1 and any(0 <= thread - start < size for start, size in runs):
                yield thread
                thread = self.number(thread + self.layout["tso_global_link"])
        table, length = self.frozen["stable_pointers"]
        for (entry,) in struct.iter_unpack("<Q", self.read(table, 8 * length)):
            if entry and not 0 <= entry - table < 8 * length:
                yield entry

    def blocks(self) -> Iterator[bytes]:
        for at, size in self.stub.rows(self.frozen["megablocks"]):
            end = at + size
            while (at := at if at % MEGABLOCK else at + 4 * BLOCK) < end:
                descriptor = self.stub.call("read", ranges=[[at - at % MEGABLOCK + at % MEGABLOCK // DESCRIPTOR, DESCRIPTOR]])["data"]
                field = lambda name, size, of=descriptor: of[self.layout[name] :][:size]
                size = BLOCK * int.from_bytes(field("bdescr_blocks", 4), "little")
                if descriptor[:8] != words(at) or not size:
                    size = -at % MEGABLOCK
                elif field("bdescr_free", 8) != b"\xff" * 8:
                    yield field("bdescr_flags", 2) + words(at) + blob(self.read(at, size))
                at += size

    def static_closure(self, address: int) -> bytes:
        pointers, others, kind = self.table(self.number(address))
        size = 1 if kind in STATIC_CAFS else pointers + others
        return self.read(address, self.layout["header_size"] + 8 * size)

    def large_bitmap(self, address: int) -> tuple[int, int]:
        size = self.number(address)
        return size, self.number(address + 8, (size + 7) // 8)

    def bitmap(self, address: int, arguments: int) -> bytes:
        pointer = self.number(address)
        below = self.layout["info_size"]
        if self.table(pointer)[2] not in (FUNCTIONS if arguments else [RET_BIG]):
            raise Harm(f"{address:#x} has no such bitmap")
        if not arguments:
            size, bits = self.large_bitmap(self.relative(pointer, 16))
        elif (kind := self.number(pointer - below - 8, 4)) == 0:
            size, bits = arguments, self.number(pointer - below - 16) >> 6
        elif kind == 1:
            size, bits = arguments, self.large_bitmap(self.relative(pointer, below + 16))[1]
        else:
            size, bits = arguments, sum(1 << i for i, word in enumerate(STANDARD_ARGUMENTS[kind]) if word == "N")
        return bytes(1 - (bits >> i & 1) for i in range(size))

    def constructor(self, pointer: int) -> bytes:
        pointers, others, kind = self.table(pointer)
        if kind not in CONSTRUCTORS or not pointers + others:
            raise Harm(f"{pointer:#x} has no name")
        return self.text(self.relative(pointer, self.layout["info_size"] + 8))

    def source(self, pointer: int) -> bytes:
        name = self.stub.call("name", address=pointer)
        fields = [name.get(field, "") for field in ("symbol", "kind", "type", "label", "module", "location")]
        return be(6) + b"".join(blob(field.encode()) for field in fields) if any(fields) else be(0)

    def cost_centre(self, address: int) -> bytes:
        texts = [blob(self.text(self.number(address + 8 * word))) for word in (1, 2, 3)]
        return self.read(address, 8) + b"".join(texts) + bytes(32)

    def work_out(self, command: int, request: bytes) -> bytes:
        address = int.from_bytes(request[6 if command in (gd.CLOSURES, gd.INFO_TABLES) else 4 :][:8], "little")
        table_size = self.layout["info_size"]
        return {
            gd.ROOTS: lambda: words(*self.roots()),
            gd.SAVED: bytes,
            gd.BLOCKS: lambda: b"".join(self.blocks()),
            gd.CLOSURES: lambda: blob(self.static_closure(address)),
            gd.INFO_TABLES: lambda: blob(self.read(address - table_size, table_size)),
            gd.FRAME: lambda: blob(self.bitmap(address, 0)),
            gd.ARGUMENTS: lambda: blob(self.bitmap(address, int.from_bytes(request[12:], "big"))),
            gd.CONSTRUCTOR: lambda: blob(self.constructor(address)),
            gd.SOURCE: lambda: self.source(address),
            gd.STACK: lambda: self.read(address, 96),
            gd.CENTRE: lambda: self.cost_centre(address),
        }[command]()

    def answer(self, command: int, request: bytes) -> tuple[int, bytes]:
        key = gd.key_of(request)
        if command not in (gd.PAUSE, gd.RESUME) and key not in self.answers:
            self.answers[key] = self.work_out(command, key)
        return super().answer(command, request)


def record(program: harness.Debuggee) -> bytes:
    """All that the censuses of a program at rest ask for."""
    with Client(program.socket) as stub, Recorder(stub, program.folder / "recorder.sock") as recorder:
        for key in ["source", "cost-centre"] if stub.hello.get("profiled") else ["source"]:
            harness.census("--include-static", "--max-pause", 100, "--by", key, recorder.target)
    return gd.file_of(recorder.answers)
