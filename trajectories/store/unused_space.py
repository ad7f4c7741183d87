"""Zeroing the unused middle of a database's pages. Run as a program, with the database's path.

`secure_delete` zeroes a deleted row, but not the copies that SQLite left behind when it moved the
row between pages. `VACUUM` would, but rewrites the whole file. SQLite never reads these bytes:
https://www.sqlite.org/fileformat2.html#b_tree_pages

It is a process of its own because closing a file drops all of a process's locks on it.
"""

import mmap
import os
import sqlite3
import struct
import sys
from contextlib import closing

#: By a page's first byte. That of any other kind of page is 0 in a file below 128 GiB.
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
_CELLS = struct.Struct(">HH")
_TRIES = 5


def _zero_gaps(data: mmap.mmap, page_bytes: int) -> None:
    zeros = bytes(page_bytes)
    for page in range(page_bytes, len(data), page_bytes):
        if header := _HEADER_BYTES.get(data[page]):
            cells, content = _CELLS.unpack_from(data, page + 3)
            start, end = page + header + 2 * cells, page + min(content or page_bytes, page_bytes)
            if start < end and not zeros.startswith(data[start:end]):
                data[start:end] = zeros[: end - start]
    data.flush()


def _lock_with_empty_journal(db: sqlite3.Connection, path: str) -> bool:
    """Then the file alone holds every page, and no other process can write to it."""
    for _ in range(_TRIES):
        if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            return False
        db.execute("BEGIN IMMEDIATE")
        if not os.path.getsize(f"{path}-wal"):
            return True
        db.execute("ROLLBACK")
    return False


def zero(path: str) -> bool:
    """False if another program's reading or writing prevents it."""
    with (
        open(path, "r+b") as file,
        closing(sqlite3.connect(path, timeout=10, isolation_level=None)) as db,
    ):
        if not _lock_with_empty_journal(db, path):
            return False
        # It is closed after the database, for the sake of the locks.
        data = mmap.mmap(file.fileno(), 0)
        _zero_gaps(data, db.execute("PRAGMA page_size").fetchone()[0])
        # Any commit makes other connections drop their cached pages, which they could write back.
        db.execute(f"PRAGMA user_version = {db.execute('PRAGMA user_version').fetchone()[0]}")
        db.execute("COMMIT")
    data.close()
    return True


if __name__ == "__main__":
    sys.exit(not zero(sys.argv[1]))
