"""What a newcomer is shown of the sessions that `init` has just imported."""

from __future__ import annotations

import os
from typing import NamedTuple

from trajectories.model import Event, Trajectory
from trajectories.project import Project
from trajectories.store import events, listings, trajectories, upkeep
from trajectories.story import decisions, derived
from trajectories.why.answers import why

_LOOKED_AT, _SHOWN, _FILES_TRIED, _SEARCH_WORDS = 20, 3, 5, 8


class FirstLook(NamedTuple):
    tasks: int
    decisions: int
    #: A few titles, each with a decision of that task or with nothing.
    latest: list[tuple[str, str]]
    #: The words of a `why` or `search` that has something to show.
    command: list[str]


def _standing(project: Project, task: Trajectory) -> list[Event]:
    """Its decisions that nothing has replaced, the latest first."""
    made = events.of_type(project.store, task.id, "decision")
    replaced = decisions.replaced_by(project.store, made)
    return [each for each in reversed(made) if each.id not in replaced]


def _explained_file(project: Project, made: list[Event]) -> str:
    """A file that is still there, and for which `why` gives a decision."""
    paths = (path for each in made for path in decisions.files_of(project.store, each))
    files = (project.root / path for path in dict.fromkeys(paths))
    for file in [each for each in files if each.is_file()][:_FILES_TRIED]:
        typed = os.path.relpath(file, project.cwd)
        if typed.isprintable() and any(each.decisions for each in why(project, typed).reasons):
            return f"./{typed}" if typed.startswith("-") else typed
    return ""


def first_look(project: Project) -> FirstLook:
    store = project.store
    derived.step(project)
    recent = trajectories.page(store, "", "", None, False, False, _LOOKED_AT, 0)
    decided = [(task, _standing(project, task)) for task in recent]
    shown = sorted(decided, key=lambda each: not each[1])[:_SHOWN]
    if file := _explained_file(project, [each for _, made in decided for each in made]):
        command = ["why", file]
    else:
        words = shown[0][0].title.lstrip("- ").split()[:_SEARCH_WORDS] if shown else []
        command = ["search", " ".join(words)]
    return FirstLook(
        upkeep.own_trajectory_count(store),
        len(list(listings.decision_texts(store, project.now()))),
        [(task.title, decisions.summary(made[0]) if made else "") for task, made in shown],
        command,
    )
