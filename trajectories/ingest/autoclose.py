"""Automatic trajectories close by themselves: once their branch is merged, or after a rest."""

from __future__ import annotations

import os
from contextlib import suppress

from trajectories.git import commands as git
from trajectories.git.checkout import Checkout, resolve_ref
from trajectories.project import Project
from trajectories.store import bindings, sessions, trajectories

_OPEN = "status = 'active' AND named = 0 AND NOT is_foreign AND merged_into = ''"


def _default_tips(checkout: Checkout) -> list[str]:
    name = git.default_branch(checkout)
    refs = (f"refs/heads/{name}", f"refs/remotes/origin/{name}")
    return sorted({resolve_ref(checkout.common_dir, ref) for ref in refs} - {""})


def _refs_changed_at(checkout: Checkout) -> list[int]:
    """Changes when a branch moves or goes."""
    stamps = []
    for name in ("packed-refs", "refs/heads", "refs/remotes/origin", "reftable"):
        with suppress(OSError):
            stamps.append(os.stat(os.path.join(checkout.common_dir, name)).st_mtime_ns)
    return stamps


def _merged(project: Project, tips_moved: bool, tips: list[str]) -> list[tuple[str, int]]:
    """Those with commits whose branch is in the default one, or gone, as after a squash."""
    checkout = project.checkout
    candidates = project.store.rows(
        f"""SELECT id, last_at, branch FROM trajectory JOIN place ON place.trajectory = id
            WHERE {_OPEN} AND EXISTS
                (SELECT 1 FROM event WHERE type = 'commit' AND event.trajectory = trajectory.id)"""
    )
    features = {branch for *_, branch in candidates if git.is_feature_branch(checkout, branch)}
    ended = {name for name in features if git.is_gone(checkout, name)}
    if tips_moved and tips and features - ended:
        merged = [f"--merged={tip}" for tip in tips]
        listing = git.run(checkout.root, "branch", "--format=%(refname:lstrip=2)", *merged)
        ended |= features.intersection((listing or "").split("\n"))
    return [(id, last_at) for id, last_at, branch in candidates if branch in ended]


def close_finished(project: Project, wait: float | None) -> None:
    store, checkout = project.store, project.checkout
    idle_since = project.now() - bindings.AUTOCLOSE_AFTER
    over = store.rows(
        f"SELECT id, last_at FROM trajectory WHERE {_OPEN} AND last_at < ?", idle_since
    )
    resumed = (
        {each.trajectory for each in sessions.live(project.store, project.now())} if over else set()
    )
    over = [row for row in over if row[0] not in resumed]
    seen_at, seen_tips = store.local("refs") or [[], []]
    changed_at = _refs_changed_at(checkout) if checkout.common_dir else seen_at
    tips: list[str] = seen_tips
    if changed_at != seen_at:
        tips = _default_tips(checkout)
        over += _merged(project, tips != seen_tips, tips)
    if over or changed_at != seen_at:
        with store.transaction(wait):
            store.set_local("refs", [changed_at, tips])
            for id, last_at in over:
                closed = {"status": "completed", "lapsed": True, "completed_at": last_at}
                trajectories.restate(store, id, project.now(), closed)
