"""What `trajectory status` shows: a checkout's task, sessions, queue and mail."""

from __future__ import annotations

from msgspec import Struct

from trajectories import lookup
from trajectories.model import Trajectory
from trajectories.project import Project
from trajectories.store import events, sessions, trajectories, upkeep
from trajectories.story import story_files
from trajectories.story.stories import current_commits
from trajectories.sync.membership import membership
from trajectories.team import plans
from trajectories.team.projection import undelivered

_OTHERS = 3
_COUNTED = ("prompt", "tool_call", "error", "decision", "chapter")


class LiveSession(Struct, kw_only=True):
    name: str
    session: str
    branch: str
    last_at: int
    trajectory: str
    title: str


class ProjectStatus(Struct, kw_only=True):
    project: str
    branch: str
    trajectory: Trajectory | None
    chapter: str = ""
    #: How many of its events there are, by type.
    counts: dict[str, int] = {}
    sessions: list[LiveSession] = []
    #: A few more that are open.
    others: list[Trajectory] = []
    #: The queue, in order.
    planned: list[Trajectory] = []
    #: How many messages wait, by the name that they are for.
    mail: dict[str, int] = {}
    #: Why the last background sync failed, if it did.
    sync_trouble: str = ""
    #: Trajectories whose story files lack something, or hold what was forgotten.
    behind: list[str] = []
    #: Advice, if nothing is recorded here and an earlier record may be this project's.
    earlier_record: str = ""


def _live(project: Project) -> list[LiveSession]:
    found = []
    for session in reversed(sessions.live(project.store, project.now())):
        task = trajectories.get(project.store, session.trajectory)
        task = (
            task
            if task
            and lookup.is_unfinished(project.store, project.checkout.on(session.branch), task)
            else None
        )
        found.append(
            LiveSession(
                name=session.name,
                session=session.id,
                branch=session.branch,
                last_at=session.last_at,
                trajectory=task.id if task else "",
                title=task.title if task else "",
            )
        )
    return found


def current_chapter(project: Project, trajectory: Trajectory) -> str:
    chapter = events.current_chapter(project.store, trajectory.id)
    return chapter.content if chapter else ""


def status(project: Project) -> ProjectStatus:
    store, current = project.store, lookup.current(project)
    found = ProjectStatus(
        project=project.name,
        branch=project.checkout.branch,
        trajectory=current,
        sessions=_live(project),
        others=trajectories.open_named(store, current.id if current else "", _OTHERS),
        planned=plans.planned(store),
        mail=undelivered(store),
        sync_trouble=membership(store).trouble,
    )
    found.behind = story_files.behind(project)
    if not (current or upkeep.own_trajectory_count(store)):
        found.earlier_record = lookup.earlier_record(project)
    if current:
        found.chapter = current_chapter(project, current)
        found.counts = events.count_by_type(store, current.id, _COUNTED)
        if commits := current_commits(store, current.id):
            found.counts["commit"] = len(commits)
    return found
