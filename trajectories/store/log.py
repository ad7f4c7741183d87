"""One project's database: the log, and derived tables that always match it.

Appends wait in a buffer, and are written and projected in bulk before the next query or commit.
A derived row is always recomputed from all records of its key, so the order in which
records arrive cannot matter.
"""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import astuple

from trajectories.errors import StoreError
from trajectories.model import Rank
from trajectories.store import schema
from trajectories.store.record import Projection, Record, decode, encode

#: Matches a list passed through `encode`, with no limit on its length.
IN_LIST = "IN (SELECT value FROM json_each(?))"

#: The suffix of an empty file beside a database in which a query met damage.
SUSPECT = ".suspect"

_BUFFER_LIMIT = 2000
_LOCK_WAIT_SECONDS = 10.0
#: Sizes are in pages, and temporary tables stay in memory.
_BULK_SETTINGS = {"cache_size": 5000, "wal_autocheckpoint": 5000, "temp_store": 2}
_COLUMNS = ", ".join(Record.__struct_fields__)
_INSERT = f"INSERT INTO record VALUES ({', '.join('?' * len(Record.__struct_fields__))})"
#: They hold no content, and they are what keeps forgotten things from coming back.
_UNFORGETTABLE = ("tombstone", "binding")
_DAMAGED = "is damaged. Run `trajectory doctor`"
_ERROR_MESSAGES = {
    sqlite3.SQLITE_BUSY: "is locked by another process. Try again",
    sqlite3.SQLITE_LOCKED: "is locked by another process. Try again",
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full. Free some space",
    sqlite3.SQLITE_IOERR: "cannot be written. Check the disk and its free space",
    sqlite3.SQLITE_READONLY: "is read-only. Run `trajectory doctor`",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Run `trajectory doctor`",
    sqlite3.SQLITE_PERM: "cannot be opened. Run `trajectory doctor`",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


def _file_identity(path: Path) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def _ids(record: Record) -> list[str]:
    return [record.key, record.trajectory, record.session, *record.parents.split()]


def _same_excerpt(one: Record, other: Record) -> bool:
    """Whether `one` already holds the text for both, and will be kept as long."""
    kept_together = (one.trajectory, one.rank > Rank.FOREIGN) == (other.trajectory, True)
    return kept_together and one.excerpt == other.excerpt


class Store:
    """For one thread at a time."""

    def __init__(self, path: Path, projections: Sequence[Projection]) -> None:
        self.path = path
        self.projections = projections
        self._buffer: list[Record] = []
        self._depth = 0
        self._durable = self._in_bulk = False
        #: How many records this object has added to the log.
        self.appended = 0
        with self._explained():
            # Only if absent: closing a descriptor would drop this process's SQLite locks.
            with suppress(OSError):
                path.touch(0o600, exist_ok=False)
            self._db = sqlite3.connect(
                path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            # For a new file. Records with excerpts leave much of a smaller page unused.
            self._db.execute("PRAGMA page_size = 8192")
            self._file = _file_identity(path)
            self._use_wal()
            self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute("PRAGMA journal_size_limit = 8388608")
            self._db.execute("PRAGMA secure_delete = ON")
        schema.upgrade(self)
        self.origin: str = self.local("origin")

    def _use_wal(self) -> None:
        # SQLite does not wait for the lock that this takes on a new database.
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def close(self) -> None:
        self._db.close()

    def _explain(self, error: sqlite3.Error) -> None:
        if message := _ERROR_MESSAGES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF):
            if message == _DAMAGED:
                with suppress(OSError):
                    self.path.with_suffix(SUSPECT).touch(0o600)
            raise StoreError(f"{self.path} {message}.") from error

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            self._explain(error)
            raise

    @contextmanager
    def transaction(self, wait: float | None = None) -> Iterator[None]:
        """Holds the write lock. An inner one can fail alone.

        It is on the disk when it ends, unless `wait` limits the seconds to wait for the lock:
        that is for hooks, which wait for no disk either, and whose work the transcript repeats.
        """
        outermost = self._depth == 0
        if outermost:
            self._begin(wait)
        else:
            self.execute("SAVEPOINT inner")
        self._depth += 1
        try:
            with self._explained():
                yield
                self.execute("COMMIT" if outermost else "RELEASE inner")
        except BaseException:
            self._buffer.clear()
            # A full disk makes SQLite roll back by itself.
            if self._db.in_transaction:
                self.execute("ROLLBACK" if outermost else "ROLLBACK TO inner")
                if not outermost:
                    self.execute("RELEASE inner")
            raise
        finally:
            self._depth -= 1
            if outermost:
                self._set_durable(False)

    def _set_durable(self, durable: bool) -> None:
        if durable != self._durable:
            self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            # On macOS a plain fsync stops at the drive's cache.
            self._db.execute(f"PRAGMA fullfsync = {durable:d}")
            self._durable = durable

    @contextmanager
    def in_bulk(self) -> Iterator[None]:
        """For much writing, which waits for the disk only once, at its end.

        It has more cache, since random ids touch index pages all over the file.
        """
        usual = {name: self.value(f"PRAGMA {name}") for name in _BULK_SETTINGS}
        try:
            for name, value in _BULK_SETTINGS.items():
                self.execute(f"PRAGMA {name} = {value}")
            self._in_bulk = True
            yield
        finally:
            self._in_bulk = False
            for name, value in usual.items():
                self.execute(f"PRAGMA {name} = {value}")
        with self.transaction():
            # Only a transaction that writes something syncs the journal.
            self.execute(f"PRAGMA user_version = {self.value('PRAGMA user_version')}")

    def _begin(self, wait: float | None) -> None:
        seconds = _LOCK_WAIT_SECONDS if wait is None else wait
        self.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
        self._set_durable(wait is None and not self._in_bulk)
        self.execute("BEGIN IMMEDIATE")
        if self.is_replaced:
            self.execute("ROLLBACK")
            raise StoreError(f"{self.path} was replaced meanwhile. Try again.")

    @property
    def is_replaced(self) -> bool:
        """Whether `doctor` or a restore swapped the file. SQLite would keep to the old one."""
        return self._file != _file_identity(self.path)

    @property
    def in_transaction(self) -> bool:
        return self._depth > 0

    def execute(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        if self._buffer:
            self._flush()
        try:
            return self._db.execute(sql, parameters)
        except sqlite3.Error as error:
            self._explain(error)
            raise

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._explained():
            self._db.executemany(sql, rows)

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        cursor = self.execute(sql, *parameters)
        try:
            return cursor.fetchall()
        except sqlite3.Error as error:
            self._explain(error)
            raise

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def local(self, key: str) -> Any:
        """State of this machine alone, such as positions. `forget` skips it, so keep text out."""
        value = self.value("SELECT value FROM local WHERE key = ?", key)
        return None if value is None else decode(value)

    def set_local(self, key: str, value: object) -> None:
        if value is None:
            self.execute("DELETE FROM local WHERE key = ?", key)
        else:
            self.execute("INSERT OR REPLACE INTO local VALUES (?, ?)", key, encode(value))

    def delete_local_between(self, after: str, before: str) -> None:
        self.execute("DELETE FROM local WHERE key > ? AND key < ?", after, before)

    @property
    def last_seq(self) -> int:
        return self.value("SELECT seq FROM sqlite_sequence WHERE name = 'record'") or 0

    def records(self, keys: Iterable[str]) -> dict[str, list[Record]]:
        """Every record of each key."""
        found: dict[str, list[Record]] = {key: [] for key in keys}
        for row in self.rows(
            f"SELECT {_COLUMNS} FROM record WHERE key {IN_LIST}", encode(list(found))
        ):
            found[row[2]].append(Record(*row))
        return found

    def records_after(self, seq: int, limit: int) -> list[Record]:
        sql = f"SELECT {_COLUMNS} FROM record WHERE seq > ? ORDER BY seq LIMIT ?"
        return [Record(*row) for row in self.rows(sql, seq, limit)]

    def forgotten(self, ids: Iterable[str]) -> set[str]:
        return set(self.column(f"SELECT id FROM tombstone WHERE id {IN_LIST}", encode(list(ids))))

    def append(self, *records: Record) -> None:
        """Add what is neither here nor forgotten. Records from elsewhere keep their clock."""
        if not self._depth:
            with self.transaction():
                self.append(*records)
            return
        self._buffer += records
        if len(self._buffer) >= _BUFFER_LIMIT:
            self._flush()

    def _flush(self) -> None:
        batch, self._buffer = self._buffer, []
        known = self.records(record.key for record in batch)
        gone: set[str] = set()
        if self.value("SELECT 1 FROM tombstone LIMIT 1"):
            gone = self.forgotten({name for record in batch for name in _ids(record)})
        seq, clock = self.last_seq, self.local("clock") or 0
        fresh: list[Record] = []
        for record in batch:
            same_key = known[record.key]
            if gone and record.kind not in _UNFORGETTABLE and not gone.isdisjoint(_ids(record)):
                continue
            stored = (
                next((each for each in same_key if each.id == record.id), None)
                if same_key
                else None
            )
            if stored:
                clock = max(clock, record.clock)
                # Two machines that wrote the same thing must agree on its clock and origin.
                if not record.origin or (stored.clock, stored.origin) <= (
                    record.clock,
                    record.origin,
                ):
                    continue
                same_key.remove(stored)
                fresh = [each for each in fresh if each is not stored]
                self.execute("DELETE FROM record WHERE seq = ?", stored.seq)
                # A synced copy lacks this machine's paths and ignored files, so keep our body.
                record.body, record.excerpt = stored.body, stored.excerpt or record.excerpt
                record.seq = stored.seq
            else:
                record.seq = seq = seq + 1
                self.appended += 1
            if not record.origin:
                record.origin, record.clock = self.origin, clock + 1
            clock = max(clock, record.clock)
            if record.excerpt and any(_same_excerpt(each, record) for each in same_key):
                record.excerpt = None
            same_key.append(record)
            fresh.append(record)
        if fresh:
            self.execute_many(_INSERT, map(astuple, fresh))
            self.set_local("clock", clock)
            self._project({record.key: record.kind for record in fresh}, known)
            if any(record.kind == "tombstone" for record in fresh):
                self._purge()

    def _project(self, kinds: Mapping[str, str], records: Mapping[str, list[Record]]) -> None:
        by_kind: dict[str, dict[str, list[Record]]] = {}
        for key, kind in kinds.items():
            by_kind.setdefault(kind, {})[key] = records[key]
        for projection in self.projections:
            for kind, refresh in projection.refresh.items():
                if kind in by_kind:
                    refresh(self, by_kind[kind])

    def drop_foreign(self, keys: Iterable[str]) -> None:
        """Foreign records never leave this machine, so unlike the rest they need no tombstone."""
        sql = f"DELETE FROM record WHERE key {IN_LIST} AND rank = ? RETURNING key, kind"
        if dropped := dict(self.rows(sql, encode(list(keys)), Rank.FOREIGN)):
            self._project(dropped, self.records(dropped))

    def _purge(self) -> None:
        """Delete what tombstones name. `app.scrub` then takes it out of the files."""
        named = "IN (SELECT id FROM tombstone)"
        parents = """json_each('["' || replace(parents, ' ', '","') || '"]')"""
        deleted = self.rows(
            f"""DELETE FROM record WHERE kind NOT {IN_LIST}
                AND (key {named} OR trajectory {named} OR session {named} OR
                     parents != '' AND EXISTS (SELECT 1 FROM {parents} WHERE value {named}))
                RETURNING key, kind, trajectory""",
            encode(_UNFORGETTABLE),
        )
        if deleted:
            kinds = {key: kind for key, kind, _ in deleted}
            self._project(kinds, self.records(kinds))
            purged = {key: trajectory for key, _, trajectory in deleted}
            self.set_local("purged", (self.local("purged") or {}) | purged)
            self.set_local("unscrubbed", True)
