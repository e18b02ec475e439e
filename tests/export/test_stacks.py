"""Weighted stacks come out of the real readers as they went in."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))
import readers
from readers import HOSTILE_NAMES

ADDED = [
    (5_000_000_000, 3, ["main"]),
    (48, 2, ["main", "go", "go"]),
    (16, 1, ["main", "go", "go"]),
    (7, 5, []),
    *((100 + index, 1, ["main", name, "leaf"]) for index, name in enumerate(HOSTILE_NAMES)),
]
WEIGHTS = {
    ("main",): 5_000_000_000,
    ("main", "go", "go"): 64,
    ("(unknown)",): 7,
    **{("main", name, "leaf"): 100 + index for index, name in enumerate(HOSTILE_NAMES)},
}
COUNTS = {**dict.fromkeys(WEIGHTS, 1), ("main",): 3, ("main", "go", "go"): 3, ("(unknown)",): 5}
LOCATIONS = {"go": "src/Main.hs:12:5-20", "leaf": "a:b/Leaf.hs:(7,1)-(9,2)", "main": "<nowhere>"}


def write(kind, file, added=ADDED):
    lines = (
        readers.line([weight, count, *(field for name in names for field in (name, LOCATIONS.get(name, "")))])
        for weight, count, names in added
    )
    subprocess.run([readers.WRITER, kind, file], input=b"".join(lines), check=True)
    return file


@pytest.mark.parametrize("kind, unit", [("heap", "bytes"), ("time", "nanoseconds")])
def test_speedscope(chromium, tmp_path, kind, unit):
    file = write(kind, tmp_path / "a.speedscope.json")
    assert readers.speedscope(chromium, file) == [(unit, WEIGHTS), ("none", COUNTS)]
    written = json.loads(file.read_text(encoding="utf-8"))
    assert [profile["type"] for profile in written["profiles"]] == ["sampled", "sampled"]
    assert {"name": "leaf", "file": "a:b/Leaf.hs", "line": 7} in written["shared"]["frames"]


@pytest.mark.parametrize(
    "kind, weight, unit, count",
    [("heap", "inuse_space", "B", "inuse_objects"), ("time", "cpu", "ns", "samples")],
)
def test_pprof(tmp_path, kind, weight, unit, count):
    file = write(kind, tmp_path / "a.pb.gz")
    assert readers.pprof_stacks(file, weight, unit) == WEIGHTS
    assert readers.pprof_stacks(file, count, "count") == COUNTS
    top = readers.pprof(file, "-top", "-lines", "-nodefraction=0")
    assert f"Type: {weight}" in top and "go src/Main.hs:12" in top


@pytest.mark.parametrize("kind, values", [("heap", WEIGHTS), ("time", COUNTS)])
def test_folded(chromium, tmp_path, kind, values):
    file = write(kind, tmp_path / "a.folded")
    expected = {tuple(name.replace(";", "\\x3b") for name in stack): n for stack, n in values.items()}
    assert readers.speedscope(chromium, file) == [("none", expected)]


def test_control_characters_and_bad_bytes_stay_text(tmp_path):
    added = [(8, 1, [b"two\nlines\x1b[2J\xff"])]
    expected = {("two\\x0alines\\x1b[2J\ufffd",): 8}
    assert readers.folded(write("heap", tmp_path / "a.folded", added)) == expected
    assert readers.pprof_stacks(write("heap", tmp_path / "a.pb.gz", added), "inuse_space", "B") == expected


def test_no_stacks_at_all(tmp_path):
    assert readers.pprof_stacks(write("time", tmp_path / "a.pb.gz", []), "cpu", "ns") == {}
    assert readers.folded(write("time", tmp_path / "a.folded", [])) == {}
    written = json.loads(write("time", tmp_path / "a.speedscope.json", []).read_text())
    assert written["profiles"][0]["samples"] == []
