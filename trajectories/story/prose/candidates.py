"""The quotes of one session that may be decisions.

Each sentence is rated for stating a choice and for giving a reason. Quotes are put together from
the best of them, so that a cause can meet its fix though a page of detail lies between them.
"""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import add, attrgetter, mul

from trajectories.parse.quotations import own_words
from trajectories.patterns import regex
from trajectories.story.prose import picks
from trajectories.story.prose.circumstances import SOON
from trajectories.story.prose.cues import sentence_cues
from trajectories.story.prose.echoes import Echoes
from trajectories.story.prose.quotes import (
    LONGEST,
    MOST_SENTENCES,
    PROBLEMS,
    REASONS,
    Quote,
    Run,
    reads_on,
    runs_to,
)
from trajectories.story.prose.scoring import Weights, likelihood, log_odds
from trajectories.story.prose.session import Session
from trajectories.story.prose.statements import Statement, statements_in
from trajectories.story.prose.texts import Text

#: How many sentences of a session quotes are put together from.
_SHORTLIST = 40
_SHORTEST = 45
_likelihood = attrgetter("likelihood")
#: Two replies in three are shorter than this, and nearly all of those are narration.
_NARRATION = 200
_TENTATIVE = frozenset({"hedge", "proposal"})
_PROPOSES = _TENTATIVE | {"would", "should", "intends", "intent", "will"}
_PROPOSES |= {"starts with remedy", "with fix"}
#: A feature: no work followed from it.
ONLY_TALK = "only talk"
#: The share of its terms that the code or a later report has if work followed from it.
_SHOWS = 0.4
_AGREES = regex(
    r"(?i)\W*(?:y(?:es|ea|eah|ep|up)?|ok(?:ay)?|sure|agreed|go ahead|do (?:it|that)|sounds good"
    r"|please do|let'?s do|proceed|go for it|makes sense)\b(?![^.!]{0,30}\b(?:but|not|instead)\b)"
)
#: A person's own instruction. Pasted logs and review comments do not begin like this.
_INSTRUCTS = regex(
    r"(?i)(?:(?:ok(?:ay)?|no|actually|please|just|wait|hm+|yes|(?:scrap|scratch|forget) that)\W+)*"
    r"(?:let'?s|we(?:'ll| will| must| decided|'re going)|i(?:'d rather| prefer| decided)"
    r"|use|keep|go with|switch|stick|don'?t|do not|never|always|drop|store|make)\b"
)
_LONGEST_INSTRUCTION = 500


def _is_worth_reading(text: Text) -> bool:
    written = text.markdown
    if text.origin == "prompt":
        is_short = len(written) <= _LONGEST_INSTRUCTION and "?" not in written
        is_own = is_short and own_words(written, typed=True).strip() == written.strip()
        return is_own and bool(_INSTRUCTS.match(written))
    if text.origin == "reply" and len(written) < _NARRATION:
        cues = sentence_cues(written)
        return not (REASONS | PROBLEMS | {"choice", "attempt"}).isdisjoint(cues)
    return True


def statements_of(text: Text) -> list[Statement]:
    if not _is_worth_reading(text):
        return []
    return picks.statements_in(text) if text.origin == "pick" else statements_in(text)


def _carries_out(reason: Run, choice: Run) -> bool:
    """Whether a later text says what was done about what an earlier one explains."""
    one, other = reason[0].source, choice[0].source
    if other.turn.number - one.turn.number > 1 or "action" not in choice[0].cues:
        return False
    if reason[-1].introduces or any(each.chooses > each.explains for each in reason):
        return False
    said = frozenset().union(*(each.terms for each in reason))
    return 2 <= len(said & choice[0].terms) < 0.6 * len(choice[0].terms)


def _runs(statements: list[Statement], best: set[Statement]) -> Iterator[Run]:
    """Those that have one of the best sentences."""
    order = {each: at for at, each in enumerate(statements)}
    runs = [run for each in statements for run in runs_to(each) if not best.isdisjoint(run)]
    yield from runs
    # Only a sentence that is good in itself, or one that it needs, is worth a jump.
    parts = [run for run in runs if run[-1] in best and (run[0] in best or run[-1].refers_back)]
    parts = [run for run in parts if len(run) < MOST_SENTENCES]
    for at, first in enumerate(parts):
        for second in parts[at + 1 :]:
            if len(first) + len(second) > MOST_SENTENCES or order[first[-1]] >= order[second[0]]:
                continue
            if first[0].source is not second[0].source:
                yield from [first + second] if _carries_out(first, second) else []
            elif second[0].previous is not first[-1] and reads_on(first, second[0]):
                yield first + second


