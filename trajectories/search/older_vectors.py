"""Searching the vectors that are too old for an embedded Chroma to hold.

Memory keeps only the sign of each of their numbers, which is 48 bytes a vector with the default
model. Those that share the most signs with a question are then compared with it in full.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from trajectories.search import vectors
from trajectories.search.database import Index
from trajectories.search.embedding import Vector

_READ_AT_ONCE = 2000
_COMPARED = 1000

#: The vectors' numbers, and their signs.
_Table = tuple[NDArray[np.int64], NDArray[np.uint64]]
#: For the project that was searched last. Within an epoch no vector changes.
_loaded: dict[tuple[str, int], _Table] = {}


def _signs(positive: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """A column of bits for each row."""
    padded = np.pad(positive, [(0, 0), (0, -positive.shape[1] % 64)])
    return np.packbits(padded, axis=1).view(np.uint64).T.copy()


def _read(index: Index, through: int) -> _Table:
    numbers, signs, start = [], [], 0
    while start < through and (rows := vectors.after(index, start, _READ_AT_ONCE)):
        numbers.append(np.array([n for n, _ in rows], np.int64))
        signs.append(_signs(vectors.matrix(rows) > 0))
        start = rows[-1][0]
    return np.concatenate(numbers), np.concatenate(signs, axis=1)


def nearest(index: Index, query: Vector, through: int, limit: int) -> list[int]:
    """Nearly always the nearest of the vectors up to number `through`."""
    key = index.state("epoch"), through
    if (table := _loaded.get(key)) is None:
        _loaded.clear()
        table = _loaded[key] = _read(index, through)
    numbers, signs = table
    differing = np.zeros(len(numbers), np.int32)
    for theirs, ours in zip(signs, _signs(query[None] > 0), strict=True):
        differing += np.bitwise_count(theirs ^ ours)
    likely = np.argpartition(differing, min(_COMPARED, len(numbers) - 1))[:_COMPARED]
    return vectors.nearest_among(index, query, numbers[likely].tolist(), limit)
