"""Correcting trajectories: retitling, merging, splitting and moving chapters."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress

from trajectories import lookup, times
from trajectories.errors import BadInput, NotFound
from trajectories.ingest.attribution import Attribution
from trajectories.model import STRUCTURAL_TYPES, Chapter, Event, Json, Trajectory
from trajectories.project import Project
from trajectories.store import bindings, events, trajectories
from trajectories.story import stories, story_files
from trajectories.tasks import lifecycle, notes
from trajectories.text import count

#: In digits. A shorter number is a chapter's.
_SHORTEST_TIME = 4


def edit(
    project: Project,
    ref: str | None = None,
    *,
    title: str | None = None,
    description: str | None = None,
    tags: Sequence[str] = (),
    untag: Sequence[str] = (),
    unlink: Sequence[str] = (),
) -> Trajectory:
    found = lifecycle.own(project, ref)
    facts = lifecycle.tag_facts(project, tags) | lifecycle.tag_facts(project, untag, None)
    if title is not None:
        facts |= {"title:given": notes.checked_title(project, title), "named": True}
    if description is not None:
        facts["description"] = description and notes.checked(project, "description", description)
    for typed in unlink:
        linked = [issue for issue in found.issues if issue.is_called(typed)]
        if not linked:
            raise NotFound(f"{found.id} is not linked to {typed!r}. See `trajectory show`.")
        facts |= dict.fromkeys(trajectories.link_fact(linked[0]))
    if facts:
        with project.store.transaction():
            trajectories.restate(project.store, found.id, project.now(), facts)
        story_files.refresh(project, [found.id])
    return lookup.find(project, found.id)


def merge(project: Project, other: str, ref: str | None = None) -> Trajectory:
    """Merge `other` into a trajectory, which keeps its title and gains the rest."""
    store, now = project.store, project.now()
    with store.transaction():
        kept, merged = lifecycle.own(project, ref), lifecycle.own(project, other)
        if kept.id == merged.id:
            raise BadInput(f"{kept.id} cannot be merged with itself. Name another trajectory.")
        gained: Json = {"started_at": min(kept.started_at, merged.started_at)}
        gained |= {"named": True} if merged.named else {}
        for issue in merged.issues:
            gained |= trajectories.link_fact(issue)
        trajectories.state(store, kept.id, now, gained | lifecycle.tag_facts(project, merged.tags))
        trajectories.state(store, merged.id, now, {"merged_into": kept.id})
    if outdated := story_files.written(project, merged.id):
        from trajectories.story.file_versions import EditedStory, is_as_written

        with suppress(EditedStory):
            story_files.write(project, kept.id)
            if all(is_as_written(project, merged.id, path) for path in outdated):
                for path in outdated:
                    path.unlink()
    story_files.refresh(project, [kept.id])
    return lookup.find(project, kept.id)


def _event_in(project: Project, task: Trajectory, typed: str) -> Event | None:
    event = lookup.find_event(project, typed)
    if event and event.trajectory != task.id:
        raise BadInput(f"{event.id} is in {event.trajectory}, not {task.id}. Name that one.")
    return event


def _chapter_index(task: Trajectory, chapters: list[Chapter], typed: str) -> int | None:
    """By its number or title."""
    if typed.isdecimal() and len(typed) < _SHORTEST_TIME:
        if not 0 < int(typed) <= len(chapters):
            has = count(len(chapters), "chapter")
            raise BadInput(f"{task.id} has {has}, and no chapter {typed}. See `trajectory show`.")
        return int(typed) - 1
    titles = [chapter.title.casefold() for chapter in chapters]
    return titles.index(typed.casefold()) if typed.casefold() in titles else None


def _split_time(project: Project, task: Trajectory, at: str) -> int:
    if event := _event_in(project, task, at):
        return event.ts
    chapters = stories.story(project, task.id).chapters
    index = _chapter_index(task, chapters, at)
    return times.parse(at, project.now()) if index is None else chapters[index].started_at


def _title_after(attribution: Attribution, id: str, moved: list[Event]) -> None:
    """Title a new trajectory after its first request, or else its given chapter."""
    for event in moved:
        attribution.title(id, event)
    part, first = attribution.trajectory(id), moved[0]
    given = first.type == "chapter" and first.as_chapter.get("titleSource") == "given"
    if given and part and not part.title_source:
        attribution.set_facts(id, attribution.project.now(), {"title:given": first.content})


def split(project: Project, at: str, ref: str | None = None, *, title: str = "") -> Trajectory:
    """Move everything from `at` on into a new trajectory, which is returned.

    `at` is an event's id, a chapter's number or title, or a time.
    """
    store, now, id = project.store, project.now(), lifecycle.new_id()
    with store.transaction():
        task = lifecycle.own(project, ref)
        since = _split_time(project, task, at.strip())
        moved = events.of_trajectory(store, task.id, since=since)
        if not moved or not events.has_any(store, task.id, before=since):
            raise BadInput(f"A split at {at!r} leaves one part empty. See `trajectory show`.")
        attribution = Attribution(project)
        facts: Json = {
            "started_at": since,
            "named": task.named or bool(title),
            "lapsed": task.lapsed,
        }
        facts |= {"status": task.status, "completed_at": task.completed_at}
        facts |= {"branch_end": task.branch_end} if task.branch_end else {}
        if title:
            facts["title:given"] = notes.checked_title(project, title)
        attribution.set_facts(id, now, facts)
        events.move(store, [event.id for event in moved], id)
        _title_after(attribution, id, moved)
        for session_id in bindings.sessions_of(store, task.id):
            session = attribution.session(session_id)
            if session.trajectory == task.id:
                attribution.bind(session, max(since, attribution.bindings(session)[-1][0]), id)
        if place := bindings.place_of(store, task.id):
            bindings.place(store, id, *place)
        attribution.save()
    story_files.refresh(project, [task.id])
    return lookup.find(project, id)


def _chapter_events(project: Project, task: Trajectory, typed: str) -> tuple[list[Event], int]:
    """Everything in the chapter but a retrospective, and when the next one starts."""
    chapters = stories.story(project, task.id).chapters
    holders = {event.id: index for index, each in enumerate(chapters) for event in each.events}
    starts = [chapter.started_at for chapter in chapters]

    def index_of(event: Event) -> int:
        return holders.get(event.id, max(bisect_right(starts, event.ts) - 1, 0))

    named = _event_in(project, task, typed)
    index = index_of(named) if named else _chapter_index(task, chapters, typed)
    if index is None:
        raise NotFound(f"{task.id} has no chapter {typed[:80]!r}. See `trajectory show`.")
    if len(chapters) < 2:
        raise BadInput(f"That is all of {task.id}. Use `trajectory edit OTHER --merge {task.id}`.")
    every = events.of_trajectory(project.store, task.id)
    moved = [each for each in every if each.type != "retrospective" and index_of(each) == index]
    return moved, starts[index + 1] if index + 1 < len(starts) else project.now()


def _make_room(project: Project, target: str, moved: list[Event]) -> None:
    """Keep the target's chapters as they are, though the new one may begin in the middle of one."""
    store, start = project.store, moved[0].ts
    chapters = stories.story(project, target).chapters
    openings = events.of_type(store, target, "chapter")
    # Automatic chapters count only before the first given one.
    after_given = any(e.ts < start and not e.as_chapter.get("automatic") for e in openings)
    before_automatic = any(e.ts > start and e.as_chapter.get("automatic") for e in openings)
    opening = next((each for each in moved if each.type == "chapter"), None)
    if opening and (after_given or before_automatic):
        events.amend(store, opening, {"raw": {"automatic": not after_given}})
    for chapter in chapters:
        for event in chapter.events:
            if chapter.started_at <= start <= event.ts and not event.chapter:
                events.amend(store, event, {"chapter": chapter.id})
    for event in moved:
        if opening and event.type not in STRUCTURAL_TYPES and chapters:
            events.amend(store, event, {"chapter": opening.as_chapter.get("id", opening.id)})


