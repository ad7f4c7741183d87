"""Finding trajectories and events by where the caller is, or by what users type."""

from __future__ import annotations

from collections.abc import Mapping

from trajectories import registry, times
from trajectories.errors import BadInput, NotFound
from trajectories.git import commands as git
from trajectories.git import reflog
from trajectories.git.checkout import Checkout
from trajectories.model import STATES, Event, Trajectory
from trajectories.project import Project
from trajectories.store import bindings, events, sessions, trajectories
from trajectories.store.log import Store

#: On the default branch, a named trajectory that has been idle this long is offered, not joined.
_OFFERED_AFTER = 3 * times.DAY


def agent_name(project: Project, env: Mapping[str, str]) -> str:
    """The name that these variables give an agent, if any."""
    name = env.get("TRAJECTORY_AGENT") or env.get("AGENT_RELAY_NAME")
    return sessions.tidy_name(project.redactor.text(name)) if name else ""


def _open_here(store: Store, checkout: Checkout, at: int | None) -> list[tuple[Trajectory, int]]:
    worktree, branch = checkout.worktree, checkout.branch
    if git.is_feature_branch(checkout, branch):
        # Git lets one worktree at a time have a branch, so its task goes wherever it does.
        return bindings.open_in(store, at, branch=branch)
    if branch:
        return bindings.open_in(store, at, branch=branch, worktree=worktree)
    return bindings.open_in(store, at, worktree=worktree)


def _inherited(store: Store, checkout: Checkout) -> Trajectory | None:
    """The named trajectory of the branch that this new one was created from."""
    cut = reflog.cut_from(checkout) if git.is_feature_branch(checkout, checkout.branch) else None
    if cut is None or bindings.last_taken_up(store, checkout.branch) >= cut.ts:
        return None
    on_parent = bindings.open_in(store, None, branch=cut.parent, worktree=checkout.worktree)
    for trajectory, used_at in on_parent:
        begun_before = trajectory.started_at < cut.ts + times.SECOND
        if trajectory.named and begun_before and cut.ts - used_at < _OFFERED_AFTER:
            return trajectory
    return None


def current_in(store: Store, checkout: Checkout) -> Trajectory | None:
    """What a command typed in this checkout acts on."""
    here = _open_here(store, checkout, None)
    return here[0][0] if here else _inherited(store, checkout)


def joinable(store: Store, checkout: Checkout, ts: int, *, past: bool) -> Trajectory | None:
    """What a session that starts here at `ts` continues. `past`: as things stood then."""
    on_feature = git.is_feature_branch(checkout, checkout.branch)
    here = _open_here(store, checkout, ts if past else None)
    for trajectory, used_at in here:
        if trajectory.named and (on_feature or ts - used_at <= _OFFERED_AFTER):
            return trajectory
        if on_feature and ts - used_at <= bindings.AUTOCLOSE_AFTER:
            return trajectory
    return None if here or past else _inherited(store, checkout)


def current(project: Project) -> Trajectory | None:
    """An agent's own session's trajectory, or for a person the worktree's."""
    session = sessions.calling(project.store, project.session)
    own = session and trajectories.get(project.store, session.trajectory)
    return own or current_in(project.store, project.checkout)


def _by_reference(store: Store, typed: str) -> Trajectory:
    ref = typed.strip().lower()
    if exact := trajectories.get(store, typed.strip()) or trajectories.get(store, ref):
        return exact
    linked = trajectories.ids_by_issue(store, ref)
    if not linked and (number := ref.lstrip("#")).isdecimal():
        linked = trajectories.ids_by_issue_number(store, number)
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
    """By id, unique prefix or issue key. With none: the current one, or if `reading` the latest."""
    if ref is not None:
        return _by_reference(project.store, ref)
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
