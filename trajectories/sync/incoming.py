"""Records from the server into the store."""

from __future__ import annotations

import copy

from trajectories.errors import StoreError
from trajectories.store import events, trajectories
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import Record, decode, encode
from trajectories.store.upkeep import drop_foreign_copy
from trajectories.sync import checking


def _append(store: Store, records: list[Record]) -> int:
    """Returns how many a projection could not take. Each costs only itself."""
    try:
        with store.transaction():
            # Appending gives a record its place here, which a second try must not find on it.
            store.append(*map(copy.copy, records))
    except StoreError:
        raise
    except Exception:
        half = len(records) // 2
        return _append(store, records[:half]) + _append(store, records[half:]) if half else 1
    return 0


def _retold(store: Store, records: list[Record]) -> set[str]:
    """The trajectories whose stories these may change. Ask before storing them."""
    buried = [id for each in records if each.kind == "tombstone" for id in decode(each.body)]
    touched = encode([*buried, *(each.key for each in records)])
    owners = store.column(f"SELECT DISTINCT trajectory FROM event WHERE id {IN_LIST}", touched)
    return {*owners, *(each.trajectory for each in records)} - {""}


def _open_circles(store: Store, arrived: str, now: int) -> None:
    """Two machines can merge each of two trajectories into the other. One of them must remain."""
    sql = f"SELECT id FROM trajectory WHERE id {IN_LIST} AND +merged_into != ''"
    survivors = {events.surviving(store, id) for id in store.column(sql, arrived)}
    for id in store.column(sql, encode(survivors)):
        trajectories.restate(store, id, now, {"merged_into": ""})


def take(store: Store, fetched: list[Record], now: int) -> tuple[set[str], int]:
    """In the caller's transaction. Returns the trajectories changed, and how many were refused."""
    records = list(filter(checking.accept, fetched))
    changed, before = _retold(store, records), store.last_seq
    # A story that came in the repository's files gives way to the record that it was told from.
    arrived = encode([each.key for each in records if each.kind == "trajectory"])
    for id in store.column(f"SELECT id FROM trajectory WHERE id {IN_LIST} AND is_foreign", arrived):
        drop_foreign_copy(store, id)
    refused = len(fetched) - len(records) + _append(store, records)
    store.execute("INSERT OR IGNORE INTO synced SELECT seq FROM record WHERE seq > ?", before)
    _open_circles(store, arrived, now)
    return changed, refused
