"""Syncing when asked. The driver is an optional extra, so it is loaded only then."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from trajectories.errors import StoreError
from trajectories.project import Project
from trajectories.sync.membership import membership

_LOCK_WAIT_SECONDS = 60


class Synced(Struct, kw_only=True):
    #: Its name on the server.
    project: str = ""
    sent: int = 0
    received: int = 0
    #: Records on the server that are damaged, or of a newer version.
    refused: int = 0
    read_only: bool = False
    remarks: list[str] = []


@contextmanager
def exclusively(project: Project) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        with FileLock(project.folder / "sync.lock", _LOCK_WAIT_SECONDS):
            yield
    except Timeout:
        raise StoreError("Another sync of this project is running. Try again.") from None


def sync(project: Project, name: str = "") -> Synced:
    """Exchange records with the team's server. `name`: the project there, if it must be said."""
    from trajectories.sync.exchange import exchange
    from trajectories.sync.joining import checked_name

    name = name and checked_name(name)
    with exchange(project) as talk, project.store.in_bulk():
        talk.both_ways(talk.meet(name, asked=True))
    return talk.report


def stop_syncing(project: Project) -> None:
    """Keep the project on this machine, queue included, until the next `sync`."""
    with exclusively(project), project.store.transaction():
        own = membership(project.store)
        own.off, own.trouble = True, ""
        own.save(project.store)
