"""What the worker does in its spare time. With nothing to do, both threads sleep for good."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from trajectories import error_log, features, spool
from trajectories.app import refresh
from trajectories.errors import TrajectoryError
from trajectories.project import Project, close_stores
from trajectories.worker.traffic import Traffic

#: Returns whether it should run again.
Step = Callable[[], object]

_DRAIN_DELAY_SECONDS = 0.25
_LOCK_WAIT_SECONDS = 1
#: For entries that a locked or full store left waiting. After the last, a request tries again.
_DRAIN_RETRY_SECONDS = (1, 5, 30)
#: The client writes a turn's last lines just after its stop hook; on a busy machine, later.
_AFTER_STOP_SECONDS = (0.3, 3)
_UPKEEP_DELAY_SECONDS = 0.1
#: Requests go first, but a stream of them must not hold chores up for ever.
_GIVE_WAY_SECONDS = 1


class _Line(threading.Thread):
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
            self._traffic.wait_for_gap(_GIVE_WAY_SECONDS)
            with logging_bugs(self._home, "chore"):
                if step():
                    self.add(key, 0, step)
        close_stores()


@contextmanager
def logging_bugs(home: Path, doing: str) -> Iterator[None]:
    """Nobody is there to tell of an expected failure. The next command meets it, and says so."""
    try:
        yield
    except (TrajectoryError, OSError):
        pass
    except Exception as error:
        error_log.report(home, doing, error)


class Chores:
    def __init__(self, home: Path, traffic: Traffic) -> None:
        self._home = home
        # Two lines, so that a model's download or a slow server never keeps events in the spool.
        self._lines = self._recording, self._upkeep = _Line(home, traffic), _Line(home, traffic)

    def start(self) -> None:
        for line in self._lines:
            line.start()
        self.drain_soon()

    @property
    def busy(self) -> bool:
        return any(line.busy for line in self._lines)

    def finish(self, seconds: float) -> None:
        """Let the steps in hand end, so that no index is left half written."""
        deadline = time.monotonic() + seconds
        for line in self._lines:
            line.close()
        for line in self._lines:
            line.join(max(deadline - time.monotonic(), 0))

    def drain_soon(self) -> None:
        self._recording.add("drain", _DRAIN_DELAY_SECONDS, partial(self._drain, 0))

    def _drain(self, attempt: int) -> None:
        before = spool.waiting(str(self._home))
        if not before:
            return
        for project in refresh.drain(self._home, _LOCK_WAIT_SECONDS):
            self.tend(project)
        stuck = set(before).intersection(spool.waiting(str(self._home)))
        if stuck and attempt < len(_DRAIN_RETRY_SECONDS):
            retry = partial(self._drain, attempt + 1)
            self._recording.add("retry", _DRAIN_RETRY_SECONDS[attempt], retry)

    def follow_stop(self, project: Project) -> None:
        def catch_up() -> None:
            refresh.catch_up(project.afresh())
            self.tend(project)

        for delay in _AFTER_STOP_SECONDS:
            self._recording.add((project.root, delay), delay, catch_up)

    def tend(self, project: Project) -> None:
        """Run each feature's background steps until it has no more."""
        for feature in features.every():
            step = partial(_background, feature, project)
            self._upkeep.add((project.id, feature), _UPKEEP_DELAY_SECONDS, step)


def _background(feature: features.Feature, project: Project) -> bool:
    return feature.background(project.afresh())
