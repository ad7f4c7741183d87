"""`status`, `list` and `brief`."""

from __future__ import annotations

from typing import Annotated

from trajectories.cli.command import AsJson, Id, Invocation, Option, command


@command("Read")
def status(
    call: Invocation,
    line: Annotated[
        bool, Option("--line", help="The task and chapter alone, for a status line.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the current trajectory, and who is working on what."""
    from trajectories import lookup
    from trajectories.app.status import current_chapter, status
    from trajectories.cli import listing

    project = call.project()
    if as_json:
        call.json(listing.status_json(status(project)))
    elif line:
        task = lookup.current(project)
        call.say(listing.status_line(task, current_chapter(project, task)) if task else "")
    else:
        call.say(listing.status_text(status(project), project.now(), call.width))


@command("Read", "list")
def list_(
    call: Invocation,
    status: Annotated[
        str, Option(help="active, paused, planned, merged, completed or abandoned.")
    ] = "",
    tag: Annotated[str, Option(help="Only those with this tag.")] = "",
    since: Annotated[str, Option(help="Worked on since a date, or 2d, 3h.")] = "",
    limit: Annotated[
        int | None, Option("--limit", "-n", min=0, help="At most this many. By default 20.")
    ] = None,
    every: Annotated[bool, Option("--all", help="No limit.")] = False,
    as_json: AsJson = False,
) -> None:
    """List trajectories, the most recently worked first."""
    from trajectories import lookup, times
    from trajectories.cli import listing

    project = call.project()
    most = -1 if every else 20 if limit is None else limit
    found = lookup.list_trajectories(
        project,
        status=status,
        tag=tag,
        since=times.parse(since) if since else None,
        limit=most if every else min(most, 2**31) + 1,
    )
    shown = found if every else found[:most]
    if as_json:
        call.json([listing.summary(each) for each in shown])
    elif shown:
        current = lookup.current(project)
        call.say(listing.table(shown, current.id if current else "", project.now(), call.width))
    elif not found:
        call.say("None matches." if status or tag or since else lookup.nothing_here(project))
    if len(shown) < len(found) and limit is None:
        call.warn("There are more. See them with --limit N or --all.")


@command("Read")
def brief(call: Invocation, ref: Id = None, as_json: AsJson = False) -> None:
    """Print what a new session is told."""
    from trajectories.context.brief import brief

    text = brief(call.project(), ref)
    call.answer({"brief": text}, text, as_json)
