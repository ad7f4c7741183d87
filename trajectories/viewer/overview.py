"""What the lists show: trajectories at a glance, and the files that they changed."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from trajectories import times
from trajectories.model import Event, Trajectory
from trajectories.project import Project
from trajectories.store import events, sessions
from trajectories.store.log import IN_LIST
from trajectories.store.record import encode
from trajectories.story import stories
from trajectories.why import tracing

_COUNTED = ("prompt", "decision")
_RECENT_TRAJECTORIES, _RECENT_CHANGES, _LISTED_FILES = 200, 25, 100


class Card(NamedTuple):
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
    return {session.trajectory for session in sessions.live(project)}


def card(project: Project, it: Trajectory) -> Card:
    sql = f"SELECT type, count(*) FROM event WHERE type {IN_LIST} AND trajectory = ? GROUP BY type"
    counts = Counter(dict(project.store.rows(sql, encode(_COUNTED), it.id)))
    counts["commit"] = len(stories.standing_commits(project.store, it.id))
    said = events.latest(project.store, it.id, "retrospective")
    return Card(it, said.content if said else it.description, counts)


def status_counts(project: Project) -> dict[str, int]:
    sql = "SELECT status, count(*) FROM trajectory WHERE merged_into = '' GROUP BY +status"
    return dict(project.store.rows(sql))


def changed_files(project: Project, text: str) -> list[ChangedFile]:
    """Those of the latest work whose path has `text` in it, the latest first."""
    store = project.store
    found: dict[str, ChangedFile] = {}
    recent = "SELECT id, last_at FROM trajectory ORDER BY last_at DESC LIMIT ?"
    latest = """SELECT n FROM event WHERE type = 'file_change' AND trajectory = ?
                ORDER BY ts DESC LIMIT ?"""
    sql = f"SELECT DISTINCT path FROM touch WHERE event IN ({latest}) AND instr(lower(path), ?)"
    for id, last_at in store.rows(recent, _RECENT_TRAJECTORIES):
        for path in store.column(sql, id, _RECENT_CHANGES, text.strip().lower()):
            known = found.get(path, ChangedFile(path, 0, last_at))
            found[path] = known._replace(trajectories=known.trajectories + 1)
    return list(found.values())[:_LISTED_FILES]


def edits_of(project: Project, path: str) -> dict[str, list[Event]]:
    """A file's latest edits by trajectory, oldest first."""
    edits: dict[str, list[Event]] = {}
    soon = project.now() + times.DAY
    for event in reversed(tracing.touching(project.store, [path], ("tool_call",), soon)):
        if event.kind == "edit" or event.raw.get("changed"):
            edits.setdefault(event.trajectory, []).append(event)
    return edits
