"""Field names and places, against programs whose every field has a known value."""

import itertools
import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import harness
import pytest

SOURCES = sorted((Path(__file__).parent / "program").glob("*.hs"))
PRINT_RECORDS = harness.BUILD / "tests/print_records"
ORDER = "Order{quantity=11 customer=*1 price=9.5 größe=*2 %%=*3}"
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def printed(target, *types, notices=None, env=None, **options):
    """The value, the pointers' names and the fields' types of each kept record, by constructor."""
    done = subprocess.run(
        [PRINT_RECORDS, str(target), *types],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **(env or {})},
        **options,
    )
    assert done.returncode == 0, done.stderr
    assert re.search(notices, done.stderr) if notices else done.stderr == "", done.stderr
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    return {row[0].rsplit(".", 1)[1]: row[1:] for row in rows}


def values(*arguments, **options):
    return {name: row[0] for name, row in printed(*arguments, **options).items()}


def build(ghc, flags):
    if "-prof" in flags:
        harness.skip_without_profiling(ghc)

    def make(folder):
        for source in SOURCES:
            shutil.copy(source, folder)
        harness.compile_with(ghc, ["-w", *flags, "Records.hs"], folder)

    return harness.cached("Records", [ghc, flags, *SOURCES], make) / "Records"


def without_compiler(folder):
    return {"PATH": "/nonexistent", "HOME": str(folder), "XDG_CACHE_HOME": str(folder)}


def check_unpacked(rows, ghc):
    found = {name: row[0] for name, row in rows.items()}
    expected = {
        "Order": ORDER,
        "Narrow": "Narrow{-1 2.5 3u 4u *5 -6 -7 8u 'x' 0x10}",
        "Nested": "Nested{origin=Point{px=21 py=22 grade=23u label=*1} ident=24 wrapped=25 count=-26"
        " foreignInt=27 pair=(,){*2 *3} nothing=(){} both=:*:{*4 *5} quantity=*1}",
        "Sums": "Sums{first=Circle{31} second=Rect{32 -33 *1} optional=Just{*2} flag=True{} after=34}"
        if harness.series(ghc) >= 906
        else "Sums{first=*Circle second=*Rect optional=*Just flag=*True after=34}",
        "Families": "Families{intCell=IntCell{low=41 high=*1} boolCell=42}",
        "Unboxed": "Unboxed{fast=51 tuple=(#,#){*1 52} end=*2}",
        "Hidden": "Hidden{hidden=*1 rank=61}",
        "Equal": "Equal{*1 *2}",
        ":+": ":+{*1 62}",
        "Named": "Named{*1 *2}",
        "Numbered": "Numbered{number=71 other=*1}",
        "Shown": "Shown{*1 72 *Nothing}",
        "IntCell": "IntCell{low=81 high=*1}",
    }
    assert {name: found[name] for name in expected} == expected
    assert re.fullmatch(
        r"Library\{text=Text\{\w+\{(aBA=)?\*ARR_WOR\} 2 7\}"
        r" bytes=[PB]S\{ForeignPtr\{0x\w+ \*PlainPt\} (0 )?5\}"
        r" ref=STRef\{\*MUT_VAR\} var=TVar\{\*TVAR\} generic=\*\w+\}",
        found["Library"],
    )
    assert rows["Nested"][1] == "origin.label;pair;pair;both;both;quantity"
    assert rows["Shown"][1] == "pointer 1;field 1;field 3"
    text, _, ref, var, generic = rows["Library"][2].split(";")
    assert re.fullmatch(r"Text@text-[\d.]+(-\w+)?:Data\.Text\.Internal\.Text", text)
    assert re.fullmatch(r"Ref Int@(base:GHC|ghc-internal:GHC\.Internal)\.STRef\.STRef", ref)
    assert var.startswith("TVar (Map Int [Either (Int, Int) (Int -> IO ())])@")
    assert generic == "forall a. Show a => Maybe (a -> String)@"


