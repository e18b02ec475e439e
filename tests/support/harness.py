"""Builds and runs real Haskell programs for the tests and the benchmarks.

GHCDEBUG_BUILD        the meson build folder (default: build)
GHCDEBUG_TEST_GHCS    the compilers to test with (default: "9.0.2 9.6.6")
GHCDEBUG_DEBUGGEES    where built programs are kept (default: build-debuggees)
"""

import contextlib
import fcntl
import functools
import glob
import hashlib
import json
import os
import select
import shutil
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
BUILD = Path(os.environ.get("GHCDEBUG_BUILD", ROOT / "build")).resolve()
GHCDEBUG = BUILD / "ghcdebug"
CENSUS = BUILD / "census"
CACHE = Path(os.environ.get("GHCDEBUG_DEBUGGEES", ROOT / "build-debuggees"))
GHCS = os.environ.get("GHCDEBUG_TEST_GHCS", "9.0.2 9.6.6").split()
DEFAULT_GHC = GHCS[0]
PATIENCE = 120.0
# Field names come from the compiler that built a program, which ghcdebug looks for on PATH.
TOOLCHAINS = Path(
    os.environ.get("GHCDEBUG_TOOLCHAINS")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ghcdebug/toolchains")
)
os.environ["PATH"] += "".join(f":{TOOLCHAINS / ghc / 'bin'}" for ghc in GHCS)
AnyDebuggee = TypeVar("AnyDebuggee", bound="Debuggee")


def series(ghc: str) -> int:
    """906 for "9.6.6"."""
    major, minor = ghc.split(".")[:2]
    return 100 * int(major) + int(minor)


def sanitized() -> bool:
    """Whether the build under test has ASan, whose memory use says nothing about ours."""
    return b"__asan_init" in GHCDEBUG.read_bytes()


@functools.cache
def compiler(ghc: str) -> str:
    found = subprocess.run([ROOT / "tests/toolchain", ghc], check=True, stdout=subprocess.PIPE)
    return found.stdout.decode().strip()


