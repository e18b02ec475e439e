"""Real programs with each kind of leak beside larger innocent data, and the answers that end the hunt."""

import re
import threading

import harness
import pytest

REQUESTS = 20_000
# About 6 MiB: more than most of the leaks.
PRODUCTS = 70_000


def leaks(*arguments):
    report = harness.report("leaks", *arguments)
    assert report["complete"]
    return report


def kinds(findings):
    return [finding["kind"] for finding in findings]


def heaps(debuggee, folder, *requests):
    """A snapshot after each number of requests."""
    paths = [folder / f"{debuggee.pid}-{i}.snapshot" for i in range(len(requests))]
    with debuggee:
        for path, count in zip(paths, requests):
            assert debuggee.ask(str(count)) == "ok"
            harness.run("snapshot", debuggee.socket, "-o", path)
    return paths


def leaking(mode, *arguments, products=PRODUCTS, ghc=harness.DEFAULT_GHC):
    return harness.Debuggee(harness.build("Leaks", ghc), mode, products, *arguments)


ONE_HEAP, TWO_HEAPS = True, False
# The mode, the kind, whether one heap tells, the field, and what the summary and the remedy say.
# With "fixed", the program does what that remedy says.
SHAPES = [
    ("tvar", "thunk-chain", ONE_HEAP, "App.appStreams", r"80,000 thunks from ~?Main\.openAndClose", "modifyTVar'"),
    ("field", "thunk-chain", ONE_HEAP, "Stats.statsRequests", r"40,000 thunks from ~?Main\.countRequest", "(statsRequests :: !Int)"),
    ("records", "thunk-chain", ONE_HEAP, "Tally.tally", r"40,000 thunks", "Make the field strict"),
    ("counters", "thunk-chain", ONE_HEAP, "App.appCounts", r"200 chains .* length 199", "Data.Map.Strict"),
    ("caf", "caf", ONE_HEAP, None, r"CAF Main\.primes .* 39,999 cells", "function of an argument"),
    ("stream", "stream", ONE_HEAP, None, r"in a function from ~?Main\.runJobs", "Compute what that needs first"),
    ("batches", "stream", ONE_HEAP, None, r"keeps all [34][09],\d\d\d cells", "Compute what that needs first"),
    ("pinned", "pinned", ONE_HEAP, "Row.rowName", r"[12],\d\d\d small pinned", "ShortByteString"),
    ("tickets", "slice", ONE_HEAP, "Ticket.ticketId", r"2,000 ByteStrings of about 32 B.* 3\.9 KiB", "Data.ByteString.copy"),
    ("logins", "slice", ONE_HEAP, "Login.loginUser", r"2,000 Texts", "Data.Text.copy"),
    ("log", "buffer", TWO_HEAPS, "App.appLog", r"A ByteString", "bound its length"),
    ("duplicates", "duplicates", ONE_HEAP, "App.appAgents", r'66\d copies of "Mozilla', "Share equal values"),
    ("summaries", "lazy-value", ONE_HEAP, "App.appSummaries", r"2,000 thunks .* takes 16 B", "Data.IntMap.Strict"),
    ("visits", "lazy-value", ONE_HEAP, "Visit.visitWeight", r"1,000 Main\.Request", "(visitWeight :: !Int)"),
    ("selectors", "lazy-value", ONE_HEAP, "Visit.visitWeight", r"lazy pattern", "bang pattern"),
    ("abandoned", "lazy-value", ONE_HEAP, "Visit.visitWeight", r"interrupted", "Do not store"),
    ("environments", "lazy-value", ONE_HEAP, "App.appDiagnostics", r"One thunk from ~?Main\.reload.* 30 Main\.Environment", "$!"),
    ("cleanup", "closure-chain", ONE_HEAP, "App.appCleanup", r"40,00\d functions from ~?Main\.addCleanup", "Run each step"),
    ("callbacks", "capture", ONE_HEAP, "App.appCallbacks", r"1,000 Main\.Request", "outside the function"),
    ("arrays", "unread-channel", ONE_HEAP, "App.appOutbox", r"TQueue .* 2,000 unread .* Main\.Packet", "Read it"),
    ("chan", "unread-channel", ONE_HEAP, "App.appEvents", r"A Chan .* 40,000 unread", "read it"),
    ("tchan", "unread-channel", ONE_HEAP, "App.appNews", r"TChan .* 40,000 unread", "newBroadcastTChanIO"),
    ("stack", "stack", ONE_HEAP, None, r"Main\.acceptLoop.* recurs 40,00\d", "last action"),
    ("handlers", "stack", ONE_HEAP, None, r"Main\.\S+ recurs 40,00\d", "loop outside"),
    ("sessions", "finished-threads", ONE_HEAP, "App.appSessions", r"400 threads have finished", "remove its entry"),
    ("threads", "threads", ONE_HEAP, "App.appNever", r"2,000 threads .* blocked on an MVar in ~?Main\.awaitReply", "killThread"),
    ("timers", "timers", ONE_HEAP, None, r"4,000 timeouts", "unregisterTimeout"),
    ("stable", "stable-pointers", ONE_HEAP, None, r"4,000 Main\.Session", "freeStablePtr"),
    ("finalizers", "finalizers", ONE_HEAP, "App.appPool", r"4,000 weak pointers", "call finalize"),
    ("compact", "compact", TWO_HEAPS, "", r"App\.appRegion", "make a new region"),
    ("malloc", "foreign", TWO_HEAPS, None, r"No ForeignPtrs", "Free what malloc"),
    ("buffers", "foreign", TWO_HEAPS, "App.appBuffers", r"4,000 ForeignPtrs .* 2,000 more", "finalizeForeignPtr"),
    ("cache", "container", TWO_HEAPS, "App.appCache", r"Map of 40,000 entries .* 40,000 Main\.Claims", "expiry"),
    ("connections", "two-owners", TWO_HEAPS, "App.app", r"(?=.*App\.appConnections)(?=.*App\.appByPeer)", "from both"),
    ("undo", "container", TWO_HEAPS, "App.appUndo", r"2,000 lists", "Clear each cell"),
    ("ledger", "lazy-value", ONE_HEAP, "Entry.entryTag", r"500 thunks .* older version: a Main\.Ledger", "(entryTag :: !Int)"),
    ("stuck", "threads", ONE_HEAP, "App.appWorkers", r"ThreadIds are in a Map of 2,000", "killThread"),
    ("pipe", "caf", ONE_HEAP, None, r"CAF Main\.source .* still being unrolled", "function of an argument"),
    ("recent", "thunk-chain", ONE_HEAP, "App.appRecent", r"[34]\d,\d\d\d thunks", "the whole list"),
    ("latest", "thunk-chain", ONE_HEAP, "App.appLatest", r"20 chains", "the whole list"),
    ("wrappers", "stable-pointers", ONE_HEAP, None, r"4,000 functions", "freeHaskellFunPtr"),
    ("history", "container", TWO_HEAPS, "App.appHistory", r"40,000 Main\.Step", "bound their number"),
]


