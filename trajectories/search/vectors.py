"""The vectors that SQLite keeps, from which Chroma can always be made again."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor

import numpy as np
from numpy.typing import NDArray

from trajectories.project import Project
from trajectories.search import documents
from trajectories.search.database import WAITING, Condition, Index
from trajectories.search.embedding import Embedder, Vector
from trajectories.search.keywords import text_hash
from trajectories.store.log import IN_LIST
from trajectories.store.record import encode

_SCAN_ROWS = 2000
_CENTROID_DOCUMENTS = 16


def _packed(vector: Vector) -> bytes:
    """A byte for each number, which changes a similarity in its third decimal place."""
    return bytes(np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8))


def matrix(rows: Sequence[tuple[int, bytes]]) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(data for _, data in rows), np.int8).reshape(len(rows), -1)


def unpacked(rows: Sequence[tuple[int, bytes]]) -> NDArray[np.float32]:
    units = matrix(rows).astype(np.float32)
    units /= np.sqrt(np.einsum("ij,ij->i", units, units))[:, None]
    return units


def new_epoch(index: Index) -> None:
    """Vectors were taken away, so whatever Chroma holds must go."""
    index.set_state("epoch", os.urandom(8).hex())


def discard(index: Index) -> None:
    index.execute("DELETE FROM vector")
    index.execute("UPDATE document SET vector = ? WHERE vector > ?", WAITING, WAITING)
    new_epoch(index)


def delete_unused(index: Index) -> None:
    used = "SELECT 1 FROM document WHERE vector = vector.n"
    index.execute(f"DELETE FROM vector WHERE NOT EXISTS ({used})")
    new_epoch(index)


def made_by(index: Index, model: Embedder) -> bool:
    return bool(index.state("model") == model.identity)


def adopt(index: Index, model: Embedder) -> None:
    """Start again if the vectors came from another model."""
    if not made_by(index, model):
        with index.transaction():
            if not made_by(index, model):
                discard(index)
                index.set_state("model", model.identity)


def waiting(index: Index) -> int:
    """How many documents have yet to be embedded."""
    return int(index.value("SELECT count(*) FROM document WHERE vector <= ?", WAITING))


def embed_next(
    project: Project, index: Index, model: Embedder, limit: int, pool: Executor | None = None
) -> int:
    """Embed some of the documents that wait, conclusions and the newest first. Returns how many."""
    sql = "SELECT n, key FROM document WHERE vector <= ? ORDER BY vector DESC, n DESC LIMIT ?"
    due = index.rows(sql, WAITING, limit)
    if not due:
        return 0
    epoch = index.state("epoch")
    loaded = documents.load(project, [key for _, key in due], "index")
    hashes: dict[str, int] = {}
    texts: dict[int, str] = {}
    for key, document in loaded.items():
        if text := documents.meaning(document, documents.prose(document)):
            hashes[key] = hash = text_hash(text)
            if not index.value("SELECT n FROM vector WHERE hash = ?", hash):
                texts[hash] = text
    embedded = pool.map(model.embed, texts.values()) if pool else map(model.embed, texts.values())
    made = list(zip(texts, map(_packed, embedded), strict=True))
    with index.transaction():
        # Meanwhile the text may have been forgotten, or the model changed.
        if index.state("epoch") == epoch and made_by(index, model):
            index.execute_many("INSERT OR IGNORE INTO vector VALUES (NULL, ?, ?)", made)
            index.execute_many(
                """UPDATE document SET vector = (SELECT n FROM vector WHERE hash = ?)
                    WHERE n = ? AND key = ?""",
                [(hashes.get(key), n, key) for n, key in due],
            )
    return len(due)


def total(index: Index) -> int:
    return int(index.value("SELECT count(*) FROM vector"))


def of_documents(index: Index, where: Condition, limit: int) -> list[int]:
    sql = f"SELECT vector FROM document WHERE {where.sql} AND vector > {WAITING} LIMIT ?"
    return [n for (n,) in index.rows(sql, *where.parameters, limit)]


def last(index: Index) -> int:
    return int(index.value("SELECT max(n) FROM vector") or 0)


def before_latest(index: Index, count: int) -> int:
    """The number of the vector that comes before the latest `count`, or zero."""
    return int(index.value("SELECT n FROM vector ORDER BY n DESC LIMIT 1 OFFSET ?", count) or 0)


def after(index: Index, n: int, limit: int) -> list[tuple[int, bytes]]:
    return index.rows("SELECT n, data FROM vector WHERE n > ? ORDER BY n LIMIT ?", n, limit)


def similarities(index: Index, query: Vector, numbers: Iterable[int]) -> dict[int, float]:
    rows = index.rows(f"SELECT n, data FROM vector WHERE n {IN_LIST}", encode(sorted(numbers)))
    if not rows:
        return {}
    return dict(zip((n for n, _ in rows), (unpacked(rows) @ query).tolist(), strict=True))


def nearest_among(index: Index, query: Vector, numbers: Iterable[int], limit: int) -> list[int]:
    known = similarities(index, query, numbers)
    return sorted(known, key=known.__getitem__, reverse=True)[:limit]


def centroid_similarities(index: Index, query: Vector, stories: list[int]) -> dict[int, float]:
    """How near each story is as a whole, going by the mean of what was asked and concluded."""
    rows = index.rows(
        f"""SELECT story, data FROM json_each(?) AS wanted
            CROSS JOIN document ON document.n IN (
                SELECT n FROM document WHERE story = wanted.value AND type {IN_LIST}
                AND vector IS NOT NULL LIMIT {_CENTROID_DOCUMENTS})
            CROSS JOIN vector ON vector.n = vector""",
        encode(stories),
        encode([*documents.CONCLUSIONS, "prompt"]),
    )
    if not rows:
        return {}
    numbers = np.array([story for story, _ in rows])
    starts = np.flatnonzero(np.diff(numbers, prepend=-1))
    sums = np.add.reduceat(unpacked(rows), starts)
    nearness = sums @ query / np.linalg.norm(sums, axis=1)
    return dict(zip(numbers[starts].tolist(), nearness.tolist(), strict=True))


def scan(index: Index, query: Vector, start: int, limit: int) -> list[int]:
    """The nearest of the vectors after `start`, by comparing every one."""
    best: list[tuple[float, int]] = []
    while rows := after(index, start, _SCAN_ROWS):
        scores = unpacked(rows) @ query
        best += [(float(scores[at]), rows[at][0]) for at in np.argsort(-scores)[:limit]]
        start = rows[-1][0]
    return [n for _, n in sorted(best, reverse=True)[:limit]]
