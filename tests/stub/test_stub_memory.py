"""The frozen copy never costs the program its life."""

import contextlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
from stub_wire import Client, assert_census_works, assert_unharmed, copies


@contextlib.contextmanager
def service_with_limit(folder: Path, kind: str):
    """The service in a mount namespace where its memory, by the kernel's files, has a limit that
    the function which is yielded sets. Nothing enforces it."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    files = {"v1": ("memory.limit_in_bytes", "memory.usage_in_bytes"), "v2": ("memory.max", "memory.current")}
    limit, usage = files.get(kind, ("unused", "unused"))
    (folder / "cgroup").write_text("4:memory:/\n" if kind == "v1" else "0::/\n")
    (folder / "mountinfo").write_text(f"1 1 0:1 / {folder} rw - cgroup{'2' * (kind == 'v2')} none rw,memory\n")
    (folder / usage).write_text("0\n")

    def set_headroom(mebibytes: int) -> None:
        host = mebibytes if kind == "host" else 1 << 20
        for name, text in [(limit, f"{mebibytes << 20:20}\n"), ("meminfo", f"MemAvailable: {host << 10:20} kB\n")]:
            fd = os.open(folder / name, os.O_WRONLY | os.O_CREAT)
            os.write(fd, text.encode())
            os.close(fd)

    set_headroom(1000)
    binds = [(folder / "meminfo", "/proc/meminfo"), *((folder / n, f"/proc/$$/{n}") for n in ("cgroup", "mountinfo"))]
    script = "".join(f"mount --bind {ours} {theirs} && " for ours, theirs in binds) + 'exec "$0"'
    with harness.Debuggee(Path("unshare"), "-rm", "sh", "-c", script, harness.build("Service")) as program:
        yield program, set_headroom


@pytest.mark.parametrize("kind", ["v1", "v2", "host"])
def test_without_headroom_there_is_no_copy(tmp_path, kind):
    with service_with_limit(tmp_path, kind) as (program, set_headroom), Client(program.socket) as client:
        program.ask("fill 64")
        assert not client.freeze()["held"]
        set_headroom(10)
        harness.wait_until(lambda: not copies(program))
        assert "copy was dropped" in client.call("read", ranges=[[0, 1]])["message"]
        client.call("release")

        set_headroom(80)
        assert client.freeze()["held"] and not copies(program)
        client.call("release")
        done = harness.run("census", program.socket)
        assert "holding the program" in done.stderr and "only 80 MiB" in done.stderr
        assert "main:Main.Account" in done.stdout
        assert_unharmed(program)


def test_a_hold_that_nobody_asked_for_ends_by_itself(tmp_path):
    with service_with_limit(tmp_path, "v2") as (program, set_headroom), Client(program.socket) as client:
        set_headroom(10)
        assert client.freeze()["held"]
        assert program.ask("transfers") == "0"
        message = client.call("read", ranges=[[0, 1]])["message"]
        assert "after 2000 ms" in message and "--max-pause" in message
        assert_unharmed(program)


def test_a_slow_reader_of_a_snapshot_does_not_hold_the_program(tmp_path):
    with service_with_limit(tmp_path, "v2") as (program, set_headroom):
        set_headroom(10)
        command = [harness.GHCDEBUG, "snapshot", "--max-pause", "1h", program.socket, "-o", "-"]
        with harness.started(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0, pipesize=4096) as client:
            assert client.stdout and client.stderr
            start = client.stdout.read(1)
            assert program.ask("transfers", timeout=30) == "0" and client.poll() is None
            (tmp_path / "heap").write_bytes(start + client.stdout.read())
            assert b"holding the program" in client.stderr.read() and client.wait() == 0
        assert_census_works(tmp_path / "heap")
        assert_unharmed(program)


@pytest.fixture
def cgroup():
    """A v1 memory cgroup inside our own, with a limit of 512 MiB that the kernel enforces."""
    own = re.search(r":memory:(.*)", Path("/proc/self/cgroup").read_text())
    if not own:
        pytest.skip("needs the memory controller of cgroup v1")
    folder = Path(f"/sys/fs/cgroup/memory{own[1]}/ghcdebug-test-{os.getpid()}")
    try:
        folder.mkdir()
    except OSError:
        pytest.skip("needs the right to make a cgroup")
    try:
        (folder / "memory.limit_in_bytes").write_text("512M")
        (folder / "memory.swappiness").write_text("0")
        yield folder
    finally:
        harness.wait_until(lambda: not (folder / "cgroup.procs").read_text())
        folder.rmdir()


# Not for every run, as it changes the host.
@pytest.mark.slow
def test_under_an_enforced_limit_the_oom_killer_never_runs(cgroup):
    enter = f'echo $$ >{cgroup}/cgroup.procs && exec "$0"'
    with harness.Debuggee(Path("sh"), "-c", enter, harness.build("Service")) as program:
        program.ask("fill 150")
        with Client(program.socket) as client:
            assert not client.freeze()["held"]
            # With the copy, these two would take 550 MiB.
            program.ask("rewrite")
            program.ask("fill 250")
            assert "copy was dropped" in client.call("read", ranges=[[0, 1]])["message"]
        assert "holding the program" in harness.run("census", program.socket).stderr
        assert_unharmed(program)
    assert "oom_kill 0\n" in (cgroup / "memory.oom_control").read_text()


def test_a_watch_near_the_limit_makes_no_copy(tmp_path):
    with service_with_limit(tmp_path, "v2") as (program, set_limit):
        program.ask("fill 32")
        command = [harness.GHCDEBUG, "snapshot", program.socket, "--when", "rss=80%", "-o", tmp_path / "heap"]
        rss = harness.report("census", program.socket)["rss"] >> 20
        with harness.started(*command, stderr=subprocess.PIPE, text=True) as watch:
            assert watch.stderr and "watching" in watch.stderr.readline()
            assert Path(f"/proc/{watch.pid}/oom_score_adj").read_text() == "1000\n"
            set_limit(rss * 10 // 9)
            assert "holding the program" in watch.communicate()[1] and watch.returncode == 0
        assert harness.report("info", tmp_path / "heap")["complete"]
        assert_unharmed(program)


def test_a_watch_leaves_the_last_memory_to_the_program(tmp_path):
    with service_with_limit(tmp_path, "host") as (program, set_headroom):
        set_headroom(20)
        script = f'mount --bind {tmp_path}/meminfo /proc/meminfo && exec "$@"'
        command = [harness.GHCDEBUG, "snapshot", program.socket, "--when", "rss=1k", "-o", tmp_path / "heap"]
        with harness.started("unshare", "-rm", "sh", "-c", script, "sh", *command, stderr=subprocess.PIPE, text=True) as watch:
            assert watch.stderr and "only 20.0 MiB" in watch.stderr.readline() + watch.stderr.readline()
            assert not (tmp_path / "heap").exists()
            set_headroom(1000)
            assert watch.wait(harness.PATIENCE) == 0


def test_the_end_lingers_for_a_bounded_time():
    with harness.Debuggee(harness.build("Service")) as program, Client(program.socket) as client:
        assert "roots" in client.call("freeze", linger=True, max_pause_ms=1500)
        start = time.monotonic()
        assert program.finish() == 0
        assert time.monotonic() - start >= 1.5
