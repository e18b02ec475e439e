"""Names and named keys, on real programs."""

import subprocess

import pytest
from harness import ROOT, census, report, run
from inspected import builds, program, running

SOURCE = (ROOT / "tests/debuggees/Inspected.hs").read_text().splitlines()


def line_of(words):
    (number,) = [i + 1 for i, line in enumerate(SOURCE) if words in line]
    return number


def counts(*arguments):
    return {key: entry["count"] for key, entry in census(*arguments).items()}


def count_of(words, found):
    return sum(count for key, count in found.items() if words in key)


@builds("plain", "ipe", "prof", "late", "dynamic")
def test_every_key_divides_the_same_heap(build, tmp_path):
    snapshot = tmp_path / "heap.snapshot"
    keys = ["module", "package", "info-table", "source"]
    keys += {"ipe": ["type"], "prof": ["type", "cost-centre"], "late": ["type", "cost-centre"]}.get(build[1], [])
    with running(program(build), "names") as (debuggee, _):
        total = sum(counts(debuggee.socket).values())
        live = {key: counts("--by", key, debuggee.socket) for key in keys}
        run("snapshot", debuggee.socket, "-o", snapshot)
    for key in keys:
        assert sum(live[key].values()) == total
        assert counts("--by", key, "--threads", 1, snapshot) == live[key]
    assert 8000 <= live["module"]["Main"] == live["package"]["main"] < 8100
    assert live["module"]["(runtime)"] > 0
    assert count_of("Main.Ticket @0x", live["info-table"]) == 3000
    assert count_of("thunk ~Main.postpone" if build[1] != "ipe" else "thunk Main.postpone", live["info-table"]) == 5000
    if "type" in live:
        assert live["type"]["Ticket"] == 3000
        assert live["type"]["Int"] >= 5000
    if "cost-centre" in live:
        assert live["cost-centre"]["Main.issue"] >= 3000


@builds("plain")
def test_keys_that_need_another_build_are_refused(build):
    with running(program(build), "names") as (debuggee, _):
        assert "-prof" in run("census", "--by", "cost-centre", debuggee.socket, status=2).stderr
        assert "-finfo-table-map" in run("census", "--by", "type", debuggee.socket, status=2).stderr


@builds("ipe")
@pytest.mark.parametrize("stripped", [False, True])
def test_source_locations_by_stub_and_by_pid(build, stripped, tmp_path):
    path = program(build)
    if stripped:
        subprocess.run(["strip", "-o", tmp_path / "stripped", path], check=True)
        path = tmp_path / "stripped"
    with running(path, "names") as (debuggee, _):
        # The stub's first lookup moves the runtime's entries from its list into its hash table.
        listed = counts("--by", "source", "--pid", debuggee.pid)
        from_stub = counts("--by", "source", debuggee.socket)
        hashed = counts("--by", "source", "--pid", debuggee.pid)
    line = line_of("The thunk that the tests look for")
    assert from_stub[f"Inspected.hs:{line}:15-26 (Main.postpone)"] == 5000
    assert listed == from_stub == hashed


@builds("plain", "ipe")
def test_an_evaluated_caf_has_its_name(build):
    with running(program(build), "names") as (debuggee, _):
        paths = run("retainers", "--of", "(:)", debuggee.socket).stdout
    place = f" (Inspected.hs:{line_of('primes = ')})" if build[1] == "ipe" else ""
    assert f"CAF Main.primes{place}" in paths


@builds("plain")
def test_a_stripped_program_is_told_by_address(build, tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "stripped", program(build)], check=True)
    with running(tmp_path / "stripped", "names") as (debuggee, _):
        assert 5000 in [n for key, n in counts("--by", "source", debuggee.socket).items() if key.startswith("thunk 0x")]
        assert counts("--by", "module", debuggee.socket)["(unknown)"] >= 5000
        assert report("show", debuggee.socket, "Ticket")["values"][0]["name"] == "Main.Ticket"
