"""The queue of lessons and trajectories that need a person's review."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Literal

from msgspec import Struct

from trajectories import times
from trajectories.errors import StoreError
from trajectories.lessons import mining, queries
from trajectories.lessons.listing import best_first
from trajectories.lessons.model import ENOUGH, Lesson
from trajectories.lessons.reading import View
from trajectories.model import Trajectory
from trajectories.project import Project
from trajectories.store import trajectories
from trajectories.text import count, some

Reason = Literal["conflict", "duplicate", "global", "stale", "overdue", "proposal", "idle"]
_OVERDUE, _IDLE = 7 * times.DAY, 14 * times.DAY
#: Only the best-ranked lessons are looked for in other projects.
_COMPARED = 300


class ReviewItem(Struct, kw_only=True):
    reason: Reason
    #: What needs judging, in a sentence.
    note: str
    lesson: Lesson | None = None
    #: Those that it conflicts with or repeats.
    others: list[Lesson] = []
    trajectory: Trajectory | None = None

    @property
    def subject(self) -> Lesson | Trajectory:
        subject = self.lesson or self.trajectory
        assert subject
        return subject


def _conflicts(view: View) -> Iterator[ReviewItem]:
    disputed = [
        lesson for lesson in view.each(queries.possible_conflicts(view.store)) if lesson.disputed
    ]
    for lesson in sorted(disputed, key=lambda lesson: (-lesson.created_at, lesson.id)):
        concurrent = f"Changed on two machines at once: {' | '.join(lesson.versions)}"
        note = (
            concurrent
            if lesson.versions
            else "These disagree, so agents are told neither. Accepting keeps the first."
        )
        yield ReviewItem(
            reason="conflict", note=note, lesson=lesson, others=[*view.each(lesson.conflicts)]
        )


def _duplicates(view: View) -> Iterator[ReviewItem]:
    lessons = view.each(queries.possible_duplicates(view.store))
    # The weaker of two comes first, since it is the one to merge into the other.
    for lesson in sorted(lessons, key=lambda lesson: (lesson.rank, lesson.id)):
        others = [
            each
            for each in view.each(view.paired(lesson.id, "duplicate"))
            if each.scope == lesson.scope
        ]
        if others and lesson.status != "retired":
            yield ReviewItem(
                reason="duplicate", note="These look alike.", lesson=lesson, others=others
            )


def _is_backed(view: View, text: str, scope: str) -> bool:
    return any(
        lesson.scope == scope
        and lesson.status != "retired"
        and (lesson.support or lesson.accepted_at)
        for lesson in view.saying(text)
    )


def _for_all(view: View) -> Iterator[ReviewItem]:
    """An agent learns nothing of other projects, not even their names."""
    project = view.project
    live = islice(best_first(view, ["active", "proposed"]), _COMPARED)
    eligible = [
        lesson
        for lesson in live
        if lesson.scope == "project" and lesson.status != "retired" and lesson.for_all is not False
    ]
    backed = [lesson for lesson in eligible if lesson.support or lesson.accepted_at]
    others = [] if project.by_agent else project.all_projects()
    names: dict[str, list[str]] = {lesson.id: [project.name] for lesson in eligible}
    for other in others if backed and len(others) >= ENOUGH else ():
        try:
            if other.id != project.id:
                mining.catch_up(other)
                theirs = View(other)
                for lesson in backed:
                    if _is_backed(theirs, lesson.text, "project"):
                        names[lesson.id].append(other.name)
        except StoreError:
            continue
    for lesson in eligible:
        widely = len(names[lesson.id]) >= ENOUGH
        if (widely or lesson.for_all) and not _is_backed(view, lesson.text, "global"):
            note = (
                f"Learned in {some(names[lesson.id])}." if widely else "Proposed for every project."
            )
            yield ReviewItem(reason="global", note=note, lesson=lesson)


def _stale(view: View) -> Iterator[ReviewItem]:
    for lesson in view.each(queries.active_with_files(view.store)):
        if lesson.stale:
            yield ReviewItem(
                reason="stale", note=f"Gone or rewritten: {some(lesson.stale)}.", lesson=lesson
            )


def _proposals(view: View) -> Iterator[ReviewItem]:
    for lesson in best_first(view, ["proposed"]):
        if lesson.status == "proposed":
            waited = view.now - lesson.created_at
            note = f"Supported by {count(lesson.support, 'trajectory', 'trajectories')}."
            if waited > _OVERDUE:
                note += f" It has waited {times.duration(waited)}."
            yield ReviewItem(
                reason="overdue" if waited > _OVERDUE else "proposal", note=note, lesson=lesson
            )


def _idle(view: View) -> Iterator[ReviewItem]:
    for task in trajectories.idle_since(view.store, view.now - _IDLE):
        note = f"Last worked {times.ago(task.last_at, view.now)}."
        yield ReviewItem(reason="idle", note=note, trajectory=task)


def review_queue(project: Project, *, limit: int = 50) -> list[ReviewItem]:
    """The most pressing first, with each lesson once. A negative `limit` means all."""
    mining.catch_up(project)
    view = View(project)

    def items() -> Iterator[ReviewItem]:
        seen: set[str] = set()
        for source in (_conflicts, _duplicates, _for_all, _stale, _proposals, _idle):
            for item in source(view):
                if item.lesson is None or item.lesson.id not in seen:
                    seen |= {lesson.id for lesson in (item.lesson, *item.others) if lesson}
                    yield item

    return list(islice(items(), None if limit < 0 else limit))
