"""bash_completion.py GHCDEBUG TEMPLATE: prints the template, with the options of every command."""

import sys
from pathlib import Path

from help_text import Option, read_commands


def values_of(option: Option) -> str:
    """As the template's _ghcdebug_value takes them."""
    kind = "PID" if "--pid" in option.names else option.value
    return " ".join(option.choices()) or (kind if kind in ("FILE", "FOLDER", "PID") else "ANY")


def main(binary: str, template: Path) -> None:
    commands = read_commands(binary)
    table = {"commands": " ".join(command.name for command in commands)}
    for command in commands:
        table[command.name] = " ".join(option.names[-1] for option in command.options)
        for option in command.options:
            if option.value:
                table.update({f"{command.name} {name}": values_of(option) for name in option.names})
    cases = "".join(f"    '{key}') echo '{words}' ;;\n" for key, words in table.items())
    sys.stdout.write(template.read_text().replace("    # The build puts the cases here.\n", cases))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
