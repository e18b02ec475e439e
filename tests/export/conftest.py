"""One browser at a time serves all the tests of this folder."""

import contextlib
import shutil
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))
import readers

running: dict[str, object] = {}
cleanup = contextlib.ExitStack()


def end_browser():
    running.clear()
    cleanup.close()


def pytest_runtest_teardown(nextitem):
    if not nextitem or nextitem.path.parent != Path(__file__).parent:
        end_browser()


def lend(name):
    if name not in running:
        end_browser()
        running[name] = cleanup.enter_context(getattr(readers, name)())
    yield running[name]
    readers.assert_sound(running[name])


@pytest.fixture(scope="session", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)])
def browser_name(request):
    if request.param == "firefox" and not (shutil.which("firefox-esr") and shutil.which("geckodriver")):
        pytest.skip("needs firefox-esr and geckodriver on the PATH")
    yield request.param
    end_browser()


@pytest.fixture
def browser(browser_name):
    yield from lend(browser_name)
