"""A client on either processor reads the other's stub, snapshot and core. `run` runs these."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import exactness
import harness
import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "process"))
import attaching

EMULATE = Path(__file__).with_name("emulate")
WORK = harness.ROOT / "build-aarch64"
CLIENT = WORK / "client/ghcdebug"


def emulated(program, folder):
    wrapper = folder / program.name
    wrapper.write_text(f'#!/bin/sh\nexec "{EMULATE}" user "{program}" "$@"\n')
    wrapper.chmod(0o755)
    return wrapper


@pytest.fixture
def arm_programs(monkeypatch, tmp_path):
    home = subprocess.run([EMULATE, "home"], check=True, capture_output=True, text=True).stdout.strip()
    build = harness.build
    monkeypatch.setattr(harness, "CACHE", WORK / "debuggees")
    monkeypatch.setattr(harness, "compiler", lambda ghc: f"{home}/{ghc}/bin/ghc")
    monkeypatch.setattr(harness, "build", lambda *given: emulated(build(*given), tmp_path))


def check_both_ways(edges, target, architecture, monkeypatch, tmp_path):
    """Each client reads the target, and the snapshot that either has taken of it."""
    clients = [harness.GHCDEBUG, emulated(CLIENT, tmp_path)]
    for writer in clients:
        monkeypatch.setattr(harness, "GHCDEBUG", writer)
        edges.check(harness.census(target))
        harness.run("snapshot", target, "-o", tmp_path / "heap")
        for reader in clients:
            monkeypatch.setattr(harness, "GHCDEBUG", reader)
            edges.check(harness.census(tmp_path / "heap"))
            assert harness.report("info", tmp_path / "heap")["architecture"] == architecture
        (tmp_path / "heap").unlink()


def test_a_stub_on_aarch64(arm_programs, monkeypatch, tmp_path):
    with exactness.start("9.6.6") as edges:
        check_both_ways(edges, edges.socket, "aarch64", monkeypatch, tmp_path)
        names = harness.run("threads", edges.socket).stdout
        assert "GHC.Event.Manager.step" in names and "$x" not in names


def test_a_stub_on_x86_64(monkeypatch, tmp_path):
    with exactness.start() as edges:
        check_both_ways(edges, edges.socket, "x86-64", monkeypatch, tmp_path)


def test_a_core_of_x86_64(monkeypatch, tmp_path):
    with exactness.start() as edges:
        check_both_ways(edges, attaching.kernel_core(edges), "x86-64", monkeypatch, tmp_path)


def leave_cores(folder):
    """In the emulated machine: cores, and beside each its census there."""
    for mode in ["threaded", "non-threaded"]:
        with exactness.start("9.6.6", *exactness.MODES[mode]) as edges:
            entries = harness.census(shutil.copy(attaching.kernel_core(edges), folder / mode))
            edges.check(entries)
            (folder / f"{mode}.json").write_text(json.dumps(entries))
    for mode in ["idle", "spin"]:
        with attaching.busy(mode, flags=attaching.PLAIN) as program:
            # On its way to sleep it is inside the runtime, and such a core rightly gets a notice.
            if mode == "idle":
                harness.wait_until(lambda: set(attaching.thread_fields(program.pid, "State")) == {"S"})
            entries = harness.census(shutil.copy(attaching.kernel_core(program), folder / mode))
            assert entries[attaching.ITEM]["count"] == attaching.ITEMS
            (folder / f"{mode}.json").write_text(json.dumps(entries))


@pytest.mark.parametrize("pages", ["4k", "16k"])
def test_cores_of_aarch64(pages):
    folder = WORK / "cores"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    subprocess.run([EMULATE.with_name("run"), "--in", pages, __file__, folder], check=True)
    censuses = list(folder.glob("*.json"))
    assert len(censuses) == 4
    for expected in censuses:
        assert harness.census(expected.with_suffix("")) == json.loads(expected.read_text())
        assert harness.run("census", expected.with_suffix("")).stderr == ""


if __name__ == "__main__":
    leave_cores(Path(sys.argv[1]))
