"""The story files that a pull brings, kept as foreign copies so that they can be searched."""

from __future__ import annotations

import os
import time
from hashlib import blake2b
from pathlib import Path

from trajectories import plugins
from trajectories.errors import StoreError
from trajectories.model import Story
from trajectories.plugins import Selection
from trajectories.project import Project
from trajectories.store import trajectories, upkeep
from trajectories.story import story_import
from trajectories.story.sharing import checkouts
from trajectories.story.story_files import FOLDER

_SUFFIX = ".trajectory.json"
#: A story is a few kilobytes. A larger file is read only when someone imports it by name.
_LARGEST = 2 << 20
_PER_TRANSACTION = 50
_WAIT_SECONDS = 1.0
#: With a file's name appended, the `local` key for the hash of its last content.
_READ = "story-file:"
_UNREADABLE = "story-files:unreadable"


def _save(project: Project, path: Path) -> bool:
    """Replace the copy, so that what its author has taken out goes here too."""
    store = project.store
    try:
        items = plugins.source("trail").read(str(path), project.site, Selection())
        story = next(item for item in items if isinstance(item, Story))
        if path.name != story.trajectory.id + _SUFFIX:
            # It could pass itself off as another file's story.
            return False
        with store.transaction():
            upkeep.drop_foreign_copy(store, story.trajectory.id)
            story_import.save(project, story, foreign=True)
    except StoreError:
        raise
    except Exception:
        return False
    return True


def _read_file(project: Project, path: Path) -> None:
    store = project.store
    own = trajectories.get(store, path.name.removesuffix(_SUFFIX))
    if own and not own.foreign:
        return
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST + 1)
    except OSError:
        return
    key, content = _READ + path.name, blake2b(data, digest_size=8).hexdigest()
    if store.local(key) != content:
        store.set_local(key, content)
        others = [each for each in unreadable(project) if each != str(path)]
        is_read = len(data) <= _LARGEST and _save(project, path)
        store.set_local(_UNREADABLE, others if is_read else [*others[-20:], str(path)])


def read_folder(project: Project, folder: str, deadline: float) -> bool:
    """Read a folder's new and changed stories. Returns False if time ran out first."""
    try:
        with os.scandir(folder) as entries:
            # A link could lead out of the repository.
            files = [each for each in entries if each.is_file(follow_symlinks=False)]
    except OSError:
        return True
    paths = sorted(Path(file.path) for file in files if file.name.endswith(_SUFFIX))
    for start in range(0, len(paths), _PER_TRANSACTION):
        had = project.store.appended
        with project.store.transaction(_WAIT_SECONDS):
            for path in paths[start : start + _PER_TRANSACTION]:
                _read_file(project, path)
        if project.store.appended > had and time.monotonic() > deadline:
            return False
    return True


def drop_deleted(project: Project) -> None:
    """A story that its author has withdrawn goes, once no worktree has its file."""
    store = project.store
    files = (path for root in checkouts(project) for path in root.glob(f"{FOLDER}/*/*{_SUFFIX}"))
    if gone := set(upkeep.local_names(store, _READ)) - {path.name for path in files}:
        with store.transaction(_WAIT_SECONDS):
            for name in gone:
                upkeep.drop_foreign_copy(store, name.removesuffix(_SUFFIX))
                store.set_local(_READ + name, None)


def unreadable(project: Project) -> list[str]:
    return [path for path in project.store.local(_UNREADABLE) or () if os.path.exists(path)]
