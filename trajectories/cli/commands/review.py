"""`review`."""

from __future__ import annotations

from typing import Annotated

from trajectories.cli.command import AsJson, Invocation, Option, command, option
from trajectories.cli.commands.lessons import present, warn_if_behind
from trajectories.cli.once import run_once
from trajectories.errors import BadInput


def _queue(call: Invocation, limit: int, ask: bool, as_json: bool) -> None:
    from trajectories.cli import lesson_view
    from trajectories.lessons.review import review_queue

    if ask:
        call.in_caller()
    call.reads = not ask
    queue = review_queue(call.project(), limit=limit)
    warn_if_behind(call)
    if queue and ask and not call.project().by_agent:
        from trajectories.cli.reviewing import walk

        walk(call, queue)
    else:
        present(call, queue, lesson_view.draw_queue, as_json, "Nothing needs review.")


@command("Learn", greedy=["--accept", "--reject", "--share", "--no-share"])
def review(
    call: Invocation,
    accept: Annotated[
        list[str] | None, option("ID", "Make active, over any that disagree. Confirm a decision.")
    ] = None,
    reject: Annotated[
        list[str] | None, option("ID", "Retire for good. Dismiss a decision.")
    ] = None,
    edit: Annotated[str, option("ID", "Change with --text, --kind or --key, and accept.")] = "",
    text: Annotated[str, Option(help="The new wording.")] = "",
    kind: Annotated[str, Option(help="The new kind.")] = "",
    key: Annotated[str, Option(help="The new key.")] = "",
    undo: Annotated[str, option("ID", "Take back its last verdict; of a decision, all.")] = "",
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
    why: Annotated[str, Option("--why", "--reason", help="Logged with it.")] = "",
    only_list: Annotated[bool, Option("--list", help="Ask nothing.")] = False,
    limit: Annotated[int, Option(min=1, help="The most items to take.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Judge proposals, duplicates, conflicts, stale lessons and idle trajectories.

    --accept, --reject and --edit also take the id of a derived decision or dead end.
    """
    from dataclasses import replace

    from trajectories.app.verdicts import Verdict, give, wording
    from trajectories.lessons import curating

    if bool(merge) != bool(into) or (not edit and (text or kind or key)):
        raise BadInput("Give --merge ID with --into ID, and --text, --kind or --key with --edit.")
    if not any((accept, reject, edit, undo, merge, keep, share, no_share, link, unlink)):
        _queue(call, limit, call.interactive and not (only_list or as_json), as_json)
        return
    project = call.project()
    given = [
        *(Verdict("accept", id) for id in accept or ()),
        *(Verdict("reject", id) for id in reject or ()),
        Verdict("undo", undo),
        Verdict("edit", edit, text=text or None, kind=kind, key=key),
        Verdict("merge", merge, [into]),
        *([Verdict("keep", keep[0], [keep[1]])] if keep else ()),
        *(Verdict("share", id) for id in share or ()),
        *(Verdict("local", id) for id in no_share or ()),
    ]

    def apply() -> None:
        # One mistyped id must not leave half of a script's verdicts given.
        with project.store.transaction():
            receipts = [give(project, replace(each, why=why)) for each in given if each.subject]
            for stated in filter(None, (link, unlink)):
                curating.connect(project, *stated, holds=stated is link, why=why)
        lines = (f"{each.done} {each.result.id}: {wording(each.result)}" for each in receipts)
        call.answer([each.result for each in receipts], "\n".join(lines) or "Noted.", as_json)

    run_once(call, apply)
