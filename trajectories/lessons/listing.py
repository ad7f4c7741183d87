"""Lists of lessons, one lesson in full, and the decision log."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct

from trajectories.lessons import mining, similarity, writing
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
from trajectories.model import FOREIGN_SOURCE, Event
from trajectories.project import Project
from trajectories.store import events, trajectories
from trajectories.story import decisions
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


def best_first(view: View, statuses: Sequence[str], text: str = "") -> Iterator[Lesson]:
    """By the statuses that their own records give, in that order. Only those taken are loaded."""
    sql = "SELECT id, text, key FROM lesson WHERE status = ? ORDER BY standing DESC"
    wanted = set(similarity.gist(text).terms)
    for status in statuses:
        for id, said, key in view.store.execute(sql, status):
            has_text = text.casefold() in f"{said} {key}".casefold()
            if has_text or (wanted and wanted <= set(similarity.gist(said).terms)):
                yield from view.each([id])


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
        it
        for it in best_first(view, stored, text.strip())
        if (it.status in wanted or status in it.flags or (it.versions and not status))
        and (not kinds or it.kind in kinds)
        and scope in ("", it.scope)
        and agent.casefold() in ("", it.agent)
        and (not path or any(f"{each}/".startswith(f"{path}/") for each in it.files))
    )
    if as_of is not None:
        found = (it for it in sorted(found, key=lambda it: (it.status != "active", -it.rank)))
    page = list(islice(found, offset, None if limit < 0 else offset + limit))
    writing.note_given(project, project.session, (it.id for it in page), used=False)
    return page


def evidence_of(view: View, id: str) -> list[Evidence]:
    records = records_of(view.store, id, view.until)
    worded = {it.event or record.ts: it.text for record, it in records.supports if it.text}
    found = events.by_id(view.store, (it.event for _, it in records.occasions))
    evidence = []
    for record, it in records.occasions:
        trajectory, event = trajectories.get(view.store, it.trajectory), found.get(it.event)
        shown = event.content if event and it.source in ("fix", "cited") else ""
        evidence.append(
            Evidence(
                ts=record.ts,
                source=it.source,
                by=it.by,
                event_id=it.event,
                trajectory_id=trajectory.id if trajectory else it.trajectory,
                title=trajectory.title if trajectory else "",
                text=shown or worded.get(it.event or record.ts, ""),
                counts=it.counts,
            )
        )
    return evidence


def _history(view: View, id: str) -> list[Entry]:
    records = records_of(view.store, id, view.until)
    history = [
        Entry(ts=record.ts, action=it.action, by=it.by, why=it.why, text=it.fields.get("text", ""))
        for record, it in records.changes
    ]
    if records.wording:
        record, first = records.wording
        history.insert(0, Entry(ts=record.ts, action="proposed", by=first.by, text=first.text))
    sql = """SELECT source, relation, target, ts, by, why FROM connection
             WHERE (source = ?1 OR target = ?1) AND ts <= ?2"""
    for source, relation, target, ts, by, why in view.store.rows(sql, id, view.until):
        verb = "is distinct from" if relation == DISTINCT else relation
        history.append(Entry(ts=ts, action=f"{source} {verb} {target}", by=by, why=why))
    return sorted(history, key=lambda entry: entry.ts)


def lesson(project: Project, ref: str, *, as_of: int | None = None) -> LessonPage:
    """By id, unique prefix or key."""
    from trajectories.search.related import neighbours

    mining.catch_up(project)
    view = View(project, as_of)
    id = view.find(ref).id
    writing.note_given(project, project.session, [id], used=True)
    return LessonPage(
        view.find(id), evidence_of(view, id), _history(view, id), neighbours(view, id)
    )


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
    sql = f"""SELECT id FROM event WHERE type = 'decision' AND ts <= ? AND source != ?
              AND instr(lower(content || rest), lower(?)) {events.NEWEST_FIRST}"""

    def logged() -> Iterator[LoggedDecision]:
        for id in store.column(sql, until, FOREIGN_SOURCE, text.strip()):
            event = events.by_id(store, [id])[id]
            newer = decisions.replaced_by(store, [event], until).get(id)
            if (replaced or not newer) and (it := trajectories.get(store, event.trajectory)):
                yield LoggedDecision(
                    event=event, title=it.title, replaced_by=newer.id if newer else ""
                )

    return list(islice(logged(), offset, None if limit < 0 else offset + limit))