@pytest.fixture(scope="module")
def running():
    with harness.Debuggee(build(harness.DEFAULT_GHC, ["-O"])) as debuggee:
        yield debuggee


@pytest.fixture(scope="module")
def types_file(running, tmp_path_factory):
    path = tmp_path_factory.mktemp("types") / "records.types"
    assert "constructors" in harness.run("types", running.program.parent, "-o", path).stderr
    return path


@pytest.mark.parametrize("ghc", harness.GHCS)
@pytest.mark.parametrize(
    "way",
    ["", *(pytest.param(way, marks=pytest.mark.slow) for way in ["-prof", "-dynamic", "-split-sections"])],
)
def test_each_field_is_found_in_its_place(ghc, way):
    suffixes = ["-osuf", "p_o", "-hisuf", "p_hi"] if way == "-prof" else []
    with harness.Debuggee(build(ghc, ["-O", *way.split(), *suffixes])) as debuggee:
        rows = printed(debuggee.pid)
    check_unpacked(rows, ghc)
    assert rows["Bin"][0] == "Bin{1 *1 *2 *Tip *Tip}"
    assert rows["(,,)"][0] == "(,,){*1 *2 *3}"


@pytest.mark.parametrize("ghc", [ghc for ghc in harness.GHCS if harness.series(ghc) >= 902])
def test_a_table_for_each_use_of_a_constructor_has_the_names_too(ghc):
    flags = ["-O", "-finfo-table-map", "-fdistinct-constructor-tables"]
    with harness.Debuggee(build(ghc, flags)) as debuggee:
        check_unpacked(printed(debuggee.pid), ghc)


@pytest.mark.slow
@pytest.mark.parametrize("ghc", harness.GHCS)
def test_without_optimisation_nothing_is_unpacked(ghc):
    with harness.Debuggee(build(ghc, ["-O0"])) as debuggee:
        found = values(debuggee.pid)
    assert found["Order"] == "Order{quantity=*11 customer=*1 price=*D# größe=*2 %%=*3}"
    assert found["Hidden"] == "Hidden{hidden=*1 rank=*61}"
    assert found["Nested"].startswith("Nested{origin=*Point ident=*24 wrapped=*25 count=*I32#")


@pytest.mark.parametrize("redact", [[], ["--redact"]])
def test_a_snapshot_keeps_the_names(running, tmp_path, redact):
    harness.run("snapshot", "--pid", running.pid, *redact, "-o", tmp_path / "heap")
    rows = printed(tmp_path / "heap", env=without_compiler(tmp_path))
    assert rows["Order"][1] == "customer;größe;%%"
    if not redact:
        check_unpacked(rows, harness.DEFAULT_GHC)


def test_a_snapshot_without_names_takes_them_from_the_build(running, types_file, tmp_path):
    harness.run("snapshot", "--pid", running.pid, "--types", "none", "-o", tmp_path / "heap")
    assert values(tmp_path / "heap", env=without_compiler(tmp_path))["Order"] == "?{}"
    assert values(tmp_path / "heap", running.program.parent)["Order"] == ORDER
    assert values(tmp_path / "heap", types_file, env=without_compiler(tmp_path))["Order"] == ORDER


def test_a_types_file_needs_no_compiler_and_no_symbols(running, types_file, tmp_path):
    subprocess.run(["strip", running.program, "-o", tmp_path / "server"], check=True)
    with harness.Debuggee(tmp_path / "server") as deployed:
        assert values(deployed.pid, env=without_compiler(tmp_path))["Order"] == "?{}"
        rows = printed(deployed.pid, types_file, env=without_compiler(tmp_path))
    check_unpacked(rows, harness.DEFAULT_GHC)


def test_a_missing_compiler_is_named(running, tmp_path):
    wanted = f"GHC {harness.DEFAULT_GHC} is needed"
    assert values(running.pid, env=without_compiler(tmp_path), notices=wanted)["Order"] == "?{}"


