"""Gathering the documents that might answer a question, with the evidence for each.

The work is bounded whatever the size of the record: a common word is followed only through recent
documents and those that have a rarer word too, and only the most promising are looked at.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from trajectories.search.database import WAITING, Condition, Index
from trajectories.search.query import Query
from trajectories.store.log import IN_LIST
from trajectories.store.record import encode

Numbers = NDArray[np.int64]
Scores = NDArray[np.float64]

#: How many matching documents are read, shared between a question's words.
_POSTINGS = 60_000
_FEWEST_POSTINGS = 4000
#: Up to this many conclusions, reading every match of a word is quicker than asking for its newest
#: and then for those that have a rare word too.
_READ_WHOLE_UP_TO = 200_000
#: A small record cannot show that a word is common.
_SMALLEST_SAMPLE = 200
_BY_WORDS = 1200
_FEW = 200
_HALF, _LOW_HALF = 32, 2**32 - 1


@dataclass
class Candidates:
    """Each array has a row for each document."""

    keys: list[str]
    types: list[str]
    n: Numbers
    story: Numbers
    ts: Numbers
    place: Numbers
    length: Numbers
    vector: Numbers
    story_length: Numbers
    #: A column for each of the question's terms, and for each two that are adjacent in it.
    has_term: NDArray[np.bool_]
    has_adjacent: NDArray[np.bool_]
    #: For each term, how much a synonym in the document counts: up to 1, and 0 if it has none.
    synonym: Scores
    #: The inverse document frequency of each term.
    rarity: Scores
    #: The rarity of a word that only one document has.
    top_rarity: float
    #: The average lengths in the whole record.
    usual_length: float
    usual_story_length: float


def _numbers(index: Index, sql: str, *parameters: object) -> Numbers:
    # One string is several times quicker to fetch than a row for each.
    joined = index.value(f"SELECT group_concat(rowid) FROM ({sql})", *parameters)
    return np.fromstring(joined or "", np.int64, sep=",")


def _during(query: Query, where: Condition) -> Condition:
    return where.also("vector IS NOT NULL AND ts >= ? AND ts < ?", *query.period or ())


def _newest(
    index: Index, table: str, expression: str, limit: int, where: Condition | None = None
) -> Numbers:
    """In rising order."""
    joined = " CROSS JOIN document ON n = found.rowid" if where else ""
    where = where or Condition()
    sql = f"""SELECT found.rowid AS rowid FROM {table}(?) AS found{joined}
        WHERE {where.sql} ORDER BY found.rowid DESC LIMIT {limit}"""
    return np.sort(_numbers(index, sql, expression, *where.parameters))


def _union(lists: list[Numbers]) -> Numbers:
    """`np.unique` hashes, which takes several times as long."""
    numbers = np.sort(np.concatenate(lists))
    return numbers[np.diff(numbers, prepend=0) > 0]


def _among(numbers: Numbers, rising: Numbers) -> NDArray[np.bool_]:
    """`np.isin` hashes too. `rising` must not be empty."""
    found: NDArray[np.bool_] = rising.take(rising.searchsorted(numbers), mode="clip") == numbers
    return found


def _estimate(newest: Numbers, most: int, last: int) -> float:
    """How many documents match in all, if at most `most` of the newest were read."""
    return len(newest) if len(newest) < most else most * last / max(last - int(newest[0]), most)


def _whole_lists(index: Index, table: str, expressions: list[str]) -> list[Numbers]:
    """Every match of each, in rising order. No lists at all if the table is too large for that."""
    if table == "word" or index.state("conclusions") > _READ_WHOLE_UP_TO:
        return []
    sql = f"SELECT rowid FROM {table}(?)"
    return [np.sort(_numbers(index, sql, each)) for each in expressions]


def _postings(index: Index, query: Query, where: Condition) -> tuple[list[Numbers], Scores]:
    """The documents that have each term, and how many there are in all."""
    expressions = [f"({' OR '.join(term.forms)})" for term in query.terms]
    newest = partial(_newest, index, query.table)
    most = max(_POSTINGS // max(len(expressions), 4), _FEWEST_POSTINGS)
    whole = _whole_lists(index, query.table, expressions)
    found = [each[-most:] for each in whole] or [newest(each, most) for each in expressions]
    counts = np.array([len(each) for each in found], float)
    rare = [each for each, count in zip(expressions, counts, strict=True) if 0 < count < most]
    common = np.flatnonzero(counts == most)
    if not len(common):
        return found, counts
    last = index.value("SELECT max(n) FROM document") or 0
    # A rare word finds old documents too. Without one, use all words at once, or the filter.
    with_all = [] if rare else [newest(" AND ".join(expressions[at] for at in common), _FEW)]
    scopes = [where, _during(query, where)] if query.period else [where]
    narrowed = [] if rare else [scope for scope in scopes if scope.parameters]
    is_known = whole and rare and not query.required
    with_rare = _union([each for each in whole if len(each) < most]) if is_known else None
    for at in common:
        counts[at] = _estimate(found[at], most, last)
        more = [newest(expressions[at], _FEW, scope) for scope in narrowed]
        if with_rare is not None:
            more.append(whole[at][_among(whole[at], with_rare)][-most:])
        elif anchor := query.required or " OR ".join(rare):
            more.append(newest(f"{expressions[at]} AND ({anchor})", most))
        found[at] = _union([found[at], *with_all, *more])
    return found, counts


def _synonym_postings(index: Index, query: Query) -> tuple[list[Numbers], Scores]:
    """The latest documents that have a synonym of each term, and about how many there are."""
    found, counts = [], []
    last = index.value("SELECT max(n) FROM document") or 0
    for term in query.terms:
        others = " OR ".join(f'"{word}"' for word in term.synonyms)
        having = np.zeros(0, np.int64)
        if others:
            having = _newest(index, query.table, others, _FEWEST_POSTINGS)
        found.append(having)
        counts.append(_estimate(having, _FEWEST_POSTINGS, last))
    return found, np.array(counts)


def _having_phrase(index: Index, table: str, phrase: str, having_both: Numbers) -> Numbers:
    if not len(having_both):
        return having_both
    span = int(having_both.min()), int(having_both.max())
    return np.sort(
        _numbers(index, f"SELECT rowid FROM {table}(?) WHERE rowid BETWEEN ? AND ?", phrase, *span)
    )


def _by_rarity(postings: list[Numbers], rarity: Scores) -> Numbers:
    """Documents by the rarity of the terms that they have, and then the newest first."""
    if not postings:
        return np.zeros(0, np.int64)
    # Sorting two values packed into one number takes a fraction of the time of `np.argsort`.
    pairs = np.sort(np.concatenate([each << _HALF | at for at, each in enumerate(postings)]))
    is_first = np.diff(pairs >> _HALF, prepend=0) > 0
    totals = np.bincount(np.cumsum(is_first) - 1, rarity[pairs & _LOW_HALF])
    # The bits of positive floats are in the same order as the floats.
    ranks = totals.astype(np.float32).view(np.int32).astype(np.int64)
    return np.sort(ranks << _HALF | pairs[is_first] >> _HALF)[::-1] & _LOW_HALF


def _rows(index: Index, where: Condition) -> list[tuple[object, ...]]:
    return index.rows(
        f"""SELECT key, type, n, story, ts, place, length, coalesce(vector, {WAITING}),
                (SELECT length FROM story WHERE story.n = story)
            FROM document WHERE {where.sql}""",
        *where.parameters,
    )


def _columns(numbers: Numbers, postings: list[Numbers]) -> NDArray[np.bool_]:
    """Each list of postings is in rising order."""
    columns = np.zeros((len(numbers), len(postings)), bool)
    for at, having in enumerate(postings):
        if len(having):
            columns[:, at] = _among(numbers, having)
    return columns


def _first_passing(
    index: Index, ranked: Numbers, where: Condition, most: int
) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for start in range(0, len(ranked), most):
        chunk = encode(ranked[start : start + most].tolist())
        rows += _rows(index, where.also(f"n {IN_LIST}", chunk))
        # Under a narrow filter, a few from near the top are enough.
        if len(rows) * (start // most + 1) > most // 2:
            break
    return rows


def _newest_with(index: Index, vector_numbers: list[int], where: Condition) -> Numbers:
    """Equal texts share a vector, and a stock phrase can have thousands of documents."""
    sql = f"""SELECT document.n AS rowid FROM json_each(?) AS near CROSS JOIN document
        ON document.n IN (SELECT n FROM document WHERE vector = near.value AND {where.sql}
                          ORDER BY n DESC LIMIT 5)"""
    return _numbers(index, sql, encode(vector_numbers), *where.parameters)


def gather(
    index: Index, query: Query, where: Condition, near: Callable[[], list[int]]
) -> Candidates | None:
    """`near` lists the vectors nearest the question. It is called after the word look-ups."""
    postings, counts = _postings(index, query, where)
    total, whole = max(index.state("documents"), 1), query.table == "word"
    # A word that the record lacks counts as a rare one that nothing matches.
    sample = max(total if whole else index.state("conclusions"), _SMALLEST_SAMPLE)
    rarity = np.log1p(sample / np.clip(counts, 1, sample))
    with_synonym, synonym_counts = _synonym_postings(index, query)
    # A synonym that is commoner than the word says less.
    synonym_rarity = np.log1p(sample / np.clip(synonym_counts, 1, sample)).clip(max=rarity)
    ranked = _by_rarity(postings + with_synonym, np.append(rarity, synonym_rarity / 2))
    others = _newest_with(index, near(), where)
    if query.period:
        during = _during(query, where)
        sql = f"SELECT n AS rowid FROM document WHERE {during.sql} ORDER BY ts DESC LIMIT {_FEW}"
        others = np.append(others, _numbers(index, sql, *during.parameters))
    if query.required:
        allowed = _numbers(index, f"SELECT rowid FROM {query.table}(?)", query.required)
        ranked = np.append(ranked[np.isin(ranked, allowed)], np.setdiff1d(allowed, ranked)[::-1])
        others = others[np.isin(others, allowed)]
    rows = _first_passing(index, ranked, where, _BY_WORDS if whole else _FEW)
    if query.period and len(ranked) > _BY_WORDS:
        rows += _first_passing(index, ranked[: _BY_WORDS * 10], during, _BY_WORDS)
    rows += _rows(index, Condition().also(f"n {IN_LIST}", encode(others.tolist())))
    if not rows:
        return None
    keys, types, *figures = zip(*dict.fromkeys(rows), strict=True)
    n, story, ts, place, length, vector, story_length = np.array(figures, np.int64)
    has_term = _columns(n, postings)
    adjacent = [
        _having_phrase(index, query.table, phrase, n[has_term[:, first] & has_term[:, second]])
        for phrase, first, second in query.adjacent
    ]
    all_length = max(index.state("length"), 1)
    return Candidates(
        *(list(keys), list(types), n, story, ts, place, length, vector, story_length),
        has_term=has_term,
        has_adjacent=_columns(n, adjacent),
        synonym=_columns(n, with_synonym) * (synonym_rarity / rarity),
        rarity=rarity,
        top_rarity=float(np.log1p(sample)),
        usual_length=all_length / total,
        usual_story_length=all_length / index.value("SELECT max(n) FROM story"),
    )
