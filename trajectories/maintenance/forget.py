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
from trajectories.maintenance import repeats
from trajectories.model import Event, Rank, short_hash
from trajectories.project import Project
from trajectories.store import events, sessions, upkeep
from trajectories.store.log import Store
from trajectories.store.record import Audience, new_record
from trajectories.store.trajectories import with_merged
from trajectories.story import story_import
from trajectories.sync.membership import membership
from trajectories.sync.queries import on_server
from trajectories.team.projection import message_id
from trajectories.text import one_line

_CALLS_AT_ONCE = 10
_ON_SERVER = "the sync server's backups, and the server and other machines until they sync"
_WITH_AUTHOR = "the original and whatever it was shared with: run `forget` where it was recorded"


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
    #: Events that stay, and may repeat a part of it.
    similar: list[str] = []
    #: It is a copy of work that was recorded elsewhere, and only this copy goes.
    local: bool = False

    @property
    def id(self) -> str:
        return self.subject.partition(" ")[2]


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


def _commits_made(store: Store, call: Event) -> list[str]:
    """Their subjects are the call's words, and may title the work."""
    if call.kind != "commit":
        return []
    (call,) = events.with_excerpts(store, [call])
    shas, text = tuple(call.as_call.get("commits", ())), " ".join(call.excerpt.values())
    return [
        commit.id
        for commit in events.of_type(store, call.trajectory, "commit")
        if commit.as_commit.get("sha", "").startswith(shas)
        or (commit.ts >= call.ts and commit.content.removesuffix("…") in text)
    ]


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


def _of_event(store: Store, event: Event) -> Erasure:
    found = repeats.find(store, event)
    ids = [event.id, *_command_behind(store, event), *_commits_made(store, event), *found.whole]
    return Erasure(subject=f"event {event.id}", events=ids, similar=found.possible)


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
        erasure = _of_event(store, event)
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
    erasure.similar = [id for id in erasure.similar if id not in erasure.events]
    erasure.local = not _is_own(store, erasure)
    return erasure


def _is_own(store: Store, erasure: Erasure) -> bool:
    """Whether this machine recorded it first. Only then is it erased for the team too."""
    origins = upkeep.own_origins(store)
    keys = erasure.events if erasure.sessions else [erasure.id]
    records = [each for found in store.records(keys).values() for each in found]
    first = min(records, key=lambda each: each.seq, default=None)
    if first is None:
        return True
    if first.rank == Rank.FOREIGN or first.origin not in origins:
        return False
    # An import logs a story as if it were made here.
    stated = store.records([first.trajectory])[first.trajectory]
    if not first.session and any(map(story_import.is_imported, stated)):
        is_sent = bool(on_server(store, [first.key]))
        return is_sent and all(each.origin in origins for each in stated)
    return True


def _write_tombstone(project: Project, erasure: Erasure) -> None:
    """Appending a tombstone deletes the records that it names."""
    ids = [*erasure.trajectories, *erasure.sessions, *erasure.events, *erasure.lessons]
    audience: Audience = "private" if erasure.local else "story"
    key = f"tombstone:{short_hash(audience, *ids)}"
    project.store.append(new_record("tombstone", key, project.now(), ids, audience=audience))


def erase(project: Project, erasure: Erasure) -> Erasure:
    """Carry out what `covered` gave, and add the copies that remain."""
    store = project.store
    with store.transaction():
        owners = events.owners(store, erasure.events).values()
        involved = sessions.by_id(store, [session for _, session, _ in owners])
        if erasure.trajectories:
            # A branch is often named after its task. The next hook sends it again.
            sessions.clear_branch(store, [session.id for session in involved])
        _write_tombstone(project, erasure)
    transcripts = [path for each in involved for path in each.cursors]
    if erasure.local:
        erasure.elsewhere.append(_WITH_AUTHOR)
    elif membership(store).name:
        erasure.elsewhere.append(_ON_SERVER)
    erasure.elsewhere += [
        *(f"the agent's transcript {path}" for path in transcripts if os.path.exists(path)),
        *scrub(project, in_repository=True),
        "any export or published comment that you made",
        "every earlier backup, which still holds the text: delete it, and make a new one",
    ]
    return erasure


def check_whole(erasure: Erasure, typed: str) -> None:
    """Where nobody confirms, a prefix or an issue's key might name the wrong thing."""
    if typed.strip().lower() != erasure.id.lower():
        raise BadInput(
            f"Nothing was erased: {typed[:80]!r} is not a whole id. "
            f"If you mean {erasure.subject}, give that id."
        )


def forget(project: Project, ref: str = "", *, session: str = "") -> Erasure:
    """Erase for good, by a whole id: neither a transcript, an import nor a sync brings it back."""
    erasure = covered(project, ref, session=session)
    check_whole(erasure, ref or session)
    return erase(project, erasure)
