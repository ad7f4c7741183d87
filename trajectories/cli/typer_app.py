"""The commands as a Typer application, which gives help and explains misuse."""

from __future__ import annotations

import inspect
from functools import cache
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_group

from trajectories import __version__
from trajectories.cli import command as declarations
from trajectories.cli.arguments import repeat_flags
from trajectories.cli.command import REQUIRED, Command, Option, Parameter
from trajectories.cli.invocation import HELP_FLAGS, PROGRAM, Exit, Invocation
from trajectories.text import one_line

#: The groups in the order that help shows them. A command not named here ends its own group.
HELP_ORDER = {
    "Record": "new chapter decision note link switch edit complete abandon",
    "Read": "status list show brief search why ui",
    "Share": "export publish import sync",
    "Learn": "remember lessons review digest",
    "Coordinate": "send next",
    "Keep": "init uninstall doctor index forget backup prune demo worker mcp completion",
}
#: Help describes these, and only names the rest.
_LEADING = "init status list show search why ui new complete doctor"
_HOOK = "hook:<event>"


class _Sections(TyperGroup):
    def _rest_of(self, group: str) -> str:
        own = [
            name
            for name, each in self.commands.items()
            if getattr(each, "rich_help_panel", "") == group and not each.hidden
        ]
        named = [name for name in HELP_ORDER[group].split() if name in self.commands]
        names = dict.fromkeys([*named, *own, *([_HOOK] if group == "Keep" else [])])
        return ", ".join(name for name in names if name not in _LEADING.split())

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        leading = [name for name in _LEADING.split() if name in self.commands]
        with formatter.section("Commands"):
            formatter.write_dl(
                [(name, self.commands[name].get_short_help_str(200)) for name in leading]
            )
        with formatter.section(f"More, each explained by `{PROGRAM} help COMMAND`"):
            formatter.write_dl([(f"{group}:", self._rest_of(group)) for group in HELP_ORDER])


def _show_version(ctx: typer.Context, asked: bool) -> None:
    if asked:
        ctx.obj.say(f"{PROGRAM} {__version__}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Record what a coding agent does, and hand it back to the next session."""


def _for_typer(parameter: Parameter) -> inspect.Parameter:
    name, kind, form, default = parameter
    if isinstance(form, Option):
        info = typer.Option(*form.flags, **form.settings)
    else:
        info = typer.Argument(**form.settings)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if default is REQUIRED else default,
        annotation=Annotated[kind, info],
    )


def _add(app: typer.Typer, name: str, command: Command) -> None:
    class Greedy(TyperCommand):
        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            if command.caller and ctx.obj:
                ctx.obj.in_caller()
            return super().parse_args(ctx, repeat_flags(args, command.greedy))

    def callback(call: typer.Context, **arguments: object) -> None:
        command.run(call.obj, arguments)

    context = inspect.Parameter("call", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
    parameters = [context, *map(_for_typer, command.parameters)]
    callback.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    callback.__annotations__ = {each.name: each.annotation for each in parameters}
    callback.__doc__ = command.function.__doc__
    app.command(name, cls=Greedy, rich_help_panel=command.group, hidden=command.hidden)(callback)


@cache
def parser(only: str = "") -> TyperGroup:
    """With `only`, that one command if it exists: Typer takes long to build them all."""
    app = typer.Typer(
        name=PROGRAM,
        cls=_Sections,
        callback=_top,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": HELP_FLAGS, "max_content_width": 100},
    )
    for name in [only] if declarations.find(only) else sorted(declarations.declared):
        _add(app, name, declarations.declared[name])
    return get_group(app)


def _usage_message(error: typer.TyperException) -> str:
    ctx = getattr(error, "ctx", None)
    shows_help = error.message.startswith("Usage:")
    problem = "Missing command" if shows_help else one_line(error.format_message(), 400)
    stop = "" if problem.endswith((".", "?", ")")) else "."
    return f"{problem}{stop} See `{ctx.command_path if ctx else PROGRAM} --help`."


def run(words: list[str], call: Invocation) -> None:
    group = parser(words[0] if declarations.find(words[0]) else "")
    try:
        with group.make_context(PROGRAM, list(words), obj=call) as ctx:
            group.invoke(ctx)
    except typer.Exit as stop:
        raise Exit(stop.exit_code) from None
    except typer.TyperException as error:
        raise Exit(error.exit_code, _usage_message(error)) from None
