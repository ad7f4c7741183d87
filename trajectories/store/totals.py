"""Counts and sums over many trajectories, and the short lists that front ends show."""

from __future__ import annotations

from collections.abc import Iterable

from trajectories import times
from trajectories.model import Event, Tokens
from trajectories.store import events
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import encode

#: Counts are grouped by quarter hour, since every time zone's midnight starts one.
_QUARTER = 15 * times.MINUTE
_TOKENS = Tokens.__struct_fields__
# Reads only the trajectories that were worked on in the period, and for counts only an index.
_IN_PERIOD = """FROM trajectory CROSS JOIN event ON event.trajectory = trajectory.id
    AND type = ?1 AND ts >= ?2 WHERE last_at >= ?2"""


def first_start(store: Store) -> int | None:
    ts: int | None = store.value("SELECT min(started_at) FROM trajectory")
    return ts


def last_work(store: Store) -> int | None:
    ts: int | None = store.value("SELECT max(last_at) FROM trajectory")
    return ts


def starts_by_quarter(store: Store, since: int) -> list[tuple[int, int]]:
    """A time in each quarter hour, and how many trajectories started in it."""
    sql = f"""SELECT min(started_at), count(*) FROM trajectory WHERE last_at >= ?1
              AND started_at >= ?1 AND merged_into = '' GROUP BY started_at / {_QUARTER}"""
    return store.rows(sql, since)


def events_by_quarter(store: Store, type: str, since: int) -> list[tuple[int, int]]:
    """A time in each quarter hour, and how many events of this type it has."""
    sql = f"SELECT min(ts), count(*) {_IN_PERIOD} GROUP BY ts / {_QUARTER}"
    return store.rows(sql, type, since)


def tokens_by_quarter(
    store: Store, since: int, skipped: Iterable[str]
) -> list[tuple[int, str, str, dict[str, int]]]:
    """A time, a trajectory, a model and its tokens by kind. `skipped`: ids of usage events."""
    sums = ", ".join(f"total(json_extract(rest, '$.raw.{name}'))" for name in _TOKENS)
    sql = f"""SELECT min(ts), trajectory.id, content, {sums} {_IN_PERIOD}
              AND event.id NOT {IN_LIST} GROUP BY ts / {_QUARTER}, 2, 3"""
    return [
        (ts, trajectory, model, dict(zip(_TOKENS, map(int, used), strict=True)))
        for ts, trajectory, model, *used in store.rows(sql, "usage", since, encode(list(skipped)))
    ]


def commits_since(store: Store, since: int) -> list[Event]:
    return events.select(store, f"n IN (SELECT event.n {_IN_PERIOD})", "commit", since)


def ids_worked_since(store: Store, since: int) -> list[str]:
    return store.column("SELECT id FROM trajectory WHERE last_at >= ?", since)


def by_status(store: Store) -> dict[str, int]:
    """How many trajectories have each status."""
    sql = "SELECT status, count(*) FROM trajectory WHERE merged_into = '' GROUP BY +status"
    return dict(store.rows(sql))


def latest_trajectories(store: Store, limit: int) -> list[tuple[str, int]]:
    """Each one's id and when it was last worked on, the latest first."""
    return store.rows("SELECT id, last_at FROM trajectory ORDER BY last_at DESC LIMIT ?", limit)


def titles_by_prefix(store: Store, prefix: str, limit: int) -> list[tuple[str, str]]:
    """The id and title of trajectories whose id starts so, the latest first."""
    sql = """SELECT id, title FROM trajectory
             WHERE merged_into = '' AND instr(id, ?) = 1 ORDER BY last_at DESC LIMIT ?"""
    return store.rows(sql, prefix, limit)


def changed_paths(store: Store, trajectory: str, changes: int, text: str) -> list[str]:
    """The paths that contain `text`, among a trajectory's last few file changes."""
    latest = """SELECT n FROM event WHERE type = 'file_change' AND trajectory = ?
                ORDER BY ts DESC LIMIT ?"""
    sql = f"SELECT DISTINCT path FROM touch WHERE event IN ({latest}) AND instr(lower(path), ?)"
    return store.column(sql, trajectory, changes, text.lower())
