"""What was read from a trajectory's prose: its records, and which trajectories are due a reading.

A record of rank `DERIVED` is this machine's current reading of one key. It is replaced when the
prose or the reader changes, and never leaves the machine: sharing logs a copy of it.
"""

from __future__ import annotations

from collections.abc import Iterable

from trajectories.model import Rank
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import Record, encode

_STALE = "stale:"
_VERSION = "derived:version"
_ANY_STALE = f"key > '{_STALE}' AND key < 'stale;'"
#: As many trajectories as a list shows.
_LATEST = 50


def mark_stale(store: Store, trajectories: Iterable[str]) -> None:
    """The mark is the log's position, so a reader can tell whether more came while it read."""
    if keys := [_STALE + id for id in trajectories]:
        sql = "INSERT OR REPLACE INTO local SELECT value, ? FROM json_each(?)"
        store.execute(sql, store.last_seq, encode(keys))


def stale_mark(store: Store, trajectory: str) -> int:
    """0 if it is up to date, and negative if only its latest events have been read."""
    return store.local(_STALE + trajectory) or 0


def set_stale_mark(store: Store, trajectory: str, mark: int) -> None:
    store.set_local(_STALE + trajectory, mark or None)


def stale(store: Store, *, backlog: bool = True) -> list[str]:
    """Those with the latest changes first, and last those that have been partly read.

    `backlog`: with all that `adopt_version` marked, and not only the latest. Their marks count the
    trajectories. Any other is a place in the log, so a recent one is higher.
    """
    left_out = "0" if backlog else f"(SELECT count(*) FROM trajectory) - {_LATEST}"
    sql = f"""SELECT substr(key, {len(_STALE) + 1}) FROM local WHERE {_ANY_STALE}
              AND CAST(value AS INTEGER) NOT BETWEEN 1 AND {left_out}
              ORDER BY CAST(value AS INTEGER) DESC"""
    return store.column(sql)


def adopt_version(store: Store, version: int, wait: float | None) -> None:
    """Mark every trajectory stale if another version of the reader read them."""
    if store.local(_VERSION) != version:
        with store.transaction(wait):
            store.execute(
                f"""INSERT OR REPLACE INTO local
                    SELECT '{_STALE}' || id, row_number() OVER (ORDER BY last_at) FROM trajectory"""
            )
            store.set_local(_VERSION, version)


def current(records: list[Record]) -> Record | None:
    """This machine's reading among the records of one key."""
    readings = (each for each in records if each.rank == Rank.DERIVED)
    return max(readings, key=lambda each: each.order, default=None)


def replace(store: Store, records: list[Record]) -> None:
    """Inside a transaction. Each takes the place of its key's earlier reading."""
    sql = f"DELETE FROM record WHERE key {IN_LIST} AND rank = ?"
    store.execute(sql, encode([each.key for each in records]), Rank.DERIVED)
    store.append(*records)


def changed_since(store: Store, seq: int) -> list[str]:
    """The trajectories with a new reading, correction or fact after this place in the log."""
    sql = """SELECT DISTINCT trajectory FROM record
             WHERE seq > ? AND (rank = ? OR kind = 'trajectory'
                 OR audience = 'story' AND instr(body, '"correction":'))"""
    return store.column(sql, seq, Rank.DERIVED)
