"""Recognising one prompt, reply or message that two sources report under different ids.

Whichever report comes second takes the id of the first. Pairs are stored by id alone, so that an
import finds them and a forgotten event cannot return as its duplicate.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from trajectories import times
from trajectories.model import Event
from trajectories.parse.observations import Observation
from trajectories.parse.relay_lines import fingerprint
from trajectories.store import events, recent
from trajectories.store.log import Store
from trajectories.store.sessions import Session

MESSAGES = ("message_sent", "message_received")
_TYPES = ("prompt", *MESSAGES)
#: A relay holds a message back until its recipient is idle.
_WINDOW = 30 * times.MINUTE
#: Keys in `local`: whether another tool's store was ever read, and the prefixes of pairs.
_HAS_OTHER_SOURCES, _SOURCE_PAIR, _HOOK_PAIR = "twins", "twin:", "echo:"
_RECENT_EVENTS = 8


def _match_key(event: Event) -> tuple[str, str]:
    return event.session if event.type == "prompt" else "", fingerprint(event.content)


def _may_be_same(one: Event, other: Event) -> bool:
    for end in ("from", "to"):
        names = {one.as_message.get(end), other.as_message.get(end)} - {None}
        if len(names) > 1 and "*" not in names:
            return False
    return abs(one.ts - other.ts) <= _WINDOW


def _unpaired_near(store: Store, near: list[Event], observed: bool) -> list[Event]:
    start, end = min(e.ts for e in near) - _WINDOW, max(e.ts for e in near) + _WINDOW
    found = recent.between(store, _TYPES, start, end, observed=observed)
    paired = recent.local_values(store, _SOURCE_PAIR, [event.id for event in found])
    return [event for event in found if event.id not in paired]


def across_sources(store: Store, incoming: Iterable[Event], *, observed: bool) -> set[str]:
    """Pair a client's events with another tool's by text and time. Returns the new pairs' ids.

    `observed`: they come from hooks or transcripts, and not from another tool's store.
    """
    candidates = [event for event in incoming if event.type in _TYPES]
    if not candidates or (observed and not store.local(_HAS_OTHER_SOURCES)):
        return set()
    store.set_local(_HAS_OTHER_SOURCES, True)
    ids = recent.local_values(store, _SOURCE_PAIR, [event.id for event in candidates])
    stored = events.by_id(store, (event.id for event in candidates))
    unseen = [event for event in candidates if event.id not in ids and event.id not in stored]
    unpaired = defaultdict(list)
    for event in _unpaired_near(store, unseen, not observed) if unseen else ():
        unpaired[_match_key(event)].append(event)
    options = [
        (abs(event.ts - first.ts), event.id, first.id)
        for event in unseen
        for first in unpaired.get(_match_key(event), ())
        if _may_be_same(event, first)
    ]
    new: set[str] = set()
    for _, id, first_id in sorted(options):
        if id not in ids and first_id not in new:
            ids[id] = first_id
            new.add(first_id)
            for each in (id, first_id):
                store.set_local(_SOURCE_PAIR + each, first_id)
    for event in candidates:
        event.id = ids.get(event.id, event.id)
    return new


def _first_report(store: Store, session: Session, event: Event, rank: int) -> str | None:
    """The id of an event with the same text, which only the other source has reported."""
    latest = events.of_type(store, session.trajectory, event.type, _RECENT_EVENTS)
    same = [e.id for e in latest if (e.session, e.content) == (session.id, event.content)]
    records = store.records(same) if same else {}
    unpaired = [id for id in same if all(record.rank != rank for record in records[id])]
    # A hook reports the latest one, and a transcript is read from its start.
    return unpaired[-1 if event.source == "hook" else 0] if unpaired else None


def hook_and_transcript(store: Store, session: Session, seen: Observation) -> list[str]:
    """Pair the two reports of text whose hook payload names no turn. Returns the stored ids."""
    own = seen.events[0]
    if not session.hooked_at or own.kind or own.type in ("thinking", "usage"):
        return []
    if own.source == "hook" and not seen.loose:
        return []
    ids = {}
    for event in seen.events:
        key = _HOOK_PAIR + event.id
        if first := store.local(key) or _first_report(store, session, event, seen.rank):
            ids[event.id] = first
            store.set_local(key, first)
    for event in seen.events:
        event.id = ids.get(event.id, event.id)
        event.parents = [ids.get(id, id) for id in event.parents]
    return list(ids.values())
