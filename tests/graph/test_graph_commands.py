"""retainers, dominators and diff on a real program, and on its snapshots."""

import subprocess

import harness
import pytest

PRODUCTS = 30_000


@pytest.fixture(scope="module")
def heaps(tmp_path_factory):
    """A program with a cache that grows, and snapshots with 1,000 and with 5,000 entries."""
    folder = tmp_path_factory.mktemp("graph")
    with harness.Debuggee(harness.build("Leaks"), "cache", PRODUCTS, "+RTS", "-I0") as debuggee:
        for name, requests in (("before", 1000), ("after", 4000)):
            debuggee.ask(str(requests))
            harness.run("snapshot", debuggee.socket, "-o", folder / name)
        yield debuggee, folder / "before", folder / "after"


def entries_of(entries):
    for entry in entries:
        yield entry
        yield from entries_of(entry["children"])


def test_retained_sizes_are_exact_and_add_up_to_the_census(heaps):
    _, _, after = heaps
    tree = harness.report("dominators", "--min-size", "0", "--top", "10000", after)
    census = harness.report("census", after)
    assert (tree["size"], tree["count"]) == (census["size"], census["count"])
    assert sum(entry["retained"] for entry in tree["entries"]) == census["size"]
    for entry in entries_of(tree["entries"]):
        below = sum(child["retained"] for child in entry["children"])
        assert entry["retained"] == entry["size"] + below + entry["omitted"]

    [cache] = [entry for entry in entries_of(tree["entries"]) if entry["key"].endswith(".Bin") and entry["count"] == 5000]
    claims = cache["children"][0]
    assert (claims["key"], claims["retained"]) == ("main:Main.Claims", 5000 * 32)
    # The collector shares the keys up to 255 with the runtime's static table.
    assert cache["retained"] == 5000 * (48 + 32) + (5000 - 255) * 16

    [again] = harness.report("dominators", "--address", cache["address"], after)["entries"]
    assert again["retained"] == cache["retained"]


@pytest.mark.parametrize("command", ["dominators", "retainers", "leaks"])
def test_results_do_not_depend_on_the_target_the_threads_or_the_limit(heaps, command):
    debuggee, _, after = heaps
    expected = harness.report(command, after)
    assert harness.report(command, "--threads", 1, "--memory-limit", "32M", after) == expected
    assert harness.report(command, "--threads", 4, "--pid", debuggee.pid) == expected


def test_filters_and_their_inverses_part_the_heap(heaps):
    _, _, after = heaps
    total = harness.report("census", after)["count"]
    for name, value, count in [("of", "Claims", 5000), ("module", "Data.Map.Internal", 35_000)]:
        assert harness.report("retainers", f"--{name}", value, after)["count"] == count
        assert harness.report("retainers", f"--not-{name}", value, after)["count"] == total - count
    chosen = harness.report("retainers", "--package", "main", "--size", 32, "--not-size", 33, after)
    assert chosen["paths"][0]["route"].endswith("IORef -> Map of 5,000 -> value -> Main.Claims x 5,000")
    assert chosen["paths"][0]["path"].endswith("IORef -> Map.Bin x 5,000 -> Main.Claims x 5,000")
    address = chosen["paths"][0]["steps"][-1]["address"]
    assert harness.report("retainers", "--address", address, after)["count"] == 1


def test_diff_gives_growth_by_key_and_by_path(heaps):
    _, before, after = heaps
    diff = harness.report("diff", before, after)
    by_key = {entry["key"]: entry for entry in diff["entries"]}
    assert by_key["main:Main.Claims"] == {
        "key": "main:Main.Claims", "count": 4000, "size": 128_000, "before": 32_000, "after": 160_000
    }
    assert "main:Main.Product" not in by_key
    assert [(path["steps"][-1]["name"], path["size"]) for path in diff["paths"][:3]] == [
        ("Map.Bin", 4000 * 48), ("Main.Claims", 4000 * 32), ("Int", 4000 * 16)
    ]
    same = harness.report("diff", after, after)
    assert (same["size"], same["entries"], same["paths"]) == (0, [], [])
    assert harness.report("diff", after, before)["size"] == -diff["size"]


def test_one_live_target_can_be_compared_with_itself(heaps):
    debuggee, _, _ = heaps
    assert harness.report("diff", "--interval", 0.01, "--pid", debuggee.pid)["size"] == 0


def test_tables(heaps):
    _, before, after = heaps
    assert "Main.Product x 30,000" in harness.run("dominators", after).stdout
    assert "-> Main.Claims x 5,000" in harness.run("retainers", "--of", "Claims", after).stdout
    assert "-> Map.Bin x 5,000" in harness.run("retainers", "--raw", "--of", "Claims", after).stdout
    assert " Map.Bin x 5,000" in harness.run("dominators", "--raw", after).stdout
    assert "No live closure" in harness.run("retainers", "--of", "Absent", after).stdout
    assert "+125.0 KiB" in harness.run("diff", before, after).stdout


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["dominators", "--depth", "101"], 2, "--depth"),
        (["dominators", "--address", "12"], 2, "--address"),
        (["dominators", "--address", "0x10"], 1, "no live closure"),
        (["retainers", "--not-size", "big"], 2, "--not-size"),
        (["diff"], 2, "two targets"),
        (["leaks", "--interval", "1"], 2, "running program"),
    ],
)
def test_wrong_usage_is_named(heaps, arguments, status, words):
    assert words in harness.run(*arguments, heaps[2], status=status).stderr


@pytest.mark.skipif(harness.sanitized(), reason="the sanitizer has memory of its own")
def test_a_graph_larger_than_the_memory_limit_stays_within_it():
    with harness.Debuggee(harness.build("Leaks"), "tvar", 500_000) as debuggee:
        debuggee.ask("300000")
        command = [harness.GHCDEBUG, "leaks", "--memory-limit", "32M", debuggee.socket]
        done = subprocess.run(["/usr/bin/time", "-f", "%M", *map(str, command)], capture_output=True, text=True, check=True)
    assert "chain of 600,000 thunks" in done.stdout
    assert int(done.stderr.split()[-1]) <= 32 * 1024
