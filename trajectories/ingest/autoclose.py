"""Automatic trajectories close by themselves: once their branch is merged, or when idle."""

from __future__ import annotations

from trajectories.git import commands as git
from trajectories.project import Project
from trajectories.store import bindings, commits, sessions, trajectories


def _merged(project: Project, tips: list[str]) -> list[tuple[str, int]]:
    """Those with commits whose branch is merged into one of `tips`, or gone, as after a squash."""
    checkout = project.checkout
    candidates = commits.committed_automatic(project.store)
    features = {branch for *_, branch in candidates if git.is_feature_branch(checkout, branch)}
    ended = {name for name in features if git.is_gone(checkout, name)}
    if tips and features - ended:
        ended |= features & git.merged_branches(checkout.root, tips)
    return [(id, last_at) for id, last_at, branch in candidates if branch in ended]


def close_finished(project: Project, wait: float | None) -> None:
    store, checkout, now = project.store, project.checkout, project.now()
    idle = commits.idle_automatic(store, now - bindings.AUTOCLOSE_AFTER)
    resumed = {each.trajectory for each in sessions.live(store, now)} if idle else set()
    finished = [(id, last_at) for id, last_at in idle if id not in resumed]
    seen_at, seen_tips = store.local("refs") or [[], []]
    changed_at = git.refs_changed_at(checkout) if checkout.common_dir else seen_at
    tips: list[str] = seen_tips
    if changed_at != seen_at:
        tips = git.default_tips(checkout)
        finished += _merged(project, tips if tips != seen_tips else [])
    if finished or changed_at != seen_at:
        with store.transaction(wait):
            store.set_local("refs", [changed_at, tips])
            for id, last_at in finished:
                closed = {"status": "completed", "lapsed": True, "completed_at": last_at}
                trajectories.restate(store, id, project.now(), closed)
