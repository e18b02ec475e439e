"""The real readers of each format, with names meant to trip them."""

import csv
import http.client
import json
import re
import socket
import subprocess

import harness
import pytest
from harness import CENSUS, Debuggee, started

PRINTABLE = ['q"uote', "back\\slash", "semi;colon", "</script>", "Größe→型", "(,)", "un)even(("]
NAMES = [*PRINTABLE, "two words", "new\nline", "=1+1", "0x40", '"open', "MARK", "x" * 6000]
UNDECODABLE = [b"bad\xff", b"bad\xfe"]


def emit(path, names):
    subprocess.run([harness.BUILD / "tests/emit_samples", path, *names], check=True)
    return path.read_text()


def promtool(text):
    done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_hp2ps(tmp_path):
    text = emit(tmp_path / "a.hp", NAMES + UNDECODABLE)
    assert all(len(line.split()) == 2 for line in text.splitlines())
    assert sum(harness.hp_samples(text)[0].values()) == 8 * sum(range(len(NAMES) + 3))
    subprocess.run(["hp2ps", "-c", "-t0", "a.hp"], cwd=tmp_path, check=True)
    drawing = (tmp_path / "a.ps").read_text()
    assert all(name in drawing for name in ["Größe→型", "two_words", "_0x40", "_MARK"])


def test_promtool(tmp_path):
    text = emit(tmp_path / "a.prom", NAMES + UNDECODABLE)
    promtool(text)
    series = re.findall(r'^ghcdebug_heap_bytes{program="program",key=(".*")} (\d+)$', text, re.M)
    sizes = {json.loads(key): int(size) for key, size in series}
    assert len(sizes) == len(series)
    assert [sizes[name] for name in PRINTABLE] == [24 * (k + 1) for k in range(len(PRINTABLE))]
    assert f'ghcdebug_live_bytes{{program="program"}} {sum(sizes.values())}\n' in text


def test_json_and_csv(tmp_path):
    first = json.loads(emit(tmp_path / "a.json", NAMES).splitlines()[0])
    assert [entry["key"] for entry in first["entries"]] == NAMES[::-1]
    rows = list(csv.DictReader(emit(tmp_path / "a.csv", NAMES).splitlines()))
    assert len(rows) == 3 * len(NAMES) and {*PRINTABLE, "'=1+1"} < {row["key"] for row in rows}


def test_trace_events(tmp_path):
    events = json.loads(emit(tmp_path / "a.trace.json", NAMES + UNDECODABLE))["traceEvents"]
    heaps, totals = ([e for e in events if e["name"] == name] for name in ("heap", "total"))
    assert [(event["ph"], event["ts"]) for event in heaps] == [("C", s * 10**6) for s in range(3)]
    assert all(f"{name}_bytes" in heaps[0]["args"] for name in PRINTABLE)
    assert [sum(e["args"].values()) for e in heaps] == [e["args"]["live_bytes"] for e in totals]


def fetch(port, path, method="GET"):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=harness.PATIENCE)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def test_listen(tmp_path):
    where = tmp_path / "s"
    command = [CENSUS, "-i", 0.05, "--listen", 0, "--reconnect", "--format", "json", where]
    with started(*command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as census:
        assert census.stderr
        announced = re.search(r"http://127.0.0.1:(\d+)/metrics", census.stderr.readline())
        assert announced
        port = int(announced[1])
        with open("/proc/net/tcp") as table:
            assert f" 0100007F:{port:04X} 00000000:0000 0A " in table.read()
        assert fetch(port, "/metrics")[0] == 503
        taken = harness.run("census", "-i", 1, "--listen", port, where, status=1)
        assert "already in use" in taken.stderr

        idle = [socket.create_connection(("127.0.0.1", port)) for _ in range(70)]
        with Debuggee(harness.build("Shop"), env={"GHC_DEBUG_SOCKET": str(where)}) as shop:
            shop.ask("grow 1")
            harness.wait_until(lambda: 'key="main:Main.Order"} 24024\n' in fetch(port, "/metrics")[1])
        promtool(fetch(port, "/metrics?x=1")[1])
        assert fetch(port, "/metrics", "HEAD") == (200, "")
        assert fetch(port, "/other")[0] == 404 and fetch(port, "/metrics", "DELETE")[0] == 501
        with pytest.raises(ConnectionError):
            fetch(port, "/" + "x" * 9000)
        census.terminate()
        assert census.wait() == 0
        for connection in idle:
            connection.close()
