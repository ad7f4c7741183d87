"""The search index's own database.

It is apart from the log so that indexing never holds the lock that recording needs. It holds
words, numbers and vectors but no text, and everything in it can be made again from the log.
"""

from __future__ import annotations

import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from trajectories.errors import StoreError
from trajectories.home import private_folder
from trajectories.project import Project
from trajectories.store.log import IN_LIST
from trajectories.store.record import encode
from trajectories.store.upkeep import zero_unused

T = TypeVar("T")

#: Raise it when the tables or what goes into them change, and the index is made again.
_VERSION = 2
_FILE = "index.sqlite"
_LOCK_WAIT_SECONDS = 30.0
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# With no copy of the text, a row cannot be deleted. It is dead once its document has gone.
_FTS = (
    "fts5 (text, content = '', columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2')"
)
_KEYWORD_TABLES = {
    # A `story` is a trajectory, or a lesson on its own.
    # `place` counts the passages of prose in a story, to tell which are neighbours.
    # `vector` is a row of that table, `WAITING` or less until there is one, or NULL for none.
    "document": """TABLE document (
        n INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, story INTEGER NOT NULL,
        type TEXT NOT NULL, agent TEXT NOT NULL, ts INTEGER NOT NULL, place INTEGER NOT NULL,
        length INTEGER NOT NULL, checksum INTEGER NOT NULL, vector INTEGER)""",
    "document_vector": "INDEX document_vector ON document (vector) WHERE vector IS NOT NULL",
    "document_story": "INDEX document_story ON document (story, type) WHERE vector IS NOT NULL",
    "document_time": "INDEX document_time ON document (ts) WHERE vector IS NOT NULL",
    "document_type": "INDEX document_type ON document (type, ts) WHERE vector IS NOT NULL",
    "story": """TABLE story (
        n INTEGER PRIMARY KEY, trajectory TEXT NOT NULL UNIQUE, places INTEGER NOT NULL,
        length INTEGER NOT NULL)""",
    "word": f"VIRTUAL TABLE word USING {_FTS}",
    # Conclusions alone, which a prompt hook has time to search however large the record is.
    "conclusion": f"VIRTUAL TABLE conclusion USING {_FTS}",
    "spelling": """TABLE spelling (
        length INTEGER, word TEXT, PRIMARY KEY (length, word)) WITHOUT ROWID""",
}
_LASTING_TABLES = (
    "TABLE state (key TEXT PRIMARY KEY, value) WITHOUT ROWID",
    """TABLE vector (
        n INTEGER PRIMARY KEY AUTOINCREMENT, hash INTEGER NOT NULL UNIQUE, data BLOB NOT NULL)""",
)
WAITING = 0


class Condition(NamedTuple):
    """SQL about a row of `document`."""

    sql: str = "1"
    parameters: tuple[object, ...] = ()

    def also(self, sql: str, *parameters: object) -> Condition:
        return Condition(f"{self.sql} AND {sql}", self.parameters + parameters)

    def of_types(self, types: list[str]) -> Condition:
        return self.also(f"type {IN_LIST}", encode(types))

    def by_agent(self, name: str) -> Condition:
        return self.also("instr('/' || lower(agent) || '/', lower(?))", f"/{name}/")

    def since(self, ts: int) -> Condition:
        return self.also("ts >= ?", ts)

    def until(self, ts: int) -> Condition:
        return self.also("ts <= ?", ts)

    def in_trajectories(self, ids: list[str]) -> Condition:
        return self.also(f"story IN (SELECT n FROM story WHERE trajectory {IN_LIST})", encode(ids))


