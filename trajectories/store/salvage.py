"""Finding damage in a database, and moving what can still be read into a new one."""

from __future__ import annotations

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from trajectories.errors import StoreError
from trajectories.model import Event
from trajectories.store import schema, upkeep
from trajectories.store.log import Store
from trajectories.store.migrations import STEPS
from trajectories.store.record import Projection, Record, Refresh, decode

#: In the name of a damaged database that was set aside.
DAMAGED = ".damaged-"
_TABLE_LEAF = b"\x0d"
_PAGE_COUNT_OFFSET = 28
_LOCK_WAIT_SECONDS = 10
_COLUMNS = Record.__struct_fields__
_EVENT_FIELDS = frozenset(Event.__struct_fields__)
_JSON_COLUMNS = (("local", "value"), ("session", "data"), ("trajectory", "data"))
_READ_ERRORS = (sqlite3.DatabaseError, ValueError)


def _is_json(text: str, fields: frozenset[str] | None = None) -> bool:
    try:
        value = decode(text)
        return fields is None or fields.issuperset(value)
    except (ValueError, TypeError):
        return False


def _is_record(row: Sequence[object]) -> bool:
    try:
        record = msgspec.convert(row, Record)
    except msgspec.DecodeError:
        return False
    fields = _EVENT_FIELDS if record.kind == "event" else None
    return _is_json(record.body, fields) and _is_json(record.excerpt or "0")


def _rows_are_valid(db: sqlite3.Connection) -> bool:
    """SQLite checks its own structure, and not what the rows hold. Bad UTF-8 raises."""
    for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        rows = db.execute(f'SELECT * FROM "{table}"')
        columns = [column[0] for column in rows.description]
        if table == "record":
            valid = all(map(_is_record, rows))
        elif table == "event" and "rest" in columns:
            at = columns.index("rest")
            valid = all(_is_json(row[at] or "{}", _EVENT_FIELDS) for row in rows)
        else:
            json = [at for at, name in enumerate(columns) if (table, name) in _JSON_COLUMNS]
            valid = all(_is_json(row[at]) for row in rows for at in json)
        if not valid:
            return False
    return True


def is_damaged(path: Path) -> bool:
    """False also if it is merely locked or cannot be opened: the store explains those."""
    try:
        with closing(sqlite3.connect(path)) as db:
            whole = db.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
            # Rows that a newer version wrote cannot be checked here.
            newer = db.execute("PRAGMA user_version").fetchone()[0] > len(STEPS)
            return not (whole and (newer or _rows_are_valid(db)))
    except _READ_ERRORS as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def restore_tables(store: Store) -> list[str]:
    """Derive again the projections that have lost a table, and return their names."""
    present = set(store.column("SELECT name FROM sqlite_master"))
    broken = [
        projection
        for projection in store.projections
        if any(
            model.__table__.name not in present for model in import_module(projection.tables).TABLES
        )
    ]
    if broken:
        schema.rebuild(store, broken)
    return [projection.name for projection in broken]


def _readable(db: sqlite3.Connection, sql: str) -> list[Any]:
    rows = []
    with suppress(*_READ_ERRORS):
        for row in db.execute(sql):
            rows.append(row)
    return rows


def _replace_schema_page(copy: Path, page_bytes: int) -> None:
    """Give the file a valid first page, whose only table has the columns of `record`."""
    blank = copy.with_name("blank")
    with closing(sqlite3.connect(blank)) as db:
        db.execute(f"PRAGMA page_size = {page_bytes}")
        db.execute(f"CREATE TABLE page ({', '.join(_COLUMNS)} INTEGER PRIMARY KEY)")
    with copy.open("r+b") as file:
        file.write(blank.read_bytes()[:page_bytes])
        # With no page count SQLite goes by the size, so a file that was cut short opens.
        file.seek(_PAGE_COUNT_OFFSET)
        file.write(bytes(4))


def _leaf_rows(copy: Path, page_bytes: int) -> Iterator[Any]:
    """Has SQLite read each leaf page as a whole table, so a bad page costs only its own rows."""
    _replace_schema_page(copy, page_bytes)
    with copy.open("rb") as file:
        pages = enumerate(iter(lambda: file.read(page_bytes), b""), 1)
        leaves = [number for number, page in pages if page.startswith(_TABLE_LEAF)]
    with closing(sqlite3.connect(copy, isolation_level=None)) as db:
        db.text_factory = bytes.decode
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        for number in leaves:
            db.executescript(
                f"""PRAGMA writable_schema = ON; UPDATE sqlite_master SET rootpage = {number};
                    PRAGMA writable_schema = RESET"""
            )
            for (seq,) in _readable(db, "SELECT seq FROM page"):
                yield from _readable(db, f"SELECT * FROM page WHERE seq = {seq}")


