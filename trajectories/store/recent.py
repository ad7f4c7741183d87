"""What the recorder asks about the events that came before the one it is recording."""

from __future__ import annotations

from collections.abc import Sequence

from trajectories.model import Event
from trajectories.store import events
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import decode, encode


def of_session(store: Store, trajectory: str, session: str, since: int) -> list[Event]:
    """Its events from a time on, without a reply that ended the turn before at that instant."""
    clause = """trajectory = ?1 AND ts >= ?2 AND session = ?3
                AND NOT (ts = ?2 AND type IN ('reply', 'usage'))"""
    return events.select(store, clause, trajectory, since, session)


def has_worked(
    store: Store,
    trajectory: str,
    session: str,
    since: int,
    types: Sequence[str] = ("file_change", "commit", "decision"),
) -> bool:
    # A derived decision does not count, since it appears whenever the prose happens to be read.
    sql = f"""SELECT 1 FROM event WHERE type {IN_LIST} AND NOT instr(rest, '"readFrom":')
              AND trajectory = ? AND ts >= ? AND session = ? LIMIT 1"""
    return bool(store.value(sql, encode(types), trajectory, since, session))


def has_edits(store: Store, trajectory: str, before: int) -> bool:
    sql = """SELECT 1 FROM event WHERE type IN ('file_change', 'commit')
             AND trajectory = ? AND ts < ? LIMIT 1"""
    return bool(store.value(sql, trajectory, before))


def has_session_events(store: Store, trajectory: str) -> bool:
    sql = "SELECT 1 FROM event WHERE trajectory = ? AND session != '' LIMIT 1"
    return bool(store.value(sql, trajectory))


def has_prompted(store: Store, trajectory: str, session: str) -> bool:
    sql = """SELECT 1 FROM event WHERE type = 'prompt' AND trajectory = ? AND session = ?
             ORDER BY ts DESC LIMIT 1"""
    return bool(store.value(sql, trajectory, session))


def reply_before(store: Store, prompt: Event) -> Event | None:
    """The lead agent's reply that a prompt follows, with no other prompt between them."""
    clause = f"""type = 'reply' AND trajectory = ? AND ts <= ? AND session = ?
                 AND agent NOT LIKE '%/%' {events.NEWEST_FIRST} LIMIT 1"""
    between = """SELECT 1 FROM event WHERE type = 'prompt' AND trajectory = ? AND ts < ?
                 AND session = ? AND ts > ? AND id != ? LIMIT 1"""
    where = (prompt.trajectory, prompt.ts, prompt.session)
    found = events.select(store, clause, *where)
    return found[0] if found and not store.value(between, *where, found[0].ts, prompt.id) else None


def count_since(store: Store, trajectory: str, since: int, limit: int) -> tuple[int, int]:
    """How many events it has from a time on, up to `limit`, and the time of the last."""
    sql = """SELECT count(*), coalesce(max(ts), 0) FROM
             (SELECT ts FROM event WHERE trajectory = ? AND ts >= ? ORDER BY ts DESC LIMIT ?)"""
    count, last_at = store.rows(sql, trajectory, since, limit)[0]
    return count, last_at


def last_edited_at(store: Store, path: str) -> int | None:
    sql = """SELECT ts FROM touch CROSS JOIN event ON n = touch.event
             WHERE path = ? AND kind = 'edit' ORDER BY touch.event DESC LIMIT 1"""
    return next(iter(store.column(sql, path)), None)


def between(
    store: Store, types: Sequence[str], start: int, end: int, *, observed: bool
) -> list[Event]:
    """Events of some types in a period: those from hooks and transcripts, or all the others."""
    clause = f"""type {IN_LIST} AND ts BETWEEN ? AND ? AND (source IN ('hook', 'transcript')) = ?
        AND trajectory IN (SELECT id FROM trajectory WHERE last_at >= ? AND NOT is_foreign)"""
    return events.select(store, clause, encode(types), start, end, observed, start)


def local_values(store: Store, prefix: str, ids: list[str]) -> dict[str, str]:
    """`Store.local` for many keys with one prefix."""
    keys = encode([prefix + id for id in ids])
    rows = store.rows(f"SELECT key, value FROM local WHERE key {IN_LIST}", keys)
    return {key.removeprefix(prefix): decode(value) for key, value in rows}
