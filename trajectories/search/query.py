"""A question, taken apart into what the index can look up."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import pairwise

from msgspec import Struct

from trajectories.parse import periods, synonyms, words
from trajectories.parse.periods import Period
from trajectories.patterns import regex
from trajectories.search.database import Index
from trajectories.search.keywords import occurs, spellings

_QUOTED = regex(r'["“”„「」]([^"“”„「」]+)["“”「」]')
# Whatever is neither space nor punctuation, so that combining marks stay in their word.
_LETTER = rf"(?:[^\W_{words.UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_WORD = regex(f"[{words.UNSPACED}]+|{_LETTER}+")
_MOST_TERMS = 32
_MOST_CORRECTED = 6
_SHORTEST_CORRECTED = 4
_TWO_MISTAKES_FROM = 9


class Term(Struct):
    """One word of the question, and the ways in which a document can have it."""

    word: str
    #: FTS5 phrases, any of which counts.
    forms: list[str]
    #: The words to highlight.
    shown: list[str]
    #: The record lacks the word, so the forms are those of what was probably meant.
    guessed: bool = False
    synonyms: list[str] = []


class Query(Struct):
    #: For the model, with typing mistakes fixed.
    text: str
    terms: list[Term]
    #: For words that stand side by side in the question, their phrase and their places in `terms`.
    adjacent: list[tuple[str, int, int]]
    #: An FTS5 expression that every hit must match, or nothing.
    required: str
    period: Period | None
    #: The FTS5 table to search.
    table: str


def _phrase(*parts: str) -> str:
    return f'"{" ".join(parts)}"'


def _parts(text: str) -> list[str]:
    found: list[str] = []
    for word in _WORD.findall(words.split_humps(words.folded(text))):
        found += words.pairs(word) if words.UNSPACED_RUN.match(word) else [word.lower()]
    return found


def _lone_character(word: str) -> bool:
    return len(word) == 1 and bool(words.UNSPACED_RUN.match(word))


def _exact(quoted: str) -> str:
    """A quoted phrase, whether or not the record writes it in camel case."""
    tokens = _WORD.findall(words.indexed(quoted))
    if not tokens:
        return ""
    if _lone_character(tokens[-1]):
        # In the record the run may go on past this character.
        return _phrase(*tokens) + "*"
    variants = {_phrase(*tokens).lower()}
    if quoted.isascii():
        variants.add(_phrase(*_WORD.findall(quoted)).lower())
    return f"({' OR '.join(sorted(variants))})"


def add_synonyms(query: Query) -> None:
    asked = {words.root(term.word) for term in query.terms}
    for term in query.terms:
        term.synonyms = [each for each in synonyms.of(term.word) if words.root(each) not in asked]


def is_only_quoted(question: str) -> bool:
    """Such a question asks whether the phrase is there at all, so finding nothing answers it."""
    return not _WORD.search(_QUOTED.sub(" ", question))


def _halves(index: Index, word: str) -> list[str]:
    """`websocket` as the phrase that `WebSocket` and `web_socket` are in the index."""
    if not (word.isascii() and word.isalpha() and 5 <= len(word) <= 24):
        return []
    splits = [f"{word[:at]} {word[at:]}" for at in range(2, len(word) - 1)]
    if not occurs(index, "word", " OR ".join(map(_phrase, splits))):
        return []
    return [split for split in splits if occurs(index, "word", _phrase(split))]


def _term(index: Index, table: str, word: str) -> Term:
    if _lone_character(word):
        return Term(word, [_phrase(word) + "*"], [word])
    forms = words.FORMS.get(word, [word])
    # Only a hook on a large record searches another table, and it has no time for this.
    halves = _halves(index, word) if table == "word" else []
    shown = [*forms, *(split.replace(" ", "_") for split in halves), *halves]
    return Term(word, [_phrase(each) for each in forms + halves], shown)


def _respellings(index: Index, word: str) -> list[str]:
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    mistakes = 2 if len(word) >= _TWO_MISTAKES_FROM else 1
    known = spellings(index, len(word) - mistakes, len(word) + mistakes)
    near = process.extract(word, known, scorer=OSA.distance, score_cutoff=mistakes, limit=3)
    return [spelling for spelling, distance, _ in near if distance == near[0][1]]


def _correct(index: Index, term: Term) -> None:
    """Find what a word that the record lacks was meant as: another word, or the start of one."""
    meant = _respellings(index, term.word) if term.word.isascii() and term.word.isalpha() else []
    term.forms = [_phrase(word) for word in meant] or [_phrase(term.word) + "*"]
    term.shown = meant or term.shown
    term.guessed = bool(meant)


def parse(
    index: Index,
    question: str,
    now: int,
    is_word: Callable[[str], bool] | None,
    table: str = "word",
) -> Query:
    """`is_word` tells a real word from a typing mistake."""
    question = words.normal(question)
    quoted = _QUOTED.findall(question)
    period, rest = periods.named_in(_QUOTED.sub(" ", question), now)
    asked = " ".join([rest, *quoted]) if period else question
    parts = _parts(words.CONTRACTION.sub(" ", asked)) or _parts(asked)
    significant = [word for word in parts if word not in words.STOP_WORDS]
    if not significant and not period:
        significant = parts
    terms: dict[str, Term] = {}
    for word in significant:
        if len(terms) < _MOST_TERMS and words.root(word) not in terms:
            terms[words.root(word)] = _term(index, table, word)
    listed, adjacent = list(terms.values()), []
    for first, second in list(dict.fromkeys(pairwise(parts)))[: _MOST_TERMS * 2]:
        both = [terms[root] for word in (first, second) if (root := words.root(word)) in terms]
        joined = _phrase(first + second)
        if both and not first.isdigit() and occurs(index, table, joined):
            for term in both:
                term.forms.append(joined)
                term.shown.append(first + second)
        if len(both) == 2:
            adjacent.append((_phrase(first, second), listed.index(both[0]), listed.index(both[1])))
    absent = [
        term
        for term in listed
        if len(term.word) >= _SHORTEST_CORRECTED
        and not (is_word and is_word(term.word))
        and not any(
            occurs(index, each, " OR ".join(term.forms)) for each in dict.fromkeys([table, "word"])
        )
    ]
    for term in absent[:_MOST_CORRECTED]:
        _correct(index, term)
        if term.guessed:
            question = re.sub(term.word, term.shown[0], question, flags=re.IGNORECASE)
    required = " AND ".join(filter(None, map(_exact, quoted)))
    return Query(question, listed, adjacent, required, period, table)