def _most_promising(runs: Iterable[Run]) -> list[Run]:
    """A few around each good sentence. Rating them all would take twice as long for no gain."""
    around = defaultdict(list)
    for run in runs:
        if _SHORTEST <= sum(len(each.text) + 1 for each in run) <= LONGEST:
            is_one_text = run[0].source is run[-1].source
            around[max(run, key=_likelihood), len(run), is_one_text].append(run)
    return [max(own, key=_promise) for own in around.values()]


def _promise(run: Run) -> float:
    return max(each.chooses for each in run) + max(each.explains for each in run)


def _may_decide(quote: Quote) -> bool:
    features, origin = quote.features, quote.source.origin
    if origin == "pick":
        return True
    if not features.isdisjoint(("aside", "given up", "merge")):
        return False
    if origin == "prompt":
        return not features.isdisjoint(("because", "instead", "so"))
    return ONLY_TALK not in features or _PROPOSES.isdisjoint(features)


def _was_taken_up(quote: Quote, session: Session) -> bool:
    """What an agent says without changing anything is only talk, until work follows from it."""
    features, turn = quote.features, quote.source.turn
    if "reported" in features or quote.source.origin != "reply":
        return True
    if _TENTATIVE.isdisjoint(features):
        is_chosen = features >= {"choice", "action"} and features.isdisjoint(("would", "listed"))
        if is_chosen or "no change" not in features:
            return True
    shows = max(session.edits.share_of(quote.terms), quote.measures["terms in a later report"])
    if shows >= _SHOWS and any(each.changes for each in turn.and_following(SOON)):
        return True
    after = turn.following
    agreed = after and after.changes and after.prompt and _AGREES.match(after.prompt.content[:200])
    return bool(agreed) and "listed" not in features and len(quote.source.markdown) < 2500


def _likeness(best: list[Statement], echoes: Echoes) -> dict[Statement, list[float]]:
    """For each sentence, the cosine of its terms with those of each of the best."""
    having = defaultdict(list)
    for at, statement in enumerate(best):
        for term in statement.terms:
            having[term].append(at)
    weights = {term: echoes.weight(term) ** 2 for term in having}
    sizes = [math.sqrt(math.fsum(map(weights.__getitem__, each.terms)) + 4) for each in best]
    found = {}
    for statement, size in zip(best, sizes, strict=True):
        row = [0.0] * len(best)
        for term in sorted(statement.terms):
            for at in having[term]:
                row[at] += weights[term]
        found[statement] = [shared / size / other for shared, other in zip(row, sizes, strict=True)]
    return found


def candidates(session: Session, statements: list[Statement], weights: Weights) -> list[Quote]:
    """`statements`: all of the session's, in order."""
    for statement in statements:
        features = session.features(statement)
        statement.chooses = log_odds(weights["chooses"], *features)
        statement.explains = log_odds(weights["explains"], *features)
        statement.likelihood = likelihood(statement.chooses) + likelihood(statement.explains)
    best = heapq.nlargest(_SHORTLIST, statements, key=_likelihood)
    likeness = _likeness(best, session.echoes)
    choices = [likelihood(each.chooses) for each in best]
    reasons = [likelihood(each.explains) for each in best]
    found = []
    for run in _most_promising(_runs(statements, set(best))):
        quote = session.quote(run)
        if not _was_taken_up(quote, session):
            quote.features.add(ONLY_TALK)
        if not _may_decide(quote):
            continue
        rows = [likeness[each] for each in run if each in likeness]
        near = list(map(max, rows[0], *rows))
        close = list(map(mul, near, near))
        quote.measures |= {
            "best choice": max(each.chooses for each in run),
            "best reason": max(each.explains for each in run),
            "weakest": min(max(each.chooses, each.explains) for each in run),
            "like choices": math.log(0.1 + sum(map(mul, close, choices))),
            "like reasons": math.log(0.1 + sum(map(mul, close, reasons))),
            "like any": math.log(0.1 + sum(map(mul, near, map(add, choices, reasons)))),
            "rivals": math.log(sum(choices) + sum(reasons)) / 2,
        }
        found.append(quote)
    return found
