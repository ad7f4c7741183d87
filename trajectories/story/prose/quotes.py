"""One to three sentences of a text that make sense together, and what kind of wording they have."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from trajectories.patterns import regex
from trajectories.story.prose.matters import overlap
from trajectories.story.prose.sentences import Sentence
from trajectories.story.prose.statements import Statement
from trajectories.story.prose.texts import Text

MOST_SENTENCES = 3
LONGEST = 598
_SHORT = 130
REASONS = frozenset({"because", "so", "purpose", "instead", "trade_off", "unneeded"})
PROBLEMS = frozenset({"cause", "effect", "harm", "before", "limit"})
_EXPLAINS = REASONS | PROBLEMS | {"choice", "but", "default", "should", "change", "negation"}
_OFF_TOPIC = frozenset({"tests", "docs", "process", "lint", "passing", "me", "paperwork"})
_OFF_TOPIC |= {"pronoun", "earlier", "evidence", "dialogue"}
_SETTLES = frozenset({"cause", "effect", "choice", "under cause", "under choice"})
_MARKS = {"→": "arrow", " (": "bracket", " — ": "dash", " - ": "dash", ' "': "quotes"}
_NUMBER = regex(r" \d")
_FORM = "starts with "

Run = tuple[Statement, ...]


class Quote(Struct, eq=False):
    source: Text
    sentences: Sequence[Sentence]
    #: Names of cues and of facts about where it stands. `weights` has a weight for each.
    features: set[str]
    #: Features that have a size.
    measures: dict[str, float] = {}
    #: How likely it is to be what is looked for, and to be no longer true.
    score: float = 0
    risk: float = 0
    text: str = ""
    terms: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        self.text = " ".join([each.text for each in self.sentences])
        self.terms = frozenset().union(*[each.terms for each in self.sentences])

    @property
    def sources(self) -> list[Text]:
        """A cause may be quoted from an earlier text than its fix, which is from `source`."""
        return [each.source for each in self.sentences if isinstance(each, Statement)]

    def repeats(self, other: Quote) -> bool:
        """Whether they share a sentence, which one may have as an item of a list."""
        pairs = ((self, other), (other, self))
        return any(each.text[:-1] in b.text for a, b in pairs for each in a.sentences)


def _is_remedy(statement: Statement) -> bool:
    """Whether it is announced as the answer to what came before."""
    headed = "opens" in statement.place and "under fix" in statement.place
    return headed or "starts with remedy" in statement.cues


def reads_on(run: Run, later: Statement) -> bool:
    """Whether a later sentence of the text is still about their matter."""
    last, block = run[-1], later.block
    is_next = later.previous is last
    if "with list" in last.cues and block.lead_in == last.block.text:
        return False
    # After a list, "this" means all of it.
    if later.refers_back and last.block.listed and block is not last.block:
        return False
    if last.introduces and "action" not in last.cues and (block.after_gap or not is_next):
        return False
    shared = max(len(each.terms & later.terms) for each in run)
    if block is last.block:
        return is_next or shared > 0
    is_headed = "heading" in run[0].place and run[0].block.heading == block.heading
    if _is_remedy(later):
        is_cause = any("cause" in each.cues or "under cause" in each.place for each in run)
        return shared > (0 if is_cause else 1) or (is_cause and is_next)
    if block.listed and block.lead_in != last.block.text and last.block.listed:
        # Items of a list are different matters, unless they say much the same.
        return shared > (0 if is_headed else 1) and later.cues.isdisjoint(
            ("starts with file", "file label")
        )
    if is_next and not last.block.listed:
        return shared > 0 or (later.refers_back and not block.after_gap)
    return shared > (0 if block.heading == last.block.heading else 1)


def runs_to(last: Statement) -> Iterator[Run]:
    """The runs of sentences that end in it, and start with one that needs none before it."""
    run: Run = (last,)
    while True:
        first = run[0]
        if not first.refers_back:
            yield run
        if len(run) == MOST_SENTENCES or not first.previous:
            return
        if not reads_on((first.previous,), first):
            return
        run = (first.previous, *run)


def _wording(run: Run, cues: set[str]) -> set[str]:
    """How its sentences divide the work of saying what was done and why."""
    acts = [each for each in run if "action" in each.cues]
    has_reason, has_problem = not REASONS.isdisjoint(cues), not PROBLEMS.isdisjoint(cues)
    first, last, several = run[0], run[-1], len(run) > 1
    facts = {
        "action with reason": acts and has_reason,
        "reason in action": any(not REASONS.isdisjoint(each.cues) for each in acts),
        "action with problem": acts and has_problem,
        "opens with action": "action" in first.cues,
        "ends in action": several and "action" in last.cues and "action" not in first.cues,
        "ends in reason": several and acts and last.refers_back and REASONS & last.cues,
        "only actions": len(acts) == len(run) and not has_reason,
        "several actions": len(acts) > 1,
        "no reason": not has_reason and not has_problem,
        "explains nothing": _EXPLAINS.isdisjoint(cues),
        "explains much": len(_EXPLAINS & cues) > 2,
        "one sentence": not several,
        "three sentences": len(run) > 2,
        "tells of fault": "past" in first.cues and has_problem,
        "trails off": several and "action" not in last.cues and _EXPLAINS.isdisjoint(last.cues),
        "only describes": not acts and _SETTLES.isdisjoint(cues),
        "introduces": last.introduces,
        "ends in heading": "heading" in last.place,
        "with fix": several and "starts with remedy" in last.cues,
    }
    return {f"opens with {name}" for name in first.cues & _OFF_TOPIC}.union(
        filter(facts.get, facts)
    )


def _join(earlier: Statement, later: Statement) -> set[str]:
    """What lies between two sentences that are quoted one after the other."""
    one, other = earlier.block, later.block
    if earlier.source is not later.source:
        return {"joins texts", f"starts in {earlier.source.origin}"}
    skips, spans = later.previous is not earlier, one is not other
    facts = {
        "skips": skips,
        "spans": spans,
        "skips far": later.number - earlier.number > 4,
        "joins sections": one.heading != other.heading,
        "joins items": spans and one.listed and other.listed and other.lead_in != one.text,
        "joins strangers": spans and earlier.terms.isdisjoint(later.terms),
        "joins cause and fix": "cause" in earlier.cues and "fix" in later.cues,
        "leaves out what is introduced": earlier.introduces and (skips or other.after_gap),
        "has part of a list": earlier.introduces and other.listed,
        "refers across a gap": spans and later.refers_back and (one.listed or other.after_gap),
        "joins choices": spans and all(e.chooses > e.explains for e in (earlier, later)),
        "goes on with reference": later.refers_back,
        "repeats itself": overlap(earlier.terms, later.terms) > 0.5,
    }
    ends = (f"ends {each}" for each in later.place if spans and each.startswith("under "))
    return {*ends, *filter(facts.get, facts)}


def quote_of(source: Text, run: Run, facts: set[str]) -> Quote:
    """`facts`: about its text."""
    features = facts | run[0].cues | run[0].place
    for earlier, later in pairwise(run):
        features.update(each for each in later.cues if not each.startswith(_FORM))
        features |= _join(earlier, later)
    features |= _wording(run, features)
    quote = Quote(source, run, features)
    text = quote.text
    if len(text) < _SHORT:
        features.add("short")
    if text.count(" ") * 9 < len(text):
        features.add("mostly code")
    features.update([name for mark, name in _MARKS.items() if mark in text])
    if _NUMBER.search(text):
        features.add("number")
    quote.measures = run[0].measures | {
        "length": math.log(len(text) / 200),
        "code": min(text.count("`"), 16) / 8,
        "commas": min(text.count(", ") + text.count("; "), 8) / 4,
        "shared": min((min(len(a.terms & b.terms), 4) / 2 for a, b in pairwise(run)), default=0),
    }
    return quote
