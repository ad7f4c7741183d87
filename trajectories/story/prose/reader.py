"""From the events of a session to its decisions and dead ends."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from msgspec import Struct

from trajectories.model import Event, event_id
from trajectories.story.prose import parts, reversals, scoring
from trajectories.story.prose.dead_ends import dead_ends_in
from trajectories.story.prose.matters import SAME, overlap, terms_of
from trajectories.story.prose.quotes import Quote
from trajectories.story.prose.reversals import Reversal
from trajectories.story.prose.texts import Text, reads, texts_in
from trajectories.story.prose.weights import WEIGHTS

#: The lowest score of a decision that can be searched for and asked about, and of a clear one,
#: which is also shown unasked. Lower, more are found and fewer of them are worth reading.
THRESHOLD, CLEAR = 0.3, 0.6
#: For each session: quotes that are compared with its other texts, decisions, and dead ends.
_SHORTLIST, _MOST, _MOST_DEAD_ENDS = 80, 8, 3
#: The overlap from which two texts of a turn repeat each other, and a later turn reworks a matter.
_SAME_TURN, _REWORKED = 0.35, 0.5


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
    #: It is likely enough to matter that a page or a brief may spend a line on it.
    clear: bool = True


def _same_matter(one: Quote, other: Quote) -> bool:
    if any(each.text in other.text for each in one.sentences):
        return True
    close = one.source.turn is other.source.turn and one.source is not other.source
    return overlap(one.terms, other.terms) >= (_SAME_TURN if close else SAME)


def _likely(quotes: list[Quote], texts: list[Text], weights: Mapping[str, float]) -> list[Quote]:
    """Those of one session that are likely enough to be decisions, best first."""
    rate = partial(scoring.rate, weights=weights)
    best = heapq.nlargest(_SHORTLIST, scoring.candidates(quotes), key=rate)
    best = sorted(scoring.in_context(best, texts), key=rate, reverse=True)
    return [quote for quote in best if quote.score >= THRESHOLD or quote.is_plain]


def _one_for_each_matter(quotes: Iterable[Quote], most: int, told: list[Quote]) -> list[Quote]:
    """The first `most` that repeat neither each other nor what is `told` already."""
    chosen: list[Quote] = []
    for quote in quotes:
        if not any(_same_matter(quote, other) for other in (*chosen, *told)):
            chosen.append(quote)
            if len(chosen) == most:
                break
    return chosen


def _latest(quotes: list[Quote]) -> Iterator[Quote]:
    """Of a matter that was worked on again, only the later words are sure to hold."""
    acted = [each for each in quotes if "action" in each.features and each.source.turn.paths]
    for quote in quotes:
        turn = quote.source.turn
        again = (each for each in acted if each.source.turn.number > turn.number)
        said = [quote.terms, *(each.terms for each in quote.sentences if "action" in each.cues)]
        if not any(overlap(terms, each.terms) >= _REWORKED for each in again for terms in said):
            yield quote


def _finding(quote: Quote, kind: str, changed: list[str]) -> Finding:
    event = quote.source.event
    return Finding(
        id=event_id("derived", event.id, quote.text),
        kind=kind or ("cause" if parts.is_cause(quote) else "choice"),
        text=quote.text,
        reason=parts.reason(quote),
        rejected=parts.rejected(quote),
        files=parts.files(quote, changed),
        source=event.id,
        sources=[event.id],
        origin=quote.source.origin,
        ts=event.ts,
        session=event.session,
        agent=event.agent,
        typed=quote.source.typed,
        clear=bool(kind) or quote.score >= CLEAR or quote.is_plain,
    )


def _grouped(texts: list[Text]) -> Iterable[list[Text]]:
    by_session = defaultdict(list)
    for text in texts:
        by_session[text.event.session].append(text)
    return by_session.values()


def _successor(old: Quote, reversal: Reversal | Event, standing: list[Quote]) -> Quote | None:
    """The decision made in its place. A wrong one would be a false statement, so this is strict."""
    if not isinstance(reversal, Reversal) or parts.is_cause(old):
        return None
    cause = reversal.source
    if not reversals.is_latest_work(old.source.turn, cause.turn):
        return None
    adopted = reversals.adopted_by(old)
    on_request = cause.origin == "prompt" and reversal.kind in ("scraps", "corrects", "gives_up")
    for new in standing:
        if new.source.turn is cause.turn and new.source.event.ts >= cause.event.ts:
            rejected = terms_of(parts.rejected(new))
            names_old = len(rejected) > 1 and rejected <= adopted
            if names_old or (on_request and overlap(new.terms, adopted) >= _SAME_TURN):
                return new
    return None


def read(events: Iterable[Event], weights: Mapping[str, float] = WEIGHTS) -> list[Finding]:
    """`events` and the findings are in order of time. They may be of several sessions."""
    events = list(filter(reads, events))
    texts, turns = texts_in(events)
    quotes = {text: scoring.quotes_of(text) for text in texts}
    history = reversals.History(quotes, turns)
    stated = [each for each in events if each.type == "decision" and "derived" not in each.raw]
    stated_terms = [terms_of(f"{each.content} {each.raw.get('reasoning', '')}") for each in stated]
    dead_ends: list[Quote] = []
    standing: list[Quote] = []
    overturned: dict[Quote, Reversal | Event] = {}
    for session in _grouped(texts):
        own = [quote for text in session for quote in quotes[text]]
        dead_ends += _one_for_each_matter(dead_ends_in(own), _MOST_DEAD_ENDS, dead_ends)
        likely = [
            quote
            for quote in _likely(own, session, weights)
            if all(overlap(quote.terms, terms) < SAME for terms in stated_terms)
        ]
        overturned |= history.overturned(likely)
        stands = _latest([quote for quote in likely if quote not in overturned])
        standing += _one_for_each_matter(stands, _MOST, [*standing, *dead_ends])
    changed = list(dict.fromkeys(p for turn in turns for p in turn.paths))
    found = {quote: _finding(quote, "", changed) for quote in standing}
    replaced: dict[Quote, Quote] = {}
    for old, reversal in overturned.items():
        if new := _successor(old, reversal, standing):
            replaced.setdefault(new, old)
    for new, old in replaced.items():
        found[old] = _finding(old, "", changed)
        found[old].replaced_by = found[new].id
    found |= {quote: _finding(quote, "dead_end", changed) for quote in dead_ends}
    return sorted(found.values(), key=lambda each: each.ts)
