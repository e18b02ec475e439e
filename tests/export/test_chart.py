"""The chart, in a browser."""

import functools
import http.server
import re
import subprocess
import sys
import threading
from pathlib import Path

import harness
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.select import Select

sys.path.insert(0, str(Path(__file__).parent))
import readers
from readers import HOSTILE_NAMES, find, press, search, table, texts

LEAK, STEADY, SHRINKING = "main:Main.Leak", "main:Main.Steady", "ghc-prim:GHC.Types.:"


def sample(time, sizes):
    return readers.line([time, *(field for item in sizes.items() for field in item)])


def usual(time):
    small = {f"main:Main.Small{index}": 10 + index for index in range(12)}
    return sample(time, {LEAK: 1024 * (time + 1), STEADY: 50 * 1024, SHRINKING: 4096 - 16 * time, **small})


def write(file, samples, job="chart", **options):
    options = {"check": True, "capture_output": True, **options}
    return subprocess.run([readers.WRITER, job, file], input=b"".join(samples), **options)


def show(browser, folder, samples):
    write(folder / "a.html", samples)
    readers.open_page(browser, (folder / "a.html").as_uri())


def point_at(browser, actions, x, y=0.5):
    """Moves to fractions of the plot's drawing area."""
    plot = find(browser, "#plot")
    width, height = plot.size["width"], plot.size["height"]
    return actions.move_to_element_with_offset(plot, 66 + x * (width - 80) - width / 2, (y - 0.5) * height)


def drag(browser, start, end):
    actions = point_at(browser, ActionChains(browser, duration=0), start).click_and_hold()
    point_at(browser, actions, end).release().perform()


def sort_by(browser, title):
    browser.find_element("xpath", f"//th/button[.='{title}']").click()
    return list(table(browser))


def painted(browser, x, y):
    """The name in the legend for the colour at fractions of the canvas."""
    return browser.execute_script("""
        const plot = document.getElementById("plot");
        const [r, g, b] = plot.getContext("2d").getImageData(plot.width * arguments[0], plot.height * arguments[1], 1, 1).data;
        return [...document.querySelectorAll("#legend li")]
            .find(entry => entry.querySelector(".swatch").style.background === `rgb(${r}, ${g}, ${b})`)?.querySelector("b").textContent;
        """, x, y)


def test_bands_are_stacked_with_the_rest_as_other(browser, tmp_path):
    show(browser, tmp_path, map(usual, range(51)))
    legend = texts(browser, "#legend li")
    assert len(legend) == 11
    assert legend[0] == "LeakMain51.0 KiB" and legend[-1] == f"other{sum(range(10, 15))} B"
    assert [painted(browser, 0.95, y) for y in (0.2, 0.8)] == ["Leak", "Steady"]
    assert [painted(browser, 0.15, y) for y in (0.2, 0.8)] == [None, "Steady"]
    Select(find(browser, "#shape")).select_by_value("share")
    assert painted(browser, 0.15, 0.3) == "Steady"
    Select(find(browser, "#shape")).select_by_value("lines")
    assert painted(browser, 0.95, 0.8) is None
    assert texts(browser, "#status") == ["finished"]


def test_table_has_trends_and_sorts_and_searches(browser, tmp_path):
    show(browser, tmp_path, map(usual, [0, 1, 2, 10, 30]))
    rows = table(browser)
    assert list(rows)[:2] == [STEADY, LEAK]
    assert [rows[LEAK][title] for title in ("Size", "Change", "Growth")] == ["31.0 KiB", "+30.0 KiB", "+1.0 KiB/s"]
    assert (rows[SHRINKING]["Growth"], rows[STEADY]["Growth"]) == ("−16 B/s", "–")
    assert len(texts(browser, "#keys tbody svg")) == len(rows) == 15
    assert sort_by(browser, "Growth")[0] == LEAK
    assert sort_by(browser, "Growth")[0] == SHRINKING
    find(browser, "#search").send_keys("main -small")
    assert set(table(browser)) == {LEAK, STEADY} and len(texts(browser, "#legend li")) == 2
    search(browser, "#search", "(:)")
    assert list(table(browser)) == [SHRINKING]
    find(browser, "#keys tbody td").click()
    search(browser, "#search", "")
    assert len(table(browser)) == 15 and texts(browser, "#legend b") == ["(:)"]


