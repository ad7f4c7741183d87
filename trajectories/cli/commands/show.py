"""`show`."""

from __future__ import annotations

from typing import Annotated, Literal

from trajectories.cli.command import Argument, AsJson, Invocation, Option, command
from trajectories.cli.commands.lessons import show_lesson, show_related

Detail = Literal["story", "steps", "full"]

_ID = "An id, a prefix, an issue key, or an event's or a lesson's id."
_DETAIL = "All of it. story: no prompts or steps. steps: a line per action. full: with excerpts."


def _show_event(call: Invocation, ref: str, detail: Detail | None, as_json: bool) -> None:
    from trajectories import lookup
    from trajectories.app.resuming import resume_command
    from trajectories.story import stories

    project = call.project()
    events = stories.around(project, ref)
    event = next(each for each in events if each.id.lower().startswith(ref.lower()))
    trajectory = lookup.find(project, event.trajectory)
    resume = resume_command(project, trajectory.id, event.id)
    if as_json:
        call.json(
            {
                "trajectoryId": trajectory.id,
                "title": trajectory.title,
                "eventId": event.id,
                "events": events,
                **({"resume": resume} if resume else {}),
            }
        )
    else:
        from trajectories.cli.story_view import draw_event

        draw_event(call.console, trajectory, event, events, detail == "full", resume)


def _show_story(call: Invocation, ref: str | None, detail: Detail | None) -> None:
    from trajectories import prices
    from trajectories.app.resuming import resume_command
    from trajectories.cli.story_view import draw_story
    from trajectories.story.outline import outline
    from trajectories.story.preview import preview, tokens_of
    from trajectories.story.stories import story

    project = call.project()
    page = outline(story(project, ref, detail)) if detail else preview(project, ref)
    id = page.story.trajectory.id
    cost = prices.estimate(project.home, page.story.tokens or tokens_of(project, id))
    draw_story(call.console, page, detail or "", cost, resume_command(project, id))


def _show_record(call: Invocation, ref: str | None, detail: Detail | None) -> None:
    import msgspec

    from trajectories import prices
    from trajectories.app.resuming import resume_command
    from trajectories.story.export import export
    from trajectories.story.preview import tokens_of

    project = call.project()
    record = msgspec.json.decode(export(project, ref, "json", detail))
    # The story level is for sharing, and the same on every machine.
    if detail != "story":
        if cost := prices.estimate(project.home, tokens_of(project, record["id"])):
            record["cost"] = cost
        if resume := resume_command(project, record["id"]):
            record["resume"] = resume
    call.json(record)


@command("Read")
def show(
    call: Invocation,
    ref: Annotated[str | None, Argument(metavar="ID", help=_ID)] = None,
    detail: Annotated[Detail | None, Option(help=_DETAIL, case_sensitive=False)] = None,
    related: Annotated[
        bool, Option("--related", help="What it, or a file or symbol, is connected to.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Tell a trajectory's story, or show an event with those around it."""
    if related:
        show_related(call, ref, as_json)
    elif ref and ref.strip().lower().startswith("les_"):
        show_lesson(call, ref, as_json)
    elif ref and ref.strip().lower().startswith("evt_"):
        _show_event(call, ref.strip(), detail, as_json)
    elif as_json:
        _show_record(call, ref, detail)
    else:
        _show_story(call, ref, detail)
