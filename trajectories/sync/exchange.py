"""One sync with the server. Each step commits by itself, so it can stop at any point."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from trajectories.errors import BadSettings, RemoteError
from trajectories.project import Project
from trajectories.store.record import Record
from trajectories.story import story_files
from trajectories.sync import incoming, joining, queries
from trajectories.sync.connection import Connection, NoSchema
from trajectories.sync.membership import Membership, Synced, SyncSettings, exclusively, membership
from trajectories.sync.outgoing import Outbox, share_derived
from trajectories.sync.server import Head, Server, set_up

_BATCH = 2000
_BATCH_BYTES = 8 << 20
#: In the worker, the store's write lock is held only briefly, and then left for hooks to take.
_BACKGROUND_BATCH, _BACKGROUND_PAUSE_SECONDS = 200, 0.03
_JUST_RESET = "The sync server was reset just now. Try again."


class Exchange:
    def __init__(self, project: Project, connection: Connection, background: bool) -> None:
        self._project, self._store = project, project.store
        self._connection = connection
        self._background = background
        self._batch = _BACKGROUND_BATCH if background else _BATCH
        self._own = membership(self._store)
        self._changed: set[str] = set()
        self.report = Synced()

    @property
    def _server(self) -> Server:
        return Server(self._connection, self._own.name)

    def _save(self) -> None:
        if self._own != membership(self._store):
            with self._store.transaction():
                self._own.save(self._store)

    def _pause(self) -> None:
        if self._background:
            time.sleep(_BACKGROUND_PAUSE_SECONDS)

    def _head(self) -> Head | None:
        try:
            return self._server.head(self._own.mark)
        except NoSchema:
            return None

    def is_known(self) -> bool:
        """Whether this store, or another clone, has brought the project to the server."""
        try:
            return self._own.joined or bool(
                joining.known_as(self._connection, joining.identify(self._project))
            )
        except NoSchema:
            return False

    def _start_over(self, name: str) -> None:
        """Everything is offered again and read again. Neither side keeps anything twice."""
        own, project = self._own, self._project
        chosen = bool(name) or own.chosen
        set_up(self._connection)
        name = joining.join(self._connection, project, name or own.name, chosen=chosen)
        if name != own.name or self._connection.address != own.address:
            self.report.remarks.append(f'This project syncs as "{name}".')
        elif own.mark:
            self.report.remarks.append("The server had lost records, so all were offered again.")
        self._own = Membership(name=name, chosen=chosen, address=self._connection.address)
        with self._store.transaction():
            queries.unmark_all(self._store)
            self._own.save(self._store)

    def find_project(self, name: str = "", *, asked: bool) -> Head:
        """Only when the user has `asked` does the project move to another server."""
        own, address = self._own, self._connection.address
        head = self._head() if own.name and name in ("", own.name) else None
        if head is None or not (head.intact or (not own.mark and own.address == address)):
            if own.name and own.address != address and not asked:
                raise BadSettings(
                    "The sync URL is not the one that this project last synced with. "
                    "Set that one, or move the project with `trajectory sync`."
                )
            self._start_over(name)
            head = self._head()
        if head is None:
            raise RemoteError(_JUST_RESET)
        own = self._own
        own.off, own.trouble, own.address, own.chosen = False, "", address, own.chosen or bool(name)
        self._save()
        self.report.project, self.report.read_only = own.name, not head.writable
        return head

    def pull(self, head: Head) -> None:
        store, own = self._store, self._own
        while own.pulled < head.position:
            until = min(own.pulled + self._batch, head.position)
            fetched = self._server.fetch(own.pulled, until)
            with store.transaction():
                before = store.last_seq
                changed, refused = incoming.take(store, fetched, self._project.now())
                own.pulled, own.mark = until, head.mark
                own.save(store)
                self.report.received += store.last_seq - before
            self.report.refused += refused
            self._changed |= changed
            self._pause()

    def _send(self, records: list[Record]) -> None:
        if len(records) > 1 and (
            len(records) > self._batch
            or sum(len(each.body) + len(each.excerpt or "") for each in records) > _BATCH_BYTES
        ):
            self._send(records[: len(records) // 2])
            self._send(records[len(records) // 2 :])
        elif records:
            own = self._own
            pushed = self._server.push(records, own.mark)
            if pushed is None:
                raise RemoteError(_JUST_RESET)
            # With nobody else's in between, there is no need to read these back.
            own.pulled = pushed.head if pushed.head_before == own.pulled else own.pulled
            own.mark = pushed.mark
            self.report.sent += pushed.added
            with self._store.transaction():
                queries.mark_sent(self._store, records)
                own.save(self._store)

    def push(self) -> None:
        own, detail = self._own, self._project.settings.get(SyncSettings).detail
        if detail != own.detail:
            own.pushed, own.detail = 0, detail
        share_derived(self._project, own.pushed)
        last = self._store.last_seq
        if own.pushed < last:
            outbox = Outbox(self._project, detail)
            while own.pushed < last:
                until = min(own.pushed + self._batch, last)
                self._send(outbox.between(own.pushed, until))
                own.pushed = until
                self._pause()
            if not self._background:
                self.report.remarks += outbox.notices()
        self._save()

    def pull_and_push(self, head: Head) -> None:
        # What another machine has forgotten is dropped here before anything is sent.
        self.pull(head)
        if head.writable:
            self.push()

    def push_unless_changed(self, record: Record) -> bool:
        """Whether the server took it, having nothing on its key that is not here."""
        return self._server.push([record], self._own.mark, record.key, self._own.pulled) is not None

    def refresh_story_files(self) -> None:
        story_files.refresh(self._project, self._changed - self._store.forgotten(self._changed))


@contextmanager
def open_exchange(project: Project, *, background: bool = False) -> Iterator[Exchange]:
    url = project.settings.get(SyncSettings).url
    if not url.strip():
        raise BadSettings(
            "There is no sync URL. Set TRAJECTORY_SYNC_URL, or `url` under [sync] in "
            f"{project.settings.user_file}."
        )
    with closing(Connection(url)) as connection, exclusively(project):
        yield Exchange(project, connection, background)
