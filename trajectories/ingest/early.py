"""Payloads that the Claude Code plug-in spooled from the shell, before it had a Python.

`plugin/early.sh` writes them in an entry's layout, with fewer fields: `event`, `root`, `ref`,
`head`, `reflog_size` and the variables. The time is the file's own.
"""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from trajectories import environment, spool
from trajectories.git.checkout import find_checkout
from trajectories.ipc import link

#: No hook runs this long, so an older part is not still being written.
_ABANDONED_SECONDS = 600


def _entry(path: Path, home: Path) -> spool.Entry:
    fields, variables, payload = spool.read_parts(str(path))
    # The user's folders are the same for this process, but its session and settings are not.
    env = environment.for_user(os.environ) | environment.for_hook(variables)
    env["TRAJECTORY_HOME"] = str(home)
    stamped = os.path.isdir(fields["root"])
    checkout = find_checkout(fields["root"] if stamped else env["CLAUDE_PROJECT_DIR"])
    if stamped:
        checkout.branch = fields["ref"].removeprefix("refs/heads/")
        checkout.head, checkout.reflog_size = fields["head"], int(fields["reflog_size"] or 0)
    time_ns = path.stat().st_mtime_ns
    return spool.Entry(time_ns, "claude-code", fields["event"], checkout, env, payload)


def release(home: Path) -> None:
    """Turn each into a spool entry."""
    for path in (home / "spool" / "early").glob("*"):
        # Another process may be releasing it. Recording a payload twice stores it once.
        with suppress(OSError):
            if path.suffix == spool.SUFFIX:
                with suppress(ValueError, KeyError):
                    spool.write(str(home), _entry(path, home))
                path.unlink()
            elif (link.age(str(path)) or 0) > _ABANDONED_SECONDS:
                path.unlink()
