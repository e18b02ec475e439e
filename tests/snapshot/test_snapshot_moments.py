"""snapshot --peak and --when, on real programs."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import harness
import pytest
from harness import Debuggee, run, wait_until

MIB = 1 << 20
ORDER_SIZE = 48
both_ways = pytest.mark.parametrize("by_pid", [False, True], ids=["stub", "pid"])


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shop():
    with Debuggee(harness.build("Shop"), "+RTS", "-I0") as program:
        yield program


@pytest.fixture(scope="module", params=harness.GHCS)
def stripped(request, tmp_path_factory):
    program = tmp_path_factory.mktemp("stripped") / "Peak"
    subprocess.run(["strip", "-o", program, harness.build("Peak", request.param, ["-O"], stub=False)], check=True)
    return program


@contextlib.contextmanager
def watching(program, by_pid, *options):
    target = ["--pid", program.pid] if by_pid else [program.socket]
    command = [harness.GHCDEBUG, "snapshot", "--format", "json", "-o", "heap", *options, *target]
    with harness.started(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watch:
        assert watch.stderr and "watching" in watch.stderr.readline()
        yield watch


def grow(shop, mib):
    shop.ask(f"grow {int(mib * MIB) // ORDER_SIZE}")


def residency(stats):
    return int(re.findall(r"([\d,]+) bytes maximum residency", stats)[0].replace(",", ""))


def test_the_peak_of_a_stripped_command(stripped):
    done = run("snapshot", "--peak", "-o", "heap", "--", stripped, "peak", 200000, "+RTS", "-s")
    assert harness.report("info", "heap")["size"] == pytest.approx(residency(done.stderr), rel=0.1)
    assert done.stderr.count("wrote") == 1 and os.listdir() == ["heap"]


def test_the_peak_through_the_stub():
    with Debuggee(harness.build("Peak"), "peak", 200000, "+RTS", "-s") as program:
        with watching(program, False, "--peak") as watch:
            program.tell("go")
            written = json.loads(watch.communicate()[0])
        assert watch.returncode == 0 and program.finish() == 0
        assert written["size"] == pytest.approx(residency(program.errors()), rel=0.1)


@pytest.mark.parametrize("leak, ceiling",
    [("rows", 32), ("bytes 8000", 16), ("bytes 4200", 8), ("bytes 2100", 8), ("gaps", 0.4), ("rows +RTS -G3 -RTS", 7)])
def test_a_command_that_overflows_leaves_its_heap(stripped, leak, ceiling):
    """The ceiling is about the most that can be alive, in MiB: the runtime's limit counts whole blocks."""
    command = ["--", stripped, *leak.split(), "+RTS", "-M32m", "-A1m"]
    done = run("snapshot", "--when", "live=10G", "-o", "heap", *command, status=251)
    assert "+RTS -M" in done.stderr and "Heap exhausted" in done.stderr
    assert harness.report("info", "heap")["size"] > 0.6 * ceiling * MIB


@pytest.mark.parametrize("ghc", harness.GHCS)
def test_a_program_with_the_stub_that_overflows_leaves_its_heap(ghc):
    with Debuggee(harness.build("Peak", ghc), "rows", "+RTS", "-M32m", "-A1m") as program:
        with watching(program, False, "--when", "overflow") as watch:
            program.tell("go")
            assert json.loads(watch.communicate()[0])["size"] > 0.6 * 32 * MIB
        assert watch.returncode == 0 and program.finish() == 251
    assert harness.census("heap")["main:Main.Row"]["count"] > 100000


@pytest.mark.parametrize("leak", ["bytes 4200", "gaps"])
def test_the_stub_tells_of_half_empty_blocks(leak):
    with Debuggee(harness.build("Peak"), *leak.split(), "+RTS", "-M32m", "-A1m") as program:
        with watching(program, False, "--when", "overflow") as watch:
            program.tell("go")
            assert "+RTS -M" in watch.communicate()[1]
        assert watch.returncode == 0 and program.finish() == 251
    assert harness.census("heap")["main:Main.Row"]["count"] > 1000


@both_ways
def test_live_waits_and_is_not_fooled_by_garbage(shop, by_pid):
    with watching(shop, by_pid, "--when", "Live = 12 MiB") as watch:
        for _ in range(3):
            grow(shop, 6)
            shop.ask("clear")
        assert watch.poll() is None and not os.listdir()
        grow(shop, 16)
        assert json.loads(watch.communicate()[0])["size"] >= 12 * MIB
    assert watch.returncode == 0 and os.listdir() == ["heap"]


@both_ways
def test_waiting_does_not_stop_the_program(shop, by_pid):
    def switches():
        return re.findall(r"\nvoluntary_ctxt_switches:\s*(\d+)", Path(f"/proc/{shop.pid}/status").read_text())[0]

    def readings():
        return int(re.findall(r"voluntary_ctxt_switches:\s*(\d+)", Path(f"/proc/{watch.pid}/status").read_text())[0])

    with watching(shop, by_pid, "--when", "live=1G", "--when", "rss=99%", "--interval", "1ms") as watch:
        before, start = switches(), readings()
        wait_until(lambda: readings() > start + 200)
        assert switches() == before
        assert "TracerPid:\t0" in Path(f"/proc/{shop.pid}/status").read_text()
        shop.finish()
        assert "never came" in watch.communicate()[1] and watch.returncode == 1
    assert not os.listdir()


