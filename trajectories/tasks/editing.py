"""Correcting trajectories: retitling, merging and splitting."""

from __future__ import annotations

from collections.abc import Sequence

from trajectories import lookup, times
from trajectories.errors import BadInput, NotFound
from trajectories.ingest.attribution import Attribution
from trajectories.model import Json, Trajectory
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
        story_files.write(project, kept.id)
        for path in outdated:
            path.unlink()
    story_files.refresh(project, [kept.id])
    return lookup.find(project, kept.id)


def _split_time(project: Project, task: Trajectory, at: str) -> int:
    if event := lookup.find_event(project, at):
        if event.trajectory != task.id:
            raise BadInput(f"{event.id} is in {event.trajectory}, not {task.id}. Name that one.")
        return event.ts
    chapters = stories.story(project, task.id).chapters
    if at.isdecimal() and len(at) < _SHORTEST_TIME:
        if not 0 < int(at) <= len(chapters):
            has = count(len(chapters), "chapter")
            raise BadInput(f"{task.id} has {has}, and no chapter {at}. See `trajectory show`.")
        return chapters[int(at) - 1].started_at
    titled = [chapter for chapter in chapters if chapter.title.casefold() == at.casefold()]
    return titled[0].started_at if titled else times.parse(at, project.now())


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
        if title:
            facts["title:given"] = notes.checked_title(project, title)
        attribution.set_facts(id, now, facts)
        events.move(store, [event.id for event in moved], id)
        for event in moved:
            attribution.title(id, event)
        untitled = (part := attribution.trajectory(id)) and not part.title_source
        if (
            untitled
            and moved[0].type == "chapter"
            and moved[0].as_chapter.get("titleSource") == "given"
        ):
            attribution.set_facts(id, now, {"title:given": moved[0].content})
        for session_id in bindings.sessions_of(store, task.id):
            session = attribution.session(session_id)
            if session.trajectory == task.id:
                attribution.bind(session, max(since, attribution.bindings(session)[-1][0]), id)
        if place := bindings.place_of(store, task.id):
            bindings.place(store, id, *place)
        attribution.save()
    story_files.refresh(project, [task.id])
    return lookup.find(project, id)
