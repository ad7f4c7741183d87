"""What a statement says, closely enough to tell a repeat from a contradiction. No model is used."""

from __future__ import annotations

import re
import struct
from functools import lru_cache
from hashlib import blake2b
from typing import Literal, NamedTuple

from trajectories.model import short_hash
from trajectories.parse import words
from trajectories.patterns import regex

_SAME, _NEARLY_ALL, _SIMILAR = 0.7, 0.85, 0.55
_TOKEN = regex(r"[,;:!?()—]|\.(?=\s|$)| - |\w+(?:[./'+-]\w+)*")
_NEGATION = regex(r"not?|never|avoid\w*|stop|without|cannot|instead|rather|over|\w+n't|dont")
_CONJUNCTIONS = frozenset({"but", "because", "since", "so", "unless", "otherwise"})
_ORDERING = frozenset({"before", "after", "than", "then", "into", "from"})
_FILLER = (words.STOP_WORDS - {"before", "after"}) | {
    *("always", "use", "uses", "using", "used", "prefer", "remember", "make", "sure", "need"),
    *("needs", "project", "repo", "here", "note", "every", "you're", "it's", "we're"),
}


def _stem(word: str) -> str:
    return re.sub(r"([b-dgl-nprt])\1$", r"\1", words.root(word))


#: Words of which a statement picks one, so that another in its place contradicts it.
_CHOICES = {
    _stem(word): group
    for group in (
        *("tabs/spaces", "before/after", "enable/disable", "true/false", "sync/async"),
        *("npm/pnpm/yarn/bun", "pip/uv/poetry/pipenv", "pytest/unittest", "jest/vitest/mocha"),
        *("squash/rebase", "snake_case/camelcase/kebab-case", "single/double", "main/master"),
        *(
            "postgres/postgresql/mysql/sqlite/mongo/mongodb",
            "absolute/relative",
            "required/optional",
        ),
    )
    for word in group.split("/")
}
#: Short names that are not simply the start of the long one.
_LONG_NAMES = {
    _stem(short): _stem(long)
    for short, long in (
        *(("pg", "postgresql"), ("psql", "postgresql"), ("k8s", "kubernetes"), ("go", "golang")),
        *(("js", "javascript"), ("ts", "typescript"), ("py", "python"), ("db", "database")),
    )
}
_SHORTEST_PREFIX = 4
#: A number after one of these is a value. Elsewhere it is more likely a name, as in "step 2".
_VALUE = regex(r"(?:\b(?:is|are|to|at|of|port|version|uses?|under|most|least)|=) v?\d", re.I)
_FILE = regex(r"(?<![\w/:.@~-])(?:\.?[\w-]+/)*\.?[\w-][\w.-]*\.[A-Za-z]\w{0,7}\b(?![/(])")
_ISSUE = regex(r"\b(?!UTF|SHA|ISO|RFC)[A-Z]{2,10}-\d+\b|(?<![\w&])#\d+\b")
_PACKAGE = regex(
    r"(?<!\w)(@[\w-]+/[\w.-]*\w)|\b([a-z][\w-]+)(?:==|>=|@)\d"
    r"|\b(?:pip3?|npm|pnpm|yarn|uv|cargo|go|gem|poetry) (?:install|add|get) "
    r"(?:-\S+ )*(\w[\w./-]*\w)"
)
_SYMBOL = regex(r"`([\w.:-]{3,60})(?:\(\))?`|\b([A-Za-z]\w*(?:[a-z][A-Z]|_[A-Za-z])\w*)")
_KIND_CUES = (
    ("preference", r"\bI(?:'d| would)? (?:prefer|like|want|hate|rather)|\bI don't (?:like|want)"),
    ("gotcha", r"\b(?:fails?|breaks?|silently|hangs?|crash\w*|beware|otherwise|flaky|gotcha)\b"),
    ("how-to", r"^(?:to \w+|run|when|before|after)\b"),
    ("convention", r"\b(?:always|never|must|should|prefer|avoid)\b|^(?:use|keep|do not|don't)\b"),
)


class Analysis(NamedTuple):
    #: Its significant words, in order.
    terms: tuple[str, ...]
    denied: frozenset[str]
    #: Its terms, with each number and choice replaced by what it is one of.
    frame: frozenset[str]
    #: Its numbers, paths and symbols: statements that differ in these are about different things.
    names: frozenset[str]
    ordered: bool


