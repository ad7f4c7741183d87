"""What is worth keeping of one report, as a whole that can be weighed against other reports."""

from __future__ import annotations

import math
from collections import defaultdict
from itertools import accumulate

from trajectories.story.prose.circumstances import is_for_reviewers
from trajectories.story.prose.matters import overlap
from trajectories.story.prose.quotes import Quote
from trajectories.story.prose.session import Session
from trajectories.story.prose.statements import Statement
from trajectories.story.prose.texts import Text

#: The score that a line needs: outright, and as a share of its report's best.
_LEAST, _OF_BEST = 0.24, 0.35
_LONGEST_REQUEST = 2000
#: What an item of a commit message needs.
_LEAST_AS_WRITTEN = 0.15
_MOST_LINES, _LONGEST = 6, 1000
#: The overlap from which one line of a report repeats another.
_REPEATS = 0.75
#: What a line gains by each further sentence, and by starting where its paragraph starts.
_FULLER, _FROM_START = 0.15, 2
_OF_FILES = frozenset({"starts with file", "file label", "under a file"})


class Account(Quote, kw_only=True, eq=False):
    #: In the order in which they were written.
    lines: list[Quote]


def opening(line: Quote) -> Statement:
    return next(each for each in line.sentences if isinstance(each, Statement))


def sums_up_list(statement: Statement) -> bool:
    """Whether it says what the items above it achieve, as "This ensures that…" does."""
    before = statement.previous
    follows_list = before is not None and before.block.listed and not statement.block.listed
    return follows_list and statement.text.startswith("This ") and "purpose" in statement.cues


def _value(line: Quote) -> float:
    starts = "within paragraph" not in opening(line).place
    fuller = 1 + _FULLER * (len(line.sentences) - 1)
    return line.score * fuller * (_FROM_START if starts else 1)


def _by_block(quotes: list[Quote]) -> list[list[Quote]]:
    found = defaultdict(list)
    for quote in quotes:
        found[opening(quote).number].append(quote)
    return [found[number] for number in sorted(found)]


def within_limits(lines: list[Quote], most: int) -> list[Quote]:
    """The first, and as many more as fit, in the order in which they were written."""
    chosen: list[Quote] = []
    for line in lines:
        is_new = not any(line.repeats(e) or overlap(line.terms, e.terms) > _REPEATS for e in chosen)
        if is_new and len(chosen) < most and sum(len(e.text) for e in chosen) < _LONGEST:
            chosen.append(line)
    return sorted(chosen, key=lambda each: opening(each).number)


def _best_lines(quotes: list[Quote]) -> list[Quote]:
    """Of a reply, which mixes its report with talk. At most one for each paragraph or item."""
    ends = [each for each in quotes if sums_up_list(opening(each))]
    alone = [each for each in quotes if each not in ends]
    best = sorted((max(own, key=_value) for own in _by_block(alone)), key=lambda e: -e.score)
    top = best[0].score if best else 0
    least = min(top, max(_LEAST, _OF_BEST * top))
    lines = within_limits([each for each in best if each.score >= least], _MOST_LINES)
    after = [e for e in ends if lines and opening(e).number == opening(lines[-1]).number + 1]
    return lines + after[:1]


def _whole_lines(session: Session, quotes: list[Quote]) -> list[Quote]:
    """Of a text that was written for reviewers. It reads best as it is, from the top."""
    lines = []
    for own in _by_block(quotes):
        said = (each for quote in own for each in quote.sentences if isinstance(each, Statement))
        inside = {each for each in said if each.block is opening(own[0]).block}
        run = tuple(sorted(inside, key=lambda each: -each.measures["early"]))
        lines.append(line := session.quote(run))
        line.score, line.risk = max(e.score for e in own), max(e.risk for e in own)
    if lines[0].source.origin == "pull_request":
        lengths = accumulate(len(each.text) for each in lines)
        return lines[: max(sum(each <= _LONGEST_REQUEST for each in lengths), 1)]
    kept = [e for e in lines if e.score >= _LEAST_AS_WRITTEN or not opening(e).block.listed]
    return within_limits(kept or lines[:1], _MOST_LINES + 2)


def _account(session: Session, text: Text, lines: list[Quote]) -> Account:
    facts, measures = session.about(text)
    said = [sentence for line in lines for sentence in line.sentences]
    account = Account(text, said, set(facts), lines=lines)
    scores = [each.score for each in lines]

    account.measures = measures | session.echoes.measures(account.terms, text)
    account.measures |= session.naming(account.terms) | {
        "best line": 3 * max(scores),
        "usual line": 3 * sum(scores) / len(scores),
        "lines": math.log(len(lines)),
        "length": math.log(len(account.text) / 400),
        "topic covered": 3 * session.echoes.share_of_topic(account.terms),
        "lines about files": sum(not _OF_FILES.isdisjoint(e.features) for e in lines) / len(lines),
    }
    return account


def accounts_of(session: Session, quotes: list[Quote]) -> list[Account]:
    """One for each text that these rated quotes are from."""
    by_text = defaultdict(list)
    for quote in quotes:
        by_text[quote.source].append(quote)
    lines = {
        text: _whole_lines(session, own) if is_for_reviewers(text) else _best_lines(own)
        for text, own in by_text.items()
    }
    return [_account(session, text, own) for text, own in lines.items() if own]
