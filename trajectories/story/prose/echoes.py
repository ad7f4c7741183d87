"""How a statement relates to the other texts of its session.

What matters is said more than once: in a plan, in the closing summary, in the commit.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, repeat

from trajectories.story.prose.circumstances import LATER, is_for_reviewers, is_report
from trajectories.story.prose.texts import Text, Turn

#: Shorter texts are narration, which repeats nothing.
_SHORTEST = 100
_TOPIC_TERMS = 12


class _Kind:
    """The terms of some texts."""

    def __init__(self, texts: Iterable[Text]) -> None:
        self._texts = set(texts)
        uses = Counter(chain.from_iterable(each.terms for each in self._texts))
        self._all = frozenset(uses)
        self._once = {term for term, count in uses.items() if count == 1}

    def without(self, text: Text) -> frozenset[str]:
        return self._all - (text.terms & self._once) if text in self._texts else self._all


class Echoes:
    def __init__(self, texts: list[Text]) -> None:
        self._texts = [t for t in texts if len(t.markdown) > _SHORTEST or t.origin != "reply"]
        self._uses = Counter(chain.from_iterable(each.terms for each in self._texts))
        self._spread = {term: math.log(uses) for term, uses in self._uses.items() if uses > 1}
        self._reports = set(filter(is_report, self._texts))
        self._topic = next((each.terms for each in texts if len(each.terms) > 3), frozenset())
        self._kinds = {
            "terms in a commit": _Kind(filter(is_for_reviewers, self._texts)),
            "terms in a summary": _Kind(e for e in self._reports if e.origin == "reply"),
            "terms in a plan": _Kind(each for each in self._texts if each.origin == "plan"),
        }
        self._by_turn = defaultdict(list)
        for text in self._texts:
            self._by_turn[text.turn].append(text)
        self._of_turn: dict[Turn, dict[str, frozenset[str]]] = {}
        self._groups: dict[Text, dict[str, frozenset[str]]] = {}

    def weight(self, term: str) -> float:
        """The fewer texts have it, the more it tells one matter from another."""
        return math.log(1.5 + len(self._texts) / (self._uses[term] or 1))

    def _said_in(self, source: Text) -> dict[str, frozenset[str]]:
        """The terms of each kind of other text."""
        if source not in self._groups:
            kinds = {name: each.without(source) for name, each in self._kinds.items()}
            self._groups[source] = kinds | self._around(source.turn)
        return self._groups[source]

    def _around(self, turn: Turn) -> dict[str, frozenset[str]]:
        if turn not in self._of_turn:
            own, *later = ([*self._by_turn[each]] for each in turn.and_following(LATER))
            changing = [text for texts in later for text in texts if text.turn.paths]
            groups = {
                "terms in a request": [each for each in own if each.origin == "prompt"],
                "terms in a later request": [each for each in changing if each.origin == "prompt"],
                "terms in a later report": [each for each in changing if each in self._reports],
            }
            self._of_turn[turn] = {
                name: frozenset().union(*(each.terms for each in group))
                for name, group in groups.items()
            }
        return self._of_turn[turn]

    def measures(self, terms: frozenset[str], source: Text) -> dict[str, float]:
        size = max(len(terms), 4)
        found = {name: len(terms & other) / size for name, other in self._said_in(source).items()}
        found["central"] = math.fsum(map(self._spread.get, terms, repeat(0))) / size
        found["on topic"] = len(terms & self._topic) / size
        found["terms"] = math.log(1 + len(terms))
        found["texts"] = math.log(1 + len(self._texts)) / 2
        return found

    @cached_property
    def _commonest(self) -> dict[str, int]:
        ranked = sorted(self._uses.items(), key=lambda item: (-item[1], item[0]))
        return dict(ranked[:_TOPIC_TERMS])

    def share_of_topic(self, terms: frozenset[str]) -> float:
        """How much they have of the terms that the session uses most."""
        uses = self._commonest
        return sum(uses[term] for term in terms & uses.keys()) / (sum(uses.values()) or 1)

    def is_reported(self, terms: frozenset[str], source: Text) -> bool:
        """Whether a report of changes repeats it afterwards."""
        enough = max(4, len(terms) / 2)
        return any(
            other.event.ts > source.event.ts and len(terms & other.terms) >= enough
            for other in self._reports
        )
