"""The private log of bugs. It says where each one happened, and never holds recorded text."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress

from trajectories import __version__
from trajectories.home import private_folder, private_opener

LOG = "errors.log"
_LOG_LIMIT_BYTES = 256 * 1024


def _without_messages(error: BaseException) -> str:
    """An exception's message often quotes the data that caused it, so only its type is kept."""
    import traceback

    parts: list[str] = []
    link: BaseException | None = error
    while link and len(parts) < 5:
        frames = "".join(traceback.format_tb(link.__traceback__, limit=-40))
        parts.append(f"{frames}{type(link).__module__}.{type(link).__qualname__}\n")
        link = link.__cause__ or link.__context__
    return "which came from:\n".join(parts)


def report(home: str | os.PathLike[str], doing: str, error: BaseException) -> str:
    """Log a bug if the disk allows, and return the log's path."""
    path = os.path.join(home, LOG)
    versions = f"trajectory {__version__}, Python {sys.version.split()[0]}, {sys.platform}"
    with suppress(OSError):
        private_folder(os.fspath(home))
        full = os.path.exists(path) and os.path.getsize(path) > _LOG_LIMIT_BYTES
        with open(
            path, "w" if full else "a", encoding="utf-8", errors="replace", opener=private_opener
        ) as log:
            when = time.strftime("%Y-%m-%dT%H:%M:%S%z")
            log.write(f"{when} {doing} ({versions})\n{_without_messages(error)}\n")
    return path