def test_growth_is_of_each_run_and_a_gap_stays_empty(browser, tmp_path):
    file = tmp_path / "a.html"
    runs = {7: range(21), 8: range(40, 51), 9: [*range(52, 57), *range(70, 73)]}
    write(file, [sample(t, {LEAK: 1024 * (1 + t - times[0]), STEADY: 50 * 1024}) for times in runs.values() for t in times])
    page = file.read_text(encoding="utf-8")
    for run, times in runs.items():
        for time in times:
            page = re.sub(rf"(\[{time}\.0,\d+,0),0,", rf"\1,{run},", page)
    file.write_text(page, encoding="utf-8")
    readers.open_page(browser, file.as_uri())
    assert [table(browser)[LEAK][title] for title in ("Growth", "Change")] == ["+1.0 KiB/s", "+50.0 KiB"]
    assert [painted(browser, x, 0.8) for x in (0.2, 0.45, 0.65, 0.87)] == ["Steady", None, "Steady", None]


def test_hover_and_zoom(browser, tmp_path):
    show(browser, tmp_path, map(usual, range(41)))
    point_at(browser, ActionChains(browser, duration=0), 0.5, 0.8).perform()
    assert texts(browser, "#tooltip b")[0] == "20 s"
    assert "LeakMain21.0 KiB" in texts(browser, "#legend li")
    assert texts(browser, "#tooltip .entry") == texts(browser, "#legend .lit") == ["SteadyMain50.0 KiB"]
    drag(browser, 0.25, 0.5)
    assert table(browser)[LEAK]["Change"] == "+10.0 KiB"
    harness.wait_until(lambda: "zoom=" in browser.current_url)
    browser.refresh()
    assert texts(browser, "#unzoom") == ["10 s to 20 s ×"]
    find(browser, "#unzoom").click()
    assert table(browser)[LEAK]["Change"] == "+40.0 KiB"


def test_the_keyboard_zooms_and_pans(browser, tmp_path):
    show(browser, tmp_path, map(usual, range(41)))
    find(browser, "#plot").send_keys("+")
    assert texts(browser, "#unzoom") == ["20 s to 40 s ×"]
    press(browser, Keys.HOME, Keys.LEFT, Keys.LEFT)
    assert texts(browser, "#unzoom") == ["18 s to 38 s ×"] and texts(browser, "#tooltip b") == ["18 s"]
    press(browser, "+" * 6)
    assert texts(browser, "#unzoom") == ["18 s to 19 s ×"] and table(browser)[LEAK]["Change"] == "+1.0 KiB"
    press(browser, "--")
    assert texts(browser, "#unzoom") == ["18 s to 22 s ×"]
    harness.wait_until(lambda: "zoom=18_22" in browser.current_url)
    press(browser, "----")
    assert not find(browser, "#unzoom").is_displayed()


def test_the_keyboard_picks_on_the_chart_in_the_legend_and_in_the_table(browser, tmp_path):
    show(browser, tmp_path, map(usual, range(41)))
    find(browser, "#plot").send_keys(Keys.DOWN)
    assert texts(browser, "#tooltip .entry") == ["LeakMain41.0 KiB"]
    press(browser, Keys.ENTER)
    assert texts(browser, "#legend b") == ["Leak"]
    press(browser, Keys.TAB, Keys.ENTER)
    assert len(texts(browser, "#legend li")) == 11 and texts(browser, ":focus b") == ["Leak"]
    find(browser, "#keys th:last-child button").send_keys(Keys.TAB)
    press(browser, Keys.SPACE, Keys.TAB, Keys.ENTER)
    assert texts(browser, "#legend b") == ["Leak", "Steady"]
    assert texts(browser, "#keys [aria-pressed=true] b") == ["Steady", "Leak"]


