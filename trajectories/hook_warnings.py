"""Telling the user, once a session, that recording is broken and what fixes it.

It needs no library, and nothing in the data folder: either may be what is broken.
"""

from __future__ import annotations

import hashlib
import json
import os
import tempfile

from trajectories import error_log, spool
from trajectories.errors import TrajectoryError
from trajectories.home import private_opener

#: At other events the user would not see it, or nobody is there any more.
_SHOWN_AT = ("session-start", "user-prompt-submit", "post-tool-use", "stop")


def _first_time(home: str, event: str, session: str, problem: str) -> bool:
    digest = hashlib.sha256(ascii((home, session, problem)).encode()).hexdigest()[:24]
    try:
        mark = os.path.join(tempfile.gettempdir(), f"trajectory-told-{digest}")
        open(mark, "xb", opener=private_opener).close()
    except FileExistsError:
        return False
    except OSError:
        return event == "session-start"
    return True


def _add_warning(
    home: str, event: str, session: str, problem: str, text: str, answer: str = ""
) -> str:
    """A hook's answer with `text` added. Every supported agent shows a `systemMessage`."""
    if event not in _SHOWN_AT or not _first_time(home, event, session, problem):
        return answer
    fields = json.loads(answer or "{}")
    notices = filter(None, [fields.get("systemMessage"), f"trajectory: {text}"])
    return json.dumps(fields | {"systemMessage": "\n".join(notices)})


def about_error(home: str, event: str, session: str, error: Exception) -> str:
    if isinstance(error, TrajectoryError):
        text = str(error)
    elif isinstance(error, OSError):
        text = (
            f"Nothing is being recorded: {error.filename or home}: {error.strerror}. "
            "Run `trajectory doctor`, or set TRAJECTORY_HOME to a folder that can be written."
        )
    elif isinstance(error, ImportError):
        text = (
            f"The installation is broken ({error.name or 'a library'} cannot be loaded). "
            "Install trajectory again; this session's events are kept until then."
        )
    else:
        log = error_log.report(home, f"hook:{event}", error)
        text = f"A hook failed ({type(error).__name__}). Run `trajectory doctor`, and see {log}."
    return _add_warning(home, event, session, type(error).__name__, text)


def about_settings(home: str, event: str, session: str, problem: str, answer: str) -> str:
    return _add_warning(home, event, session, "BadSettings", problem, answer)


def about_deadline(home: str, event: str, session: str) -> str:
    text = "A hook ran out of time, and its event is kept for later. Run `trajectory doctor`."
    return _add_warning(home, event, session, "deadline", text)


def about_backlog(home: str, event: str, session: str, answer: str) -> str:
    waiting = len(spool.waiting(home))
    text = f"Events cannot be stored, and are waiting ({waiting:,}). Run `trajectory doctor`."
    return _add_warning(home, event, session, "backlog", text, answer)
