"""Erasing a trajectory, a session or an event from every file that we own."""

from __future__ import annotations

import os

from msgspec import Struct

from trajectories import lookup, times
from trajectories.app.scrub import scrub
from trajectories.errors import BadInput, NotFound
from trajectories.lessons.model import is_lesson
from trajectories.lessons.reading import View
from trajectories.lessons.reduce import records_of
from trajectories.model import Event, short_hash
from trajectories.project import Project
from trajectories.store import events, sessions, upkeep
from trajectories.store.log import Store
from trajectories.store.record import new_record
from trajectories.store.trajectories import with_merged
from trajectories.story import story_files
from trajectories.team.projection import message_id
from trajectories.text import one_line

_CALLS_AT_ONCE = 10


class Erasure(Struct, kw_only=True):
    """What a `forget` covers."""

    #: For the user, such as "session 3f1a".
    subject: str
    trajectories: list[str] = []
    sessions: list[str] = []
    events: list[str] = []
    lessons: list[str] = []
    #: Once it is done: copies that are not ours to erase.
    elsewhere: list[str] = []


def _command_behind(store: Store, event: Event) -> list[str]:
    """The call with which an agent recorded a note or the like, whose input repeats it."""
    if event.source not in ("manual", "mcp") or not event.session:
        return []
    # A call with no reported duration is timed by its end.
    until = event.ts + times.SECOND
    calls = upkeep.latest_calls(store, event.trajectory, event.session, until, _CALLS_AT_ONCE)
    start = one_line(event.as_decision.get("question", event.content)).split(" ")[:3]
    for call in events.with_excerpts(store, calls):
        text = f"{call.content} {call.excerpt.get('input', '')}"
        if all(word in text for word in ("trajectory", *start)):
            return [call.id]
    return []


def _session_ids(store: Store, typed: str) -> list[str]:
    ids = upkeep.sessions_starting_with(store, typed) if typed else []
    return [typed] if typed in ids else ids


def _of_session(store: Store, typed: str) -> Erasure:
    ids = _session_ids(store, typed)
    if len(ids) != 1:
        problem = "More than one session matches" if ids else "No session matches"
        raise NotFound(f"{problem} {typed[:80]!r}. See `trajectory show --json`.")
    own = upkeep.session_event_ids(store, ids[0])
    emptied = upkeep.unnamed_with_only(store, ids[0])
    trajectories = [id for each in emptied for id in with_merged(store, each)]
    return Erasure(subject=f"session {ids[0]}", trajectories=trajectories, sessions=ids, events=own)


def _of_lesson(project: Project, ref: str) -> Erasure:
    """With the markers that say nothing else. Other events that said it are only named."""
    view = View(project)
    lesson = view.find(ref)
    copies = view.paired(lesson.id, "duplicate")
    sources = [
        each
        for _, each in records_of(project.store, lesson.id).supports
        if each.text and each.event
    ]
    return Erasure(
        subject=f"lesson {lesson.id}",
        lessons=[lesson.id],
        events=[each.event for each in sources if each.source == "marker"],
        elsewhere=[
            *dict.fromkeys(
                f"the event {each.event}" for each in sources if each.source != "marker"
            ),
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
        id = lookup.find(project, ref).id
        erasure = Erasure(
            subject=f"trajectory {id}",
            trajectories=list(with_merged(store, id)),
            events=events.ids_in(store, [id]),
        )
    erasure.events = upkeep.with_derived(store, erasure.events)
    return erasure


def forget(project: Project, ref: str = "", *, session: str = "") -> Erasure:
    """Erase for good: neither a transcript, an import nor a sync brings it back."""
    store = project.store
    with store.transaction():
        erasure = covered(project, ref, session=session)
        owners = events.owners(store, erasure.events).values()
        involved = sessions.by_id(store, [session for _, session, _ in owners])
        if erasure.trajectories:
            # A branch is often named after its task. The next hook sends it again.
            sessions.clear_branch(store, [session.id for session in involved])
        # Appending a tombstone deletes the records that it names.
        ids = [*erasure.trajectories, *erasure.sessions, *erasure.events, *erasure.lessons]
        key = f"tombstone:{short_hash(*ids)}"
        store.append(new_record("tombstone", key, project.now(), ids, audience="story"))
    changed = {trajectory for trajectory, _, _ in owners} - set(erasure.trajectories)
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
