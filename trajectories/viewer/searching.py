"""Search for a server that may run beside the worker."""

from __future__ import annotations

import threading
from contextlib import suppress

import msgspec

from trajectories import times
from trajectories.errors import TrajectoryError
from trajectories.ipc import control
from trajectories.project import Project
from trajectories.search import chroma, upkeep
from trajectories.search.filters import Filters
from trajectories.search.search import Hit, Results, search

#: Enough to keep Chroma open from one keystroke to the next.
_CHROMA_SECONDS = 5
#: Typing starts searches faster than they end, and side by side they would all be slow.
_search_lock = threading.Lock()
#: By project.
_embedding: dict[str, threading.Thread] = {}


def _from_worker(project: Project, query: str, filters: Filters, limit: int) -> Results | None:
    if not project.root.is_dir():
        return None
    since = filters.since and times.iso(filters.since)
    flags = {"type": ",".join(filters.types), "since": since, "limit": limit}
    flags |= {"status": filters.status, "tag": filters.tag, "file": filters.file}
    words = ["search", "--json", *(f"--{k}={v}" for k, v in flags.items() if v), "--", query]
    code, printed, notices = control.run_command(words, project.root, project.env) or (1, "", "")
    if code:
        return None
    return Results(msgspec.json.decode(printed, type=list[Hit]), notices.splitlines())


def _embed_backlog(project: Project) -> None:
    """What the worker would do in its spare time. The next search goes on after a failure."""
    with suppress(TrajectoryError):
        while upkeep.step(project):
            pass


def find(project: Project, query: str, filters: Filters, limit: int) -> Results:
    """The worker answers if there is one, since it has the model loaded and Chroma open."""
    with _search_lock:
        if found := _from_worker(project, query, filters, limit):
            return found
        chroma.linger(_CHROMA_SECONDS)
        # Warm, so that a keystroke does not wait for a backlog to be embedded.
        found = search(project, query, filters, limit=limit, warm=True)
        embedding = _embedding.get(project.id)
        if not (embedding and embedding.is_alive()):
            thread = threading.Thread(target=_embed_backlog, args=[project.afresh()], daemon=True)
            _embedding[project.id] = thread
            thread.start()
        return found
