"""Keeping the story files that `complete` wrote up to date."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from trajectories.errors import TrajectoryError
from trajectories.git.checkout import find_checkout
from trajectories.project import Project

FOLDER = ".trajectory"


def holds(path: str) -> bool:
    return path.startswith(FOLDER + "/")


def write(project: Project, trajectory: str) -> list[Path]:
    from trajectories.story.export import write_story

    paths = write_story(project, trajectory)
    names = [path.relative_to(project.root).as_posix() for path in paths]
    project.store.set_local(f"written:{trajectory}", [str(project.root), *names])
    return paths


def _saved_paths(project: Project, trajectory: str) -> tuple[Path, list[str]]:
    """Its checkout, or the caller's if that has moved or gone, and the names of its files."""
    root, *names = project.store.local(f"written:{trajectory}") or [project.root]
    return Path(root) if os.path.isdir(root) else project.root, names


def written(project: Project, trajectory: str) -> list[Path]:
    """The files of its story, where they were written and in the caller's checkout."""
    root, names = _saved_paths(project, trajectory)
    paths = (folder / name for folder in dict.fromkeys([root, project.root]) for name in names)
    return [path for path in paths if path.exists()]


def refresh(project: Project, trajectories: Iterable[str]) -> None:
    """Rewrite those that exist. Files that were removed, or are on another branch, are not."""
    for trajectory in trajectories:
        root, names = _saved_paths(project, trajectory)
        if any((root / name).exists() for name in names):
            from trajectories.story.export import write_story

            there = project.afresh(find_checkout(str(root)))
            with suppress(OSError, TrajectoryError):
                write_story(there, trajectory)
