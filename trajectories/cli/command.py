"""How a module in `commands/` declares a command, and the options that many share.

Declaring imports no Typer, which takes longer to load than a quick command takes to run.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib import import_module
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_type_hints

from trajectories.cli import commands
from trajectories.cli.invocation import Invocation
from trajectories.cli.once import run_once

__all__ = ["Argument", "AsJson", "Id", "Invocation", "Option", "Target", "command", "option"]

Group = Literal["Record", "Read", "Share", "Learn", "Coordinate", "Keep"]
Function = Callable[..., None]
#: The default of a parameter that has none.
REQUIRED = object()


class Argument:
    """Takes what `typer.Argument` takes."""

    def __init__(self, **settings: Any) -> None:
        self.settings = settings


class Option:
    """Takes what `typer.Option` takes. Without `flags`, it is named for its parameter."""

    def __init__(self, *flags: str, **settings: Any) -> None:
        self.flags, self.settings = flags, settings


def option(metavar: str, help: str, *flags: str) -> Option:
    """An option that takes a value."""
    return Option(*flags, metavar=metavar, help=help)


Id = Annotated[
    str | None,
    Argument(
        metavar="ID",
        help="An id or prefix, issue, pull request or branch. By default the current one.",
        show_default=False,
    ),
]
Target = Annotated[
    str | None, Option("--id", metavar="ID", help="Another trajectory than the current one.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


class Parameter(NamedTuple):
    name: str
    type: Any
    form: Argument | Option
    default: object


class Command:
    def __init__(
        self,
        function: Function,
        group: Group,
        *,
        caller: bool,
        writes: bool,
        reads: bool,
        prose: bool,
        greedy: Sequence[str],
        hidden: bool,
    ) -> None:
        self.function, self.group, self.greedy, self.hidden = function, group, greedy, hidden
        self.caller, self.writes, self.reads, self.prose = caller, writes, reads, prose

    @cached_property
    def parameters(self) -> list[Parameter]:
        """All but `call`. One with no annotated form is an option if it has a default."""
        hints = get_type_hints(self.function, include_extras=True)
        names = [name for name in hints if name not in ("call", "return")]
        defaults = dict(zip(names[::-1], (self.function.__defaults__ or ())[::-1], strict=False))
        found = []
        for name in names:
            kind, form = hints[name], Option() if name in defaults else Argument()
            if hasattr(kind, "__metadata__"):
                kind, form = get_args(kind)
            found.append(Parameter(name, kind, form, defaults.get(name, REQUIRED)))
        return found

    def run(self, call: Invocation, arguments: dict[str, Any]) -> None:
        call.reads, call.prose = self.reads, self.prose
        if self.writes:
            run_once(call, lambda: self.function(call, **arguments))
        else:
            self.function(call, **arguments)


#: The commands of the modules that have been imported so far.
declared: dict[str, Command] = {}


def command(
    group: Group,
    name: str | None = None,
    *,
    caller: bool = False,
    writes: bool = False,
    reads: bool = False,
    prose: bool = True,
    greedy: Sequence[str] = (),
    hidden: bool = False,
) -> Callable[[Function], Function]:
    """Declare a command. Its first parameter is `call: Invocation`.

    `caller`: it prompts, runs long, uses the network or vacuums, so it never runs in the worker.
    `writes`: it changes the store, so a request that is cut off must not be applied twice. It may
    then be run inside one transaction.
    `reads`: it makes no project, like every command of the group Read that the worker can run.
    `prose`: it may show a title or a derived decision, so stale prose is read first.
    `greedy`: list options that take every word up to the next flag.
    """

    def declare(function: Function) -> Function:
        declared[name or function.__name__] = Command(
            function,
            group,
            caller=caller,
            writes=writes,
            reads=reads or (group == "Read" and not caller),
            prose=prose,
            greedy=greedy,
            hidden=hidden,
        )
        return function

    return declare


def find(name: str) -> Command | None:
    """Imports modules until one declares it, so an unknown name has all commands declared."""
    if name not in declared:
        files = os.listdir(commands.__path__[0])
        modules = [file[:-3] for file in files if file.endswith(".py") and file[0].isalpha()]
        for module in sorted(modules, key=lambda each: (each != name, each != "reading", each)):
            import_module(f"{commands.__name__}.{module}")
            if name in declared:
                break
    return declared.get(name)
