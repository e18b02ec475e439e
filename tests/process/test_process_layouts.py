"""Our tables of layouts against the headers of each compiler."""

import shutil
import subprocess
from pathlib import Path

import harness
import pytest

WAYS: dict[str, tuple[int, list[str]]] = {
    "plain": (0, []),
    "threaded": (1, ["THREADED_RTS"]),
    "threaded-prof": (3, ["THREADED_RTS", "PROFILING"]),
    "threaded-debug": (9, ["THREADED_RTS", "DEBUG"]),
}
# Tasks are in no installed header. Every census by pid without -threaded, or during concurrent
# marking, depends on them.
PRIVATE = {"task_call", "call_thread", "call_next"}


def numbers(*command: object) -> dict[str, int]:
    output = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout
    return {name: int(value) for name, value in map(str.split, output.splitlines())}


def probe(ghc: str, macros: list[str]) -> Path:
    source = harness.ROOT / "tests/debuggees/layout_probe.c"

    def make(folder: Path) -> None:
        shutil.copy(source, folder)
        harness.compile_with(ghc, ["-c", source.name, *(f"-optc-D{macro}" for macro in macros)], folder)
        subprocess.run(["cc", "-no-pie", "layout_probe.o", "-o", "probe"], cwd=folder, check=True)

    return harness.cached("layout_probe", [ghc, macros, source], make) / "probe"


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("ghc", harness.GHCS)
def test_tables_equal_the_headers(ghc, way):
    bits, macros = WAYS[way]
    theirs = numbers(probe(ghc, macros))
    patch = ghc.split(".")[2]
    ours = numbers(harness.BUILD / "tests/print_layouts", harness.series(ghc), patch, bits)
    assert {name: value for name, value in ours.items() if name not in PRIVATE} == theirs
