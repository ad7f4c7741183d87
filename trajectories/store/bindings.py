"""Which trajectory a session belongs to, and where a trajectory is being worked on."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping
from typing import NamedTuple

from trajectories import times
from trajectories.model import Trajectory
from trajectories.store import trajectories
from trajectories.store.log import Store
from trajectories.store.record import Record, decode, new_record

#: A binding to this means that the session's work is not recorded.
NOWHERE = ""
#: An automatic trajectory closes by itself after this long without work.
AUTOCLOSE_AFTER = 7 * times.DAY
_CANDIDATES = 8


class Place(NamedTuple):
    worktree: str
    branch: str
    #: When the trajectory was taken up there.
    ts: int


def bind(store: Store, session: str, since: int, trajectory: str) -> None:
    body = {"trajectory": trajectory}
    key = f"binding:{session}"
    salt = str(store.last_seq)
    store.append(
        new_record("binding", key, since, body, audience="private", session=session, salt=salt)
    )


def bindings(store: Store, session: str) -> list[tuple[int, str]]:
    return store.rows(
        "SELECT since, trajectory FROM binding WHERE session = ? ORDER BY since", session
    )


def bound_at(bindings: list[tuple[int, str]], ts: int) -> str | None:
    """A session's trajectory at a time. What came before its first binding goes with that one."""
    index = bisect_right(bindings, ts, key=lambda binding: binding[0])
    return bindings[max(index - 1, 0)][1] if bindings else None


def sessions_of(store: Store, trajectory: str) -> list[str]:
    return store.column("SELECT DISTINCT session FROM binding WHERE trajectory = ?", trajectory)


def refresh_bindings(store: Store, changed: Mapping[str, list[Record]]) -> None:
    for records in changed.values():
        in_order = sorted(records, key=lambda record: record.order)
        rows = [(each.session, each.ts, decode(each.body)["trajectory"]) for each in in_order]
        store.execute_many("INSERT OR REPLACE INTO binding VALUES (?, ?, ?)", rows)


def place(store: Store, trajectory: str, worktree: str, branch: str, ts: int) -> None:
    """Log that a trajectory was taken up on a branch of a worktree."""
    key, body = f"place:{trajectory}", {"worktree": worktree, "branch": branch}
    salt = str(store.last_seq)
    store.append(
        new_record("place", key, ts, body, audience="private", trajectory=trajectory, salt=salt)
    )


def last_taken_up(store: Store, branch: str) -> int:
    return store.value("SELECT max(ts) FROM place WHERE branch = ?", branch) or 0


def take_up(store: Store, trajectory: str, worktree: str, branch: str, now: int) -> None:
    """`place`, so that it comes last even if the clock has been set back."""
    place(store, trajectory, worktree, branch, max(now, last_taken_up(store, branch)))


def place_of(store: Store, trajectory: str) -> Place | None:
    rows = store.rows("SELECT worktree, branch, ts FROM place WHERE trajectory = ?", trajectory)
    return Place(*rows[0]) if rows else None


def _was_open(trajectory: Trajectory, at: int | None) -> bool:
    if at is None:
        return trajectory.status == "active"
    closes_at = trajectory.last_at + AUTOCLOSE_AFTER
    if trajectory.status == "active":
        return trajectory.named or at <= closes_at
    if trajectory.lapsed:
        return at <= closes_at < times.now()
    return at < (trajectory.completed_at or 0)


def open_in(store: Store, at: int | None, **where: str) -> list[tuple[Trajectory, int]]:
    """The trajectories open on a `branch`, in a `worktree` or both, now or at a past time.

    They are the one last taken up there and any worked on since, named ones first, each with the
    time of its last use.
    """
    rows = store.rows(
        f"""SELECT trajectory, ts FROM place
            WHERE {" AND ".join(f"{column} = ?" for column in where)} AND ts <= ?
            ORDER BY ts DESC, clock DESC LIMIT {_CANDIDATES}""",
        *where.values(),
        times.END_OF_TIME if at is None else at,
    )
    found: list[tuple[Trajectory, int]] = []
    displaced_at = None
    for id, taken_at in rows:
        trajectory = trajectories.get(store, id)
        if trajectory is None or trajectory.foreign:
            continue
        in_use = displaced_at is None or trajectory.last_at > displaced_at
        if in_use and _was_open(trajectory, at):
            found.append((trajectory, max(taken_at, trajectory.last_at)))
        if displaced_at is None:
            displaced_at = taken_at
    return sorted(found, key=lambda pair: not pair[0].named)


def refresh_places(store: Store, changed: Mapping[str, list[Record]]) -> None:
    for key, records in changed.items():
        store.execute("DELETE FROM place WHERE trajectory = ?", key.removeprefix("place:"))
        if records:
            last = max(records, key=lambda record: record.order)
            where = decode(last.body)
            row = (last.trajectory, where["worktree"], where["branch"], last.ts, last.clock)
            store.execute("INSERT INTO place VALUES (?, ?, ?, ?, ?)", *row)
