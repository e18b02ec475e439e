"""What a user does with a release. These tests see the last commit, not the working tree."""

import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import harness
import pytest
from harness import ROOT, Debuggee

pytestmark = [
    pytest.mark.skipif(harness.sanitized(), reason="they make builds of their own"),
    pytest.mark.skipif(not (ROOT / ".git").exists(), reason="they need a git checkout"),
]

ORDERS = " 24000 main:Main.Order\n"


def sh(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder): (path.read_bytes(), os.access(path, os.X_OK)) for path in paths}


def clone(folder):
    sh("git", "clone", f"file://{ROOT}", folder / "clone")
    return folder / "clone"


def unpacked_release(checkout, folder):
    sh("meson", "setup", folder / "dist", checkout, "-Dtests=disabled")
    sh("meson", "dist", "-C", folder / "dist", "--no-tests", "--formats", "gztar")
    (tarball,) = folder.glob("dist/meson-dist/*.tar.gz")
    with tarfile.open(tarball) as archive:
        archive.extractall(folder / "release")
    (release,) = (folder / "release").iterdir()
    return release


def install(source, folder, *options):
    """Unoptimised, to be quick. The build is removed, so that nothing can lean on it."""
    build, prefix = folder / "build", folder / "prefix"
    settings = [f"--prefix={prefix}", "--libdir=lib", "--buildtype=plain", "-Dtests=disabled"]
    sh("meson", "setup", build, source, *settings, *options)
    sh("meson", "install", "-C", build)
    shutil.rmtree(build)
    return prefix


def check_tools(prefix, shop):
    assert '"main:Main.Order","count":1000' in sh(prefix / "bin/census", "--format=json", shop.socket)
    for page in "census", "ghcdebug", "ghcdebug-snapshot":
        assert (prefix / f"share/man/man1/{page}.1").read_text().startswith(".TH")
    for name in "census", "ghcdebug":
        assert "complete -F" in (prefix / "share/bash-completion/completions" / name).read_text()


def pkg_config(prefix, *options):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    return sh("pkg-config", *options, "ghcdebug", env=environment).split()


def check_examples(prefix, source, folder, shop):
    assert {"libuv", "glib-2.0"} <= set(pkg_config(prefix, "--print-requires-private"))
    assert not pkg_config(prefix, "--print-requires")
    for example in (source / "examples").glob("*.c"):
        shutil.copy(example, folder)
        (options,) = re.findall(r"\$\(pkg-config (.*)\)", example.read_text())
        flags = pkg_config(prefix, *options.split())
        sh("cc", "-Wall", "-Werror", example.name, *flags, "-o", example.stem, cwd=folder)
    with_library = {**os.environ, "LD_LIBRARY_PATH": str(prefix / "lib")}
    assert ORDERS in sh(folder / "minimal_census", shop.socket, env=with_library)
    assert "closures" in sh(folder / "glib_loop", shop.socket, env=with_library)

    flags = pkg_config(prefix, "--static", "--cflags", "--libs")
    flags = ["-l:libghcdebug.a" if flag == "-lghcdebug" else flag for flag in flags]
    sh("cc", "minimal_census.c", *flags, "-o", "with_archive", cwd=folder)
    assert ORDERS in sh(folder / "with_archive", shop.socket)


def check_headers(prefix, folder):
    """Each stands alone with no dependency's flags, and C++ links to every function in them."""
    headers = sorted((prefix / "include").rglob("*.h"))
    strict = ["-Wall", "-Wextra", "-pedantic-errors", "-Werror", f"-I{prefix}/include"]
    sh("cc", "-std=c99", *strict, "-fsyntax-only", "-xc", *headers)
    sh("c++", "-std=c++11", *strict, "-fsyntax-only", "-xc++", *headers)

    symbols = sh("nm", "-D", "--defined-only", "-j", prefix / "lib/libghcdebug.so").split()
    functions = [symbol.split("@@GHCDEBUG_") for symbol in symbols if not symbol.startswith("GHCDEBUG_")]
    assert functions and all(len(parts) == 2 for parts in functions), symbols
    uses = "".join(f"(void (*)())&{name},\n" for name, _ in functions)
    (folder / "all.cc").write_text(f"#include <ghcdebug.h>\nvoid (*all[])() = {{{uses}}};\nint main() {{}}")
    sh("c++", "all.cc", *pkg_config(prefix, "--cflags", "--libs"), cwd=folder)


