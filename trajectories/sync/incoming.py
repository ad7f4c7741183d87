"""Records from the server into the store."""

from __future__ import annotations

import copy

from trajectories.errors import StoreError
from trajectories.store import events, history, trajectories
from trajectories.store.log import Store
from trajectories.store.record import Record, decode
from trajectories.store.upkeep import drop_foreign_copy
from trajectories.sync import checking, queries


def _append(store: Store, records: list[Record]) -> int:
    """Returns how many a projection could not take. The others are still stored."""
    try:
        with store.transaction():
            # Appending sets a record's `seq`, which a second try must not find on it.
            store.append(*map(copy.copy, records))
    except StoreError:
        raise
    except Exception:
        half = len(records) // 2
        return _append(store, records[:half]) + _append(store, records[half:]) if half else 1
    return 0


def _changed_stories(store: Store, records: list[Record]) -> set[str]:
    """The trajectories whose stories these may change. Ask before storing them."""
    erased = [id for each in records if each.kind == "tombstone" for id in decode(each.body)]
    owners = events.owners(store, [*erased, *(each.key for each in records)])
    return {*(owner[0] for owner in owners.values()), *(each.trajectory for each in records)} - {""}


def _break_merge_cycles(store: Store, arrived: list[str], now: int) -> None:
    """Two machines can merge each of two trajectories into the other. One of them must remain."""
    survivors = {events.surviving(store, id) for id in trajectories.merged_among(store, arrived)}
    for id in trajectories.merged_among(store, survivors):
        trajectories.restate(store, id, now, {"merged_into": ""})


def take(store: Store, fetched: list[Record], now: int) -> tuple[set[str], int]:
    """In the caller's transaction. Returns the trajectories changed, and how many were refused."""
    records = list(filter(checking.accept, fetched))
    changed, before = _changed_stories(store, records), store.last_seq
    # The records of a trajectory replace the copy that was read from its story file.
    arrived = [each.key for each in records if each.kind == "trajectory"]
    for id in history.foreign_among(store, arrived):
        drop_foreign_copy(store, id)
    refused = len(fetched) - len(records) + _append(store, records)
    queries.mark_received(store, before)
    _break_merge_cycles(store, arrived, now)
    return changed, refused
