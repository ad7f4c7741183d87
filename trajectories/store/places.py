"""Which trajectory is current on a branch of a worktree."""

from __future__ import annotations

from trajectories import times
from trajectories.git import commands as git
from trajectories.git import reflog
from trajectories.git.checkout import Checkout
from trajectories.model import Trajectory
from trajectories.store import trajectories
from trajectories.store.log import Store

#: An automatic trajectory closes by itself after this long.
LAPSES_AFTER = 7 * times.DAY
#: On the default branch, a named trajectory that has rested this long is only offered.
OFFERED_AFTER = 3 * times.DAY
_CANDIDATES = 8


def _was_open(trajectory: Trajectory, at: int | None) -> bool:
    if at is None:
        return trajectory.status == "active"
    idle_at = trajectory.last_at + LAPSES_AFTER
    if trajectory.status == "active":
        return trajectory.named or at <= idle_at
    if trajectory.lapsed:
        return at <= idle_at < times.now()
    return at < (trajectory.completed_at or 0)


def _open_there(store: Store, at: int | None, **where: str) -> list[tuple[Trajectory, int]]:
    """The one last taken up, and those worked on since, each with when it was last in hand."""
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
        in_hand = displaced_at is None or trajectory.last_at > displaced_at
        if in_hand and _was_open(trajectory, at):
            found.append((trajectory, max(taken_at, trajectory.last_at)))
        if displaced_at is None:
            displaced_at = taken_at
    return sorted(found, key=lambda pair: not pair[0].named)


def _here(store: Store, checkout: Checkout, at: int | None) -> list[tuple[Trajectory, int]]:
    worktree, branch = checkout.worktree, checkout.branch
    if git.is_feature_branch(checkout, branch):
        # Git lets one worktree at a time have a branch, so its task goes wherever it does.
        return _open_there(store, at, branch=branch)
    if branch:
        return _open_there(store, at, branch=branch, worktree=worktree)
    return _open_there(store, at, worktree=worktree)


def _inherited(store: Store, checkout: Checkout) -> Trajectory | None:
    """The named trajectory of the branch that this fresh one was cut from."""
    taken = store.value("SELECT max(ts) FROM place WHERE branch = ?", checkout.branch)
    cut = reflog.cut_from(checkout) if git.is_feature_branch(checkout, checkout.branch) else None
    if cut is None or (taken or 0) >= cut.ts:
        return None
    for trajectory, in_hand_at in _open_there(
        store, None, branch=cut.parent, worktree=checkout.worktree
    ):
        begun_before = trajectory.started_at < cut.ts + times.SECOND
        if trajectory.named and begun_before and cut.ts - in_hand_at < OFFERED_AFTER:
            return trajectory
    return None


def current(store: Store, checkout: Checkout) -> Trajectory | None:
    """What a command typed in this checkout acts on."""
    here = _here(store, checkout, None)
    return here[0][0] if here else _inherited(store, checkout)


def joinable(store: Store, checkout: Checkout, ts: int, *, past: bool) -> Trajectory | None:
    """What a session that starts here at `ts` continues. `past`: as things stood then."""
    on_feature = git.is_feature_branch(checkout, checkout.branch)
    here = _here(store, checkout, ts if past else None)
    for trajectory, in_hand_at in here:
        resting = ts - in_hand_at > (OFFERED_AFTER if trajectory.named else LAPSES_AFTER)
        if (trajectory.named or not resting) if on_feature else (trajectory.named and not resting):
            return trajectory
    return None if here or past else _inherited(store, checkout)
