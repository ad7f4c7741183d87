"""Whether the code bears a statement out, by the diffs of the agent's edits.

Most changes of mind are never put into words. They show as lines that are written, then removed.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from operator import attrgetter
from typing import NamedTuple

from trajectories.model import Event
from trajectories.patterns import regex
from trajectories.story.prose.matters import terms_of
from trajectories.story.prose.texts import Text

#: Shorter lines are braces and the like, which come and go everywhere.
_SHORTEST_LINE = 13
#: The share of a statement's terms that the code is taken to have if no diff was kept.
_USUAL = 0.6
_NAME = regex(r"\b[A-Za-z_][A-Za-z\d]*?(?:[a-z][A-Z]|_)\w*|(?<=`)[\w./:-]{4,}(?=[`(])")


class _Diff(NamedTuple):
    ts: int
    added: str
    removed: str


class _Undone(NamedTuple):
    written_at: int
    removed_at: int
    terms: frozenset[str]


def _lines(diff: str, sign: str) -> set[str]:
    return {line[1:].strip() for line in diff.split("\n") if line.startswith(sign)}


def _done_at(text: Text) -> int:
    """When the work that it tells of was over."""
    return max([text.event.ts, *(each.ts for each in text.turn.changes[-1:])])


class Edits:
    def __init__(self, changes: list[Event]) -> None:
        """`changes`: oldest first. Those that have no diff are passed over."""
        self._diffs: list[_Diff] = []
        standing: dict[str, int] = {}
        undone: dict[str, tuple[int, int]] = {}
        for event in changes:
            diff = event.excerpt.get("diff", "")
            added, removed = _lines(diff, "+"), _lines(diff, "-")
            added, removed = added - removed, removed - added
            self._diffs.append(_Diff(event.ts, "\n".join(added), "\n".join(removed)))
            undone |= {line: (standing.pop(line), event.ts) for line in removed & standing.keys()}
            standing |= {line: event.ts for line in added if len(line) >= _SHORTEST_LINE}
        self._has_diffs = any(each.added or each.removed for each in self._diffs) or not changes
        self._kept = terms_of("\n".join(standing))
        self._undone = [
            _Undone(*times, terms_of(line))
            for line, times in undone.items()
            if line not in standing
        ]
        self._after: dict[Text, tuple[frozenset[str], int]] = {}

    def _undone_after(self, text: Text) -> tuple[frozenset[str], int]:
        """The terms of what stood when it was written and went later, and its turn's such lines."""
        if text not in self._after:
            end, start = (
                _done_at(text),
                min((e.ts for e in text.turn.changes[:1]), default=math.inf),
            )
            gone = [e for e in self._undone if e.written_at <= end and e.removed_at > text.event.ts]
            terms = frozenset().union(*(each.terms for each in gone))
            self._after[text] = terms, sum(each.written_at >= start for each in gone)
        return self._after[text]

    def share_of(self, terms: frozenset[str]) -> float:
        """How many of them the lines that stand have."""
        return len(terms & self._kept) / max(len(terms), 4)

    def measures(self, terms: frozenset[str], text: Text) -> dict[str, float]:
        size, (gone, lines) = max(len(terms), 4), self._undone_after(text)
        return {
            "terms in the code": self.share_of(terms) if self._has_diffs else _USUAL,
            "terms in undone code": len(terms & gone) / size,
            "terms only in undone code": min(len(terms & gone - self._kept), 4) / 2,
            "undone lines": math.log(1 + lines) / 2,
        }

    def removed_later(self, said: str, text: Text) -> bool:
        """Whether it names something that its turn had written, and that a later one took out."""
        end = _done_at(text)
        later = self._diffs[bisect_right(self._diffs, end, key=attrgetter("ts")) :]
        for name in _NAME.findall(said) if later else ():
            if sum(each.added.count(name) - each.removed.count(name) for each in later) < 0:
                earlier = (each for each in self._diffs if each.ts <= end)
                if sum(each.added.count(name) - each.removed.count(name) for each in earlier) > 0:
                    return True
        return False