@both_ways
def test_rss_as_a_share_of_the_limit(shop, by_pid):
    rss = harness.report("census", shop.socket)["rss"]
    with watching(shop, by_pid, "--when", f"rss={rss + 20 * MIB}") as watch:
        grow(shop, 24)
        assert "is met" in watch.communicate()[1] and watch.returncode == 0
    assert harness.report("info", "heap")["rss"] >= rss + 20 * MIB
    with watching(shop, by_pid, "--when", "rss=0.001%") as watch:
        assert watch.wait(harness.PATIENCE) == 0


@both_ways
def test_growth_makes_a_bounded_series(shop, by_pid):
    grow(shop, 2)
    with watching(shop, by_pid, "--when", "growth=50%", "--keep", 2) as watch:
        sizes = [json.loads(watch.stdout.readline())["size"]]
        while len(sizes) < 4:
            grow(shop, sizes[-1] / MIB + 2)
            sizes.append(json.loads(watch.stdout.readline())["size"])
        watch.terminate()
        assert watch.wait(harness.PATIENCE) == 0
    assert all(later >= 1.5 * earlier for earlier, later in zip(sizes, sizes[1:]))
    assert len(os.listdir()) == 3 and "heap-0001" in os.listdir()


@pytest.mark.parametrize(
    "options, words",
    [
        ("--when full", "--when takes"),
        ("--when live=80%", "such as 2G"),
        ("--when rss=120%", "such as 80%"),
        ("--when live=1G --when live=2G", "give one"),
        ("--peak --when live=1G", "one heap"),
        ("--peak --keep 2", "--keep"),
        ("--peak -o -", "-o -"),
    ],
)
def test_wrong_usage_launches_nothing(options, words):
    assert words in run("snapshot", "-o", "heap", *options.split(), "--", "touch", "ran", status=2).stderr
    assert not os.listdir()


@pytest.mark.parametrize(
    "command",
    ["snapshot --peak -o heap", "snapshot --when live=1G -o heap", "snapshot -i 1s -o heap", "census -i 10ms -o x.csv"],
)
def test_a_command_that_ends_too_soon_says_so(command):
    said = run(*command.split(), "--", "true", status=1).stderr
    assert re.search("no (sample|snapshot) was taken, as the run was over before", said) and not os.listdir()


def test_a_file_and_an_unwritable_path_are_refused_at_once(shop):
    run("snapshot", shop.socket, "-o", "heap")
    assert "running program" in run("snapshot", "heap", "--peak", "-o", "peak", status=2).stderr
    assert "cannot write" in run("snapshot", shop.socket, "--when", "live=1T", "-o", "no/heap", status=1).stderr


def test_the_systemd_unit(shop, tmp_path):
    """systemd checks the unit. Its command is run as systemd would, with a stand-in for systemctl."""
    unit = Path(shutil.copy(harness.ROOT / "examples/ghcdebug-watch@.service", "ghcdebug-watch@shop.service"))
    Path("shop.service").write_text("[Service]\nExecStart=/bin/true\n")
    verified = subprocess.run(["systemd-analyze", "verify", f"./{unit}"], capture_output=True, text=True)
    assert verified.returncode == 0 and "ghcdebug-watch" not in verified.stderr, verified.stderr
    Path("systemctl").write_text(f'#!/bin/sh\n[ "$*" = "show --value -p MainPID shop.service" ] && echo {shop.pid}\n')
    Path("systemctl").chmod(0o755)
    line = re.findall(r"^ExecStart=(.*)", unit.read_text(), re.M)[0]
    command = shlex.split(line.replace("%i", "shop").replace("%%", "%").replace("$$", "$"))
    env = {"PATH": f"{tmp_path}:{harness.BUILD}:{os.environ['PATH']}", "STATE_DIRECTORY": str(tmp_path)}
    with harness.started(*command, env=env) as service:
        wait_until(Path("heap-0001.snapshot").exists)
        grow(shop, 8)
        wait_until(Path("heap-0002.snapshot").exists)
        service.terminate()
        assert service.wait(harness.PATIENCE) == 0


def test_the_sidecars_command(tmp_path):
    recipe = (harness.ROOT / "examples/sidecar.yaml").read_text().replace("/debug", str(tmp_path))
    words = re.findall(r"command: \[ghcdebug, (.*)\]", recipe)[0].replace('"', "").replace("80%", "0.001%")
    settings = dict(re.findall(r'name: (GHC_\w+), value: "?([^"}]+)', recipe))
    with Debuggee(harness.build("Shop"), env={**settings, "GHC_DEBUG_GROUP": str(os.getgid())}) as shop:
        with harness.started(harness.GHCDEBUG, *words.split(", ")) as sidecar:
            wait_until(Path("heap-0001.snapshot").exists)
            assert shop.finish() == 0 and sidecar.wait(harness.PATIENCE) == 0


@pytest.mark.slow
def test_the_peak_of_pandoc():
    section = "# Title\n\nSome *words* with a [link](a.html) and `code`.\n\n- one\n- two\n\n"
    Path("book.md").write_text("".join(section.replace("Title", f"Title {i}") for i in range(6000)))
    done = run("snapshot", "--peak", "-o", "heap", "--", "pandoc", "book.md", "-o", "book.html", "+RTS", "-s")
    assert harness.report("info", "heap")["size"] >= 0.9 * residency(done.stderr)
