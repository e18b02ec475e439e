"""layers.py FILE...: checks the direction of includes, and that the library names no flag."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder of lib/ includes only itself and those before it. "stub" is the wire's packer, in protocol/.
ORDER = """stub base rts transport source heap walk haskell census graph inspect leaks query snapshot
           target stacks sampler report""".split()
# All that the later folders may know of sources.
SEAM = re.compile(r"source/(\w+\.h|symbols/.*)")
# Flags of other programs, which a remedy may name.
FOREIGN = re.compile(r"--(nonmoving-gc|cap-add|show-iface|numeric-version|expand-pkgroot|info|core)\b")
FLAG = re.compile(r"(?<![\w-])(--[a-z][a-z-]+|-- COMMAND|-o(?= |$))")
COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|'(?:\\.|[^'\\])*'|"((?:\\.|[^"\\])*)\"""", re.DOTALL)


def faults(path: Path, text: str) -> Iterator[tuple[int, str]]:
    """Each with its place in the text."""
    layer = path.parts[1] if path.parts[0] == "lib" else None
    if layer and layer not in ORDER:
        yield 0, f"lib/{layer} has no place in the order of tests/layers.py"
        return
    for include in re.finditer(r'^#include ["<]((?:\.\./|lib/)*(\w+)/.*)[">]', text, re.MULTILINE):
        header, folder = include.groups()
        if folder not in ORDER:
            continue
        if not layer:
            if not (path.parent / header).exists() or header.startswith(".."):
                yield include.start(), f"{header} is private; use the public headers"
        elif ORDER.index(folder) > ORDER.index(layer):
            yield include.start(), f"{layer} comes before {folder}, and may not include {header}"
        elif folder == "source" != layer and not SEAM.fullmatch(header):
            yield include.start(), f"{header} is a source's inside; go through source/source.h"
    for literal in COMMENT_OR_LITERAL.finditer(text if layer else ""):
        if flag := FLAG.search(FOREIGN.sub("", literal[1] or "")):
            yield literal.start(), f"{flag[1]} is the tool's; name the library's option, as base/error.h shows"


def main(paths: list[Path]) -> int:
    found = [
        f"{path}:{len(text[: place + 1].splitlines())}: {fault}"
        for path in paths
        if path.parts[0] in ("lib", "include", "tools", "examples")
        for text in [path.read_text()]
        for place, fault in faults(path, text)
    ]
    sys.stderr.writelines(f"{line}\n" for line in found)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]))
