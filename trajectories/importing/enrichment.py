"""Bringing in what agent-relay and claude-mem know about the current task, with no command."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from trajectories import plugins
from trajectories.errors import NotFound, StoreError
from trajectories.git import queries
from trajectories.home import user_folder
from trajectories.importing import placing
from trajectories.importing.finding import STORES
from trajectories.importing.reading import cause_of
from trajectories.importing.report import Report
from trajectories.model import Event, Trajectory
from trajectories.parse.calls.exclusions import is_excluded
from trajectories.plugins import Selection
from trajectories.project import Project
from trajectories.settings import Privacy
from trajectories.text import count

_WAIT_SECONDS = 1.0


def _came_with_repository(project: Project, path: Path) -> bool:
    """A store that someone committed is a stranger's text, and only `import` accepts that."""
    for root in {project.root, project.site.main}:
        if path.is_relative_to(root):
            folder = path.relative_to(root).parts[0]
            listed = queries.tracked_under(root, folder)
            ways_in = {str(way).lower() for way in (path, *path.parents)}
            if any(str(root / name).lower() in ways_in for name in listed):
                return True
    return False


def pull(
    project: Project, source: str, location: str, since: int, into: Sequence[str], report: Report
) -> int:
    """Add a store's events to those of the trajectories that they belong to.

    Returns the time of the newest event that was read.
    """
    excluded = is_excluded(
        str(project.root), project.settings.get(Privacy), user_folder(project.env)
    )
    if excluded or _came_with_repository(project, Path(location)):
        return since
    items = plugins.source(source).read(location, project.site, Selection(since=since))
    found = [item for item in items if isinstance(item, Event)]
    placing.place(project, found, report, only=into, wait=_WAIT_SECONDS)
    return max((event.ts for event in found), default=since)


def has_sources(project: Project) -> bool:
    return any(
        location for source in STORES for location in plugins.source(source).discover(project.site)
    )


def enrich(project: Project, trajectory: Trajectory) -> list[str]:
    """Returns lines for the user. Another tool's failure never keeps a task from completing."""
    lines = []
    for source in STORES:
        report = Report()
        for location in plugins.source(source).discover(project.site):
            try:
                pull(project, source, location, trajectory.started_at, [trajectory.id], report)
            except NotFound:
                continue
            except StoreError:
                raise
            except Exception as error:
                lines.append(f"{location} was not read. {cause_of(error)}")
        if report.added:
            lines.append(f"Added {count(report.added, 'event')} from {source}.")
    return lines
