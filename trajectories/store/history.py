"""Queries for what came before: the brief, hints, `why` and sync."""

from __future__ import annotations

from typing import NamedTuple

from trajectories.model import FOREIGN_SOURCE, Event
from trajectories.store import events
from trajectories.store.events import NEWEST_FIRST
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import encode


def todo_calls(store: Store, trajectory: str, limit: int) -> list[Event]:
    """The last calls that changed the agent's to-do list, oldest first."""
    clause = f"kind = 'todo' AND trajectory = ? {NEWEST_FIRST} LIMIT ?"
    return events.select(store, clause, trajectory, limit)[::-1]


class Change(NamedTuple):
    """A session's last change to a file."""

    path: str
    session: str
    ts: int
    n: int


def changes_by(store: Store, sessions: list[str], paths: list[str], since: int) -> list[Change]:
    """Newest first. It starts from recent changes, which are fewer than a busy file's events."""
    sql = f"""SELECT path, change.session, change.ts, max(change.n) AS last FROM trajectory
              CROSS JOIN event AS recent ON recent.trajectory = trajectory.id
                  AND recent.type = 'file_change' AND recent.ts >= ?
              CROSS JOIN touch ON touch.event = recent.n AND +path {IN_LIST}
              CROSS JOIN event AS change ON change.n = touch.event AND change.session {IN_LIST}
              WHERE last_at >= ? GROUP BY path, change.session ORDER BY last DESC"""
    return [Change(*row) for row in store.rows(sql, since, encode(paths), encode(sessions), since)]


def is_committed(store: Store, change: Change) -> bool:
    sql = """SELECT 1 FROM touch CROSS JOIN event ON n = touch.event
             WHERE path = ? AND touch.event > ? AND type = 'commit' LIMIT 1"""
    return bool(store.value(sql, change.path, change.n))


def decisions_of_changers(store: Store, path: str, excluded: str, limit: int) -> list[Event]:
    """The latest decisions of the trajectories that last changed a file, but for one of them."""
    changers = """SELECT trajectory FROM touch CROSS JOIN event ON n = touch.event
                  WHERE path = ? AND type = 'file_change' ORDER BY touch.event DESC LIMIT 20"""
    # In the order of the index, so that SQLite leaves each trajectory at its first older one.
    among = f"""SELECT n FROM event WHERE type = 'decision' AND trajectory IN ({changers})
                AND trajectory != ? AND source != ? ORDER BY ts DESC, n DESC LIMIT ?"""
    clause = f"n IN ({among}) {NEWEST_FIRST}"
    return events.select(store, clause, path, excluded, FOREIGN_SOURCE, limit)


def touching(store: Store, paths: list[str], types: tuple[str, ...], until: int) -> list[Event]:
    """The latest events of some types that name any of the first 50 files, newest first."""
    sql = f"""SELECT n FROM touch CROSS JOIN event ON n = touch.event WHERE path = ?
              AND type {IN_LIST} AND ts <= ? AND kind NOT IN ('read', 'search')
              ORDER BY touch.event DESC LIMIT ?"""
    paths = paths[:50]
    per_path = max(300 // max(len(paths), 1), 20)
    numbers = {n for path in paths for n in store.column(sql, path, encode(types), until, per_path)}
    return events.select(store, f"n {IN_LIST} {NEWEST_FIRST}", encode(numbers))


def calls_touching(store: Store, trajectory: str, paths: list[str], until: int) -> list[Event]:
    """One trajectory's latest calls that name any of these files, less the reads. Newest first."""
    among = f"""SELECT n FROM event CROSS JOIN touch ON touch.event = n WHERE type = 'tool_call'
                AND trajectory = ? AND ts <= ? AND +path {IN_LIST}"""
    clause = f"n IN ({among}) AND kind NOT IN ('read', 'search') {NEWEST_FIRST} LIMIT 300"
    return events.select(store, clause, trajectory, until, encode(paths))


def last_changes(store: Store, paths: list[str]) -> list[Event]:
    """Each trajectory's last change to any of these files, however old. Newest first."""
    last = f"""SELECT max(n) FROM touch CROSS JOIN event ON n = touch.event WHERE path {IN_LIST}
               AND type IN ('file_change', 'commit') GROUP BY trajectory"""
    return events.select(store, f"n IN ({last}) {NEWEST_FIRST}", encode(paths))


def commits_touching(store: Store, paths: list[str], until: int, limit: int) -> list[Event]:
    """Newest first. It starts from the commits, which are far fewer than a busy file's events."""
    among = f"""SELECT DISTINCT n FROM event CROSS JOIN touch ON touch.event = n
                WHERE type = 'commit' AND ts <= ? AND +path {IN_LIST} ORDER BY n DESC LIMIT ?"""
    return events.select(store, f"n IN ({among}) {NEWEST_FIRST}", until, encode(paths), limit)


def foreign_among(store: Store, ids: list[str]) -> list[str]:
    return store.column(f"SELECT id FROM trajectory WHERE id {IN_LIST} AND is_foreign", encode(ids))