def _refresh_or_drop(refresh: Refresh, store: Store, changed: Mapping[str, list[Record]]) -> None:
    """A damaged record may still be valid JSON. Only the records of its key are dropped."""
    try:
        refresh(store, changed)
    except StoreError:
        raise
    except Exception:
        if len(changed) > 1:
            for key, records in changed.items():
                _refresh_or_drop(refresh, store, {key: records})
        else:
            store.execute("DELETE FROM record WHERE key = ?", *changed)
            refresh(store, {key: [] for key in changed})


def _dropping_bad_records(projection: Projection) -> Projection:
    steps = {kind: partial(_refresh_or_drop, each) for kind, each in projection.refresh.items()}
    return msgspec.structs.replace(projection, refresh=steps)


def _with_json(rows: list[Any]) -> list[Any]:
    return [row for row in rows if None not in row and _is_json(row[-1])]


def _fill(store: Store, copy: Path) -> None:
    with closing(sqlite3.connect(copy)) as old:
        _readable(old, "PRAGMA wal_checkpoint(TRUNCATE)")
        # SQLite gives its own default for a file whose header it cannot read.
        header_is_valid = _readable(old, "PRAGMA schema_version")
        (page_bytes,) = (old if header_is_valid else store).execute("PRAGMA page_size").fetchone()
        # One bad byte must not end the reading of a table.
        old.text_factory = lambda data: data.decode(errors="replace")
        local = _readable(old, "SELECT key, value FROM local")
        sessions = _readable(old, "SELECT id, last_at, watched, data FROM session")
        issued = _readable(old, "SELECT seq FROM sqlite_sequence WHERE name = 'record'")
    Path(f"{copy}-wal").unlink(missing_ok=True)
    with store.transaction():
        store.execute_many("INSERT OR REPLACE INTO local VALUES (?, ?)", _with_json(local))
        store.execute_many(
            "INSERT OR IGNORE INTO session VALUES (?, ?, ?, ?)", _with_json(sessions)
        )
        store.execute_many(
            f"INSERT OR IGNORE INTO record VALUES ({', '.join('?' * len(_COLUMNS))})",
            filter(_is_record, _leaf_rows(copy, page_bytes)),
        )
        # Readers have saved their positions, so the numbers of lost records must not be reused.
        store.execute_many("UPDATE sqlite_sequence SET seq = max(seq, ?)", issued)
        clocks = [store.local("clock"), store.value("SELECT max(clock) FROM record")]
        store.set_local("clock", max(clock or 0 for clock in clocks))
        store.set_local("projections", None)


def _keep_writers_out(db: sqlite3.Connection) -> None:
    """Their writes would miss the new file. Damage that prevents the lock stops them too."""
    _readable(db, "PRAGMA wal_checkpoint(TRUNCATE)")
    try:
        db.execute("BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
            raise StoreError("The database is damaged, and locked. Try again.") from error


def salvage(path: Path, projections: Sequence[Projection]) -> tuple[int, Path]:
    """Replace a database. Returns the records saved, and the old file."""
    kept = path.with_name(f"{path.name}{DAMAGED}{time.time_ns()}")
    with (
        tempfile.TemporaryDirectory(prefix=f"{kept.name}-", dir=path.parent) as scratch,
        closing(sqlite3.connect(path, _LOCK_WAIT_SECONDS, isolation_level=None)) as old,
    ):
        _keep_writers_out(old)
        copy, fresh = Path(scratch, "copy"), Path(scratch, "fresh")
        shutil.copy(path, copy)
        with suppress(FileNotFoundError):
            shutil.copy(f"{path}-wal", f"{copy}-wal")
        with closing(Store(fresh, [])) as store:
            _fill(store, copy)
        with closing(Store(fresh, list(map(_dropping_bad_records, projections)))) as store:
            saved = upkeep.record_count(store)
        if os.name == "nt":
            old.close()
        # A second name, so that there is no moment with no file, when a hook would make one.
        os.link(path, kept)
        for suffix in ("-wal", "-shm"):
            with suppress(FileNotFoundError):
                os.replace(f"{path}{suffix}", f"{kept}{suffix}")
        os.replace(fresh, path)
    return saved, kept