def test_the_search_narrows_the_picked_keys(browser, tmp_path):
    show(browser, tmp_path, map(usual, range(5)))
    for row in (1, 2):
        find(browser, f"#keys tbody tr:nth-child({row}) td:last-child").click()
    for words, legend, button in [
        ("leak", ["Leak"], "1 of 2 picked keys ×"),
        ("small11", ["Small11"], "0 of 2 picked keys ×"),
        ("", ["Leak", "Steady"], "2 picked keys ×"),
    ]:
        search(browser, "#search", words)
        assert (texts(browser, "#legend b"), texts(browser, "#unpick")) == (legend, [button])


def test_the_search_finds_what_a_label_shows(browser, tmp_path):
    keys = {"IORef": "MUT_VAR_CLEAN", "Map.Bin": "containers-0.6.7:Data.Map.Internal.Bin", "byte arrays": "ARR_WORDS"}
    show(browser, tmp_path, [sample(0, dict.fromkeys(keys.values(), 64))])
    for words, key in keys.items():
        search(browser, "#search", words)
        assert list(table(browser)) == [key]


def test_a_changed_address_changes_the_view(browser, tmp_path):
    show(browser, tmp_path, map(usual, range(41)))
    browser.get(f"{browser.current_url}#search=leak&shape=lines&zoom=10_20")
    harness.wait_until(lambda: list(table(browser)) == [LEAK])
    assert texts(browser, "#unzoom") == ["10 s to 20 s ×"] and find(browser, "#shape").get_property("value") == "lines"
    browser.back()
    harness.wait_until(lambda: len(table(browser)) == 15)
    assert not find(browser, "#unzoom").is_displayed() and find(browser, "#shape").get_property("value") == "stacked"


@pytest.mark.parametrize("width", [375, 870, 1200])
def test_table_and_tooltip_fit_the_screen(browser, tmp_path, width):
    write(tmp_path / "a.html", [sample(60 * t, {LEAK: 900_000 * (t + 1), STEADY + "Long" * 20: 30 << 20}) for t in range(9)])
    readers.open_framed(browser, tmp_path / "a.html", width)
    assert {"Key", "Size", "Growth"} <= set(readers.headings(browser))
    assert width < 1200 or len(readers.headings(browser)) == 8
    for x in (0.1, 0.5, 0.9):
        finger = ActionChains(browser, duration=0)
        finger.w3c_actions = ActionBuilder(browser, mouse=PointerInput("touch", "finger"), duration=0)
        point_at(browser, finger, x, 0.7).click().perform()
        harness.wait_until(lambda: texts(browser, "#tooltip:not([hidden]) b")[:1] == [{0.1: "60 s", 0.5: "4m", 0.9: "7m"}[x]])
        assert readers.sticking_out(browser, "th, td, #tooltip, #legend, .controls > *") == []


@pytest.fixture(params=["file", "http"])
def address(request, tmp_path):
    if request.param == "file":
        yield (tmp_path / "a.html").as_uri()
        return
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=str(tmp_path))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/a.html"
        server.shutdown()


def test_follows_a_running_profile_and_keeps_the_view(browser, tmp_path, address):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with harness.started(readers.WRITER, "chart", tmp_path / "a.html", **pipes) as writer:
        assert writer.stdin and writer.stderr
        for time in range(21):
            writer.stdin.write(usual(time))
            assert writer.stderr.readline() == b"written\n"
        readers.open_page(browser, address)
        assert texts(browser, "#status") == ["live"]
        drag(browser, 0.25, 0.5)
        find(browser, "#search").send_keys("leak")
        writer.stdin.write(usual(21))
        harness.wait_until(lambda: "22 samples" in texts(browser, "#facts")[0])
        assert texts(browser, "#unzoom") == ["5 s to 10 s ×"]
        assert browser.switch_to.active_element.get_attribute("value") == "leak"
        assert {key: row["Size"] for key, row in table(browser).items()} == {LEAK: "11.0 KiB"}
        writer.stdin.close()
        harness.wait_until(lambda: texts(browser, "#status") == ["finished"])
        assert writer.wait() == 0
    assert [file.name for file in tmp_path.iterdir()] == ["a.html"]


