"""The heap page of a real program, in a browser."""

import re
import shutil
import sys
from pathlib import Path

import harness
import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

sys.path.insert(0, str(Path(__file__).parent))
import readers
from readers import find, press, search, table, texts

PARCEL, DRAFT = "main:Main.Parcel", "main:Main.Draft"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two snapshots, and the pages one.html of the later and two.html of both."""
    made = tmp_path_factory.mktemp("depot")
    with harness.Debuggee(harness.build("Depot")) as program:
        harness.run("snapshot", "--gc", program.socket, "-o", made / "earlier")
        assert program.ask("18000") == "ok"
        harness.run("snapshot", "--gc", program.socket, "-o", made / "later")
    harness.run("export", "later", "-o", "one.html", "-o", "one.folded", cwd=made)
    harness.run("export", "earlier", "later", "-o", "two.html", cwd=made)
    return made


def show(browser, folder, name="one.html"):
    readers.open_page(browser, (folder / name).as_uri())


def shares(browser, words):
    search(browser, "#flame-search", words)
    return [float(share) for share in re.findall(r"([\d.]+)%", texts(browser, "#flame-matched")[0])]


def printed_routes(text):
    """The steps of each route in a command's output."""
    routes = re.findall(r"^ +(\S.*\n(?: +-> .*\n)+)", text, re.M)
    return [[step.strip() for step in route.splitlines()] for route in routes]


def shown_routes(browser, section):
    """Opens each item of a section by keyboard, and reads what can then be seen."""
    routes = []
    for item in browser.find_elements("css selector", f"{section} details"):
        if not item.get_property("open"):
            item.find_element("css selector", "summary").send_keys(Keys.ENTER)
        routes.append(item.find_element("css selector", ".route").text.splitlines())
    return routes


@pytest.mark.parametrize("page, heaps", [("one.html", ["later"]), ("two.html", ["earlier", "later"])])
def test_findings_come_first_and_open_onto_the_routes_that_leaks_prints(browser, folder, page, heaps):
    show(browser, folder, page)
    leaks = harness.report("leaks", *heaps, cwd=folder)
    assert texts(browser, "h2")[0] == "Findings"
    assert texts(browser, "#findings .sentence") == [item["kind"] + item["summary"] for item in leaks["findings"]]
    assert texts(browser, "#findings .remedy") == [item["remedy"] for item in leaks["findings"]]
    assert texts(browser, "#largest .sentence") == [item["summary"] for item in leaks["largest"]]
    assert len(texts(browser, "details[open]")) == 1
    routes = shown_routes(browser, "#findings")
    assert routes == printed_routes(harness.run("leaks", *heaps, cwd=folder).stdout)
    assert any("-> Depot.weight" in route for route in routes)
    assert any("-> Map of 20,000 -> value" in route for route in routes) == (len(heaps) == 2)
    assert find(browser, "#growth").is_displayed() == ("Growth" in readers.headings(browser)) == (len(heaps) == 2)


def test_two_heaps_tell_what_grew(browser, folder):
    show(browser, folder, "two.html")
    assert shown_routes(browser, "#growth") == printed_routes(harness.run("diff", "earlier", "later", cwd=folder).stdout) != []
    assert texts(browser, "#growth .sentence")[0] == "Depot.parcels -> IORef -> Map of 20,000"
    rows = table(browser)
    assert list(rows)[0].endswith("Map.Internal.Bin")
    assert (rows[PARCEL]["Growth"], rows["main:Main.Town"]["Growth"]) == (f"+{18000 * 24 / 1024:.1f} KiB", "–")
    search(browser, "#search", "draft")
    assert [table(browser)[DRAFT][title] for title in ("Size", "Growth")] == ["0 B", f"−{100 * 24 / 1024:.1f} KiB"]
    assert not find(browser, "#warning").is_displayed()


def test_heaps_in_the_wrong_order_say_so_on_the_page(browser, folder):
    assert "swap them" in harness.run("export", "later", "earlier", "-o", "swapped.html", cwd=folder).stderr
    show(browser, folder, "swapped.html")
    assert "older than the first" in find(browser, "#warning").text


