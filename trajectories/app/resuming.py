"""The command that takes a recorded session up again in its own client."""

from __future__ import annotations

import os
import shlex
from contextlib import suppress
from typing import TYPE_CHECKING

from trajectories import plugins
from trajectories.errors import BadInput, NotFound
from trajectories.patterns import regex
from trajectories.project import Project
from trajectories.store import events, sessions
from trajectories.store.log import Store
from trajectories.store.sessions import Session

if TYPE_CHECKING:
    from trajectories.search.search import Hit

#: An id can come from an imported file, and must not become an option or a pattern.
_PLAIN_ID = regex(r"(?a)\w[\w-]*")
#: PowerShell ends a quoted word at these, and fish reads a backslash in one as an escape.
_BREAKS_QUOTING = regex("[‘’‚‛]" if os.name == "nt" else r"\\")
_EVENTS_READ = 50
_SESSIONS_TRIED = 3


def _sessions(store: Store, trajectory: str, event: str) -> list[Session]:
    """The event's session, or else the trajectory's latest few."""
    own = events.by_id(store, [event]).get(event)
    recent = [own] if own and own.session else events.newest(store, trajectory, _EVENTS_READ)
    ids = list(dict.fromkeys(each.session for each in recent if each.session))[:_SESSIONS_TRIED]
    return sorted(sessions.by_id(store, ids), key=lambda each: ids.index(each.id))


def _command(project: Project, session: Session) -> str:
    if not _PLAIN_ID.fullmatch(session.id):
        return ""
    found = None
    with suppress(BadInput, NotFound, OSError):
        if isinstance(source := plugins.source(session.agent), plugins.Resumable):
            found = source.resume(session.id, project.site)
    if found is None or not os.path.isdir(folder := os.path.abspath(found.folder or project.cwd)):
        return ""
    if os.path.samefile(folder, project.cwd):
        return shlex.join(found.words)
    can_be_pasted = folder.isprintable() and not _BREAKS_QUOTING.search(folder)
    return f"cd {shlex.quote(folder)} && {shlex.join(found.words)}" if can_be_pasted else ""


def _first_command(project: Project, candidates: list[Session]) -> str:
    return next(filter(None, (_command(project, each) for each in candidates)), "")


def resume_command(project: Project, trajectory: str, event: str = "") -> str:
    """Empty once the client no longer has the session."""
    return _first_command(project, _sessions(project.store, trajectory, event))


def for_hits(project: Project, hits: list[Hit]) -> list[str]:
    """One for each hit, which may be another project's."""
    elsewhere = any(hit.project_id != project.id for hit in hits)
    owners = {each.id: each for each in [*(project.all_projects() if elsewhere else []), project]}
    return [
        _first_command(
            project, _sessions(owners[hit.project_id].store, hit.trajectory_id, hit.event_id)
        )
        if hit.trajectory_id
        else ""
        for hit in hits
    ]
