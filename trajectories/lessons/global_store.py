"""The store of global lessons, outside any project.

Each project keeps a private copy of its records, so that search, hints and conflicts treat a global
lesson like any other.
"""

from __future__ import annotations

from trajectories.model import short_hash
from trajectories.project import DATABASE, Project, open_store
from trajectories.store import listings, upkeep
from trajectories.store.log import Store
from trajectories.store.record import new_record

_POSITION = "lessons:global"
_BATCH = 100


def exists(project: Project) -> bool:
    return (project.home / "global" / DATABASE).exists()


def store_of(project: Project) -> Store:
    (project.home / "global").mkdir(0o700, exist_ok=True)
    return open_store(project.home / "global" / DATABASE, project.projections)


def copy_some(project: Project, wait: float | None = None) -> bool:
    """Returns whether there were any."""
    if not exists(project):
        return False
    shared = store_of(project)
    origin, position = project.store.local(_POSITION) or (shared.origin, 0)
    records = shared.records_after(position if origin == shared.origin else 0, _BATCH)
    if records:
        with project.store.transaction(wait):
            project.store.set_local(_POSITION, (shared.origin, records[-1].seq))
            project.store.append(*records)
    return bool(records)


def copy_all(project: Project) -> None:
    while copy_some(project):
        pass


def forget_erased(project: Project) -> bool:
    """Write a tombstone for each global lesson that was forgotten here, or whose event was.

    Returns whether there were any, in which case every project's copy must be erased.
    """
    if not exists(project):
        return False
    shared = store_of(project)
    lessons = listings.parents_by_key(shared, "lesson")
    gone = project.store.forgotten(id for key, parents in lessons for id in [key, *parents])
    ids = sorted({key for key, parents in lessons if gone.intersection([key, *parents])})
    if not ids:
        return False
    key = f"tombstone:{short_hash('global', *ids)}"
    shared.append(new_record("tombstone", key, project.now(), ids, audience="private"))
    upkeep.wipe(shared)
    return True