def compile_with(ghc: str, arguments: Sequence[object], cwd: Path) -> None:
    done = subprocess.run(
        [compiler(ghc), *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"GHC {ghc} failed:\n{done.stdout}{done.stderr}")


@functools.cache
def has_profiling(ghc: str) -> bool:
    """Most of conda-forge's compilers come without the profiling libraries."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Empty.hs").write_text("main = return ()\n")
        done = subprocess.run([compiler(ghc), "-prof", "Empty.hs"], cwd=folder, capture_output=True)
    # Any other failure is for the real build to report.
    return not any(words in done.stderr for words in (b"profiling", b"_p: No such file"))


def skip_without_profiling(ghc: str) -> None:
    if not has_profiling(ghc):
        raise unittest.SkipTest(f"this GHC {ghc} has no profiling libraries")


def cached(name: str, inputs: Sequence[object], make: Callable[[Path], None]) -> Path:
    """A folder that `make` fills once for these inputs. A Path counts by its contents."""
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(item.read_bytes() if isinstance(item, Path) else repr(item).encode())
    folder = CACHE / f"{name}-{digest.hexdigest()[:16]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / "done").touch()
    return folder


def stub_objects(ghc: str, flags: Sequence[str]) -> Path:
    """The stub, compiled as cabal would: without -threaded, whatever the program uses."""
    way = [flag for flag in flags if flag in ("-prof", "-dynamic", "-fPIC", "-fPIE")]
    protocol = ROOT / "protocol"
    c_files = sorted(protocol.glob("stub/*.c"))
    module = protocol / "haskell/GHC/Debug/Stub.hs"
    headers = sorted([*protocol.glob("*.h"), *protocol.glob("stub/*.h")])

    def make(folder: Path) -> None:
        common = ["-c", "-O", "-Wall", "-Werror", f"-I{protocol}", f"-I{protocol}/stub", *way]
        compile_with(ghc, [*common, module, "-o", "Stub.o", "-hidir", "."], folder)
        for source in c_files:
            shutil.copy(source, folder)
        compile_with(ghc, [*common, "-optc-O2", *(source.name for source in c_files)], folder)

    return cached("stub", [ghc, way, module, *c_files, *headers], make)


def build(
    name: str,
    ghc: str = DEFAULT_GHC,
    flags: Sequence[str] = ("-O", "-threaded"),
    stub: bool = True,
    packages: Sequence[str] = (),
) -> Path:
    """Builds tests/debuggees/NAME.hs, with NAME_ffi.c if there is one, and returns the program.

    With the stub, the C preprocessor has WITH_STUB defined. `packages` are linked beside PACKAGES.
    """
    if "-prof" in flags:
        skip_without_profiling(ghc)
    source = ROOT / "tests/debuggees" / f"{name}.hs"
    c_files = [path for path in [source.with_name(f"{source.stem}_ffi.c")] if path.exists()]
    headers = sorted(source.parent.glob("*.h")) if c_files else []
    objects = stub_objects(ghc, flags) if stub else None

    def make(folder: Path) -> None:
        # Compiling and linking apart keeps --make from looking for the stub's source.
        for path in [source, *c_files, *headers]:
            shutil.copy(path, folder)
        with_stub = [f"-i{objects}", "-DWITH_STUB"] if objects else []
        names = [path.name for path in [source, *c_files]]
        compile_with(ghc, ["-c", "-Wall", "-Werror", *flags, *with_stub, *names], folder)
        linked = sorted(folder.glob("*.o")) + (sorted(objects.glob("*.o")) if objects else [])
        libraries = [f"-package={package}" for package in [*PACKAGES, *packages]]
        compile_with(ghc, [*flags, "-rtsopts", *libraries, *linked, "-o", source.stem], folder)

    inputs = [ghc, list(flags), objects and objects.name, source, *c_files, *headers]
    return cached(source.stem, inputs, make) / source.stem


PACKAGES = ["array", "bytestring", "containers", "deepseq", "directory", "ghc-compact", "process",
            "stm", "text", "unix"]


def build_web() -> Path:
    """tests/debuggees/Web.hs, whose libraries are Debian's and so for its GHC alone."""
    packages = ["aeson", "async", "http-types", "network", "unordered-containers", "vector", "wai", "warp"]
    return build("Web", "9.0.2", packages=packages)


class Debuggee:
    """A running program, spoken to by lines on its standard streams. Use it in `with`.

    It runs in a folder of its own, with GHC_DEBUG_SOCKET set to `socket`.
    """

    def __init__(
        self,
        program: Path,
        *arguments: object,
        env: Mapping[str, str] | None = None,
        ready: str | None = "ready",
    ) -> None:
        self.program = program
        self.folder = Path(tempfile.mkdtemp(prefix="debuggee-"))
        self.socket = self.folder / "stub.sock"
        self.unread = b""
        with open(self.folder / "stderr", "wb") as errors:
            self.process = subprocess.Popen(
                [program, *map(str, arguments)],
                cwd=self.folder,
                env={**os.environ, "LC_ALL": "C.UTF-8", "GHC_DEBUG_SOCKET": str(self.socket), **(env or {})},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                bufsize=0,
            )
        self.pid = self.process.pid
        if ready:
            try:
                line = self.read_line()
                assert line == ready, line
            except BaseException:
                self.close()
                raise

    def errors(self) -> str:
        return (self.folder / "stderr").read_text(errors="replace")

    def read_line(self, timeout: float = PATIENCE) -> str:
        assert self.process.stdout
        while b"\n" not in self.unread:
            if not select.select([self.process.stdout], [], [], timeout)[0]:
                raise TimeoutError(f"{self.program.name} is silent. {self.errors()}")
            more = os.read(self.process.stdout.fileno(), 65536)
            if not more:
                raise EOFError(f"{self.program.name} ended with {self.process.wait()}. {self.errors()}")
            self.unread += more
        line, self.unread = self.unread.split(b"\n", 1)
        return line.decode()

    def tell(self, line: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(line.encode() + b"\n")

    def ask(self, line: str, timeout: float = PATIENCE) -> str:
        self.tell(line)
        return self.read_line(timeout)

    def finish(self) -> int:
        """Ends its input, and returns its exit status."""
        assert self.process.stdin
        self.process.stdin.close()
        return self.process.wait(PATIENCE)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        for stream in (self.process.stdin, self.process.stdout):
            assert stream
            stream.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self: AnyDebuggee) -> AnyDebuggee:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def run(*arguments: object, status: int | None = 0, **options: Any) -> "subprocess.CompletedProcess[str]":
    """Runs `ghcdebug ARGUMENTS`, and checks its exit status unless that is None."""
    options = {"timeout": PATIENCE, "stdin": subprocess.DEVNULL, **options}
    done = subprocess.run(
        [GHCDEBUG, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert "Sanitizer" not in done.stderr and "runtime error:" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, f"{done.returncode}: {done.stderr}"
    return done


def report(command: str, *arguments: object, **options: Any) -> Any:
    """The JSON of a reporting command."""
    return json.loads(run(command, "--format", "json", *arguments, **options).stdout)


def census(*arguments: object, **options: Any) -> dict[str, Any]:
    """The entries of one complete census, by key."""
    sample = report("census", *arguments, **options)
    assert sample["complete"]
    return {entry["key"]: entry for entry in sample["entries"]}


def hp_samples(text: str) -> list[dict[str, int]]:
    """The whole samples of a .hp file that are not empty."""
    samples: list[dict[str, int]] = []
    sample: dict[str, int] | None = None
    for line in text.split("\n")[:-1]:
        if line.startswith("BEGIN_SAMPLE"):
            sample = {}
        elif line.startswith("END_SAMPLE"):
            samples += [sample] if sample else []
            sample = None
        elif sample is not None:
            key, size = line.rsplit(None, 1)
            sample[key] = sample.get(key, 0) + int(size)
    return samples


def proc_files(folder: str, name: str) -> list[Path]:
    """That file of each process or thread. Path.glob would raise when one ends meanwhile."""
    return [Path(entry, name) for entry in glob.glob(f"{folder}/[0-9]*")]


def wait_until(condition: Callable[[], object], timeout: float = PATIENCE) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


@contextlib.contextmanager
def started(*command: object, **options: Any) -> "Iterator[subprocess.Popen[Any]]":
    """A process in the background, killed on the way out."""
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()
