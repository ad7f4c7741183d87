"""Backing the record up, and pruning it."""

from __future__ import annotations

import glob
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from trajectories.app import refresh
from trajectories.errors import BadInput
from trajectories.home import data_folder, private_folder
from trajectories.project import DATABASE, Project
from trajectories.store import upkeep

#: Beside the logs. Search indexes are left out, because they are rebuilt from the logs.
_COPIED = ("config.toml", "projects/*/project*.json")
#: Few enough that a hook never waits long for the write lock.
_PRUNED_AT_ONCE = 5000


class Backup(Struct):
    folder: Path
    databases: int
    bytes: int


class Pruning(Struct):
    excerpts: int
    bytes: int


def backup(folder: str | Path, env: Mapping[str, str] | None = None) -> Backup:
    """Copy every project into a new folder, which can then serve as `TRAJECTORY_HOME`."""
    folder, home = Path(folder), Path(data_folder(os.environ if env is None else env))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} exists already. Name a new or empty folder.")
    if folder.resolve().is_relative_to(home.resolve()):
        raise BadInput(f"{folder} is inside the data folder. Name a folder outside it.")
    refresh.drain(home)
    databases = [*home.glob(f"projects/*/{DATABASE}"), *home.glob(f"global/{DATABASE}")]
    if not databases:
        raise BadInput(f"Nothing is recorded in {home}. Check TRAJECTORY_HOME.")
    for cut_off in folder.parent.glob(f".{glob.escape(folder.name)}.{'[0-9a-f]' * 8}.part"):
        shutil.rmtree(cut_off, ignore_errors=True)
    partial = folder.with_name(f".{folder.name}.{os.urandom(4).hex()}.part")
    partial.mkdir(0o700, parents=True)
    try:
        for source in [*(path for each in _COPIED for path in home.glob(each)), *databases]:
            target = partial / source.relative_to(home)
            private_folder(str(partial), *source.parent.relative_to(home).parts)
            (upkeep.snapshot if source.name == DATABASE else shutil.copy)(source, target)
        size = sum(path.stat().st_size for path in partial.rglob("*") if path.is_file())
        if folder.exists():
            folder.rmdir()
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return Backup(folder, len(databases), size)


def prune(project: Project, before: int, *, dry_run: bool = False) -> Pruning:
    """Drop the diffs and command output of steps from before a time. Every event stays."""
    store = project.store
    sizes = upkeep.excerpt_sizes(store, before)
    # Also with nothing found, since the last run may have been cut off before it gave space back.
    if not dry_run:
        positions = list(sizes)
        for start in range(0, len(positions), _PRUNED_AT_ONCE):
            with store.transaction():
                upkeep.drop_excerpts(store, positions[start : start + _PRUNED_AT_ONCE])
        upkeep.compact(store)
    return Pruning(len(sizes), sum(sizes.values()))
