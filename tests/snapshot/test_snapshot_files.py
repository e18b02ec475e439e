"""Files that are old, newer, cut or corrupt."""

import random
import sys
from pathlib import Path

import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
import snapshot_format
from snapshot_format import Record

# Of tests/debuggees/Secrets.hs, built with GHC 9.0.2 and -prof. It must open for ever.
SAMPLE = Path(__file__).with_name("version-1.snapshot")


@pytest.fixture
def records():
    return snapshot_format.read(SAMPLE.read_bytes())


def refusal(path, data, command="census"):
    path.write_bytes(data)
    done = harness.run(command, path, status=1)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and str(path) in done.stderr
    return done.stderr


def test_format_version_1_still_opens():
    info = harness.report("info", SAMPLE)
    assert (info["program"], info["ghc"], info["format_version"]) == ("Secrets", "9.0.2", 1)
    assert info["way"] == ["threaded", "profiled"] and info["complete"]
    assert info["architecture"] == "x86-64"
    census = harness.census(SAMPLE)
    assert census["main:Main.Account"] == {"key": "main:Main.Account", "count": 1, "size": 40, "max": 40}
    assert sum(entry["size"] for entry in census.values()) == info["size"]
    assert '"hunter23"' in harness.run("show", SAMPLE).stdout
    assert any("Main.main" in key for key in harness.census("--by", "cost-centre", SAMPLE))
    assert "Main" in harness.census("--by", "module", SAMPLE)


def test_info_as_a_table():
    table = harness.run("info", SAMPLE).stdout
    assert "a snapshot, format 1" in table and "9.0.2, threaded, profiled" in table


def test_later_additions_are_passed_over(records, tmp_path):
    for record in records:
        if record.kind != b"WIND":
            # The sample lacks the last two of today's facts.
            newer = b"\0\0" if record.kind == b"FACT" else b""
            longer = [entry + newer + b"\x05more" for entry in snapshot_format.entries(record)]
            record.plain = b"".join(snapshot_format.number(len(entry)) + entry for entry in longer)
    records += [Record(b"note", 0, b"anything"), Record(b"LAYO", 0, b"\x05\x04new\x08")]
    (tmp_path / "heap").write_bytes(snapshot_format.write(records))
    assert harness.census(tmp_path / "heap") == harness.census(SAMPLE)


def test_a_newer_file_is_refused(records, tmp_path):
    assert "newer format version 2" in refusal(tmp_path / "heap", snapshot_format.write(records, 2))
    needed = snapshot_format.write([*records, Record(b"MUST", 0, b"")])
    assert "needs its record 'MUST'; upgrade" in refusal(tmp_path / "heap", needed)


def test_a_cut_file_is_called_that(tmp_path):
    data = SAMPLE.read_bytes()
    for size in (3, 12, 16, 40, len(data) // 2, len(data) - 16, len(data) - 1):
        assert "is cut short" in refusal(tmp_path / "heap", data[:size])


def test_any_changed_bit_is_noticed(tmp_path):
    data = SAMPLE.read_bytes()
    chance = random.Random(1)
    edges = [*range(8, 40, 3), *range(len(data) - 40, len(data), 3)]
    for at in edges + chance.sample(range(len(data)), 20):
        changed = data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :]
        message = refusal(tmp_path / "heap", changed, "info")
        assert "corrupt" in message or "cut short" in message or "newer" in message, at


def test_a_window_that_is_nonsense_under_a_right_checksum(records, tmp_path):
    for record in records:
        if record.kind == b"WIND":
            record.plain = bytes(8) + b"\x07"
    assert "a window cannot be decoded" in refusal(tmp_path / "heap", snapshot_format.write(records))


def test_an_incomplete_heap_stays_incomplete(records, tmp_path):
    names = snapshot_format.constructors(records)
    lost = snapshot_format.number(next(p for p, name in names.items() if name == "main:Main.Witness"))
    for record in records:
        if record.kind == b"INFO":
            kept = [entry for entry in snapshot_format.entries(record) if not entry.startswith(lost)]
            record.plain = b"".join(snapshot_format.number(len(entry)) + entry for entry in kept)
    (tmp_path / "heap").write_bytes(snapshot_format.write(records))
    before = harness.report("census", tmp_path / "heap", status=1)
    for command in ("snapshot", "snapshot --redact"):
        done = harness.run(*command.split(), tmp_path / "heap", "-o", tmp_path / "copy", status=1)
        assert "is incomplete" in done.stderr
        after = harness.report("census", tmp_path / "copy", status=1)
        assert not after["complete"] and after["entries"] == before["entries"]
        assert not harness.report("info", tmp_path / "copy")["complete"]


def test_options_that_need_a_program_are_refused_by_name(tmp_path):
    assert "--gc" in harness.run("census", "--gc", SAMPLE, status=2).stderr
    done = harness.run("snapshot", "--interval", 1, SAMPLE, "-o", tmp_path / "heap", status=2)
    assert "--interval" in done.stderr and not list(tmp_path.iterdir())
