"""Approaches that were tried and given up, with the reason."""

from __future__ import annotations

from trajectories.story.prose.quotes import Quote

_WHY = frozenset({"because", "but", "effect", "harm", "limit", "so"})
_NOT_AN_APPROACH = frozenset({"lint", "process", "aside", "hedge", "proposal", "introduces"})


def _is_dead_end(quote: Quote) -> bool:
    features = quote.features
    return (
        "given up" in features
        and quote.source.origin not in ("prompt", "pick")
        and not _WHY.isdisjoint(features)
        and _NOT_AN_APPROACH.isdisjoint(features)
        and len(quote.terms) >= 4
    )


def dead_ends_in(quotes: list[Quote]) -> list[Quote]:
    """The best wordings first: those that say "because", then the fuller ones."""
    found = filter(_is_dead_end, quotes)
    return sorted(found, key=lambda each: ("because" not in each.features, -len(each.text)))
