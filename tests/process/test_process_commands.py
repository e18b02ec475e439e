"""census -- COMMAND"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import attaching
import harness
import pytest
from attaching import ITEM, ITEMS


class Profiler:
    """A census of a command, whose samples and messages arrive on standard error."""

    def __init__(self, process):
        self.process = process
        self.messages = ""

    def until(self, key=ITEM, count=ITEMS):
        """The first sample that holds about this many."""
        for line in self.process.stderr:
            if not line.startswith("{"):
                self.messages += line
            elif abs(attaching.count_in(json.loads(line), key) - count) <= 2:
                return json.loads(line)
        raise AssertionError(self.messages)

    def finish(self):
        """Ends the command's input, and returns the exit status and the command's output."""
        self.process.stdin.close()
        self.messages += "".join(line for line in self.process.stderr if not line.startswith("{"))
        assert "Sanitizer" not in self.messages
        return self.process.wait(), self.process.stdout.read()


@contextlib.contextmanager
def profiling(*arguments, interval=0.02, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [harness.CENSUS, "--interval", interval, "--format", "json", *arguments]
    with harness.started(*command, text=True, start_new_session=True, **pipes, **options) as process:
        try:
            yield Profiler(process)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_a_program_is_profiled_to_its_end():
    with profiling("--", attaching.busy_program(), "brief", ITEMS) as profiler:
        sample = profiler.until()
        assert profiler.finish() == (0, "done\n")
        assert f"inspecting Busy (pid {sample['pid']})" in profiler.messages


@pytest.mark.parametrize(
    "script, status", [('exec "$@"', 0), ('sh -c \'"$@"; true\' inner "$@"; exit 7', 7)]
)
def test_wrapper_scripts_are_followed(script, status):
    with profiling("--", "sh", "-c", script, "sh", attaching.busy_program(), "brief", ITEMS) as profiler:
        profiler.until()
        assert profiler.finish() == (status, "done\n")


def test_a_build_tool_is_named_and_process_picks_its_child(tmp_path):
    cabal = shutil.copy(attaching.busy_program(), tmp_path / "cabal")
    command = ["--", cabal, "start", ITEMS]
    env = {**os.environ, "BUSY": str(attaching.busy_program())}
    with profiling(*command, env=env) as profiler:
        profiler.until(count=0)
        assert profiler.finish()[0] == 0
        assert "inspecting cabal" in profiler.messages and "--process NAME" in profiler.messages
    with profiling("--process", "Busy", *command, env=env) as profiler:
        profiler.until()
        assert profiler.finish()[0] == 0
        assert "inspecting Busy" in profiler.messages and "cabal" not in profiler.messages


def test_an_exec_is_followed(tmp_path):
    stack = shutil.copy(attaching.busy_program(flags=attaching.PLAIN), tmp_path / "stack")
    with profiling("--", stack, "become", ITEMS, env={**os.environ, "BUSY": str(attaching.busy_program())}) as profiler:
        before = profiler.until(count=0)
        print(file=profiler.process.stdin, flush=True)
        assert profiler.until()["pid"] == before["pid"]
        assert profiler.finish() == (0, "done\n")
        assert "now inspecting Busy" in profiler.messages


def test_a_name_that_fits_nothing():
    done = harness.run("census", "--process", "other", "--", attaching.busy_program(), "brief", ITEMS, status=1)
    assert "before a Haskell process named other" in done.stderr and done.stdout == "done\n"


@pytest.mark.parametrize("whole_group", [False, True])
def test_an_interruption_ends_the_command_and_is_no_failure(whole_group):
    script = '"$@"; true'
    with profiling("--", "sh", "-c", script, "sh", attaching.busy_program(), "brief", ITEMS) as profiler:
        pid = profiler.until()["pid"]
        if whole_group:
            os.killpg(profiler.process.pid, signal.SIGINT)
        else:
            profiler.process.terminate()
        profiler.process.stderr.read()
        assert profiler.process.wait() == 0
        harness.wait_until(lambda: attaching.thread_fields(pid, "State") <= {"Z"})


def test_a_plugin_inside_the_stock_compiler(tmp_path):
    if harness.series(harness.DEFAULT_GHC) < 900:
        pytest.skip("the plugin is written for GHC 9")
    source = harness.ROOT / "tests/debuggees/Leaky.hs"

    def make(folder: Path) -> None:
        shutil.copy(source, folder)
        harness.compile_with(harness.DEFAULT_GHC, ["-package", "ghc", "-dynamic", "-Wall", "-Werror", source.name], folder)

    built = harness.cached("Leaky", [harness.DEFAULT_GHC, source], make)
    shutil.copytree(built, tmp_path, dirs_exist_ok=True)
    (tmp_path / "User.hs").write_text("module User where\n")
    ghc = [harness.compiler(harness.DEFAULT_GHC), "-package", "ghc", "-dynamic", "-c", "User.hs"]
    with profiling("--", *ghc, "-fplugin=Leaky", "-fplugin-opt=Leaky:wait", interval=0.5, cwd=tmp_path) as profiler:
        assert profiler.until("main:Leaky.Note", 50_000)["complete"]
        assert profiler.finish()[0] == 0
    assert (tmp_path / "User.o").exists()