def check_cabal_project(prefix, project, stub):
    """`stub` is what cabal.project says of where the stub comes from."""
    project.mkdir()
    shutil.copy(ROOT / "tests/debuggees/Shop.hs", project)
    (project / "shop.cabal").write_text(
        "cabal-version: 2.2\nname: shop\nversion: 1\n"
        "executable shop\n  main-is: Shop.hs\n  build-depends: base, ghcdebug-stub\n"
        "  ghc-options: -threaded\n  default-language: Haskell2010\n"
    )
    (project / "cabal.project").write_text(f"packages: .\n{stub}\n")
    (project / "home").mkdir()
    (project / "home/config").touch()
    environment = {**os.environ, "CABAL_DIR": str(project / "home"), "LC_ALL": "C.UTF-8"}
    sh("cabal", "build", "exe:shop", cwd=project, env=environment)
    (program,) = project.glob("dist-newstyle/**/build/shop/shop")
    with Debuggee(program) as shop:
        check_tools(prefix, shop)


def check_heap_test(prefix, source, folder):
    for name in "examples/heap_test", "protocol":
        shutil.copytree(source / name, folder / name)
    (folder / "config").touch()
    paths = {"CABAL_DIR": folder, "PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "LD_LIBRARY_PATH": prefix / "lib"}
    environment = {**os.environ, **paths, "LC_ALL": "C.UTF-8"}
    assert "heap: PASS" in sh("cabal", "test", "heap", cwd=folder / "examples/heap_test", env=environment)


def check_library(source, folder):
    prefix = install(source, folder)
    (folder / "outside").mkdir()
    with Debuggee(harness.build("Shop")) as shop:
        check_tools(prefix, shop)
        check_examples(prefix, source, folder / "outside", shop)
    check_headers(prefix, folder / "outside")
    return prefix


def check_standalone(source, folder):
    prefix = install(source, folder, "-Dstandalone=true")
    alone = Path(shutil.copy(prefix / "bin/ghcdebug", folder))
    segments = sh("readelf", "--program-headers", "--dynamic", alone)
    assert "INTERP" not in segments and "NEEDED" not in segments
    with Debuggee(harness.build("Shop")) as shop:
        check_tools(prefix, shop)
        sh(alone, "census", "--pid", shop.pid, "-o", folder / "a.html", env={})
        assert "Main.Order" in (folder / "a.html").read_text()
    return prefix


def test_a_release_installs_and_its_stub_builds_from_an_sdist(tmp_path):
    checkout = clone(tmp_path)
    release = unpacked_release(checkout, tmp_path)
    assert files_of(release) == files_of(checkout)
    shutil.rmtree(checkout)
    prefix = check_library(release, tmp_path)

    (tmp_path / "config").touch()
    sdist = [f"--config-file={tmp_path}/config", "sdist", f"--output-directory={tmp_path}"]
    sh("cabal", *sdist, cwd=release / "protocol")
    (tarball,) = tmp_path.glob("ghcdebug-stub-*.tar.gz")
    shutil.rmtree(release)
    check_cabal_project(prefix, tmp_path / "project", f"packages: {tarball}")


def test_a_clone_gives_one_binary_and_the_stub_by_its_url(tmp_path):
    checkout = clone(tmp_path)
    prefix = check_standalone(checkout, tmp_path)
    commit = sh("git", "rev-parse", "HEAD", cwd=checkout).strip()
    stanza = ["type: git", f"location: file://{checkout}", f"tag: {commit}", "subdir: protocol"]
    check_cabal_project(prefix, tmp_path / "project", "\n  ".join(["source-repository-package", *stanza]))


@pytest.mark.slow
def test_a_clone_installs_the_library(tmp_path):
    checkout = clone(tmp_path)
    check_heap_test(check_library(checkout, tmp_path), checkout, tmp_path / "cabal")


@pytest.mark.slow
def test_a_release_gives_one_binary(tmp_path):
    check_standalone(unpacked_release(clone(tmp_path), tmp_path), tmp_path)
