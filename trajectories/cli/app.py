"""Running a command line, and the one boundary where failures become messages."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from trajectories.cli import arguments
from trajectories.cli.command import find
from trajectories.cli.invocation import HELP_FLAGS, PROGRAM, Capture, Exit, Invocation, NeedsCaller
from trajectories.errors import StoreError, TrajectoryError
from trajectories.home import data_folder
from trajectories.ipc import link
from trajectories.project import close_stores

_FAILED, _BUG, _INTERRUPTED, _PIPE_CLOSED = 1, 70, 130, 141


def _plainly(words: list[str], call: Invocation) -> bool:
    """Run the command, unless it takes Typer to read its words."""
    command = None if words[0].startswith("-") else find(words[0])
    if command is None:
        return False
    if command.caller:
        call.in_caller()
    try:
        given = arguments.read(command, words[1:])
    except arguments.NotPlain:
        return False
    command.run(call, given)
    return True


def _dispatch(words: list[str], call: Invocation) -> None:
    if words[:1] in ([], ["help"]):
        words = [*words[1:], "--help"]
    if any(flag in words for flag in HELP_FLAGS):
        # Typer prints help straight to the process's own output.
        call.in_caller()
    if not _plainly(words, call):
        from trajectories.cli import typer_app

        typer_app.run(words, call)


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
    except Exit as stop:
        message, code = stop.message, stop.code
    except KeyboardInterrupt:
        message, code = "Stopped.", _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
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
    if message:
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
        code = run(words, call)
    except NeedsCaller:
        return run_here(words, cwd, columns, interactive, "")
    # A person's next command is then warm. A script is not left with a process it never asked for.
    if call.reads and os.isatty(1) and link.enabled(os.environ):
        with suppress(OSError):
            link.Link(data_folder(os.environ)).launch(os.environ, cwd)
    # The interpreter's shutdown would spend 10 ms looking for garbage among modules. Without
    # that, nothing else would close the databases and empty their journals.
    close_stores()
    gc.freeze()
    return code
