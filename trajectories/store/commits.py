"""Queries for crediting commits, and for closing the trajectories whose commits were merged."""

from __future__ import annotations

from trajectories.git.checkout import Checkout
from trajectories.store.log import Store
from trajectories.store.trajectories import OWN

_OPEN_AUTOMATIC = f"status = 'active' AND named = 0 AND {OWN}"


def reflog_key(checkout: Checkout) -> str:
    """The `local` key for how far HEAD's log has been read: its size, last entry and its time."""
    return f"reflog:{checkout.worktree}"


def has_unread_reflog(store: Store, checkout: Checkout) -> bool:
    position = store.local(reflog_key(checkout))
    return bool(checkout.git_dir) and (position is None or position[0] != checkout.reflog_size)


def last_change(store: Store, path: str, worktree: str, start: int, end: int) -> tuple[str, str]:
    """The type and trajectory of a file's latest change or commit in a worktree, or two blanks."""
    rows = store.rows(
        """SELECT type, trajectory, (SELECT worktree FROM place WHERE trajectory = event.trajectory)
           FROM touch CROSS JOIN event ON n = touch.event
           WHERE path = ? AND type IN ('file_change', 'commit') AND ts BETWEEN ? AND ?
           ORDER BY touch.event DESC LIMIT 8""",
        *(path, start, end),
    )
    return next((row[:2] for row in rows if row[2] == worktree), ("", ""))


def idle_automatic(store: Store, since: int) -> list[tuple[str, int]]:
    """The id and last activity of each open automatic trajectory with no event since then."""
    sql = f"SELECT id, last_at FROM trajectory WHERE {_OPEN_AUTOMATIC} AND last_at < ?"
    return store.rows(sql, since)


def committed_automatic(store: Store) -> list[tuple[str, int, str]]:
    """The id, last activity and branch of each open automatic trajectory that has a commit."""
    return store.rows(
        f"""SELECT id, last_at, branch FROM trajectory JOIN place ON place.trajectory = id
            WHERE {_OPEN_AUTOMATIC} AND EXISTS
                (SELECT 1 FROM event WHERE type = 'commit' AND event.trajectory = trajectory.id)"""
    )
