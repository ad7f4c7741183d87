"""Syncing in the worker, after activity only. Each project has a thread while it has work."""

from __future__ import annotations

import threading
import time
from contextlib import suppress

from trajectories import error_log
from trajectories.app.team import syncing
from trajectories.errors import StoreError, TrajectoryError
from trajectories.project import Project, close_stores
from trajectories.sync.membership import exclusively, membership

#: The least time between two syncs. It doubles while they fail.
_GAP_SECONDS, _LONGEST_GAP_SECONDS = 2, 300

_lock = threading.Lock()
#: The projects that have a thread, each with its latest request that has yet to be served.
_wanted: dict[str, Project | None] = {}


def _save_failure(project: Project, message: str) -> None:
    with suppress(StoreError), exclusively(project), project.store.transaction():
        own = membership(project.store)
        own.trouble = message
        own.save(project.store)


def _sync(requested: Project) -> bool:
    project = requested.afresh()
    try:
        with syncing(project, background=True) as exchange:
            if membership(project.store).joined:
                exchange.pull_and_push(exchange.find_project(asked=False))
    except TrajectoryError as error:
        _save_failure(project, str(error))
        return False
    except Exception as error:
        _save_failure(project, f"A bug: see {error_log.report(project.home, 'syncing', error)}.")
        return False
    finally:
        close_stores()
    return True


def _serve(id: str) -> None:
    gap = _GAP_SECONDS
    while True:
        with _lock:
            project, _wanted[id] = _wanted[id], None
            if project is None:
                del _wanted[id]
                return
        gap = _GAP_SECONDS if _sync(project) else min(gap * 2, _LONGEST_GAP_SECONDS)
        time.sleep(gap)


def request(project: Project) -> None:
    """Returns at once, so a slow server holds up neither hooks nor the worker's other work."""
    with _lock:
        if project.id not in _wanted:
            threading.Thread(target=_serve, args=(project.id,), daemon=True).start()
        _wanted[project.id] = project
