"""The review queue at a terminal: one item at a time, and a key for each verdict."""

from __future__ import annotations

from collections.abc import Callable

import typer

from trajectories.app import completion
from trajectories.cli import lesson_view
from trajectories.cli.command import Invocation
from trajectories.cli.commands.lessons import present, show_lesson
from trajectories.errors import TrajectoryError
from trajectories.lessons import curating
from trajectories.lessons.review import ReviewItem
from trajectories.project import Project
from trajectories.tasks import lifecycle

#: By a label whose first letter is its key. Each is given the reason to log.
_Verdicts = dict[str, Callable[[str], object]]


def _ask(question: str) -> str:
    """An empty answer leads back to the keys."""
    return str(typer.prompt(question, default="", show_default=False))


def _verdicts(project: Project, item: ReviewItem) -> _Verdicts:
    if item.trajectory:
        task = item.trajectory.id
        return {
            "complete": lambda why: completion.complete(project, task, write=False),
            "abandon": lambda why: lifecycle.abandon(project, task, reason=why),
        }
    assert item.lesson
    id, others = item.lesson.id, [other.id for other in item.others]
    if item.reason == "global":
        return {
            "accept for all projects": lambda why: curating.share_lesson(project, id, why=why),
            "reject that": lambda why: curating.share_lesson(project, id, share=False, why=why),
        }
    first = " the first" if others else ""
    verdicts: _Verdicts = {
        f"accept{first}": lambda why: curating.accept_lesson(project, id, why=why),
        f"reject{first}": lambda why: curating.reject_lesson(project, id, why=why),
        "edit": lambda why: curating.edit_lesson(project, id, _ask("New text"), why=why),
        "merge": lambda why: curating.merge_lessons(
            project, id, others[0] if others else _ask("Into which lesson"), why=why
        ),
    }
    if others:
        verdicts["keep both"] = lambda why: [
            curating.keep_both(project, id, other, why=why) for other in others
        ]
    return verdicts


def _judge(call: Invocation, item: ReviewItem) -> bool:
    """Returns whether to go on."""
    verdicts = _verdicts(call.project(), item)
    labels = [*verdicts, *(["view"] if item.lesson else []), "why", "skip", "quit"]
    why = ""
    while True:
        call.say("  ".join(f"[{label[0]}]{label[1:]}" for label in labels))
        key = typer.getchar().lower()
        label = next((label for label in labels if label[0] == key), "")
        if label in ("skip", "quit") or not key:
            return label == "skip"
        if label == "why":
            why = _ask("Reason to log with the verdict")
        elif label == "view" and item.lesson:
            show_lesson(call, item.lesson.id, as_json=False)
        elif label:
            try:
                verdicts[label](why or f"Reviewed as: {item.reason}")
            except TrajectoryError as error:
                call.warn(str(error))
            else:
                call.say(f"Done: {label}.")
                return True


def walk(call: Invocation, queue: list[ReviewItem]) -> None:
    for number, item in enumerate(queue, 1):
        call.say(f"\n{number} of {len(queue)}")
        present(call, item, lesson_view.draw_item, as_json=False)
        if not _judge(call, item):
            return
