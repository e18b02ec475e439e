"""Whatever a client does, the program goes on, and its books still balance."""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
from stub_wire import (ACCOUNTS, DYNAMIC, KNOCK, RUNTIMES, SINGLE, THREADED, Client, assert_census_works,
                       assert_unharmed, copies, failure, frame, library_client, service)

MODES = ["copy", "hold"]
every_runtime = pytest.mark.parametrize(("ghc", "flags"), RUNTIMES, ids="".join)
every_threaded = pytest.mark.parametrize(
    ("ghc", "flags"), [one for one in RUNTIMES if one[1] != SINGLE], ids="".join
)


def samples(*arguments: object) -> list[dict[str, int]]:
    lines = harness.run("census", "--format", "json", "--interval", 0.001, *arguments).stdout
    taken = [json.loads(line) for line in lines.splitlines()]
    assert all(sample["complete"] for sample in taken)
    return [{entry["key"]: entry["count"] for entry in sample["entries"]} for sample in taken]


@pytest.mark.parametrize("ghc", harness.GHCS)
def test_100_censuses_of_a_map_that_threads_mutate(ghc):
    with service(ghc=ghc) as program:
        program.ask("work 4")
        before = int(program.ask("transfers"))
        counts = samples("--samples", 100, program.socket)
        assert len(counts) == 100 and int(program.ask("transfers")) > before
        for count in counts:
            (nodes,) = [n for key, n in count.items() if key.endswith("Map.Internal.Bin")]
            assert count["main:Main.Account"] == ACCOUNTS
            # A transfer that is under way has made new copies of two paths.
            assert ACCOUNTS <= nodes <= ACCOUNTS + 100
        assert_unharmed(program)


@every_runtime
@pytest.mark.parametrize("options", [[], ["--pause"], ["--gc"]], ids="".join)
def test_a_busy_program_with_the_nonmoving_collector(ghc, flags, options):
    with service("+RTS", "--nonmoving-gc", ghc=ghc, flags=flags) as program:
        for command in ["cache 70", *["collect"] * 3, "cache 7", "work 2"]:
            program.ask(command)
        for count in samples("--samples", 4, *options, program.socket):
            assert count["main:Main.Cached"] == 77
            assert count["main:Main.Account"] == ACCOUNTS and count["TSO"] >= 3
        assert_unharmed(program)


@pytest.mark.parametrize("ghc", harness.GHCS)
def test_a_shared_runtime_that_patchelf_has_rewritten(ghc, tmp_path):
    linked = subprocess.check_output(["ldd", harness.build("Service", ghc, DYNAMIC)], text=True)
    runtime = next(word for word in linked.split() if "/libHSrts" in word)
    patched = shutil.copy(runtime, tmp_path)
    subprocess.run(["patchelf", "--add-rpath", "/long" * 100, patched], check=True)
    with service("+RTS", "--nonmoving-gc", ghc=ghc, flags=DYNAMIC, LD_PRELOAD=patched) as program:
        assert patched in Path(f"/proc/{program.pid}/maps").read_text()
        for command in ["cache 70", *["collect"] * 3, "cache 7"]:
            program.ask(command)
        for target in ([str(program.socket)], ["--pid", str(program.pid)]):
            assert samples("--samples", 1, *target)[0]["main:Main.Cached"] == 77
        assert_unharmed(program)


def cuts(mode: str) -> list[bytes]:
    """A conversation that ends at each step, and in the middle of each."""
    requests: list[dict[str, object]] = [
        {"op": "hello", "version": 1},
        {"op": "modules"},
        {"op": "freeze", "hold": mode == "hold"},
        {"op": "read", "ranges": [[0x4200000000, 4096]]},
        {"op": "read", "ranges": [[0x4200000000, 1 << 20]] * 8},
        {"op": "release"},
        {"op": "resume"},
    ]
    steps = [KNOCK, *(frame({"id": n, **request}) for n, request in enumerate(requests))]
    return [b"".join(steps[:n]) + step[:size] for n, step in enumerate(steps) for size in (2, 6, None)]


