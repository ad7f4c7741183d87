"""The part of a text that shows why it was found."""

from __future__ import annotations

import re
from collections.abc import Iterable

from trajectories.parse import words
from trajectories.search.query import Query

_CHARACTERS = 220
_LEAD_IN = 50
_MOST_MARKS = 200
#: Bullets, quotation marks and code fences mean nothing on one line.
_LAYOUT = re.compile(r"(?m)^[ \t]*(?:[-*>] +|```\w*$)")


def word_pattern(query: Query) -> re.Pattern[str]:
    """Matches the question's words in a text."""
    shown = sorted({word for term in query.terms for word in term.shown}, key=len, reverse=True)

    def any_of(chosen: Iterable[str]) -> str:
        return f"(?i:{'|'.join(map(re.escape, chosen)) or '(?!)'})"

    long = any_of(words.root(word) for word in shown if word.isascii() and len(word) > 3)
    short = any_of(word for word in shown if word.isascii() and len(word) <= 3)
    other = any_of(word for word in shown if not word.isascii())
    # A word starts after a non-letter, or at a capital. Only a long root takes any ending.
    start = "(?:(?<![A-Za-z])|(?=[A-Z][a-z]))"
    return re.compile(f"{start}(?:{long}[a-z]*|{short}s?(?![a-z]))|{other}")


def snippet(text: str, marks: re.Pattern[str]) -> tuple[str, list[tuple[int, int]]]:
    """One line where most of the words are, and the start and end of each of them in it."""
    text = " ".join(" · ".join(filter(None, _LAYOUT.sub("", text).splitlines())).split())
    found = [(match.start(), match[0].lower()) for match in marks.finditer(text)][:_MOST_MARKS]

    def distinct_words(start: int) -> int:
        return len({word for at, word in found if start <= at < start + _CHARACTERS - 20})

    start = max([0, *(max(at - _LEAD_IN, 0) for at, _ in found)], key=distinct_words)
    start = min(start, max(len(text) - _CHARACTERS, 0))
    if start:
        start = max(text.find(" ", start, start + 20) + 1, start)
    end = start + _CHARACTERS
    if end < len(text):
        end = max(text.rfind(" ", end - 20, end), end - 20)
    line = ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
    return line, [match.span() for match in marks.finditer(line)]
