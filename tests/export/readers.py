"""The real readers of our outputs: Chromium, Firefox, speedscope and pprof."""

import base64
import collections
import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import harness
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.firefox.service import Service as FirefoxService

WRITER = harness.BUILD / "tests/export_writer"
SPEEDSCOPE = Path(__file__).with_name("node_modules") / "speedscope/dist/release/index.html"

HOSTILE_NAMES = [
    'say "hi"',
    "back\\slash",
    "semi;colon",
    "</script><script>window.broken=1</script>",
    "<!--<img src=x onerror='window.broken=1'>",
    "Größe.Δέντρο.木 🌳",
    "[Int] (a, b) <c> 42",
]

Stacks = dict[tuple[str, ...], int]


def line(fields: Iterable[object]) -> bytes:
    """One line for export_writer."""
    raw = (field if isinstance(field, bytes) else str(field).encode() for field in fields)
    return b"\t".join(b"".join(b"\\%03o" % byte for byte in field) for field in raw) + b"\n"


@contextlib.contextmanager
def chromium() -> Iterator[Any]:
    """A headless browser that can look up no host."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or "chromium"
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with tempfile.TemporaryDirectory(prefix="chromium-", ignore_cleanup_errors=True) as folder:
        for flag in [
            "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
            "--disable-background-networking", "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1280,1000", f"--user-data-dir={folder}",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]:
            options.add_argument(flag)
        service = Service(shutil.which("chromedriver") or "chromedriver",
                          env={**os.environ, "TMPDIR": folder})
        browser: Any = webdriver.Chrome(service=service, options=options)
        browser.new_errors = lambda: browser.get_log("browser")
        try:
            yield browser
        finally:
            browser.quit()


@contextlib.contextmanager
def firefox() -> Iterator[Any]:
    """The same of Firefox, whose errors are in its driver's log."""
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or "firefox-esr"
    for flag in ["--headless", "--width=1280", "--height=1000"]:
        options.add_argument(flag)
    for name, value in {
        "network.dns.disabled": True, "network.trr.mode": 5, "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False, "dom.push.connection.enabled": False,
        "fission.autostart": False, "dom.ipc.processPrelaunch.enabled": False,
    }.items():
        options.set_preference(name, value)
    with tempfile.TemporaryDirectory(prefix="firefox-", ignore_cleanup_errors=True) as folder:
        service = FirefoxService(shutil.which("geckodriver") or "geckodriver", log_path=f"{folder}/log",
                                 env={**os.environ, "TMPDIR": folder, "HOME": folder})
        with webdriver.Firefox(service=service, options=options) as started, open(f"{folder}/log", errors="replace") as log:
            browser: Any = started
            browser.new_errors = lambda: re.findall(r"JavaScript error: (?:file|http):.*", log.read())
            yield browser


def open_page(browser: Any, url: str) -> None:
    browser.get("about:blank")
    browser.new_errors()
    browser.get(url)


def open_framed(browser: Any, file: Path, width: int, scheme: str = "light") -> None:
    """Shows a page as on another screen. A window cannot be as narrow as a phone, but a frame can."""
    frame = file.with_name("frame.html")
    frame.write_text(f'<!DOCTYPE html><body style="margin: 0"><iframe src="{file.name}" '
                     f'style="width: {width}px; height: 99vh; border: 0; color-scheme: {scheme}"></iframe>')
    open_page(browser, frame.as_uri())
    browser.switch_to.frame(0)
    is_ready = f"return document.readyState === 'complete' && matchMedia('(width: {width}px) and (prefers-color-scheme: {scheme})').matches"
    harness.wait_until(lambda: browser.execute_script(is_ready))


def assert_sound(browser: Any) -> None:
    """No script failed, nothing was refused or fetched, and no name ran as code."""
    errors = browser.new_errors()
    assert not errors, errors
    assert browser.execute_script("return window.broken") is None


def find(browser: Any, selector: str) -> Any:
    return browser.find_element("css selector", selector)


def search(browser: Any, selector: str, words: str) -> None:
    """Types over what a search box holds."""
    box = find(browser, selector)
    box.send_keys(Keys.CONTROL, "a")
    box.send_keys(Keys.BACKSPACE, words)