def wait_for_freeze(client: Client, cut: bytes) -> None:
    if b"hold\xc2" in cut or b"hold\xc3" in cut:
        client.input.read(14)
        while client.receive()["id"] != 2:
            pass


@pytest.mark.parametrize("flags", [THREADED, SINGLE], ids="".join)
@pytest.mark.parametrize("mode", MODES)
def test_a_client_that_goes_at_any_step(mode, flags):
    with service(flags=flags, GHC_DEBUG_LEASE="3600") as program:
        for cut in cuts(mode):
            for patient in (False, True):
                with Client(program.socket, greet=False) as client:
                    client.socket.sendall(cut)
                    if patient:
                        wait_for_freeze(client, cut)
                assert program.ask("transfers") == "0"
                harness.wait_until(lambda: not copies(program))
        assert_census_works(program.socket)
        assert_unharmed(program)


@pytest.mark.parametrize("flags", [THREADED, SINGLE], ids="".join)
@pytest.mark.parametrize("mode", MODES)
def test_a_client_that_falls_silent_at_any_step(mode, flags):
    with service(flags=flags, GHC_DEBUG_LEASE="0.05") as program, contextlib.ExitStack() as silent:
        for cut in cuts(mode):
            client = silent.enter_context(Client(program.socket, greet=False))
            client.socket.sendall(cut)
            wait_for_freeze(client, cut)
            assert program.ask("transfers") == "0"
            harness.wait_until(lambda: not copies(program))
        assert_unharmed(program)


@pytest.mark.parametrize("mode", MODES)
def test_a_killed_client(mode):
    with service(GHC_DEBUG_LEASE="3600") as program, library_client(program, mode) as client:
        assert client.ask("freeze") == "0"
        assert len(copies(program)) == (mode == "copy")
        client.process.kill()
        assert_unharmed(program)


@pytest.mark.parametrize("mode", MODES)
def test_the_lease_outlasts_an_idle_client_but_not_a_stopped_one(mode):
    with service(GHC_DEBUG_LEASE="2") as program, library_client(program, mode) as client:
        client.ask("freeze")
        time.sleep(2.5)
        assert client.ask("accounts") == str(ACCOUNTS)
        client.ask("close")
        client.ask("freeze")
        client.process.send_signal(signal.SIGSTOP)
        assert program.ask("transfers") == "0"
        harness.wait_until(lambda: not copies(program))
        client.process.send_signal(signal.SIGCONT)
        assert "stopped or silent" in client.ask("accounts")
        client.ask("close")
        client.ask("freeze")
        assert client.ask("accounts") == str(ACCOUNTS) and client.finish() == 0
        assert_unharmed(program)


def test_a_target_outlives_a_cancellation():
    with service(GHC_DEBUG_LEASE="3600") as program, library_client(program, "hold") as client:
        client.ask("freeze")
        client.ask("cancel")
        assert client.ask("accounts").startswith("error 6")
        client.ask("close")
        assert program.ask("transfers") == "0"
        assert client.ask("freeze") == client.ask("detach") == program.ask("transfers") == "0"
        assert client.ask("accounts") == str(ACCOUNTS)
        client.ask("close")
        client.tell("wait")
        assert_unharmed(program)
        assert client.read_line().startswith("error 7") and client.finish() == 0


@pytest.mark.parametrize("flags", [THREADED, SINGLE], ids="".join)
@pytest.mark.parametrize(
    ("env", "request_ms"), [({}, 200), ({"GHC_DEBUG_MAX_PAUSE": "0.2"}, 0), ({"GHC_DEBUG_MAX_PAUSE": "200 MS"}, 10**9)]
)
def test_the_stub_enforces_the_longest_pause(flags, env, request_ms):
    with service(flags=flags, GHC_DEBUG_LEASE="3600", **env) as program, Client(program.socket) as client:
        reply = client.call("freeze", hold=True, max_pause_ms=request_ms)
        assert program.ask("transfers") == "0"
        if "error" not in reply:
            reply = client.call("read", ranges=[[0, 1]])
        assert reply["error"] == "lost" and "200 ms" in reply["message"]
        assert_unharmed(program)


