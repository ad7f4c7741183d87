"""What a new session is told about the task in hand."""

from __future__ import annotations

from trajectories import lookup
from trajectories.context import lessons
from trajectories.context.brief import sections, team
from trajectories.context.brief.fitting import BriefSection, fit
from trajectories.model import Trajectory
from trajectories.project import Project
from trajectories.settings import BriefSettings
from trajectories.store.sessions import Session

_SUBAGENT_CHARACTERS = 1200


def compose(
    project: Project, trajectory: Trajectory | None, session: Session | None, *, short: bool = False
) -> str:
    """`short`: for a subagent, which has a task of its own."""
    budget = project.settings.get(BriefSettings).characters
    if trajectory is None:
        head, parts = sections.without_task(project)
    elif short:
        head, parts = sections.for_subagent(project, trajectory)
        return fit(head, parts, min(budget, _SUBAGENT_CHARACTERS))
    else:
        head, parts = sections.of_task(project, trajectory, budget)
    parts += team.sections(project, trajectory, session)
    learned = lessons.brief_lines(project, trajectory, session)
    parts.append(BriefSection(lessons.HEADING, learned, 38, 0.2))
    return fit(head, parts, budget)


def brief(project: Project, ref: str | None = None) -> str:
    """The brief of a trajectory, by default the current one."""
    trajectory = lookup.current(project) if ref is None else lookup.find(project, ref)
    return compose(project, trajectory, None)
