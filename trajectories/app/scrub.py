"""Erasing what tombstones name from the files themselves: indexes, story files and free pages."""

from __future__ import annotations

import shutil
from pathlib import Path

from trajectories import registry
from trajectories.errors import StoreError
from trajectories.ingest import rejects
from trajectories.lessons import global_store
from trajectories.project import Project
from trajectories.search import upkeep as search_upkeep
from trajectories.store import events, upkeep
from trajectories.store.derived import mark_stale
from trajectories.store.salvage import DAMAGED
from trajectories.story import derived, story_files


def salvaged_logs(folder: Path) -> list[Path]:
    """What `doctor` set aside. No text can be picked out of a damaged file, so all of it goes."""
    return sorted(folder.glob(f"*{DAMAGED}*"))


def _delete_salvaged_logs(folder: Path) -> None:
    for path in salvaged_logs(folder):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _scrub_global_lessons(project: Project) -> list[str]:
    """Every project has a copy of each global lesson."""
    if not global_store.forget_erased(project):
        return []
    _delete_salvaged_logs(project.home / "global")
    shutil.rmtree(project.home / registry.BLANK, ignore_errors=True)
    elsewhere = []
    for other in project.all_projects():
        global_store.copy_all(other)
        if other.id != project.id and other.store.local("unscrubbed"):
            elsewhere += scrub(other)
    return elsewhere


def scrub(project: Project, *, in_repository: bool = False) -> list[str]:
    """Returns the copies that are out of reach, in words.

    `in_repository`: someone gave a command that erases, so story files may be changed too.
    """
    store = project.store
    purged: dict[str, str] = store.local("purged") or {}
    owners = set(purged.values()) - {""}
    changed = sorted(owners | {events.surviving(store, id) for id in owners})
    for trajectory in set(changed) - store.forgotten(changed):
        mark_stale(store, [trajectory])
        derived.update(project, trajectory)
    elsewhere = story_files.erase(project, changed, in_repository=in_repository)
    elsewhere += search_upkeep.scrub(project, [*purged, *changed, *events.ids_in(store, changed)])
    elsewhere += _scrub_global_lessons(project)
    shutil.rmtree(rejects.folder(project.home), ignore_errors=True)
    _delete_salvaged_logs(project.folder)
    with store.transaction():
        upkeep.delete_forgotten_state(store)
    if not upkeep.wipe(store):
        raise StoreError(
            f"It is forgotten, but another program is reading {store.path}, whose journal still "
            "holds the text. Close it, and run any command."
        )
    with store.transaction():
        # Another process may have forgotten more meanwhile.
        if (store.local("purged") or {}) == purged:
            store.set_local("purged", None)
            store.set_local("unscrubbed", None)
    return elsewhere
