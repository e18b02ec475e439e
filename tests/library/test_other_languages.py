"""The library through ctypes and Haskell's FFI, with no struct copied."""

import contextlib
import ctypes
import functools
import json
import os
import shutil
import subprocess
import sys
from ctypes import byref, c_size_t, c_uint64, c_void_p

import harness
import pytest

pytestmark = pytest.mark.skipif(harness.sanitized(), reason="a library with ASan needs a host with ASan")

LIB = harness.BUILD / "lib"
EXAMPLES = harness.ROOT / "examples"
ORDER = b"main:Main.Order"


@functools.cache
def library():
    return ctypes.CDLL(str(LIB / "libghcdebug.so"))


def pointer(name, *arguments):
    function = library()[f"ghcdebug_{name}"]
    function.restype = c_void_p
    return c_void_p(function(*arguments))


def call(name, *arguments):
    if error := pointer(name, *arguments):
        raise RuntimeError(ctypes.string_at(pointer("error_message", error)).decode())


def out(name, *arguments):
    call(name, *arguments, byref(result := c_void_p()))
    return result


def options(kind, **fields):
    opts = out("opts_new", kind.encode())
    for name, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, c_void_p):
                call("opts_set_pointer", opts, name.encode(), value)
            else:
                call("opts_set", opts, name.encode(), str(value).encode())
    return opts


def parsed(text):
    result = json.loads(ctypes.string_at(text))
    pointer("free", text)
    return result


def json_of(result, *arguments):
    return parsed(pointer(f"{result}_json", *arguments))


@pytest.fixture(scope="module")
def shop():
    with harness.Debuggee(harness.build("Shop")) as program:
        yield program


@pytest.fixture(scope="module")
def snapshot(shop):
    harness.run("snapshot", shop.socket, "-o", shop.folder / "heap")
    return shop.folder / "heap"


@contextlib.contextmanager
def frozen(name):
    target = out("target_open", bytes(name), options("target", memory_limit=64 << 20))
    heap = out("target_freeze", target)
    yield heap
    pointer("heap_close", heap)
    pointer("target_close", target)


def an_order(heap):
    call("heap_examples", heap, ORDER, byref(address := c_uint64()), c_size_t(1), byref(c_size_t()))
    return address


def of_graph(result, **fields):
    return lambda heap: json_of(result, out(f"graph_{result}", out("heap_graph", heap), options(result, **fields)))


def diff(heap):
    graph, census = out("heap_graph", heap), out("heap_census", heap, None)
    grown = out("graph_retainers", graph, options("retainers", baseline=out("graph_baseline", graph, None)))
    call("census_merge", growth := pointer("census_new"), census)
    pointer("census_subtract", growth, census)
    return json_of("diff", growth, census, grown)


ALL = c_uint64(-1)
RESULTS = {
    "info": lambda heap: parsed(out("heap_info_json", heap)),
    "census --by module": lambda heap: json_of("census", out("heap_census", heap, options("census", by="GHCDEBUG_BY_MODULE"))),
    "memory": lambda heap: json_of("memory", out("heap_memory", heap, options("memory", flags="GHCDEBUG_MEMORY_KEEPERS"))),
    "threads": lambda heap: json_of("threads", out("heap_threads", heap), ALL),
    "duplicates --top 2": lambda heap: json_of("duplicates", out("heap_duplicates", heap, options("duplicates", top=2))),
    "leaks --min-size 1000": of_graph("leaks", min_size=1000),
    "retainers --module Main --not-of Order": of_graph(
        "retainers", filters=["GHCDEBUG_FILTER_MODULE=Main", "!GHCDEBUG_FILTER_KEY=Order"]),
    "dominators --depth 2 --top 3 --min-size 16 --ungrouped --unfolded": of_graph(
        "dominators", depth=2, limit=3, min_size="0x10", flags=["GHCDEBUG_DOMINATORS_UNGROUPED", "GHCDEBUG_DOMINATORS_UNFOLDED"]),
    "diff HEAP": diff,
}


@pytest.mark.parametrize("command", RESULTS)
def test_the_json_is_that_of_the_command(snapshot, command):
    words = [snapshot if word == "HEAP" else word for word in command.split()]
    with frozen(snapshot) as heap:
        assert RESULTS[command](heap) == harness.report(*words, snapshot)


def test_query(snapshot):
    sql = "SELECT name, count(*) FROM closure GROUP BY key"
    with frozen(snapshot) as heap:
        query = out("query_open", heap, None)
        answer = parsed(out("query_json", query, sql.encode()))
        pointer("query_close", query)
    assert answer["rows"] and answer == harness.report("query", snapshot, sql)


def test_show_and_snapshot(snapshot, tmp_path):
    with frozen(snapshot) as heap:
        address = an_order(heap)
        shown = parsed(out("show_json", pointer("heap_reader", heap), byref(address), c_size_t(1), None))
        saved = json_of("snapshot_summary", out("heap_snapshot", heap, bytes(tmp_path / "copy"), None))
    assert shown == harness.report("show", snapshot, hex(address.value))
    assert saved == harness.report("snapshot", snapshot, "-o", tmp_path / "copy")


