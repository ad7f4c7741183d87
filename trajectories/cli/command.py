"""How a module in `commands/` declares a command, and the options that many share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from trajectories.cli.invocation import Invocation, NeedsCaller
from trajectories.cli.once import run_once

__all__ = ["AsJson", "Id", "Invocation", "Target", "command", "declared", "option"]

Group = Literal["Record", "Read", "Share", "Learn", "Coordinate", "Keep"]
Function = Callable[..., None]

Id = Annotated[
    str | None,
    typer.Argument(
        metavar="ID",
        help="An id or prefix, issue, pull request or branch. By default the current one.",
        show_default=False,
    ),
]
Target = Annotated[
    str | None, typer.Option("--id", metavar="ID", help="Another trajectory than the current one.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


#: Every command that has been declared so far.
declared = typer.Typer()


def option(metavar: str, help: str, *flags: str) -> Any:
    """An option that takes a value. Without `flags`, it is named for its parameter."""
    return typer.Option(*flags, metavar=metavar, help=help)


def _is_flag(word: str) -> bool:
    name = word.partition("=")[0]
    return (
        name.startswith("-") and " " not in name and (name == "--" or name.strip("-")[:1].isalpha())
    )


def _repeat_flags(words: list[str], greedy: Sequence[str]) -> list[str]:
    """Turn `--flag A B` into `--flag A --flag B`, the only form that Typer reads."""
    spelled: list[str] = []
    taking = ""
    for position, word in enumerate(words):
        if word == "--":
            return spelled + words[position:]
        if _is_flag(word):
            name = word.partition("=")[0]
            taking = name if name in greedy else ""
            if word != taking:
                spelled.append(word)
        else:
            spelled += [taking, word] if taking else [word]
    return spelled


def command(
    group: Group,
    name: str | None = None,
    *,
    caller: bool = False,
    writes: bool = False,
    reads: bool = False,
    greedy: Sequence[str] = (),
    hidden: bool = False,
) -> Callable[[Function], Function]:
    """Declare a command. Its first parameter is `call: Invocation`.

    `caller`: it prompts, runs long, uses the network or vacuums, so it never runs in the worker.
    `writes`: it changes the store, so a request that is cut off must not be applied twice. It may
    then be run inside one transaction.
    `reads`: it makes no project, like every command of the group Read that the worker can run.
    `greedy`: list options that take every word up to the next flag.
    """

    class Command(TyperCommand):
        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            if caller and ctx.obj:
                ctx.obj.in_caller()
            try:
                return super().parse_args(ctx, _repeat_flags(args, greedy))
            except typer.BadParameter:
                # Typer checks paths against the process's folder, which is not the caller's.
                if ctx.obj.warm:
                    raise NeedsCaller from None
                raise

        def invoke(self, ctx: Any) -> None:
            call, invoke = ctx.obj, super().invoke
            call.reads = reads or (group == "Read" and not caller)
            if writes and call.request:
                run_once(call, lambda: invoke(ctx))
            else:
                invoke(ctx)

    def declare(function: Function) -> Function:
        @wraps(function)
        def callback(call: typer.Context, **arguments: object) -> None:
            function(call.obj, **arguments)

        # Typer passes its context to the parameter that has this type.
        callback.__annotations__ = function.__annotations__ | {"call": typer.Context}
        add = declared.command(
            name or function.__name__, cls=Command, rich_help_panel=group, hidden=hidden
        )
        return add(callback)

    return declare
