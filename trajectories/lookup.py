"""Finding trajectories and events by what users type."""

from __future__ import annotations

from trajectories.errors import BadInput, NotFound
from trajectories.model import PLANNED, STATUSES, Event, Trajectory
from trajectories.project import Project
from trajectories.store import events, places, sessions, trajectories
from trajectories.store.log import Store

UNQUEUED = "id NOT IN (SELECT trajectory FROM planned)"
_LISTED = "merged_into = ''"
_AFTER_ANY_PREFIX = "\U0010ffff"


def current(project: Project) -> Trajectory | None:
    """An agent's own session's trajectory, or for a person the worktree's."""
    session = sessions.calling(project)
    own = session and trajectories.get(project.store, session.trajectory)
    return own or places.current(project.store, project.checkout)


def _by_issue(store: Store, ref: str) -> list[str]:
    ids = store.column("SELECT trajectory FROM link WHERE issue = ?", ref)
    if not ids and ref.lstrip("#").isdecimal():
        number = "#" + ref.lstrip("#")
        ids = store.column("SELECT trajectory FROM link WHERE issue LIKE ?", f"%{number}")
    return ids


def _by_prefix(store: Store, ref: str) -> list[str]:
    sql = "SELECT id FROM trajectory WHERE id >= ? AND id < ? LIMIT 3"
    for prefix in (ref, f"traj_{ref}"):
        if ids := store.column(sql, prefix, prefix + _AFTER_ANY_PREFIX):
            return ids
    return []


def _named(store: Store, typed: str) -> Trajectory:
    ref = typed.strip().lower()
    if exact := trajectories.get(store, typed.strip()) or trajectories.get(store, ref):
        return exact
    linked = list(filter(None, (trajectories.get(store, id) for id in _by_issue(store, ref))))
    if linked:
        return max(linked, key=lambda it: (not it.foreign, it.status == "active", it.last_at))
    ids = sorted({events.surviving(store, id) for id in _by_prefix(store, ref)}) if ref else []
    if len(ids) > 1:
        raise NotFound(f"{typed!r} could be {' or '.join(ids)}. Type more of the id.")
    if found := ids and trajectories.get(store, ids[0]):
        return found
    raise NotFound(f"No trajectory matches {typed[:80]!r}. See `trajectory list`.")


def find(project: Project, ref: str | None = None, *, reading: bool = True) -> Trajectory:
    """By id, unique prefix or issue key. With none: the current one, or if `reading` the latest."""
    if ref is not None:
        return _named(project.store, ref)
    found = current(project)
    if found:
        return found
    own = list_trajectories(project, foreign=False, planned=False, limit=1)
    latest = next(iter(own or list_trajectories(project, limit=1)), None)
    start = 'Start one with `trajectory new "TITLE"`'
    if latest is None:
        raise NotFound(f"Nothing is recorded here yet. {start}.")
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
    found = events.select(project.store, "id >= ? AND id < ? LIMIT 2", ref, ref + _AFTER_ANY_PREFIX)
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
    known, status = (*STATUSES, PLANNED), status.lower()
    if status and status not in known:
        raise BadInput(f"{status!r} is not a status. Use one of: {', '.join(known)}.")
    tagged = "EXISTS (SELECT 1 FROM json_each(data, '$.tags') WHERE lower(value) = lower(?))"
    queued = status == PLANNED
    filters = {"+status = ?": "active" if queued else status, tagged: tag, "last_at >= ?": since}
    wanted = {clause: value for clause, value in filters.items() if value}
    clauses = [_LISTED, *wanted, *([] if foreign else ["NOT is_foreign"])]
    clauses += [f"NOT {UNQUEUED}"] * queued + [UNQUEUED] * (not planned)
    clause = f"{' AND '.join(clauses)} ORDER BY last_at DESC, rowid DESC LIMIT ? OFFSET ?"
    return trajectories.select(project.store, clause, *wanted.values(), limit, offset)
