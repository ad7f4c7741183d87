"""Erasing what tombstones name from the files themselves: indexes, story files and free pages."""

from __future__ import annotations

import shutil
from contextlib import suppress

from trajectories.errors import StoreError
from trajectories.ingest import rejects
from trajectories.lessons import global_store
from trajectories.project import Project
from trajectories.search import upkeep as search_upkeep
from trajectories.store import upkeep
from trajectories.store.salvage import DAMAGED
from trajectories.story import story_files
from trajectories.sync.membership import membership

_ON_SERVER = "the sync server's backups, and the server and other machines until they sync"


def _scrub_global_lessons(project: Project) -> list[str]:
    """Every project has a copy of each global lesson."""
    elsewhere = []
    for other in project.all_projects() if global_store.forget_erased(project) else ():
        global_store.copy_all(other)
        if other.id != project.id and other.store.local("unscrubbed"):
            elsewhere += scrub(other)
    return elsewhere


def scrub(project: Project) -> list[str]:
    """Returns the copies that are out of reach, in words."""
    store = project.store
    elsewhere = [_ON_SERVER] if membership(store).name else []
    elsewhere += search_upkeep.scrub(project)
    elsewhere += _scrub_global_lessons(project)
    shutil.rmtree(rejects.folder(project.home), ignore_errors=True)
    with store.transaction():
        upkeep.delete_forgotten_state(store)
        stories = upkeep.local_names(store, "written:")
    for trajectory in store.forgotten(stories):
        for path in story_files.written(project, trajectory):
            with suppress(OSError):
                path.unlink()
            elsewhere.append(f"git's history of {path}, if it was committed")
    if not upkeep.compact(store):
        raise StoreError(
            f"It is forgotten, but another program is reading {store.path}, whose journal still "
            "holds the text. Close it, and run any command."
        )
    store.set_local("unscrubbed", None)
    return elsewhere + [str(path) for path in project.folder.glob(f"*{DAMAGED}*")]