def test_clients_queue_and_idle_ones_block_nobody():
    with service(GHC_DEBUG_LEASE="3600") as program, Client(program.socket) as holder:
        program.ask("work 1")
        holder.freeze()
        with Client(program.socket) as impatient:
            reply = impatient.call("freeze", wait_ms=50)
        assert reply["error"] == "timeout" and "another client" in reply["message"]
        with ThreadPoolExecutor() as pool, Client(program.socket, greet=False):
            waiting = [pool.submit(assert_census_works, program.socket, o) for o in ["--gc", "--pause"] * 2]
            holder.call("release")
            for one in waiting:
                one.result()
        assert_unharmed(program)


def test_more_clients_than_threads_wait_in_the_backlog():
    with service() as program:
        with contextlib.ExitStack() as crowd:
            for _ in range(32):
                crowd.enter_context(Client(program.socket))
            assert "other clients" in failure("--timeout", 0.2, program.socket)
        assert_census_works(program.socket)
        assert_unharmed(program)


def opened(pid: int) -> set[str]:
    return {os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir()}


def is_gone(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] in "ZX"
    except OSError:
        return True


@pytest.mark.parametrize("flags", [THREADED, SINGLE], ids="".join)
def test_the_copy_leaves_no_trace(flags):
    with service(flags=flags, GHC_DEBUG_LEASE="3600") as program, Client(program.socket) as client:
        assert program.ask("lock locked") == "0"
        before = opened(program.pid)
        client.freeze()
        (copy,) = copies(program)
        proc = Path(f"/proc/{copy}")
        assert len(opened(copy)) == 3 and not opened(copy) & before
        assert (proc / "oom_score_adj").read_text() == "1000\n"
        assert Path(f"/proc/{program.pid}/oom_score_adj").read_text() == Path("/proc/self/oom_score_adj").read_text()
        assert os.readlink(proc / "cwd") == "/"
        program.ask("unlock")
        with open(program.folder / "locked") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)

        for number in (signal.SIGUSR1, signal.SIGINT, signal.SIGTERM):
            os.kill(copy, number)
        assert client.call("read", ranges=[[0, 1]])["got"] == [0]
        assert program.ask("side-effects") == "0"
        client.call("release")
        harness.wait_until(lambda: not copies(program))
        assert program.ask("side-effects") == "0"
        assert_unharmed(program)


def test_the_copy_dies_with_the_program():
    with service(GHC_DEBUG_LEASE="3600") as program, Client(program.socket) as client:
        client.freeze()
        (copy,) = copies(program)
        os.kill(copy, signal.SIGSTOP)
        program.process.kill()
        harness.wait_until(lambda: is_gone(copy))


def test_a_copy_that_is_killed_in_the_middle_of_a_reply():
    with service(GHC_DEBUG_LEASE="3600") as program, Client(program.socket) as client:
        client.freeze()
        client.send("read", ranges=[[0x4200000000, 1 << 20]] * 16)
        assert client.input.peek(1)
        os.kill(copies(program)[0], signal.SIGKILL)
        assert "copy was killed" in client.receive()["message"]
        assert "copy was killed" in client.call("read", ranges=[[0, 1]])["message"]
        client.call("release")
        assert_census_works(program.socket)
        assert program.ask("side-effects") == "0"
        assert_unharmed(program)


@every_threaded
def test_a_thread_that_does_not_yield_is_refused_and_stops_no_other(ghc, flags):
    # Any collection would wait for that thread too, so there must be none.
    with service("+RTS", "-A32m", "-I0", "-qm", ghc=ghc, flags=flags) as program:
        assert program.ask("spin") == "ok"
        for _ in range(2):
            with Client(program.socket) as client:
                reply = client.call("freeze", wait_ms=200)
            assert reply["error"] == "refused"
            assert "-fno-omit-yields" in reply["message"] and "--pid" in reply["message"]
            assert program.ask("transfers") == "0"
        program.ask("unspin")
        assert_census_works(program.socket)
        assert_unharmed(program)


