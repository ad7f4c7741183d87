"""Bounding and tidying recorded text."""

from __future__ import annotations

from collections.abc import Iterator

from trajectories.patterns import regex

# A sequence that was cut must not take the next word's first letter, by which a token is known.
_ESCAPES = regex(r"\x1b(?:\[[0-?]*(?:[!-/]*[@-~]| q)|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?)")
# Control characters, marks that reorder what a terminal shows, and lone surrogates.
_UNPRINTABLE = regex(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Valid text that cannot drive a terminal. Tabs and line feeds stay."""
    if _UNPRINTABLE.search(text) is None:
        return text
    return _UNPRINTABLE.sub("", _ESCAPES.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))


def clip(text: str, limit: int) -> str:
    """At most `limit` characters, cut between words where one is near."""
    if len(text) <= limit:
        return text
    cut = text[: limit - 1]
    space = cut.rfind(" ", limit * 3 // 4)
    return (cut[:space] if space > 0 else cut).rstrip() + "…"


def one_line(text: str, limit: int = 200) -> str:
    return clip(" ".join(text[: limit * 8].split()), limit)


def contains(text: str, typed: str) -> bool:
    """In any letter case, and however its accents are encoded."""
    from unicodedata import normalize

    return normalize("NFKC", typed.strip()).casefold() in normalize("NFKC", text).casefold()


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: list[str], limit: int = 3) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def strings_in(value: object) -> Iterator[str]:
    """Every string in nested lists and tables, without the keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)