@pytest.mark.parametrize("mode, kind, shows_in_one, field, summary, remedy", SHAPES, ids=[shape[0] for shape in SHAPES])
def test_the_first_finding_names_the_culprit_and_its_remedy_ends_the_growth(
    mode, kind, shows_in_one, field, summary, remedy, tmp_path
):
    before, after = heaps(leaking(mode), tmp_path, REQUESTS, REQUESTS)
    alone, compared = leaks(after), leaks(before, after)
    assert kinds(alone["findings"]) == ([kind] if shows_in_one else [])
    assert kinds(compared["findings"]) == ([kind, "container"] if mode == "buffers" else [kind])
    for first in [*alone["findings"], compared["findings"][0]]:
        assert first["field"] is None if field is None else field in first["field"]
        assert re.search(summary, first["summary"].replace(", 1,000 more than before", "")), first["summary"]
        assert remedy in first["remedy"]
    assert 0.35 < first["growth"] / first["size"] < 0.97
    assert any("70,000 Main.Product" in large["summary"] for large in alone["largest"])

    cured = leaks(*heaps(leaking(mode, "fixed", products=10), tmp_path, REQUESTS, REQUESTS))
    assert cured["findings"] == cured["settled"] == []
    assert cured["growth"] < 50_000


@pytest.mark.parametrize("ghc", harness.GHCS[1:])
@pytest.mark.parametrize("mode", ["tickets", "logins", "tchan", "timers", "sessions", "visits", "handlers"])
def test_other_compilers_and_their_libraries(ghc, mode):
    _, kind, _, field, _, remedy = next(shape for shape in SHAPES if shape[0] == mode)
    with leaking(mode, products=10, ghc=ghc) as debuggee:
        debuggee.ask(str(REQUESTS))
        [finding] = leaks(debuggee.socket)["findings"]
    assert (finding["kind"], finding["field"]) == (kind, field) and remedy in finding["remedy"]


