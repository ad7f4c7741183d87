"""What the viewer's lists show: trajectories in short, and the files that they changed."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from trajectories import times
from trajectories.model import Event, Trajectory
from trajectories.project import Project
from trajectories.store import events, sessions, totals
from trajectories.store.history import touching
from trajectories.story import stories

_COUNTED = ("prompt", "decision")
_RECENT_TRAJECTORIES, _RECENT_CHANGES, _LISTED_FILES = 200, 25, 100


class Listed(NamedTuple):
    """A trajectory as one row of a list."""

    trajectory: Trajectory
    summary: str
    #: How many of its events there are, by type.
    counts: Counter[str]


class ChangedFile(NamedTuple):
    path: str
    trajectories: int
    last_at: int


def running(project: Project) -> set[str]:
    """The ids of the trajectories that a live session is on."""
    return {session.trajectory for session in sessions.live(project.store, project.now())}


def listed(project: Project, trajectory: Trajectory) -> Listed:
    counts = Counter(events.count_by_type(project.store, trajectory.id, _COUNTED))
    counts["commit"] = len(stories.current_commits(project.store, trajectory.id))
    retrospective = events.latest(project.store, trajectory.id, "retrospective")
    return Listed(
        trajectory, retrospective.content if retrospective else trajectory.description, counts
    )


def status_counts(project: Project) -> dict[str, int]:
    return totals.by_status(project.store)


def changed_files(project: Project, text: str) -> list[ChangedFile]:
    """Recently changed files whose path has `text` in it, the latest first."""
    store = project.store
    found: dict[str, ChangedFile] = {}
    for id, last_at in totals.latest_trajectories(store, _RECENT_TRAJECTORIES):
        for path in totals.changed_paths(store, id, _RECENT_CHANGES, text.strip()):
            known = found.get(path, ChangedFile(path, 0, last_at))
            found[path] = known._replace(trajectories=known.trajectories + 1)
    return list(found.values())[:_LISTED_FILES]


def edits_of(project: Project, path: str) -> dict[str, list[Event]]:
    """A file's latest edits by trajectory, oldest first."""
    edits: dict[str, list[Event]] = {}
    soon = project.now() + times.DAY
    for event in reversed(touching(project.store, [path], ("tool_call",), soon)):
        if event.kind == "edit" or event.as_call.get("changed"):
            edits.setdefault(event.trajectory, []).append(event)
    return edits
