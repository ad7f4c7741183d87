"""Keeping derived decisions, dead ends and titles up to date, and logging those that are shared.

Every command and hook imports this, so the reader loads only when a trajectory is stale.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from trajectories import error_log, spare_time
from trajectories.errors import StoreError, TrajectoryError
from trajectories.model import DERIVED_TYPES, HIDDEN, Event, Json, Rank
from trajectories.project import Project
from trajectories.store import derived, events, stories, trajectories
from trajectories.store.log import Store
from trajectories.store.record import Record, decode, new_record
from trajectories.times import MINUTE

#: Raise it when the rules for decisions, dead ends or titles change, and all are read again.
VERSION = 3
#: How long a command that looks through the whole record spends on stale prose.
PATIENCE_SECONDS = 2
#: Of a trajectory that there is no time for, only so much of the end is read.
_LATEST_EVENTS, _LATEST_CHARACTERS = 600, 150_000
#: One this long is read whole only on request, or once work on it has paused.
_LONG = 3000
_PAUSE = 10 * MINUTE
#: One this long costs too much to read again at every step of a turn.
_SHORT, _SHORT_PAUSE = 150, MINUTE
_HOOK_WAIT_SECONDS, _COMMAND_WAIT_SECONDS = 0.05, 2.0


class Reading(NamedTuple):
    """What was found in one trajectory, and is not stored yet."""

    trajectory: str
    #: Its stale mark when it was read.
    mark: int
    whole: bool
    records: list[Record]


class _Ahead:
    """A reading that `read_ahead` has begun."""

    def __init__(self, mark: int) -> None:
        self.mark = mark
        self.reading: Reading | None = None
        self.is_awaited = False
        self.ended = threading.Event()


#: By log and trajectory, until that is next read.
_ahead: dict[tuple[Path, str], _Ahead] = {}


def _latest(store: Store, trajectory: str) -> list[Event]:
    newest = events.newest(store, trajectory, _LATEST_EVENTS)
    sizes = accumulate(len(each.content) for each in newest)
    return newest[: sum(size <= _LATEST_CHARACTERS for size in sizes)][::-1]


def _reading(project: Project, trajectory: str, *, partly: bool) -> Reading | None:
    """The write lock is not held while reading, which can take a second."""
    store = project.store
    mark = derived.stale_mark(store, trajectory)
    if not mark or (partly and mark < 0):
        return None
    from trajectories.story.findings import changed_records

    found = _latest(store, trajectory) if partly else events.of_trajectory(store, trajectory)
    whole = not (partly and stories.has_more_events(store, trajectory, len(found)))
    try:
        records = changed_records(store, trajectory, found, whole=whole)
    except TrajectoryError:
        raise
    except Exception as error:
        # Prose that cannot be read must not stop every later command.
        error_log.report(project.home, "reading decisions", error)
        records = []
    return Reading(trajectory, mark, whole, records)


def save(store: Store, readings: list[Reading], wait: float | None = None) -> None:
    with store.transaction(wait):
        for trajectory, mark, whole, records in readings:
            # With no mark left, another process has read it meanwhile.
            if meanwhile := derived.stale_mark(store, trajectory):
                derived.replace(store, records)
                done = 0 if whole else -mark
                derived.set_stale_mark(store, trajectory, done if meanwhile == mark else meanwhile)


def read_ahead(project: Project, is_busy: Callable[[], bool]) -> None:
    """Read the end of the trajectory that changed last, so that a brief need not wait for that.

    It is stored only when it is asked for, since a reading of the whole may soon find otherwise.
    `is_busy`: whether a request is being answered.
    """
    store = project.store
    stale = derived.stale(store, backlog=False)
    for key in [key for key in list(_ahead) if key[0] == store.path and key[1] not in stale]:
        _ahead.pop(key, None)
    if not stale:
        return
    ahead = _Ahead(derived.stale_mark(store, stale[0]))
    if (before := _ahead.get((store.path, stale[0]))) and before.mark == ahead.mark:
        return
    _ahead[store.path, stale[0]] = ahead
    try:
        with spare_time.giving_way(lambda: is_busy() and not ahead.is_awaited):
            ahead.reading = _reading(project, stale[0], partly=True)
    finally:
        ahead.ended.set()


def _take_ahead(store: Store, trajectory: str) -> Reading | None:
    """What was read ahead, unless the trajectory has changed since."""
    ahead = _ahead.pop((store.path, trajectory), None)
    if ahead is None or ahead.mark != derived.stale_mark(store, trajectory):
        return None
    ahead.is_awaited = True
    ahead.ended.wait()
    return ahead.reading


def _read(project: Project, trajectory: str, *, partly: bool, wait: float | None) -> None:
    reading = _take_ahead(project.store, trajectory)
    if not (reading and (partly or reading.whole)):
        reading = _reading(project, trajectory, partly=partly)
    if reading:
        save(project.store, [reading], wait)


def update(project: Project, trajectory: str, *, quickly: bool = False) -> None:
    """Read all of one trajectory if it is stale. If the log is locked, the last reading stays.

    `quickly`: of a long one that is being worked on, only the end.
    """
    with suppress(StoreError):
        derived.adopt_version(project.store, VERSION, _COMMAND_WAIT_SECONDS)
        partly = quickly and _is_long_and_busy(project, trajectory)
        _read(project, trajectory, partly=partly, wait=_COMMAND_WAIT_SECONDS)


def update_for_hook(project: Project, trajectory: str, warm: bool) -> None:
    """Read the end of this trajectory. With no worker, failing that, of the one changed last."""
    store = project.store
    derived.adopt_version(store, VERSION, _HOOK_WAIT_SECONDS)
    own = [trajectory] if derived.stale_mark(store, trajectory) > 0 else []
    for id in own if own or warm else derived.stale(store, backlog=False)[:1]:
        _read(project, id, partly=True, wait=_HOOK_WAIT_SECONDS)


def _is_long_and_busy(
    project: Project, trajectory: str, length: int = _LONG, pause: int = _PAUSE
) -> bool:
    task = trajectories.get(project.store, trajectory)
    busy = task is not None and project.now() - task.last_at < pause
    return busy and stories.has_more_events(project.store, trajectory, length)


def due(
    project: Project, wait: float | None = _COMMAND_WAIT_SECONDS, *, backlog: bool = True
) -> list[str]:
    """The stale trajectories, latest first. `backlog`: with the old ones that an upgrade left."""
    derived.adopt_version(project.store, VERSION, wait)
    return derived.stale(project.store, backlog=backlog)


def readings(project: Project, ids: list[str]) -> Iterator[Reading]:
    """For another process to `save`."""
    found = (_reading(project, id, partly=_is_long_and_busy(project, id)) for id in ids)
    return filter(None, found)


def step(
    project: Project,
    seconds: float = math.inf,
    wait: float | None = _COMMAND_WAIT_SECONDS,
    *,
    backlog: bool = True,
    busy: bool = True,
) -> bool:
    """Read stale trajectories for about so long, latest first. Returns whether there are more.

    `busy`: also those that are being worked on right now and are not short.
    """
    deadline = time.monotonic() + seconds
    with suppress(StoreError):
        for id in due(project, wait, backlog=backlog):
            if time.monotonic() > deadline:
                return True
            if not busy and _is_long_and_busy(project, id, _SHORT, _SHORT_PAUSE):
                continue
            _read(project, id, partly=_is_long_and_busy(project, id), wait=wait)
    return False


def is_rewound(event: Event) -> bool:
    """Whether it was said in a part of the conversation that was taken back."""
    return not event.kind and bool(event.raw.get("undone"))


def as_read(records: list[Record]) -> str:
    """The words of a derived event as the reader has them, whatever a person made of them."""
    reading = derived.current(records)
    return str(decode(reading.body).get("content", "")) if reading else ""


def refused(store: Store, trajectory: str) -> list[str]:
    """The decisions that a person dismissed or reworded, as they were read."""
    found = stories.of_types(store, trajectory, [*DERIVED_TYPES, HIDDEN])
    ids = [each.id for each in found if each.raw.get("corrected") in ("dismissed", "reworded")]
    return list(map(as_read, store.records(ids).values())) if ids else []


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

    What rests only on a person's typed words is left out, and so is what a person corrected.
    """
    store = project.store
    update(project, trajectory)
    with store.transaction():
        found = stories.of_types(store, trajectory, [*DERIVED_TYPES, HIDDEN])
        keys = [each.id for each in found if "corrected" not in each.raw]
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
