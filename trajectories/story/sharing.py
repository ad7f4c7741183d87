"""What may leave this machine, whether in a file, a comment or a sync."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from trajectories.errors import TrajectoryError
from trajectories.git import commands as git
from trajectories.git import nesting
from trajectories.home import user_folder
from trajectories.model import Trajectory
from trajectories.project import Project
from trajectories.story.machine_paths import MachinePaths


def is_in_repository(path: str) -> bool:
    """Whether a recorded path is relative to the checkout and stays inside it, on any system."""
    parts = PureWindowsPath(path).parts
    rooted = PurePosixPath(path).is_absolute() or PureWindowsPath(path).anchor
    return bool(parts) and not rooted and ".." not in parts and parts[0] not in ("~", ".git")


def is_chosen(task: Trajectory) -> bool:
    """Whether someone named or completed it, as opposed to it opening and closing by itself."""
    return not task.foreign and (task.named or (task.status == "completed" and not task.lapsed))


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(name): map_texts(each, change) for name, each in value.items()}
    if isinstance(value, list):
        return [map_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def checkouts(project: Project) -> set[Path]:
    """All of them, so that it makes no difference from which one something is shared."""
    linked = git.linked_worktrees(project.checkout.common_dir)
    return {project.root, Path(project.checkout.main), *linked}


def _ignored(root: Path, paths: set[str]) -> set[str]:
    # One path through a link or into a submodule makes git reject the whole list.
    folders = {parent for path in paths for parent in PurePosixPath(path).parents[:-1]}
    boundaries = {
        folder
        for folder in folders
        if (root / folder).is_symlink() or (root / folder / ".git").exists()
    }
    asked = {
        path: str(
            next(
                (
                    folder
                    for folder in reversed(PurePosixPath(path).parents)
                    if folder in boundaries
                ),
                path,
            )
        )
        for path in paths
    }
    # A leading colon would be read as a pathspec's magic.
    ignored = git.ignored(root, [f"./{path}" for path in set(asked.values())])
    if ignored is None:
        raise TrajectoryError(f"git cannot say which files {root} ignores. Try `git status` there.")
    return {path for path in paths if f"./{asked[path]}" in ignored}


class Sharing:
    """Removes this machine's paths, and the files that git ignores, from what is shared."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._checkouts = checkouts(project)
        home = user_folder(project.env)
        self.paths = MachinePaths({home, str(Path(home).resolve())}, set(map(str, self._checkouts)))
        self._allowed: dict[str, bool] = {}

    def without_machine_paths(self, value: Any) -> Any:
        """Paths in a checkout become relative, and those in a home folder start with `~`."""
        return map_texts(value, self.paths.removed_from)

    def files(self, paths: Iterable[str]) -> set[str]:
        """Those that may be named."""
        wanted = set(paths)
        new = wanted - self._allowed.keys()
        allowed = set(filter(is_in_repository, new))
        for root in self._checkouts if self._project.checkout.common_dir else ():
            # Another worktree's branch may ignore a file that only it has.
            here = root == self._project.root
            allowed -= _ignored(root, {p for p in allowed if here or os.path.lexists(root / p)})
        folders = (os.path.dirname(path) for path in allowed)
        for prefix, inner in nesting.holding(self._project.checkout, folders).items():
            inside = {path.removeprefix(prefix) for path in allowed if path.startswith(prefix)}
            allowed -= {prefix + path for path in _ignored(Path(inner.root), inside)}
        self._allowed |= {path: path in allowed for path in new}
        return {path for path in wanted if self._allowed[path]}
