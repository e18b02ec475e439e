"""The real readers of our outputs: Chromium, speedscope and pprof."""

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

WRITER = harness.BUILD / "tests/export/export_writer"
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
        browser = webdriver.Chrome(service=service, options=options)
        try:
            yield browser
        finally:
            browser.quit()


def open_page(browser: Any, url: str) -> None:
    browser.get("about:blank")
    browser.get_log("browser")
    browser.get(url)


def assert_sound(browser: Any) -> None:
    """No script failed, nothing was refused or fetched, and no name ran as code."""
    assert browser.get_log("browser") == []
    assert browser.execute_script("return window.broken") is None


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
