"""From the events of a session to its decisions and dead ends."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from trajectories.model import Event, event_id
from trajectories.story.prose import parts, reversals, scoring
from trajectories.story.prose.candidates import ONLY_TALK, candidates, statements_of
from trajectories.story.prose.dead_ends import dead_ends_in
from trajectories.story.prose.edits import Edits
from trajectories.story.prose.matters import SAME, overlap, terms_of
from trajectories.story.prose.quotes import REASONS, Quote
from trajectories.story.prose.reversals import Reversal
from trajectories.story.prose.scoring import Weights
from trajectories.story.prose.sentences import Sentence
from trajectories.story.prose.session import Session
from trajectories.story.prose.texts import Text, changes_of, reads, texts_in
from trajectories.story.prose.weights import WEIGHTS

#: The lowest value of a decision that can be searched for and asked about. Lower, more are found
#: and fewer of them are worth reading.
THRESHOLD = 0.2
#: How well a decision must read to be shown unasked.
CLEAR = 0.56
#: From this chance of being out of date, one is left out; is not shown unasked; and is left out
#: if anything contradicts it.
_RISK, _CLEAR_RISK, _DOUBTED_RISK = 0.22, 0.18, 0.1
#: What a quote that reads well gains on one that says more.
_CLEAR_GAIN = 1.2
#: The least score of one that is stated outright.
_PLAIN = 0.45
_MOST = 10
#: The overlap from which a session only tells again what an earlier one decided.
_RETOLD = 0.65
#: Up to here, a session has only about four sentences that choose or explain.
_FEW_RIVALS = 0.7
#: The overlap from which a request and a decision of its turn are about one matter.
_SAME_TURN = 0.35
_NOT_CLEAR = frozenset(
    {ONLY_TALK, "only prose changed", "no reason", "joins items", "joins choices", "joins texts"}
    | {"hedge", "proposal", "you", "dialogue", "starts with update"}
)
_NOT_PLAIN = frozenset(
    {"tests", "docs", "lint", "process", "paperwork", "you", "skips", "joins texts", "joins items"}
)


class Finding(Struct, kw_only=True):
    id: str
    #: choice or dead_end.
    kind: str
    #: One to three quoted sentences.
    text: str
    #: The part of `text` that says what was not chosen, if any does.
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


def _is_plain(quote: Quote) -> bool:
    """Whether it says outright what was done and why, which needs no further sign."""
    features = quote.features
    if quote.source.origin == "pick":
        acted_on = any(each.changes for each in quote.source.turn.and_following(1))
        return acted_on and features.isdisjoint(("lint", "process"))
    acts = "action" in features or "choice" in features
    is_fixed = features >= {"cause", "with fix"} or features >= {"because", "instead"}
    # In a long session, much is decided in passing that is no matter.
    is_alone = quote.measures["rivals"] < _FEW_RIVALS and "`" not in quote.text
    why = is_fixed or (is_alone and not REASONS.isdisjoint(features))
    return acts and why and _NOT_PLAIN.isdisjoint(features)


def _is_clear(quote: Quote, weights: Weights) -> bool:
    """Whether it reads well enough, and is sure enough, to be shown unasked."""
    features = quote.features
    if not _NOT_CLEAR.isdisjoint(features) or features.isdisjoint(("action", "choice")):
        return False
    if _is_plain(quote):
        return True
    # A plan may not have been followed.
    is_done = "in plan" not in features or "reported" in features or not quote.source.turn.replies
    is_aside = "intent" in features or "opens with tests" in features
    if is_aside or not is_done or quote.risk >= _CLEAR_RISK:
        return False
    return scoring.chance(quote, weights["worth"]) >= CLEAR


def _likely(quotes: list[Quote], weights: Weights) -> dict[Quote, bool]:
    """Those that may be good enough, best first, each with whether it is clear."""
    scoring.rate(quotes, "decision", weights)
    for quote in filter(_is_plain, quotes):
        quote.score = max(quote.score, _PLAIN)
    likely = (each for each in quotes if each.score * _CLEAR_GAIN >= THRESHOLD)
    return {each: _is_clear(each, weights) for each in sorted(likely, key=lambda e: -e.score)}


def _is_outdated(quote: Quote) -> bool:
    """What was stated outright does not lapse merely because work in its files went on."""
    is_undone = "removed later" in quote.features or quote.measures["terms only in undone code"] > 0
    return quote.risk >= _RISK and (is_undone or not _is_plain(quote))


def _is_overturned(quote: Quote, cause: Reversal | Event) -> bool:
    return quote.risk >= _DOUBTED_RISK or reversals.is_certain(quote, cause) or _is_plain(quote)


def _finding(quote: Quote, kind: str, changed: list[str], *, clear: bool = True) -> Finding:
    event = quote.source.event
    return Finding(
        id=event_id("derived", event.id, quote.text),
        kind=kind,
        text=quote.text,
        rejected=parts.rejected(quote),
        files=parts.files(quote, changed),
        source=event.id,
        sources=list(dict.fromkeys(each.event.id for each in quote.sources)),
        origin=quote.source.origin,
        ts=event.ts,
        session=event.session,
        agent=event.agent,
        typed=any(each.typed for each in quote.sources),
        clear=clear,
    )


def _grouped(texts: list[Text]) -> Iterable[list[Text]]:
    by_session = defaultdict(list)
    for text in texts:
        by_session[text.event.session].append(text)
    return by_session.values()


def _only_chooses(quote: Quote) -> bool:
    features = quote.features
    return features.isdisjoint(("cause", "under cause", "with fix", "joins texts")) and (
        "opens with action" in features or quote.source.typed
    )


def _successor(old: Quote, reversal: Reversal | Event, standing: list[Quote]) -> Quote | None:
    """The decision made in its place. A wrong one would be a false statement, so this is strict."""
    if not isinstance(reversal, Reversal) or not _only_chooses(old):
        return None
    cause = reversal.source
    if not reversals.is_latest_work(old.source.turn, cause.turn):
        return None
    adopted = reversals.adopted_by(old)
    on_request = cause.origin == "prompt" and reversal.kind in ("scraps", "corrects", "gives_up")
    for new in standing:
        is_after = new.source.turn is cause.turn and new.source.event.ts >= cause.event.ts
        if is_after and _only_chooses(new):
            rejected = terms_of(parts.rejected(new))
            names_old = len(rejected) > 1 and rejected <= adopted
            if names_old or (on_request and overlap(new.terms, adopted) >= _SAME_TURN):
                return new
    return None


def read(events: Iterable[Event], weights: Weights = WEIGHTS) -> list[Finding]:
    """`events` and the findings are in order of time. They may be of several sessions."""
    events = list(filter(reads, events))
    texts, turns = texts_in(events)
    statements = {text: statements_of(text) for text in texts}
    history, edits = reversals.History(statements, turns), Edits(changes_of(turns))
    stated = [each for each in events if each.type == "decision" and "derived" not in each.raw]
    stated_terms = [terms_of(f"{each.content} {each.raw.get('reasoning', '')}") for each in stated]
    dead_ends: list[Quote] = []
    standing: list[Quote] = []
    clear: dict[Quote, bool] = {}
    overturned: dict[Quote, Reversal | Event] = {}
    for own in _grouped(texts):
        session, said = Session(own, edits), [each for text in own for each in statements[text]]
        dead_ends += dead_ends_in(session, said, dead_ends)
        told = [*stated_terms, *(each.terms for each in dead_ends)]
        likely = {
            quote: is_clear
            for quote, is_clear in _likely(candidates(session, said, weights), weights).items()
            if all(overlap(quote.terms, terms) < SAME for terms in told)
            and all(overlap(quote.terms, each.terms) < _RETOLD for each in standing)
        }
        doubted = history.overturned(list(likely))
        overturned |= {
            each: cause for each, cause in doubted.items() if _is_overturned(each, cause)
        }
        clear |= {each: is_clear and each not in doubted for each, is_clear in likely.items()}
        values = {
            each: each.score * (_CLEAR_GAIN if clear[each] else 1)
            for each in likely
            if each not in overturned and not _is_outdated(each)
        }
        standing += scoring.without_repeats(values, THRESHOLD, _MOST)
    changed = list(dict.fromkeys(p for turn in turns for p in turn.paths))
    found = {each: _finding(each, "choice", changed, clear=clear[each]) for each in standing}
    replaced: dict[Quote, Quote] = {}
    for old, reversal in overturned.items():
        if old.score >= THRESHOLD and (new := _successor(old, reversal, standing)):
            replaced.setdefault(new, old)
    for new, old in replaced.items():
        found[old] = _finding(old, "choice", changed, clear=_is_clear(old, weights))
        found[old].replaced_by = found[new].id
    found |= {quote: _finding(quote, "dead_end", changed) for quote in dead_ends}
    order: dict[Sentence, int] = {
        each: at for at, each in enumerate(s for own in statements.values() for s in own)
    }
    return [found[each] for each in sorted(found, key=lambda each: order[each.sentences[-1]])]
