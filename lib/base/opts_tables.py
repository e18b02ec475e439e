#!/usr/bin/env python3
"""opts_tables.py HEADER...: prints the tables of base/opts.h."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

TYPES = {
    r"u?int64_t": "NUMBER",
    r"const char \*": "TEXT",
    r"const char \*const \*": "TEXTS",
    r"(const )?struct \w+ \*const \*": "POINTERS",
    r"const uint64_t \*": "NUMBERS",
    r"const struct ghcdebug_filter \*": "FILTERS",
    r".*\*": "POINTER",
}


def type_of(declared: str) -> str:
    for pattern, name in TYPES.items():
        if re.fullmatch(pattern, declared):
            return name
    sys.exit(f"an option cannot be a {declared}; make it a uint64_t, text, a list or a handle")


def fields(headers: str) -> Iterator[str]:
    for kind, body in re.findall(r"struct ghcdebug_(\w+)_opts \{(.*?)\}", headers):
        struct = f"struct ghcdebug_{kind}_opts"
        for declared, names in re.findall(r" *([^;,]+?) ?\b(\w+(?:, \*?\w+)*);", body)[1:]:
            for name in re.findall(r"\w+", names):
                yield f'{{"{kind}", "{name}", sizeof({struct}), offsetof({struct}, {name}), GD_OPT_{type_of(declared)}}},'


def constants(headers: str) -> Iterator[str]:
    for body in re.findall(r"enum \w+ \{(.*?)\}", headers):
        for name in re.findall(r"(?:^|,) *(GHCDEBUG_\w+)(?= *(?:=|,|$))", body):
            yield f'{{"{name}", {name}}},'


def main(paths: list[str]) -> None:
    text = "".join(Path(path).read_text(encoding="utf-8") for path in sorted(paths))
    headers = " ".join(re.sub(r"/\*.*?\*/", " ", text, flags=re.DOTALL).split())
    print('#include "base/opts.h"')
    print("const struct gd_opt_field gd_opt_fields[] = {", *fields(headers), "{0}};", sep="\n")
    print("const struct gd_constant gd_constants[] = {", *constants(headers), "{0}};", sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
