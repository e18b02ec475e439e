"""What the program itself can ask of the stub, and the stub as a cabal package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
from stub_wire import SINGLE, THREADED, Client, assert_census_works, library_client, service

every_runtime = pytest.mark.parametrize(
    ("ghc", "flags"), [(ghc, flags) for ghc in harness.GHCS for flags in (THREADED, SINGLE)], ids="".join
)


def wait_for_pause(program: harness.Debuggee, times: int = 1) -> None:
    harness.wait_until(lambda: program.errors().count("paused until") == times)


@every_runtime
def test_pause_waits_for_a_client_and_goes_on(ghc, flags):
    with service(ghc=ghc, flags=flags) as program:
        for times, (count, option) in enumerate([(123, "--gc"), (45, "--pause")], 1):
            assert "main:Main.Phase" not in harness.census(program.socket)
            program.tell(f"pause {count}")
            wait_for_pause(program, times)
            with Client(program.socket) as passer_by:
                passer_by.call("resume")
            assert harness.census(option, program.socket)["main:Main.Phase"]["count"] == count
            assert program.read_line() == "ok"
        assert program.finish() == 0


def test_pause_ends_with_a_silent_client_or_with_resume():
    with service(GHC_DEBUG_LEASE="0.5") as program, Client(program.socket) as client:
        program.tell("pause 1")
        wait_for_pause(program)
        client.freeze()
        assert program.read_line() == "ok"
        assert program.ask("pause-aside") == "ok"
        wait_for_pause(program, 2)
        assert {program.ask("resume"), program.read_line()} == {"ok", "went on"}


@every_runtime
def test_any_number_of_closures_can_be_saved(ghc, flags):
    with service(ghc=ghc, flags=flags) as program, library_client(program, "copy") as client:
        stable = set()
        for count in (0, 70000, 21, 0):
            program.ask(f"save {count}")
            client.ask("freeze")
            assert client.ask("saved") == str(count)
            if count < 65536:
                stable.add(client.ask("stable"))
            client.ask("close")
            assert harness.census(program.socket).get("main:Main.Saved", {"count": 0})["count"] == count
        assert len(stable) == 1


def test_the_package_lists_all_its_files():
    protocol = harness.ROOT / "protocol"
    words = (protocol / "ghcdebug-stub.cabal").read_text().split()
    sources = {str(path.relative_to(protocol)) for path in protocol.rglob("*.[ch]")}
    assert {word for word in words if word.endswith((".c", ".h"))} == sources
    assert (protocol / "LICENSE").read_text() == (harness.ROOT / "LICENSE").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("ghc", harness.GHCS)
@pytest.mark.parametrize("way", ["--disable-profiling", "--enable-profiling", "--enable-executable-dynamic"])
def test_the_package_builds_offline_from_its_sdist(tmp_path, ghc, way):
    if way == "--enable-profiling":
        harness.skip_without_profiling(ghc)

    def cabal(*arguments: str, cwd: Path = tmp_path) -> str:
        env = {**os.environ, "CABAL_DIR": str(tmp_path / "home")}
        return subprocess.run(["cabal", *arguments], cwd=cwd, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout

    (tmp_path / "home").mkdir()
    (tmp_path / "home/config").touch()
    shutil.copytree(harness.ROOT / "protocol", tmp_path / "stub")
    cabal("sdist", "-o", str(tmp_path), cwd=tmp_path / "stub")
    shutil.rmtree(tmp_path / "stub")
    for name in ("Service.hs", "Service_ffi.c"):
        shutil.copy(harness.ROOT / "tests/debuggees" / name, tmp_path)
    (tmp_path / "cabal.project").write_text("packages: . *.tar.gz\n")
    (tmp_path / "bank.cabal").write_text(
        "cabal-version: 2.4\nname: bank\nversion: 0\nexecutable bank\n main-is: Service.hs\n"
        " c-sources: Service_ffi.c\n ghc-options: -threaded\n default-language: Haskell2010\n"
        " build-depends: base, containers, unix, ghcdebug-stub\n"
    )
    cabal("build", "--offline", "--with-compiler", harness.compiler(ghc), way)
    (binary,) = [path for path in tmp_path.glob("dist-newstyle/**/bank") if path.is_file()]
    with harness.Debuggee(binary) as program:
        assert_census_works(program.socket)
