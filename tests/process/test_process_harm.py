"""Whatever becomes of the client, and whatever the program is doing, it comes to no harm."""

import contextlib
import os
import resource
import select
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path

import attaching
import harness
import pytest
from attaching import ITEM, ITEMS, busy, is_traced, thread_fields

CALLS = ["epoll_wait", "read", "recv", "sigtimedwait"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def is_stopped(pid):
    return "t" in thread_fields(pid, "State")


def series(program, *options, **streams):
    command = [harness.CENSUS, "--interval", 0.02, "--format", "json", *options, "--pid", program.pid]
    return harness.started(*command, **{"stdout": subprocess.DEVNULL, **streams})


def suspend_during_a_stop(client, program):
    def caught():
        client.send_signal(signal.SIGCONT)
        harness.wait_until(lambda: any(is_traced(program.pid) for _ in range(50)))
        attaching.suspend(client.pid)
        return is_stopped(program.pid)

    harness.wait_until(caught)


@contextlib.contextmanager
def slowly_read_snapshot(program, *options):
    """The snapshot is larger than a pipe, so the program is still held when its first byte comes."""
    command = [harness.GHCDEBUG, "snapshot", "--pause", *options, "--pid", program.pid, "-o", "-"]
    with harness.started(*command, **PIPES) as client:
        select.select([client.stdout], [], [], harness.PATIENCE)
        yield client


@pytest.mark.parametrize("options", [[], ["--pause", "--max-pause", 0.5]])
def test_a_suspended_client_holds_the_program_no_longer_than_the_bound(options):
    with busy("mutate", "-A64m") as program, series(program, *options, **PIPES, text=True) as client:
        suspend_during_a_stop(client, program)
        harness.wait_until(lambda: not is_traced(program.pid), timeout=20)
        attaching.assert_works_on(program)
        client.send_signal(signal.SIGCONT)
        for _ in range(2):
            for sample in attaching.samples(client.stdout.readline()):
                assert attaching.count_in(sample) == pytest.approx(ITEMS, rel=0.01)


def test_a_suspended_sampler_holds_no_thread():
    with busy("mutate") as program:
        command = [harness.GHCDEBUG, "sample", "--rate", 1000, "--pid", program.pid]
        with harness.started(*command, stdout=subprocess.DEVNULL, cwd=program.folder) as client:
            suspend_during_a_stop(client, program)
            harness.wait_until(lambda: not is_traced(program.pid), timeout=20)
            attaching.assert_works_on(program)


@pytest.mark.parametrize("tracer_signal", [None, signal.SIGKILL, signal.SIGSTOP])
def test_a_stop_that_ends_early_gives_no_heap(tracer_signal):
    bound = 1000 if tracer_signal == signal.SIGKILL else 1.5
    with busy("idle", items=200_000) as program:
        with slowly_read_snapshot(program, "--max-pause", bound, "--threads", 1) as client:
            for tracer in set(map(int, thread_fields(program.pid, "TracerPid"))) - {0}:
                assert os.getsid(tracer) == tracer
                if tracer_signal:
                    os.kill(tracer, tracer_signal)
            assert program.ask("", timeout=20) == "0"
            errors = client.communicate()[1].decode()
            assert client.returncode == 1 and "was let go" in errors
            assert tracer_signal or "--max-pause" in errors


def waiting(milliseconds, mode="once"):
    program = harness.Debuggee(harness.build("Waits", stub=False), milliseconds, mode)
    if mode == "once":
        tasks = Path(f"/proc/{program.pid}/task")
        recvfrom_sigtimedwait_read = {"207", "137", "63"} if os.uname().machine == "aarch64" else {"45", "128", "0"}
        calls = lambda: {path.read_text().split()[0] for path in tasks.glob("*/syscall")}
        harness.wait_until(lambda: calls() >= recvfrom_sigtimedwait_read)
    return program


def outcomes(program, timeout=harness.PATIENCE):
    return sorted(program.read_line(timeout) for _ in CALLS)


def has_spoken(program):
    return bool(select.select([program.process.stdout], [], [], 0)[0])


@pytest.mark.parametrize("milliseconds", [-1, 600_000])
def test_a_blocking_call_is_ended_by_a_signal_and_not_by_a_census(milliseconds):
    with waiting(milliseconds) as program:
        for options in ["", "--pause", "--interval 0.01 --samples 3"]:
            harness.run("census", "--format", "json", *options.split(), "--pid", program.pid)
        assert not has_spoken(program) and not is_traced(program.pid)
        with series(program, stdout=subprocess.PIPE) as client:
            client.stdout.readline()
            program.tell("")
            assert outcomes(program) == [f"{call} interrupted" for call in CALLS]


def test_a_timeout_expires_however_many_samples_are_taken():
    with waiting(1500) as program, series(program) as client:
        assert outcomes(program, timeout=30) == [f"{call} timeout" for call in CALLS]
        assert client.poll() is None


@pytest.mark.skipif(os.uname().machine == "aarch64", reason="a limit: see docs/reference/attach.md")
def test_no_call_fails_that_is_caught_on_its_way_in_or_out():
    with waiting(1, "again") as program:
        harness.run("census", "--format", "json", "--interval", 0.001, "--samples", 40, "--pid", program.pid)
        harness.run("sample", "--rate", 1000, "--duration", 0.5, "--pid", program.pid, cwd=program.folder)
        for _ in range(5):
            with series(program):
                harness.wait_until(lambda: is_traced(program.pid))
            harness.wait_until(lambda: not is_traced(program.pid))
        assert not has_spoken(program)


def test_an_idle_program_is_not_woken_into_a_collection():
    with busy("idle", "-S", "-I0.01") as program:
        collections = lambda: program.errors().count("(Gen:  1)")
        harness.wait_until(collections)
        harness.run("census", "--format", "json", "--interval", 0.1, "--samples", 2, "--pid", program.pid)
        before = collections()
        harness.run("census", "--format", "json", "--interval", 0.1, "--samples", 5, "--pid", program.pid)
        assert collections() == before


def test_a_threaded_program_that_calls_exec_leaves_nothing_behind():
    program_path = attaching.busy_program()
    with harness.Debuggee(program_path, "become", ITEMS, env={"BUSY": str(program_path)}, ready=None) as program:
        harness.wait_until(lambda: len(os.listdir(f"/proc/{program.pid}/task")) > 1)
        with series(program, "--interval", 0.001, stdout=subprocess.PIPE, text=True) as client:
            client.stdout.readline()
            program.tell("")
            next(line for line in client.stdout if ITEM in line)
            assert not thread_fields(program.pid, "State") & {"Z", "X"}
            assert program.finish() == 0 and client.wait() == 0


def test_a_copy_that_does_not_fit_is_refused(tmp_path):
    attaching.needs_namespaces()

    def census_in_tmpfs(size, program):
        script = f'mount -t tmpfs -o size={size} none "$0" && exec "$@" --tmpdir "$0"'
        command = ["unshare", "-m", "sh", "-c", script, tmp_path, harness.CENSUS, "--pid", str(program.pid)]
        return subprocess.run(command, capture_output=True, text=True)

    with busy("idle", items=200_000) as program:
        refused, done = census_in_tmpfs("20m", program), census_in_tmpfs("200m", program)
        assert refused.returncode == 1 and "can spare only 10.0 MiB of memory" in refused.stderr
        assert done.returncode == 0 and ITEM in done.stdout and "takes memory" in done.stderr


def test_list_does_not_take_a_lack_of_descriptors_for_a_lack_of_programs():
    done = harness.run("list", status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (5, 5)))
    assert "ulimit -n" in done.stderr


