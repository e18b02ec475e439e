"""The profile of a program whose time is spent in known places."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
from sampling import PRIVATE, THREADED, account, enough, samples_in, split, stacks, working

each_ghc = pytest.mark.parametrize("ghc", harness.GHCS)
# Ten points are more than five standard deviations of this many.
SAMPLES = 700


def assert_three_to_one(profile, much, little):
    assert much + little > 0.7 * profile["samples"], profile
    assert 0.65 < much / (much + little) < 0.85, profile


@each_ghc
@pytest.mark.parametrize("work", ["spin", "build"])
def test_three_to_one(ghc, work):
    with working(split(ghc), work) as debuggee:
        profile = account(debuggee, SAMPLES)
    assert_three_to_one(profile, samples_in(profile, f"Main.{work}Much"), samples_in(profile, f"Main.{work}Little"))
    assert not profile["functions"][0]["guess"]
    assert profile["samples"] == SAMPLES == sum(function["self"] for function in profile["functions"])
    assert SAMPLES == sum(profile[place] for place in ["haskell", "collector", "foreign", "runtime", "other"])
    assert all(function["self"] <= function["total"] <= SAMPLES for function in profile["functions"])


@each_ghc
@pytest.mark.parametrize("work", ["spin", "build"])
def test_functions_without_symbols_are_marked_and_kept_apart(ghc, work):
    with working(split(ghc, PRIVATE), work) as debuggee:
        done = harness.run("sample", "--format", "json", *enough(debuggee, SAMPLES))
    profile = json.loads(done.stdout)
    much, little = profile["functions"][:2]
    assert_three_to_one(profile, much["self"], little["self"])
    for function in (much, little):
        assert function["guess"] and re.fullmatch(r"~Main\.\S+ \[0x[0-9a-f]+\]", function["name"])
    assert profile["guessed"] >= much["self"] + little["self"]
    assert "-fexpose-internal-symbols" in profile["advice"] and profile["advice"] in done.stderr


@pytest.mark.parametrize("flag", ["-fexpose-internal-symbols", "-finfo-table-map"])
def test_the_advised_flags_give_real_names(flag):
    recent = [ghc for ghc in harness.GHCS if harness.series(ghc) >= 902]
    if not recent:
        pytest.skip(f"{flag} came with GHC 9.2")
    with working(split(recent[-1], (*PRIVATE, flag)), "shallow") as debuggee:
        profile = account(debuggee)
    first = profile["functions"][0]
    assert (first["name"], first["guess"]) == ("Main.spinMuch", False)
    assert samples_in(profile, "Main.shallow", "total") >= 0.9 * first["self"]
    if flag == "-finfo-table-map":
        assert first["location"].startswith("Split.hs:")


def test_a_stripped_program(tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "bare", split()], check=True)
    with working(tmp_path / "bare", "spin") as debuggee:
        profile = account(debuggee, SAMPLES)
        named = harness.report("sample", "--samples=20", "--symbols", split(), "--pid", debuggee.pid)
    assert named["functions"][0]["name"].startswith("Main.")
    much, little = profile["functions"][:2]
    assert_three_to_one(profile, much["self"], little["self"])
    assert much["guess"] and much["name"].startswith("in bare [0x") and "strip" in profile["advice"]


@each_ghc
def test_callers_are_found_across_chunks_and_a_recursion_is_shown_once(ghc):
    with working(split(ghc), "deep") as debuggee:
        seen = stacks(debuggee)
    spinning = {stack: count for stack, count in seen.items() if stack[-1] == "Main.spinMuch"}
    assert sum(spinning.values()) > 100
    for stack in spinning:
        assert stack[-4:] == ("Main.outer", "Main.middle", "Main.descend", "Main.spinMuch")
        assert "(truncated)" not in stack


def test_a_stack_too_deep_to_copy_says_so():
    with working(split(), "mutual") as debuggee:
        stack, _ = stacks(debuggee).most_common(1)[0]
        profile = account(debuggee)
    assert stack[0] == "(truncated)" and stack[-1] == "Main.spinMuch"
    assert {"Main.ping", "Main.pong"} == set(stack[1:-1]) and len(stack) <= 5
    assert profile["truncated"] == samples_in(profile, "(truncated)", "total") > 50


@each_ghc
@pytest.mark.parametrize("flags", [THREADED, PRIVATE], ids=["threaded", "single"])
@pytest.mark.parametrize("work", ["unsafe", "safe"])
def test_a_foreign_call_is_shown_under_its_caller(ghc, flags, work):
    with working(split(ghc, flags), work) as debuggee:
        stack, count = stacks(debuggee).most_common(1)[0]
    assert count > 150 and stack[-2:] == ("(foreign call)", "crunch")
    assert "(truncated)" not in stack and len(stack) > 3
    guess = "~" if harness.series(ghc) < 900 else ""
    assert stack[-3].startswith(f"{guess}Main.call{work.title()}ly" if flags == THREADED else "~Main.")


@each_ghc
@pytest.mark.parametrize("flags, rts", [(THREADED, ["-N2"]), (PRIVATE, [])], ids=["parallel", "single"])
def test_the_collector_is_shown_as_such(ghc, flags, rts):
    with working(split(ghc, flags), "keep", "collect", rts=rts) as debuggee:
        profile = account(debuggee)
    assert profile["collector"] == samples_in(profile, "(collector)", "total") > 140, profile


def test_each_running_thread_is_sampled():
    with working(split(), "on 1 safe", "on 2 shallow", rts=["-N3", "-qg", "-I0", "-A64m"]) as debuggee:
        profile = account(debuggee, 400)
    assert samples_in(profile, "crunch") > 40 and samples_in(profile, "Main.spinMuch") > 40


@each_ghc
def test_a_plugin_inside_the_stock_compiler(ghc, tmp_path):
    if harness.series(ghc) < 900:
        pytest.skip("the plugin is written for GHC 9")
    source = harness.ROOT / "tests/debuggees/Slow.hs"

    def make(folder):
        shutil.copy(source, folder)
        harness.compile_with(ghc, ["-O", "-package", "ghc", "-dynamic", "-Wall", "-Werror", source.name], folder)

    shutil.copytree(harness.cached("Slow", [ghc, source], make), tmp_path, dirs_exist_ok=True)
    (tmp_path / "User.hs").write_text("module User where\n")
    compiler = [harness.compiler(ghc), "-package", "ghc", "-dynamic", "-c", "User.hs", "-fplugin=Slow"]
    harness.run("sample", "-o", "time.json", "--", *compiler, cwd=tmp_path)
    profile = json.loads((tmp_path / "time.json").read_text())
    assert profile["functions"][0]["name"] == "Slow.grind", profile
    assert any("GHC.Tc." in function["name"] for function in profile["functions"])
    assert (tmp_path / "User.o").exists()