HEALTHY = ["queue", "seq", "table", "lru", "pool", "memo", "broadcast", "dictionary", "lazy", "ring", "versions",
           "two-lists", "ranking"]


@pytest.mark.parametrize("mode", HEALTHY)
def test_a_healthy_program_has_no_finding(mode, tmp_path):
    before, after = heaps(harness.Debuggee(harness.build("Healthy"), mode), tmp_path, 11_000, 15_000 if mode == "two-lists" else 26_000)
    compared = leaks(before, after)
    # What one heap shows and has not grown is among the settled.
    assert compared["findings"] == compared["settled"] == []
    assert compared["largest"] or compared["size"] < 1 << 20


def test_strings_that_gain_a_digit_are_no_finding(tmp_path):
    report = leaks(*heaps(harness.Debuggee(harness.build("Healthy"), "pages"), tmp_path, 9000, 9000))
    assert (report["findings"], kinds(report["settled"])) == ([], ["container"])


def test_a_web_service_has_its_four_leaks_named(tmp_path):
    before, after = heaps(harness.Debuggee(harness.build_web()), tmp_path, 1500, 1500)
    expected = {
        ("slice", "Session.sesToken"),
        ("lazy-value", "Audit.auditItems"),
        ("unread-channel", "Env.envEvents"),
        ("thunk-chain", "Stats.statBytes"),
    }
    alone = leaks(after)
    assert {(finding["kind"], finding["field"]) for finding in alone["findings"]} == expected
    assert "Env.envCatalogue" in alone["largest"][0]["summary"]
    first = alone["findings"][0]
    assert "Env.envSessions -> TVar -> HashMap of 3,000 -> value -> Session.sesToken -> Text of" in first["route"]
    grown = leaks("--top", 10, before, after)["findings"]
    assert kinds(grown[:3]) == ["slice", "lazy-value", "unread-channel"]
    # The two tables gain entries as well, until every customer has come.
    assert {(finding["kind"], finding["field"]) for finding in grown} - expected == {
        ("container", "Env.envSessions"), ("container", "Env.envAudit")}


@pytest.mark.parametrize("arguments, expected", [((), ["slice"]), (("fixed",), [])])
def test_a_slice_of_a_vector_keeps_the_dead_cells(arguments, expected):
    with harness.Debuggee(harness.build_web(), *arguments) as debuggee:
        debuggee.ask("rank")
        findings = leaks(debuggee.socket)["findings"]
    assert kinds(findings) == expected
    for finding in findings:
        assert "100 Vectors of about 3 elements" in finding["summary"] and "Data.Vector.force" in finding["remedy"]


@pytest.mark.parametrize("ghc", [ghc for ghc in harness.GHCS if harness.series(ghc) >= 902])
@pytest.mark.slow
def test_a_chain_has_its_source_line_where_the_compiler_gives_one(ghc):
    program = harness.build("Leaks", ghc, ("-O", "-threaded", "-finfo-table-map"))
    with harness.Debuggee(program, "field", 10) as debuggee:
        debuggee.ask(str(REQUESTS))
        summary = leaks(debuggee.socket)["findings"][0]["summary"]
    source = (harness.ROOT / "tests/debuggees/Leaks.hs").read_text().split("\n")
    line = next(i for i, text in enumerate(source, 1) if text.endswith("Stats name (total + n)"))
    assert f"Leaks.hs:{line}" in summary


