"""The part of a text that shows why it was found."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Iterable
from itertools import accumulate, chain, repeat

from trajectories.parse import words
from trajectories.search.query import Query

_LEAD_IN, _LONGEST_LEAD_IN = 50, 140
_SENTENCE_END = re.compile(r"(?:[.?!·] |。)(?!·)")
_MOST_MARKS = 200
#: Bullets, quotation marks and code fences mean nothing on one line.
_LAYOUT = re.compile(r"(?m)^[ \t]*(?:[-*>] +|```\w*$)")


def _any_of(chosen: Iterable[str]) -> str:
    return f"(?i:{'|'.join(map(re.escape, sorted(chosen, key=len, reverse=True))) or '(?!)'})"


def _stem(word: str) -> str:
    return words.root(word) if word.isascii() and len(word) > 3 else word


class Marks:
    """Finds a question's words in a text."""

    def __init__(self, query: Query, rarity: Iterable[float] = ()) -> None:
        weighed = zip(query.terms, chain(rarity, repeat(1.0)), strict=False)
        self._rarity = {_stem(word): each for term, each in weighed for word in term.shown}
        shown = {word for term in query.terms for word in term.shown}
        long = _any_of(_stem(word) for word in shown if word.isascii() and len(word) > 3)
        short = _any_of(word for word in shown if word.isascii() and len(word) <= 3)
        pairs = {word for word in shown if len(word) == 2 and words.UNSPACED_RUN.match(word)}
        other = _any_of(word for word in shown - pairs if not word.isascii())
        # A word starts after a non-letter, or at a capital. Only a long root takes any ending.
        start = "(?:(?<![A-Za-z])|(?=[A-Z][a-z]))"
        pattern = f"{start}(?:{long}[a-z]*|{short}s?(?![a-z]))|{other}"
        # The pairs of characters that stand for an unspaced word overlap.
        self._pattern = re.compile(f"(?:(?={_any_of(pairs)}).)+.|{pattern}" if pairs else pattern)

    def find(self, text: str) -> list[tuple[int, int]]:
        """The start and end of each, whatever its diacritics."""
        if words.folded(text) == text:
            return [match.span() for match in self._pattern.finditer(text)]
        letters = [words.folded(each) for each in text]
        ends = list(accumulate(map(len, letters)))
        return [
            (first := bisect(ends, match.start()), max(bisect(ends, match.end()), first + 1))
            for match in self._pattern.finditer("".join(letters))
        ]

    def weigh(self, word: str) -> tuple[str, float]:
        """Which of the question's words a found one is, and how rare that is."""
        word = words.folded(word).lower()
        known = (each for each in self._rarity.items() if word.startswith(each[0]))
        return next(known, (word, 1.0))


def _start(text: str, marks: Marks, length: int) -> int:
    """Where the rarest words stand together: at the start of their sentence, if that is near."""
    spans = marks.find(text)[:_MOST_MARKS]
    found = [(start, marks.weigh(text[start:end])) for start, end in spans]
    places = [start for start, _ in spans]

    def before(at: int) -> int:
        earliest = max(at - _LONGEST_LEAD_IN, 0)
        sentences = [match.end() for match in _SENTENCE_END.finditer(text, earliest, at + 1)]
        if sentences or not earliest:
            return max(sentences, default=0)
        return max(text.find(" ", at - _LEAD_IN, at) + 1, at - _LEAD_IN)

    def rarity(start: int) -> float:
        shown = found[bisect(places, start - 1) : bisect(places, start + length - 20)]
        return sum(dict(word for _, word in shown).values())

    return max([0, *dict.fromkeys(map(before, places))], key=rarity)


def snippet(text: str, marks: Marks, length: int) -> tuple[str, list[tuple[int, int]]]:
    """One line of a text, and the start and end of each of the question's words in it."""
    text = " ".join(" · ".join(filter(None, _LAYOUT.sub("", text).splitlines())).split())
    start = _start(text, marks, length) if len(text) > length else 0
    end = start + length
    if end < len(text):
        end = max(text.rfind(" ", end - 20, end), end - 20)
    line = text[start:end]
    opening, closing = "…" if start else "", "…" if end < len(text) else ""
    spans = [(first + len(opening), last + len(opening)) for first, last in marks.find(line)]
    return opening + line + closing, spans
