"""A story from a file, saved as records. Saving one again adds nothing."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator

import msgspec

from trajectories.model import FOREIGN_SOURCE, Event, Json, Rank, Story, Trajectory, event_id
from trajectories.project import Project
from trajectories.store import events, stories, trajectories
from trajectories.store.log import Store
from trajectories.store.record import Record, decode
from trajectories.text import some


def _ending(task: Trajectory) -> Json:
    ending = {"status": task.status, "completed_at": task.completed_at, "lapsed": task.lapsed}
    return ending | ({"branch_end": task.branch_end} if task.branch_end else {})


def _facts(story: Story) -> Json:
    task = story.trajectory
    stated = _ending(task) | {
        "started_at": task.started_at,
        "description": task.description,
        # Named, so that one that is still open does not close automatically here.
        "named": task.named or task.status == "active",
    }
    if task.title != trajectories.UNTITLED or task.title_source:
        source = task.title_source if task.title_source not in ("", "issue") else "given"
        stated[f"title:{source}"] = task.title
    for issue in task.issues:
        stated |= trajectories.link_fact(issue)
    extra = task.extra | {"agents": story.agents or None, "project": story.project or None}
    stated |= {f"extra:{name}": value for name, value in extra.items()}
    stated |= {f"tag:{tag}": True for tag in task.tags}
    return msgspec.to_builtins(stated)  # type: ignore[no-any-return]


def is_imported(record: Record) -> bool:
    """Whether `save` logged these facts of a trajectory. Nothing else states this one."""
    return "extra:agents" in decode(record.body)


def _chapter_events(story: Story, foreign: bool) -> Iterator[Event]:
    id = story.trajectory.id
    starts = sorted(chapter.started_at for chapter in story.chapters)
    for chapter in story.chapters:
        following = bisect_right(starts, chapter.started_at)
        end = starts[following] if following < len(starts) else None
        raw: Json = {"titleSource": chapter.title_source} if chapter.title_source else {}
        if chapter.ended_at not in (None, end or story.trajectory.completed_at):
            raw["endedAt"] = chapter.ended_at
        ours = chapter.id.startswith("evt_")
        # The chapter that holds what came before any other is not stored: each read makes it.
        if chapter.id != event_id("chapter", id):
            yield Event(
                id=chapter.id if ours else event_id("chapter", id, chapter.id),
                ts=chapter.started_at,
                type="chapter",
                content=chapter.title,
                agent=chapter.agent,
                raw=raw if ours else raw | {"id": chapter.id},
            )
        for event in chapter.events:
            inside = chapter.started_at <= event.ts and (end is None or event.ts < end)
            raw = {name: value for name, value in event.raw.items() if name != "replacedBy"}
            # A foreign decision is compared with no other story's, so its file must say this.
            if foreign and isinstance(later := event.raw.get("replacedBy"), str):
                raw["overturnedBy"] = later
            yield msgspec.structs.replace(event, chapter="" if inside else chapter.id, raw=raw)


def _listed_events(story: Story) -> Iterator[Event]:
    """Events for what a story lists beside its chapters."""
    task, shown = story.trajectory, story.events
    end = task.completed_at or max((event.ts for event in shown), default=task.started_at)

    def listed(type: str, key: str, content: str, raw: Json, ts: int = end) -> Event:
        return Event(id=event_id(type, task.id, key), ts=ts, type=type, content=content, raw=raw)

    if story.files:
        change = listed("file_change", "", some(story.files), {"listed": True}, task.started_at)
        change.files = story.files
        yield change
    shas = {str(event.as_commit.get("sha")) for event in shown if event.type == "commit"}
    for commit in story.commits:
        if commit.sha not in shas:
            yield listed("commit", commit.sha, commit.subject, {"sha": commit.sha, "listed": True})
    for model, tokens in story.tokens.items():
        total = {"model": model, "listed": True, **msgspec.to_builtins(tokens)}
        yield listed("usage", model, model, total, task.last_at or end)
    if story.retrospective and not story.retrospective.derived:
        raw = msgspec.to_builtins(story.retrospective)
        raw.pop("outdated", None)
        yield listed("retrospective", "", story.retrospective.summary, raw)


def _missing(store: Store, story: Story) -> list[Event]:
    """The listed files, commits, totals and retrospective that this store lacks."""
    types = ("file_change", "commit", "usage", "retrospective")
    stored = stories.of_types(store, story.trajectory.id, types)
    own = [event for event in stored if event.source != FOREIGN_SOURCE]
    files = {path for event in own for path in event.files}
    known = {(event.type, event.as_commit.get("sha") or event.content) for event in own}
    totals = {event.id: event for event in own if event.type == "usage"}

    def is_missing(event: Event) -> bool:
        if earlier := totals.get(event.id):
            # A later export's token totals replace an earlier one's.
            return event.ts > earlier.ts and event.raw != earlier.raw
        is_known = (event.type, event.as_commit.get("sha") or event.content) in known
        return not (is_known or (event.files and files.issuperset(event.files)))

    return list(filter(is_missing, _listed_events(story)))


def save(project: Project, story: Story, *, foreign: bool = False) -> int:
    """Redact and store a story, keeping its ids. Returns how many records were new.

    `foreign`: it came in the repository's files, so it alters nothing that is here.
    """
    store, task = project.store, story.trajectory
    rank = Rank.FOREIGN if foreign else Rank.STATED
    with store.transaction():
        local = trajectories.get(store, task.id)
        is_own = local is not None and not local.foreign
        if (is_own and foreign) or store.forgotten([task.id]):
            return 0
        before = store.last_seq
        if not is_own:
            trajectories.state(
                store, task.id, task.started_at, project.redactor.json(_facts(story)), rank=rank
            )
        elif local and local.status == "active" != task.status:
            trajectories.state(store, task.id, task.completed_at or task.started_at, _ending(task))
        found = list(_chapter_events(story, foreign))
        taken = stories.taken_ids(store, [event.id for event in found], task.id, foreign=foreign)
        for event in [e for e in found if e.id not in taken] + _missing(store, story):
            event = project.redactor.event(event)
            event.trajectory, event.session, event.parents = task.id, "", []
            if foreign or event.source == FOREIGN_SOURCE:
                event.source = FOREIGN_SOURCE if foreign else ""
            store.append(events.event_record(event, rank))
        return store.last_seq - before
