"""ghcdebug browse on a real program, in tmux."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

import harness
import pytest

BUSY = "Esc cancels"


class Terminal:
    """The browser in a tmux server of its own. A shell stays to tell how it ended."""

    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.folder / "tmux", *map(str, arguments)]
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        return subprocess.check_output(command, env=environment, encoding="utf-8")

    def start(self, arguments, size, locale):
        browse = ["env", f"LC_ALL={locale}", harness.GHCDEBUG, "browse", *arguments]
        command = shlex.join(["sh", "-c", 'echo $$ >pid; exec "$@" 2>errors', "sh", *map(str, browse)])
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", self.folder,
                  f'{command}; echo "status $? $(stty -a | grep -o ".icanon")"; exec cat')

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def expect(self, *patterns, without=BUSY):
        def is_there():
            screen = self.seen = self.screen()
            return all(re.search(p, screen, re.M) for p in patterns) and not re.search(without, screen)

        try:
            harness.wait_until(is_there)
        except AssertionError:
            pytest.fail(f"{patterns} did not appear in:\n{self.seen}")
        return self.seen

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def answer(self, key, text):
        self.press(key, "C-u")
        self.press("-l", text)
        self.press("Enter")

    def pid(self):
        return int((self.folder / "pid").read_text())

    def assert_ended_well(self):
        self.expect(r"^status 0  icanon", without="Census")
        assert (self.folder / "errors").read_text() == ""


@contextlib.contextmanager
def browsing(*arguments, size=(80, 24), locale="C.UTF-8", first=r"THUNK_1_1 +20,0\d\d"):
    with tempfile.TemporaryDirectory(prefix="browse-") as folder:
        terminal = Terminal(Path(folder))
        terminal.start(arguments, size, locale)
        try:
            terminal.expect(first)
            yield terminal
            terminal.press("q")
            terminal.assert_ended_well()
        finally:
            terminal.tmux("kill-server")


@pytest.fixture(scope="module")
def debuggee():
    with harness.Debuggee(harness.build("Sessions")) as running:
        yield running


@pytest.fixture(scope="module")
def snapshot(debuggee, tmp_path_factory):
    file = tmp_path_factory.mktemp("heap") / "a.snapshot"
    harness.run("snapshot", debuggee.socket, "-o", file)
    return file


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_from_a_key_to_its_fields_retainers_and_root(snapshot, size):
    with browsing(snapshot, size=size) as terminal:
        terminal.answer("/", "main.session")
        terminal.expect(r"^\+ main:Main.Session +5,000 +117.2 KiB", without="THUNK")
        terminal.press("Enter")
        terminal.expect(r"^  \+ Main.Session \d+ .* 24 B +88 B")
        terminal.press("Down", "f")
        terminal.expect(r"^ +field 2: ByteArray# .* 64 B +64 B", "^size 24 B, retains 88 B", r"^value: Session ")
        terminal.press("r")
        terminal.expect(r"held by Map of")
        terminal.press("Down", "Enter")
        terminal.expect(r"held by Map of.*\n.*held by (Map of|IORef)")
        terminal.press("p")
        terminal.expect(r"from stable pointer.*\n.*-> Service.sessions.*\n.*-> IORef.*\n.*-> Map of 5,000")
        terminal.press("Home", "r")
        terminal.expect(r"stable pointer -> Service.sessions .* 5,000")


def test_long_lists_come_in_pages(snapshot):
    with browsing(snapshot) as terminal:
        terminal.answer("s", "main:Main.Produc?")
        terminal.expect(r"Main.Product \S", " 1/201 ")
        terminal.press("End", "Enter")
        terminal.expect(" 201/401 ")
        address = re.findall(r"0x[0-9a-f]+", terminal.expect("^Main.Product at 0x"))[0]
        terminal.answer("s", address)
        terminal.expect(" 1/1 ", f"^Main.Product at {address}")
        terminal.answer("s", "no such thing")
        terminal.expect(r"\(none\)")


def test_a_container_opens_onto_its_elements_in_pages(snapshot):
    with browsing(snapshot, size=(120, 30)) as terminal:
        terminal.answer("s", "main:Main.Servic?")
        terminal.expect(r"^\+ Main.Service")
        terminal.press("Enter")
        terminal.expect(r"^  \+ catalogue: IntMap of 1,000")
        terminal.press("Down", "Enter")
        terminal.expect(r"\[1\]: Main.Product .*\n.*\[2\]: Main.Product")
        terminal.press(*["Down"] * 201, "Enter")
        terminal.expect(r"\[200\]: Main.Product .*\n.*\[201\]: Main.Product")
        terminal.press("Home", "Down", "f")
        terminal.expect(r"(field|pointer) \d: IntMap of", without="Main.Product  ")


def test_dominators_roots_and_findings(snapshot):
    finding = harness.report("leaks", snapshot)["findings"][0]
    with browsing(snapshot) as terminal:
        terminal.press("2")
        terminal.expect(r"^\+ Main.Service .* MiB")
        terminal.answer("/", "map of 5")
        terminal.expect(r"Map of 5,000 +1 +234.4 KiB +74\d.\d KiB")
        terminal.press("3")
        terminal.expect(r"^\+ stable pointer to Main.Service")
        terminal.answer("/", "thread")
        terminal.expect(r"^\+ thread \d+")
        terminal.press("5")
        terminal.expect(rf"^\+ {finding['kind']}: ", "^" + re.escape(finding["summary"][:30]))
        terminal.press("Enter")
        terminal.expect("from stable pointer")


def test_saved_objects_and_saving_while_the_program_runs(debuggee):
    with browsing("--pause", debuggee.socket) as terminal:
        assert debuggee.ask("not held") == "not held"
        terminal.press("4")
        terminal.expect(r"0: Main.Größe 42 ", re.escape("</script>\\ESC[2J;"))
        terminal.press("x")
        terminal.expect("x works on a ByteArray#")
        terminal.press("Enter")
        terminal.expect("3: .*(ShortByteString|ByteArray)")
        terminal.press("End", "Enter")
        terminal.expect("1: ByteArray#")
        terminal.press("End")
        terminal.answer("x", "bytés")
        terminal.expect("wrote bytés")
        assert (terminal.folder / "bytés").read_bytes() == bytes(n % 256 for n in range(3000))
        terminal.answer("w", "bytés")
        terminal.expect("exists already")
        terminal.answer("w", "nowhere/a")
        terminal.expect("cannot write nowhere/a")
        terminal.press("w", "Enter")
        terminal.expect("wrote Sessions.snapshot")
        assert harness.census(terminal.folder / "Sessions.snapshot")["main:Main.Session"]["count"] == 5000


def test_cancelled_work_can_be_asked_for_again(snapshot):
    with browsing(snapshot) as terminal:
        # Keys that arrive together are all handled before the work can end.
        terminal.press("5", "C-c")
        terminal.expect("Press Enter to list this")
        terminal.press("Enter")
        terminal.expect(r"^\+ thunk-chain")


@pytest.mark.slow
def test_keys_answer_during_long_work_on_a_gigabyte():
    program = harness.build("Bench", flags=("-O2", "-threaded"))
    with harness.Debuggee(program, "map", 1000) as large:
        with browsing(large.socket, first=r"Bin +12,500,000") as terminal:
            terminal.press("2")
            terminal.expect(rf"\d% .  {BUSY}", without="Bin")
            terminal.press("1", "Down")
            terminal.expect(BUSY, " 2/", without="cancelled")
            terminal.press("Escape")
            terminal.expect("cancelled")
            terminal.press("2")
            terminal.expect(r"^\+ .* 953.7 MiB")


def test_help_fits_and_any_size_is_survived(snapshot):
    with browsing(snapshot, locale="C") as terminal:
        terminal.press("?")
        terminal.expect("^Views", "q +quit", "Any key goes back")
        terminal.press("Space", "4")
        terminal.expect(r"Gr\?\?e 42")
        for width, height in [(30, 8), (2, 2), (100, 30)]:
            terminal.tmux("resize-window", "-x", width, "-y", height)
            terminal.press("v", "End", "Space", "/", "C-u", "Enter")
        terminal.expect(r"^Sessions.{60,}retained$", r"^\? keys")


def test_a_signal_gives_the_terminal_back(snapshot):
    with browsing(snapshot) as terminal:
        os.kill(terminal.pid(), signal.SIGTERM)
        terminal.assert_ended_well()


def test_it_needs_a_terminal(snapshot):
    assert "needs a terminal" in harness.run("browse", snapshot, status=2).stderr
