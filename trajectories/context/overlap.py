"""Telling an agent that another live session is changing a file in the same checkout."""

from __future__ import annotations

from trajectories import times
from trajectories.context.quoting import quoted
from trajectories.ingest.parsed import ParsedHook
from trajectories.model import short_hash
from trajectories.project import Project
from trajectories.sightings import Call
from trajectories.store import events, history, sessions, trajectories
from trajectories.store.sessions import Session
from trajectories.text import one_line

_TOUCHING = ("read", "edit")
_RECENT_EVENTS = 100
_MOST_FILES = 20
_MOST_WARNINGS = 3


def _touched(project: Project, payload: ParsedHook, session: Session) -> list[str]:
    """The files of this call, or at a prompt of recent ones: only the worker answers tool hooks."""
    if payload.hook.moment == "tool":
        from trajectories.context.tool_hints import event_of

        calls = [each for each in payload.hook.sightings if isinstance(each, Call)]
        steps = [event for call in calls if (event := event_of(project, payload, call))]
    else:
        recent = events.newest(project.store, session.trajectory, _RECENT_EVENTS)
        steps = [event for event in recent if event.session == session.id]
    paths = (path for step in steps if step.kind in _TOUCHING for path in step.files)
    return list(dict.fromkeys(paths))[:_MOST_FILES]


def warnings(project: Project, payload: ParsedHook, session: Session) -> list[str]:
    """Once for each file and other session."""
    hook = payload.hook
    if hook.moment not in ("tool", "prompt"):
        return []
    others = {
        each.id: each
        for each in sessions.live(project.store, project.now())
        if each.worktree == session.worktree and each.id != session.id
    }
    touched = _touched(project, payload, session) if others else []
    if not touched:
        return []
    # A session may have been at work before its hooks were installed.
    since = min(each.hooked_at for each in others.values()) - times.DAY
    changes = history.changes_by(project.store, list(others), touched, since)
    lines: list[str] = []
    for change in sorted(changes, key=lambda each: touched.index(each.path)):
        key = "overlap:" + short_hash(change.path, change.session, hook.subagent)
        if key not in session.shown and not history.is_committed(project.store, change):
            session.mark_shown(key)
            other = others[change.session]
            task = trajectories.get(project.store, other.trajectory)
            working = f" for {quoted(task.title, 80)}" if task else ""
            lines.append(
                f"{other.name}, another live agent in this checkout, changed "
                f"{one_line(change.path)} {times.ago(change.ts, project.now())}{working}, and has "
                f"not committed it. Keep its changes, or ask with `trajectory send {other.name}`."
            )
        if len(lines) == _MOST_WARNINGS:
            break
    return ["\n".join(lines)] if lines else []
