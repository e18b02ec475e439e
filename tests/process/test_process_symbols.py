"""A stripped program gets its names from a separate debug file."""

import contextlib
import os
import re
import select
import shutil
import socket
import subprocess
from pathlib import Path

import attaching
import harness
import pytest
from harness import DEFAULT_GHC, report, run

THUNK = "thunk ~Main.postpone"


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def release(folder, flags=(), link=True):
    """The stripped program in bin/, and its symbols, which are kept aside."""
    built = harness.build("Inspected", DEFAULT_GHC, ["-O", "-threaded", *flags])
    (folder / "bin").mkdir()
    program, symbols = folder / "bin/app", folder / "app.debug"
    output("objcopy", "--only-keep-debug", built, symbols)
    output("objcopy", "--strip-all", *[f"--add-gnu-debuglink={symbols}"] * link, built, program)
    return program, symbols


@contextlib.contextmanager
def running(program):
    with harness.Debuggee(program, "names", "+RTS", "-I0", ready=None) as debuggee:
        list(iter(debuggee.read_line, "ready"))
        yield debuggee


def named(*arguments, **options):
    found = harness.census("--by", "info-table", *arguments, **options)
    return sum(entry["count"] for key, entry in found.items() if THUNK in key)


def build_id(path):
    return re.findall(r"Build ID: (\w+)", output("readelf", "-n", path))[0]


def other_build(folder):
    output("objcopy", "--only-keep-debug", harness.build("Shop"), folder / "other.debug")
    return folder / "other.debug"


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    """The program's folder, its symbols, and each kind of target."""
    folder = tmp_path_factory.mktemp("deployed")
    program, symbols = release(folder)
    with running(program) as debuggee:
        run("snapshot", debuggee.socket, "-o", folder / "earlier.snapshot")
        targets = {
            "stub": lambda: [debuggee.socket],
            "pid": lambda: ["--pid", debuggee.pid],
            "core": lambda: [attaching.gcore(debuggee)],
            "snapshot": lambda: [folder / "earlier.snapshot"],
        }
        yield program.parent, symbols, targets


@pytest.mark.parametrize("kind", ["stub", "pid", "core", "snapshot"])
def test_thunks_are_named_from_the_debug_file(deployed, kind, tmp_path):
    home, symbols, targets = deployed
    target = targets[kind]()
    assert named(*target) == 0
    assert "give --symbols with app.debug" in run("info", *target).stdout
    info = report("info", *target)
    assert "symbols" in info["lacks"] and info["build_id"] == build_id(symbols)

    assert named("--symbols", symbols, *target) == 5000
    assert "CAF Main.primes" in run("retainers", "--of", "(:)", "--symbols", symbols, *target).stdout
    other = other_build(tmp_path)
    refusal = run("census", "--symbols", other, *target, status=2).stderr
    assert "another build" in refusal and build_id(other) in refusal and build_id(symbols) in refusal

    linked = home / "app.debug"
    try:
        shutil.copy(other, linked)
        assert "symbols" in report("info", *target)["lacks"]
        shutil.copy(symbols, linked)
        assert named(*target) == 5000
        info = report("info", *target)
        assert "symbols" not in info["lacks"] and info["symbol_file"] == str(linked)
    finally:
        linked.unlink()


def test_symbols_hold_when_the_target_is_opened_again(deployed):
    _, symbols, targets = deployed
    series = ["--reconnect", "--interval=0.01", "--samples=1", "--by=info-table", "--format=json"]
    assert THUNK in run("census", *series, "--symbols", symbols, *targets["stub"]()).stdout


def test_a_folder_is_searched_by_build_id(deployed, tmp_path):
    _, symbols, targets = deployed
    digits = build_id(symbols)
    stored = tmp_path / f".build-id/{digits[:2]}/{digits[2:]}.debug"
    stored.parent.mkdir(parents=True)
    shutil.copy(symbols, stored)
    assert named("--symbols", tmp_path, *targets["snapshot"]()) == 5000

    attaching.needs_namespaces()
    script = 'mount --bind "$0" /usr/lib/debug && exec "$@"'
    if not os.path.isdir("/usr/lib/debug"):
        pytest.skip("needs /usr/lib/debug to mount on")
    census = [harness.GHCDEBUG, "census", "--by", "info-table", *targets["snapshot"]()]
    assert THUNK in output("unshare", "-m", "sh", "-c", script, tmp_path, *census)


