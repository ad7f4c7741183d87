"""Letting long work on a background thread pause while the worker answers a request.

Python runs one thread at a time, and a request loses its turn at every row that it reads from
SQLite. So beside a thread that computes, a request takes nearly as long as both together.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

#: Requests go first, but a stream of them must not hold the work up for ever.
GIVE_WAY_SECONDS = 1
_RECHECK_SECONDS = 0.002

_yielding: ContextVar[tuple[Callable[[], bool], float] | None] = ContextVar("to", default=None)


@contextmanager
def giving_way(should_wait: Callable[[], bool]) -> Iterator[None]:
    """Within it, `give_way` waits on this thread for as long as `should_wait` says so."""
    token = _yielding.set((should_wait, time.monotonic() + GIVE_WAY_SECONDS))
    try:
        yield
    finally:
        _yielding.reset(token)


def give_way() -> None:
    """For long work to call often."""
    if yielding := _yielding.get():
        should_wait, deadline = yielding
        while should_wait() and time.monotonic() < deadline:
            time.sleep(_RECHECK_SECONDS)
