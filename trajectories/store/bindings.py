"""Which trajectory a session belongs to, and where a trajectory is being worked on."""

from __future__ import annotations

from collections.abc import Mapping

from trajectories.store.log import Store
from trajectories.store.record import Record, decode, new_record

#: A binding to this means that the session's work is not recorded.
NOWHERE = ""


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


def refresh_bindings(store: Store, changed: Mapping[str, list[Record]]) -> None:
    for records in changed.values():
        in_order = sorted(records, key=lambda record: record.order)
        rows = [(each.session, each.ts, decode(each.body)["trajectory"]) for each in in_order]
        store.execute_many("INSERT OR REPLACE INTO binding VALUES (?, ?, ?)", rows)


def place(store: Store, trajectory: str, worktree: str, branch: str, ts: int) -> None:
    """Log that a trajectory was taken up on a branch of a worktree."""
    store.append(
        new_record(
            "place",
            f"place:{trajectory}",
            ts,
            {"worktree": worktree, "branch": branch},
            audience="private",
            trajectory=trajectory,
            salt=str(store.last_seq),
        )
    )


def take_up(store: Store, trajectory: str, worktree: str, branch: str, now: int) -> None:
    """`place`, so that it comes last even if the clock has been set back."""
    latest = store.value("SELECT max(ts) FROM place WHERE branch = ?", branch) or 0
    place(store, trajectory, worktree, branch, max(now, latest))


def place_of(store: Store, trajectory: str) -> tuple[str, str, int] | None:
    """Its worktree and branch, and when it was taken up there."""
    rows = store.rows("SELECT worktree, branch, ts FROM place WHERE trajectory = ?", trajectory)
    return rows[0] if rows else None


def refresh_places(store: Store, changed: Mapping[str, list[Record]]) -> None:
    for key, records in changed.items():
        store.execute("DELETE FROM place WHERE trajectory = ?", key.removeprefix("place:"))
        if records:
            last = max(records, key=lambda record: record.order)
            where = decode(last.body)
            row = (last.trajectory, where["worktree"], where["branch"], last.ts, last.clock)
            store.execute("INSERT INTO place VALUES (?, ?, ?, ?, ?)", *row)