def _rebind(
    attribution: Attribution, moved: list[Event], source: str, target: str, end: int
) -> None:
    """What a transcript adds later about that time follows the chapter."""
    for id in {event.session for event in moved} - {""}:
        session, start = attribution.session(id), moved[0].ts
        if attribution.bindings(session):
            after = attribution.bound_at(session, end) or source
            during = [at for at, _ in attribution.bindings(session) if start < at < end]
            for at in (start, *during):
                if (
                    events.surviving(attribution.store, attribution.bound_at(session, at) or "")
                    == source
                ):
                    attribution.insert_binding(session, at, target)
            attribution.insert_binding(session, end, after)


def move_chapter(
    project: Project, chapter: str, ref: str | None = None, *, to: str | None = None
) -> Trajectory:
    """Move one chapter to the trajectory `to`, or else to a new one, which is returned.

    `chapter` is its number, its title or the id of one of its events. Events keep their ids.
    """
    store = project.store
    with store.transaction():
        task, attribution = lifecycle.own(project, ref), Attribution(project)
        moved, end = _chapter_events(project, task, chapter.strip())
        target = lifecycle.own(project, to) if to else None
        if target and target.id == task.id:
            raise BadInput(f"The chapter is in {task.id} already. Name another trajectory.")
        id = target.id if target else lifecycle.new_id()
        if target is None or moved[0].ts < target.started_at:
            attribution.set_facts(id, project.now(), {"started_at": moved[0].ts})
        if target:
            _make_room(project, id, moved)
        events.move(store, [event.id for event in moved], id)
        if target is None:
            _title_after(attribution, id, moved)
        _rebind(attribution, moved, task.id, id, end)
    story_files.refresh(project, [task.id, id])
    return lookup.find(project, id)
