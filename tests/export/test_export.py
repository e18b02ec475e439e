"""ghcdebug export on a real program, read back by the real readers."""

import sys
from pathlib import Path

import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
import readers
from readers import table, texts

FILES = ["a.speedscope.json", "a.pb.gz", "a.folded", "a.html"]
SESSIONS = 5000
SESSION_BYTES = 48 + 16 + 24 + 64  # A node of the map, its key, a Session and its token.
STATIC_KEYS = 63  # The collector shares each Int up to 255.


def snapshot_of(program, file):
    with harness.Debuggee(program) as debuggee:
        harness.run("snapshot", "--gc", debuggee.socket, "-o", file)
    return file


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    return snapshot_of(harness.build("Sessions"), tmp_path_factory.mktemp("heap") / "a.snapshot")


def export_all(folder, *arguments):
    harness.run("export", *arguments, *(word for name in FILES for word in ("-o", folder / name)))
    return [folder / name for name in FILES]


def stacks_in_every_format(browser, files, census):
    """Checks that the formats agree with each other and with the census."""
    speedscope, pprof, folded, _ = files
    [(unit, sizes), (_, counts)] = readers.speedscope(browser, speedscope)
    assert (unit, sum(sizes.values()), sum(counts.values())) == ("bytes", census["size"], census["count"])
    assert readers.pprof_stacks(pprof, "inuse_space", "B") == readers.folded(folded) == sizes
    assert readers.pprof_stacks(pprof, "inuse_objects", "count") == counts
    return sizes, counts


def under(stacks, *names):
    """The weight of the stacks that have these frames in this order, whatever their fields."""
    def has_all(stack):
        rest = (frame.split(": ")[-1] for frame in stack)
        return all(name in rest for name in names)

    return sum(weight for stack, weight in stacks.items() if has_all(stack))


def test_by_dominator(chromium, snapshot, tmp_path):
    census = harness.report("census", snapshot)
    sizes, counts = stacks_in_every_format(chromium, export_all(tmp_path, snapshot), census)
    assert under(sizes, "Main.Service", "Map") == SESSIONS * SESSION_BYTES - 16 * STATIC_KEYS
    assert under(counts, "Main.Service", "Map", "Main.Session", "ByteArray#") == SESSIONS


def test_by_cost_centre(chromium, tmp_path):
    program = harness.build("Sessions", flags=["-O", "-threaded", "-prof", "-fprof-auto-top"])
    snapshot = snapshot_of(program, tmp_path / "a.snapshot")
    files = export_all(tmp_path, snapshot, "--by", "cost-centre")
    _, counts = stacks_in_every_format(chromium, files, harness.report("census", snapshot))
    assert under(counts, "Main.main", "Main.serve", "Main.logIn", "main:Main.Session") == SESSIONS
    assert "Main.logIn Sessions.hs:" in readers.pprof(files[1], "-top", "-lines")
    readers.open_page(chromium, files[3].as_uri())
    assert any(text.startswith("Main.logIn · ") for text in texts(chromium, ".frame"))


def test_the_page_of_a_live_program_with_a_hostile_name(browser, tmp_path):
    name = "<!--<script>\"é;\\ <img src=x onerror=window.broken=1>"
    program = tmp_path / name
    program.write_bytes(harness.build("Sessions").read_bytes())
    program.chmod(0o700)
    with harness.Debuggee(program) as debuggee:
        harness.run("export", debuggee.socket, "-o", tmp_path / "a.html")
        findings = harness.report("leaks", debuggee.socket)["findings"]
        assert debuggee.ask("still here") == "still here"
    readers.open_page(browser, (tmp_path / "a.html").as_uri())
    assert texts(browser, "h1") == [name]
    assert findings and texts(browser, "#findings .badge") == [finding["kind"] for finding in findings]
    assert table(browser)["main:Main.Session"]["Closures"] == "5,000"
    browser.find_element("css selector", "#search").send_keys("main.grö")
    assert list(table(browser)) == ["main:Main.Größe"]
    assert texts(browser, "#memory b")[0] == "live" and "resident" in texts(browser, "#memory-title")[0]

    def width(title):
        return browser.find_element("css selector", f'.frame[title="{title}"]').size["width"]

    assert width("Map") < width("live heap") / 2
    browser.find_element("css selector", '.frame[title="Map"]').click()
    assert width("value: Main.Session") / width("live heap") == pytest.approx((24 + 64) / SESSION_BYTES, abs=0.01)
    browser.find_element("css selector", "#flame-search").send_keys("main.session")
    assert [text.split(" · ")[0] for text in texts(browser, ".frame:not(.faded, .outer)")] == ["value: Main.Session x 5,000"]


def test_standard_output(snapshot):
    lines = harness.run("export", snapshot, "--format", "folded").stdout.splitlines()
    total = harness.report("census", snapshot)["size"]
    assert sum(int(line.rsplit(" ", 1)[1]) for line in lines) == total
    assert harness.report("export", snapshot)["profiles"][0]["endValue"] == total


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "name one with -o"),
    (["later.sock", "-o", "a.html", "-o", "a.folded"], 2, "only a page can compare"),
    (["-o", "a.txt"], 2, ".pb.gz"),
    (["-o", "a", "--format", "svg"], 2, "--format takes"),
    (["-o", "a.folded", "--by", "module"], 2, "--by takes"),
    (["-o", "a.folded", "-o", "nowhere/a.folded"], 1, "cannot write nowhere/a.folded"),
])
def test_mistakes_are_refused_before_the_target_is_opened(tmp_path, arguments, status, words):
    assert words in harness.run("export", "no.sock", *arguments, status=status, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_cost_centres_need_a_profiled_program(snapshot, tmp_path):
    done = harness.run("export", snapshot, "--by", "cost-centre", "-o", tmp_path / "a.folded", status=2)
    assert "-prof" in done.stderr and not list(tmp_path.iterdir())


def test_the_page_of_a_redacted_snapshot(snapshot, tmp_path):
    harness.run("snapshot", "--redact", snapshot, "-o", tmp_path / "redacted")
    data = readers.page_data(harness.run("export", tmp_path / "redacted", "--format", "html").stdout)
    assert data["size"] == harness.report("census", snapshot)["size"]
    assert data["leaks"]["findings"][0]["kind"] == "thunk-chain" and data["leaks"]["skipped"]
