"""Weighing the evidence for each document and for the trajectory around it.

Every signal is on a scale that means the same for any question, such as the share of the
question's words that a text has, counted by their rarity. So scores can be summed, and a hint can
be held to a fixed bar.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trajectories.search import documents, vectors
from trajectories.search.candidates import Candidates, Numbers, Scores
from trajectories.search.database import WAITING, Index
from trajectories.search.embedding import Vector
from trajectories.search.query import Query
from trajectories.times import DAY

WEIGHTS = {
    "words": 0.7,
    "adjacent": 1.0,
    "story_adjacent": 1.2,
    "neighbours": 0.9,
    "story_words": 0.65,
    "meaning": 1.75,
    "story_meaning": 1.1,
    "story_centroid": 0.75,
    "conclusion": 0.1,
    "substance": 0.5,
    "focus": 0.04,
    "period": 1.4,
    "recent": 0.02,
}
#: Below this similarity, a text that has none of the question's words is no hit.
_UNRELATED = 0.28
_STEP_SHARE = 0.6
_MENTIONS_BY_CHANCE = 0.3
_FEWEST_PAIRS = 2
_ENOUGH_CHARACTERS = 300
#: How many stories are compared with the question as a whole.
_LEADERS = 30
_YEAR = 365 * DAY


class Ranking(NamedTuple):
    """Each array has a row for each candidate."""

    score: Scores
    signals: dict[str, Scores]
    #: The rows that are hits, best first.
    order: Numbers


def _with_neighbours(found: Candidates, has: Scores) -> Scores:
    """An answer often has only some of the words, and the question before it the others."""
    places, slots = np.unique(found.story * 2**32 + found.place, return_inverse=True)
    here = np.zeros((len(places), has.shape[1]))
    np.maximum.at(here, slots, has)
    around = here.copy()
    touching = (np.diff(places) == 1)[:, None]
    around[1:] = np.maximum(around[1:], here[:-1] * touching)
    around[:-1] = np.maximum(around[:-1], here[1:] * touching)
    return around[slots]


def _in_period(query: Query, ts: Numbers) -> Scores:
    """People misremember dates, and write about things some days after they happen."""
    if query.period is None:
        return np.zeros(len(ts))
    start, end = query.period
    outside = np.maximum(0, np.maximum((start - ts) * 4, ts - end))
    nearness: Scores = np.where(outside > 0, 0.6 * np.exp2(-outside / (7 * DAY)), 1)
    return nearness


def _story_meaning(stories: Numbers, similarity: Scores) -> Scores:
    """The mean of each story's two best similarities, since one alone can be chance."""
    order = np.lexsort((-similarity, stories))
    starts = np.flatnonzero(np.diff(stories[order], prepend=-1))
    sizes = np.diff(starts, append=len(order))
    best = similarity[order]
    means: Scores = (best[starts] + best[starts + (sizes > 1)]) / 2
    return means[stories]


def _by_words(found: Candidates, query: Query, stories: Numbers) -> dict[str, Scores]:
    share = found.rarity / (found.rarity.sum() or 1)
    is_step = np.array([type in documents.STEPS for type in found.types])
    has = np.maximum(found.has_term, found.synonym) * np.where(is_step, _STEP_SHARE, 1)[:, None]
    mentions = np.zeros((stories.max() + 1, len(share)))
    np.add.at(mentions, stories, has)
    mentions = mentions[stories]
    # As in BM25, a long text has words by chance, and repeating one soon stops counting.
    by_chance = _MENTIONS_BY_CHANCE * (1 + found.story_length / found.usual_story_length)
    phrases = np.zeros((stories.max() + 1, len(query.adjacent)))
    np.add.at(phrases, stories, found.has_adjacent)
    pairs = max(len(query.terms) - 1, _FEWEST_PAIRS)
    return {
        "words": has @ share * 4 / (3 + (found.length / found.usual_length).clip(1)),
        "adjacent": found.has_adjacent.sum(axis=1) / pairs,
        "story_adjacent": (phrases / (phrases + 1)).sum(axis=1)[stories] / pairs,
        "neighbours": _with_neighbours(found, has) @ share,
        "story_words": mentions / (mentions + by_chance[:, None]) @ share,
    }


def _similarity(index: Index, found: Candidates, question: Vector) -> Scores:
    known = vectors.similarities(index, question, found.vector[found.vector > WAITING].tolist())
    return np.array([known.get(n, 0) for n in found.vector.tolist()], float).clip(0)


def _total(signals: dict[str, Scores]) -> Scores:
    total: Scores = np.sum([WEIGHTS[name] * values for name, values in signals.items()], axis=0)
    return total


def rank(
    index: Index, found: Candidates, query: Query, question: Vector | None, now: int
) -> Ranking:
    """`question` is the query's vector, if there is a model."""
    _, stories = np.unique(found.story, return_inverse=True)
    is_conclusion = np.array([type in documents.CONCLUSIONS for type in found.types])
    length = np.where(is_conclusion, _ENOUGH_CHARACTERS, found.length)
    signals = _by_words(found, query, stories) | {
        "conclusion": is_conclusion.astype(float),
        # A few words of talk can seem near to any question, and answer none.
        "substance": np.log(length.clip(max=_ENOUGH_CHARACTERS)) / np.log(_ENOUGH_CHARACTERS),
        # The best of many passages is near a question by chance more often than the best of few.
        "focus": -np.log((found.story_length / found.usual_story_length).clip(1 / 8, 8)),
        "period": _in_period(query, found.ts),
        "recent": np.exp2(-(now - found.ts).clip(0) / _YEAR),
    }
    is_hit = np.asarray(found.has_term.any(axis=1)) | bool(query.required) | (not query.terms)
    if question is not None:
        similarity = _similarity(index, found, question)
        is_hit |= similarity >= _UNRELATED
        signals |= {"meaning": similarity, "story_meaning": _story_meaning(stories, similarity)}
        leaders = list(dict.fromkeys(found.story[np.argsort(-_total(signals))].tolist()))[:_LEADERS]
        centroids = vectors.centroid_similarities(index, question, leaders)
        fallback = zip(found.story.tolist(), signals["story_meaning"].tolist(), strict=True)
        signals["story_centroid"] = np.array(
            [centroids.get(story, best / 2) for story, best in fallback]
        ).clip(0)
    score = _total(signals)
    order = np.lexsort((-found.n, -score))
    return Ranking(score, signals, order[is_hit[order]])
