"""The sync settings, and a project's sync state. Unlike `exchange`, it needs no driver."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import msgspec

from trajectories.errors import StoreError
from trajectories.project import MEMBERSHIP, Project
from trajectories.settings import Section
from trajectories.store.log import Store

_LOCK_WAIT_SECONDS = 60


class SyncSettings(Section):
    name = "sync"

    url: str = ""
    #: `full` adds prompts, replies, notes and tool output to the stories that travel.
    detail: Literal["story", "full"] = "story"
    background: bool = False


class Membership(msgspec.Struct, kw_only=True):
    """Kept in the store, so that a copy or a backup of it has positions that fit its log."""

    #: The project's name on the server. Empty until it has joined.
    name: str = ""
    #: Someone gave that name with `--project`.
    chosen: bool = False
    #: Someone has said that this project stays on this machine.
    off: bool = False
    #: A hash of the server's host, port and database.
    address: str = ""
    #: How far the server's log has been read.
    pulled: int = 0
    #: The server's name for the latest push seen. A server that lacks it has lost records.
    mark: str = ""
    #: How far this store's log has been considered for sending, and at which detail.
    pushed: int = 0
    detail: str = ""
    #: Why the last background sync failed, if it did.
    trouble: str = ""

    @property
    def joined(self) -> bool:
        return bool(self.name) and not self.off

    def save(self, store: Store) -> None:
        store.set_local(MEMBERSHIP, self)


class Synced(msgspec.Struct, kw_only=True):
    #: Its name on the server.
    project: str = ""
    sent: int = 0
    received: int = 0
    #: Records on the server that are damaged, or of a newer version.
    refused: int = 0
    read_only: bool = False
    remarks: list[str] = []


def membership(store: Store) -> Membership:
    return msgspec.convert(store.local(MEMBERSHIP) or {}, Membership)


def is_set_up(project: Project) -> bool:
    """Whether other machines may be working from this project's queue."""
    own = membership(project.store)
    return not own.off and (own.joined or bool(project.settings.get(SyncSettings).url))


@contextmanager
def exclusively(project: Project) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        with FileLock(project.folder / "sync.lock", _LOCK_WAIT_SECONDS):
            yield
    except Timeout:
        raise StoreError("Another sync of this project is running. Try again.") from None


def stop_syncing(project: Project) -> None:
    """Keep the project on this machine, queue included, until the next `sync`."""
    with exclusively(project), project.store.transaction():
        own = membership(project.store)
        own.off, own.trouble = True, ""
        own.save(project.store)
