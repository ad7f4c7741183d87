"""`remember`, `lessons` and `digest`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

from trajectories import times
from trajectories.cli.command import Argument, AsJson, Invocation, Option, command, option
from trajectories.errors import BadInput

if TYPE_CHECKING:
    from trajectories.cli.screen import Screen

T = TypeVar("T")

_KINDS = "fact, convention, how-to, gotcha or preference."
_SCOPES = "agent (a private note), project or global."
_STATUSES = "proposed, active, retired, stale, conflict or all."
_PATTERNS = ["how-to", "convention"]
#: A digest of more than this would slow the worker's hooks and hold on to its memory.
_LONG_DIGEST = 15 * times.DAY


def present(
    call: Invocation, found: T, draw: Callable[[Screen, T], None], as_json: bool, empty: str = ""
) -> None:
    from trajectories.cli.screen import Screen

    if as_json:
        call.json(found)
    elif found:
        screen = Screen(call.console)
        draw(screen, found)
        screen.flush()
    else:
        call.say(empty)


def warn_if_behind(call: Invocation) -> None:
    from trajectories.lessons.mining import is_behind

    if is_behind(call.project()):
        call.warn("Some work has yet to be read for proposals. `trajectory index` catches up.")


def show_lesson(call: Invocation, ref: str, as_json: bool, as_of: int | None = None) -> None:
    from trajectories.cli.lesson_view import draw_page
    from trajectories.search.related import lesson

    present(call, lesson(call.project(), ref, as_of=as_of), draw_page, as_json)


def show_related(call: Invocation, ref: str | None, as_json: bool) -> None:
    from trajectories.cli.lesson_view import draw_neighbours
    from trajectories.search.related import related

    found = related(call.project(), ref)
    present(call, found, draw_neighbours, as_json, "Nothing is connected to it.")


@command("Learn", writes=True)
def remember(
    call: Invocation,
    text: Annotated[list[str], Argument(metavar="TEXT", help="One short statement.")],
    kind: Annotated[str, option("KIND", f"{_KINDS} By default it is guessed.")] = "",
    scope: Annotated[str, option("SCOPE", _SCOPES)] = "",
    everywhere: Annotated[bool, Option("--global", help="For every project.")] = False,
    private: Annotated[bool, Option("--private", help="For one agent alone.")] = False,
    agent: Annotated[str, option("NAME", "Whose private note it is.")] = "",
    key: Annotated[
        str, option("TEXT", "A name for the matter. It supersedes one of that key.")
    ] = "",
    supersedes: Annotated[str, option("ID", "The lesson or decision that it replaces.")] = "",
    file: Annotated[list[str] | None, option("PATH", "A file that it is about.")] = None,
    evidence: Annotated[list[str] | None, option("ID", "An event that supports it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add a lesson: active from a person, proposed from an agent."""
    from trajectories.lessons import curating

    scopes = {scope.lower(), "global" if everywhere else "", "agent" if private else ""} - {""}
    if len(scopes) > 1:
        raise BadInput("A lesson has one scope. Give one of --scope, --global and --private.")
    lesson = curating.remember(
        call.project(),
        " ".join(text),
        kind=kind,
        scope="".join(scopes),
        key=key,
        supersedes=supersedes,
        files=file or (),
        evidence=evidence or (),
        agent=agent,
    )
    call.answer(lesson, curating.receipt(lesson), as_json)


@command("Learn", reads=True)
def lessons(
    call: Invocation,
    ref: Annotated[
        str, Argument(metavar="ID", help="One lesson, by id or key.", show_default=False)
    ] = "",
    status: Annotated[str, option("STATUS", _STATUSES)] = "",
    kind: Annotated[list[str] | None, option("KIND", _KINDS)] = None,
    scope: Annotated[str, option("SCOPE", _SCOPES)] = "",
    everywhere: Annotated[bool, Option("--global", help="As --scope global.")] = False,
    agent: Annotated[str, option("NAME", "Only this agent's private notes.")] = "",
    file: Annotated[str, option("PATH", "Only about this file or folder.")] = "",
    match: Annotated[str, option("TEXT", "Only with these words.")] = "",
    patterns: Annotated[
        bool, Option("--patterns", help="The how-to and convention lessons.")
    ] = False,
    decisions: Annotated[bool, Option("--decisions", help="The decision log instead.")] = False,
    as_of: Annotated[str, option("DATE", "What stood then. A date takes in its day.")] = "",
    limit: Annotated[int, Option(min=1, help="The most to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List lessons or decisions, or show a lesson with its evidence and history."""
    from trajectories.cli import lesson_view
    from trajectories.lessons import listing
    from trajectories.parse.periods import end_of

    project = call.project()
    until = end_of(as_of, project.now()) if as_of else None
    scope = "global" if everywhere else scope
    kinds = [name for each in kind or () for name in each.split(",")]
    kinds += _PATTERNS if patterns else []
    if decisions and (ref or status or kinds or scope or agent or file):
        raise BadInput("--decisions goes only with --match, --as-of and --limit. Drop the rest.")
    if ref:
        show_lesson(call, ref, as_json, until)
    elif decisions:
        log = listing.decision_log(project, as_of=until, text=match, limit=limit)
        present(call, log, lesson_view.draw_decisions, as_json, "No decisions match.")
    else:
        found = listing.list_lessons(
            project,
            status=status,
            kinds=kinds,
            scope=scope,
            agent=agent,
            file=file,
            text=match,
            as_of=until,
            limit=limit,
        )
        none = 'No lessons match. Add one with `trajectory remember "TEXT"`.'
        present(call, found, lesson_view.draw_lessons, as_json, none)
        warn_if_behind(call)
        if len(found) == limit and not as_json:
            call.warn(f"These are the first {limit}. --limit lists more.")


@command("Learn", reads=True)
def digest(
    call: Invocation,
    since: Annotated[str, option("TIME", "A date, or an age such as 2w.")] = "7d",
    llm: Annotated[bool, Option("--llm", help="Add prose from your model command.")] = False,
    as_json: AsJson = False,
) -> None:
    """Report what was done, decided and learned, and where time and tokens went."""
    from trajectories.app.standup import digest
    from trajectories.cli.lesson_view import draw_digest

    start = times.parse(since)
    if llm or times.now() - start > _LONG_DIGEST:
        call.in_caller()
    project = call.project()
    report = digest(project, start)
    if llm:
        from trajectories.lessons.model_command import model_prose

        report.model_written = model_prose(project, report)
    present(call, report, draw_digest, as_json)
