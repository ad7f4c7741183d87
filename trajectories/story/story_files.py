"""The story files that `complete` wrote. Only a command that someone gave may change them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from trajectories.errors import TrajectoryError
from trajectories.git.checkout import find_checkout
from trajectories.project import Project
from trajectories.store import upkeep

FOLDER = ".trajectory"
#: With a trajectory's id appended, the `local` keys for its checkout and files, for the log's
#: position when they were written, and for their holding something that was forgotten since.
_WRITTEN, _WRITTEN_AT, _ERASED = "written:", "written-at:", "written-erased:"
#: While one of these is in git's folder, a changed file stops git from going on.
_UNDER_WAY = ("rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "BISECT_LOG")
_LATEST_CHECKED = 5


def holds(path: str) -> bool:
    return path.startswith(FOLDER + "/")


def write(project: Project, trajectory: str) -> list[Path]:
    from trajectories.story.export import write_story

    store = project.store
    paths = write_story(project, trajectory, erasing=bool(store.local(_ERASED + trajectory)))
    names = [path.relative_to(project.root).as_posix() for path in paths]
    store.set_local(_WRITTEN + trajectory, [str(project.root), *names])
    store.set_local(_WRITTEN_AT + trajectory, store.last_seq)
    store.set_local(_ERASED + trajectory, None)
    return paths


def _saved_paths(project: Project, trajectory: str) -> tuple[Path, list[str]]:
    """Its checkout, or the caller's if that has moved or gone, and the names of its files."""
    root, *names = project.store.local(_WRITTEN + trajectory) or [project.root]
    return Path(root) if os.path.isdir(root) else project.root, names


def written(project: Project, trajectory: str) -> list[Path]:
    """The files of its story, where they were written and in the caller's checkout."""
    root, names = _saved_paths(project, trajectory)
    paths = (folder / name for folder in dict.fromkeys([root, project.root]) for name in names)
    return [path for path in paths if path.exists()]


def refresh(project: Project, trajectories: Iterable[str]) -> None:
    """Update those that exist, where that disturbs nobody. `behind` names the others."""
    for trajectory in trajectories:
        root, names = _saved_paths(project, trajectory)
        needed = any if project.store.local(_ERASED + trajectory) else all
        if names and needed((root / name).exists() for name in names):
            checkout = find_checkout(str(root))
            if not any(Path(checkout.git_dir or root, name).exists() for name in _UNDER_WAY):
                with suppress(OSError, TrajectoryError):
                    write(project.afresh(checkout), trajectory)


def behind(project: Project) -> list[str]:
    """Trajectories whose files hold forgotten text, and recent ones whose files lack something."""
    store = project.store
    found = upkeep.local_names(store, _ERASED)
    for id, seq in upkeep.highest_locals(store, _WRITTEN_AT, _LATEST_CHECKED):
        if id not in found and upkeep.story_changed(store, id, seq):
            found.append(id)
    return [id for id in found if written(project, id)]


def erase(project: Project, changed: Iterable[str], *, in_repository: bool) -> list[str]:
    """Erase forgotten text from these stories. Returns the copies that remain, in words.

    Unless `in_repository`, the files themselves wait for a call that has it.
    """
    from trajectories.story import file_versions

    store, elsewhere = project.store, []
    for id in changed:
        if store.local(_WRITTEN + id):
            store.set_local(_ERASED + id, True)
    for id in upkeep.local_names(store, _ERASED) if in_repository else ():
        paths = written(project, id)
        if store.forgotten([id]):
            for path in paths:
                with suppress(OSError):
                    path.unlink()
        else:
            refresh(project, [id])
        stays = store.local(_ERASED + id)
        elsewhere += [f"git's history of {path}, if it was committed" for path in paths]
        elsewhere += [
            f"{path}, which was not rewritten" for path in paths if stays and path.exists()
        ]
    for id in upkeep.local_names(store, _ERASED):
        file_versions.blank(project, id)
        if in_repository and not written(project, id):
            store.set_local(_ERASED + id, None)
    return elsewhere
