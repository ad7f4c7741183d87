"""`import`."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from trajectories import times
from trajectories.cli.command import Argument, AsJson, Invocation, Option, command
from trajectories.cli.invocation import Exit
from trajectories.errors import BadInput
from trajectories.text import count

if TYPE_CHECKING:
    from trajectories.importing.report import Report

_INTERRUPTED = 130
_ERASE_LINE = "\r\x1b[K"


def _progress(call: Invocation) -> Callable[[Report], None]:
    """One line that is rewritten on a terminal, and otherwise a line every few seconds."""
    terminal, due = call.err.isatty(), 0.0

    def show(report: Report) -> None:
        nonlocal due
        if time.monotonic() < due:
            return
        due = time.monotonic() + (0.1 if terminal else 3)
        line = f"Reading {count(report.files, 'file')}, {report.bytes / 1e6:,.1f} MB"
        if report.files_read:
            line += f": {report.bytes_read / max(report.bytes, 1):.0%}, {report.added:,} added"
        call.err.write(f"{_ERASE_LINE}{line}" if terminal else f"{line}\n")
        call.err.flush()

    return show


def _show(call: Invocation, report: Report, as_json: bool) -> None:
    if as_json:
        call.json(report)
        return
    for skip in report.skipped:
        path = skip.path.removeprefix(f"{call.cwd}/")
        call.say(f"Skipped {path}{f':{skip.line}' if skip.line else ''}: {skip.cause}")
    call.say(report.summary)
    if report.proposals:
        call.say(
            f"{count(report.proposals, 'proposed lesson')} can be judged in `trajectory review`."
        )
    if report.interrupted:
        call.warn("Interrupted. Run the same command to import the rest.")


def _words(typed: list[str] | None) -> list[str]:
    return [word.strip() for each in typed or () for word in each.split(",") if word.strip()]


def _source(name: str, what: str) -> Any:
    return Option(f"--{name}", help=f"{what}, found by itself or in PATH.")


def _filter(name: str, text: str) -> Any:
    return Option(f"--{name}", f"--{name}s", metavar="A,B", help=text)


@command("Share", "import", caller=True)
def import_(
    call: Invocation,
    paths: Annotated[
        list[str] | None,
        Argument(metavar="PATH", help="Files, folders, or claude-mem's URL."),
    ] = None,
    claude_code: Annotated[bool, _source("claude-code", "Claude Code's transcripts")] = False,
    codex: Annotated[bool, _source("codex", "Codex's transcripts")] = False,
    gemini: Annotated[bool, _source("gemini", "Gemini CLI's transcripts")] = False,
    opencode: Annotated[bool, _source("opencode", "OpenCode's sessions")] = False,
    relay: Annotated[bool, _source("relay", "agent-relay's messages")] = False,
    claude_mem: Annotated[bool, _source("claude-mem", "claude-mem's memory")] = False,
    others: Annotated[
        list[str] | None,
        Option("--source", metavar="NAME", help="Any source, such as a plug-in's."),
    ] = None,
    since: Annotated[
        str, Option(metavar="TIME", help="From a date, a time, an epoch or `2d` ago.")
    ] = "",
    until: Annotated[str, Option(metavar="TIME", help="Up to a time.")] = "",
    agents: Annotated[list[str] | None, _filter("agent", "Relay: from or to these.")] = None,
    topics: Annotated[
        list[str] | None, _filter("topic", "Relay: topics, threads or channels.")
    ] = None,
    types: Annotated[list[str] | None, _filter("type", "claude-mem: these types.")] = None,
    concepts: Annotated[list[str] | None, _filter("concept", "claude-mem: these concepts.")] = None,
    project: Annotated[
        str, Option(metavar="NAME", help="claude-mem: its name for this project.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Bring in transcripts, trail files, exports, relay messages or claude-mem's memory."""
    from trajectories.importing.run import import_history
    from trajectories.plugins import Selection

    flags = {"claude-code": claude_code, "codex": codex, "gemini": gemini, "opencode": opencode}
    flags |= {"relay": relay, "claude-mem": claude_mem}
    flags |= dict.fromkeys(map(str.lower, _words(others)), True)
    selection = Selection(
        since=times.parse(since) if since else None,
        until=times.parse(until) if until else None,
        agents=_words(agents),
        topics=_words(topics),
        types=_words(types),
        concepts=_words(concepts),
        project=project,
    )
    try:
        report = import_history(
            call.project(),
            [path if "://" in path else call.path(path) for path in paths or ()],
            sources=[name for name, on in flags.items() if on],
            selection=selection,
            progress=_progress(call),
        )
    finally:
        if call.err.isatty():
            call.err.write(_ERASE_LINE)
            call.err.flush()
    _show(call, report, as_json)
    if report.interrupted:
        raise Exit(_INTERRUPTED)
    if report.skipped and not (report.added or report.known or report.left_out):
        raise BadInput("Nothing could be imported. Fix what was skipped, and import again.")