def test_a_structure_that_was_small_gets_its_true_growth(tmp_path):
    before, after = heaps(leaking("cache"), tmp_path, 300, 1500)
    report = leaks(before, after)
    [grown] = report["findings"]
    assert grown["growth"] == pytest.approx(report["growth"], rel=0.02)
    assert grown["size"] - grown["growth"] == pytest.approx(grown["size"] / 6, rel=0.2)
    assert "is older than the first" in harness.run("leaks", after, before).stderr


def test_a_fault_that_has_stopped_growing_is_told_apart(tmp_path):
    before, after = heaps(leaking("tickets", products=10), tmp_path, 80_000, REQUESTS)
    report = leaks(before, after)
    assert (report["findings"], kinds(report["settled"])) == ([], ["slice"])
    text = harness.run("leaks", before, after).stdout
    assert "No findings" in text and "Not growing steadily" in text


def test_duplicates_agree_with_their_own_command():
    with leaking("duplicates", products=10) as debuggee:
        debuggee.ask("40000")
        [finding] = leaks(debuggee.socket)["findings"]
        duplicates = harness.report("duplicates", debuggee.socket)
    assert finding["size"] == pytest.approx(duplicates["wasted"], rel=0.02)


@pytest.mark.parametrize(
    "requests, is_steady",
    [([5000] * 5, True), ([100, 25_000, 20_000, 5000, 5000, 5000], False), ([100, 0, 0, 30_000, 0], False)],
    ids=["steady", "warm-up", "jump"],
)
def test_a_series_tells_steady_growth_from_the_rest(requests, is_steady, tmp_path):
    series = heaps(harness.Debuggee(harness.build("Healthy"), "warm-up"), tmp_path, *requests)
    report = leaks(*series)
    assert report["heaps"] == len(requests)
    told, other = ("findings", "settled") if is_steady else ("settled", "findings")
    assert (kinds(report[told]), report[other]) == (["container"], [])
    assert report[told][0]["growth"] == pytest.approx(report["growth"], rel=0.02)


def test_a_long_series_keeps_the_growth_since_its_first_heap(tmp_path):
    report = leaks(*heaps(leaking("field", products=10), tmp_path, *[500] * 20))
    [finding] = report["findings"]
    assert finding["growth"] == pytest.approx(finding["size"] * 19 / 20, rel=0.02)


def test_a_running_program_is_sampled_at_an_interval():
    done = threading.Event()

    def serve():
        while not done.wait(0.01):
            debuggee.ask("100")

    with leaking("cache", products=10) as debuggee:
        load = threading.Thread(target=serve)
        load.start()
        try:
            report = leaks("--interval", "400ms", "--samples", 3, "--min-size", "1k", debuggee.socket)
        finally:
            done.set()
            load.join()
    assert report["heaps"] == 3
    assert "App.appCache" in [finding["field"] for finding in report["findings"] + report["settled"]]


@pytest.mark.parametrize(
    "arguments, words",
    [(["--samples", 3, "a"], "needs --interval"), (["--interval", 1, "--samples", 1, "a"], "--samples"),
     (["--interval", 1, "a", "b"], "one and --interval")],
)
def test_wrong_usage_is_named(arguments, words):
    assert words in harness.run("leaks", *arguments, status=2).stderr


def test_a_redacted_heap_says_what_was_not_looked_for(tmp_path):
    snapshot = tmp_path / "redacted.snapshot"
    with leaking("tvar", products=10) as debuggee:
        debuggee.ask(str(REQUESTS))
        harness.run("snapshot", "--redact", debuggee.socket, "-o", snapshot)
    report = leaks(snapshot)
    assert kinds(report["findings"]) == ["thunk-chain"]
    assert "slices and duplicates" in report["skipped"]
