"""Zeroing the unused parts of a database's pages. Run as a program, with the database's path.

`secure_delete` zeroes a deleted row, but not the copies that SQLite left behind when it moved the
row between pages. `VACUUM` would, but rewrites the whole file. SQLite never reads these bytes:
https://www.sqlite.org/fileformat2.html#b_tree_pages

With `--deleted` it also zeroes what was deleted without `secure_delete`, as by release 0.1.0.

It is a process of its own because closing a file drops all of a process's locks on it.
"""

import mmap
import os
import sqlite3
import struct
import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import chain

#: By a page's first byte. That of any other kind of page is 0 in a file below 128 GiB.
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
_TWO_SHORTS, _TWO_LONGS = struct.Struct(">HH"), struct.Struct(">II")
_FREE_LIST_FIELD = 32
_TRIES = 5

#: The start and the end of each stretch, as offsets in the file.
_Spans = Iterator[tuple[int, int]]


def _in_tree_pages(data: mmap.mmap, size: int) -> _Spans:
    """The gap in the middle of each, and the free blocks among its cells."""
    for page in range(size, len(data), size):
        if header := _HEADER_BYTES.get(data[page]):
            cells, content = _TWO_SHORTS.unpack_from(data, page + 3)
            yield page + header + 2 * cells, page + min(content or size, size)
            block, end = _TWO_SHORTS.unpack_from(data, page + 1)[0], content
            while 0 < end <= block <= size - 4:
                following, length = _TWO_SHORTS.unpack_from(data, page + block)
                end = min(block + max(length, 4), size)
                yield page + block + 4, page + end
                block = following


def _free_pages(data: mmap.mmap, size: int) -> _Spans:
    trunk, left = _TWO_LONGS.unpack_from(data, _FREE_LIST_FIELD)
    while trunk and left > 0:
        page = (trunk - 1) * size
        trunk, count = _TWO_LONGS.unpack_from(data, page)
        yield page + 8 + 4 * count, page + size
        for leaf in struct.unpack_from(f">{count}I", data, page + 8):
            yield (leaf - 1) * size, leaf * size
        left -= 1 + count


def _outside_tree_pages(db: sqlite3.Connection, data: mmap.mmap, size: int) -> _Spans:
    """Free pages, and the ends of overflow pages.

    It fails where SQLite was built without `dbstat`, and the caller then uses `VACUUM`.
    """
    unused = dict(db.execute("SELECT pageno, unused * (pagetype = 'overflow') FROM dbstat"))
    free = list(_free_pages(data, size))
    if any(end // size in unused for _, end in free):
        raise sqlite3.DatabaseError("a page that is in use is listed as free")
    return chain(free, ((number * size - spare, number * size) for number, spare in unused.items()))


def _zero_spans(data: mmap.mmap, size: int, spans: _Spans) -> None:
    zeros = bytes(size)
    for start, end in spans:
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


def zero(path: str, *, deleted: bool) -> bool:
    """False if another program's reading or writing prevents it."""
    with (
        open(path, "r+b") as file,
        closing(sqlite3.connect(path, timeout=10, isolation_level=None)) as db,
    ):
        if not _lock_with_empty_journal(db, path):
            return False
        # It is closed after the database, for the sake of the locks.
        data = mmap.mmap(file.fileno(), 0)
        size = db.execute("PRAGMA page_size").fetchone()[0]
        spans = _in_tree_pages(data, size)
        if deleted:
            spans = chain(_outside_tree_pages(db, data, size), spans)
        _zero_spans(data, size, spans)
        # Any commit makes other connections drop their cached pages, which they could write back.
        db.execute(f"PRAGMA user_version = {db.execute('PRAGMA user_version').fetchone()[0]}")
        db.execute("COMMIT")
    data.close()
    return True


if __name__ == "__main__":
    sys.exit(not zero(sys.argv[1], deleted="--deleted" in sys.argv[2:]))
