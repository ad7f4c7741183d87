"""What `forget` shows: before it erases, and of the events that it leaves."""

from __future__ import annotations

from trajectories.app.scrub import salvaged_logs
from trajectories.maintenance.forget import Erasure
from trajectories.project import Project
from trajectories.store import events, trajectories
from trajectories.story import story_files
from trajectories.text import clip, count, one_line

_SHOWN, _SIMILAR_SHOWN, _WIDTH = 8, 20, 70


def _event_lines(project: Project, ids: list[str], most: int) -> list[str]:
    found = events.by_id(project.store, ids[:most])
    lines = [
        f"{id} {found[id].type}: {clip(one_line(found[id].content), _WIDTH)}"
        for id in ids[:most]
        if id in found
    ]
    return lines + ([f"and {len(ids) - most:,} more"] if len(ids) > most else [])


def plan(project: Project, erasure: Erasure) -> str:
    tasks = trajectories.by_id(project.store, erasure.trajectories)
    whose = "this machine's copy of " if erasure.local else ""
    lines = [f"To be erased: {whose}{erasure.subject} ({count(len(erasure.events), 'event')})"]
    lines += dict.fromkeys(f"{task.id} {clip(task.title, _WIDTH)}" for task in tasks)
    lines += [] if tasks else _event_lines(project, erasure.events, _SHOWN)
    lines += [str(path) for id in erasure.trajectories for path in story_files.written(project, id)]
    lines += [f"all of {path}, which `doctor` set aside" for path in salvaged_logs(project.folder)]
    return "\n  ".join(lines)


def similar(project: Project, erasure: Erasure) -> str:
    lines = _event_lines(project, erasure.similar, _SIMILAR_SHOWN)
    return "\n  ".join(["These events share words with it, and were kept:", *lines])