@lru_cache(maxsize=4096)
def analyse(text: str) -> Analysis:
    terms: dict[str, None] = {}
    denied, names = set(), set()
    denying = False
    tokens = _TOKEN.findall(words.normal(text).replace("’", "'").casefold())
    for token in tokens:
        if token in _CONJUNCTIONS or not (token[0].isalnum() or token[0] == "_"):
            denying = False
        elif _NEGATION.fullmatch(token):
            denying = True
        elif token not in _FILLER:
            unspaced = words.UNSPACED_RUN.search(token)
            for term in words.pairs(token) if unspaced else [_stem(token)]:
                if denying and term not in terms:
                    denied.add(term)
                terms[term] = None
                if re.search(r"[\d_./]", term):
                    names.add(term)
    spelled = (_LONG_NAMES.get(term, term) for term in terms)
    frame = frozenset("#" if term[0].isdigit() else _CHOICES.get(term, term) for term in spelled)
    ordered = not _ORDERING.isdisjoint(tokens)
    return Analysis(tuple(terms), frozenset(denied), frame, frozenset(names), ordered)


def identity(text: str) -> str:
    """The same for statements that differ only in case, endings and filler."""
    analysis = analyse(text)
    return (
        short_hash(*analysis.terms, "", *sorted(analysis.denied))
        if analysis.terms
        else short_hash(text.casefold())
    )


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / (len(one | other) or 1)


def _disagree(one: str, other: str) -> bool:
    a, b = analyse(one), analyse(other)
    ours, theirs = frozenset(a.terms), frozenset(b.terms)
    if a.frame == b.frame and ours - theirs and theirs - ours:
        differing = ours ^ theirs
        if any(term[0].isdigit() for term in differing):
            return bool(_VALUE.search(one) and _VALUE.search(other))
        if not differing & (a.denied | b.denied):
            return True
    affirmed = (ours - a.denied, theirs - b.denied)
    flipped = (a.denied & affirmed[1], b.denied & affirmed[0])
    alike = _overlap(ours, theirs)
    if all(flipped):
        return alike >= _SIMILAR
    # "Never mock the clock" and "Mock the clock": all that one denies, the other asks for.
    return any(
        denied and denied == hit and (alike >= _SAME or denied == asked)
        for denied, hit, asked in zip((a.denied, b.denied), flipped, affirmed[::-1], strict=True)
    )


def _long_name(term: str, others: frozenset[str]) -> str:
    term = _LONG_NAMES.get(term, term)
    longer = (each for each in others if len(term) >= _SHORTEST_PREFIX and each.startswith(term))
    return max(longer, key=lambda each: (len(each), each), default=term)


def _differ_in_spelling(a: Analysis, b: Analysis) -> bool:
    """Whether they say the same, but one with a short name such as "postgres"."""
    names = frozenset(_LONG_NAMES.get(term, term) for term in {*a.terms} ^ {*b.terms})
    spelled = frozenset(name for name in names if re.fullmatch(r"[a-z]+\d?", name))
    ours, theirs = (
        [(_long_name(term, spelled), term in each.denied) for term in each.terms] for each in (a, b)
    )
    return bool(names) and ours == theirs


def compare(one: str, other: str) -> Literal["same", "duplicate", "conflict", ""]:
    """`same` is safe to merge unasked. A `duplicate` is for a person to judge."""
    if one.casefold() == other.casefold():
        return "same"
    a, b = analyse(one), analyse(other)
    if _differ_in_spelling(a, b):
        return "duplicate"
    if _disagree(one, other):
        return "conflict"
    ours, theirs = frozenset(a.terms), frozenset(b.terms)
    alike = _overlap(ours, theirs)
    if alike < _SIMILAR or (a.names - b.names and b.names - a.names):
        return ""
    if (a.denied ^ b.denied) & ours & theirs:
        return ""
    shared = [[term for term in analysis.terms if term in ours & theirs] for analysis in (a, b)]
    reordered = (a.ordered or b.ordered) and shared[0] != shared[1]
    enough = _SAME if ours <= theirs or theirs <= ours else _NEARLY_ALL
    return "same" if alike >= enough and not reordered else "duplicate"


@lru_cache(maxsize=8192)
def _hashes(term: str) -> tuple[int, ...]:
    return struct.unpack("<32H", blake2b(term.encode(errors="replace")).digest())


def bands(text: str) -> list[str]:
    """MinHash bands: statements that are alike almost surely share one, and others seldom do."""
    hashes = map(_hashes, analyse(text).frame or [text.casefold()])
    least = [min(column) for column in zip(*hashes, strict=True)]
    return [f"~{at:x}{least[2 * at]:04x}{least[2 * at + 1]:04x}" for at in range(16)]


def paths(text: str) -> list[str]:
    """Whatever looks like a file."""
    return list(dict.fromkeys(path for path in _FILE.findall(text) if len(path) > 3))


def entities(text: str) -> list[str]:
    """The files, issues, packages and symbols that a text names."""
    files = paths(text)
    named = [name for found in _PACKAGE.findall(text) for name in found]
    named += [name for found in _SYMBOL.findall(_FILE.sub(" ", text)) for name in found]
    return list(dict.fromkeys([*files, *_ISSUE.findall(text), *filter(None, named)]))


def kind_of(text: str) -> str:
    return next((kind for kind, cue in _KIND_CUES if re.search(cue, text, re.I)), "fact")
