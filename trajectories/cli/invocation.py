"""One run of a command: where it was typed, and where its output goes.

The worker runs commands for many callers, so a command never reads the process's own folder,
variables or streams.
"""

from __future__ import annotations

import io
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from trajectories.home import user_folder
from trajectories.text import printable

if TYPE_CHECKING:
    from rich.console import Console

    from trajectories.project import Project

PROGRAM = "trajectory"
HELP_FLAGS = ["-h", "--help"]
_PIPED_WIDTH = 100
_MANY_EVENTS = 2000


class NeedsCaller(BaseException):
    """The command must start again in the process where it was typed."""


class Exit(Exception):
    """Ends a command with an exit code, and perhaps a message for standard error."""

    def __init__(self, code: int, message: str = "") -> None:
        self.code, self.message = code, message


class Capture(io.StringIO):
    """Holds output for a stream that is elsewhere, and may be a terminal."""

    def __init__(self, terminal: bool = False) -> None:
        super().__init__()
        self._terminal = terminal

    def isatty(self) -> bool:
        return self._terminal


class Invocation:
    def __init__(
        self,
        *,
        cwd: Path,
        env: Mapping[str, str],
        out: TextIO,
        err: TextIO,
        columns: int = 0,
        interactive: bool = False,
        warm: bool = False,
        request: str = "",
    ) -> None:
        self.cwd, self.out, self.err = cwd, out, err
        #: In the worker, only the variables that `trajectories.environment` names: no tokens.
        self.env = env
        #: The terminal's width, or 0 when output goes elsewhere.
        self.columns = columns
        #: A person can answer prompts, once the command has called `in_caller`.
        self.interactive = interactive
        #: In the worker, where models and indexes stay loaded.
        self.warm = warm
        #: The id of a request that the worker was given, and so may already have carried out.
        self.request = request
        #: The command only reads, so it makes no project.
        self.reads = False
        #: The command may show titles or derived decisions, so stale prose is read first.
        self.prose = True
        self.opened: Project | None = None

    def project(self) -> Project:
        """The caller's project, with everything that hooks have sent so far."""
        if self.opened is None:
            from trajectories.app.projects import open_project
            from trajectories.app.refresh import settings_problem

            self.opened = open_project(self.cwd, self.env, create=not self.reads, prose=self.prose)
            if problem := settings_problem(self.opened):
                self.warn(f"trajectory: {problem}")
        return self.opened

    def path(self, typed: str | Path) -> Path:
        """A path as the caller means it."""
        parts = Path(typed).parts
        if parts[:2] in (("/", "dev"), ("/", "proc")):
            # `/dev/stdout` and a shell's `<(...)` mean something else in each process.
            self.in_caller()
        return Path(user_folder(self.env), *parts[1:]) if parts[:1] == ("~",) else self.cwd / typed

    def in_caller(self) -> None:
        """Go on only in the caller's process. Call it before changing or printing anything."""
        if self.warm or self.request:
            raise NeedsCaller

    def in_caller_if_long(self, ref: str | None) -> None:
        """Reading a long trajectory in the worker would slow hooks and hold on to memory."""
        if self.warm:
            from trajectories import lookup
            from trajectories.store import stories

            project = self.project()
            if stories.has_more_events(project.store, lookup.find(project, ref).id, _MANY_EVENTS):
                self.in_caller()

    def say(self, text: str = "") -> None:
        print(printable(text), file=self.out, flush=True)

    def warn(self, text: str) -> None:
        print(printable(text), file=self.err, flush=True)

    def json(self, value: object) -> None:
        """Print anything that msgspec can encode, and paths."""
        import msgspec

        encoded = msgspec.json.format(msgspec.json.encode(value, enc_hook=str))
        print(encoded.decode(), file=self.out, flush=True)

    def answer(self, value: object, text: str, as_json: bool) -> None:
        """Print a result for a program or for a person."""
        if as_json:
            self.json(value)
        else:
            self.say(text)

    @property
    def width(self) -> int:
        chosen = self.env.get("COLUMNS", "")
        return (int(chosen) if chosen.isdecimal() else 0) or self.columns or _PIPED_WIDTH

    @cached_property
    def console(self) -> Console:
        from rich.console import Console

        return Console(
            file=self.out,
            width=self.width,
            height=25,
            markup=False,
            emoji=False,
            highlight=False,
            _environ=self.env,
        )
