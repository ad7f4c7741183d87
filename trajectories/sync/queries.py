"""Queries on the table `synced`, which has the `seq` of each record that the server holds."""

from __future__ import annotations

from collections.abc import Collection

from trajectories.model import STORY_TYPES
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import Record, encode

#: The plus keeps SQLite from starting its search from this table.
_SYNCED = "+seq IN (SELECT seq FROM synced)"


def mark_sent(store: Store, records: list[Record]) -> None:
    places = encode([record.seq for record in records])
    store.execute("INSERT OR IGNORE INTO synced SELECT value FROM json_each(?)", places)


def mark_received(store: Store, after: int) -> None:
    store.execute("INSERT OR IGNORE INTO synced SELECT seq FROM record WHERE seq > ?", after)


def unmark_all(store: Store) -> None:
    store.execute("DELETE FROM synced")


def on_server(store: Store, keys: list[str]) -> set[int]:
    """The `seq` of each record of these keys that the server holds."""
    sql = f"SELECT seq FROM record WHERE key {IN_LIST} AND {_SYNCED}"
    return set(store.column(sql, encode(keys)))


def new_keys(store: Store, after: int, until: int, audiences: Collection[str]) -> dict[str, str]:
    """The kind of each key in a range of the log that is unsent, or is a trajectory's."""
    sql = f"""SELECT key, kind FROM record WHERE seq > ? AND seq <= ? AND audience {IN_LIST}
              AND (kind = 'trajectory' OR NOT {_SYNCED})"""
    return dict(store.rows(sql, after, until, encode(audiences)))


def unsent_events(store: Store, trajectory: str, until: int, *, story_only: bool) -> list[str]:
    sql = f"""SELECT id FROM event WHERE trajectory = ? AND +n <= ?
              AND EXISTS (SELECT 1 FROM record WHERE key = event.id AND NOT {_SYNCED})"""
    if story_only:
        return store.column(f"{sql} AND type {IN_LIST}", trajectory, until, encode(STORY_TYPES))
    return store.column(sql, trajectory, until)