class Index:
    """For one thread."""

    def __init__(self, path: Path) -> None:
        self.folder = path.parent
        self._db = sqlite3.connect(path, _LOCK_WAIT_SECONDS, isolation_level=None)
        if self.value("PRAGMA user_version") != _VERSION:
            self._create(path)
        self.execute("PRAGMA synchronous = NORMAL")
        self.execute("PRAGMA journal_size_limit = 4194304")

    def _create(self, path: Path) -> None:
        from filelock import FileLock

        # SQLite does not wait for the lock that changing the journal mode takes.
        with FileLock(path.with_suffix(".lock"), _LOCK_WAIT_SECONDS):
            self.execute("PRAGMA journal_mode = WAL")
        with self.transaction():
            if self.value("PRAGMA user_version") != _VERSION:
                for table in _LASTING_TABLES:
                    self.execute(f"DROP TABLE IF EXISTS {table.split()[1]}")
                    self.execute(f"CREATE {table}")
                self.empty_keywords()
                self.execute(f"PRAGMA user_version = {_VERSION}")

    def empty_keywords(self) -> None:
        """Start the keyword index again. Vectors stay, for texts that come back."""
        for name, definition in _KEYWORD_TABLES.items():
            if not definition.startswith("INDEX"):
                self.execute(f"DROP TABLE IF EXISTS {name}")
            self.execute(f"CREATE {definition}")
        totals = "'seq', 'documents', 'conclusions', 'dead', 'length', 'wordless'"
        self.execute(f"DELETE FROM state WHERE key IN ({totals})")

    def empty_words(self) -> None:
        """Keep the documents, and note that those up to the latest one have no words."""
        # `compact` follows, so zeroing the pages first would be wasted.
        self.execute("PRAGMA secure_delete = OFF")
        for name in ("word", "conclusion", "spelling"):
            self.execute(f"DROP TABLE {name}")
            self.execute(f"CREATE {_KEYWORD_TABLES[name]}")
        self.set_state("wordless", self.value("SELECT max(n) FROM document") or 0)
        self.set_state("dead", 0)

    @contextmanager
    def transaction(self, wait: float = _LOCK_WAIT_SECONDS) -> Iterator[None]:
        self.execute(f"PRAGMA busy_timeout = {int(wait * 1000)}")
        try:
            self.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY:
                raise
            raise IndexBusy("Another process is writing the search index. Try again.") from error
        finally:
            self.execute(f"PRAGMA busy_timeout = {int(_LOCK_WAIT_SECONDS * 1000)}")
        with self._db:
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads that agree with each other, whatever other processes write meanwhile."""
        self.execute("BEGIN")
        with self._db:
            yield

    def execute(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        return self._db.execute(sql, parameters)

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._db.executemany(sql, rows)

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        return self.execute(sql, *parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def verify(self) -> None:
        """Read every page and all text, and raise as a query would on meeting damage."""
        intact = False
        with suppress(sqlite3.OperationalError, UnicodeError):
            for table in ("document", "story", "spelling", "state"):
                deque(self.execute(f"SELECT * FROM {table}"), 0)
            self.rows("SELECT rowid FROM word WHERE word MATCH 'a' LIMIT 1")
            self.rows("SELECT rowid FROM conclusion('a') LIMIT 1")
            intact = self.value("PRAGMA integrity_check(1)") == "ok"
        if not intact:
            damage = sqlite3.DatabaseError("malformed")
            damage.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise damage

    def compact(self) -> bool:
        """Wipe deleted rows from the files. Returns False if another reader prevents that."""
        if zero_unused(self.folder / _FILE, deleted=True):
            return True
        self.execute("VACUUM")
        return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")

    def state(self, key: str) -> Any:
        """Zero until it is set."""
        return self.value("SELECT value FROM state WHERE key = ?", key) or 0

    def set_state(self, key: str, value: int | str) -> None:
        self.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", key, value)


class IndexBusy(StoreError):
    """Another process is writing the index."""


@lru_cache(maxsize=8)
def _opened(path: Path, _inode: int, _thread: threading.Thread) -> Index:
    return Index(path)


def _delete(path: Path) -> None:
    _opened.cache_clear()
    for file in path.parent.glob(f"{_FILE}*"):
        file.unlink(missing_ok=True)


def _open(path: Path) -> Index:
    # Only if absent: closing a descriptor would drop this process's SQLite locks.
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    return _opened(path, path.stat().st_ino, threading.current_thread())


def with_index(project: Project, work: Callable[[Index], T]) -> T:
    """Do some work with a project's index, and again with a new one if that proves damaged."""
    path = project.folder / "recall" / _FILE
    try:
        private_folder(str(project.folder), path.parent.name)
        try:
            return work(_open(path))
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            # Python fails to decode SQLite's error message if it quotes a damaged schema.
            if isinstance(error, sqlite3.Error) and _code(error) not in _DAMAGE:
                raise
        _delete(path)
        return work(_open(path))
    except (sqlite3.OperationalError, OSError) as error:
        if _code(error) == sqlite3.SQLITE_ERROR:
            raise
        raise StoreError(
            f"The search index in {path.parent} cannot be used: {error}. "
            "Check the disk's free space and that folder's permissions."
        ) from error


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
