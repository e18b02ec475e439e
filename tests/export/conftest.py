"""One browser at a time serves all the tests of this folder."""

import contextlib
import shutil
import sys
from pathlib import Path
from typing import Any

import pytest
from selenium.webdriver.common.actions.action_builder import ActionBuilder

sys.path.insert(0, str(Path(__file__).parent))
import readers

running: dict[str, Any] = {}
cleanup = contextlib.ExitStack()


def end_browser():
    running.clear()
    cleanup.close()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_teardown(nextitem):
    yield
    if not nextitem or nextitem.path.parent != Path(__file__).parent:
        end_browser()


def lend(name):
    if name not in running:
        end_browser()
        running[name] = cleanup.enter_context(getattr(readers, name)())
    # Where the last test left the mouse, it would hover over this one's page.
    mouse = ActionBuilder(running[name], duration=0)
    mouse.pointer_action.move_to_location(0, 0)
    mouse.perform()
    yield running[name]
    readers.assert_sound(running[name])
    running[name].get("about:blank")


@pytest.fixture(scope="session", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)])
def browser_name(request):
    if request.param == "firefox" and not (shutil.which("firefox-esr") and shutil.which("geckodriver")):
        pytest.skip("needs firefox-esr and geckodriver on the PATH")
    return request.param


@pytest.fixture
def browser(browser_name):
    yield from lend(browser_name)


@pytest.fixture
def chromium():
    """For speedscope, which is not our page to try in every browser."""
    yield from lend("chromium")
