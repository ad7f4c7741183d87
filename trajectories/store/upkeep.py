"""Queries for importing, forgetting and checking a store."""

from __future__ import annotations

import sqlite3
import sys
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from trajectories.errors import StoreError
from trajectories.model import KINDS_WITH_PROSE, STORY_TYPES, Event
from trajectories.store import events
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import decode, encode
from trajectories.store.trajectories import OWN, UNTITLED

_COPIED_AT_ONCE = 2000


def own_trajectory_count(store: Store) -> int:
    return int(store.value(f"SELECT count(*) FROM trajectory WHERE {OWN}"))


def active_starts(store: Store) -> dict[str, int]:
    """When each active trajectory started, by its id."""
    sql = f"SELECT id, started_at FROM trajectory WHERE status = 'active' AND {OWN}"
    return dict(store.rows(sql))


def untitled(store: Store) -> list[tuple[str, int, str | None]]:
    """The id, start and first agent of each trajectory that has no title."""
    sql = f"""SELECT id, started_at,
                  (SELECT agent FROM event WHERE trajectory = trajectory.id AND +type != 'chapter'
                   {events.OLDEST_FIRST} LIMIT 1)
              FROM trajectory WHERE title = ? AND {OWN}"""
    return store.rows(sql, UNTITLED)


def latest_activity(store: Store) -> int:
    return store.value("SELECT max(last_at) FROM trajectory WHERE NOT is_foreign") or 0


def last_event_time(store: Store, trajectory: str, until: int, except_source: str) -> int | None:
    sql = "SELECT max(ts) FROM event WHERE trajectory = ? AND ts <= ? AND source != ?"
    ts: int | None = store.value(sql, trajectory, until, except_source)
    return ts


def log_positions(store: Store, ids: Iterable[str]) -> list[int]:
    """Where in the log each of these events first appears, if it is there."""
    return store.column(f"SELECT n FROM event WHERE id {IN_LIST}", encode(list(ids)))


