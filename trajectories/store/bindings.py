"""Which trajectory a session belongs to, and where a trajectory is being worked on."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping
from typing import NamedTuple

from trajectories import times
from trajectories.model import PAUSED_AFTER, Trajectory
from trajectories.store import trajectories
from trajectories.store.log import Store
from trajectories.store.record import Record, decode, new_record

#: A binding to this means that the session's work is not recorded.
NOWHERE = ""
#: An automatic trajectory with no branch of its own closes after this long without work.
AUTOCLOSE_AFTER = PAUSED_AFTER
#: How long after its last work a closed trajectory's branch, or a vanished one, is still followed.
BRANCH_REMEMBERED = 30 * times.DAY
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


def last_on_branch(store: Store, branch: str) -> list[str]:
    """The few trajectories last taken up there, the latest first."""
    sql = "SELECT trajectory FROM place WHERE branch = ? ORDER BY ts DESC, clock DESC LIMIT ?"
    return store.column(sql, branch, _CANDIDATES)


def awaiting_merge(store: Store, since: int) -> list[tuple[Trajectory, Place]]:
    """The open trajectories, and those completed with work since then, unless they are merged."""
    clause = f"""(status = 'active' OR status = 'completed' AND last_at >= ?) AND {trajectories.OWN}
        AND json_extract(data, '$.branch_end') IS NOT 'merged' ORDER BY last_at DESC"""
    placed = (
        (each, place_of(store, each.id)) for each in trajectories.select(store, clause, since)
    )
    return [(each, place) for each, place in placed if place]


def taken_up_in(store: Store, at: int | None, **where: str) -> list[tuple[Trajectory, int]]:
    """The trajectories of a `branch`, a `worktree` or both, now or at a past time.

    They are the one last taken up there and any worked on since, each with the time of its last
    use. Open ones come first, and among them named ones.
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
        if displaced_at is None or trajectory.last_at > displaced_at:
            found.append((trajectory, max(taken_at, trajectory.last_at)))
        if displaced_at is None:
            displaced_at = taken_at
    return sorted(found, key=lambda pair: (pair[0].status != "active", not pair[0].named))


def refresh_places(store: Store, changed: Mapping[str, list[Record]]) -> None:
    for key, records in changed.items():
        store.execute("DELETE FROM place WHERE trajectory = ?", key.removeprefix("place:"))
        if records:
            last = max(records, key=lambda record: record.order)
            where = decode(last.body)
            row = (last.trajectory, where["worktree"], where["branch"], last.ts, last.clock)
            store.execute("INSERT INTO place VALUES (?, ?, ?, ?, ?)", *row)
