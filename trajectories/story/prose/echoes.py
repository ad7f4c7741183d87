"""How a statement relates to the other texts of its session.

What matters is said more than once: in a plan, in the closing summary, in the commit.
"""

from __future__ import annotations

import math
from collections import Counter
from functools import cached_property
from itertools import chain, repeat

from trajectories.story.prose.circumstances import is_for_reviewers, is_report
from trajectories.story.prose.texts import Text

#: Shorter texts are narration, which repeats nothing.
_SHORTEST = 100
_TOPIC_TERMS = 12


class Echoes:
    def __init__(self, texts: list[Text]) -> None:
        self._texts = [t for t in texts if len(t.markdown) > _SHORTEST or t.origin != "reply"]
        self._uses = Counter(chain.from_iterable(each.terms for each in self._texts))
        self._spread = {term: math.log(uses) for term, uses in self._uses.items() if uses > 1}
        self._reports = set(filter(is_report, self._texts))
        self._topic = next((each.terms for each in texts if len(each.terms) > 3), frozenset())
        self._groups: dict[Text, dict[str, frozenset[str]]] = {}

    def weight(self, term: str) -> float:
        """The fewer texts have it, the more it tells one matter from another."""
        return math.log(1.5 + len(self._texts) / (self._uses[term] or 1))

    def _others(self, source: Text) -> dict[str, frozenset[str]]:
        if source not in self._groups:
            others = [each for each in self._texts if each is not source]
            later = [each for each in others if each.turn.number > source.turn.number]
            groups = {
                "in a commit": [e for e in others if is_for_reviewers(e)],
                "in a summary": [e for e in others if e.origin == "reply" and e in self._reports],
                "in a plan": [each for each in others if each.origin == "plan"],
                "in a request": [
                    e for e in others if e.origin == "prompt" and e.turn is source.turn
                ],
                "in a later request": [e for e in later if e.origin == "prompt" and e.turn.paths],
                "in a later report": [e for e in later if e in self._reports and e.turn.paths],
            }
            self._groups[source] = {
                f"terms {name}": frozenset().union(*(each.terms for each in group))
                for name, group in groups.items()
            }
        return self._groups[source]

    def measures(self, terms: frozenset[str], source: Text) -> dict[str, float]:
        size = max(len(terms), 4)
        found = {name: len(terms & other) / size for name, other in self._others(source).items()}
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
