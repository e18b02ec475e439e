"""Routes through the real libraries, in a service on warp, aeson and STM."""

import re

import harness
import pytest


@pytest.fixture(scope="module")
def heaps(tmp_path_factory):
    """Snapshots with 20 and with 1,200 sessions. Between them, the HashMap gains levels."""
    folder = tmp_path_factory.mktemp("routes")
    with harness.Debuggee(harness.build_web()) as debuggee:
        for name, customers in (("before", 20), ("after", 1180)):
            debuggee.ask(str(customers))
            harness.run("snapshot", debuggee.socket, "-o", folder / name)
    return folder / "before", folder / "after"


def session_route(heap):
    return harness.report("retainers", "--of", "Main.Session", heap)["paths"][0]


def test_a_route_names_fields_and_containers(heaps):
    path = session_route(heaps[1])
    assert path["route"].endswith(" -> Env.envSessions -> TVar -> HashMap of 1,200 -> value -> Main.Session x 1,200")
    thread, env, tvar, table, _ = path["route_steps"]
    assert (thread["kind"], thread["via"], env["field"], tvar["kind"]) == ("thread", "stack", "envSessions", "cell")
    assert (table["kind"], table["elements"], table["at_least"], table["via"]) == ("container", 1200, False, "value")
    assert "HashMap.Leaf" in path["path"] and path["steps"][-1]["key"] == "main:Main.Session"


def test_a_route_stays_the_same_when_a_tree_deepens(heaps):
    before, after = map(session_route, heaps)
    assert (before["count"], after["count"]) == (20, 1200)
    assert before["route_hash"] == after["route_hash"]


def test_diff_gives_the_true_growth(heaps):
    def buffers(heap):
        paths = harness.report("retainers", "--of", "ARR_WORDS", "--top", 100, heap)["paths"]
        return sum(path["size"] for path in paths if "Session.sesToken" in path["route"])

    def grown(*options):
        return harness.report("diff", "--top", 1000, *options, *heaps)

    diff = grown()
    assert "Session.sesToken" in diff["paths"][0]["route"]
    assert diff["paths"][0]["size"] == buffers(heaps[1]) - buffers(heaps[0])
    ours = [path for path in diff["paths"] if "Env.envSessions" in path["route"]]
    sessions = [path["count"] for path in ours if path["route_steps"][-1]["name"] == "Main.Session"]
    assert sessions == [1180]
    raw = [path["count"] for path in grown("--raw")["paths"] if path["steps"][-1]["name"] == "Main.Session"]
    assert sum(raw) > 1180


def test_a_container_is_one_entry_and_children_say_their_field(heaps):
    table = harness.run("dominators", heaps[1]).stdout
    assert re.search(r"envSessions: TVar.*\n.* HashMap of 1,200\n.* value: Main.Session x 1,200\n.* sesToken: ", table)
    assert "envEvents: TChan of 1,200" in table
    assert "SmallArray#" not in table
    folded = harness.run("export", "--format", "folded", "-o", "-", heaps[1]).stdout
    assert "envSessions: TVar;HashMap;value: Main.Session;sesToken: " in folded


def test_a_redacted_snapshot_has_the_same_routes(heaps, tmp_path):
    harness.run("snapshot", "--redact", heaps[1], "-o", tmp_path / "redacted")
    assert session_route(tmp_path / "redacted")["route_hash"] == session_route(heaps[1])["route_hash"]
    assert "HashMap of 1,200" in harness.run("dominators", tmp_path / "redacted").stdout
