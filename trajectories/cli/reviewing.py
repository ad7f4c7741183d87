"""The review queue at a terminal: one item at a time, and a key for each verdict."""

from __future__ import annotations

import typer

from trajectories.app import verdicts
from trajectories.cli import lesson_view, prompts
from trajectories.cli.command import Invocation
from trajectories.cli.commands.lessons import present, show_lesson
from trajectories.errors import TrajectoryError
from trajectories.lessons.review import ReviewItem


def _verdict(item: ReviewItem, action: str, why: str) -> verdicts.Verdict:
    """An empty answer leads back to the keys."""
    verdict = verdicts.Verdict(action, item.subject.id, [other.id for other in item.others])
    verdict.why = why or f"Reviewed as: {item.reason}"
    if action == "edit":
        verdict.text = prompts.text("New text")
    elif action == "merge" and not item.others:
        verdict.others = [prompts.text("Into which lesson")]
    return verdict


def _judge(call: Invocation, item: ReviewItem) -> bool:
    """Returns whether to go on."""
    offered = verdicts.offered(item.subject, item)
    actions = {action.label.lower(): name for name, action in offered.items()}
    labels = [*actions, *(["view"] if item.lesson else []), "why", "skip", "quit"]
    why = ""
    while True:
        call.say("  ".join(f"[{label[0]}]{label[1:]}" for label in labels))
        key = typer.getchar().lower()
        label = next((label for label in labels if label[0] == key), "")
        if label in ("skip", "quit") or not key:
            return label == "skip"
        if label == "why":
            why = prompts.text("Reason to log with the verdict")
        elif label == "view":
            show_lesson(call, item.subject.id, as_json=False)
        elif label:
            try:
                receipt = verdicts.give(call.project(), _verdict(item, actions[label], why))
            except TrajectoryError as error:
                call.warn(str(error))
            else:
                call.say(receipt.message)
                return True


def walk(call: Invocation, queue: list[ReviewItem]) -> None:
    for number, item in enumerate(queue, 1):
        call.say(f"\n{number} of {len(queue)}")
        present(call, item, lesson_view.draw_item, as_json=False)
        if not _judge(call, item):
            return
