"""Names, named keys, show, memory, threads and duplicates, on real programs."""

import contextlib
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import harness
import pytest
from harness import DEFAULT_GHC, GHCS, ROOT, Debuggee, census, report, run, series, wait_until

MIB = 1 << 20
PLAIN = (DEFAULT_GHC, "plain")
SOURCE = (ROOT / "tests/debuggees/Inspected.hs").read_text().splitlines()
FLAGS: dict[str, list[str]] = {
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
            return series(ghc) == 900
        return way == "plain" or series(ghc) >= (904 if way == "late" else 902)

    chosen = [(ghc, way) for ghc in GHCS for way in ways if has(ghc, way)]
    return pytest.mark.parametrize("build", chosen, ids=["-".join(build) for build in chosen])


def program(build: Build) -> Path:
    return harness.build("Inspected", build[0], ["-O", "-threaded", *FLAGS[build[1]]])


@contextlib.contextmanager
def running(path: Path, *arguments: object) -> Iterator[tuple[Debuggee, list[str]]]:
    """The program once it is ready and at rest, and the lines that it printed before."""
    with Debuggee(path, *arguments, "+RTS", "-I0", ready=None) as debuggee:
        expected = list(iter(debuggee.read_line, "ready"))

        def at_rest() -> bool:
            groups = report("threads", debuggee.socket)["groups"]
            return all(group["state"] != "runnable" for group in groups)

        wait_until(at_rest)
        yield debuggee, expected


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
    assert 8000 <= live["module"]["Main"] < 8100
    # The harness compiles the stub's module with the program.
    assert live["package"]["main"] == live["module"]["Main"] + live["module"].get("GHC.Debug.Stub", 0)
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


@pytest.mark.slow
@pytest.mark.skipif("9.2.8" not in GHCS, reason="needs GHC 9.2.8")
def test_the_stub_avoids_the_linear_search_of_9_2():
    crash_on_lookup = "-optl-Wl,--wrap=lookupIPE,--defsym=__wrap_lookupIPE=0"
    path = harness.build("Inspected", "9.2.8", ["-O", "-threaded", *FLAGS["ipe"], crash_on_lookup])
    with running(path, "names") as (debuggee, _):
        assert counts("--by", "source", debuggee.socket) == counts("--by", "source", "--pid", debuggee.pid)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("llc"), reason="needs LLVM")
def test_code_from_llvm_has_the_same_names():
    path = harness.build("Inspected", "9.0.2", ["-O", "-threaded", "-fllvm", "-Wwarn", "-pgmlo=opt", "-pgmlc=llc",
                                                "-optlo=-enable-new-pm=0"])
    with running(path, "names") as (debuggee, _):
        for target in debuggee.socket, f"--pid={debuggee.pid}":
            found = counts("--by", "info-table", target)
            assert count_of("thunk ~Main.postpone", found) == 5000 and not count_of("$def", found)


@builds("plain", "ipe")
def test_an_evaluated_caf_has_its_name(build):
    with running(program(build), "names") as (debuggee, _):
        paths = run("retainers", "--of", "(:)", debuggee.socket).stdout
    place = f" (Inspected.hs:{line_of('primes = ')})" if build[1] == "ipe" else ""
    assert f"CAF Main.primes{place}" in paths
    assert "stg_unpack_cstring" not in paths


@builds("plain")
def test_a_stripped_program_is_told_by_address(build, tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "stripped", program(build)], check=True)
    with running(tmp_path / "stripped", "names") as (debuggee, _):
        assert 5000 in [n for key, n in counts("--by", "source", debuggee.socket).items() if key.startswith("thunk 0x")]
        assert counts("--by", "module", debuggee.socket)["(unknown)"] >= 5000
        assert report("show", debuggee.socket, "Ticket")["values"][0]["name"] == "Main.Ticket"


def shown(*arguments):
    return [entry["value"] for entry in report("show", *arguments)["values"]]


def everywhere(command, debuggee, tmp_path):
    """The report, once it is the same from the stub and from a snapshot, at any thread count."""
    snapshot = tmp_path / "heap.snapshot"
    run("snapshot", debuggee.socket, "-o", snapshot)
    live = report(command, debuggee.socket)
    assert report(command, "--threads", 1, "--memory-limit", "32M", snapshot) == live
    return live


