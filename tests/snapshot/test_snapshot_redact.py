"""What --redact removes, looked for in the decoded file. The plain file shows that we would find it."""

import struct
import sys
from pathlib import Path

import harness
import pytest

sys.path.insert(0, str(Path(__file__).parent))
import secrets_debuggee
import snapshot_format
from secrets_debuggee import SECRETS


class Saved:
    def __init__(self, path):
        self.path = path
        self.records = snapshot_format.read(path.read_bytes())
        self.words = snapshot_format.memory(self.records)
        self.bytes = struct.pack(f"<{len(self.words)}Q", *self.words.values())

    def holds(self, text):
        return any(text.encode() in data for data in [self.bytes, *(r.plain for r in self.records)])

    def spells(self, text):
        """Whether some list's elements are the same where the letters are, and differ elsewhere."""
        names = snapshot_format.constructors(self.records)
        cells = {at for at, word in self.words.items() if names.get(word) == "ghc-prim:GHC.Types.:"}
        # A static constructor without fields is saved with the next closure's header.
        cells = {at for at in cells if at + 8 in self.words}
        for cell in cells:
            heads: list[int] = []
            while cell in cells and len(heads) < len(text):
                heads.append(self.words[cell + 8] & ~7)
                cell = self.words[cell + 16] & ~7
            if [head - heads[0] for head in heads] == [16 * (ord(c) - ord(text[0])) for c in text]:
                return True
        return False


@pytest.fixture(scope="module", params=harness.GHCS)
def files(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("redact")
    with secrets_debuggee.start(request.param) as program:
        harness.run("snapshot", program.socket, "-o", folder / "plain")
        harness.run("snapshot", program.socket, "--redact", "-o", folder / "redacted")
    return Saved(folder / "plain"), Saved(folder / "redacted"), request.param


def test_secrets_in_bytes_and_words_are_gone(files):
    plain, redacted, ghc = files
    places = ["pinned", "unpinned", "field", "closure", "frame", "compacted"]
    places += ["label"] if harness.series(ghc) >= 906 else []
    words = set(plain.words.values())
    for place in places:
        assert int.from_bytes(SECRETS[place].encode(), "little") in words, place
    assert [place for place, secret in SECRETS.items() if redacted.holds(secret)] == []


def test_lists_no_longer_spell_their_text(files):
    plain, redacted, _ = files
    for place in ("string", "numbers"):
        assert plain.spells(SECRETS[place]) and not redacted.spells(SECRETS[place])


def test_all_small_characters_become_one(files):
    _, redacted, _ = files
    names = snapshot_format.constructors(redacted.records)
    pointed_at = {word & ~7 for word in redacted.words.values()}
    for name in ("ghc-prim:GHC.Types.C#", "ghc-prim:GHC.Types.I#"):
        closures = [at for at, word in redacted.words.items() if names.get(word) == name]
        assert len(closures) > 8 and not any(at + 8 in redacted.words for at in closures)
        static = [at for at in closures if not 0x4200000000 <= at < 0x14200000000]
        assert len(static) > 4 and len(pointed_at.intersection(static)) == 1


def test_even_a_plain_snapshot_has_no_dead_data(files):
    plain, _, _ = files
    words = set(plain.words.values())
    assert int.from_bytes(SECRETS["unused"].encode(), "little") not in words
    assert not plain.holds(SECRETS["garbage"][::-1])


@pytest.mark.parametrize("options", [[], ["--include-static"], ["--by", "two-level"]])
def test_the_census_stays_exact(files, options):
    plain, redacted, _ = files
    assert harness.census(*options, redacted.path) == harness.census(*options, plain.path)


def test_what_needs_values_is_refused(files):
    plain, redacted, _ = files
    assert SECRETS["string"] in harness.run("show", plain.path).stdout
    assert SECRETS["compacted"] in harness.run("show", plain.path).stdout
    for command in ("show", "duplicates"):
        assert "redacted" in harness.run(command, redacted.path, status=1).stderr
    assert harness.report("info", redacted.path)["redacted"]
    assert not harness.report("info", plain.path)["redacted"]


def test_a_file_can_be_redacted_later_and_stays_so(files, tmp_path):
    plain, redacted, _ = files
    harness.run("snapshot", plain.path, "--redact", "-o", tmp_path / "later")
    harness.run("snapshot", tmp_path / "later", "-o", tmp_path / "copy")
    assert Saved(tmp_path / "copy").words == redacted.words
    assert harness.report("info", tmp_path / "copy")["redacted"]