def test_hostile_names_stay_text_and_survive_appending(browser, tmp_path):
    sizes = dict.fromkeys([*HOSTILE_NAMES, "tab\tand\u202eturn", "__proto__", '{"chart":1,"samples":'], 64)
    write(tmp_path / "a.html", [sample(0, sizes), sample(5, sizes)])
    write(tmp_path / "a.html", [sample(0, sizes)], "append")
    data = readers.page_data((tmp_path / "a.html").read_text(encoding="utf-8"))
    assert sorted(data["keys"]) == sorted(sizes) and data["samples"] == 3
    assert [point[0] for point in data["points"]][:2] == [0, 5] and data["points"][2][0] >= 5
    readers.open_page(browser, (tmp_path / "a.html").as_uri())
    assert {*HOSTILE_NAMES, "tab\\u{9}and\\u{202e}turn"} < set(texts(browser, "#keys b"))


@pytest.mark.parametrize("spoil", [
    lambda page: "<p>somebody's page",
    lambda page: page[: page.index('"points"') + 30],
    lambda page: page.replace(",[1.0,", ",[-1.0,"),
    lambda page: page.replace(",0,51200,", ",99,51200,"),
])
def test_append_refuses_what_is_not_a_whole_chart(tmp_path, spoil):
    file = tmp_path / "a.html"
    write(file, map(usual, range(3)))
    spoiled = spoil(file.read_text(encoding="utf-8"))
    file.write_text(spoiled, encoding="utf-8")
    done = write(file, [usual(0)], "append", check=False)
    assert done.returncode == 1 and b"cannot be continued" in done.stderr
    assert file.read_text(encoding="utf-8") == spoiled


def test_one_sample_and_empty_samples(browser, tmp_path):
    show(browser, tmp_path, [usual(0)])
    assert painted(browser, 0.5, 0.6) == "Steady"
    show(browser, tmp_path, [sample(0, {}), sample(1, {})])
    assert texts(browser, "#keys tfoot") == ["No key matches."]


def test_a_key_is_zero_where_it_is_absent(browser, tmp_path):
    show(browser, tmp_path, [sample(t, {STEADY: 100, **({LEAK: 800} if t in (0, 4) else {})}) for t in range(5)])
    point_at(browser, ActionChains(browser, duration=0), 0.5).perform()
    assert "LeakMain0 B" in texts(browser, "#legend li")


def test_a_long_profile_is_thinned_evenly_and_keeps_its_spikes():
    spikes = {777: 9000, 3001: 5000}
    samples = (sample(t, {f"key{t}": 8, LEAK: spikes.get(t, 1000 + t // 10)}) for t in range(8000))
    data = readers.page_data(write("-", samples).stdout.decode())
    times = [point[0] for point in data["points"]]
    assert data["samples"] == 8000 and len(times) == 2000 and len(data["keys"]) <= 2002
    assert {0, *spikes, *range(7800, 8000)} <= set(times)
    assert max(later - earlier for earlier, later in zip(times, times[1:])) <= 12
    assert all(data["keys"][point[7]] == f"key{point[0]:.0f}" for point in data["points"])


@pytest.mark.parametrize("samples", [400, pytest.param(5000, marks=pytest.mark.slow)])
def test_a_crowd_of_keys_stays_small_and_true(browser, tmp_path, samples):
    file = tmp_path / "a.html"
    file.write_bytes(subprocess.check_output([readers.WRITER, "crowd", "-", str(samples), "2000"]))
    assert file.stat().st_size < 3 << 20
    readers.open_page(browser, file.as_uri())
    assert texts(browser, "#keys tfoot") == ["50 of 2,000 keysShow more"]
    find(browser, "#search").send_keys("key1x")
    [row] = table(browser).values()
    assert row["Size"] == f"{(999 + samples) / 1024:.1f} KiB" and row["Growth"] == "+60 B/min"
    find(browser, "#plot").send_keys("\ue012" * 2)
    assert texts(browser, "#legend li")[0].endswith(f"{(997 + samples) / 1024:.1f} KiB")
    assert "estimate" in texts(browser, "#notes")[0]