@builds("plain", "ipe", "prof", "late")
def test_values_are_shown_as_haskell_shows_them(build, tmp_path):
    with running(program(build), "values") as (debuggee, expected):
        values = everywhere("show", debuggee, tmp_path)["values"]
    assert [re.sub("<thunk .*>", "<thunk *>", entry["value"]) for entry in values] == expected


def test_show_by_key_and_by_address():
    with running(program(PLAIN), "values") as (debuggee, _):
        (packed,) = report("show", debuggee.socket, "Main.Packed")["values"]
        assert packed["key"] == "main:Main.Packed" and packed["size"] == 32
        for word in [packed["address"], "Packed", "main:*.Pack?d"]:
            assert shown(debuggee.socket, word) == ["Packed [] (-1000) 2.5"]
        assert shown("--pid", debuggee.pid, "Packed") == ["Packed [] (-1000) 2.5"]
        raw = "Packed [] <raw 0xfffffffffffffc18> <raw 0x4004000000000000>"
        assert shown("--types", "none", debuggee.socket, "Packed") == [raw]
        assert len(shown(debuggee.socket, "--examples", 7, "(:)")) == 7
        assert "Node ... Red ..." in shown(debuggee.socket, "--depth", 1)
        assert "[1,2,...]" in shown(debuggee.socket, "--width", 2)
        assert f"{packed['address']}  Packed []" in run("show", debuggee.socket).stdout
        assert "no live closure matches" in run("show", debuggee.socket, "Absent", status=1).stderr
        assert "address" in run("show", debuggee.socket, "0xZ", status=2).stderr
        assert run("show", debuggee.socket, "Packed", "0x10", status=1).stdout == ""


def test_show_says_that_nothing_was_saved():
    with running(program(PLAIN), "names") as (debuggee, _):
        assert "saveClosures" in run("show", debuggee.socket, status=1).stderr


def test_a_redacted_snapshot_answers_what_it_can(tmp_path):
    snapshot = tmp_path / "redacted.snapshot"
    with running(program(PLAIN), "threads") as (debuggee, _):
        run("snapshot", "--redact", debuggee.socket, "-o", snapshot)
    assert "redacted" in run("show", snapshot, "(:)", status=1).stderr
    assert "redacted" in run("duplicates", snapshot, status=1).stderr
    assert report("threads", snapshot)["groups"][0]["depth"] > 100000
    assert report("memory", snapshot)["parts"]["live"] > MIB


def check_parts(memory, target):
    parts = memory["parts"]
    assert memory["complete"] and memory["total_is_rss"]
    assert sum(parts.values()) == memory["total"] == report("census", target)["rss"]
    assert parts["live"] == report("census", target)["size"]
    assert all(size >= 0 for name, size in parts.items() if name != "not-resident")
    # What no other part explains is overhead, so a part that went astray would show here.
    heap = memory["total"] - parts["outside-heap"] - parts["returned"] - parts["not-resident"]
    assert heap / 64 <= parts["overhead"] + parts["free"] and parts["overhead"] < heap / 32 + MIB / 2


@builds("plain", "prof")
def test_pinned_bytestrings_and_who_keeps_them(build, tmp_path):
    snapshot = tmp_path / "heap.snapshot"
    with running(program(build), "pinned") as (debuggee, _):
        run("snapshot", debuggee.socket, "-o", snapshot)
        live = report("memory", debuggee.socket)
    memory = report("memory", "--threads", 1, snapshot)
    check_parts(memory, snapshot)
    for field in ["sparse", "pinned_blocks", "megablocks"]:
        assert memory[field] == live[field]
    sparse = memory["sparse"]
    assert 1990 <= sparse["blocks"] <= sparse["survivors"] < 2100
    assert 1990 * 3900 < sparse["lost"] <= memory["parts"]["pinned-fragmentation"] < 2100 * 4096
    assert memory["pinned_blocks"][0] >= 1990
    assert sparse["keepers"][0]["count"] == pytest.approx(2000, abs=10)
    assert "Main.Blob" in [step["name"] for step in sparse["keepers"][0]["steps"]]
    assert "Main.Blob" in run("memory", snapshot).stdout
    assert report("memory", "--no-keepers", snapshot)["sparse"]["keepers"] == []


