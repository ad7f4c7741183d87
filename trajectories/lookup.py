"""Finding trajectories and events by where the caller is, or by what users type."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from trajectories import registry, times
from trajectories.errors import BadInput, NotFound
from trajectories.git import commands as git
from trajectories.git import reflog
from trajectories.git.checkout import Checkout
from trajectories.model import STATES, Event, Issue, Trajectory
from trajectories.project import Project
from trajectories.store import bindings, events, names, recent, sessions, trajectories
from trajectories.store.log import Store

#: On the default branch, a named trajectory that has been idle this long is offered, not joined.
_OFFERED_AFTER = 3 * times.DAY
#: A client starts a session this soon after another to carry out that one's plan.
_HANDED_ON_WITHIN = 10 * times.SECOND
_MOST_MATCHES = 20


def agent_name(project: Project, env: Mapping[str, str]) -> str:
    """The name that these variables give an agent, if any."""
    name = env.get("TRAJECTORY_AGENT") or env.get("AGENT_RELAY_NAME")
    return sessions.tidy_name(project.redactor.text(name)) if name else ""


def _is_unmerged(task: Trajectory) -> bool:
    return task.status == "active" or (task.status == "completed" and not task.branch_end)


def is_unfinished(store: Store, checkout: Checkout, task: Trajectory) -> bool:
    """Whether it is open, or completed while this checkout is on its unmerged branch."""
    if task.status == "active":
        return True
    place = bindings.place_of(store, task.id) if _is_unmerged(task) else None
    on_its_branch = bool(place and place.branch == checkout.branch)
    return on_its_branch and git.is_feature_branch(checkout, checkout.branch)


def _taken_up_here(
    store: Store, checkout: Checkout, at: int | None
) -> list[tuple[Trajectory, int]]:
    worktree, branch = checkout.worktree, checkout.branch
    if git.is_feature_branch(checkout, branch):
        # Git lets one worktree at a time have a branch, so its task goes wherever it does.
        return bindings.taken_up_in(store, at, branch=branch)
    if branch:
        return bindings.taken_up_in(store, at, branch=branch, worktree=worktree)
    return bindings.taken_up_in(store, at, worktree=worktree)


def _unfinished_here(store: Store, checkout: Checkout) -> list[tuple[Trajectory, int]]:
    here = _taken_up_here(store, checkout, None)
    return [(task, used_at) for task, used_at in here if is_unfinished(store, checkout, task)]


def _branch_issue(checkout: Checkout) -> Issue | None:
    from trajectories.parse.branch_names import issue_in_branch

    return issue_in_branch(checkout.branch)


def is_same_issue(task: Trajectory, checkout: Checkout) -> bool | None:
    """Whether the checked-out branch is named after the task's issue. None if either has none."""
    issue = _branch_issue(checkout) if task.issues else None
    return any(each.is_called(issue.id) for each in task.issues) if issue else None


def carries_on(store: Store, task: Trajectory, checkout: Checkout, parent: str, since: int) -> bool:
    """Whether a new branch, cut from `parent` for the work from `since` on, is the task's."""
    same = is_same_issue(task, checkout)
    if same is not None:
        return same
    place = bindings.place_of(store, task.id)
    if place and git.is_feature_branch(checkout, place.branch):
        # On a branch stacked on its commits, or cut from elsewhere, other work begins.
        if events.latest(store, task.id, "commit") or _branch_issue(checkout):
            return False
        if parent != place.branch:
            return not recent.has_edits(store, task.id, since)
    return task.named or not recent.has_edits(store, task.id, since)


def _inherited(store: Store, checkout: Checkout) -> Trajectory | None:
    """The trajectory of this branch's former name, or the named one that it was cut to carry on."""
    if not git.is_feature_branch(checkout, checkout.branch):
        return None
    for name in reflog.former_names(checkout):
        for task, _ in _unfinished_here(store, checkout.on(name)):
            return task
    cut = reflog.cut_from(checkout)
    if cut is None or bindings.last_taken_up(store, checkout.branch) >= cut.ts:
        return None
    on_parent = bindings.taken_up_in(store, None, branch=cut.parent, worktree=checkout.worktree)
    for task, used_at in on_parent:
        recent_then = task.started_at < cut.ts + times.SECOND and cut.ts - used_at < _OFFERED_AFTER
        open_and_named = task.named and task.status == "active"
        if open_and_named and recent_then and carries_on(store, task, checkout, cut.parent, cut.ts):
            return task
    return None


