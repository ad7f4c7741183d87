"""What the worker does between requests. With nothing to do, its threads sleep."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from trajectories import error_log, spare_time, spool
from trajectories.app import model_calls, refresh
from trajectories.app.projects import open_project
from trajectories.errors import TrajectoryError
from trajectories.importing import watching
from trajectories.ingest import early
from trajectories.lessons import steps
from trajectories.project import Project, close_stores, is_writing
from trajectories.search import upkeep
from trajectories.story import derived
from trajectories.sync.membership import SyncSettings, membership
from trajectories.worker.traffic import Traffic

#: Returns whether it should run again.
Step = Callable[[], object]

_DRAIN_DELAY_SECONDS = 0.25
_LOCK_WAIT_SECONDS = 1
#: For entries that a locked or full store left waiting. After the last, a request tries again.
_DRAIN_RETRY_SECONDS = (1, 5, 30)
#: The client writes a turn's last lines just after its stop hook; on a busy machine, later.
_AFTER_STOP_SECONDS = (0.3, 3)
#: Long enough for the transcript's last lines, and for a quick next prompt to be answered first.
_READ_TURN_SECONDS = 2.0
#: Long enough for the hook to get its answer first.
_READ_AHEAD_SECONDS = 0.002
_UPKEEP_DELAY_SECONDS = 0.1
_MINING_SECONDS = 0.03


def _read_stories(project: Project) -> bool:
    return watching.follow_stories(project, 0)


def _read_prose(project: Project) -> bool:
    return derived.step(project, _MINING_SECONDS, busy=False)


def _sync(project: Project) -> None:
    if project.settings.get(SyncSettings).background and membership(project.store).joined:
        from trajectories.worker.sync_threads import request

        request(project)


def _mine_lessons(project: Project) -> bool:
    return steps.step(project, _MINING_SECONDS)


#: Each does one short step of work, and returns whether there is more.
UPKEEP: list[Callable[[Project], object]] = [
    _read_stories,
    _read_prose,
    _sync,
    upkeep.step,
    _mine_lessons,
]


class _Scheduler(threading.Thread):
    """Runs steps one at a time, each when due. A step that is already waiting keeps its time."""

    def __init__(self, home: Path, traffic: Traffic) -> None:
        super().__init__(daemon=True)
        self._home, self._traffic = home, traffic
        self._changed = threading.Condition()
        self._waiting: dict[Hashable, tuple[float, Step]] = {}
        self._closing = False
        self._working = False

    @property
    def busy(self) -> bool:
        return self._working or bool(self._waiting)

    def add(self, key: Hashable, delay: float, step: Step) -> None:
        with self._changed:
            if key in self._waiting:
                self._waiting[key] = (self._waiting[key][0], step)
            else:
                self._waiting[key] = (time.monotonic() + delay, step)
                self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()

    def _due(self) -> Iterator[tuple[Hashable, Step]]:
        while True:
            with self._changed:
                self._working = False
                if self._closing:
                    return
                key = min(self._waiting, key=lambda each: self._waiting[each][0], default=None)
                wait = None if key is None else self._waiting[key][0] - time.monotonic()
                if wait is None or wait > 0:
                    self._changed.wait(wait)
                    continue
                self._working = True
                _, step = self._waiting.pop(key)
            yield key, step

    def run(self) -> None:
        for key, step in self._due():
            self._traffic.wait_for_gap(spare_time.GIVE_WAY_SECONDS)
            # The request may be waiting for the lock.
            giving_way = spare_time.giving_way(lambda: self._traffic.busy and not is_writing())
            with logging_bugs(self._home, "background"), giving_way:
                if step():
                    self.add(key, 0, step)
        close_stores()


@contextmanager
def logging_bugs(home: Path, doing: str) -> Iterator[None]:
    """Expected failures are dropped, since the next command meets and reports them."""
    try:
        yield
    except (TrajectoryError, OSError):
        pass
    except Exception as error:
        error_log.report(home, doing, error)


class Background:
    def __init__(self, home: Path, traffic: Traffic) -> None:
        self._home, self._traffic = home, traffic
        # Apart, so that no download, server or model command keeps events in the spool.
        self._threads = self._recording, self._upkeep, self._asking = (
            _Scheduler(home, traffic),
            _Scheduler(home, traffic),
            _Scheduler(home, traffic),
        )

    def start(self) -> None:
        for thread in self._threads:
            thread.start()
        self.drain_soon()

    @property
    def busy(self) -> bool:
        return any(thread.busy for thread in self._threads)

    def finish(self, seconds: float) -> None:
        """Let the running steps end, so that no index is left half written."""
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.close()
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def drain_soon(self) -> None:
        self._recording.add("drain", _DRAIN_DELAY_SECONDS, partial(self._drain, 0))

    def _drain(self, attempt: int) -> None:
        early.release(self._home)
        before = spool.waiting(str(self._home))
        if not before:
            return
        for project in refresh.drain(self._home, _LOCK_WAIT_SECONDS):
            self.schedule_upkeep(project)
        stuck = set(before).intersection(spool.waiting(str(self._home)))
        if stuck and attempt < len(_DRAIN_RETRY_SECONDS):
            retry = partial(self._drain, attempt + 1)
            self._recording.add("retry", _DRAIN_RETRY_SECONDS[attempt], retry)

    def prepare(self, cwd: str, env: dict[str, str]) -> None:
        """Load what a search of that folder's project needs, if it has a project."""

        def open_it() -> None:
            if (project := open_project(cwd, env, create=False)).id:
                self.schedule_upkeep(project)

        self._recording.add("prepare", 0, open_it)

    def read_ahead(self, project: Project) -> None:
        """A session may start before the turn that has just ended is read in spare time."""

        def read() -> None:
            derived.read_ahead(project.afresh(), lambda: self._traffic.busy)

        self._recording.add((project.id, "ahead"), _READ_AHEAD_SECONDS, read)

    def follow_stop(self, project: Project) -> None:
        def catch_up() -> None:
            refresh.catch_up(project.afresh())
            self.schedule_upkeep(project)

        def read_turn() -> None:
            derived.step(project.afresh(), backlog=False)
            self.schedule_upkeep(project)

        for delay in _AFTER_STOP_SECONDS:
            self._recording.add((project.root, delay), delay, catch_up)
        self._upkeep.add((project.id, "turn"), _READ_TURN_SECONDS, read_turn)

    def schedule_upkeep(self, project: Project) -> None:
        """Run each kind of upkeep, a step at a time, until it has no more to do."""
        self._schedule_steps(project)
        self._asking.add(project.id, _UPKEEP_DELAY_SECONDS, partial(self._ask_model, project))

    def _ask_model(self, project: Project) -> bool:
        if more := model_calls.step(project.afresh()):
            self._schedule_steps(project)
        return more

    def _schedule_steps(self, project: Project) -> None:
        for step in UPKEEP:
            run = partial(_on_this_thread, step, project)
            self._upkeep.add((project.id, step), _UPKEEP_DELAY_SECONDS, run)


def _on_this_thread(step: Callable[[Project], object], project: Project) -> object:
    return step(project.afresh())