@builds("plain")
def test_memory_outside_the_heap(build, tmp_path):
    snapshot = tmp_path / "heap.snapshot"
    with running(program(build), "malloc", "+RTS", "-A8m", "-RTS") as (debuggee, _):
        run("snapshot", debuggee.socket, "-o", snapshot)
        by_pid = report("memory", "--pid", debuggee.pid)
    memory = report("memory", snapshot)
    check_parts(memory, snapshot)
    for parts in [memory["parts"], by_pid["parts"]]:
        assert 64 * MIB < parts["outside-heap"] < 80 * MIB
        # GHC 9.6 sets one more megablock aside for new pinned objects.
        assert 7.9 * MIB < parts["nursery"] < 9.1 * MIB
        assert parts["live"] + parts["garbage"] < MIB


@builds("plain")
def test_garbage_is_what_a_collection_frees(build):
    with running(program(build), "garbage") as (debuggee, _):
        before = report("memory", debuggee.socket)["parts"]
        after = report("memory", "--gc", debuggee.socket)["parts"]
    assert before["garbage"] == pytest.approx(200000 * 40, rel=0.02)
    assert after["garbage"] < 200000 and after["live"] == pytest.approx(before["live"], rel=0.1)


@builds("plain", "ipe", "late")
def test_a_growing_stack_names_its_thread_and_frame(build, tmp_path):
    with running(program(build), "threads") as (debuggee, _):
        threads = everywhere("threads", debuggee, tmp_path)
        entries = census(debuggee.socket)
        table = run("threads", "--top", 2, debuggee.socket).stdout
    assert threads["complete"]
    assert threads["count"] == entries["TSO"]["count"]
    assert threads["stack_size"] == entries["STACK"]["size"]
    deep, mutual, workers = threads["groups"][:3]
    assert (deep["state"], deep["count"]) == ("blocked on an MVar", 1)
    guess = "~" if series(build[0]) < 900 else ""
    assert deep["commonest"]["frame"].startswith(f"{guess}Main.descend")
    assert deep["commonest"]["count"] in (100000, 100001)
    cycle = max(mutual["stack"], key=lambda run: run["size"])
    assert {frame.removeprefix(guess)[:9] for frame in cycle["frames"]} >= {"Main.ping", "Main.pong"}
    assert cycle["repeats"] in (10000, 10001)
    assert (workers["state"], workers["count"], len(workers["ids"])) == ("blocked in STM", 300, 8)
    if series(build[0]) >= 906:
        assert (deep["label"], workers["label"]) == ("deep", "worker 1")
    assert re.search(r"Main\.descend.* x 100,00", table) and "more; see --top" in table


@builds("plain", "ipe", "prof")
def test_duplicates_by_bytes_wasted(build, tmp_path):
    with running(program(build), "duplicates", 1000) as (debuggee, _):
        found = everywhere("duplicates", debuggee, tmp_path)
        table = run("duplicates", "--top", 2, debuggee.socket).stdout
    header = 24 if build[1] == "prof" else 8
    copies = {(entry["kind"], entry["value"][:5]): entry for entry in found["entries"][:5]}
    planted = [copies["string", '"the '], copies["string", '"tttt'], copies["bytes", '"bbbb']]
    planted += [copies["value", "Just "], copies["value", "12345"]]
    for entry in planted:
        assert (entry["count"], entry["wasted"]) == (1000, 999 * entry["size"])
    string, text, byte_string, just, number = (entry["size"] for entry in planted)
    assert (string, just, number) == (19 * (header + 16), header + 8, header + 8)
    assert text > 400 and 200 < byte_string <= 200 + 2 * header + 40
    # Strings that differ, share their ending or are slices of one buffer waste nothing.
    assert 0 <= found["wasted"] - sum(entry["wasted"] for entry in planted) < 5000
    assert len(table.splitlines()) == 4 and "the same old string" in table
