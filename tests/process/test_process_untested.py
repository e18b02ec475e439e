"""Compilers that we have not tested. A program passes for one by the version in its binary."""

import re
import subprocess

import attaching
import harness
import pytest
from attaching import ITEMS, count_in, samples
from harness import Debuggee, run

NOTICE = "its heap passed the checks of the layout"
# A small nursery, so that there is an old generation to check.
AGED = ["-A64k"]


def posing(folder, ghc, version, flags=attaching.THREADED):
    assert len(version) == len(ghc)
    built = harness.build("Busy", ghc, flags, stub=False)
    program = folder / "Busy"
    program.write_bytes(built.read_bytes().replace(f"{ghc}\0".encode(), f"{version}\0".encode()))
    program.chmod(0o755)
    return program


def later_patch(ghc):
    return ghc[:-1] + "9"


def next_series(ghc):
    """An odd one, as builds between releases have."""
    major, minor, patch = ghc.split(".")
    return f"{major}.{int(minor) + 1}.{patch}"


def assert_is_read(version, *target):
    done = run("census", "--format=json", *target)
    assert count_in(samples(done.stdout)[0]) == ITEMS
    assert f"GHC {version}," in done.stderr and done.stderr.count(NOTICE) == 1


@pytest.mark.parametrize("version_of", [later_patch, next_series])
@pytest.mark.parametrize("ghc", harness.GHCS)
def test_a_heap_that_fits_is_read_with_a_notice(ghc, version_of, tmp_path):
    version = version_of(ghc)
    with Debuggee(posing(tmp_path, ghc, version), "idle", ITEMS, "+RTS", *AGED) as program:
        assert_is_read(version, "--pid", program.pid, "--interval=0.01", "--samples=2")


def test_a_tested_compiler_needs_no_notice():
    with attaching.busy("idle") as program:
        assert NOTICE not in run("census", "--pid", program.pid).stderr


@pytest.mark.slow
@pytest.mark.parametrize("rts", ["-N2", "-c", "-G1", "-G3", "--nonmoving-gc"])
@pytest.mark.parametrize("mode", ["idle", "collect", "spin"])
@pytest.mark.parametrize("ghc", harness.GHCS)
def test_the_checks_pass_with_every_collector(ghc, mode, rts, tmp_path):
    with Debuggee(posing(tmp_path, ghc, later_patch(ghc)), mode, ITEMS, "+RTS", rts, *AGED) as program:
        assert NOTICE in run("info", "--pid", program.pid).stderr


@pytest.mark.slow
@pytest.mark.skipif("9.12.1" not in harness.GHCS, reason="needs GHC 9.12.1")
@pytest.mark.parametrize("version", ["9.14.1", "9.16.1"])
def test_the_series_after_the_last_tested(version, tmp_path):
    with Debuggee(posing(tmp_path, "9.12.1", version), "idle", ITEMS) as program:
        assert_is_read(version, "--pid", program.pid)


@pytest.mark.skipif("9.0.2" not in harness.GHCS, reason="needs GHC 9.0.2")
@pytest.mark.parametrize("version, cause", [("9.2.9", "weak pointers"),
                                            pytest.param("9.7.1", "not laid out", marks=pytest.mark.slow)])
def test_a_layout_that_has_changed_is_refused(version, cause, tmp_path):
    """In 9.2.9 only one list of a capability is elsewhere."""
    with Debuggee(posing(tmp_path, "9.0.2", version), "idle", ITEMS) as program:
        refusal = run("census", "--pid", program.pid, "--timeout=5", status=1)
    assert cause in refusal.stderr and "ghcdebug-stub" in refusal.stderr and not refusal.stdout


@pytest.mark.parametrize("damage, cause", [("count", "count of live words"), ("closure", "no closure")])
def test_a_heap_that_does_not_fit_is_refused(damage, cause, tmp_path):
    ghc = harness.DEFAULT_GHC
    binary = posing(tmp_path, ghc, later_patch(ghc))
    symbols = subprocess.run(["nm", binary], check=True, capture_output=True, text=True).stdout
    with Debuggee(binary, "idle", ITEMS, "+RTS", "-I0", *AGED) as program:
        with open(f"/proc/{program.pid}/mem", "r+b", buffering=0) as memory:

            def word(address):
                memory.seek(address)
                return int.from_bytes(memory.read(8), "little")

            oldest = word(int(re.findall(r"(\w+) \w oldest_gen$", symbols, re.MULTILINE)[0], 16))
            assert_is_read(later_patch(ghc), "--pid", program.pid)
            attaching.suspend(program.pid)
            # The generation's count of words, or the value of its first weak pointer.
            address = oldest + 24 if damage == "count" else word(oldest + 112) + 24
            changed = word(address) + 1 if damage == "count" else oldest
            memory.seek(address)
            memory.write(changed.to_bytes(8, "little"))
        assert cause in run("census", "--pid", program.pid, status=1).stderr
        if damage == "count":
            assert cause in run("census", attaching.gcore(program), status=1).stderr
