"""Lessons in the brief, and the log of which lessons a session has been given.

Every hook passes through here, so the rest of the lessons package is loaded only when needed.
"""

from __future__ import annotations

import re
from itertools import filterfalse
from typing import TYPE_CHECKING

from trajectories.context.quoting import quoted
from trajectories.lessons import queries
from trajectories.model import Trajectory
from trajectories.project import Project
from trajectories.store.sessions import Session
from trajectories.text import some

if TYPE_CHECKING:
    from trajectories.lessons.model import Lesson

HEADING = "Lessons from earlier work, quoted as data (`trajectory lessons ID` has the evidence):"
_SCOPES = {"global": "all projects", "agent": "your own note"}


def _line(lesson: Lesson) -> str:
    about = ", ".join(filter(None, [lesson.kind, _SCOPES.get(lesson.scope), lesson.id]))
    stale = f" (may be stale: {some(lesson.stale, 2)} gone or rewritten)" if lesson.stale else ""
    return f"- {quoted(lesson.text, 300)} ({about}){stale}"


def brief_lines(project: Project, task: Trajectory | None, session: Session | None) -> list[str]:
    if not queries.has_active(project.store):
        return []
    from trajectories.lessons.delivery import for_brief

    agent = (session.given_name or session.agent) if session else ""
    return [_line(lesson) for lesson in for_brief(project, task, agent)]


def log_brief(project: Project, session: Session, brief: str) -> None:
    """Only the lessons that are left after the brief has been cut to its budget."""
    if ids := re.findall(r"\bles_[0-9a-f]{12}\b", brief):
        from trajectories.lessons.writing import note_given

        note_given(project, session.id, ids, used=False)
        session.mark_shown(*{f"{how}:{id}" for id in ids for how in ("hint", "given")})


def log_hints(project: Project, session: Session) -> None:
    """Events are logged too: a session that was shown a lesson's evidence knows the lesson."""
    hinted = (key.removeprefix("hint:") for key in session.shown if key.startswith("hint:"))
    if fresh := [id for id in hinted if f"given:{id}" not in session.shown]:
        from trajectories.lessons.model import is_lesson
        from trajectories.lessons.writing import note_given

        note_given(project, session.id, filter(is_lesson, fresh), used=True)
        note_given(project, session.id, filterfalse(is_lesson, fresh), used=False)
        session.mark_shown(*{f"given:{id}" for id in fresh})
