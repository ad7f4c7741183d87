"""Approaches that were tried and given up, with the reason."""

from __future__ import annotations

from trajectories.story.prose.matters import same_matter
from trajectories.story.prose.quotes import Quote, runs_to
from trajectories.story.prose.session import Session
from trajectories.story.prose.statements import Statement

_MOST = 3
_WHY = frozenset({"because", "but", "effect", "harm", "limit", "so"})
_NOT_AN_APPROACH = frozenset({"lint", "process", "aside", "hedge", "proposal", "introduces"})
_NOT_AN_APPROACH |= {"intent", "earlier", "dialogue", "spans"}


def _is_dead_end(quote: Quote) -> bool:
    features = quote.features
    return (
        "given up" in features
        and quote.source.origin not in ("prompt", "pick")
        and (not _WHY.isdisjoint(features) or features >= {"bracket", "negation", "design"})
        and _NOT_AN_APPROACH.isdisjoint(features)
        and len(quote.terms) >= 4
    )


def dead_ends_in(session: Session, statements: list[Statement], told: list[Quote]) -> list[Quote]:
    """One for each matter that is not `told` already, in the words that best say why."""
    near = (
        e for e in statements if "given up" in e.cues | (e.previous.cues if e.previous else e.cues)
    )
    found = filter(_is_dead_end, (session.quote(run) for each in near for run in runs_to(each)))
    chosen: list[Quote] = []
    for quote in sorted(found, key=lambda each: ("because" not in each.features, len(each.text))):
        if not any(same_matter(quote.text, each.text) for each in (*told, *chosen)):
            chosen.append(quote)
    return chosen[:_MOST]