def test_no_compiler_runs_while_the_program_is_held(tmp_path):
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
    with harness.Debuggee(build(harness.DEFAULT_GHC, ["-O"])) as debuggee:
        target = ["--pid", debuggee.pid, "--pause"]
        found = harness.run("retainers", "--pid", debuggee.pid, "--of", "Main.Order", "--types", "none")
        address = re.findall(r"at (0x\w+)", found.stdout)[0]
        assert "the program is held" in harness.run("show", *target, address, env=environment).stderr
    assert not list(tmp_path.glob("ghcdebug/*/*"))


def test_bad_types_are_refused_by_name(running, types_file, tmp_path):
    for path, cause in [(tmp_path / "absent", "No such file"), (running.program, "neither a folder")]:
        assert cause in harness.run("info", "--pid", running.pid, "--types", path, status=2).stderr
    (tmp_path / "empty").mkdir()
    assert "no interface files" in harness.run("types", tmp_path / "empty", "-o", "-", status=1).stderr
    (tmp_path / "cut").write_bytes(types_file.read_bytes()[:-10])
    assert values(running.pid, tmp_path / "cut", notices="cut short")["Order"] == ORDER


def test_a_record_of_another_size_is_dropped(running, types_file, tmp_path):
    text = types_file.read_text().replace("price\tDouble\tunpacked", "price\tDouble\tpointer\t", 1)
    text = re.sub(r"(price\tDouble\tpointer)\t.*?Double#\tDouble#", r"\1", text)
    (tmp_path / "changed").write_text(text)
    shutil.copy(running.program, tmp_path / "server")
    with harness.Debuggee(tmp_path / "server") as deployed:
        found = values(deployed.pid, tmp_path / "changed", notices="Main.Order: .* another size")
    assert found["Order"] == "?{}" and found["Named"] == "Named{*1 *2}"


PAIR = """
module Main (main) where
import Foreign.StablePtr (newStablePtr)
import System.Environment (getArgs)
import System.IO (hFlush, stdout)
data Pair = Pair {FIELDS}
main :: IO ()
main = do
  n <- length <$> getArgs
  _ <- newStablePtr $! Pair {one = n + 1, two = n + 2}
  putStrLn "ready" >> hFlush stdout >> getLine >> return ()
"""


def compile_pair(folder, first, second, *flags):
    (folder / "pair.hs").write_text(PAIR.replace("FIELDS", f"{first} :: !Int, {second} :: !Int"))
    harness.compile_with(harness.DEFAULT_GHC, ["-O", "-fforce-recomp", "pair.hs", *flags], folder)


@pytest.mark.parametrize("flags", [[], pytest.param(["-split-sections"], marks=pytest.mark.slow)])
def test_swapped_fields_are_never_believed(tmp_path, flags):
    compile_pair(tmp_path, "one", "two", *flags)
    stale = "Main.Pair: .* is stale"
    types, heap = tmp_path / "pair.types", tmp_path / "heap.snapshot"
    with harness.Debuggee(tmp_path / "pair") as debuggee:
        assert values(debuggee.pid)["Pair"] == "Pair{one=1 two=2}"
        harness.run("snapshot", "--pid", debuggee.pid, "--types", "none", "-o", heap)
        for link in ("-c", "--make"):
            compile_pair(tmp_path, "two", "one", link, *flags)
            harness.run("types", tmp_path, "-o", types)
            assert values(debuggee.pid, notices=stale)["Pair"] == "?{}"
            for target, place in itertools.product([debuggee.pid, heap], [tmp_path, types]):
                assert values(target, place, notices=stale)["Pair"] == "?{}", (link, target, place)
        if not flags:
            for path in tmp_path.glob("pair.*"):
                os.utime(path, (1, 1))
            assert values(debuggee.pid, notices="built from other code")["Pair"] == "?{}"