def test_the_earlier_heap_is_not_written_over(folder, tmp_path):
    earlier = Path(shutil.copy(folder / "earlier", tmp_path / "a.html"))
    assert "also an input" in harness.run("export", earlier, folder / "later", "-o", earlier, status=2).stderr
    assert earlier.read_bytes() == (folder / "earlier").read_bytes()


def test_both_searches_find_what_the_other_parts_show(browser, folder):
    show(browser, folder)
    for words, key in {"Map.Bin": "Map.Internal.Bin", "IORef": "MUT_VAR_", "list": "GHC.Types.:", "ByteArray#": "ARR_WORDS"}.items():
        search(browser, "#search", words)
        assert any(key in found for found in table(browser)), words
    for words, title in {"Map.Bin": "Map", "Town.highStreet": "highStreet: Main.Street", PARCEL: "value: Main.Parcel"}.items():
        search(browser, "#flame-search", words)
        assert texts(browser, f'.frame[title="{title}"]:not(.faded)'), words


def test_a_word_and_its_exclusion_divide_the_heap(browser, folder):
    show(browser, folder)
    stacks = readers.folded(folder / "one.folded")
    thunks = 100 * sum(size for stack, size in stacks.items() if "thunk" in ";".join(stack)) / sum(stacks.values())
    assert thunks > 10
    assert shares(browser, "thunk")[-1] == pytest.approx(thunks, abs=0.1)
    assert shares(browser, "-thunk") == [pytest.approx(100 - thunks, abs=0.1)]
    assert texts(browser, ".frame.faded[title*=thunk]") and not texts(browser, ".frame[title*=thunk]:not(.faded)")


def test_two_maps_are_two_frames(browser, folder):
    show(browser, folder)
    assert {("Map", "value: Main.Street"), ("Map #2", "value: Main.Town")} < set(readers.folded(folder / "one.folded"))
    assert {"Map of 9,000", "Map of 6,000"} < {text.split(" · ")[0] for text in texts(browser, ".frame")}


def test_the_shares_of_a_frame_are_those_of_its_key(browser, folder):
    show(browser, folder)
    row = table(browser)[PARCEL]
    assert row["Of bytes"] != row["Of closures"]
    for measure, column in [("size", "Of bytes"), ("count", "Of closures")]:
        Select(find(browser, "#flame-measure")).select_by_value(measure)
        assert f"{shares(browser, PARCEL)[0]}%" == row[column]
    find(browser, '.frame[title="value: Main.Parcel"]').send_keys(Keys.ENTER)
    assert texts(browser, "#flame-status div")[-1] == f"Itself: {row['Size']} ({row['Of bytes']}) in 20,000 closures ({row['Of closures']})"
    press(browser, Keys.ESCAPE)
    assert texts(browser, ".frame.outer") == []


CONTRASTS = """
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(value => ((value / 255 + 0.055) / 1.055) ** 2.4)
        .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
    const contrast = (a, b, opacity) => 1 + opacity * (Math.max(light(a) / light(b), light(b) / light(a)) - 1);
    const labels = [...document.querySelectorAll(".frame")].map(frame => getComputedStyle(frame))
        .map(style => contrast(style.color, style.backgroundColor, style.opacity));
    const { outlineStyle, outlineColor, boxShadow, backgroundColor } = getComputedStyle(document.activeElement);
    const ring = [outlineColor, ...(boxShadow.includes("2px") ? [boxShadow] : [])].map(colour => contrast(colour, backgroundColor, 1));
    return [Math.min(...labels), outlineStyle === "none" ? 1 : Math.max(...ring)];"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_on_a_phone_all_fits_and_labels_and_focus_can_be_seen(browser, folder, scheme):
    readers.open_framed(browser, folder / "two.html", 375, scheme)
    assert readers.sticking_out(browser, "th, td, .finding *, .controls > *") == []
    assert {"Key", "Size", "Growth"} <= set(readers.headings(browser))
    find(browser, "#flame-search").send_keys("depot", Keys.TAB, Keys.TAB)
    assert texts(browser, ".frame:focus:not(.faded)") and texts(browser, ".frame.faded")
    label, ring = browser.execute_script(CONTRASTS)
    assert label >= 4.5 and ring >= 3