def test_list_and_sample(shop):
    assert str(shop.pid) in json.dumps(json_of("programs", out("programs_list")))
    target = out("target_open_pid", c_uint64(shop.pid), None)
    profile = out("target_sample", target, options("sample", duration_ms=10))
    pointer("target_close", target)
    assert json_of("time_profile", profile, ALL)["program"] == "Shop"


def test_lists_of_paths_and_of_roots(snapshot, tmp_path):
    paths = [tmp_path / "a.folded", tmp_path / "a.html"]
    with frozen(snapshot) as heap:
        call("heap_export", heap, options("export", paths=paths))
        census = json_of("census", out("heap_census", heap, options("census", roots=[an_order(heap).value])))
    assert all("Main.Order" in path.read_text() for path in paths)
    assert (census["count"], census["size"]) == (1, 24)


def test_edges_are_counted_past_the_room_for_them(snapshot):
    targets, kinds, count = (c_uint64 * 2)(), (ctypes.c_uint32 * 2)(9, 9), c_size_t()
    with frozen(snapshot) as heap:
        reader, graph = pointer("heap_reader", heap), out("heap_graph", heap)
        order = an_order(heap)
        cell = out("graph_dominator", graph, order)
        call("read_edges", reader, cell, targets, kinds, c_size_t(1), byref(count))
        key = ctypes.string_at(out("read_key", reader, c_uint64(targets[0]), byref(size := c_uint64())))
    assert (list(targets), list(kinds), count.value) == ([order.value, 0], [0, 9], 2)
    assert (key, size.value) == (ORDER, 24)


@pytest.mark.parametrize("kind, fields, words", [
    ("tar", {}, "no struct ghcdebug_tar_opts"),
    ("target", {"size": 8}, "those are: flags, timeout_ms"),
    ("target", {"cancel": 1}, "'cancel' is no target option that takes text"),
    ("target", {"threads": c_void_p(1)}, "that takes a pointer"),
    ("target", {"threads": -1}, "neither a whole number"),
    ("retainers", {"filters": "Order"}, "write it like"),
])
def test_a_wrong_option_is_refused_by_name(kind, fields, words):
    with pytest.raises(RuntimeError, match=words):
        options(kind, **fields)


def test_messages_name_the_options_of_the_library_or_of_the_tool(snapshot):
    with pytest.raises(RuntimeError, match="^`tmpdir` /`exe` is not a folder"):
        out("target_open", bytes(snapshot), options("target", tmpdir="/`exe`"))
    assert ": --tmpdir /`exe` is not" in harness.run("info", "--tmpdir", "/`exe`", snapshot, status=2).stderr


def run(*command, **more):
    environment = {**os.environ, "LD_LIBRARY_PATH": str(LIB)}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=harness.PATIENCE, **more)


def compiled(source, stub=None):
    """It is linked to whichever libghcdebug is found when it runs."""
    def make(folder):
        shutil.copy(source, folder)
        flags = ["-Wall", "-Werror", "-O", "-threaded"]
        harness.compile_with(harness.DEFAULT_GHC, ["-c", *flags, f"-i{stub or '.'}", source.name], folder)
        objects = [*folder.glob("*.o"), *(stub.glob("*.o") if stub else [])]
        link = [*flags, "-package=containers", *objects, f"-L{LIB}", "-lghcdebug", "-o", "program"]
        harness.compile_with(harness.DEFAULT_GHC, link, folder)

    return harness.cached(source.stem, [harness.DEFAULT_GHC, source, stub and stub.name], make) / "program"


def test_the_two_tools_are_short():
    assert all(len((EXAMPLES / name).read_text().splitlines()) < 40 for name in ("holders.py", "Fields.hs"))


def test_the_tool_in_python(shop):
    done = run(sys.executable, EXAMPLES / "holders.py", shop.socket, "Main.Order")
    assert done.stdout.startswith("1000 ") and "IORef" in done.stdout, done.stderr
    assert "no socket or file" in run(sys.executable, EXAMPLES / "holders.py", shop.folder / "none", "A").stderr
    for arguments, words in ([], "usage: "), ([shop.socket, "Odrer"], "no live closure matches 'Odrer'"):
        done = run(sys.executable, EXAMPLES / "holders.py", *arguments)
        assert done.returncode == 1 and done.stderr.startswith(words)


def test_the_tool_in_haskell(shop):
    program = compiled(EXAMPLES / "Fields.hs")
    done = run(program, shop.socket, "ghc-prim:GHC.Types.:")
    assert 'pointer 1 "main:Main.Order" 1000\n' in done.stdout, done.stderr
    assert "no socket or file" in run(program, shop.folder / "none", "A").stderr


def test_a_program_checks_its_own_heap(tmp_path):
    program = compiled(EXAMPLES / "heap_test/Main.hs", harness.stub_objects(harness.DEFAULT_GHC, []))
    healthy, leaking = run(program, cwd=tmp_path), run(program, "--leak", cwd=tmp_path)
    assert healthy.returncode == 0, healthy.stderr
    assert leaking.returncode == 1 and "100 of Main.Session are alive, not 10" in leaking.stderr
