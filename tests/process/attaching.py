"""What the tests of attaching share."""

import json
import os
import resource
import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import harness
import pytest

ITEM = "main:Main.Item"
ITEMS = 20_000
THREADED = ("-O", "-threaded")
PLAIN = ("-O",)


def stripped(program: Path) -> Path:
    def make(folder: Path) -> None:
        subprocess.run(["strip", program, "-o", folder / program.name], check=True)

    return harness.cached("stripped", [str(program)], make) / program.name


def busy_program(ghc: str = harness.DEFAULT_GHC, flags: Sequence[str] = THREADED) -> Path:
    return stripped(harness.build("Busy", ghc, flags, stub=False))


def busy(
    mode: str,
    *rts: str,
    items: int = ITEMS,
    ghc: str = harness.DEFAULT_GHC,
    flags: Sequence[str] = THREADED,
) -> harness.Debuggee:
    return harness.Debuggee(busy_program(ghc, flags), mode, items, "+RTS", *rts)


def samples(text: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def count_in(sample: dict[str, Any], key: str = ITEM) -> int:
    return sum(entry["count"] for entry in sample["entries"] if entry["key"] == key)


def thread_fields(pid: int, field: str) -> set[str]:
    """The first word of a line of /proc/PID/status, for each thread."""
    values = set()
    for status in harness.proc_files(f"/proc/{pid}/task", "status"):
        try:
            values.add(status.read_text().split(f"\n{field}:")[1].split()[0])
        except OSError:
            pass
    return values


def is_traced(pid: int) -> bool:
    return thread_fields(pid, "TracerPid") != {"0"}


def suspend(pid: int) -> None:
    os.kill(pid, signal.SIGSTOP)
    harness.wait_until(lambda: thread_fields(pid, "State") == {"T"})


def assert_works_on(program: harness.Debuggee) -> None:
    before = program.ask("")
    harness.wait_until(lambda: program.ask("") != before)


def gcore(program: harness.Debuggee) -> Path:
    if not shutil.which("gcore"):
        pytest.skip("needs gdb")
    gdb = ["gdb", "-nx", "-batch", "-readnever", "-iex", "set debuginfod enabled off"]
    core = program.folder / "gcore"
    subprocess.run([*gdb, "-p", str(program.pid), "-ex", f"gcore {core}"], check=True, capture_output=True)
    return core


def kernel_core(program: harness.Debuggee) -> Path:
    """Ends the program."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    _, hard = resource.getrlimit(resource.RLIMIT_CORE)
    if not pattern.startswith("core") or hard != resource.RLIM_INFINITY:
        pytest.skip("the kernel here writes no core into the program's folder")
    resource.prlimit(program.pid, resource.RLIMIT_CORE, (hard, hard))
    program.process.send_signal(signal.SIGABRT)
    program.process.wait(harness.PATIENCE)
    return next(program.folder.glob("core*"))


def needs_namespaces() -> None:
    if subprocess.run(["unshare", "-mpf", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make namespaces")