def record_count(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM record"))


def local_names(store: Store, prefix: str) -> list[str]:
    """What follows `prefix` in each `local` key that starts with it."""
    keys = store.column("SELECT key FROM local WHERE key GLOB ?", f"{prefix}*")
    return [key.removeprefix(prefix) for key in keys]


def highest_locals(store: Store, prefix: str, limit: int) -> list[tuple[str, int]]:
    """As `local_names`, with each one's number, the highest first."""
    sql = """SELECT substr(key, ?), CAST(value AS INTEGER) AS number FROM local WHERE key GLOB ?
             ORDER BY number DESC LIMIT ?"""
    return store.rows(sql, len(prefix) + 1, f"{prefix}*", limit)


def story_changed(store: Store, trajectory: str, after: int) -> bool:
    """Whether a trajectory's story has gained anything since this place in the log."""
    sql = f"""SELECT 1 FROM record WHERE seq > ? AND key IN (
                  SELECT ?2 UNION SELECT id FROM event WHERE trajectory = ?2 AND type {IN_LIST})"""
    return bool(store.value(f"{sql} LIMIT 1", after, trajectory, encode(STORY_TYPES)))


def others_saying(store: Store, event: Event, limit: int) -> list[str]:
    """The events of other trajectories that have this one's text."""
    sql = "SELECT id FROM event WHERE instr(content, ?) AND trajectory != ? LIMIT ?"
    return store.column(sql, event.content, event.trajectory, limit)


def session_event_ids(store: Store, session: str) -> list[str]:
    return store.column("SELECT id FROM event WHERE session = ?", session)


def drop_foreign_copy(store: Store, trajectory: str) -> None:
    """Remove what was read from a teammate's story file."""
    store.drop_foreign([trajectory, *events.ids_in(store, [trajectory])])


def with_derived(store: Store, ids: Iterable[str]) -> list[str]:
    """These events, and every one that repeats their text, however indirectly."""
    children: dict[str, list[str]] = {}
    for id, rest in store.execute("""SELECT id, rest FROM event WHERE rest LIKE '%"parents":%'"""):
        for parent in decode(rest).get("parents", ()):
            children.setdefault(parent, []).append(id)
    found = dict.fromkeys(ids)
    waiting = list(found)
    while waiting:
        fresh = [child for child in children.get(waiting.pop(), ()) if child not in found]
        found |= dict.fromkeys(fresh)
        waiting += fresh
    return list(found)


def latest_calls(
    store: Store, trajectory: str, session: str, until: int, limit: int
) -> list[Event]:
    clause = f"trajectory = ? AND ts <= ? AND session = ? AND kind != '' {events.NEWEST_FIRST}"
    return events.select(store, f"{clause} LIMIT ?", trajectory, until, session, limit)


def sessions_starting_with(store: Store, prefix: str) -> list[str]:
    sql = """SELECT id FROM session WHERE substr(id, 1, ?1) = ?2
             UNION SELECT session FROM event WHERE substr(session, 1, ?1) = ?2"""
    return store.column(sql, len(prefix), prefix)


def unnamed_with_only(store: Store, session: str) -> list[str]:
    """The trajectories that nobody named and whose events all come from this session."""
    sql = """SELECT id FROM trajectory WHERE NOT named
             AND id IN (SELECT trajectory FROM event WHERE session = ?1) AND NOT EXISTS
                 (SELECT 1 FROM event WHERE event.trajectory = trajectory.id AND session != ?1)"""
    return store.column(sql, session)


def delete_forgotten_state(store: Store) -> None:
    """Outside the log, saved command output and session rows can still hold forgotten text."""
    store.execute("DELETE FROM local WHERE key GLOB 'request:*'")
    store.execute("DELETE FROM session WHERE id IN (SELECT id FROM tombstone)")


def excerpt_sizes(store: Store, before: int) -> dict[int, int]:
    """The bytes of each excerpt that may be pruned, by its record's position in the log."""
    # A lesson's excerpt is an agent's private note, and decisions are read from the others.
    sql = f"""SELECT seq, length(CAST(excerpt AS BLOB)) FROM record WHERE excerpt NOT NULL
              AND ts < ?
             AND key NOT IN (SELECT id FROM event WHERE type = 'lesson' OR kind {IN_LIST})"""
    return dict(store.rows(sql, before, encode(KINDS_WITH_PROSE)))


def drop_excerpts(store: Store, positions: list[int]) -> None:
    store.execute(f"UPDATE record SET excerpt = NULL WHERE seq {IN_LIST}", encode(positions))


def compact(store: Store) -> bool:
    """Rewrite the file without deleted text. False if a reader keeps that text in the journal."""
    store.execute("VACUUM")
    store.set_local("secure", True)
    return not store.value("PRAGMA wal_checkpoint(TRUNCATE)")


def zero_unused(path: Path, *, deleted: bool) -> bool:
    """In any database, as `unused_space` tells. False if that could not be done."""
    import subprocess

    program = [sys.executable, "-I", "-S", str(Path(__file__).with_name("unused_space.py"))]
    arguments = [str(path), "--deleted"] if deleted else [str(path)]
    return not subprocess.run([*program, *arguments], capture_output=True, check=False).returncode


def wipe(store: Store) -> bool:
    """As `compact`, but in place if that is possible."""
    if not zero_unused(store.path, deleted=not store.local("secure")):
        return compact(store)
    store.set_local("secure", True)
    return True


def own_origins(store: Store) -> set[str]:
    """Its own, and those of the stores that were merged into it."""
    return {store.origin, *(store.local("origins") or ())}


def copy_store(source: Store, target: Store) -> None:
    """Add one store's records, sessions and positions in this checkout to another."""
    with target.in_bulk(), target.transaction():
        seq = 0
        while records := source.records_after(seq, _COPIED_AT_ONCE):
            seq = records[-1].seq
            target.append(*records)
        sessions = source.rows("SELECT * FROM session")
        target.execute_many("INSERT OR REPLACE INTO session VALUES (?, ?, ?, ?)", sessions)
        files = source.rows("SELECT * FROM local WHERE key GLOB 'written:*' OR key GLOB 'reflog:*'")
        target.execute_many("INSERT OR REPLACE INTO local VALUES (?, ?)", files)
        target.set_local("origins", sorted(own_origins(source) | own_origins(target)))


def snapshot(source: Path, target: Path) -> None:
    """Copy one moment of a database, whoever is writing to it."""
    target.touch(0o600)
    try:
        with closing(sqlite3.connect(source, timeout=10)) as database:
            database.execute("VACUUM INTO ?", (str(target),))
    except sqlite3.Error as error:
        raise StoreError(f"{source} was not copied: {error}. Run `trajectory doctor`.") from error
