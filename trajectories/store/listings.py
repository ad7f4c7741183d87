"""Queries across the whole record, for search and lessons."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from trajectories.model import FOREIGN_SOURCE, Event
from trajectories.store import events, trajectories
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import encode

_SINCE = f"type = ? AND trajectory {IN_LIST} AND ts >= ?"
_FIRST_DECISIONS = 100


def existing(store: Store, ids: Iterable[str]) -> list[str]:
    return store.column(f"SELECT id FROM trajectory WHERE id {IN_LIST}", encode(list(ids)))


def with_tag(store: Store, tag: str) -> list[str]:
    sql = """SELECT trajectory.id FROM trajectory, json_each(data, '$.tags')
        WHERE value = ? COLLATE NOCASE"""
    return store.column(sql, tag)


def touching(store: Store, path: str) -> list[str]:
    """The trajectories that touched a file or folder, or failing that, a path that ends so."""
    sql = "SELECT DISTINCT trajectory FROM touch JOIN event ON n = event WHERE "
    # "0" is the character after "/".
    found = store.column(sql + "path = ?1 OR path > ?1 || '/' AND path < ?1 || '0'", path)
    return found or store.column(sql + "substr(path, -length(?1)) = ?1", f"/{path}")


def was_touched(store: Store, path: str) -> bool:
    return bool(store.value("SELECT 1 FROM touch WHERE path = ? LIMIT 1", path))


def has_type(store: Store, type: str) -> bool:
    return bool(store.value("SELECT 1 FROM event WHERE type = ?", type))


def ids_of_kinds(store: Store, kinds: Iterable[str]) -> list[str]:
    return store.column(f"SELECT id FROM event WHERE kind {IN_LIST}", encode(list(kinds)))


def last_event_id(store: Store, trajectory: str) -> str:
    sql = f"SELECT id FROM event WHERE trajectory = ? AND type != 'usage' {events.NEWEST_FIRST}"
    return store.value(f"{sql} LIMIT 1", trajectory) or ""


def event_times(store: Store, trajectory: str, since: int) -> list[int]:
    sql = "SELECT ts FROM event WHERE trajectory = ? AND ts >= ? ORDER BY ts"
    return store.column(sql, trajectory, since)


def events_since(store: Store, type: str, ids: list[str], since: int) -> list[Event]:
    """These trajectories' events of one type, oldest first."""
    return events.select(store, f"{_SINCE} {events.OLDEST_FIRST}", type, encode(ids), since)


def milliseconds_by_kind(store: Store, type: str, ids: list[str], since: int) -> dict[str, int]:
    """How long these trajectories' calls took."""
    sql = f"SELECT kind, total(json_extract(rest, '$.raw.durationMs')) FROM event WHERE {_SINCE}"
    rows = store.rows(f"{sql} GROUP BY kind", type, encode(ids), since)
    return {kind: int(total) for kind, total in rows}


def decision_texts(store: Store, until: int) -> Iterator[tuple[str, str]]:
    """The id and words of the project's own decisions, newest first, in growing batches."""
    oldest = """SELECT min(ts) FROM (SELECT ts FROM event WHERE type = 'decision' AND ts <= ?
                ORDER BY ts DESC LIMIT ?)"""
    details = """SELECT group_concat(atom, char(10)) FROM json_tree(rest, '$.raw')
                 WHERE key IN ('reasoning', 'option', 'reason', 'key')"""
    sql = f"""SELECT id, content || char(10) || coalesce(({details}), '') FROM event
        WHERE type = 'decision' AND ts BETWEEN ? AND ? AND source != ? {events.NEWEST_FIRST}"""
    size = _FIRST_DECISIONS
    while (since := store.value(oldest, until, size)) is not None:
        yield from store.rows(sql, since, until, FOREIGN_SOURCE)
        until, size = since - 1, size * 8


def record_id(store: Store, seq: int) -> str | None:
    id: str | None = store.value("SELECT id FROM record WHERE seq = ?", seq)
    return id


def changed_keys(store: Store, after: int, through: int) -> list[str]:
    """The keys of everything that a stretch of the log changed."""
    sql = "SELECT key, kind FROM record WHERE seq > ? AND seq <= ? ORDER BY seq"
    kinds = dict(store.rows(sql, after, through))
    tasks = [key for key, kind in kinds.items() if kind == "trajectory"]
    # A merge moves events without any record of theirs.
    holders = [events.surviving(store, id) for id in trajectories.merged_among(store, tasks)]
    return list(dict.fromkeys([*kinds, *events.ids_in(store, holders)]))


def events_to_mine(store: Store, after: int, through: int) -> list[tuple[int, str]]:
    """The positions and ids of events that may hold a lesson. Other machines mine their own."""
    sql = """SELECT seq, key FROM record CROSS JOIN event ON event.id = key
        WHERE seq > ? AND seq <= ? AND record.kind = 'event' AND origin = ? AND rank > 0
        AND type IN ('prompt', 'retrospective', 'decision', 'lesson', 'fix') ORDER BY seq"""
    return store.rows(sql, after, through, store.origin)


def parents_by_key(store: Store, kind: str) -> list[tuple[str, list[str]]]:
    rows = store.rows("SELECT key, parents FROM record WHERE kind = ?", kind)
    return [(key, parents.split()) for key, parents in rows]
