"""Snapshots in ghc-debug's format: of our debuggees, made by hand, and its own where they are to be had."""

import gzip
import lzma

import ghc_debug_format as gd
import harness
import pytest

REFERENCE = harness.SHARED / "ghc-debug-format"


def rows(text):
    """Total and count by key."""
    fields = [line.rsplit("; ", 4) for line in text.splitlines()[1:]]
    return {key: (int(total), int(count)) for key, total, count, _, _ in fields}


def in_its_format(target, *options):
    return rows(harness.run("census", "--include-static", "--format", "ghc-debug", *options, target).stdout)


def own(table):
    return {key: row for key, row in table.items() if key.startswith("main:Main")}


@pytest.mark.parametrize("way", ["plain", "prof", "ipe"])
@pytest.mark.parametrize("by", ["closure-type", "two-level"])
def test_the_programs_constructors_are_as_through_our_stub(way, by, recorded):
    found = own(in_its_format(recorded(way).path, "--by", by))
    assert found == own(in_its_format(recorded(way).truth, "--by", by))
    assert sum(count for key, (_, count) in found.items() if "Ticket" in key) == 3000


def test_the_default_gives_the_runtimes_sizes(recorded):
    sizes = {key: entry["size"] for key, entry in harness.census(recorded("edges").path).items()}
    expected = own(recorded("edges").runtime_sample)
    # Only the runtime's own list leads to some weak pointers.
    for name in ["InWeakValue", "InWeakChain", "InFinalizer"]:
        assert sizes.pop(f"main:Main.{name}", 16) == expected.pop(f"main:Main.{name}")
    assert own(sizes) == expected and len(expected) > 20


@pytest.mark.parametrize("way, by, key", [("ipe", "source", "Inspected.hs:"), ("prof", "cost-centre", "Main.issue")])
def test_names_and_cost_centres_come_along(way, by, key, recorded, tmp_path):
    harness.run("snapshot", recorded(way).path, "-o", tmp_path / "new")
    census, truth = (harness.census("--by", by, path) for path in (recorded(way).path, recorded(way).truth))
    largest = max((name for name in truth if key in name), key=lambda name: truth[name]["count"])
    assert census[largest] == truth[largest] and truth[largest]["count"] >= 3000
    assert harness.census("--by", by, tmp_path / "new") == census


@pytest.mark.parametrize("command", ["dominators", "threads", "memory", "duplicates", "show", "leaks"])
def test_every_command_works_and_converting_changes_nothing(command, recorded, tmp_path):
    old = recorded("plain").path
    harness.run("snapshot", old, "-o", tmp_path / "new")
    before, after = (harness.run(command, path, status=None) for path in (old, tmp_path / "new"))
    assert (before.returncode, before.stdout) == (after.returncode, after.stdout)
    assert before.stdout or "saveClosures" in before.stderr


@pytest.mark.skipif(not REFERENCE.exists(), reason=f"there is no {REFERENCE}")
@pytest.mark.parametrize("build", ["small-9.6.6", "small-9.10.3", "small-9.6.6-prof", "small-9.6.6-ipe"])
def test_its_own_censuses_differ_only_as_documented(build):
    def its_census(name):
        return rows(lzma.decompress((REFERENCE / f"{build}.{name}.txt.xz").read_bytes()).decode())

    snapshot = REFERENCE / f"{build}.snapshot.xz"
    assert own(in_its_format(snapshot, "--by", "two-level")) == own(its_census("census2"))
    mine, theirs = in_its_format(snapshot), its_census("census")
    assert own(mine) == own(theirs) and len(own(mine)) >= 8
    for key in mine.keys() | theirs.keys():
        if key in ("BLACKHOLE", "IND_STATIC"):
            assert key not in mine
        elif key == "TSO":
            assert mine[key] == (theirs[key][0] + (12 if "prof" in build else 4) * theirs[key][1], theirs[key][1])
        elif key.startswith("MUT_ARR_PTRS"):
            assert mine[key] == (theirs[key][0] + 8 * theirs[key][1], theirs[key][1])
        else:
            assert mine[key] == theirs[key], key


def markers(census):
    return {key[len("main:Main.") :] for key in own(census)}


def in_two_members(data):
    return gzip.compress(data[:100]) + gzip.compress(data[100:])


@pytest.mark.parametrize("pack", [bytes, gzip.compress, in_two_members, lzma.compress])
@pytest.mark.parametrize("version_size", [8, 10])
def test_each_kind_of_edge_in_any_packing(pack, version_size, tmp_path):
    (tmp_path / "heap").write_bytes(pack(gd.Tiny().snapshot(version_size)))
    assert markers(harness.census(tmp_path / "heap")) == gd.Tiny.live


def test_what_it_cannot_tell_is_named(tmp_path):
    (tmp_path / "heap").write_bytes(gd.Tiny().snapshot())
    info = harness.report("info", tmp_path / "heap")
    assert (info["origin"], info["ghc"]) == ("ghc-debug-snapshot", "9.6.6")
    assert info["lacks"] == ["block-detail", "weak-list", "symbols"]
    assert "weak pointers" in harness.run("census", tmp_path / "heap").stderr


def test_what_cannot_be_followed_is_counted(tmp_path):
    class WithoutOldFrames(gd.Tiny):
        def info(self, kind, layout, name=None, srt=0):
            return 0x500000 if kind == 30 else super().info(kind, layout, name, srt)

    (tmp_path / "heap").write_bytes(WithoutOldFrames().snapshot())
    census = harness.report("census", tmp_path / "heap", status=1)
    assert not census["complete"] and census["missed"] == 1
    assert markers({entry["key"]: entry for entry in census["entries"]}) == gd.Tiny.live - {"InOldChunk"}
    written = harness.report("snapshot", tmp_path / "heap", "-o", tmp_path / "new", status=1)
    assert written["missed"] == harness.report("census", tmp_path / "new", status=1)["missed"] == 1


def refusal(path, data):
    path.write_bytes(data)
    done = harness.run("census", path, status=1)
    assert done.stdout == "" and done.stderr.count("\n") == 1
    return done.stderr


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress])
def test_a_cut_file_is_called_that(pack, tmp_path):
    data = pack(gd.Tiny().snapshot())
    for size in (12, 25, len(data) // 3, len(data) // 2, len(data) - 5, len(data) - 1):
        assert "is cut short" in refusal(tmp_path / "heap", data[:size]), size


def test_other_files_are_refused(tmp_path):
    path, tiny = tmp_path / "heap", gd.Tiny().snapshot()
    assert "ghc-debug 0.2" in refusal(path, gd.Tiny().snapshot(version_size=0))
    assert "holds no snapshot or core" in refusal(path, gzip.compress(b"some text"))
    assert "is corrupt" in refusal(path, tiny + b"more")
    assert "is corrupt" in refusal(path, gzip.compress(tiny)[:-8] + bytes(8))
    assert "7.4" in refusal(path, tiny.replace(gd.be(906), gd.be(704)))