@pytest.mark.parametrize(
    "flags, strip",
    [([], "--strip-debug"), pytest.param(["-dynamic", "-fPIE", "-pie"], "--strip-all", marks=pytest.mark.slow)],
)
def test_a_program_shaped_as_nix_makes_it(flags, strip, tmp_path):
    """A longer path for its loader and libraries makes patchelf move the headers."""
    built = harness.build("Inspected", DEFAULT_GHC, ["-O", "-threaded", *flags])
    store, digits = tmp_path / f"store/{'x' * 32}-app", build_id(built)
    program, symbols = store / "app", store / f"lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug"
    symbols.parent.mkdir(parents=True)
    output("objcopy", "--only-keep-debug", built, symbols)
    output("objcopy", strip, built, program)
    loader = shutil.copy(output("patchelf", "--print-interpreter", built).strip(), store / "lib")
    output("patchelf", "--set-interpreter", loader, "--add-rpath", f"{store}/lib:" * 20, program)
    with running(program) as debuggee:
        for target in [debuggee.socket], ["--pid", debuggee.pid], [attaching.gcore(debuggee)]:
            assert report("info", *target)["build_id"] == digits
            assert named(*target) == (5000 if strip == "--strip-debug" else 0)
            assert named("--symbols", store / "lib/debug", *target) == 5000


def test_the_programs_own_root_is_searched(deployed, tmp_path):
    attaching.needs_namespaces()
    home, symbols, _ = deployed
    script = 'mount -t tmpfs none "$0" && cp "$1" "$2" "$0" && exec "$0/app" names'
    with harness.Debuggee(Path("unshare"), "-m", "sh", "-c", script, tmp_path, home / "app", symbols, ready=None) as app:
        list(iter(app.read_line, "ready"))
        assert not list(tmp_path.iterdir())
        assert named(app.socket) == named("--pid", app.pid) == 5000


def test_a_snapshot_keeps_the_names_that_it_was_given(deployed, tmp_path):
    _, symbols, targets = deployed
    run("snapshot", "--symbols", symbols, *targets["snapshot"](), "-o", tmp_path / "named")
    assert named(tmp_path / "named") == 5000
    assert "symbols" not in report("info", tmp_path / "named")["lacks"]

    run("snapshot", "--redact", *targets["stub"](), "-o", tmp_path / "redacted")
    assert named("--symbols", symbols, tmp_path / "redacted") == 5000


def test_what_holds_no_symbols_is_refused(deployed, tmp_path):
    home, symbols, targets = deployed
    target = targets["snapshot"]()
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "cut").write_bytes(symbols.read_bytes()[:5000])
    for path, cause in [
        (home / "app", "has no ELF symbols"),
        (tmp_path / "cut", "has no ELF symbols"),
        (tmp_path / "pipe", "is no file or folder"),
        (tmp_path / "absent", "No such file"),
    ]:
        assert cause in run("census", "--symbols", path, *target, status=2).stderr
    assert "another build" in run("sample", "--symbols", other_build(tmp_path), *targets["pid"](), status=2).stderr
    before = symbols.read_bytes()
    assert run("snapshot", "--symbols", symbols, *target, "-o", symbols, status=None).returncode
    assert symbols.read_bytes() == before


def test_no_symbol_server_is_asked(deployed, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        environment = {**os.environ, "DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(tmp_path)}
        assert named(*deployed[2]["pid"](), env=environment) == 0
        assert not select.select([server], [], [], 0)[0]


@pytest.mark.slow
@pytest.mark.parametrize("link", [True, False])
def test_a_program_without_a_build_id(link, tmp_path):
    program, symbols = release(tmp_path, flags=["-optl-Wl,--build-id=none"], link=link)
    with running(program) as debuggee:
        run("snapshot", debuggee.socket, "-o", tmp_path / "earlier")
        for target in [debuggee.socket], ["--pid", debuggee.pid], [tmp_path / "earlier"]:
            done = run("census", "--by", "info-table", "--symbols", symbols, *target)
            assert THUNK in done.stdout and ("only the sizes" in done.stderr) != link
            assert "another build" in run("census", "--symbols", other_build(tmp_path), *target, status=2).stderr


@pytest.mark.slow
def test_a_position_independent_program(tmp_path):
    program, symbols = release(tmp_path, flags=["-dynamic", "-fPIE", "-pie"])
    with running(program) as debuggee:
        run("snapshot", debuggee.socket, "-o", tmp_path / "earlier")
    assert named(tmp_path / "earlier") == 0
    assert named("--symbols", symbols, tmp_path / "earlier") == 5000
