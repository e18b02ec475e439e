"""The socket path, against a stand-in that fails the test on whatever would harm the real stub."""

import signal
import subprocess

import ghc_debug_format as gd
import harness
import pytest
from stand_in import StandIn

TINY = gd.Tiny().snapshot()
STEPS = [gd.PAUSE, gd.ROOTS, gd.BLOCKS, gd.INFO_TABLES, gd.RESUME, gd.CONSTRUCTOR]


@pytest.mark.parametrize(
    "way, by", [("plain", "two-level"), ("edges", "closure-type"), ("prof", "cost-centre"), ("ipe", "source")]
)
def test_real_heaps_served(way, by, recorded, tmp_path):
    options = ["--include-static", "--by", by]
    with StandIn(recorded(way).path.read_bytes(), tmp_path / "sock") as stub:
        served = harness.census(*options, "--max-pause", 100, stub.target)
    assert served == harness.census(*options, recorded(way).path)
    # Requests are batched, and names wait until the program runs again.
    assert stub.round_trips < len(stub.commands) / 5
    assert not {gd.CONSTRUCTOR, gd.SOURCE, gd.STACK} & set(stub.commands[: stub.commands.index(gd.RESUME)])


def test_an_older_stub_is_not_asked_for_cost_centres(recorded, tmp_path):
    with StandIn(recorded("prof").path.read_bytes(), tmp_path / "sock", version_size=8) as stub:
        assert harness.census(stub.target)["main:Main.Ticket"]["size"] == 3000 * 40
        assert "0.6" in harness.run("census", "--by", "cost-centre", stub.target, status=1).stderr


@pytest.mark.parametrize("unix", [True, False])
@pytest.mark.parametrize("version_size", [8, 10])
def test_each_kind_of_edge(unix, version_size, tmp_path):
    with StandIn(TINY, tmp_path / "sock" if unix else None, version_size) as stub:
        census = harness.census(stub.target)
        assert harness.report("info", stub.target)["origin"] == "ghc-debug-stub"
        harness.run("snapshot", stub.target, "-o", tmp_path / "heap")
    assert {key for key in census if key.startswith("main:")} == {f"main:Main.{name}" for name in gd.Tiny.live}
    assert harness.census(tmp_path / "heap") == census


def test_a_profile_uses_one_connection(tmp_path):
    with StandIn(TINY, tmp_path / "sock") as stub:
        done = harness.run("census", "--interval", 0.01, "--samples", 3, "--format", "json", stub.target)
    assert len(done.stdout.splitlines()) == stub.commands.count(gd.RESUME) == 3
    assert stub.connections == 1


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_program_is_resumed_however_we_end(step, ending, tmp_path):
    with StandIn(TINY, tmp_path / "sock", stall_at=step) as stub:
        with harness.started(harness.CENSUS, stub.target, stdout=subprocess.DEVNULL) as census:
            assert stub.stalled.wait(harness.PATIENCE)
            census.send_signal(ending)
            stub.go_on.set()
            census.wait(harness.PATIENCE)


@pytest.mark.parametrize("step", [gd.VERSION, gd.PAUSE])
def test_a_reply_that_comes_after_we_gave_up_is_still_read(step, tmp_path):
    with StandIn(TINY, tmp_path / "sock", stall_at=step) as stub:
        while not stub.stalled.is_set():
            done = harness.run("census", "--timeout", 0.5, stub.target, status=1)
    if step == gd.PAUSE:
        assert "-fno-omit-yields" in done.stderr and "ghcdebug-guard" in done.stderr
        assert gd.RESUME in stub.commands


def test_a_failure_of_our_own_resumes_the_program(tmp_path):
    with StandIn(TINY, tmp_path / "sock") as stub:
        done = harness.run("census", "--tmpdir", "/proc", stub.target, status=1)
    assert "--tmpdir" in done.stderr and gd.RESUME in stub.commands


def test_a_program_that_another_left_paused(tmp_path):
    with StandIn(TINY, tmp_path / "sock") as stub:
        stub.paused = True
        assert "ghcdebug resume" in harness.run("census", stub.target, status=1).stderr
        assert stub.commands == [gd.VERSION, gd.PAUSE] and stub.paused
        assert harness.report("resume", stub.target) == {"was_paused": True}
        assert "was not paused" in harness.run("resume", stub.target).stdout


def test_an_option_that_it_cannot_honour(tmp_path):
    with StandIn(TINY, tmp_path / "sock") as stub:
        assert "--gc" in harness.run("census", "--gc", stub.target, status=2).stderr
    assert stub.commands == [gd.VERSION]


def test_a_suspended_client_does_not_keep_the_program_paused(tmp_path):
    with StandIn(TINY, tmp_path / "sock", stall_at=gd.BLOCKS) as stub:
        with harness.started(harness.CENSUS, stub.target, stderr=subprocess.PIPE, text=True) as census:
            assert stub.stalled.wait(harness.PATIENCE)
            census.send_signal(signal.SIGSTOP)
            stub.go_on.set()
            harness.wait_until(lambda: not stub.paused, 30)
            census.send_signal(signal.SIGCONT)
            assert census.stderr and "--max-pause" in census.stderr.read() and census.wait() == 1


def test_a_slow_stub_is_resumed_at_the_bound(tmp_path):
    with StandIn(TINY, tmp_path / "sock", stall_at=gd.BLOCKS) as stub:
        done = harness.run("census", "--max-pause", 1, stub.target, status=1)
    assert "let go after 1 s" in done.stderr and gd.INFO_TABLES not in stub.commands


@pytest.mark.parametrize("ghc", harness.GHCS)
@pytest.mark.parametrize("collector, status", [("-c", 0), ("--nonmoving-gc", 1)])
def test_a_program_that_its_pause_could_deadlock_is_not_paused(ghc, collector, status, tmp_path):
    with StandIn(TINY, tmp_path / "sock") as stub, harness.started(
        harness.build("Listener", ghc, stub=False), env={"GHCRTS": collector}, stdin=stub.listener, stdout=subprocess.PIPE
    ) as peer:
        assert peer.stdout and peer.stdout.readline() == b"0\n"
        done = harness.run("census", stub.target, status=status)
    assert (gd.PAUSE not in stub.commands) == ("non-moving" in done.stderr) == bool(status)


def test_a_stub_too_old_to_tell_its_ghc_is_not_paused(tmp_path):
    with StandIn(TINY, tmp_path / "sock", version_size=4) as stub:
        assert "0.2" in harness.run("census", stub.target, status=1).stderr
    assert stub.commands == [gd.VERSION]


def test_resume_needs_that_stub(tmp_path):
    (tmp_path / "heap").write_bytes(TINY)
    assert "not the socket of ghc-debug's stub" in harness.run("resume", tmp_path / "heap", status=2).stderr