def current_in(store: Store, checkout: Checkout) -> Trajectory | None:
    """What a command typed in this checkout acts on."""
    here = _unfinished_here(store, checkout)
    return here[0][0] if here else _inherited(store, checkout)


def merge_names(store: Store, task: Trajectory, branch: str) -> list[str]:
    """What the subject of a merge may call it: its branch, or its latest pull request's number."""
    request = events.latest(store, task.id, "pull_request")
    return [branch, *([str(request.as_pull_request.get("number"))] if request else [])]


def _was_unfinished(store: Store, checkout: Checkout, task: Trajectory, ts: int) -> bool:
    """Whether imported work at `ts` on the task's own branch belongs to it."""
    if task.status != "active" and not task.lapsed:
        return ts < (task.completed_at or 0) or _is_unmerged(task)
    if ts - task.last_at > bindings.BRANCH_REMEMBERED and git.is_gone(checkout, checkout.branch):
        return False
    from trajectories.git import merges

    history = merges.history(checkout.common_dir, tuple(git.default_tips(checkout)))
    is_handed_on = ts - task.last_at < _HANDED_ON_WITHIN
    if history.is_long_lived(checkout.branch) and not (task.named or is_handed_on):
        return False
    commit = events.latest(store, task.id, "commit", until=ts)
    called = merge_names(store, task, checkout.branch)
    return not history.merged_between(called, commit.ts if commit else task.started_at, ts)


def _joinable_then(store: Store, checkout: Checkout, ts: int) -> Trajectory | None:
    on_feature = git.is_feature_branch(checkout, checkout.branch)
    for task, used_at in _taken_up_here(store, checkout, ts):
        if on_feature and _was_unfinished(store, checkout, task, ts):
            return task
        was_open = task.status == "active" or ts < (task.completed_at or 0)
        if task.named and was_open and ts - used_at <= _OFFERED_AFTER:
            return task
    return None


def joinable(store: Store, checkout: Checkout, ts: int, *, past: bool) -> Trajectory | None:
    """What a session that starts here at `ts` continues. `past`: as things stood then."""
    if past:
        return _joinable_then(store, checkout, ts)
    here = _unfinished_here(store, checkout)
    if not here:
        return _inherited(store, checkout)
    if not git.is_feature_branch(checkout, checkout.branch):
        return next((task for task, at in here if task.named and ts - at <= _OFFERED_AFTER), None)
    task, used_at = here[0]
    cut = reflog.cut_from(checkout)
    # The branch was deleted, and its name has been used again.
    return None if cut and cut.ts > used_at + times.SECOND else task


def session_folder(project: Project) -> Path:
    """The caller's folder, unless its session has since moved to another worktree."""
    session = sessions.calling(project.store, project.session)
    moved = session and session.root != str(project.root) and os.path.isdir(session.root)
    return Path(session.root) if session and moved else project.cwd


def current(project: Project) -> Trajectory | None:
    """An agent's own session's trajectory, or for a person the worktree's."""
    session = sessions.calling(project.store, project.session)
    own = session and trajectories.get(project.store, session.trajectory)
    return own or current_in(project.store, project.checkout)


def _by_pull_request(store: Store, ref: str) -> list[str]:
    """By its number or URL."""
    match = re.fullmatch(r"(?:(?:pr)?[ #]*|(\S+/pull/))(\d+)(?:[/#?]\S*)?", ref)
    found = events.named(store, [names.name("pull", match[2])], _MOST_MATCHES) if match else []
    site = (match and match[1]) or ""
    return [
        e.trajectory for e in found if e.as_pull_request.get("url", "").lower().startswith(site)
    ]


def _by_branch(project: Project, typed: str) -> list[str]:
    """The default branch has many tasks, and names none."""
    branch = typed.removeprefix("refs/heads/")
    for name in (branch, branch.removeprefix("origin/")):
        found = bindings.last_on_branch(project.store, name)
        if found and git.is_feature_branch(project.checkout, name):
            return found
    return []


