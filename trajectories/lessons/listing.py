"""Lists of lessons, a lesson's evidence and history, and the decision log."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct

from trajectories.lessons import mining, queries, similarity, writing
from trajectories.lessons.model import (
    KINDS,
    SCOPES,
    STATUSES,
    Entry,
    Evidence,
    Lesson,
    Neighbour,
    one_of,
)
from trajectories.lessons.reading import DISTINCT, View
from trajectories.lessons.reduce import records_of
from trajectories.model import Event, Trajectory
from trajectories.project import Project
from trajectories.store import events, listings, trajectories
from trajectories.story import decisions, derived
from trajectories.text import contains
from trajectories.times import END_OF_TIME

_FLAGS = ("conflict", "stale", "rejected", "merged", "superseded")


class LessonPage(Struct):
    lesson: Lesson
    evidence: list[Evidence]
    history: list[Entry]
    neighbours: list[Neighbour]


class LoggedDecision(Struct, kw_only=True, rename="camel"):
    event: Event
    #: Its trajectory's.
    title: str
    #: The id of the decision that replaced it.
    replaced_by: str = ""

    @classmethod
    def of(cls, event: Event, task: Trajectory, newer: Event | None) -> LoggedDecision:
        return cls(event=event, title=task.title, replaced_by=newer.id if newer else "")


def best_first(view: View, statuses: Sequence[str], text: str = "") -> Iterator[Lesson]:
    """By the statuses that their own records give, in that order. Only those taken are loaded."""
    wanted = set(similarity.analyse(text).terms)
    for status in statuses:
        for id, statement, key in queries.texts_by_rank(view.store, status):
            has_text = contains(f"{statement} {key}", text)
            if has_text or (wanted and wanted <= set(similarity.analyse(statement).terms)):
                yield from view.each([id])


def _has_global_copy(view: View, lesson: Lesson) -> bool:
    """Whether sharing it made another that still says the same, and is listed in its place."""
    copies = view.each(queries.derived_from(view.store, lesson.id, view.until))
    same = ("global", lesson.status, lesson.text, lesson.kind, lesson.flags)
    return any((c.scope, c.status, c.text, c.kind, c.flags) == same for c in copies)


def list_lessons(
    project: Project,
    *,
    status: str = "",
    kinds: Sequence[str] = (),
    scope: str = "",
    agent: str = "",
    file: str = "",
    text: str = "",
    as_of: int | None = None,
    limit: int = 50,
    offset: int = 0,
) -> list[Lesson]:
    """Active ones by rank, then proposals. `status` may be `all`, or a flag such as `stale`.

    A negative `limit` means all.
    """
    status = one_of("status", status, (*STATUSES, "all", *_FLAGS))
    scope = one_of("scope", scope, SCOPES)
    kinds = [one_of("kind", kind, KINDS) for kind in kinds]
    wanted = {"": ("active", "proposed"), "all": STATUSES}.get(status, (status,))
    path = project.relative(file) if file else ""
    mining.catch_up(project)
    view = View(project, as_of)
    # Another lesson can demote or retire one that is active by its own records.
    stored = ["active", "proposed", "retired"][: 1 if status == "active" and as_of is None else 3]
    found = (
        lesson
        for lesson in best_first(view, stored, text.strip())
        if (lesson.status in wanted or status in lesson.flags or (lesson.versions and not status))
        and (not kinds or lesson.kind in kinds)
        and scope in ("", lesson.scope)
        and agent.casefold() in ("", lesson.agent)
        and (not path or any(f"{each}/".startswith(f"{path}/") for each in lesson.files))
        and (scope or path or not _has_global_copy(view, lesson))
    )
    if as_of is not None:
        found = (
            lesson
            for lesson in sorted(
                found, key=lambda lesson: (lesson.status != "active", -lesson.rank)
            )
        )
    page = list(islice(found, offset, None if limit < 0 else offset + limit))
    writing.note_given(project, project.session, (lesson.id for lesson in page), used=False)
    return page


def evidence_of(view: View, id: str) -> list[Evidence]:
    records = records_of(view.store, id, view.until)
    worded = {
        support.event or record.ts: support.text
        for record, support in records.supports
        if support.text
    }
    found = events.by_id(view.store, (support.event for _, support in records.occasions))
    evidence = []
    for record, support in records.occasions:
        trajectory, event = (
            trajectories.get(view.store, support.trajectory),
            found.get(support.event),
        )
        shown = event.content if event and support.source in ("fix", "cited") else ""
        evidence.append(
            Evidence(
                ts=record.ts,
                source=support.source,
                by=support.by,
                event_id=support.event,
                trajectory_id=trajectory.id if trajectory else support.trajectory,
                title=trajectory.title if trajectory else "",
                text=shown or worded.get(support.event or record.ts, ""),
                counts=support.counts,
            )
        )
    return evidence


def history(view: View, id: str) -> list[Entry]:
    records = records_of(view.store, id, view.until)
    entries = [
        Entry(
            ts=record.ts,
            action=change.action,
            by=change.by,
            why=change.why,
            text=change.fields.get("text", ""),
        )
        for record, change in records.history
    ]
    if records.wording:
        record, first = records.wording
        entries.insert(0, Entry(ts=record.ts, action="proposed", by=first.by, text=first.text))
    for source, relation, target, ts, by, why in queries.connections(view.store, id, view.until):
        verb = "is distinct from" if relation == DISTINCT else relation
        entries.append(Entry(ts=ts, action=f"{source} {verb} {target}", by=by, why=why))
    return sorted(entries, key=lambda entry: entry.ts)


def decision_log(
    project: Project,
    *,
    as_of: int | None = None,
    replaced: bool = True,
    text: str = "",
    limit: int = 50,
    offset: int = 0,
) -> list[LoggedDecision]:
    """The project's own decisions, newest first. `replaced`: with those that no longer stand."""
    store, until = project.store, END_OF_TIME if as_of is None else as_of

    derived.step(project, derived.PATIENCE_SECONDS)

    def logged() -> Iterator[LoggedDecision]:
        for id, words in listings.decision_texts(store, until):
            if not contains(words, text):
                continue
            event = events.by_id(store, [id])[id]
            newer = decisions.replaced_by(store, [event], until).get(id)
            if (replaced or not newer) and (task := trajectories.get(store, event.trajectory)):
                yield LoggedDecision.of(event, task, newer)

    return list(islice(logged(), offset, None if limit < 0 else offset + limit))
