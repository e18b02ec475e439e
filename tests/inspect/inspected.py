"""The builds of tests/debuggees/Inspected.hs, and ways to run it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import harness
import pytest

FLAGS = {
    "plain": [],
    "ipe": ["-finfo-table-map", "-fdistinct-constructor-tables"],
    "prof": ["-prof", "-fprof-auto-exported"],
    "late": ["-prof", "-fprof-late"],
    "dynamic": ["-dynamic"],
}
Build = tuple[str, str]


def builds(*ways: str) -> pytest.MarkDecorator:
    """Runs a test on each compiler, in each of these ways that it has."""

    def has(ghc: str, way: str) -> bool:
        if way == "prof":
            return harness.series(ghc) == 900
        return way == "plain" or harness.series(ghc) >= 906

    chosen = [(ghc, way) for ghc in harness.GHCS for way in ways if has(ghc, way)]
    return pytest.mark.parametrize("build", chosen, ids="-".join)


def program(build: Build) -> Path:
    return harness.build("Inspected", build[0], ["-O", "-threaded", *FLAGS[build[1]]])


@contextlib.contextmanager
def running(path: Path, *arguments: object) -> Iterator[tuple[harness.Debuggee, list[str]]]:
    """The program once it is ready and at rest, and the lines that it printed before."""
    with harness.Debuggee(path, *arguments, "+RTS", "-I0", ready=None) as debuggee:
        expected = list(iter(debuggee.read_line, "ready"))

        def at_rest() -> bool:
            groups = harness.report("threads", debuggee.socket)["groups"]
            return all(group["state"] != "runnable" for group in groups)

        harness.wait_until(at_rest)
        yield debuggee, expected
