"""Finding the program: its facts, its files, and the refusals."""

import os
import shutil
import subprocess
from pathlib import Path

import attaching
import harness
import pytest
from attaching import ITEM, ITEMS, busy


def test_facts():
    with busy("idle") as program:
        sample = harness.report("census", "--pid", program.pid)
        rss = 1024 * int(attaching.thread_fields(program.pid, "VmRSS").pop())
        assert sample["pid"] == program.pid and sample["pause"] > 0
        assert sample["size"] < sample["rss"] and 0.5 < sample["rss"] / rss < 2


def test_a_binary_that_was_deleted(tmp_path):
    copy = Path(shutil.copy(attaching.busy_program(), tmp_path))
    with harness.Debuggee(copy, "idle", ITEMS) as program:
        copy.unlink()
        shutil.copy("/bin/true", copy)
        assert harness.census("--pid", program.pid)[ITEM]["count"] == ITEMS


def test_in_other_namespaces(tmp_path):
    attaching.needs_namespaces()
    script = 'mount -t tmpfs none "$1" && cp "$2" "$1/boxed" && exec "$1/boxed" mutate "$3"'
    box = ["-mpnif", "--kill-child", "--mount-proc", "sh", "-c", script, "sh", tmp_path]
    with harness.Debuggee(Path("unshare"), *box, attaching.busy_program(), ITEMS) as outer:
        pid = int(subprocess.run(["pgrep", "-P", str(outer.pid)], check=True, capture_output=True).stdout)
        assert not (tmp_path / "boxed").exists()
        assert harness.census("--pid", pid)[ITEM]["count"] == pytest.approx(ITEMS, abs=2)
        [listed] = [found for found in harness.report("list")["programs"] if found["pid"] == pid]
        assert (listed["name"], listed["ghc"]) == ("boxed", harness.DEFAULT_GHC)


def test_under_a_limit_on_address_space():
    limit = 'ulimit -v 2000000 && exec "$@"'
    with harness.Debuggee(Path("sh"), "-c", limit, "sh", attaching.busy_program(), "idle", ITEMS) as program:
        assert harness.census("--pid", program.pid)[ITEM]["count"] == ITEMS


@pytest.mark.parametrize(
    "claimed, words", [("7.8.4", "GHC 7.8 is not known"), ("x.y.z", "does not say"), ("9.6.6", "not laid out as")]
)
def test_an_unknown_version_or_layout_is_refused(tmp_path, claimed, words):
    if harness.DEFAULT_GHC != "9.0.2":
        pytest.skip("alters a program built with GHC 9.0.2")
    altered = tmp_path / "altered"
    altered.write_bytes(attaching.busy_program().read_bytes().replace(b"9.0.2\0", claimed.encode() + b"\0"))
    altered.chmod(0o755)
    with harness.Debuggee(altered, "idle", ITEMS) as program:
        done = harness.run("census", "--timeout", 1, "--pid", program.pid, status=1)
        assert words in done.stderr and "ghcdebug-stub" in done.stderr and not done.stdout
        assert program.finish() == 0


def test_a_denied_attach_says_what_it_takes():
    if os.geteuid():
        pytest.skip("needs root, to be another user")
    with busy("idle") as program, open(harness.GHCDEBUG, "rb") as tool:
        done = subprocess.run(
            [f"/proc/self/fd/{tool.fileno()}", "census", "--pid", str(program.pid)],
            pass_fds=[tool.fileno()],
            user=65534,
            cwd="/",
            env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 1
        assert "belongs to user 0" in done.stderr and "CAP_SYS_PTRACE" in done.stderr


def test_another_tracer_is_named():
    with busy("idle") as program:
        gdb = ["gdb", "-nx", "-q", "-readnever", "-iex", "set debuginfod enabled off", "-p", program.pid]
        with harness.started(*gdb, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as other:
            harness.wait_until(lambda: attaching.thread_fields(program.pid, "TracerPid") == {str(other.pid)})
            done = harness.run("census", "--timeout", 0.1, "--pid", program.pid, status=1)
            assert f"already traced, by {other.pid}" in done.stderr


def test_a_thread_id_points_to_its_process():
    with busy("idle") as program:
        thread = max(set(map(int, os.listdir(f"/proc/{program.pid}/task"))) - {program.pid})
        assert f"--pid {program.pid}" in harness.run("census", "--pid", thread, status=2).stderr


@pytest.mark.parametrize("option", [["--gc"], ["--exe", "x"], ["--process", "x"]])
def test_options_that_do_not_apply_are_refused(option):
    with busy("idle") as program:
        assert option[0] in harness.run("census", *option, "--pid", program.pid, status=2).stderr