@pytest.mark.parametrize("kind", ["pid", "command", "stub", "listen", "snapshot", "core"])
def test_too_few_descriptors_are_named_as_the_cause(kind):
    with contextlib.ExitStack() as stack:
        if kind in ("stub", "listen"):
            program = stack.enter_context(harness.Debuggee(harness.build("Shop")))
            harness.wait_until(program.socket.exists)
        else:
            program = stack.enter_context(busy("idle"))
        saved = program.folder / "heap"
        if kind == "snapshot":
            harness.run("snapshot", "--pid", program.pid, "-o", saved)
        targets: dict[str, Callable[[], list[object]]] = {
            "pid": lambda: ["--pid", program.pid],
            "command": lambda: ["--", "sh", "-c", f'sleep 0.3 | "$0" idle {ITEMS}', program.program],
            "stub": lambda: [program.socket],
            "listen": lambda: ["--interval", 1, "--samples", 1, "--listen", "127.0.0.1:0", program.socket],
            "snapshot": lambda: [saved],
            "core": lambda: [attaching.gcore(program)],
        }
        target = targets[kind]()
        for limit in range(5, 64):
            restrict = lambda limit=limit: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
            done = harness.run("census", *target, status=None, preexec_fn=restrict, cwd=program.folder)
            if "Too many open files" not in done.stderr:
                break
            assert done.returncode == 1 and "ulimit -n" in done.stderr
        assert done.returncode == 0 or "before a Haskell process" in done.stderr, (limit, done.stderr)
