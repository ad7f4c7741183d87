"""Erasing a trajectory, a session or an event from every file that we own."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from trajectories import features, lookup, times
from trajectories.errors import BadInput, NotFound, StoreError
from trajectories.ingest import rejects
from trajectories.lessons.model import is_lesson
from trajectories.lessons.reading import View
from trajectories.lessons.reduce import records_of
from trajectories.model import Event, short_hash
from trajectories.project import Project
from trajectories.store import events, sessions
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import decode, encode, new_record
from trajectories.store.salvage import DAMAGED
from trajectories.story import story_files
from trajectories.team.projection import message_id
from trajectories.text import one_line

_CALLS_AT_ONCE = 10


class Erasure(Struct, kw_only=True):
    """What a `forget` covers."""

    #: In words.
    subject: str
    trajectories: list[str] = []
    sessions: list[str] = []
    events: list[str] = []
    lessons: list[str] = []
    #: Once it is done: copies that are not ours to erase.
    elsewhere: list[str] = []


def _with_derived(store: Store, ids: Iterable[str]) -> list[str]:
    """These events, and every one that repeats their text, however indirectly."""
    children: dict[str, list[str]] = {}
    for id, rest in store.execute("""SELECT id, rest FROM event WHERE rest LIKE '%"parents":%'"""):
        for parent in decode(rest).get("parents", ()):
            children.setdefault(parent, []).append(id)
    found = dict.fromkeys(ids)
    waiting = list(found)
    while waiting:
        fresh = [child for child in children.get(waiting.pop(), ()) if child not in found]
        found |= dict.fromkeys(fresh)
        waiting += fresh
    return list(found)


def _command_behind(store: Store, event: Event) -> list[str]:
    """The call with which an agent recorded a note or the like, whose input repeats it."""
    if event.source not in ("manual", "mcp") or not event.session:
        return []
    clause = f"""trajectory = ? AND ts <= ? AND session = ? AND kind != ''
                 {events.NEWEST_FIRST} LIMIT {_CALLS_AT_ONCE}"""
    # A hook that is told no duration times its call by its end.
    until = event.ts + times.SECOND
    calls = events.select(store, clause, event.trajectory, until, event.session)
    start = one_line(event.raw.get("question", event.content)).split(" ")[:3]
    for call in events.with_excerpts(store, calls):
        said = f"{call.content} {call.excerpt.get('input', '')}"
        if all(word in said for word in ("trajectory", *start)):
            return [call.id]
    return []


def _with_merged(store: Store, trajectory: str) -> list[str]:
    merged = store.column("SELECT id FROM trajectory WHERE merged_into != ''")
    return [trajectory, *(id for id in merged if events.surviving(store, id) == trajectory != id)]


def _session_ids(store: Store, typed: str) -> list[str]:
    sql = """SELECT id FROM session WHERE substr(id, 1, ?1) = ?2
             UNION SELECT session FROM event WHERE substr(session, 1, ?1) = ?2"""
    ids = store.column(sql, len(typed), typed) if typed else []
    return [typed] if typed in ids else ids


def _of_session(store: Store, typed: str) -> Erasure:
    ids = _session_ids(store, typed)
    if len(ids) != 1:
        problem = "More than one session matches" if ids else "No session matches"
        raise NotFound(f"{problem} {typed[:80]!r}. See `trajectory show --json`.")
    own = store.column("SELECT id FROM event WHERE session = ?", ids[0])
    emptied = store.column(
        """SELECT id FROM trajectory WHERE NOT named
           AND id IN (SELECT trajectory FROM event WHERE session = ?1) AND NOT EXISTS
               (SELECT 1 FROM event WHERE event.trajectory = trajectory.id AND session != ?1)""",
        ids[0],
    )
    trajectories = [id for each in emptied for id in _with_merged(store, each)]
    return Erasure(subject=f"session {ids[0]}", trajectories=trajectories, sessions=ids, events=own)


def _of_lesson(project: Project, ref: str) -> Erasure:
    """With the markers that say nothing else. Other events that said it are only named."""
    view = View(project)
    it = view.find(ref)
    copies = view.paired(it.id, "duplicate")
    said = [
        each for _, each in records_of(project.store, it.id).supports if each.text and each.event
    ]
    return Erasure(
        subject=f"lesson {it.id}",
        lessons=[it.id],
        events=[each.event for each in said if each.source == "marker"],
        elsewhere=[
            *dict.fromkeys(f"the event {each.event}" for each in said if each.source != "marker"),
            *(f"the similar lesson {id}" for id in copies),
        ],
    )


def covered(project: Project, ref: str = "", *, session: str = "") -> Erasure:
    """What forgetting a trajectory, an event, a lesson or a session would erase."""
    store = project.store
    if bool(ref.strip()) == bool(session.strip()):
        raise BadInput("Name one trajectory, event or session to forget. There is no default.")
    if session:
        erasure = _of_session(store, session.strip())
    elif is_lesson(ref):
        erasure = _of_lesson(project, ref)
    elif event := lookup.find_event(project, ref):
        ids = [event.id, *_command_behind(store, event)]
        erasure = Erasure(subject=f"event {event.id}", events=ids)
    elif sent := message_id(store, ref):
        erasure = Erasure(subject=f"message {sent}", events=[sent])
    elif ref.strip() in _session_ids(store, ref.strip()):
        erasure = _of_session(store, ref.strip())
    else:
        it = lookup.find(project, ref)
        erasure = Erasure(
            subject=f"trajectory {it.id}",
            trajectories=_with_merged(store, it.id),
            events=store.column("SELECT id FROM event WHERE trajectory = ?", it.id),
        )
    erasure.events = _with_derived(store, erasure.events)
    return erasure


def write_tombstone(project: Project, ids: list[str]) -> None:
    """Log that these are forgotten, which deletes their records. `scrub` must follow."""
    key = f"tombstone:{short_hash(*ids)}"
    project.store.append(new_record("tombstone", key, project.now(), ids, audience="story"))


def scrub(project: Project) -> list[str]:
    """Take what was forgotten out of the files themselves. Returns the copies out of reach."""
    store = project.store
    elsewhere = [line for feature in features.every() for line in feature.scrub(project)]
    shutil.rmtree(rejects.folder(project.home), ignore_errors=True)
    with store.transaction():
        store.execute("DELETE FROM local WHERE key GLOB 'request:*'")
        store.execute("DELETE FROM session WHERE id IN (SELECT id FROM tombstone)")
        stories = store.column("SELECT substr(key, 9) FROM local WHERE key GLOB 'written:*'")
    for trajectory in store.forgotten(stories):
        for path in story_files.written(project, trajectory):
            with suppress(OSError):
                path.unlink()
            elsewhere.append(f"git's history of {path}, if it was committed")
    store.execute("VACUUM")
    if store.value("PRAGMA wal_checkpoint(TRUNCATE)"):
        raise StoreError(
            f"It is forgotten, but another program is reading {store.path}, whose journal still "
            "holds the text. Close it, and run any command."
        )
    store.set_local("unscrubbed", None)
    return elsewhere + [str(path) for path in project.folder.glob(f"*{DAMAGED}*")]


def forget(project: Project, ref: str = "", *, session: str = "") -> Erasure:
    """Erase for good: neither a transcript, an import nor a sync brings it back."""
    store = project.store
    with store.transaction():
        erasure = covered(project, ref, session=session)
        owners = store.rows(
            f"SELECT DISTINCT trajectory, session FROM event WHERE id {IN_LIST}",
            encode(erasure.events),
        )
        involved = sessions.by_id(store, [id for _, id in owners])
        if erasure.trajectories:
            # A branch is often named after its task. The next hook says it again.
            sessions.clear_branch(store, [each.id for each in involved])
        write_tombstone(
            project, [*erasure.trajectories, *erasure.sessions, *erasure.events, *erasure.lessons]
        )
    changed = {trajectory for trajectory, _ in owners} - set(erasure.trajectories)
    story_files.refresh(project, changed)
    transcripts = [path for each in involved for path in each.cursors]
    erasure.elsewhere += [
        *(f"the agent's transcript {path}" for path in transcripts if os.path.exists(path)),
        *(
            f"git's history of {path}, if it was committed"
            for trajectory in changed
            for path in story_files.written(project, trajectory)
        ),
        *scrub(project),
        "any export, backup or published comment that you made",
    ]
    return erasure
