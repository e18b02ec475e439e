"""No output replaces an input, and only a private file holds a heap's contents."""

import ctypes
import gzip
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import harness
import pytest

sys.path.insert(0, str(harness.ROOT / "tests/process"))
import attaching

SNAPSHOT = harness.ROOT / "tests/snapshot/version-1.snapshot"
WRITERS = [
    ["snapshot"],
    ["snapshot", "--redact"],
    *(["export", "--format", name] for name in ("folded", "html")),
    *(["census", "--format", name] for name in ("csv", "html", "prometheus")),
]
REFUSAL = "also an input"
SECRET = b"hunter2"


@pytest.fixture
def heap(tmp_path):
    """A copy of a snapshot, which must come through the test unchanged."""
    copy = Path(shutil.copy(SNAPSHOT, tmp_path / "heap.csv"))
    yield copy
    assert copy.read_bytes() == SNAPSHOT.read_bytes()


@pytest.mark.parametrize("writer", WRITERS, ids=" ".join)
def test_no_name_of_the_input_is_written(heap, writer):
    heap.with_name("soft").symlink_to(heap)
    os.link(heap, heap.with_name("hard"))
    with open(heap, "rb") as opened:
        for name in (heap, "./heap.csv", "soft", "hard", "/proc/self/fd/0"):
            assert REFUSAL in harness.run(*writer, heap, "-o", name, status=2, cwd=heap.parent, stdin=opened).stderr
        assert REFUSAL in harness.run(*writer, "-", "-o", heap, status=2, stdin=opened).stderr


@pytest.mark.parametrize("command", [*([*writer, "-o", "-"] for writer in WRITERS), ["info"], ["leaks"]], ids=" ".join)
def test_standard_output_is_not_added_to_the_input(heap, command):
    with open(heap, "ab") as opened:
        done = subprocess.run([harness.GHCDEBUG, *command, heap], stdout=opened, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and REFUSAL in done.stderr


def test_a_refused_output_comes_before_any_report(heap):
    os.link(heap, heap.with_name("hard.json"))
    assert harness.run("census", heap, "-o", heap.with_name("hard.json"), status=2).stdout == ""


@pytest.mark.parametrize(
    "arguments, status",
    [
        *((f"{' '.join(writer)} -o heap.csv", 2) for writer in WRITERS),
        ("snapshot --peak -o heap.csv", 2),
        ("sample --format folded -o heap.csv", 2),
        ("snapshot -o absent/heap", 1),
        ("snapshot -i 1s -o absent/heap", 1),
        ("duplicates --top 10001", 2),
        ("show --depth 501", 2),
        ("show --length 99999999", 2),
        ("show 0xZ", 2),
    ],
)
def test_a_refusal_starts_no_command(heap, arguments, status):
    harness.run(*arguments.split(), "--", "touch", "ran", heap, status=status, cwd=heap.parent)
    assert os.listdir(heap.parent) == [heap.name]


def test_the_binary_is_an_input(tmp_path):
    original = harness.build("Passwords")
    binary, data = Path(shutil.copy(original, tmp_path / "app")), tmp_path / "data.json"
    with harness.Debuggee(binary, "x", "+RTS", "-I0") as program:
        core = attaching.gcore(program)
        other = Path(shutil.copy(original, tmp_path / "other"))
        for arguments in (
            ["snapshot", program.socket, "-o", binary],
            ["snapshot", "--pid", program.pid, "-o", binary],
            ["census", program.socket, "--format", "prometheus", "-o", binary],
            ["sample", "--pid", program.pid, "--format", "folded", "-o", binary],
            ["snapshot", core, "-o", binary],
            ["snapshot", core, "-o", core],
            ["census", core, "--exe", other, "--format", "csv", "-o", other],
        ):
            assert REFUSAL in harness.run(*arguments, status=2).stderr
    data.write_text("[]")
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    for output in (binary, data):
        command = [harness.GHCDEBUG, "snapshot", "-o", output, "--", binary, data]
        with harness.started(*command, env={"GHC_DEBUG_SOCKET": tmp_path / "sock"}, **streams) as tool:
            assert any(REFUSAL in line for line in tool.stderr or [])
            tool.communicate()
    assert binary.read_bytes() == other.read_bytes() == original.read_bytes() and data.read_text() == "[]"


@pytest.mark.skipif(harness.sanitized(), reason="Python cannot load a library with ASan")
def test_the_library_protects_a_file_while_its_target_is_open(heap):
    library = ctypes.CDLL(str(harness.BUILD / "lib/libghcdebug.so"))
    target, census, sink = (ctypes.c_void_p() for _ in range(3))
    assert not library.ghcdebug_sink_open(bytes(heap), None, ctypes.byref(sink))
    assert not library.ghcdebug_target_open(bytes(heap), None, ctypes.byref(target))
    assert not library.ghcdebug_target_census(target, None, ctypes.byref(census))
    assert library.ghcdebug_sink_write(sink, ctypes.c_double(0), census)
    assert library.ghcdebug_target_snapshot(target, bytes(heap), None, None)
    library.ghcdebug_target_close(target)
    library.ghcdebug_sink_close(sink)
    assert not library.ghcdebug_output_check(bytes(heap))


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("ghc", harness.GHCS)
def test_an_export_quotes_the_heap_only_when_asked_and_then_in_private(ghc, tmp_path):
    files = [tmp_path / name for name in ("a.HTML", "a.htm", "a.Speedscope.json", "a.PB.gz", "a.folded")]
    outputs = [word for file in files for word in ("-o", file)]

    def plain(file):
        return gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()

    def quoting():
        return [file for file in files if SECRET in plain(file)]

    with harness.Debuggee(harness.build("Passwords", ghc), SECRET.decode()) as program:
        harness.run("export", program.socket, *outputs, umask=0o022)
        assert not quoting() and {mode(file) for file in files} == {0o644}
        assert all('"duplicates"' in file.read_text() for file in files[:2])
        harness.run("export", program.socket, "--interval", "0.1", "-o", files[0], umask=0o022)
        assert not quoting() and '"earlier"' in files[0].read_text()
        harness.run("export", program.socket, "--contents", *outputs, umask=0o022)
    # Since 9.6 a thread's label is in the heap, and so in every format.
    assert quoting() == (files if harness.series(ghc) >= 906 else files[:2])
    assert {mode(file) for file in files} == {0o600}


def test_a_snapshot_is_private_whoever_made_its_file(heap, tmp_path):
    for name in ("-", "/dev/stdout", tmp_path / "copy"):
        with open(tmp_path / "copy", "wb") as output:
            os.fchmod(output.fileno(), 0o644)
            subprocess.run([harness.GHCDEBUG, "snapshot", heap, "-o", name], stdout=output, check=True)
        assert mode(tmp_path / "copy") == 0o600
