"""Applying the rules to text, excerpts and whole events."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

import re2
from msgspec.structs import replace

from trajectories.errors import BadSettings
from trajectories.model import Event, short_hash
from trajectories.patterns import regex
from trajectories.redact.assignments import ASSIGNMENT, assigned_secrets, is_secret
from trajectories.redact.nearby import NAME_HINT, VALUE, nearby_secrets
from trajectories.redact.rules import PRIVATE_KEYS, REDACTED, RULES, Rule
from trajectories.text import printable

PRIVATE = "[private]"
MAX_DEPTH = 32
#: How far past a cut the rules look, so that they know a secret that straddles it.
_MARGIN = 300
#: How far back the start of a line is looked for, where a header says what the rest is.
_LONG_LINE = 4000
_SHORT = 300
_GAP = "\n…\n"
#: Every match of `PRIVATE_KEYS` has them.
_KEY_WORDS = "PRIVATE KEY"

_PRIVATE_TAG = regex(r"<(/?)(?i:private)>")
#: The tag's name as inline code, or a type's parameter as in `List<Private>`.
_MENTION = regex(r"(?<=`)<(?i:private)>`|(?<=\w)<Private>")
_BOUNDARY = regex(r"""[\s"',]|[^\0-~]""")
_UNFINISHED = regex(r"://|eyJ")

Span = tuple[int, int]
#: Any long word may begin a private key, so their rules would multiply the rule set's states.
_IN_SET = [rule for rule in RULES if rule not in PRIVATE_KEYS]
#: Places in the rule set.
_ASSIGNMENT, _NAME_HINT = len(_IN_SET), len(_IN_SET) + 1


def without_private(text: str) -> str:
    """Tags nest, and after one that is never closed the rest is private."""
    if "<" not in text:
        return text
    kept: list[str] = []
    depth = position = 0
    tags = list(_PRIVATE_TAG.finditer(text))
    is_closed = any(tag[1] for tag in tags)
    for tag in tags:
        if not (is_closed or depth) and _MENTION.match(text, tag.start()):
            continue
        if not tag[1]:
            if not depth:
                kept += (text[position : tag.start()], PRIVATE)
            depth += 1
        elif depth:
            depth -= 1
            position = tag.end()
    return "".join(kept) + ("" if depth else text[position:])


@cache
def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern, options)


@cache
def _rule_set() -> Any:
    """Says in one pass which rules match, so that most text needs no rule run on it."""
    options = re2.Options()
    # With UTF-8 or the usual 8 MB, RE2 keeps discarding the states that it has worked out.
    options.encoding, options.max_mem = re2.Options.Encoding.LATIN1, 24 << 20
    rules = re2.Set.SearchSet(options)
    for pattern in (*(rule.pattern for rule in _IN_SET), ASSIGNMENT, NAME_HINT):
        rules.Add(pattern)
    rules.Compile()
    return rules


def _spans(pattern: str, text: str) -> Iterator[Span]:
    # With bytes, RE2's wrapper need not convert each offset.
    subject = text.encode() if text.isascii() else text
    return (match.span() for match in _compiled(pattern).finditer(subject))


def _found(rule: Rule, text: str) -> Iterator[Span]:
    for match in _compiled(rule.pattern).finditer(text):
        group = match.lastindex or 0
        if rule.confirm(match[group]):
            yield match.span(group)


def _private_keys(text: str) -> list[Span]:
    if _KEY_WORDS not in text:
        return []
    return [span for rule in PRIVATE_KEYS for span in _found(rule, text)]


def _secrets_in(text: str) -> tuple[Span, ...]:
    spans, matched = _private_keys(text), _rule_set().Match(text.encode()) or ()
    for index in matched:
        if index < len(_IN_SET):
            spans += _found(_IN_SET[index], text)
    if _ASSIGNMENT in matched:
        spans += assigned_secrets(text, _spans(ASSIGNMENT, text))
    if _NAME_HINT in matched:
        spans += nearby_secrets(text, _spans(VALUE, text))
    return tuple(spans)


#: Names, paths and commands come again and again.
_secrets_in_short = lru_cache(maxsize=4096)(_secrets_in)


def _masked(text: str, spans: Iterable[Span], start: int, end: int) -> str:
    """`text[start:end]` without whatever part of a span falls in it."""
    pieces: list[str] = []
    for first, last in sorted(spans):
        if last <= start or first >= end:
            continue
        if first > start or not pieces:
            pieces += (text[start:first], REDACTED)
        start = last
    return "".join(pieces) + text[start:end]


