"""The public API and the examples, against a real program."""

import json
import os
import signal
import subprocess

import harness
import pytest
from harness import BUILD, ROOT, Debuggee, started

EXAMPLES = BUILD / "examples"


@pytest.fixture
def shop():
    with Debuggee(harness.build("Shop")) as program:
        yield program


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_check_suite(shop):
    environment = {**os.environ, "GHC_DEBUG_SOCKET": str(shop.socket)}
    assert "Failures: 0, Errors: 0" in output_of(BUILD / "tests/check_live", env=environment)
    assert shop.finish() == 0


def test_minimal_census(shop):
    assert " 24000 main:Main.Order\n" in output_of(EXAMPLES / "minimal_census", shop.socket)


def test_custom_census(shop):
    text = output_of(EXAMPLES / "custom_census", shop.socket)
    assert "1000 cells hold 24000 bytes of main:Main.Order\n" in text


def test_custom_sink(shop, tmp_path):
    lines = output_of(EXAMPLES / "custom_sink", shop.socket, tmp_path / "a.hp").splitlines()
    samples = harness.hp_samples((tmp_path / "a.hp").read_text())
    assert [int(line.split()[1]) for line in lines] == [sum(s.values()) for s in samples]
    assert len(lines) == 3


def test_glib_loop(shop):
    assert " KiB in " in output_of(EXAMPLES / "glib_loop", shop.socket)


@pytest.mark.parametrize("end", ["interrupt", "program"])
def test_libuv_loop_which_leaves_sigpipe_fatal(shop, end):
    with started(EXAMPLES / "libuv_loop", shop.socket, stdout=subprocess.PIPE, text=True) as host:
        assert host.stdout
        assert host.stdout.readline().startswith("0.0 s: ")
        assert host.stdout.readline().endswith(" KiB live\n")
        if end == "interrupt":
            host.send_signal(signal.SIGINT)
        else:
            shop.process.kill()
        assert host.wait(harness.PATIENCE) == 0


def test_watchdog(shop, tmp_path):
    snapshot = tmp_path / "big.snapshot"
    command = [EXAMPLES / "watchdog", shop.socket, "4M", snapshot]
    with started(*command, stdout=subprocess.PIPE, text=True) as watchdog:
        assert watchdog.stdout
        assert watchdog.stdout.readline().endswith(" KiB live\n") and not snapshot.exists()
        shop.ask("grow 100000")
        assert watchdog.wait(harness.PATIENCE) == 0
    assert harness.report("census", snapshot)["size"] > 4 << 20


def test_scripted_snapshots(shop, tmp_path):
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    work = ["sh", "-c", "echo working; read -r _"]
    command = [ROOT / "examples/snapshots.sh", shop.socket, tmp_path, *work]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started(*command, env=environment, text=True, **pipes) as script:
        assert script.stdout
        while (line := script.stdout.readline()) != "working\n":
            assert line
        shop.ask("grow 5000")
        assert "Order" in script.communicate("\n")[0] and script.returncode == 0
    entries = json.loads((tmp_path / "after.json").read_text())["entries"]
    assert {"key": "main:Main.Order", "count": 6000, "size": 144000, "max": 24} in entries


@pytest.mark.slow
def test_the_demo():
    output_of(ROOT / "examples/demo", "--samples", "4", env={**os.environ, "GHCDEBUG_BUILD": BUILD})
    samples = harness.hp_samples((BUILD / "demo/leaky.hp").read_text())
    assert samples[3]["main:Main.Session"] > samples[1]["main:Main.Session"]
    assert (BUILD / "demo/leaky.html").exists()
