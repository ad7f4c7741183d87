"""What the viewer's lists show: trajectories in short, and the files that they changed."""

from __future__ import annotations

from collections import Counter
from os.path import lexists
from pathlib import Path
from typing import NamedTuple

from trajectories.git import blame, patches
from trajectories.model import Event, Trajectory
from trajectories.parse.calls.paths import holds_secrets, is_outside
from trajectories.project import Project
from trajectories.store import events, listings, sessions, totals
from trajectories.story import stories
from trajectories.story.lines import changed_by
from trajectories.story.replies import opening_of
from trajectories.text import contains

_COUNTED = ("prompt", "decision")
_CACHED_OUTCOMES = 2000
#: By project, trajectory and how far that has got. Reading one takes tens of milliseconds.
_outcomes: dict[tuple[Path, str, int, int], str] = {}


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


def _outcome(project: Project, task: Trajectory) -> str:
    store = project.store
    if (written := stories.retrospective_of(store, task.id)) and not written.derived:
        return written.summary
    key = (project.folder, task.id, task.last_at, totals.event_count(store, task.id))
    if (text := _outcomes.get(key)) is None:
        if len(_outcomes) >= _CACHED_OUTCOMES:
            _outcomes.clear()
        quoted = stories.summary_of(store, task, []).outcome
        text = _outcomes[key] = quoted.text if quoted else ""
    return text


def listed(project: Project, task: Trajectory) -> Listed:
    counts = Counter(events.count_by_type(project.store, task.id, _COUNTED))
    counts["commit"] = len(stories.current_commits(project.store, task.id))
    summary = opening_of(_outcome(project, task) or task.description)
    return Listed(task, summary.removeprefix("• "), counts)


def state_counts(project: Project) -> dict[str, int]:
    return totals.by_state(project.store, project.now())


def changed_files(project: Project, text: str) -> list[ChangedFile]:
    """The checkout's changed files whose path has `text` in it, the latest first."""
    found = map(ChangedFile._make, totals.changed_files(project.store))
    return [each for each in found if not is_outside(each.path) and contains(each.path, text)]


def paths_ending(project: Project, name: str) -> list[str]:
    """The changed files that a name may mean, unless it is a whole path."""
    if lexists(project.root / name) or listings.was_touched(project.store, name):
        return []
    found = (each.path for each in changed_files(project, name))
    return [path for path in found if f"/{path}".casefold().endswith(f"/{name}".casefold())]


def changes_to(project: Project, path: str, trajectories: list[str]) -> dict[str, list[Event]]:
    """A file's edits and commits by trajectory, oldest first."""
    changes: dict[str, list[Event]] = {id: [] for id in trajectories}
    for event in stories.without_rewritten(totals.changes_to(project.store, path, trajectories)):
        if event.type == "commit" or path in changed_by(event):
            changes[event.trajectory].append(event)
    return changes


def files_of_commit(project: Project, sha: str) -> list[str]:
    """Empty for a commit that the repository lacks."""
    commit = blame.commit(str(project.root), sha)
    return patches.files(str(project.root), commit.sha) if commit else []


def diff_of_commit(project: Project, sha: str, path: str) -> str:
    """Redacted and withheld as a recorded diff is."""
    root = str(project.root)
    commit = blame.commit(root, sha)
    if not commit or holds_secrets(path) or project.describer().excluded(path):
        return ""
    return project.redactor.text(patches.readable(root, commit.sha, path))