def press(browser: Any, *keys: str) -> None:
    webdriver.ActionChains(browser).send_keys(*keys).perform()


def sticking_out(browser: Any, selector: str) -> list[str]:
    """The text of the elements that pass the edge of their section or of the screen."""
    return list(browser.execute_script("""
        return [...document.querySelectorAll(arguments[0])].filter(element => {
            const own = element.getBoundingClientRect(), room = element.closest("section").getBoundingClientRect();
            return own.width && (own.left < room.left || own.right > Math.min(room.right, document.documentElement.clientWidth));
        }).map(element => element.textContent)""", selector))


def headings(browser: Any) -> list[str]:
    return texts(browser, "#keys th:not([hidden])")


def texts(browser: Any, selector: str) -> list[str]:
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
    return list(browser.execute_script(script, selector))


def table(browser: Any) -> dict[str, dict[str, str]]:
    """The rows of the table of keys, in their order."""
    rows = browser.execute_script("""
        const titles = [...document.querySelectorAll("#keys th")].map(head => head.textContent);
        return [...document.querySelectorAll("#keys tbody tr")].map(row => [
            row.querySelector(".name").title,
            Object.fromEntries([...row.cells].map((cell, i) => [titles[i], cell.textContent]))]);""")
    return dict(rows)


def page_data(page: str) -> Any:
    found = re.search(r'<script id="data" type="application/json">(.*?)</script>', page, re.S)
    assert found
    return json.loads(found[1])


def speedscope(browser: Any, file: Path) -> list[tuple[str, Stacks]]:
    """The unit and stacks of each profile, as speedscope saves them after importing the file."""
    loader = file.with_name("load.js")
    content = base64.b64encode(file.read_bytes()).decode()
    loader.write_text(f"speedscope.loadFileFromBase64({json.dumps(file.name)}, '{content}')")
    open_page(browser, f"{SPEEDSCOPE.as_uri()}#localProfilePath={loader}")
    press_save = """
        HTMLAnchorElement.prototype.click = () => {};
        URL.createObjectURL = blob => (blob.text().then(text => window.saved = text), "");
        window.dispatchEvent(new KeyboardEvent("keydown", {key: "s", ctrlKey: true}));
        return window.saved;"""
    harness.wait_until(lambda: browser.execute_script(press_save))
    saved = json.loads(browser.execute_script("return window.saved"))
    names = [frame["name"] for frame in saved["shared"]["frames"]]
    return [(profile["unit"], replay(profile["events"], names)) for profile in saved["profiles"]]


def replay(events: list[Any], names: list[str]) -> Stacks:
    stacks: Stacks = collections.Counter()
    stack: tuple[str, ...] = ()
    at = 0
    for event in events:
        if event["at"] > at:
            stacks[stack] += event["at"] - at
        at = event["at"]
        stack = (*stack, names[event["frame"]]) if event["type"] == "O" else stack[:-1]
    return dict(stacks)


def pprof(file: Path, *options: str) -> str:
    done = subprocess.run(["go", "tool", "pprof", *options, file], check=True, capture_output=True,
                          encoding="utf-8", env={**os.environ, "PPROF_TMPDIR": str(file.parent)})
    assert done.stderr == ""
    return done.stdout


def pprof_stacks(file: Path, sample_type: str, unit: str) -> Stacks:
    text = pprof(file, "-traces", f"-sample_index={sample_type}", f"-unit={unit}")
    stacks: Stacks = collections.Counter()
    for trace in re.split(r"^-+\+-+\n", text, flags=re.M)[1:-1]:
        value, names = trace.split(None, 1)
        if weight := int(value.rstrip("Bns")):
            stacks[tuple(name.strip() for name in reversed(names.splitlines()))] += weight
    return dict(stacks)


def folded(file: Path) -> Stacks:
    stacks: Stacks = collections.Counter()
    for row in file.read_text(encoding="utf-8").splitlines():
        names, weight = row.rsplit(" ", 1)
        stacks[tuple(names.split(";"))] += int(weight)
    return dict(stacks)