CABAL = """cabal-version: 2.2
name: shop
version: 0.1
library
  exposed-modules: Parts
  hs-source-dirs: lib
  build-depends: base
  default-language: Haskell2010
executable records
  main-is: Records.hs
  build-depends: base, shop, text, bytestring, containers
  default-language: Haskell2010
executable other
  main-is: Other.hs
  build-depends: base
  default-language: Haskell2010
"""
OTHER = """data Order = Order {a :: !Int, b :: Int, c :: !Double, d :: Int, e :: Int} deriving Show
main = print (Order 1 2 3 4 5)
"""


@pytest.mark.parametrize("flags", [[], pytest.param(["--enable-split-sections"], marks=pytest.mark.slow)])
def test_a_cabal_build_is_found_unasked(tmp_path, flags):
    def make(folder):
        (folder / "lib").mkdir()
        shutil.copy(SOURCES[0], folder / "lib")
        shutil.copy(SOURCES[1], folder)
        (folder / "shop.cabal").write_text(CABAL)
        (folder / "Other.hs").write_text(OTHER)
        (folder / "config").touch()
        compiler = harness.compiler(harness.DEFAULT_GHC)
        command = ["cabal", "--config-file=config", "--store-dir=store", "build", "all", "--offline"]
        environment = {**os.environ, "LC_ALL": "C.UTF-8"}
        subprocess.run([*command, "-w", compiler, *flags], cwd=folder, env=environment, check=True)

    project = harness.cached("shop", [harness.DEFAULT_GHC, CABAL, OTHER, flags, *SOURCES], make)
    (program,) = project.glob("dist-newstyle/**/x/records/build/records/records")
    with harness.Debuggee(program) as debuggee:
        rows = printed(debuggee.pid)
    check_unpacked(rows, harness.DEFAULT_GHC)
    assert rows["Nested"][2].startswith("Point@shop-0.1-inplace:Parts.Point;")

    shutil.copy(program, tmp_path)
    with harness.Debuggee(tmp_path / "records") as installed:
        check_unpacked(printed(installed.pid, project), harness.DEFAULT_GHC)


@pytest.mark.slow
def test_a_package_in_cabals_store_is_found(tmp_path):
    library, program = CABAL.split("executable other")[0].split("executable records")
    (tmp_path / "shop-0.1/lib").mkdir(parents=True)
    (tmp_path / "shop-0.1/shop.cabal").write_text(library)
    shutil.copy(SOURCES[0], tmp_path / "shop-0.1/lib")
    subprocess.run(["tar", "czf", "shop-0.1.tar.gz", "--remove-files", "shop-0.1"], cwd=tmp_path, check=True)
    shutil.copy(SOURCES[1], tmp_path)
    (tmp_path / "app.cabal").write_text(f"cabal-version: 2.2\nname: app\nversion: 1\nexecutable records{program}")
    (tmp_path / "cabal.project").write_text("packages: . shop-0.1.tar.gz\n")
    (tmp_path / "config").touch()
    command = ["cabal", "--config-file=config", f"--store-dir={tmp_path}/store", "build", "app"]
    environment = {**os.environ, "LC_ALL": "C.UTF-8", "CABAL_DIR": str(tmp_path)}
    subprocess.run([*command, "-w", harness.compiler(harness.DEFAULT_GHC)], cwd=tmp_path, env=environment, check=True)
    assert list(tmp_path.glob("store/**/Parts.hi")) and not list(tmp_path.glob("dist-newstyle/**/Parts.hi"))
    (binary,) = tmp_path.glob("dist-newstyle/**/x/records/build/records/records")
    with harness.Debuggee(binary) as debuggee:
        check_unpacked(printed(debuggee.pid, env=environment), harness.DEFAULT_GHC)


