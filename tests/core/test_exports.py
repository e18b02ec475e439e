"""The shared library exports the functions of the public headers, and nothing else."""

import re
import subprocess

import harness


HEADERS = "".join(path.read_text() for path in (harness.ROOT / "include/ghcdebug").glob("*.h"))
FUNCTIONS = set(re.findall(r"^GHCDEBUG_API[^;(]*?\b(ghcdebug_\w+)\(", HEADERS, re.MULTILINE))


def test_exports_are_the_declared_functions():
    command = ["nm", "-D", "--defined-only", "-j", str(harness.BUILD / "lib/libghcdebug.so")]
    symbols = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert "ghcdebug_version" in FUNCTIONS
    assert {symbol.split("@")[0] for symbol in symbols if "@" in symbol} == FUNCTIONS


def test_only_what_other_languages_can_do_without_passes_a_struct_by_value():
    declarations = re.findall(r"^(?:GHCDEBUG_API|typedef)[^;{]*", HEADERS, re.MULTILINE)
    by_value = [text for text in declarations if re.search(r"struct \w+\s+\w", text)]
    names = {name for text in by_value for name in re.findall(r"ghcdebug_(\w+)\(", text)}
    assert len(by_value) == len(names)
    assert names == {"stats_of", "stats_merge", "census_add", "retainers_total", "format_size", "format_count"}


def test_no_name_is_both_a_function_and_a_type():
    assert not FUNCTIONS & set(re.findall(r"(?:struct|enum) (\w+)", HEADERS))
