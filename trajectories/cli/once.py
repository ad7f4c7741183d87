"""Applying a request exactly once, even if the worker dies before it can answer.

The change and the request's outcome are saved in one transaction. A caller that got no answer
runs the same request itself, and finds either the outcome or no trace of it.
"""

from __future__ import annotations

import time
from collections.abc import Callable

from trajectories.cli.invocation import Capture, Exit, Invocation

_PREFIX = "request:"
_KEPT_NS = 3600 * 10**9


def _outcome(call: Invocation, action: Callable[[], object]) -> tuple[int, str, str]:
    streams = call.out, call.err
    call.out, call.err = out, err = Capture(call.out.isatty()), Capture(call.err.isatty())
    try:
        action()
        code = 0
    except Exit as stop:
        code = stop.code
    finally:
        call.out, call.err = streams
    return code, out.getvalue(), err.getvalue()


def run_once(call: Invocation, action: Callable[[], object]) -> None:
    """`call.request` starts with its time in nanoseconds, padded to 20 digits."""
    if not call.request:
        action()
        return
    project, key = call.project(), _PREFIX + call.request
    store = project.store
    with store.transaction():
        outcome = store.local(key)
        if outcome is None:
            outcome = code, out, err = _outcome(call, action)
            expired = f"{_PREFIX}{time.time_ns() - _KEPT_NS:020}"
            store.delete_local_between(_PREFIX, expired)
            store.set_local(key, (code, project.redactor.text(out), project.redactor.text(err)))
    code, out, err = outcome
    call.out.write(out)
    call.err.write(err)
    raise Exit(code)
