"""What arrives with no command: relay messages, and teammates' stories.

With nothing new, each costs a few file checks.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from trajectories import times
from trajectories.errors import BadInput
from trajectories.ingest.relay_files import relay_files
from trajectories.store import upkeep
from trajectories.story.story_files import FOLDER

if TYPE_CHECKING:
    from trajectories.project import Project

#: A folder changed this recently may change again without its time moving.
_COARSEST_CLOCK_NS = 2 * 10**9
#: Rows can be written a little out of order.
_OVERLAP = 5 * times.SECOND
_WAIT_SECONDS = 1.0


def _save_progress(project: Project, key: str, value: object) -> None:
    with project.store.transaction(_WAIT_SECONDS):
        project.store.set_local(key, value)


def _version(path: Path) -> list[int]:
    version = []
    for name in (path, f"{path}-wal"):
        with suppress(OSError):
            stat = os.stat(name)
            version += [stat.st_mtime_ns, stat.st_size] if stat.st_size else []
    return version


def follow_relay(project: Project) -> None:
    files = relay_files([project.root, Path(project.checkout.main)], project.env)
    if not files:
        return
    key = f"relay:{project.checkout.worktree}"
    read = project.store.local(key) or {}
    versions = {str(path): _version(path) for path in files}
    changed = [path for path, version in versions.items() if read.get(path, [[]])[0] != version]
    active = upkeep.active_starts(project.store) if changed else {}
    if not active:
        return
    from trajectories.importing.enrichment import pull
    from trajectories.importing.report import Report

    for path in changed:
        since = max(min(active.values()), read[path][1] - _OVERLAP if path in read else 0)
        # A store that cannot be read is named at `complete`, and must not fail other commands.
        with suppress(BadInput, OSError):
            newest = pull(project, "relay", path, since, list(active), Report())
            read[path] = [versions[path], min(newest, project.now())]
    _save_progress(project, key, {path: read[path] for path in versions if path in read})


def _story_folders(root: Path) -> dict[str, int]:
    """With when each last changed. Git replaces a file to update it, which changes its folder."""
    top = root / FOLDER
    with suppress(OSError), os.scandir(top) as entries:
        if not top.is_symlink():
            months = (entry for entry in entries if entry.is_dir(follow_symlinks=False))
            return {month.path: month.stat().st_mtime_ns for month in months}
    return {}


def follow_stories(project: Project, seconds: float) -> bool:
    """Read changed story files for about `seconds`. Returns whether there is more to read."""
    folders = _story_folders(project.root)
    key = f"story-folders:{project.checkout.worktree}"
    read = project.store.local(key) or {}
    changed = [folder for folder, at in folders.items() if read.get(folder) != at]
    if not changed and read.keys() == folders.keys():
        return False
    from trajectories.importing.teammates import drop_deleted, read_folder

    deadline, began = time.monotonic() + seconds, time.time_ns()
    drop_deleted(project)
    if read.keys() != folders.keys():
        read = {folder: read.get(folder) for folder in folders}
        _save_progress(project, key, read)
    for folder in sorted(changed, reverse=True):
        if not read_folder(project, folder, deadline):
            return True
        if abs(began - folders[folder]) > _COARSEST_CLOCK_NS:
            read[folder] = folders[folder]
            _save_progress(project, key, read)
    return False