def _by_reference(project: Project, typed: str) -> Trajectory:
    store, ref = project.store, typed.strip().lower()
    if exact := trajectories.get(store, typed.strip()) or trajectories.get(store, ref):
        return exact
    linked = trajectories.ids_by_issue(store, ref)
    if not linked and (number := ref.lstrip("#")).isdecimal():
        linked = trajectories.ids_by_issue_number(store, number)
    linked = linked or _by_pull_request(store, ref) or _by_branch(project, typed.strip())
    if candidates := list(filter(None, (trajectories.get(store, id) for id in linked))):
        return max(candidates, key=lambda t: (not t.foreign, t.status == "active", t.last_at))
    ids = trajectories.ids_by_prefix(store, ref) or trajectories.ids_by_prefix(store, f"traj_{ref}")
    ids = sorted({events.surviving(store, id) for id in ids}) if ref else []
    if len(ids) > 1:
        raise NotFound(f"{typed!r} could be {' or '.join(ids)}. Type more of the id.")
    if found := ids and trajectories.get(store, ids[0]):
        return found
    raise NotFound(f"No trajectory matches {typed[:80]!r}. See `trajectory list`.")


def earlier_record(project: Project) -> str:
    """Advice, if this folder's record may have been left behind by a move or a copy."""
    for info in registry.likely_earlier(project.home, project.checkout, project.id)[:1]:
        return (
            f"The record of {info.root} may be this project's. "
            "If so, `trajectory init --adopt` brings it here."
        )
    return ""


def nothing_here(project: Project) -> str:
    return f"Nothing is recorded here yet. {earlier_record(project)}".strip()


def find(project: Project, ref: str | None = None, *, reading: bool = True) -> Trajectory:
    """By id, issue key, pull request, branch or unique prefix.

    With none: the current one, or if `reading` the latest.
    """
    if ref is not None:
        return _by_reference(project, ref)
    if found := current(project):
        return found
    own = list_trajectories(project, foreign=False, planned=False, limit=1)
    latest = next(iter(own or list_trajectories(project, limit=1)), None)
    start = 'Start one with `trajectory new "TITLE"`'
    if latest is None:
        raise NotFound(f"{nothing_here(project)} {start}.")
    if not reading:
        raise NotFound(
            f"No trajectory is current here. {start}, or name one: the latest is {latest.id}."
        )
    return latest


def or_just_completed(project: Project, ref: str | None) -> str | None:
    """`ref`, or with none and no current trajectory, the one last completed in this checkout."""
    if ref is not None or current(project):
        return ref
    store, checkout = project.store, project.checkout
    here = _taken_up_here(store, checkout, None)
    here += bindings.taken_up_in(store, None, worktree=checkout.worktree)
    # Publishing must not guess at work that nobody named or completed.
    done = [
        task for task, _ in here if task.status == "completed" and (task.named or not task.lapsed)
    ]
    latest = max(done, key=lambda task: task.completed_at or 0, default=None)
    recently = latest and project.now() - (latest.completed_at or 0) < _OFFERED_AFTER
    return latest.id if latest and recently else None


def find_event(project: Project, ref: str) -> Event | None:
    """By id, or by a unique prefix that starts with `evt_`."""
    ref = ref.strip().lower()
    if not ref.startswith("evt_"):
        return None
    found = events.by_prefix(project.store, ref, 2)
    if len(found) > 1:
        raise NotFound(f"{ref!r} matches more than one event. Type more of the id.")
    return found[0] if found else None


def list_trajectories(
    project: Project,
    *,
    status: str = "",
    tag: str = "",
    since: int | None = None,
    foreign: bool = True,
    planned: bool = True,
    limit: int = 20,
    offset: int = 0,
) -> list[Trajectory]:
    """The most recently worked first. A negative `limit` means all."""
    status = status.lower()
    if status and status not in STATES:
        raise BadInput(f"{status!r} is not a status. Use one of: {', '.join(STATES)}.")
    return trajectories.page(project.store, status, tag, since, foreign, planned, limit, offset)
