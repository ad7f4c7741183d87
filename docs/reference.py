"""Print `commands.md` from the command line's own help. `make docs` writes it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import typer

from trajectories.cli.invocation import PROGRAM
from trajectories.cli.typer_app import HELP_ORDER, parser

OPENING = """\
# Commands

Generated from `--help` by `make docs`.

An ID [names a trajectory](recording.md#naming-a-trajectory), and defaults to the current one. A
time is a date, an ISO time, an age such as `2d`, or an epoch. A failure is one line on standard
error, with exit code 1, or 2 for a misuse of flags, or 70 for a bug.
`trajectory hook:<event>` is what an agent's hooks run: see the
[integration guide](INTEGRATION-GUIDE.md).
"""


def _cell(text: str) -> str:
    return " ".join(text.replace("[required]", "").split()).replace("|", "\\|")


def _flag(spelled: str) -> str:
    """Typer names a value by its Python type."""
    spelled = re.sub(r"<(list\[)?str]?>", "TEXT" if spelled.startswith("-") else "", spelled)
    return _cell(re.sub(r"<(int|float)[^>]*>", "N", spelled))


def _command(name: str, command: Any) -> Iterator[str]:
    if hasattr(command, "commands"):
        for word, inner in command.commands.items():
            yield from _command(f"{name} {word}", inner)
        return
    context = typer.Context(command, info_name=name)
    usage = " ".join([PROGRAM, name, *command.collect_usage_pieces(context)[1:]])
    yield f"### `{re.sub('[{}]', '', usage)}`\n\n{command.help}\n"
    records = filter(None, (each.get_help_record(context) for each in command.params))
    rows = [f"| `{_flag(flag)}` | {_cell(about)} |" for flag, about in records if _cell(about)]
    if rows:
        yield "\n".join(["| Option | Meaning |", "|---|---|", *rows, ""])


def page() -> str:
    commands = parser().commands
    parts = [OPENING]
    for group, names in HELP_ORDER.items():
        parts.append(f"## {group}\n")
        parts += [part for name in names.split() for part in _command(name, commands[name])]
    return "\n".join(parts)


if __name__ == "__main__":
    print(page(), end="")