class Redactor:
    def __init__(self, extra_patterns: Iterable[str] = ()) -> None:
        self._extra = []
        for pattern in extra_patterns:
            try:
                self._extra.append(_compiled(pattern))
            except re2.error as error:
                raise BadSettings(
                    f"In [privacy], the `redact` pattern {pattern!r} is not an RE2 expression "
                    "(there is no look-around and no back-reference). Fix it."
                ) from error

    def _secrets(self, text: str) -> list[Span]:
        spans = list(_secrets_in_short(text) if len(text) <= _SHORT else _secrets_in(text))
        for pattern in self._extra:
            spans += (
                match.span()
                for match in pattern.finditer(text)
                if match[0] and not _in_mask(text, *match.span())
            )
        return spans

    def text(self, text: str) -> str:
        """Printable text with nothing private and no secret. Doing it again changes nothing."""
        text = without_private(printable(text))
        # A mask can complete the context of another rule. Two rounds are rare, and four unheard of.
        for _ in range(4):
            spans = self._secrets(text)
            if not spans:
                break
            text = _masked(text, spans, 0, len(text))
        return text

    def branch(self, name: str) -> str:
        """A branch's name as we know it. Two that differ only in a secret still differ."""
        clean = self.text(name)
        return name if REDACTED not in clean else f"{clean}~{short_hash(name)[:4]}"

    def excerpt(self, text: str, limit: int) -> str:
        """The start and the end, in at most `limit` characters. The rules see only those parts."""
        if len(text) > limit + 2 * _MARGIN:
            # These two reach further than any margin.
            text = without_private(text)
            if _KEY_WORDS in text:
                text = printable(text)
                text = _masked(text, _private_keys(text), 0, len(text))
        # Colour codes take up room that is given back.
        reach = (limit // 2 + _MARGIN) * (4 if "\x1b" in text else 1)
        if len(text) <= 2 * reach + 1:
            start = end = self.text(text)
            if len(start) <= limit:
                return start
        else:
            start, end = self._start(text, reach), self._end(text, reach)
        half = (limit - len(_GAP)) // 2
        if half <= 0:
            return start[:limit]
        return _whole_lines(start[:half], end[-half:])

    def _start(self, text: str, reach: int) -> str:
        start = without_private(printable(text[:reach]))
        shown = max(len(start) - _MARGIN, 0)
        if not _BOUNDARY.search(start, shown):
            # A word that runs past the margin may be a secret that only its end gives away.
            word = len(start) - len(_BOUNDARY.split(start[::-1], maxsplit=1)[0])
            unfinished = _UNFINISHED.search(start, word, shown)
            shown = unfinished.start() if unfinished else shown
        return _masked(start, self._secrets(start), 0, shown)

    def _end(self, text: str, reach: int) -> str:
        earliest = max(len(text) - reach - _LONG_LINE, 0)
        line = max(text.rfind("\n", earliest, -reach), earliest)
        before = printable(text[line:-reach])
        end = without_private(before + printable(text[-reach:]))
        # A word that began before the margin may be the end of a long token.
        boundary = _BOUNDARY.search(end, len(before) + _MARGIN)
        return _masked(end, self._secrets(end), boundary.start(), len(end)) if boundary else ""

    def json(self, value: Any, _depth: int = 0) -> Any:
        """Redacts keys and strings at any depth, and any value under a secret's name."""
        if isinstance(value, str):
            return self.text(value)
        if not isinstance(value, dict | list | tuple):
            return value
        if _depth >= MAX_DEPTH:
            return "…"
        if not isinstance(value, dict):
            return [self.json(item, _depth + 1) for item in value]
        return {
            self.text(str(key)): REDACTED
            if isinstance(item, str | int) and is_secret(str(key)[-200:], str(item))
            else self.json(item, _depth + 1)
            for key, item in value.items()
        }

    def event(self, event: Event) -> Event:
        return replace(
            event,
            content=self.text(event.content),
            agent=self.text(event.agent),
            signature=self.text(event.signature),
            files=self.json(event.files),
            tags=self.json(event.tags),
            raw=self.json(event.raw),
            excerpt={name: self.text(text) for name, text in event.excerpt.items()},
        )


def _in_mask(text: str, start: int, end: int) -> bool:
    return REDACTED in text[max(end - len(REDACTED), 0) : start + len(REDACTED)]


def _whole_lines(start: str, end: str) -> str:
    """Joins the two ends of an excerpt, at line breaks where some are near the cut."""
    last = start.rfind("\n", len(start) // 2)
    first = end.find("\n", 0, len(end) // 2)
    return (start[:last] if last > 0 else start) + _GAP + end[first + 1 :]
