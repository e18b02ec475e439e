"""man_pages.py GHCDEBUG FOLDER: writes a page for ghcdebug and for each of its commands."""

import shutil
import sys
from pathlib import Path

from help_text import Command, output_of, read_commands

COMMON = r""".SH EXIT STATUS
.TP
.B 0
Done.
.TP
.B 1
Failed. Also: no sample was taken, or part of the heap could not be read.
.TP
.B 2
Wrong usage.
.TP
.B 3
A budget was exceeded.
.PP
With \fB\-\-\fR \fICOMMAND\fR, a command that fails gives its own status.
.SH ENVIRONMENT
.TP
.B GHC_DEBUG_TOKEN
The token of a stub that listens on TCP.
.TP
.B TMPDIR
Where temporary files go, if it is on disk and \fB\-\-tmpdir\fR is not given."""


def roff(text: str) -> str:
    for plain, escaped in ("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"):
        text = text.replace(plain, escaped)
    text = "".join(c if c.isascii() else rf"\[u{ord(c):04X}]" for c in text)
    return "\n".join(r"\&" + line if line.startswith(".") else line for line in text.splitlines())


def paragraph(text: str) -> str:
    """Indented lines are examples, whose layout is kept."""
    return f".PP\n.nf\n{roff(text)}\n.fi" if "\n " in f"\n{text}" else f".PP\n{roff(text)}"


def opening(name: str, summary: str, version: str) -> str:
    title = f'.TH {roff(name.upper())} 1 "" "{version}" "libghcdebug"\n.nh\n.ad l'
    return f"{title}\n.SH NAME\n{roff(name)} \\- {roff(summary[0].lower() + summary[1:])}"


def command_page(command: Command, invoked_as: str, version: str) -> list[str]:
    examples = next((i for i, note in enumerate(command.notes) if note.startswith("Example")), None)
    page = [
        opening(invoked_as.replace(" ", "-"), command.summary, version),
        f".SH SYNOPSIS\n.B {invoked_as}\n[\\fIOPTION\\fR...] {roff(command.arguments)}",
        f".SH DESCRIPTION\n{roff(command.summary.rstrip('.'))}.",
        *map(paragraph, command.description + command.notes[:examples]),
        ".SH OPTIONS",
    ]
    for option in command.options:
        names = ", ".join(rf"\fB{roff(name)}\fR" for name in option.names)
        value = rf" \fI{roff(option.value)}\fR" if option.value else ""
        page.append(f".TP\n{names}{value}\n{roff(option.help)}")
    if examples is not None:
        first, *rest = command.notes[examples:]
        page += [".SH EXAMPLES", *map(paragraph, filter(None, [first.partition("\n")[2], *rest]))]
    return [*page, COMMON, ".SH SEE ALSO\n.BR ghcdebug (1)"]


def main_page(commands: list[Command], version: str) -> list[str]:
    return [
        opening("ghcdebug", "Show what fills the heap of a running Haskell program", version),
        ".SH SYNOPSIS\n.B ghcdebug\n\\fICOMMAND\\fR [\\fIOPTION\\fR...] \\fITARGET\\fR",
        ".SH DESCRIPTION",
        *map(paragraph, commands[0].description),
        ".SH COMMANDS",
        *(f".TP\n.BR ghcdebug\\-{each.name} (1)\n{roff(each.summary)}" for each in commands),
        COMMON,
        ".SH SEE ALSO\n.BR census (1),\n.BR hp2ps (1)",
    ]


def main(binary: str, folder: Path) -> None:
    version = output_of(binary, "--version").strip()
    commands = read_commands(binary)
    pages = {"ghcdebug": main_page(commands, version)}
    for command in commands:
        pages[f"ghcdebug-{command.name}"] = command_page(command, f"ghcdebug {command.name}", version)
        if command.name == "census":
            pages["census"] = command_page(command, "census", version)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, parts in pages.items():
        (folder / f"{name}.1").write_text("\n".join(parts) + "\n")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
