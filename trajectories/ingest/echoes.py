"""Words that a hook and a transcript both report, under keys that differ.

That happens when a payload names no turn. Whichever comes second takes the id of the first.
"""

from __future__ import annotations

from trajectories.model import Event
from trajectories.parse.observations import Observation
from trajectories.store import events
from trajectories.store.log import Store
from trajectories.store.sessions import Session

_LOOKED_AT = 8


def _first_heard(store: Store, session: Session, event: Event, rank: int) -> str | None:
    """The same words, if only the other of the two has reported them."""
    recent = events.of_type(store, session.trajectory, event.type, _LOOKED_AT)
    same = [e.id for e in recent if (e.session, e.content) == (session.id, event.content)]
    records = store.records(same) if same else {}
    unpaired = [id for id in same if all(record.rank != rank for record in records[id])]
    # A hook speaks of the present, and a transcript is read from its start.
    return unpaired[-1 if event.source == "hook" else 0] if unpaired else None


def pair(store: Store, session: Session, seen: Observation) -> list[str]:
    """Give new events the ids under which they are stored already, and return those."""
    own = seen.events[0]
    if not session.hooked_at or own.kind or own.type in ("thinking", "usage"):
        return []
    if own.source == "hook" and not seen.loose:
        return []
    ids = {}
    for event in seen.events:
        # Pairs are remembered, so that an import finds them and a forgotten one stays away.
        key = f"echo:{event.id}"
        if first := store.local(key) or _first_heard(store, session, event, seen.rank):
            ids[event.id] = first
            store.set_local(key, first)
    for event in seen.events:
        event.id = ids.get(event.id, event.id)
        event.parents = [ids.get(id, id) for id in event.parents]
    return list(ids.values())
