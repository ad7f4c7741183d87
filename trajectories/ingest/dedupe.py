"""A prompt or message that both an agent's client and another tool's store have is one event.

The two share no id, so they are paired by text and time. Whichever comes second takes the id of
the first. Pairs are remembered by id alone, so that a forgotten one cannot return as its twin.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from trajectories import times
from trajectories.model import Event
from trajectories.parse.relay_lines import fingerprint
from trajectories.store import events
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import decode, encode

MESSAGES = ("message_sent", "message_received")
_TYPES = ("prompt", *MESSAGES)
_OBSERVED = ("hook", "transcript")
#: A relay holds a message back until its recipient is idle.
_WINDOW = 30 * times.MINUTE
_IN_USE = "twins"


def _likeness(event: Event) -> tuple[str, str]:
    return event.session if event.type == "prompt" else "", fingerprint(event.content)


def _agree(one: Event, other: Event) -> bool:
    ends = ({each.raw.get(end) for each in (one, other)} - {None} for end in ("from", "to"))
    same_people = all(len(names) < 2 or "*" in names for names in ends)
    return same_people and abs(one.ts - other.ts) <= _WINDOW


def _paired(store: Store, some: list[Event]) -> dict[str, str]:
    keys = encode([f"twin:{event.id}" for event in some])
    rows = store.rows(f"SELECT key, value FROM local WHERE key {IN_LIST}", keys)
    return {key.removeprefix("twin:"): decode(value) for key, value in rows}


def _single(store: Store, near: list[Event], observed: bool) -> list[Event]:
    """Stored events of about that time which have no twin yet."""
    first, last = min(e.ts for e in near) - _WINDOW, max(e.ts for e in near) + _WINDOW
    found = events.select(
        store,
        f"""type {IN_LIST} AND ts BETWEEN ? AND ? AND (source {IN_LIST}) = ? AND trajectory IN
            (SELECT id FROM trajectory WHERE last_at >= ? AND NOT is_foreign)""",
        *(encode(_TYPES), first, last, encode(_OBSERVED), observed, first),
    )
    taken = _paired(store, found)
    return [event for event in found if event.id not in taken]


def pair(store: Store, incoming: Iterable[Event], *, observed: bool) -> set[str]:
    """Give events their twins' ids, and return the ids of the pairs that are new.

    `observed`: they come from hooks or transcripts, and not from another tool's store.
    """
    some = [event for event in incoming if event.type in _TYPES]
    if not some or (observed and not store.local(_IN_USE)):
        return set()
    store.set_local(_IN_USE, True)
    ids = _paired(store, some)
    stored = events.by_id(store, (event.id for event in some))
    strangers = [event for event in some if event.id not in ids and event.id not in stored]
    waiting = defaultdict(list)
    for event in _single(store, strangers, not observed) if strangers else ():
        waiting[_likeness(event)].append(event)
    options = [
        (abs(event.ts - twin.ts), event.id, twin.id)
        for event in strangers
        for twin in waiting.get(_likeness(event), ())
        if _agree(event, twin)
    ]
    new: set[str] = set()
    for _, id, twin_id in sorted(options):
        if id not in ids and twin_id not in new:
            ids[id] = twin_id
            new.add(twin_id)
            for each in (id, twin_id):
                store.set_local(f"twin:{each}", twin_id)
    for event in some:
        event.id = ids.get(event.id, event.id)
    return new
