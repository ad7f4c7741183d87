"""Counts and sums over many trajectories, and the short lists that front ends show."""

from __future__ import annotations

from collections.abc import Iterable

from trajectories import times
from trajectories.model import PAUSED_AFTER, STATES, Event, Tokens
from trajectories.store import events
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import encode
from trajectories.store.trajectories import UNQUEUED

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


def by_state(store: Store, now: int) -> dict[str, int]:
    """How many trajectories `list --status` gives for each of these states."""
    conditions = {
        **{status: f"status = '{status}'" for status in STATES.values()},
        "paused": f"status = 'active' AND last_at < ? AND {UNQUEUED}",
        "merged": "status = 'completed' AND json_extract(data, '$.branch_end') = 'merged'",
    }
    counts = ", ".join(f"count(*) FILTER (WHERE {each})" for each in conditions.values())
    sql = f"SELECT {counts} FROM trajectory WHERE merged_into = ''"
    return dict(zip(conditions, store.rows(sql, now - PAUSED_AFTER)[0], strict=True))


def event_count(store: Store, trajectory: str) -> int:
    count: int = store.value("SELECT count(*) FROM event WHERE trajectory = ?", trajectory)
    return count


def titles_by_prefix(store: Store, prefix: str, limit: int) -> list[tuple[str, str]]:
    """The id and title of trajectories whose id starts so, the latest first."""
    sql = """SELECT id, title FROM trajectory
             WHERE merged_into = '' AND instr(id, ?) = 1 ORDER BY last_at DESC LIMIT ?"""
    return store.rows(sql, prefix, limit)


def changed_files(store: Store) -> list[tuple[str, int, int]]:
    """Each path, how many trajectories changed it and when one last did, the latest first."""
    return store.rows(
        """SELECT path, count(DISTINCT trajectory), max(ts) FROM event
           CROSS JOIN touch ON touch.event = n WHERE type IN ('file_change', 'commit')
           GROUP BY +path ORDER BY 3 DESC, path"""
    )


def changes_to(store: Store, path: str, trajectories: list[str]) -> list[Event]:
    """These trajectories' calls and commits that name a file, less the reads. Oldest first."""
    clause = f"""n IN (SELECT event FROM touch WHERE path = ?) AND +trajectory {IN_LIST}
                 AND +type IN ('tool_call', 'commit') AND kind NOT IN ('read', 'search')"""
    return events.select(store, f"{clause} {events.OLDEST_FIRST}", path, encode(trajectories))
