"""The application, and the one boundary where failures become messages."""

from __future__ import annotations

import os
import pkgutil
import sys
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from trajectories import __version__
from trajectories.cli import commands
from trajectories.cli.command import declared
from trajectories.cli.invocation import Capture, Invocation, NeedsCaller
from trajectories.errors import StoreError, TrajectoryError
from trajectories.home import data_folder
from trajectories.text import one_line

PROGRAM = "trajectory"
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
_HELP_FLAGS = ["-h", "--help"]
_FAILED, _BUG, _INTERRUPTED, _PIPE_CLOSED = 1, 70, 130, 141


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


@cache
def parser(only: str = "") -> TyperGroup:
    """With `only`, that one command if it exists: Typer takes long to build them all."""
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}")
    app = typer.Typer(
        name=PROGRAM,
        cls=_Sections,
        callback=_top,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": _HELP_FLAGS, "max_content_width": 100},
    )
    every = sorted(declared.registered_commands, key=lambda each: str(each.name))
    app.registered_commands = [each for each in every if each.name == only] or every
    return get_group(app)


def _dispatch(words: list[str], call: Invocation) -> None:
    if words[:1] in ([], ["help"]):
        words = [*words[1:], "--help"]
    if any(flag in words for flag in _HELP_FLAGS):
        # Typer prints help straight to the process's own output.
        call.in_caller()
    group = parser() if call.warm else parser(words[0])
    with group.make_context(PROGRAM, list(words), obj=call) as ctx:
        group.invoke(ctx)


def _usage_message(error: typer.TyperException) -> str:
    ctx = getattr(error, "ctx", None)
    shows_help = error.message.startswith("Usage:")
    problem = "Missing command" if shows_help else one_line(error.format_message(), 400)
    stop = "" if problem.endswith((".", "?", ")")) else "."
    return f"{problem}{stop} See `{ctx.command_path if ctx else PROGRAM} --help`."


def _sandbox_message(call: Invocation) -> str:
    from trajectories.app import sandbox

    found = sandbox.blocked(call.env)
    return f"{found.text} {found.fix}" if found else ""


def run(words: list[str], call: Invocation) -> int:
    """Return a command line's exit code. `NeedsCaller` and `ImportError` are the client's."""
    code = _FAILED
    try:
        _dispatch(words, call)
        return 0
    except typer.Exit as stop:
        return stop.exit_code
    except (typer.Abort, KeyboardInterrupt):
        message, code = "Stopped.", _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except typer.TyperException as error:
        message, code = _usage_message(error), error.exit_code
    except StoreError as error:
        message = _sandbox_message(call) or str(error)
    except TrajectoryError as error:
        message = str(error)
    except ImportError:
        raise
    except UnicodeEncodeError:
        message = "An argument or a file name is not valid UTF-8. Type it again, or rename it."
    except OSError as error:
        subject = f"{error.filename}: " if error.filename else ""
        message = f"{subject}{error.strerror or error}. Fix that and try again."
        if str(error.filename).startswith(data_folder(call.env)):
            message = _sandbox_message(call) or message
    except Exception as error:
        from trajectories import error_log

        log = error_log.report(data_folder(call.env), "command", error)
        message = f"This is a bug ({type(error).__name__}). Please report it with {log}."
        code = _BUG
    call.warn(f"{PROGRAM}: {' '.join(message.splitlines())}")
    return code


def output_of(cwd: Path, words: list[str], env: Mapping[str, str]) -> str:
    """What a command prints. The worker runs it if it can, having the model loaded already."""
    from trajectories.ipc import control

    outcome = control.run_command(words, cwd, env)
    if not outcome:
        out, err = Capture(), Capture()
        code = run(words, Invocation(cwd=cwd, env=env, out=out, err=err))
        outcome = code, out.getvalue(), err.getvalue()
    code, printed, warned = outcome
    if code:
        raise TrajectoryError(warned.removeprefix(f"{PROGRAM}: ").strip())
    return warned + printed


def run_here(words: list[str], cwd: str, columns: int, interactive: bool, request: str) -> int:
    """Run a command line in this process. `request`: the id under which the worker had it."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    call = Invocation(
        cwd=Path(cwd),
        env=os.environ,
        out=sys.stdout,
        err=sys.stderr,
        columns=columns,
        interactive=interactive,
        request=request,
    )
    try:
        return run(words, call)
    except NeedsCaller:
        return run_here(words, cwd, columns, interactive, "")
