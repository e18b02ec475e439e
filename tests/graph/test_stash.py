"""The graph of a snapshot is kept in the user's cache folder, and is never trusted."""

import itertools
import os
import struct
from array import array

import harness
import pytest

PARTS = ["graph", "owners", "tree"]


@pytest.fixture(scope="module")
def snapshots(tmp_path_factory):
    """Two of one program, each just large enough to be kept."""
    folder = tmp_path_factory.mktemp("snapshots")
    with harness.Debuggee(harness.build("Leaks"), "cache", 40_000, "+RTS", "-I0") as debuggee:
        for name in ("first", "second"):
            debuggee.ask("70000" if name == "first" else "10")
            harness.run("snapshot", "--types", "none", debuggee.socket, "-o", folder / name)
    return folder / "first", folder / "second"


def answer(cache, *arguments):
    return harness.report(*arguments, "--types", "none", env={**os.environ, "XDG_CACHE_HOME": str(cache)})


def files(cache):
    return sorted((cache / "ghcdebug/graphs").iterdir())


def inodes(cache):
    return [file.stat().st_ino for file in files(cache)]


@pytest.fixture(scope="module")
def kept(snapshots, tmp_path_factory):
    """The answer of a first command, and the files that it left."""
    cache = tmp_path_factory.mktemp("cache")
    tree = answer(cache, "dominators", snapshots[0])
    assert [(file.suffix[1:], file.stat().st_mode & 0o777) for file in files(cache)] == [
        (part, 0o600) for part in PARTS
    ]
    return tree, {file.name: file.read_bytes() for file in files(cache)}


@pytest.fixture
def cache(kept, tmp_path):
    (tmp_path / "ghcdebug/graphs").mkdir(parents=True)
    for name, content in kept[1].items():
        (tmp_path / "ghcdebug/graphs" / name).write_bytes(content)
        (tmp_path / "ghcdebug/graphs" / name).chmod(0o600)
    return tmp_path


@pytest.mark.parametrize("command", ["dominators", "retainers", "leaks"])
def test_a_further_command_uses_it_and_answers_the_same(snapshots, cache, command):
    before = inodes(cache)
    expected = answer("/dev/null", command, snapshots[0])
    assert answer(cache, command, snapshots[0]) == expected
    assert answer(cache, command, "--memory-limit", "32M", snapshots[0]) == expected
    assert inodes(cache) == before


def test_it_goes_by_content_and_not_by_name(snapshots, kept, cache):
    before = inodes(cache)
    (cache / "heap").write_bytes(snapshots[0].read_bytes())
    assert answer(cache, "dominators", cache / "heap") == kept[0]
    assert inodes(cache) == before
    (cache / "heap").write_bytes(snapshots[1].read_bytes())
    assert answer(cache, "dominators", cache / "heap")["size"] > kept[0]["size"]
    assert len(files(cache)) == 2 * len(PARTS)


def test_the_folder_is_bounded_in_size_and_age(snapshots, cache):
    large, old = cache / "ghcdebug/graphs/large", cache / "ghcdebug/graphs/old"
    large.touch()
    os.truncate(large, 4 << 30)
    answer(cache, "dominators", snapshots[1])
    assert not large.exists()
    for file in files(cache):
        file.unlink()
    old.touch()
    os.utime(old, (0, 0))
    answer(cache, "dominators", snapshots[1])
    assert not old.exists()


def forge(content, number, change):
    """Changes the words of one column, and gives it the right checksum."""
    start = 8
    for _ in range(number):
        start += 8 + 4 * struct.unpack_from("<Q", content, start)[0] + 16
    [length] = struct.unpack_from("<Q", content, start)
    end = start + 8 + 4 * length
    words = array("I", content[start + 8 : end])
    for index, word in change.items():
        words[index] = words[-2] if word is None else word
    sums = list(itertools.accumulate(words, initial=length))
    checksum = struct.pack("<QQ", sums[-1] % 2**64, sum(sums[1:]) % 2**64)
    return content[: start + 8] + words.tobytes() + checksum + content[end + 16 :]


HUGE = 2**31 - 1
FORGERIES = {
    "an unknown info table": ("graph", 1, {7: 8}),
    "more nodes than a window has": ("graph", 2, {1: HUGE}),
    "an unknown class": ("graph", 4, {100: HUGE}),
    "a root past the end": ("graph", 6, {0: HUGE}),
    "an edge past the end": ("graph", 7, {100: HUGE}),
    "edges out of order": ("graph", 8, {100: HUGE}),
    "a cycle of parents": ("graph", 9, {100: 101, 101: 100}),
    "a link from an unknown link": ("owners", 0, {2: HUGE}),
    "links for other labels": ("owners", 0, {0: 0}),
    "an unknown link": ("owners", 1, {100: HUGE}),
    "a cycle of owners": ("owners", 2, {100: 101, 101: 100}),
    "a subtree past the end": ("tree", 0, {-1: 1}),
    "two nodes in one place": ("tree", 1, {-1: None}),
}


def assert_made_anew(snapshots, kept, cache, file):
    assert answer(cache, "dominators", snapshots[0]) == kept[0]
    assert file.read_bytes()[8:] == kept[1][file.name][8:]
    assert file.lstat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_forged_file_is_made_anew(snapshots, kept, cache, forgery):
    part, number, change = FORGERIES[forgery]
    file = files(cache)[PARTS.index(part)]
    content = file.read_bytes()
    assert forge(content, number, {}) == content
    file.write_bytes(forge(content, number, change))
    assert_made_anew(snapshots, kept, cache, file)


@pytest.mark.parametrize("fault", ["flipped", "cut", "open to others", "a link"])
def test_a_damaged_file_is_made_anew(snapshots, kept, cache, fault):
    file = files(cache)[0]
    content = bytearray(file.read_bytes())
    if fault == "flipped":
        content[16] ^= 1
    file.write_bytes(content[:-1000] if fault == "cut" else content)
    file.chmod(0o666 if fault == "open to others" else 0o600)
    if fault == "a link":
        file.symlink_to(file.rename(cache / "elsewhere"))
    assert_made_anew(snapshots, kept, cache, file)
