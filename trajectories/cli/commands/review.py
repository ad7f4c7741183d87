"""`review`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from trajectories.cli.command import AsJson, Invocation, command, option
from trajectories.cli.commands.lessons import present, warn_if_behind
from trajectories.errors import BadInput

if TYPE_CHECKING:
    from trajectories.lessons.model import Lesson
    from trajectories.model import Event
    from trajectories.project import Project


def _queue(call: Invocation, limit: int, ask: bool, as_json: bool) -> None:
    from trajectories.cli import lesson_view, reviewing
    from trajectories.lessons.review import review_queue

    queue = review_queue(call.project(), limit=limit)
    warn_if_behind(call)
    if queue and ask and not call.project().by_agent:
        reviewing.walk(call, queue)
    else:
        present(call, queue, lesson_view.draw_queue, as_json, "Nothing needs review.")


def _accept(project: Project, id: str, why: str) -> tuple[str, Lesson | Event]:
    from trajectories.lessons import curating
    from trajectories.tasks import corrections

    if curating.is_event(id):
        return "Confirmed", corrections.confirm_decision(project, id)
    return "Accepted", curating.accept_lesson(project, id, why=why)


def _reject(project: Project, id: str, why: str) -> tuple[str, Lesson | Event]:
    from trajectories.lessons import curating
    from trajectories.tasks import corrections

    if curating.is_event(id):
        return "Dismissed", corrections.dismiss_decision(project, id)
    return "Rejected", curating.reject_lesson(project, id, why=why)


@command("Learn", caller=True, greedy=["--accept", "--reject", "--share", "--no-share"])
def review(
    call: Invocation,
    accept: Annotated[
        list[str] | None, option("ID", "Make active, over any that disagree. Confirm a decision.")
    ] = None,
    reject: Annotated[
        list[str] | None, option("ID", "Retire for good. Dismiss a decision.")
    ] = None,
    edit: Annotated[str, option("ID", "Change with --text, --kind or --key, and accept.")] = "",
    text: Annotated[str, typer.Option(help="The new wording.")] = "",
    kind: Annotated[str, typer.Option(help="The new kind.")] = "",
    key: Annotated[str, typer.Option(help="The new key.")] = "",
    undo: Annotated[str, option("ID", "Take back the verdicts on a derived decision.")] = "",
    merge: Annotated[str, option("ID", "Give its evidence to --into, and retire it.")] = "",
    into: Annotated[str, option("ID", "The lesson that stays.")] = "",
    keep: Annotated[tuple[str, str] | None, option("ID ID", "Both stand as they are.")] = None,
    share: Annotated[list[str] | None, option("ID", "Make global.")] = None,
    no_share: Annotated[list[str] | None, option("ID", "Keep to this project.")] = None,
    link: Annotated[
        tuple[str, str, str] | None,
        option("ID RELATION ID", "State: supports, contradicts, supersedes or derived-from."),
    ] = None,
    unlink: Annotated[
        tuple[str, str, str] | None, option("ID RELATION ID", "Take that back.")
    ] = None,
    why: Annotated[str, typer.Option("--why", "--reason", help="Logged with it.")] = "",
    only_list: Annotated[bool, typer.Option("--list", help="Ask nothing.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="The most items to take.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Judge proposals, duplicates, conflicts, stale lessons and idle trajectories.

    --accept, --reject and --edit also take the id of a derived decision or dead end.
    """
    from trajectories.lessons import curating
    from trajectories.model import Event
    from trajectories.tasks import corrections

    if bool(merge) != bool(into) or (not edit and (text or kind or key)):
        raise BadInput("Give --merge ID with --into ID, and --text, --kind or --key with --edit.")
    if not any((accept, reject, edit, undo, merge, keep, share, no_share, link, unlink)):
        _queue(call, limit, call.interactive and not (only_list or as_json), as_json)
        return
    project = call.project()
    done: list[tuple[str, Lesson | Event]] = []
    # One mistyped id must not leave half of a script's verdicts given.
    with project.store.transaction():
        done += [_accept(project, id, why) for id in accept or ()]
        done += [_reject(project, id, why) for id in reject or ()]
        if undo:
            done.append(("Restored", corrections.restore_decision(project, undo)))
        if curating.is_event(edit):
            if kind or key:
                raise BadInput("A derived decision has no kind or key. Give only --text.")
            done.append(("Reworded", corrections.reword_decision(project, edit, text)))
        elif edit:
            lesson = curating.edit_lesson(project, edit, text, kind=kind, key=key, why=why)
            done.append(("Edited", lesson))
        if merge:
            done.append(("Merged into", curating.merge_lessons(project, merge, into, why=why)))
        if keep:
            done.append(("Kept", curating.keep_both(project, *keep, why=why)))
        for ids, verb in ((share, "Shared as"), (no_share, "Kept to this project")):
            for id in ids or ():
                lesson = curating.share_lesson(project, id, share=ids is share, why=why)
                done.append((verb, lesson))
        for stated in filter(None, (link, unlink)):
            curating.connect(project, *stated, holds=stated is link, why=why)
    lines = (
        f"{verb} {each.id}: {each.content if isinstance(each, Event) else each.text}"
        for verb, each in done
    )
    call.answer([each for _, each in done], "\n".join(lines) or "Noted.", as_json)
