"""The curator's one queue."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Literal

from msgspec import Struct

from trajectories import times
from trajectories.errors import StoreError
from trajectories.lessons import mining, projection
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


def _conflicts(view: View) -> Iterator[ReviewItem]:
    sql = """SELECT lesson FROM lesson_pair WHERE relation = 'conflict'
        UNION SELECT source FROM connection WHERE relation IN ('contradicts', 'supersedes')
        UNION SELECT id FROM lesson WHERE data NOT LIKE '%"versions":[]%'"""
    disputed = [it for it in view.each(view.store.column(sql)) if it.disputed]
    for it in sorted(disputed, key=lambda it: (-it.created_at, it.id)):
        concurrent = f"Changed on two machines at once: {' | '.join(it.versions)}"
        note = concurrent if it.versions else "These disagree, so agents are told neither."
        yield ReviewItem(reason="conflict", note=note, lesson=it, others=[*view.each(it.conflicts)])


def _duplicates(view: View) -> Iterator[ReviewItem]:
    sql = "SELECT DISTINCT lesson FROM lesson_pair WHERE relation = 'duplicate'"
    # The weaker of two comes first, since it is the one to merge into the other.
    for it in sorted(view.each(view.store.column(sql)), key=lambda it: (it.rank, it.id)):
        others = [
            each for each in view.each(view.paired(it.id, "duplicate")) if each.scope == it.scope
        ]
        if others and it.status != "retired":
            yield ReviewItem(reason="duplicate", note="These look alike.", lesson=it, others=others)


def _is_backed(view: View, text: str, scope: str) -> bool:
    compared = projection.alike(view.store, text, "")
    same = view.each(id for id, relation in compared.items() if relation == "same")
    return any(
        it.scope == scope and it.status != "retired" and (it.support or it.accepted_at)
        for it in same
    )


def _for_all(view: View) -> Iterator[ReviewItem]:
    """An agent learns nothing of other projects, not even their names."""
    project = view.project
    live = islice(best_first(view, ["active", "proposed"]), _COMPARED)
    open_to_it = [
        it
        for it in live
        if it.scope == "project" and it.status != "retired" and it.for_all is not False
    ]
    backed = [it for it in open_to_it if it.support or it.accepted_at]
    others = [] if project.by_agent else project.all_projects()
    names: dict[str, list[str]] = {it.id: [project.name] for it in open_to_it}
    for other in others if backed and len(others) >= ENOUGH else ():
        try:
            if other.id != project.id:
                mining.catch_up(other)
                theirs = View(other)
                for it in backed:
                    names[it.id] += [other.name] * _is_backed(theirs, it.text, "project")
        except StoreError:
            continue
    for it in open_to_it:
        widely = len(names[it.id]) >= ENOUGH
        if (widely or it.for_all) and not _is_backed(view, it.text, "global"):
            note = f"Learned in {some(names[it.id])}." if widely else "Proposed for every project."
            yield ReviewItem(reason="global", note=note, lesson=it)


def _stale(view: View) -> Iterator[ReviewItem]:
    sql = """SELECT id FROM lesson WHERE status = 'active' AND data NOT LIKE '%"files":{}%'
             ORDER BY standing DESC"""
    for it in view.each(view.store.column(sql)):
        if it.stale:
            yield ReviewItem(
                reason="stale", note=f"Gone or rewritten: {some(it.stale)}.", lesson=it
            )


def _proposals(view: View) -> Iterator[ReviewItem]:
    for it in best_first(view, ["proposed"]):
        if it.status == "proposed":
            waited = view.now - it.created_at
            note = f"Supported by {count(it.support, 'trajectory', 'trajectories')}."
            note += f" It has waited {times.duration(waited)}." * (waited > _OVERDUE)
            yield ReviewItem(
                reason="overdue" if waited > _OVERDUE else "proposal", note=note, lesson=it
            )


def _idle(view: View) -> Iterator[ReviewItem]:
    clause = """status = 'active' AND NOT is_foreign AND merged_into = '' AND last_at < ?
                ORDER BY last_at"""
    for it in trajectories.select(view.store, clause, view.now - _IDLE):
        note = f"Last worked {times.ago(it.last_at, view.now)}."
        yield ReviewItem(reason="idle", note=note, trajectory=it)


def review_queue(project: Project, *, limit: int = 50) -> list[ReviewItem]:
    """The most pressing first, with each lesson once. A negative `limit` means all."""
    mining.catch_up(project)
    view = View(project)

    def items() -> Iterator[ReviewItem]:
        seen: set[str] = set()
        for source in (_conflicts, _duplicates, _for_all, _stale, _proposals, _idle):
            for item in source(view):
                if item.lesson is None or item.lesson.id not in seen:
                    seen |= {it.id for it in (item.lesson, *item.others) if it}
                    yield item

    return list(islice(items(), None if limit < 0 else limit))
