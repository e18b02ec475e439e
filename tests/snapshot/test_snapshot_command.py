"""ghcdebug snapshot and ghcdebug info on a running program."""

import json
import resource
import signal
import subprocess
import sys
from pathlib import Path

import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
import secrets_debuggee


@pytest.fixture(scope="module")
def program():
    with secrets_debuggee.start() as debuggee:
        yield debuggee


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def series(program, folder, *options):
    command = ["snapshot", program.socket, "--format", "json", "-o", folder / "heap.snapshot"]
    return harness.started(harness.GHCDEBUG, *command, *options, stdout=subprocess.PIPE)


def test_the_file_is_private_small_and_described(program, tmp_path):
    path = tmp_path / "heap"
    path.write_text("an older file")
    written = harness.report("snapshot", program.socket, "-o", path)
    assert path.stat().st_mode & 0o777 == 0o600 and names(tmp_path) == ["heap"]
    assert written["file_size"] == path.stat().st_size <= written["size"] / 4
    census, info = harness.report("census", program.socket), harness.report("info", path)
    assert (info["count"], info["size"]) == (census["count"], census["size"])
    assert (info["origin"], info["taken_from"], info["pid"]) == ("snapshot", "stub", program.pid)


def test_info_on_a_program(program):
    info = harness.report("info", program.socket)
    assert (info["origin"], info["program"], info["ghc"]) == ("stub", "Secrets", harness.DEFAULT_GHC)
    assert info["block_size"] > 8 << 20 and "format_version" not in info


def test_through_pipes(program):
    command = [harness.GHCDEBUG, "snapshot", program.socket, "-o", "-"]
    with harness.started(*command, stdout=subprocess.PIPE) as writer:
        assert harness.census("-", stdin=writer.stdout) == harness.census(program.socket)
        assert writer.wait(harness.PATIENCE) == 0


def test_a_full_disk_leaves_the_older_file_and_nothing_else(program, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    (tmp_path / "heap").write_text("an older file")
    done = harness.run("snapshot", program.socket, "-o", tmp_path / "heap", status=1, preexec_fn=limit)
    assert "File too large" in done.stderr
    assert names(tmp_path) == ["heap"] and (tmp_path / "heap").read_text() == "an older file"
    assert "No space left" in harness.run("snapshot", program.socket, "-o", "/dev/full", status=1).stderr


def test_keep_spares_the_baseline_and_earlier_runs(program, tmp_path):
    options = ["--interval", 0.01, "--keep", 2, "-o", tmp_path / "heap.snapshot"]
    harness.run("snapshot", program.socket, "--samples", 5, *options)
    first = ["heap-0001.snapshot", "heap-0004.snapshot", "heap-0005.snapshot"]
    assert names(tmp_path) == first
    harness.run("snapshot", program.socket, "--samples", 4, *options)
    assert names(tmp_path) == [*first, "heap-0006.snapshot", "heap-0008.snapshot", "heap-0009.snapshot"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_series_with_whole_files(program, tmp_path, ending):
    with series(program, tmp_path, "--interval", 0.001) as command:
        command.stdout.readline()
        command.send_signal(ending)
        assert command.wait(harness.PATIENCE) == 0
    assert names(tmp_path)
    for path in tmp_path.iterdir():
        assert harness.report("info", path)["complete"]


def test_the_end_of_the_program_ends_a_series(tmp_path):
    with secrets_debuggee.start() as ending, series(ending, tmp_path, "--interval", 3600) as command:
        assert json.loads(command.stdout.readline())["path"].endswith("heap-0001.snapshot")
        assert ending.finish() == 0
        assert command.wait(harness.PATIENCE) == 0


@pytest.mark.parametrize("to_the_end", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_series_tells_of_each_refusal_and_gives_up(tmp_path, to_the_end):
    program = harness.build("Service")
    with harness.Debuggee(program, "+RTS", "-N2", "-A32m", "-I0", "-qm") as service:
        options = ["--interval", 0.05, "--samples", 1000, "--timeout", 1, "--max-pause", 0.1]
        command = [harness.GHCDEBUG, "snapshot", service.socket, "-o", tmp_path / "heap", *options]
        with harness.started(*command, stderr=subprocess.PIPE, text=True) as series:
            assert series.stderr
            while "wrote" not in series.stderr.readline():
                assert series.poll() is None
            service.ask("spin")
            assert any("skipped a sample" in line for line in series.stderr)
            assert not to_the_end or series.wait(harness.PATIENCE) == 1


@pytest.mark.parametrize(
    "options, named",
    [
        ([], "-o FILE"),
        (["--keep", 2, "-o", "heap"], "--keep needs --interval"),
        (["--interval", 1, "--keep", 0, "-o", "heap"], "--keep"),
        (["--interval", 1, "-o", "-"], "-o -"),
    ],
)
def test_wrong_usage(program, tmp_path, options, named):
    assert named in harness.run("snapshot", program.socket, *options, status=2, cwd=tmp_path).stderr
    assert not names(tmp_path)
