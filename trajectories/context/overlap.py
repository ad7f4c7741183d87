"""Telling an agent that another live session is changing a file in the same checkout."""

from __future__ import annotations

from trajectories import times
from trajectories.context.quoting import quoted
from trajectories.model import short_hash
from trajectories.project import Project
from trajectories.settings import Privacy
from trajectories.sightings import Call, Hook
from trajectories.store import events, sessions, trajectories
from trajectories.store.log import Store
from trajectories.store.sessions import Session
from trajectories.text import one_line

_TOUCHING = ("read", "edit")
_RECENT_EVENTS = 100
_MOST_FILES = 20
_MOST_WARNINGS = 3


def _touched(project: Project, hook: Hook, session: Session) -> list[str]:
    """By this call. Without the worker a tool hook is not answered, so a prompt looks back."""
    if hook.moment == "tool":
        from trajectories.parse.describe import Describer

        describer = Describer(str(project.root), project.settings.get(Privacy))
        calls = [each for each in hook.sightings if isinstance(each, Call)]
        steps = [event for call in calls for event in describer.events(call)]
    else:
        clause = f"trajectory = ? {events.NEWEST_FIRST} LIMIT {_RECENT_EVENTS}"
        recent = events.select(project.store, clause, session.trajectory)
        steps = [event for event in recent if event.session == session.id]
    paths = (path for step in steps if step.kind in _TOUCHING for path in step.files)
    return list(dict.fromkeys(paths))[:_MOST_FILES]


def _first_event(store: Store, since: int) -> int:
    """No work from then on has a lower number, which spares a search through a file's past."""
    sql = """SELECT min(n) FROM trajectory CROSS JOIN event ON event.trajectory = trajectory.id
             AND type = 'file_change' AND ts >= ?1 WHERE last_at >= ?1"""
    return store.value(sql, since) or store.last_seq + 1


def _uncommitted(store: Store, path: str, first: int) -> dict[str, int]:
    """The sessions that have changed a file since its last commit, and when each last did."""
    changes: dict[str, int] = {}
    for type, session, ts in store.rows(
        """SELECT type, session, ts FROM touch CROSS JOIN event ON n = touch.event
           WHERE path = ? AND touch.event >= ? AND type IN ('file_change', 'commit')
           ORDER BY touch.event DESC LIMIT 50""",
        path,
        first,
    ):
        if type == "commit":
            break
        changes.setdefault(session, ts)
    return changes


def warnings(project: Project, hook: Hook, session: Session) -> list[str]:
    """Once for each file and neighbour."""
    if hook.moment not in ("tool", "prompt"):
        return []
    live = (
        each
        for each in sessions.live(project.store, project.now())
        if each.worktree == session.worktree
    )
    neighbours = {each.id: each for each in live if each.id != session.id}
    touched = _touched(project, hook, session) if neighbours else []
    if not touched:
        return []
    # A session may have been at work before its hooks were wired.
    since = min(each.hooked_at for each in neighbours.values()) - times.DAY
    first = _first_event(project.store, since)
    lines: list[str] = []
    for path in touched:
        for id, ts in _uncommitted(project.store, path, first).items():
            said = "overlap:" + short_hash(path, id, hook.subagent)
            if id in neighbours and said not in session.shown and len(lines) < _MOST_WARNINGS:
                session.mark_shown(said)
                other, task = (
                    neighbours[id],
                    trajectories.get(project.store, neighbours[id].trajectory),
                )
                working = f" for {quoted(task.title, 80)}" if task else ""
                lines.append(
                    f"{other.name}, another live agent in this checkout, changed "
                    f"{one_line(path)} {times.ago(ts, project.now())}{working}, and has not "
                    f"committed it. Keep its changes, or ask with `trajectory send {other.name}`."
                )
    return ["\n".join(lines)] if lines else []
