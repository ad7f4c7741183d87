"""Trajectories close by themselves when their branch is merged or deleted.

An automatic one with no branch of its own closes when it has been idle for a week.
"""

from __future__ import annotations

from trajectories import lookup, times
from trajectories.git import commands as git
from trajectories.git import reflog
from trajectories.git.checkout import Checkout, resolve_ref
from trajectories.model import Event, Json, Trajectory
from trajectories.project import Project
from trajectories.store import bindings, events, sessions, trajectories
from trajectories.store.log import Store

#: Comparing a branch's changes takes two runs of git, so the rest wait for the next pass.
_MOST_COMPARED = 6
_LATEST_COMMITS = 5


class _Branches:
    """Finds what has become of tasks' branches."""

    def __init__(self, store: Store, checkout: Checkout, seen: Json, since: int) -> None:
        self._store, self._checkout, self._since = store, checkout, since
        self.tips = git.default_tips(checkout)
        #: By trajectory, the tip that was found not to be merged into `tips`.
        self.unmerged: dict[str, str] = seen["unmerged"] if seen.get("tips") == self.tips else {}
        self._comparisons = _MOST_COMPARED

    def _is_merged(self, task: Trajectory, branch: str, last: Event | None) -> bool:
        """`last`: its latest commit there. With none, only a merge that names it can tell."""
        git_dir = self._checkout.common_dir
        tip = resolve_ref(git_dir, f"refs/heads/{branch}") or (last and last.as_commit.get("sha"))
        if not self.tips or self.unmerged.get(task.id) == (tip or ""):
            return False
        from trajectories.git import merges

        history = merges.history(git_dir, tuple(self.tips), self._since)
        names = lookup.merge_names(self._store, task, branch)
        if history.merged_between(names, last.ts if last else task.started_at, times.END_OF_TIME):
            return True
        if not (last and tip and tip.isalnum()):
            self.unmerged[task.id] = tip or ""
            return False
        if history.has(tip) or not self._comparisons:
            return history.has(tip)
        self._comparisons -= 1
        self.unmerged[task.id] = tip
        return merges.is_applied(git_dir, tip, self.tips)

    def end_of(self, task: Trajectory, branch: str, idle: bool) -> str:
        commits = reversed(events.of_type(self._store, task.id, "commit", _LATEST_COMMITS))
        last = next((e for e in commits if e.as_commit.get("branch", branch) == branch), None)
        if self._is_merged(task, branch, last):
            return "merged"
        # Work that is not committed outlives its branch.
        ends = last or idle or task.status != "active"
        return "deleted" if ends and git.is_gone(self._checkout, branch) else ""


def _closed(task: Trajectory) -> Json:
    closing = {"status": "completed", "lapsed": True, "completed_at": task.last_at}
    return closing if task.status == "active" else {}


def close_finished(project: Project, wait: float | None) -> None:
    store, checkout, now = project.store, project.checkout, project.now()
    idle = set(trajectories.idle_automatic(store, now - bindings.AUTOCLOSE_AFTER))
    idle -= {each.trajectory for each in sessions.live(store, now)} if idle else set()
    refs = git.refs_changed_at(checkout) if checkout.common_dir else []
    stamp = [refs, sorted(idle), trajectories.last_added(store) if refs else 0]
    seen = store.local("branches") or {}
    if seen.get("stamp", [[], [], 0]) == stamp:
        return
    placed = bindings.awaiting_merge(store, now - bindings.BRANCH_REMEMBERED) if refs else []
    placed = [(task, at) for task, at in placed if git.is_feature_branch(checkout, at.branch)]
    since = min((task.started_at for task, _ in placed), default=now) - times.DAY
    branches = _Branches(store, checkout, seen, since)
    branchless = trajectories.by_id(store, idle - {task.id for task, _ in placed})
    ended = {task.id: _closed(task) for task in branchless}
    renamed = {}
    for task, place in placed:
        end = branches.end_of(task, place.branch, task.id in idle)
        if end == "deleted" and place.branch in reflog.former_names(checkout):
            renamed[task.id] = place._replace(branch=checkout.branch)
        elif end and end != task.branch_end:
            ended[task.id] = _closed(task) | {"branch_end": end}
        elif task.lapsed and not (end or task.branch_end) and task.id in branches.unmerged:
            # Release 0.1.0 closed idle ones whose branch was still there.
            ended[task.id] = trajectories.REOPENED
    with store.transaction(wait):
        seen = {"stamp": stamp, "tips": branches.tips, "unmerged": branches.unmerged}
        store.set_local("branches", seen)
        for id, place in renamed.items():
            bindings.place(store, id, *place)
        for id, facts in ended.items():
            trajectories.restate(store, id, now, facts)
