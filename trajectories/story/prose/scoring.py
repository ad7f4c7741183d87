"""The table of weighted cues, applied to the features of a sentence or a quote."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from itertools import repeat
from operator import mul

from trajectories.story.prose.matters import overlap
from trajectories.story.prose.quotes import Quote

#: The overlaps of terms up to which two quotes are different matters, and from which they are one.
_UNRELATED, _SAME = 0.2, 0.85
#: For each question that is asked of a quote, what each feature adds to the log-odds of a yes.
Weights = Mapping[str, Mapping[str, float]]


def log_odds(
    weights: Mapping[str, float], features: Iterable[str], measures: Mapping[str, float]
) -> float:
    """`fsum` gives the same total in whatever order a set yields its features."""
    sized = map(mul, map(weights.get, measures, repeat(0)), measures.values())
    return math.fsum((weights.get("base", 0), *map(weights.get, features, repeat(0)), *sized))


def likelihood(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


def rate(quotes: list[Quote], question: str, weights: Weights) -> None:
    """Give each its score for the question, and the chance that it no longer holds."""
    for quote in quotes:
        quote.score = chance(quote, weights[question])
        quote.risk = chance(quote, weights["outdated"])


def chance(quote: Quote, weights: Mapping[str, float]) -> float:
    return likelihood(log_odds(weights, quote.features, quote.measures))


def without_repeats(values: dict[Quote, float], least: float, most: int) -> list[Quote]:
    """The best first. One loses value by how much it overlaps with each that is taken before it."""
    chosen: list[Quote] = []
    values = {quote: value for quote, value in values.items() if value >= least}
    while values and len(chosen) < most:
        chosen.append(best := max(values, key=values.__getitem__))
        lowered = ((each, value * _novelty(each, best)) for each, value in values.items())
        values = {quote: value for quote, value in lowered if value >= least}
    return chosen


def _novelty(quote: Quote, told: Quote) -> float:
    if quote.repeats(told):
        return 0
    return min(1, (_SAME - overlap(quote.terms, told.terms)) / (_SAME - _UNRELATED))