def test_a_foreign_call_without_threaded_is_refused():
    with service(flags=SINGLE) as program:
        assert program.ask("block") == "blocking"
        assert "-threaded" in failure(program.socket)
        assert (program.ask("transfers"), program.read_line()) == ("ok", "0")
        assert_census_works(program.socket)
        assert_unharmed(program)


@every_threaded
def test_capabilities_that_come_and_go(ghc, flags):
    with service(ghc=ghc, flags=flags) as program:
        program.ask("capabilities 4")
        assert_census_works(program.socket)
        program.ask("capabilities 1")
        if flags == DYNAMIC and harness.series(ghc) < 902:
            assert "link it statically" in failure(program.socket)
        else:
            assert_census_works(program.socket)
        assert_unharmed(program)


@pytest.mark.parametrize("ghc", harness.GHCS)
def test_an_unused_stub_costs_nothing_and_hides_no_deadlock(ghc):
    def switches() -> list[str]:
        tasks = Path(f"/proc/{program.pid}/task").iterdir()
        ours = [(task / "status").read_text() for task in tasks if "ghcdebug" in (task / "comm").read_text()]
        return [status.split("voluntary_ctxt_switches")[1] for status in ours if "S (sleeping)" in status]

    with service(ghc=ghc) as program:
        harness.wait_until(switches)
        before = switches()
        assert program.ask("deadlock") == "detected"
        assert len(before) == 1 and switches() == before


@every_runtime
@pytest.mark.parametrize("arguments", [[], ["aside"]], ids="".join)
def test_the_program_exits_while_a_client_reads(ghc, flags, arguments):
    with service(*arguments, ghc=ghc, flags=flags) as program, Client(program.socket) as client:
        client.freeze()
        (copy,) = copies(program)
        client.send("read", ranges=[[0x4200000000, 1 << 20]] * 16)
        program.tell("exit 7")
        assert program.process.wait(harness.PATIENCE) == 7 and program.errors() == ""
        assert not program.socket.exists()
        harness.wait_until(lambda: is_gone(copy))


@contextlib.contextmanager
def all_the_time(program: harness.Debuggee, step):
    def repeat_until_told() -> int:
        count = 0
        while not told:
            step(client)
            count += 1
        return count

    told = False
    with Client(program.socket) as client, ThreadPoolExecutor() as pool:
        steps = pool.submit(repeat_until_told)
        try:
            yield
        finally:
            told = True
        assert steps.result() > 0


def hold_and_release(client: Client) -> None:
    client.freeze(hold=True)
    client.call("release")


def list_modules(client: Client) -> None:
    client.socket.sendall(frame({"id": 1, "op": "modules"}) * 100)
    for _ in range(100):
        assert client.receive()["modules"]


@every_runtime
@pytest.mark.parametrize("forks", [20, pytest.param(3000, marks=pytest.mark.slow)])
def test_fork_process_while_a_client_freezes(ghc, flags, forks):
    with service(ghc=ghc, flags=flags) as program:
        with all_the_time(program, hold_and_release):
            assert program.ask(f"fork {forks}", timeout=500) == "True"
        assert_census_works(program.socket)
        assert program.ask("audit") == "balanced" and program.finish() == 0


def test_a_fork_is_not_born_with_the_loader_locked():
    with service(flags=DYNAMIC) as program:
        with all_the_time(program, list_modules):
            for _ in range(50):
                assert program.ask("fork 1") == "True"
        assert program.ask("audit") == "balanced" and program.finish() == 0


def test_a_fork_does_not_keep_the_sockets_alive():
    with service() as program, Client(program.socket) as client:
        client.freeze()
        daemon = int(program.ask("daemon"))
        try:
            program.process.kill()
            assert client.is_closed()
            harness.wait_until(lambda: "stale" in failure(program.socket))
        finally:
            os.kill(daemon, signal.SIGKILL)
