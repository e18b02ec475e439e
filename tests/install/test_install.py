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
PACKAGES = ["ghcdebug", "libghcdebug0", "libghcdebug-dev"]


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


def write_shop(project):
    project.mkdir()
    shutil.copy(ROOT / "tests/debuggees/Shop.hs", project)
    (project / "shop.cabal").write_text(
        "cabal-version: 2.2\nname: shop\nversion: 1\n"
        "executable shop\n  main-is: Shop.hs\n  build-depends: base, ghcdebug-stub\n"
        "  ghc-options: -threaded\n  default-language: Haskell2010\n"
    )


def check_cabal_project(prefix, project, stub):
    """`stub` is what cabal.project says of where the stub comes from."""
    write_shop(project)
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


def check_bare_root(binary, folder):
    """The root holds the binary, and the /proc that every container has."""
    if subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make namespaces")
    root = folder / "root"
    (root / "proc").mkdir(parents=True)
    shutil.copy(binary, root)
    enter = 'mount --bind /proc "$0/proc" && exec env -i "$(command -v chroot)" "$0" /ghcdebug "$@"'
    inside = ["unshare", "-m", "sh", "-c", enter, root]
    with Debuggee(harness.build("Shop")) as shop:
        assert '"main:Main.Order","count":1000' in sh(*inside, "census", "--format=json", "--pid", shop.pid)
        sh(*inside, "snapshot", "--pid", shop.pid, "-o", "/heap")
    assert "Main.Order" in sh(*inside, "retainers", "--of", "Main.Order", "/heap")
    assert "42" in sh(*inside, "query", "/heap", "select 6 * 7")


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


@pytest.mark.slow
def test_a_clone_gives_one_binary_and_the_stub_by_its_url(tmp_path):
    checkout = clone(tmp_path)
    prefix = check_standalone(checkout, tmp_path)
    commit = sh("git", "rev-parse", "HEAD", cwd=checkout).strip()
    stanza = ["type: git", f"location: file://{checkout}", f"tag: {commit}", "subdir: protocol"]
    check_cabal_project(prefix, tmp_path / "project", "\n  ".join(["source-repository-package", *stanza]))
    check_bare_root(prefix / "bin/ghcdebug", tmp_path)


def test_the_stubs_sdist_passes_cabal_check(tmp_path):
    (tmp_path / "config").touch()
    cabal = ["cabal", f"--config-file={tmp_path}/config"]
    shutil.copytree(ROOT / "protocol", tmp_path / "protocol")
    sh(*cabal, "sdist", f"--output-directory={tmp_path}", cwd=tmp_path / "protocol")
    (tarball,) = tmp_path.glob("ghcdebug-stub-*.tar.gz")
    sh("tar", "xf", tarball, cwd=tmp_path)
    assert "No errors or warnings" in sh(*cabal, "check", cwd=str(tarball).removesuffix(".tar.gz"))


@pytest.mark.slow
def test_a_clone_installs_the_library(tmp_path):
    checkout = clone(tmp_path)
    check_heap_test(check_library(checkout, tmp_path), checkout, tmp_path / "cabal")


@pytest.mark.slow
def test_a_release_gives_one_binary(tmp_path):
    release = unpacked_release(clone(tmp_path), tmp_path)
    check_bare_root(sh(release / "tools/package", "static", "-Dwerror=true").strip(), tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("apt-get"), reason="needs Debian")
def test_debian_packages(tmp_path):
    checkout = clone(tmp_path)
    packages = sh(checkout / "tools/package", "deb", "-Dwerror=true").split()
    assert [sh("dpkg-deb", "--field", path, "Package").strip() for path in packages] == PACKAGES
    assert "libsqlite3-0" in sh("dpkg-deb", "--field", packages[0], "Depends")
    assert "libglib2.0-dev" in sh("dpkg-deb", "--field", packages[2], "Depends")
    plan = sh("apt-get", "install", "--simulate", *packages)
    for name, path in zip(PACKAGES, packages):
        assert f"Inst {name} " in plan
        sh("dpkg-deb", "--extract", path, tmp_path / "root")

    usr = tmp_path / "root/usr"
    sh("gunzip", "--recursive", usr / "share/man")
    (libraries,) = (usr / "lib").iterdir()
    example = [checkout / "examples/minimal_census.c", f"-I{usr}/include", f"-L{libraries}", "-lghcdebug"]
    sh("cc", *example, "-o", tmp_path / "example")
    with Debuggee(harness.build("Shop")) as shop:
        check_tools(usr, shop)
        assert ORDERS in sh(tmp_path / "example", shop.socket, env={"LD_LIBRARY_PATH": libraries})


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("stack"), reason="needs stack")
def test_stack_takes_the_stub_by_its_url(tmp_path):
    project, home = tmp_path / "project", tmp_path / "home"
    write_shop(project)
    compiler = "ghc-" + sh("ghc", "--numeric-version").strip()
    commit = sh("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    (project / "stack.yaml").write_text(
        f"resolver: {compiler}\nsystem-ghc: true\ninstall-ghc: false\nextra-deps:\n"
        f"- git: file://{clone(tmp_path)}\n  commit: {commit}\n  subdirs: [protocol]\n"
    )
    # Stack would download this list of the compiler's own packages.
    (home / "pantry").mkdir(parents=True)
    (home / "pantry/global-hints-cache.yaml").write_text(f"{compiler}: {{}}\n")
    offline = ["unshare", "--net", "stack", f"--stack-root={home}"]
    sh(*offline, "install", f"--local-bin-path={tmp_path}", cwd=project, env={**os.environ, "LC_ALL": "C.UTF-8"})
    with Debuggee(tmp_path / "shop") as shop:
        assert harness.census(shop.socket)["main:Main.Order"]["count"] == 1000
