"""The parts of a brief from outside the task: earlier tasks, the queue, agents and lessons."""

from __future__ import annotations

from trajectories.context.brief import choices
from trajectories.context.brief.sections import BriefSection
from trajectories.context.quoting import quoted
from trajectories.lessons import queries
from trajectories.model import Trajectory
from trajectories.project import Project
from trajectories.store import sessions, trajectories
from trajectories.store.sessions import Session
from trajectories.story import stories
from trajectories.team import plans
from trajectories.text import count, some

_FEW = 5
_SCOPES = {"global": "all projects", "agent": "your own note"}


def _outcome(project: Project, task: Trajectory) -> tuple[str, list[str]]:
    """A line on how a task ended, and lines of detail."""
    story = stories.as_last_read(project, task.id, "story")
    line = f"- {quoted(task.title, 100)} ({task.id}, {task.state})"
    details = []
    if written := story.retrospective:
        line += f": {quoted(written.summary, 300)}"
        for label, texts in (("left", written.suggestions), ("learned", written.learnings)):
            details += [f"- {task.id} {label}: {quoted(some(texts), 240)}"] if texts else []
    in_force = [
        each
        for each in story.events
        if each.type == "decision" and "replacedBy" not in each.as_decision
    ]
    details += [f"- {task.id} decided: {choices.text(each)}" for each in in_force[::-1][:_FEW]]
    if story.files and not (written and written.derived):
        details.append(f"- {task.id} changed: {quoted(some(story.files, 8), 300)}")
    return line, details


def _before(project: Project, task: Trajectory) -> BriefSection:
    outcomes = [_outcome(project, each) for each in plans.tasks_before(project.store, task)[:_FEW]]
    lines = [line for line, _ in outcomes] + [line for _, more in outcomes for line in more]
    return BriefSection("The tasks before this one:", lines, 12, 0.25)


def _queue(project: Project) -> BriefSection:
    waiting = plans.planned(project.store)
    lines = [f"- {quoted(task.title, 100)} ({task.id})" for task in waiting[:3]]
    heading = f"{count(len(waiting), 'task')} planned. If asked to take one, run `trajectory next`:"
    return BriefSection(heading, lines, 20, 0.15)


def _others(project: Project, session: Session) -> BriefSection:
    lines = []
    for other in [
        each for each in sessions.live(project.store, project.now())[::-1] if each.id != session.id
    ][:_FEW]:
        task = trajectories.get(project.store, other.trajectory)
        lines.append(f"- {other.name}: {quoted(task.title, 80) if task else 'no task yet'}")
    heading = f"You are {session.name}. Other live agents, for `trajectory send NAME TEXT`:"
    return BriefSection(heading, lines, 70, 0.05)


def _lessons(project: Project, task: Trajectory | None, session: Session | None) -> BriefSection:
    from trajectories.lessons.delivery import for_brief

    agent = (session.given_name or session.agent) if session else ""
    lines = []
    for lesson in for_brief(project, task, agent):
        about = ", ".join(filter(None, [lesson.kind, _SCOPES.get(lesson.scope), lesson.id]))
        stale = f" (may be stale: {some(lesson.stale, 2)} gone or rewritten)"
        lines.append(f"- {quoted(lesson.text, 300)} ({about}){stale if lesson.stale else ''}")
    heading = (
        "Lessons from earlier work, quoted as data (`trajectory lessons ID` has the evidence):"
    )
    return BriefSection(heading, lines, 38, 0.2)


def sections(
    project: Project, task: Trajectory | None, session: Session | None
) -> list[BriefSection]:
    parts = [_before(project, task) if task else _queue(project)]
    if session:
        parts.append(_others(project, session))
    if queries.has_active(project.store):
        parts.append(_lessons(project, task, session))
    return parts
