"""Which quotes can be decisions at all, and how likely each is to be one that matters."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping

from trajectories.story.prose import picks
from trajectories.story.prose.quotes import REASONS, Quote, quotes_in
from trajectories.story.prose.texts import Text

_EXPLAINS = REASONS | {"cause", "effect", "harm", "choice", "limit", "but", "default", "should"}
_NEVER = frozenset({"under open", "under checks", "aside", "given up"})
_TENTATIVE = frozenset({"hedge", "proposal"})
_AGREES = re.compile(
    r"(?i)\W*(?:y(?:es|ea|eah|ep|up)?|ok(?:ay)?|sure|agreed|go ahead|do (?:it|that)|sounds good"
    r"|please do|let'?s do|proceed|go for it|makes sense)\b(?![^.!]{0,30}\b(?:but|not|instead)\b)"
)
#: A person's own instruction. Pasted logs and review comments do not begin like this.
_INSTRUCTS = re.compile(
    r"(?i)(?:(?:ok(?:ay)?|no|actually|please|just|wait|hm+|yes|(?:scrap|scratch|forget) that)\W+)*"
    r"(?:let'?s|we(?:'ll| will| should| must| decided|'re going)|i(?:'d rather| prefer| decided)"
    r"|use|keep|go with|switch|stick|don'?t|do not|never|always|drop|store|make)\b"
)
_LONGEST_INSTRUCTION = 500


def _circumstances(text: Text) -> set[str]:
    found = {f"in {text.origin}"}
    turn, ts = text.turn, text.event.ts
    if text.origin == "reply":
        if text.event is turn.replies[-1]:
            found.add("ends turn")
        if not turn.changes:
            found.add("no change")
        elif turn.changes[-1].ts >= ts:
            found.add("before change")
        if len(text.markdown) > 2500:
            found.add("long reply")
    return found


def _is_instruction(text: str) -> bool:
    return len(text) <= _LONGEST_INSTRUCTION and "?" not in text and bool(_INSTRUCTS.match(text))


def _decides(quote: Quote) -> bool:
    """Whether it states a choice with its reason, or the cause of a fault."""
    features, origin = quote.features, quote.source.origin
    if origin == "pick":
        return True
    if not _NEVER.isdisjoint(features):
        return False
    if origin == "prompt":
        return not features.isdisjoint(("because", "instead", "so"))
    if origin != "commit" and not _TENTATIVE.isdisjoint(features):
        return False
    if not _EXPLAINS.isdisjoint(features):
        return True
    return "action" in features and (origin != "reply" or len(quote.sentences) > 1)


def quotes_of(text: Text) -> list[Quote]:
    """All quotes of a text that may be read, with the circumstances in which it was written."""
    if text.origin == "prompt" and not _is_instruction(text.markdown):
        return []
    quotes = picks.quotes_in(text) if text.origin == "pick" else quotes_in(text)
    circumstances = _circumstances(text) if quotes else set()
    for quote in quotes:
        quote.features |= circumstances
    return quotes


def add_echoes(quote: Quote, texts: list[Text]) -> None:
    """What matters is said more than once: in a plan, in the summary, in the commit."""
    terms, ts = quote.terms, quote.source.event.ts
    enough = max(4, len(terms) / 2)
    for other in texts:
        if other is not quote.source and len(terms & other.terms) >= enough:
            quote.features.add("echo")
            if other.origin in ("commit", "pull_request"):
                quote.features.add("echo in commit")
            if other.event.ts > ts and other.turn.changes and other.origin != "prompt":
                quote.features.add("echo with change")
    if len(terms) >= 20:
        quote.features.add("many terms")


def was_taken_up(quote: Quote) -> bool:
    """What an agent says without changing anything is a proposal, until work follows from it."""
    if "no change" not in quote.features or "echo with change" in quote.features:
        return True
    if "choice" in quote.features and "me" in quote.features:
        return True
    after = quote.source.turn.following
    agreed = after and after.changes and after.prompt and _AGREES.match(after.prompt.content[:200])
    return bool(agreed) and quote.features.isdisjoint(("long reply", "listed"))


def candidates(quotes: list[Quote]) -> list[Quote]:
    found = list(filter(_decides, quotes))
    if len(found) < 40:
        for quote in found:
            quote.features.add("one of few")
    return found


def rate(quote: Quote, weights: Mapping[str, float]) -> float:
    total = sum(weights.get(name, 0) for name in ("", *quote.features))
    quote.score = 1 / (1 + math.exp(-total))
    return quote.score
