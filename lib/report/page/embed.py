#!/usr/bin/env python3
"""Makes a C `struct gd_page` of a page, with the style sheets and scripts that it names inlined.

usage: embed.py NAME PAGE.html OUTPUT.c
"""

import re
import sys
from pathlib import Path


def inline(page: Path) -> str:
    def element(tag: str, name: str) -> str:
        return f"<{tag}>\n{page.with_name(name).read_text(encoding='utf-8')}</{tag}>"

    text = page.read_text(encoding="utf-8")
    text = re.sub(r'<link rel="stylesheet" href="(.+?)">', lambda m: element("style", m[1]), text)
    return re.sub(r'<script src="(.+?)"></script>', lambda m: element("script", m[1]), text)


def c_string(text: str) -> str:
    """An array and not a literal, whose length C bounds."""
    data = text.encode() + b"\0"
    rows = (",".join(map(str, data[at : at + 24])) for at in range(0, len(data), 24))
    return "(const char *)(const unsigned char[]){\n" + ",\n".join(rows) + "}"


def main(name: str, page: str, output: str) -> None:
    before, after = inline(Path(page)).split("@DATA@")
    Path(output).write_text(
        '#include "report/export/page.h"\n\n'
        f"const struct gd_page {name} = {{\n{c_string(before)},\n{c_string(after)}}};\n"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
