"""The census command, against a real program."""

import csv
import fnmatch
import json
import os
import select
import signal
import socket
import subprocess
from pathlib import Path

import harness
import pytest
from harness import CENSUS, Debuggee, run, started, wait_until

ORDER = "main:Main.Order"


@pytest.fixture
def shop():
    with Debuggee(harness.build("Shop")) as program:
        yield program


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def profiling(*arguments, **options):
    """A census at a short interval, in the background, with JSON on its standard output."""
    command = [CENSUS, "--interval", 0.05, "--format", "json", *arguments]
    return started(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def orders(sample):
    return sum(entry["count"] for entry in sample["entries"] if entry["key"] == ORDER)


def read_until(census, wanted):
    while not wanted(sample := json.loads(census.stdout.readline())):
        pass
    return sample


def samples_in(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def the_line(errors):
    assert errors.count("\n") == 1, errors
    return errors


def test_json_is_as_promised(shop):
    (line,) = run("census", "--format", "json", shop.socket).stdout.splitlines()
    sample = json.loads(line)
    assert list(sample) == "time timestamp pid rss pause complete count size entries".split()
    assert (sample["time"], sample["pid"], sample["complete"]) == (0, shop.pid, True)
    assert sample["rss"] > sample["size"] and sample["pause"] > 0
    entries = sample["entries"]
    assert {"key": ORDER, "count": 1000, "size": 24000, "max": 24} in entries
    assert entries == sorted(entries, key=lambda entry: -entry["size"])
    assert sample["size"] == sum(entry["size"] for entry in entries)
    assert sample["count"] == sum(entry["count"] for entry in entries)


def test_one_census_is_a_table_and_no_file(shop):
    done = subprocess.run([CENSUS, shop.socket], capture_output=True, text=True, check=True)
    (row,) = [line.split() for line in done.stdout.splitlines() if line.endswith(ORDER)]
    assert row[:2] == ["23.4", "KiB"] and row[3:] == ["24", "B", "1,000", ORDER]
    assert done.stderr == "" and not os.listdir()


def test_every_format_tells_the_same(shop):
    files = ["a.hp", "a.json", "a.csv", "a.trace.json", "a.prom", "a.txt", "a.html"]
    outputs = [word for name in files for word in ("-o", name)]
    done = run("census", "-i", 0.01, "-n", 3, "--format", "ghc-debug", *outputs, shop.socket)
    assert sorted(os.listdir()) == sorted(files)
    sizes = [{e["key"]: e["size"] for e in sample["entries"]} for sample in samples_in("a.json")]
    assert len(sizes) == 3 and sizes[0]["main:Main.Größe"] == 12000
    assert harness.hp_samples(Path("a.hp").read_text()) == sizes
    with open("a.csv", newline="") as table:
        rows = [(row["key"], int(row["size"])) for row in csv.DictReader(table)]
    assert rows == [pair for sample in sizes for pair in sample.items()]
    events = json.loads(Path("a.trace.json").read_text())["traceEvents"]
    assert [e["args"][f"{ORDER}_bytes"] for e in events if e["name"] == "heap"] == [24000] * 3
    assert f'_bytes{{program="Shop",key="{ORDER}"}} 24000\n' in Path("a.prom").read_text()
    row = "main:Main:Order; 24000; 1000; 24; 24.0\n"
    assert done.stdout.count(row) == 3 and Path("a.txt").read_text().count(row) == 1


def test_the_choice_of_keys_and_roots(shop):
    assert harness.census("--saved", shop.socket).keys() == {"main:Main.Saved"}
    by_module = harness.census("--saved", "--by", "module", shop.socket)
    assert [entry["count"] for key, entry in by_module.items() if "Main" in key] == [30]
    assert "FUN_STATIC" not in harness.census(shop.socket)
    assert "FUN_STATIC" in harness.census("--include-static", shop.socket)
    text = run("census", "--by", "two-level", "--format", "ghc-debug", shop.socket).stdout
    assert "\nghc-prim:GHC.Types::[main:Main:Order,ghc-prim:GHC.Types::]; 23976; 999; " in text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["int", "term"])
def test_a_signal_ends_it_well_with_whole_files(shop, number):
    with profiling("-o", "a.hp", "-o", "a.trace.json", shop.socket) as census:
        read_until(census, lambda sample: sample["time"] > 0)
        census.send_signal(number)
        assert census.communicate()[1] == "" and census.returncode == 0
    assert Path("a.hp").read_text().splitlines()[-1].startswith("END_SAMPLE ")
    assert json.loads(Path("a.trace.json").read_text())["traceEvents"]
    subprocess.run(["hp2ps", "-c", "a.hp"], check=True)
    drawing = Path("a.ps").read_text()
    assert all(name in drawing for name in ["Main.Order", "Main.:+:", "Main.Größe"])
    assert shop.ask("grow 1") == "done"


def test_the_programs_end_ends_it_well(shop):
    with profiling("-o", "a.json", shop.socket) as census:
        census.stdout.readline()
        assert shop.finish() == 0
        assert "has ended" in the_line(census.communicate()[1]) and census.returncode == 0
    assert orders(samples_in("a.json")[0]) == 1000


@pytest.mark.parametrize("first", [True, False], ids=["first", "later"])
def test_the_program_ending_within_a_census(shop, first):
    """A relay passes the bytes on, and kills the program once the heap is being read."""
    shop.ask("grow 200000")
    arguments = ["-o", "a.json", "--pause", "--samples", 2, "relay.sock"]
    with socket.socket(socket.AF_UNIX) as relay, socket.socket(socket.AF_UNIX) as stub:
        relay.bind("relay.sock")
        relay.listen()
        relay.settimeout(harness.PATIENCE)
        stub.connect(str(shop.socket))
        with profiling(*arguments) as census, relay.accept()[0] as client:
            replied = 0
            while replied < 1 << 20:
                ready = select.select([client, stub], [], [], harness.PATIENCE)[0][0]
                data = ready.recv(1 << 16)
                assert data
                (stub if ready is client else client).sendall(data)
                if ready is stub and (first or os.path.exists("a.json")):
                    replied += len(data)
            shop.process.kill()
            client.close()
            for _ in range(2):
                relay.accept()[0].close()
            assert "ended" in the_line(census.communicate()[1])
    assert census.returncode == (1 if first else 0)
    assert not os.path.exists("a.json") if first else len(samples_in("a.json")) == 1


def test_a_reader_that_has_had_enough_is_no_failure(shop):
    with profiling(shop.socket) as census:
        census.stdout.readline()
        census.stdout.close()
        assert census.stderr.read() == "" and census.wait() == 0


def test_default_files_never_overwrite(shop):
    for stem in "Shop", "Shop-2":
        done = run("census", "--interval", 0.01, "--samples", 2, shop.socket)
        assert f"writing {stem}.hp and {stem}.html" in the_line(done.stderr)
        assert done.stdout.count(ORDER) == 2 and "growth" in done.stdout
    run("census", "--interval", 0.01, "--samples", 1, "--append", shop.socket)
    assert sorted(os.listdir()) == ["Shop-2.hp", "Shop-2.html", "Shop.hp", "Shop.html"]
    assert len(harness.hp_samples(Path("Shop.hp").read_text())) == 3
    assert len(harness.hp_samples(Path("Shop-2.hp").read_text())) == 2


def test_a_read_only_folder_is_a_warning(shop):
    done = run("census", "--interval", 0.01, "--samples", 2, shop.socket, cwd="/proc")
    assert "warning: cannot write Shop.hp" in the_line(done.stderr)
    assert done.stdout.count(ORDER) == 2


def test_append_goes_on_in_time(shop):
    outputs = ["-o", "a.json", "-o", "a.hp", "-o", "a.csv", "-o", "a.html"]
    run("census", "-i", 0.01, "-n", 2, "--append", *outputs, shop.socket)
    an_hour_ago = os.stat("a.json").st_mtime - 3600
    os.utime("a.json", (an_hour_ago, an_hour_ago))
    run("census", "--append", *outputs, shop.socket)
    times = [sample["time"] for sample in samples_in("a.json")]
    assert len(times) == 3 and 3600 < times[2] - times[1] < 3600 + harness.PATIENCE
    lines = Path("a.hp").read_text().splitlines()
    times = [float(line.split()[1]) for line in lines if line.startswith("BEGIN_SAMPLE")]
    assert len(set(times)) == 3 and times == sorted(times)
    assert Path("a.csv").read_text().count("timestamp") == 1
    run("census", *outputs, shop.socket)
    assert len(samples_in("a.json")) == 1


def test_reconnect_waits_at_the_start_and_across_restarts(tmp_path):
    where = {"GHC_DEBUG_SOCKET": str(tmp_path / "s")}
    with profiling("--reconnect", "-o", "a.json", "s") as census:
        assert "waiting for s" in census.stderr.readline()
        pids = []
        for _ in range(2):
            with Debuggee(harness.build("Shop"), env=where) as shop:
                read_until(census, lambda sample: sample["pid"] == shop.pid)
                pids.append(shop.pid)
        census.terminate()
        census.communicate()
    samples = samples_in("a.json")
    assert census.returncode == 0 and list(dict.fromkeys(s["pid"] for s in samples)) == pids
    assert [s["time"] for s in samples] == sorted(s["time"] for s in samples)


def test_reconnect_outlasts_a_peer_that_hangs_up(shop):
    with socket.socket(socket.AF_UNIX) as forwarder:
        forwarder.bind("s")
        forwarder.listen()
        with profiling("--reconnect", "--samples", 1, "s") as census:
            forwarder.accept()[0].close()
            assert "waiting: " in census.stderr.readline()
            os.symlink(shop.socket, "real")
            os.replace("real", "s")
            forwarder.close()
            assert orders(json.loads(census.communicate()[0])) == 1000 and census.returncode == 0


def test_giving_up_before_any_sample_is_a_failure():
    with profiling("--reconnect", "-o", "a.hp", "absent") as census:
        census.stderr.readline()
        census.terminate()
        assert "before any sample" in census.stderr.read() and census.wait() == 1
    assert not os.listdir()


def test_fail_over(shop):
    assert run("census", "--fail-over", "*.Order=24000", "--fail-over=1G", shop.socket).stderr == ""
    done = run("census", "--fail-over", "*.Order=23999", shop.socket, status=3)
    assert "(24000 bytes)" in the_line(done.stderr) and ORDER in done.stdout
    assert "the heap held" in run("census", "--fail-over", "1k", shop.socket, status=3).stderr


@pytest.mark.parametrize("name", ["Order", "Main.Order", "main:Main.Order", "(:)", "ghc-prim:GHC.Types.:"])
def test_a_budget_takes_a_key_as_people_type_it(shop, name):
    run("census", "--fail-over", f"{name}=1k", shop.socket, status=3)


def test_a_budget_counts_what_retainers_finds():
    with Debuggee(harness.build("Peak"), "peak", 1) as program:
        run("snapshot", program.socket, "-o", "heap")
    sizes = {key: entry["size"] for key, entry in harness.census("heap").items()}
    for name, keys in [
        ("ByteArray#", "ARR_WORDS"),
        ("Int", "*.I#"),
        ("IORef", "MUT_VAR_* *.STRef"),
        ("MVar", "MVAR_* *.MVar"),
        ("GHC.IO.Handle.Handle__", "*.Handle__"),
        ("THUNK", "THUNK*"),
        ("thunk", "THUNK*"),
        ("FUN", "FUN*"),
    ]:
        size = sum(sizes[key] for glob in keys.split() for key in fnmatch.filter(sizes, glob))
        assert f"({size} bytes)" in run("census", "--fail-over", f"{name} = 1", "heap", status=3).stderr, name
        assert harness.report("retainers", "--of", name, "heap")["size"] == size, name


def test_a_budget_takes_the_module_that_people_import():
    command = ["--", harness.build("Peak", harness.DEFAULT_GHC, ["-O"], stub=False), "peak", 20000]
    run("census", "-i", "50ms", "--format", "csv", "--fail-over", "Data.Map.Bin=100k", *command, status=3)


def test_a_budget_for_no_key_does_not_pass(shop):
    assert "never matched" in run("census", "--fail-over", "Odrer=1G", shop.socket, status=1).stderr


def sample_after(census, shop, command, count):
    shop.ask(command)
    read_until(census, lambda sample: orders(sample) == count)


def test_a_leak_fails_though_it_is_dropped_at_the_end(shop):
    with profiling("--fail-growth", "Order=100k", shop.socket) as census:
        census.stdout.readline()
        for step in range(1, 11):
            sample_after(census, shop, "grow 2000", 1000 + 2000 * step)
        sample_after(census, shop, "clear", 0)
        shop.finish()
        assert "had grown by" in census.communicate()[1] and census.returncode == 3


def test_a_warm_up_passes(shop):
    with profiling("--fail-growth", "Order=1k", shop.socket) as census:
        census.stdout.readline()
        shop.ask("grow 20000")
        warm = read_until(census, lambda sample: orders(sample) == 21000)["time"]
        read_until(census, lambda sample: sample["time"] > 3 * warm + 0.3)
        census.terminate()
        assert census.communicate()[1] == "" and census.returncode == 0


@pytest.mark.parametrize("reaped", [False, True], ids=["zombie", "reaped"])
@pytest.mark.parametrize("by_pid", [False, True], ids=["stub", "pid"])
def test_a_budget_does_not_pass_on_a_killed_program(shop, by_pid, reaped):
    with profiling("--fail-over", "1G", *(["--pid", shop.pid] if by_pid else [shop.socket])) as census:
        census.stdout.readline()
        shop.process.kill()
        if reaped:
            shop.process.wait()
        errors = census.communicate()[1]
    assert census.returncode == 1 and "not tested" in errors and "killed" in errors


@pytest.mark.parametrize("by_pid", [False, True], ids=["stub", "pid"])
def test_a_budget_passes_on_a_program_that_ends_well(shop, by_pid):
    with profiling("--fail-over", "1G", *(["--pid", shop.pid] if by_pid else [shop.socket])) as census:
        census.stdout.readline()
        shop.process.stdin.close()
        assert "not tested" not in census.communicate()[1] and census.returncode == 0


def test_a_budget_does_not_pass_over_a_crash_under_reconnect(tmp_path):
    with profiling("--reconnect", "--fail-over", "1G", "s") as census:
        for _ in range(2):
            with Debuggee(harness.build("Shop"), env={"GHC_DEBUG_SOCKET": str(tmp_path / "s")}) as shop:
                read_until(census, lambda sample: sample["pid"] == shop.pid)
        census.terminate()
        assert "not tested" in census.communicate()[1] and census.returncode == 1


@pytest.mark.parametrize("ending", ["head", "signal"])
def test_a_budget_does_not_pass_on_a_run_that_was_cut_short(shop, ending):
    with profiling("--samples", 9999, "--fail-over", "1G", shop.socket) as census:
        census.stdout.readline()
        census.stdout.close() if ending == "head" else census.terminate()
        assert "not tested" in census.stderr.read() and census.wait() == 1


@pytest.mark.parametrize("options, status", [([], 1), (["-i", "1h"], 1), (["-i", "20ms"], 0)])
def test_a_budget_does_not_pass_on_the_start_of_a_command(options, status):
    command = ["--", harness.build("Shop"), 30, 0]
    done = run("census", "--fail-over", "1G", "--format", "json", *options, *command, status=status)
    assert ("command's start" in done.stderr) == bool(status)


def test_growth_that_was_never_measured_does_not_pass(shop):
    with profiling("--interval", 3600, "--fail-growth", "1G", shop.socket) as census:
        census.stdout.readline()
        shop.finish()
        assert "was not tested" in census.communicate()[1] and census.returncode == 1


@pytest.mark.parametrize("status", [0, 7])
def test_a_command_is_profiled_to_its_end_and_keeps_its_streams(status):
    command = ["--", harness.build("Shop"), 40, status]
    done = run("census", "--interval", 0.05, "-o", "a.json", *command, status=status)
    assert done.stdout == "ready\n" and ORDER in done.stderr
    assert max(map(orders, samples_in("a.json"))) >= 1000


def test_a_command_that_we_end_has_not_failed():
    with profiling("-o", "a.json", "--", harness.build("Shop"), stdin=subprocess.PIPE) as census:
        wait_until(lambda: os.path.exists("a.json"))
        census.terminate()
        census.stderr.read()
        assert census.wait() == 0
    assert not Path(f"/proc/{samples_in('a.json')[0]['pid']}").exists()


def test_a_file_has_one_heap(shop):
    run("snapshot", shop.socket, "-o", "heap.json")
    assert harness.census("heap.json")[ORDER]["count"] == 1000
    for wrong in ["--interval", "1"], ["--reconnect"]:
        assert wrong[0] in run("census", *wrong, "heap.json", status=2).stderr
    assert "an input" in run("census", "-o", "heap.json", "heap.json", status=2).stderr


def test_no_socket_and_a_stale_one():
    assert "no socket" in the_line(run("census", "-o", "a.hp", "absent", status=1).stderr)
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind("stale")
    assert "listen" in the_line(run("census", "-i", 1, "stale", status=1).stderr)
    assert os.listdir() == ["stale"]


@pytest.mark.parametrize("reply", [b"HTTP/1.1 400 Bad Request\r\n\r\n", b""], ids=["http", "mute"])
def test_a_socket_that_is_not_a_stub(reply):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("other")
        server.listen()
        timeout = harness.PATIENCE if reply else 0.2
        with profiling("--timeout", timeout, "other") as census, server.accept()[0] as client:
            client.sendall(reply)
            assert "other" in the_line(census.communicate()[1]) and census.returncode == 1


def test_no_permission(shop):
    shop.socket.chmod(0)
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    done = subprocess.run([*unprivileged, CENSUS, shop.socket], capture_output=True, text=True)
    assert "permission" in the_line(done.stderr).lower() and done.returncode == 1


@pytest.mark.parametrize("name", ["absent/a.hp", "absent/a.html", "folder.csv", "full.json"])
def test_an_unwritable_output(shop, name):
    os.mkdir("folder.csv")
    os.symlink("/dev/full", "full.json")
    done = run("census", "-i", 0.01, "-o", name, "-o", "kept.json", shop.socket, status=1)
    assert f"cannot write {name}" in the_line(done.stderr)
    assert os.path.exists("kept.json") == (name == "full.json")


@pytest.mark.parametrize(
    "arguments, named",
    [
        ("--interval 0 s", "--interval"),
        ("--interval 1 --samples 0 s", "--samples"),
        ("--samples 2 s", "--interval"),
        ("--by colour s", "--by"),
        ("--format xml s", "--format"),
        ("-o a.doc s", "a.doc"),
        ("--append s", "--append"),
        ("--listen 0 s", "--listen"),
        ("--interval 1 --listen http s", "--listen"),
        ("--reconnect -- true", "--reconnect"),
        ("--fail-over lots s", "--fail-over"),
        ("--fail-over Session:1k s", "NAME=SIZE"),
        ("--fail-growth 1M s", "--fail-growth"),
        ("", "target"),
    ],
)
def test_wrong_usage_is_refused_by_name(arguments, named):
    assert named in the_line(run("census", *arguments.split(), status=2).stderr)


@pytest.mark.parametrize("text", ["150ms", "0.15 S", ".0025m", "0.1s 50 msec", "0h0.0025Min"])
def test_a_duration_takes_units(shop, text):
    limits = ["--timeout", "1d", "--max-pause", "1 minute"]
    run("census", "--interval", text, "-n", 2, *limits, "-o", "a.json", shop.socket)
    assert 0.15 <= samples_in("a.json")[1]["time"] < 9


@pytest.mark.parametrize("text", ["", "ms", "1x", "1m30", "-1s", "1m-5s", "0ms", "nan", "1,5s"])
def test_what_is_no_duration_is_refused(text):
    assert "such as 500ms" in run("census", "--interval", text, "s", status=2).stderr


def test_a_terminal_shows_one_table_below_the_messages(shop):
    def tmux(*arguments):
        command = ["tmux", "-u", "-S", "tmux", "-f", "/dev/null", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def screen():
        return tmux("capture-pane", "-p", "-S", "-")

    script = f"trap : INT; '{CENSUS}' --interval 0.05 '{shop.socket}'; echo status $?; read -r _"
    tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", script)
    try:
        wait_until(lambda: "growth" in screen())
        shop.ask("grow 1024")
        wait_until(lambda: any("+24.0 KiB" in row and ORDER in row for row in screen().split("\n")))
        tmux("send-keys", "C-c")
        wait_until(lambda: "status" in screen())
        lines = screen().strip().splitlines()
    finally:
        tmux("kill-server")
    assert lines[0] == "census: writing Shop.hp and Shop.html" and lines[1].startswith("Shop (pid")
    assert lines[-2].endswith("(total)") and lines[-1] == "status 0"
    assert sum("share" in line for line in lines) == 1 and len(lines) <= 24
