"""Which names of some work a person has since taken back."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

from trajectories.patterns import regex
from trajectories.story.prose.matters import terms_of
from trajectories.story.prose.reversals import objections
from trajectories.story.titles.wording import terms
from trajectories.story.titles.written import Written
from trajectories.story.turns import Turn

#: An order that names what goes.
_SCRAPPED = regex(
    r"""(?ix) (?:^|[.,;:]\ |\b(?:please|just|let'?s|can\ you|ok(?:ay)?|actually)\ )
    (?:scrap|ditch|revert|undo|forget\ about)\ (?:the|my|your)\ (?!last\b|approach\b)
    ((?:(?!\ and\ )[^,;:.\n]){3,80})"""
)
#: The share of those terms that a title must have to name the same thing.
_SAME = 0.7


class _TakenBack(NamedTuple):
    since: int
    until: int
    #: What was scrapped, if the person named it.
    terms: frozenset[str] = frozenset()
    only_causes: bool = False


def _redoes(turn: Turn, before: Turn, written: Written) -> bool:
    """A correction such as "use tabs instead" is of a detail, unless the work is done again."""
    earlier, later = ({path for e in each.changes for path in e.files} for each in (before, turn))
    return earlier <= later and written.size(turn.changes) >= written.size(before.changes) / 2


class Overturned:
    def __init__(self, turns: list[Turn], written: Written) -> None:
        self._found: list[_TakenBack] = []
        for before, turn in pairwise(turns):
            if not turn.request:
                continue
            kinds = objections(turn.request.content)
            since, until = before.request.ts if before.request else 0, turn.request.ts
            named = _SCRAPPED.search(turn.request.content, 0, 400)
            if named and (scrapped := terms(named[1])):
                self._found.append(_TakenBack(0, until, scrapped))
            elif "scraps" in kinds or ("corrects" in kinds and _redoes(turn, before, written)):
                self._found.append(_TakenBack(since, until))
            elif "not_fixed" in kinds:
                self._found.append(_TakenBack(since, until, only_causes=True))

    def __bool__(self) -> bool:
        return bool(self._found)

    def has(self, title: str, said_at: int, *, is_cause: bool) -> bool:
        return any(
            each.since <= said_at < each.until
            and (is_cause or not each.only_causes)
            and len(each.terms & terms_of(title)) >= _SAME * len(each.terms)
            for each in self._found
        )
