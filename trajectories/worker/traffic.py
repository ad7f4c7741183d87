"""The requests that are running now, and the one time zone that they must share."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Traffic:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running = 0
        #: By the monotonic clock.
        self.last_at = time.monotonic()
        self.served = 0

    @property
    def busy(self) -> bool:
        return self._running > 0

    @contextmanager
    def admit(self, zone: str | None) -> Iterator[bool]:
        """Yields False while a caller with another `TZ` is served: a process has only one."""
        with self._changed:
            if not self._running:
                _use_zone(zone)
            admitted = os.environ.get("TZ") == zone
            self._running += 1
        try:
            yield admitted
        finally:
            with self._changed:
                self._running -= 1
                self.served += 1
                self.last_at = time.monotonic()
                self._changed.notify_all()

    def wait_for_gap(self, seconds: float) -> None:
        """Return when no request runs, or after `seconds`."""
        with self._changed:
            self._changed.wait_for(lambda: not self._running, seconds)


def _use_zone(zone: str | None) -> None:
    if zone is None:
        os.environ.pop("TZ", None)
    elif zone != os.environ.get("TZ"):
        os.environ["TZ"] = zone
    # Also when `TZ` is the same: the system's own zone changes when a laptop travels.
    time.tzset()
