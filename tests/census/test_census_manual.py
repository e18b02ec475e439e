"""The man pages and the completion, which the build makes from the tables of the commands."""

import re
import subprocess

import harness
import pytest

DOCS = harness.BUILD / "docs"


def commands():
    return re.findall(r"^  ([a-z]+)  +[A-Z]", harness.run("--help").stdout, re.M)


def complete(*words, cwd=None):
    script = '. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _ghcdebug; echo "${COMPREPLY[@]}"'
    command = ["bash", "-uc", script, DOCS / "ghcdebug", *words]
    return subprocess.check_output(command, text=True, cwd=cwd).split()


def test_every_option_of_every_command_is_in_its_page_and_completes():
    assert "census" in commands()
    for name in commands():
        options = set(re.findall(r"^  (?:-., )?(--[\w-]+)", harness.run(name, "--help").stdout, re.M))
        groff = ["groff", "-man", "-ww", "-Tutf8", "-P-cbou", f"{DOCS}/man1/ghcdebug-{name}.1"]
        page = subprocess.run(groff, capture_output=True, text=True, check=True)
        assert page.stderr == "" and "EXAMPLES" in page.stdout, name
        assert options <= set(re.findall(r"--[\w-]+", page.stdout))
        assert options == set(complete("ghcdebug", name, "--"))
        assert f"ghcdebug\\-{name} (1)" in (DOCS / "man1/ghcdebug.1").read_text()


@pytest.mark.parametrize(
    "words, offered",
    [
        (["ghcdebug", "cen"], ["census"]),
        (["/usr/bin/census", "--fail-g"], ["--fail-growth"]),
        (["census", "--by", "tw"], ["two-level"]),
        (["ghcdebug", "census", "--format", "=", "j"], ["json"]),
        (["census", "--interval", ""], []),
        (["census", "-o", "a"], ["app.sock"]),
        (["census", "a"], ["app.sock"]),
        (["census", "--", "hp2p"], ["hp2ps"]),
        (["census", "--", "true", "--b"], []),
    ],
)
def test_completion(tmp_path, words, offered):
    (tmp_path / "app.sock").touch()
    found = complete(*words, cwd=tmp_path)
    assert set(offered) <= set(found) and bool(found) == bool(offered)
