"""Whose status line `status --line` prints. Like a hook, it imports next to nothing."""

import os
import sys

from trajectories import hook

#: A shell's prompt may leave standard input open and write nothing to it.
_WAIT_SECONDS = 0.05
_MOST_BYTES = 1 << 16


def _payload() -> bytes:
    # Windows cannot wait on a pipe. Claude Code names the session in variables too.
    if sys.stdin is None or os.isatty(0) or sys.platform == "win32":
        return b""
    from select import select

    return os.read(0, _MOST_BYTES) if select([0], [], [], _WAIT_SECONDS)[0] else b""


def enter_session() -> None:
    """Act for the session that Claude Code describes on standard input, in its checkout."""
    try:
        payload = _payload()
        if session := hook.field(payload, "session_id"):
            os.environ["TRAJECTORY_SESSION"] = session
        if session or os.environ.get("CLAUDE_PROJECT_DIR"):
            os.chdir(hook.checkout_of(payload).root)
    except (OSError, ValueError):
        return
