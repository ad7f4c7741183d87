"""Reading another tool's SQLite database while that tool runs."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from trajectories.errors import BadInput
from trajectories.model import Json


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        connection.text_factory = lambda data: data.decode(errors="replace")

    def columns(self, table: str) -> set[str]:
        return {row["name"] for row in self.rows("SELECT name FROM pragma_table_info(?)", table)}

    def rows(self, sql: str, *parameters: object) -> Iterator[Json]:
        """Without their NULLs."""
        cursor = self._db.execute(sql, parameters)
        names = [column[0] for column in cursor.description]
        for row in cursor:
            yield {name: value for name, value in zip(names, row, strict=True) if value is not None}


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    """In place, because the newest rows are in the write-ahead log beside the file."""
    try:
        address = f"{path.resolve().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True, timeout=1)) as connection:
            yield Database(connection)
    except sqlite3.Error as error:
        raise BadInput(f"It cannot be read as a database: {error}.") from error


def is_database(head: bytes) -> bool:
    return head.startswith(b"SQLite format 3\0")


def has_column(path: Path, table: str, column: str) -> bool:
    with opened(path) as database:
        return column in database.columns(table)
