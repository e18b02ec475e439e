"""A target that is spelled the wrong way gets the right spelling."""

import harness
import pytest


@pytest.mark.parametrize("name, meant", [("3415", "--pid 3415"), ("localhost:1", "tcp://localhost:1")])
def test_the_right_spelling_is_suggested(name, meant, tmp_path):
    assert f"did you mean {meant}?" in harness.run("census", name, status=1, cwd=tmp_path).stderr
