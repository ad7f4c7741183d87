"""From the events of a session to its decisions and dead ends."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec import Struct

from trajectories.model import Event, event_id
from trajectories.story.prose.matters import overlap, terms_of
from trajectories.story.prose.quotes import Quote, quotes_in
from trajectories.story.prose.texts import Text, Turn, texts_in
from trajectories.story.prose.weights import WEIGHTS

THRESHOLD = 0.3
SAME = 0.4
MOST = 7


class Finding(Struct, kw_only=True):
    id: str
    #: choice, cause or dead_end.
    kind: str
    #: One to three quoted sentences.
    text: str
    #: The parts of `text` that say why, and what was not chosen. Either may be empty.
    reason: str = ""
    rejected: str = ""
    files: list[str] = []
    #: The event that it quotes, and all events that its words come from.
    source: str
    sources: list[str]
    #: reply, plan, commit, pull_request, prompt or pick.
    origin: str
    ts: int
    session: str = ""
    agent: str = ""
    #: It rests only on what a person typed or pasted.
    typed: bool = False
    #: The id of the finding or event that overturned it.
    replaced_by: str = ""
    #: From 0 to 1.
    score: float = 0


def _circumstances(text: Text, following: Turn | None) -> set[str]:
    found = {f"in {text.origin}"}
    turn, ts = text.turn, text.event.ts
    if text.origin == "reply":
        if text.event is turn.replies[-1]:
            found.add("ends turn")
        if turn.changes and turn.changes[0].ts <= ts:
            found.add("after change")
        if turn.changes and turn.changes[-1].ts >= ts:
            found.add("before change")
        if not turn.changes:
            found.add("change next turn" if following and following.changes else "no change")
        if len(text.markdown) > 2500:
            found.add("long reply")
    return found


def candidates(texts: list[Text], turns: list[Turn]) -> list[Quote]:
    found = []
    for text in texts:
        following = turns[text.turn.number + 1] if text.turn.number + 1 < len(turns) else None
        circumstances = _circumstances(text, following)
        for quote in quotes_in(text):
            quote.features |= circumstances
            found.append(quote)
    return found


def choose(quotes: list[Quote], weights: Mapping[str, float]) -> list[Quote]:
    for quote in quotes:
        total = weights.get("", 0) + sum(weights.get(name, 0) for name in quote.features)
        quote.score = 1 / (1 + math.exp(-total))
    chosen: list[Quote] = []
    for quote in sorted(quotes, key=lambda each: -each.score):
        if quote.score < THRESHOLD or len(chosen) >= MOST:
            break
        quote.terms = terms_of(quote.text)
        if not any(
            overlap(quote.terms, other.terms) >= SAME
            or any(s in other.sentences for s in quote.sentences)
            for other in chosen
        ):
            chosen.append(quote)
    return chosen


def _finding(quote: Quote) -> Finding:
    event, text = quote.source.event, quote.text
    return Finding(
        id=event_id("derived", event.id, text),
        kind="cause" if quote.features & {"cause", "under cause", "with fix"} else "choice",
        text=text,
        source=event.id,
        sources=[event.id],
        origin=quote.source.origin,
        ts=event.ts,
        session=event.session,
        agent=event.agent,
        typed=quote.source.typed,
        score=round(quote.score, 2),
    )


def read(events: Iterable[Event], weights: Mapping[str, float] = WEIGHTS) -> list[Finding]:
    """`events` and the findings are in order of time."""
    by_session = defaultdict(list)
    for quote in candidates(*texts_in(events)):
        by_session[quote.source.event.session].append(quote)
    chosen = [each for quotes in by_session.values() for each in choose(quotes, weights)]
    return sorted(map(_finding, chosen), key=lambda each: each.ts)
