"""Proposals from the log, read once from a saved position.

Events are taken one at a time in the log's order and stamped with their own times, so the result
does not depend on how often this runs.
"""

from __future__ import annotations

import time

from trajectories import error_log
from trajectories.errors import TrajectoryError
from trajectories.lessons import global_store, queries
from trajectories.project import Project
from trajectories.store import listings
from trajectories.store.log import Store

_POSITION = "lessons:mined"
_RULES, _RULES_VERSION = "lessons:rules", 2
_PATIENCE_SECONDS = 2
_RECORDS = 2000
#: With nothing to mine, the position is saved only this often, so that a hook takes no lock.
_UNSAVED = 200


def _waiting(project: Project) -> tuple[int, int, list[tuple[int, str]]]:
    store = project.store
    after = store.local(_POSITION) or 0
    through = min(after + _RECORDS, store.last_seq)
    return after, through, listings.events_to_mine(store, after, through)


def _mine(project: Project, event: str) -> None:
    """An event that cannot be read must not stop every later command."""
    from trajectories.lessons.proposals import propose_from

    try:
        with project.store.transaction():
            propose_from(project, event)
    except TrajectoryError:
        raise
    except Exception as error:
        error_log.report(project.home, "proposing lessons", error)


def _apply_new_rules(store: Store, wait: float | None) -> None:
    """To the few lessons that they may change. Rebuilding the tables would read the whole log."""
    with store.transaction(wait):
        if ids := queries.from_fixes_or_in_conflict(store):
            from trajectories.lessons.projection import refresh_lessons

            refresh_lessons(store, {id: [] for id in ids})
            refresh_lessons(store, store.records(ids))
        store.set_local(_RULES, _RULES_VERSION)


def step(project: Project, seconds: float, wait: float | None = None) -> bool:
    """Mine for about so long. Returns whether there may be more."""
    if project.store.local(_RULES) != _RULES_VERSION:
        _apply_new_rules(project.store, wait)
    after, through, found = _waiting(project)
    if not found and through - after < _UNSAVED:
        return False
    with project.store.transaction(wait):
        _, through, found = _waiting(project)
        if found:
            deadline = time.monotonic() + seconds
            for seq, event in found:
                _mine(project, event)
                if time.monotonic() > deadline:
                    through = seq
                    break
        project.store.set_local(_POSITION, through)
    return True


def catch_up(project: Project) -> None:
    """For someone who is waiting: up to date, unless a large backlog would keep them long."""
    global_store.copy_all(project)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while step(project, 0.2) and time.monotonic() < deadline:
        pass


def is_behind(project: Project) -> bool:
    _, through, found = _waiting(project)
    return bool(found) or through < project.store.last_seq


def finish(project: Project) -> None:
    """Bring lessons wholly up to date."""
    global_store.copy_all(project)
    while step(project, 0.2):
        pass
