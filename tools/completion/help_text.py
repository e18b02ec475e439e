"""Reads the commands and their options from the --help of a built ghcdebug."""

import os
import re
import subprocess
from dataclasses import dataclass


@dataclass
class Option:
    names: list[str]
    value: str
    help: str

    def choices(self) -> list[str]:
        """The values of an option whose help ends in a list such as "a (the default), b or c"."""
        listed = re.sub(r" \([^)]*\)", "", self.help).split(": ")[-1]
        words = re.split(r",? or |, ", listed)
        is_list = len(words) > 1 and all(re.fullmatch(r"[a-z][a-z-]*", word) for word in words)
        return words if is_list else []


@dataclass
class Command:
    name: str
    arguments: str
    summary: str
    description: list[str]
    options: list[Option]
    notes: list[str]


def output_of(binary: str, *arguments: str) -> str:
    environment = {**os.environ, "LC_ALL": "C.UTF-8"}
    return subprocess.check_output([binary, *arguments], encoding="utf-8", env=environment)


def read_option(line: str) -> Option:
    found = re.fullmatch(r"  (?:(-.), )?(--[\w-]+)(?:=(\S+))? +(.*)", line)
    if not found:
        raise ValueError(f"not the help of an option: {line!r}")
    short, long, value, text = found.groups()
    return Option([short, long] if short else [long], value or "", text)


def read_command(binary: str, name: str) -> Command:
    usage, summary, *rest = output_of(binary, name, "--help").strip().split("\n\n")
    command = Command(name, usage.partition("]")[2].strip(), summary, [], [], [])
    for paragraph in rest:
        heading, *lines = paragraph.splitlines()
        if heading.endswith("Options:"):
            command.options += map(read_option, lines)
        else:
            (command.notes if command.options else command.description).append(paragraph)
    command.options.sort(key=lambda option: option.names[-1] == "--help")
    return command


def read_commands(binary: str) -> list[Command]:
    listing = output_of(binary, "--help").split("\n\n")[2]
    return [read_command(binary, line.split()[0]) for line in listing.splitlines()]
