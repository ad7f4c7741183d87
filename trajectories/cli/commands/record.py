"""Commands that add to the current trajectory."""

from __future__ import annotations

from typing import Annotated

from trajectories.cli.command import Argument, Invocation, Option, Target, command, option


@command("Record", writes=True, prose=False)
def chapter(
    call: Invocation, title: Annotated[str, Argument(metavar="TITLE")], ref: Target = None
) -> None:
    """Open a new chapter."""
    from trajectories.tasks import notes

    event = notes.chapter(call.project(), title, ref=ref)
    call.say(f"Opened the chapter “{event.content}” in {event.trajectory}.")


@command("Record", writes=True, prose=False, greedy=["--alternatives", "-a"])
def decision(
    call: Invocation,
    title: Annotated[str, Argument(metavar="TITLE", help="What was at stake.")],
    chosen: Annotated[str, Option("--chosen", "-c", help="What was picked.")] = "",
    alternatives: Annotated[
        list[str] | None, Option("--alternatives", "-a", help="What was rejected.")
    ] = None,
    reasoning: Annotated[str, Option("--reasoning", "-r", help="Why.")] = "",
    key: Annotated[
        str, Option(help="A name for the matter. It replaces an earlier one of that key.")
    ] = "",
    supersedes: Annotated[str, option("ID", "The decision or lesson that it replaces.")] = "",
    file: Annotated[list[str] | None, Option(help="A file that it is about.")] = None,
    ref: Target = None,
) -> None:
    """Record a decision, with what was rejected and why."""
    from trajectories.tasks import notes
    from trajectories.text import one_line

    event = notes.decision(
        call.project(),
        title,
        chosen,
        alternatives or (),
        reasoning,
        key=key,
        supersedes=supersedes,
        files=file or (),
        ref=ref,
    )
    call.say(f"Recorded {event.id} in {event.trajectory}: {one_line(event.content)}")


@command("Record", writes=True, prose=False)
def note(
    call: Invocation, text: Annotated[str, Argument(metavar="TEXT")], ref: Target = None
) -> None:
    """Add a note, which the next session's brief carries."""
    from trajectories.tasks import notes

    event = notes.note(call.project(), text, ref=ref)
    call.say(f"Recorded {event.id} in {event.trajectory}.")
