"""The shared library exports the functions of the public headers, and nothing else."""

import re
import subprocess

import harness


def test_exports_are_the_declared_functions():
    headers = "".join(path.read_text() for path in (harness.ROOT / "include/ghcdebug").glob("*.h"))
    declared = set(re.findall(r"^GHCDEBUG_API[^;(]*?\b(ghcdebug_\w+)\(", headers, re.MULTILINE))
    command = ["nm", "-D", "--defined-only", "-j", str(harness.BUILD / "lib/libghcdebug.so")]
    symbols = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert "ghcdebug_version" in declared
    assert {symbol.split("@")[0] for symbol in symbols if "@" in symbol} == declared
