"""Queries for crediting commits to trajectories."""

from __future__ import annotations

from typing import NamedTuple

from trajectories.git import commands as git
from trajectories.git import nesting
from trajectories.git.checkout import Checkout
from trajectories.model import Event
from trajectories.store import events
from trajectories.store.log import Store

_NESTED = "nested-repositories"


def reflog_key(project: Checkout, checkout: Checkout) -> str:
    """The `local` key for how far HEAD's log has been read: its size, last entry and its time.

    Where git keeps no log, the size is zero and the entry is HEAD's commit.
    """
    prefix = nesting.prefix(project, checkout)
    return f"reflog:{project.worktree}/{prefix}" if prefix else f"reflog:{checkout.worktree}"


def has_unread_moves(store: Store, project: Checkout, checkout: Checkout) -> bool:
    position = store.local(reflog_key(project, checkout))
    now = [checkout.reflog_size] if checkout.reflog_size else [0, checkout.head]
    return bool(checkout.git_dir) and (position is None or position[: len(now)] != now)


def nested(store: Store, project: Checkout) -> list[Checkout]:
    """The repositories inside a project in which its work has landed."""
    return list(nesting.holding(project, store.local(_NESTED) or ()).values())


def add_nested(store: Store, project: Checkout, found: dict[str, Checkout], since: int) -> None:
    """Follow these, given by prefix, from a time on."""
    known = (store.local(_NESTED) or []) if found else []
    if new := [prefix for prefix in found if prefix not in known]:
        store.set_local(_NESTED, known + new)
    for prefix in new:
        # No log has this size or entry, so the time decides what is unread.
        store.set_local(reflog_key(project, found[prefix]), [-1, "", since])


def followed(store: Store, project: Checkout) -> list[Checkout]:
    """Every checkout whose commits may hold a project's work, its own first."""
    return git.worktrees(project) + nested(store, project)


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


def calls_between(store: Store, start: int, end: int) -> list[Event]:
    """The calls that changed files or may have made a commit, oldest first."""
    clause = f"""type IN ('tool_call', 'error') AND ts BETWEEN ? AND ?
                 AND (kind IN ('commit', 'git', 'command') OR instr(rest, '"changed":'))
                 {events.OLDEST_FIRST}"""
    return events.select(store, clause, start, end)


def recorded_since(store: Store, start: int) -> list[Event]:
    return events.select(store, f"type = 'commit' AND ts >= ? {events.OLDEST_FIRST}", start)


class Activity(NamedTuple):
    """A prompt or a call."""

    ts: int
    session: str
    trajectory: str
    #: Where that trajectory was last worked on.
    branch: str


def activity_between(store: Store, start: int, end: int) -> list[Activity]:
    """Oldest first."""
    rows = store.rows(
        """SELECT event.ts, session, event.trajectory, coalesce(branch, '') FROM event
           LEFT JOIN place ON place.trajectory = event.trajectory
           WHERE type IN ('prompt', 'tool_call') AND event.ts BETWEEN ? AND ? AND session != ''
           ORDER BY event.ts""",
        *(start, end),
    )
    return list(map(Activity._make, rows))


def nearby_key(sha: str) -> str:
    """The `local` key for the trajectory that was at work around a commit that none holds."""
    return f"near-commit:{sha}"
