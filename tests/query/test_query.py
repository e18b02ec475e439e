"""SQL on a real service. The recipes are those of the manual, as it prints them."""

import csv
import io
import json
import os
import pty
import re
import select
import signal
import subprocess
import termios
from types import SimpleNamespace

import harness
import pytest

GUIDE = (harness.ROOT / "docs/query.md").read_text()
RECIPES = dict(re.findall(r"\n\n((?:(?!\n\n).)*?)\n\n```sql\n(.*?)```", GUIDE, re.DOTALL))
CUSTOMERS = 500
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n;"


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    with harness.Debuggee(harness.build_web(), "+RTS", "-I0") as program:
        for name, customers in [("earlier", CUSTOMERS - 3), ("later", 3)]:
            assert program.ask(str(customers)) == "ok"
            harness.run("snapshot", program.socket, "-o", folder / name)
        yield SimpleNamespace(program=program, earlier=folder / "earlier", heap=folder / "later")


def rows(*arguments, **options):
    return harness.report("query", *arguments, **options)["rows"]


def complaint(*arguments, status=2):
    done = harness.run("query", *arguments, status=status)
    assert done.stderr.count("\n") == 1
    return done.stderr


def test_the_recipes(web):
    script = "".join(RECIPES.values())
    lines = harness.run("query", "--format", "json", web.earlier, web.heap, input=script, stdin=None).stdout.splitlines()
    answers = {question: json.loads(line)["rows"] for question, line in zip(RECIPES, lines, strict=True)}

    def answer(words):
        (question,) = [question for question in answers if words in question]
        return answers.pop(question)

    assert ["Main.Product", 100_000] in [row[:2] for row in answer("What fills")]
    assert answer("each tenant") == [[name, CUSTOMERS // 5] for name in "acme globex initech umbrella wonka".split()]
    ((path, count, used, kept),) = answer("are slices")
    assert path.endswith("Session.sesToken -> Text") and (count, used) == (CUSTOMERS, CUSTOMERS * 24) and kept > 100 * used
    lazy = answer("not evaluated")
    assert [key for key, _ in lazy] == list(range(1, CUSTOMERS + 1)) and "auditItems = <thunk" in lazy[0][1]
    largest = answer("ten largest")
    assert len(largest) == 10 and all(size > 4000 and f"sesUser = {key}," in text for key, size, text in largest)
    assert answer("How long") == [[100_000, CUSTOMERS]]
    assert [count for name, count in answer("most thunks") if "Main" in name][0] >= CUSTOMERS
    sizes, paths = zip(*answer("largest objects"))
    assert sizes[0] == max(entry["max"] for entry in harness.census(web.heap).values()) and all(paths)
    assert answer("Who points") == [["HashMap.Leaf"]]
    assert len(answer("the threads doing")) == harness.report("threads", web.heap)["count"]
    assert answer("are new") == [[CUSTOMERS - 2], [CUSTOMERS - 1], [CUSTOMERS]]
    assert answer("At most one") == []
    ((path,),) = answer("no thunk anywhere")
    assert "envStats" in path and "statBytes" in path
    assert not answers


def test_the_invariants_hold_once_the_program_is_mended(tmp_path):
    (tmp_path / "rules.SQL").write_text("".join(list(RECIPES.values())[-2:]), encoding="utf-8-sig", newline="\r\n")
    with harness.Debuggee(harness.build_web(), "fixed") as program:
        assert program.ask("20") == "ok"
        harness.run("query", "--expect-none", "--gc", program.socket, tmp_path / "rules.SQL")


@pytest.mark.parametrize("kind", ["stub", "held", "pid", "core", "snapshot", "redacted"])
def test_counts_equal_the_census(web, kind, tmp_path):
    pid, file = web.program.pid, tmp_path / "heap"
    if kind == "core":
        subprocess.run(["gcore", "-o", file, str(pid)], check=True, capture_output=True)
    if kind == "redacted":
        harness.run("snapshot", "--redact", web.heap, "-o", file)
    target = {"stub": [web.program.socket], "held": ["--pause", web.program.socket], "pid": ["--max-pause", 60, "--pid", pid],
              "core": [f"{file}.{pid}"], "snapshot": [web.heap], "redacted": [file]}[kind]

    def take_census():
        return {key: [entry["count"], entry["size"], entry["max"]] for key, entry in harness.census(*target).items()}

    # warp's timers change a live heap now and then, so the query stands between two equal censuses.
    later = take_census()
    for _ in range(20):
        census = later
        counted = rows(*target, "SELECT key, count(*), sum(size), max(size) FROM closure GROUP BY key")
        if (later := take_census()) == census:
            break
    assert {key: figures for key, *figures in counted} == census


def test_every_plan_gives_the_same_rows(web):
    """A unary plus hides a column from the planner."""
    some = "(SELECT address FROM closure WHERE name = 'Main.Audit' LIMIT 20)"
    statements = [
        "SELECT key, count(*), sum(size) FROM closure GROUP BY {}key",
        "SELECT name, count(*), sum(size) FROM closure GROUP BY {}name",
        "SELECT type, count(*) FROM closure WHERE {0}type GLOB 'THUNK*' GROUP BY {0}type",
        "SELECT key, sum(address) FROM closure GROUP BY {}key",
        "SELECT key, count(*) FROM closure WHERE {0}key LIKE '%MAIN.%' GROUP BY {0}key",
        "SELECT count(*) FROM closure WHERE {}name GLOB 'thunk *'",
        "SELECT count(*) FROM closure WHERE {}key = 'arr_words' COLLATE NOCASE",
        "SELECT count(*) FROM closure WHERE {0}key = 'TSO' OR {0}name = 'Main.Env' OR {0}key = 'STACK'",
        f"SELECT * FROM edge WHERE {{}}parent IN {some} ORDER BY 1, 2",
        f"SELECT * FROM edge WHERE {{}}child IN {some} ORDER BY 1, 2",
        f"SELECT address, size FROM closure WHERE {{}}address IN (SELECT address + column1 FROM {some}, (VALUES (0), (8), (16))) ORDER BY 1",
        "SELECT count(*), sum(retained >= size) FROM closure WHERE {}key = 'main:Main.Session'",
        "SELECT key, count(*), sum(size) FROM closure GROUP BY {}key",
    ]
    script = "".join(f"{statement.format(hide)};" for statement in statements for hide in ("", "+"))
    results = [json.loads(line)["rows"] for line in harness.run("query", "--format", "json", web.heap, script).stdout.splitlines()]
    assert results[::2] == results[1::2] and len(results) == 2 * len(statements)
    assert [sql for sql, result in zip(statements, results[::2]) if result in ([], [[0]])] == []
    assert results[0] == results[-1]


def test_an_unpacked_field_has_its_own_edges(web):
    sql = "SELECT count(*) FROM closure JOIN edge ON parent = field(address, '{}') WHERE name = 'Main.{}'"
    assert rows(web.heap, sql.format("envEvents", "Env")) == [[2]]
    assert rows(web.heap, sql.format("auditUser", "Audit")) == [[0]]


def test_the_graph_agrees_with_dominators(web):
    ((address, retained, above),) = rows(web.heap, """SELECT address, retained, retained(dominator) FROM closure
                                                      WHERE name = 'Main.Audit' ORDER BY retained DESC LIMIT 1""")
    shown = harness.run("dominators", "--address", hex(address), "--format", "json", web.heap).stdout
    assert f'"retained":{retained},' in shown and above > retained


def test_formats_keep_text_as_text(web):
    sql = "SELECT '=a,\"b' AS \"x,y\", -1, 0.1 + 0.2, NULL, char(27) || '[2J', x'ff00', address FROM thread LIMIT 1"
    ((*cells, address),) = rows(web.heap, sql)
    assert cells == ['=a,"b', -1, 0.1 + 0.2, None, "\x1b[2J", "x'ff00'"]
    header, row = csv.reader(io.StringIO(harness.run("query", "--format", "CSV", web.heap, sql).stdout))
    assert header[0] == "x,y" and row == ["'=a,\"b", "-1", "0.30000000000000004", "", "\\x1b[2J", "x'ff00'", str(address)]
    table = harness.run("query", web.heap, sql).stdout
    assert hex(address) in table and "\x1b" not in table


def test_a_mistake_never_passes_for_no_rows(web, tmp_path):
    check = ["--expect-none", web.heap]
    assert "line 2, column 8, at 'sise FROM closure'" in complaint(*check, "SELECT size,\n       sise FROM closure")
    assert "write key = 'main:Main.Env'" in complaint(*check, "SELECT 1 FROM closure WHERE key = 'Main.Env'")
    assert "write name = 'Main.Env'" in complaint(*check, "SELECT 1 FROM closure WHERE name = 'Env'")
    assert "write name = 'Main.Env'" in complaint(*check, "SELECT 1 FROM closure WHERE type = 'Env'")
    absent = "SELECT 1 FROM closure WHERE name = 'Main.Gone'"
    assert "no closure has the name" in complaint(*check, absent, status=0)
    assert "no field was looked at" in complaint(*check, absent + " AND is_thunk(field(address, 'a'))", status=1)
    assert "elements(ADDRESS)" in complaint(*check, "SELECT * FROM elements")
    assert "second target" in complaint(*check, "SELECT 1 FROM earlier.closure")
    assert "could give rows" in complaint(*check, "/* nothing yet */")
    sessions = "SELECT 1 FROM closure WHERE name = 'Main.Session' AND "
    assert "'sesTokn'" in complaint(*check, sessions + "is_thunk(field(address, 'sesTokn'))", status=1)
    assert "--types" in complaint("--types", "none", "--expect-none", web.program.socket, sessions + "value(address, 'sesUser')", status=1)
    assert "no address" in complaint(*check, sessions + "show(value(address, 'sesTenant'))")
    assert "no container" in complaint(*check, sessions + "(SELECT count(*) FROM elements(address))")
    assert "expected no rows" in complaint(*check, "SELECT 1", status=3)
    for statement in (f"VACUUM INTO '{tmp_path}/out'", f"ATTACH '{tmp_path}/out' AS other"):
        complaint(web.heap, statement)
    assert not list(tmp_path.iterdir())


def test_two_targets_divide_the_memory_limit(web):
    assert "32 MiB for each target" in complaint("--memory-limit", "63M", web.earlier, web.heap, "SELECT 1")
    assert rows("--memory-limit", "64M", web.earlier, web.heap, "SELECT 1") == [[1]]


def test_the_older_heap_is_the_earlier_in_either_order(web):
    sql = "SELECT count(*) FROM earlier.closure WHERE name = 'Main.Audit'"
    assert rows(web.heap, web.earlier, sql) == rows(web.earlier, web.heap, sql) == [[CUSTOMERS - 3]]


def test_a_reader_that_has_had_enough(web):
    with harness.started(harness.GHCDEBUG, "query", web.heap, "SELECT address FROM closure",
                         stdout=subprocess.PIPE, stderr=subprocess.PIPE) as query:
        assert query.stdout and query.stderr
        query.stdout.readline()
        query.stdout.close()
        assert query.stderr.read() == b"" and query.wait() == 0


def test_the_prompt(web, tmp_path):
    ours, theirs = pty.openpty()

    def await_text(text):
        seen = b""
        while text not in seen:
            assert select.select([ours], [], [], harness.PATIENCE)[0], seen
            seen += os.read(ours, 1)

    def press(keys):
        # libedit prints the prompt before it takes over the terminal, which would swallow a Ctrl-D.
        harness.wait_until(lambda: not termios.tcgetattr(theirs)[3] & termios.ICANON)
        os.write(ours, keys.encode())

    def say(line, answer):
        press(line + "\n")
        await_text(answer)

    environment = {**os.environ, "XDG_STATE_HOME": str(tmp_path), "TERM": "vt100"}
    with harness.started(harness.GHCDEBUG, "query", web.heap, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as query:
        await_text(b"ghcdebug> ")
        say(".tables", b"Functions of an address")
        await_text(b"ghcdebug> ")
        say("SELECT 6 *", b"...> ")
        say("7000;", b"42000")
        await_text(b"ghcdebug> ")
        say("SELECT nothing_at_all;", b"no such column")
        await_text(b"ghcdebug> ")
        say("SELECT 111 * 3;" + ENDLESS, b"333")
        query.send_signal(signal.SIGINT)
        await_text(b"cancelled")
        await_text(b"ghcdebug> ")
        say("\x1b[A" * 3, b"42000")
        await_text(b"ghcdebug> ")
        press("\x04")
        assert query.wait(harness.PATIENCE) == 0
    os.close(ours)
    os.close(theirs)
    assert (tmp_path / "ghcdebug/query-history").stat().st_mode & 0o077 == 0
