"""The agent's own to-do list, put together from the calls that changed it."""

from __future__ import annotations

from trajectories.model import Json
from trajectories.store import events
from trajectories.store.log import Store

_MOST_CHANGES = 200
_OVER = ("completed", "deleted", "cancelled")


def unfinished(store: Store, trajectory: str) -> list[Json]:
    """Those in progress first. Each has `text`, and may have `status`."""
    clause = f"kind = 'todo' AND trajectory = ? {events.NEWEST_FIRST} LIMIT ?"
    items: dict[object, Json] = {}
    for call in reversed(events.select(store, clause, trajectory, _MOST_CHANGES)):
        if "/" in call.agent or call.outcome not in ("ok", "unknown"):
            continue
        if "todos" in call.raw:
            items = dict(enumerate(call.raw["todos"]))
        elif change := call.raw.get("todo"):
            # Each session numbers its tasks from one.
            key = (call.session, change.get("id") or call.id)
            items[key] = items.get(key, {}) | change
    left = [item for item in items.values() if item.get("text") and item.get("status") not in _OVER]
    return sorted(left, key=lambda item: item.get("status") != "in_progress")