def test_the_layout_of_a_stack_project_is_found_unasked(running, tmp_path):
    built = "dist/x86_64-linux/Cabal-3.4.1.0/build"
    places = {
        "Parts.*": f"parts/.stack-work/{built}",
        "Records.[ho]*": f"app/.stack-work/{built}/Records/Records-tmp",
        "Records": ".stack-work/install/x86_64-linux/0123/9.0.2/bin",
    }
    (tmp_path / "stack.yaml").touch()
    for pattern, place in places.items():
        (tmp_path / place).mkdir(parents=True)
        for path in running.program.parent.glob(pattern):
            shutil.copy2(path, tmp_path / place / path.name.replace("Records.", "Main."))
    with harness.Debuggee(tmp_path / places["Records"] / "Records") as debuggee:
        check_unpacked(printed(debuggee.pid), harness.DEFAULT_GHC)


def stand_in_compiler(folder, script):
    """The environment in which a shell script is the only compiler."""
    (folder / "ghc").write_text(
        f'#!/bin/sh\n[ "$1" = --numeric-version ] && echo {harness.DEFAULT_GHC} && exit\n'
        f"PATH=/usr/bin:/bin\n{script}\n"
    )
    (folder / "ghc").chmod(0o755)
    return {**os.environ, **without_compiler(folder), "PATH": str(folder)}


@pytest.mark.parametrize(
    "script, cause",
    [("exec sleep 600", "did not finish in time"), ("exec cat /dev/zero", "printed too much"), ("exit 1", "failed")],
)
def test_a_bad_compiler_costs_only_the_names(running, tmp_path, script, cause):
    environment = stand_in_compiler(tmp_path, script)
    harness.run("snapshot", "--pid", running.pid, "--types", "none", "-o", tmp_path / "old")
    timeout = ["--timeout", "2"] if "sleep" in script else []
    arguments = [tmp_path / "old", "--types", running.program.parent, *timeout, "-o", tmp_path / "new"]
    assert cause in harness.run("snapshot", *arguments, env=environment).stderr
    assert harness.census(tmp_path / "new")["main:Main.Order"]["count"] == 1


@needs_root
def test_root_reads_the_files_of_another_user_as_that_user(running):
    user = pwd.getpwnam("daemon").pw_uid
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        tree = Path(shutil.copytree(running.program.parent, folder / "tree"))
        environment = stand_in_compiler(folder, f'echo "$(id -u) $(id -G) [$SECRET]" >>{tree}/seen')
        # A compiler that the tree brings along, or that lies in the working folder, must not run.
        (tree / "ghc").write_text(f"#!/bin/sh\necho planted >>{tree}/seen\n")
        (tree / "ghc").chmod(0o755)
        for path in [tree, *tree.iterdir()]:
            os.chown(path, user, -1)
        environment.update(SECRET="token", PATH=f".::{folder}")
        with harness.Debuggee(tree / "Records") as debuggee:
            printed(debuggee.pid, env=environment, cwd=tree, notices="found no module")
        assert set((tree / "seen").read_text().splitlines()) == {f"{user} 65534 []"}


@pytest.mark.slow
def test_a_program_from_debian_has_the_names_of_its_libraries(tmp_path):
    if not shutil.which("hledger-web") or not list(Path("/var/lib/ghc/package.conf.d").glob("hledger-lib-*")):
        pytest.skip("needs hledger-web and libghc-hledger-lib-dev")
    (tmp_path / "journal").write_text("2024-01-01 x\n  a  $1\n  b\n")
    command = ["hledger-web", "--serve", "-f", tmp_path / "journal", "--socket", tmp_path / "socket"]
    with harness.started(*command, stdout=subprocess.DEVNULL) as server:
        harness.wait_until((tmp_path / "socket").exists)
        harness.run("snapshot", "--pid", server.pid, "-o", tmp_path / "heap", timeout=500)
    environment = {**without_compiler(tmp_path), "GHCDEBUG_EVERY_RECORD": "1"}
    listed = subprocess.check_output([PRINT_RECORDS, tmp_path / "heap"], env=environment, text=True)
    assert re.search(r"^known hledger-lib-\S+:Hledger.Data.Types.Journal$", listed, re.M)
