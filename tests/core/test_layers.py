"""The linter's check of layers finds each kind of fault, and no other."""

import subprocess
import sys

import harness
import pytest


@pytest.mark.parametrize("name, text, words", [
    ("lib/heap/a.c", '#include "walk/walk.h"', "a.c:1: heap comes before walk"),
    ("lib/sampler/a.c", '\n#include "source/process/proc.h"', "a.c:2: source/process/proc.h is a source's inside"),
    ("lib/new/a.c", "", "has no place"),
    ("tools/commands/a.c", '#include "../../lib/base/env.h"', "is private"),
    ("lib/heap/a.c", 'f(\'"\', "raise --memory-limit");', "--memory-limit is the tool's"),
    ("lib/heap/a.c", '#include "source/source.h"\n/* "--gc" */ f(i--x, "+RTS --nonmoving-gc");', ""),
])
def test_faults(tmp_path, name, text, words):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text(text)
    command = [sys.executable, harness.ROOT / "tests/layers.py", name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == bool(words) and words in done.stderr
