"""Commands that start, switch and change trajectories."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Annotated

from trajectories.cli.command import (
    Argument,
    AsJson,
    Id,
    Invocation,
    Option,
    Target,
    command,
    option,
)
from trajectories.errors import BadInput

if TYPE_CHECKING:
    from trajectories.model import Issue
    from trajectories.tasks.lifecycle import Outcome

Linear = Annotated[str, option("ID", "A Linear issue, such as ENG-456.")]
GitHub = Annotated[str, option("REF", "123, #123, owner/repo#123 or a URL.")]
Beads = Annotated[str, option("ID", "A Beads issue.")]
Tags = Annotated[list[str] | None, option("TAG", "Add a tag.", "--tag", "-t")]


def _issues(call: Invocation, **references: str) -> list[Issue]:
    from trajectories.tasks.trackers import parse_reference

    given = {system: text for system, text in references.items() if text}
    if given:
        # Only the caller has the trackers' tokens.
        call.in_caller()
    return [parse_reference(call.project(), text, system) for system, text in given.items()]


def report(call: Invocation, verb: str, outcome: Outcome) -> None:
    trajectory = outcome.trajectory
    issues = ", ".join(issue.id for issue in trajectory.issues if issue.id != trajectory.title)
    call.say(f"{verb} {trajectory.id}: {trajectory.title}" + (f" ({issues})" if issues else ""))
    for path in outcome.written:
        call.say(f"Wrote {call.project().relative(path)}")
    for remark in outcome.remarks:
        call.say(remark)


@command("Record", writes=True)
def new(
    call: Invocation,
    title: Annotated[str, Argument(metavar="TITLE", show_default=False)] = "",
    linear: Linear = "",
    github: GitHub = "",
    beads: Beads = "",
    tags: Tags = None,
    description: Annotated[str, Option(help="More about the task.")] = "",
    later: Annotated[bool, Option("--later", help="Only plan it, for `next`.")] = False,
    after: Annotated[
        list[str] | None, option("ID", "Plan it to start once that task is complete.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Start a trajectory. With an issue, the title is optional."""
    from trajectories.cli.listing import summary
    from trajectories.tasks import lifecycle
    from trajectories.team import queue

    issues = _issues(call, linear=linear, github=github, beads=beads)
    start = partial(queue.plan, after=after or ()) if later or after else lifecycle.new
    outcome = start(call.project(), title, issues=issues, tags=tags or (), description=description)
    if as_json:
        call.json(summary(outcome.trajectory) | {"remarks": outcome.remarks})
    else:
        report(call, "Planned" if outcome.trajectory.planned else "Started", outcome)


@command("Record", caller=True)
def link(
    call: Invocation,
    reference: Annotated[str, Argument(metavar="REF", help="An issue's key, number or URL.")] = "",
    linear: Linear = "",
    github: GitHub = "",
    beads: Beads = "",
    ref: Target = None,
) -> None:
    """Tie the current trajectory to an issue."""
    from trajectories.tasks import lifecycle

    issues: list[Issue | str] = [reference] if reference else []
    issues += _issues(call, linear=linear, github=github, beads=beads)
    if not issues:
        raise BadInput("Name an issue by its key, number or URL.")
    for issue in issues:
        report(call, "Linked", lifecycle.link(call.project(), issue, ref))


@command("Record", writes=True)
def switch(call: Invocation, ref: Annotated[str, Argument(metavar="ID")]) -> None:
    """Make another trajectory the current one, reopening it if need be."""
    from trajectories.context import brief
    from trajectories.tasks import lifecycle

    project = call.project()
    outcome = lifecycle.switch(project, ref)
    report(call, "Switched to", outcome)
    if project.session:
        call.say("\n" + brief.brief(project, outcome.trajectory.id))


@command("Record", writes=True)
def edit(
    call: Invocation,
    ref: Id = None,
    title: Annotated[
        str | None, Option(help="A new title. With --split or --move, the receiving one's.")
    ] = None,
    description: Annotated[str | None, Option(help="A new description.")] = None,
    tags: Tags = None,
    untag: Annotated[list[str] | None, option("TAG", "Drop a tag.")] = None,
    unlink: Annotated[list[str] | None, option("ISSUE", "Drop a link to an issue.")] = None,
    merge: Annotated[str, option("ID", "Fold that trajectory into this one.")] = "",
    split: Annotated[
        str, option("AT", "Move the rest into a new one, from an event id, a chapter or a time on.")
    ] = "",
    move: Annotated[str, option("CHAPTER", "Move one chapter, by number, title or an event.")] = "",
    to: Annotated[str, option("ID", "Where --move puts it. By default a new trajectory.")] = "",
) -> None:
    """Retitle, tag, merge or split a trajectory, or move a chapter."""
    from trajectories.tasks import editing, lifecycle

    if (to and not move) or (move and split):
        raise BadInput("--move goes with --to, and not with --split. See `trajectory edit --help`.")
    changes = tags or untag or unlink or merge or split or move
    if title is None and description is None and not changes:
        raise BadInput("Say what to change. See `trajectory edit --help`.")
    project = call.project()
    with project.store.transaction():
        if merge:
            ref = editing.merge(project, merge, ref).id
        if split:
            ref = editing.split(project, split, ref).id
        if move:
            ref = editing.move_chapter(project, move, ref, to=to or None).id
        changed = editing.edit(
            project,
            ref,
            title=title,
            description=description,
            tags=tags or (),
            untag=untag or (),
            unlink=unlink or (),
        )
    report(
        call,
        "Split off" if split else "Moved it to" if move else "Updated",
        lifecycle.Outcome(changed),
    )
