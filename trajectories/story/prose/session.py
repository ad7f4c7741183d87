"""The texts of a session, and the features that a sentence or a quote has in it."""

from __future__ import annotations

from trajectories.story.prose import circumstances
from trajectories.story.prose.echoes import Echoes
from trajectories.story.prose.edits import Edits
from trajectories.story.prose.matters import terms_of
from trajectories.story.prose.quotes import Quote, Run, quote_of
from trajectories.story.prose.statements import Statement
from trajectories.story.prose.texts import Text, changes_of

#: Cues of a sentence that bear on the next one.
_LEADS_ON = frozenset({"action", "cause", "harm", "tests", "instead", "because"})

Features = tuple[set[str], dict[str, float]]


class Session:
    def __init__(self, texts: list[Text], edits: Edits, title: str = "") -> None:
        """`edits`: of all the trajectory's sessions, since a later one may undo this one's."""
        self.texts, self.echoes, self.edits = texts, Echoes(texts), edits
        self.changes = changes_of(list(dict.fromkeys(each.turn for each in texts)))
        self._named = terms_of(title)
        self._known: dict[Text, Features] = {}

    def about(self, text: Text) -> Features:
        if text not in self._known:
            measures = circumstances.measures_of(text, self.changes)
            self._known[text] = circumstances.facts_of(text), measures
        return self._known[text]

    def features(self, statement: Statement) -> Features:
        text, terms = statement.source, statement.terms
        facts, measures = self.about(text)
        features = facts | statement.cues | statement.place
        if statement.refers_back:
            features.add("refers back")
        if before := statement.previous:
            features.update(f"after {each}" for each in before.cues & _LEADS_ON)
        return features, measures | statement.measures | self.echoes.measures(terms, text)

    def naming(self, terms: frozenset[str]) -> dict[str, float]:
        """How much of the title they have, where one is given."""
        named = self._named
        return {"title covered": 2 * len(terms & named) / len(named)} if named else {}

    def quote(self, run: Run) -> Quote:
        text = run[-1].source
        facts, measures = self.about(text)
        quote = quote_of(text, run, facts)
        quote.measures |= measures | self.echoes.measures(quote.terms, text)
        quote.measures |= self.edits.measures(quote.terms, text)
        quote.measures |= self.naming(quote.terms)
        if self.edits.removed_later(quote.text, text):
            quote.features.add("removed later")
        if "in reply" in facts or "in plan" in facts:
            quote.features.add("reported" if self.echoes.is_reported(quote.terms, text) else "once")
        return quote
