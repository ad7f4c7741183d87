"""Keeping derived decisions, dead ends and titles up to date, and logging those that are shared.

Every command and hook imports this, so the reader loads only when a trajectory is stale.
"""

from __future__ import annotations

import math
import time
from contextlib import suppress

from trajectories import error_log
from trajectories.errors import StoreError, TrajectoryError
from trajectories.model import DERIVED_TYPES, HIDDEN, Json, Rank
from trajectories.project import Project
from trajectories.store import derived, stories
from trajectories.store.record import Record, decode, new_record

#: Raise it when the rules for decisions, dead ends or titles change, and all are read again.
VERSION = 1
#: When an agent is waiting, only so many of a trajectory's latest events are read.
_LATEST_EVENTS = 600
_QUICK_WAIT_SECONDS = 0.05
_AT_ONCE = 50


def _read(project: Project, trajectory: str, *, quick: bool) -> None:
    """The write lock is not held while reading, which can take a second."""
    store = project.store
    mark = derived.stale_mark(store, trajectory)
    if not mark or (quick and mark < 0):
        return
    from trajectories.story.findings import changed_records

    partly = quick and stories.has_more_events(store, trajectory, _LATEST_EVENTS)
    try:
        records = changed_records(store, trajectory, _LATEST_EVENTS if partly else None)
    except TrajectoryError:
        raise
    except Exception as error:
        # Prose that cannot be read must not stop every later command.
        error_log.report(project.home, "reading decisions", error)
        records = []
    with store.transaction(_QUICK_WAIT_SECONDS if quick else None):
        meanwhile = derived.stale_mark(store, trajectory)
        if meanwhile:
            derived.replace(store, records)
            done = -mark if partly else 0
            derived.set_stale_mark(store, trajectory, done if meanwhile == mark else meanwhile)


def update(project: Project, trajectory: str, *, quick: bool = False) -> None:
    """Read one trajectory if it is stale. If the log is locked, the last reading stays."""
    with suppress(StoreError):
        derived.adopt_version(project.store, VERSION, _QUICK_WAIT_SECONDS if quick else None)
        _read(project, trajectory, quick=quick)


def step(project: Project, seconds: float = math.inf, *, quick: bool = False) -> bool:
    """Read stale trajectories for about so long. Returns whether there may be more.

    `quick`: read only the end of a long one, and do not wait for the write lock.
    """
    store, deadline = project.store, time.monotonic() + seconds
    derived.adopt_version(store, VERSION, _QUICK_WAIT_SECONDS if quick else None)
    while waiting := derived.stale(store, _AT_ONCE, partly_read=not quick):
        for trajectory in waiting:
            _read(project, trajectory, quick=quick)
            if time.monotonic() > deadline:
                return True
    return False


def stays_local(raw: Json) -> bool:
    """Whether a derived event rests only on what a person typed."""
    return "readFrom" in raw and bool(raw.get("typed"))


def _due(records: list[Record]) -> tuple[Record, Json] | None:
    """One key's reading and what to log for it, unless the log says that already."""
    reading = derived.current(records)
    if reading is None:
        return None
    body = decode(reading.body)
    if stays_local(body.get("raw", {})):
        body = {"type": HIDDEN}
    logged = sorted((each for each in records if each.rank < Rank.DERIVED), key=lambda r: r.order)
    said = [decode(each.body) for each in logged]
    if reading.kind == "trajectory":
        facts = {name: value for each in said for name, value in each.items()}
        return None if body.items() <= facts.items() else (reading, body)
    said = [each for each in said if "type" in each and "correction" not in each.get("raw", {})]
    return None if body == (said[-1] if said else {"type": HIDDEN}) else (reading, body)


def share(project: Project, trajectory: str) -> None:
    """Log the current reading, so that someone who lacks the prose has the same story.

    What rests only on a person's typed words is left out.
    """
    store = project.store
    update(project, trajectory)
    with store.transaction():
        keys = [each.id for each in stories.of_types(store, trajectory, [*DERIVED_TYPES, HIDDEN])]
        salt = f"{store.origin}:{store.last_seq}"
        for reading, body in filter(None, map(_due, store.records([trajectory, *keys]).values())):
            store.append(
                new_record(
                    reading.kind,
                    reading.key,
                    reading.ts,
                    body,
                    audience="story",
                    trajectory=reading.trajectory,
                    session=reading.session,
                    parents=reading.parents.split(),
                    salt=salt,
                )
            )
