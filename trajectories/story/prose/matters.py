"""Whether two statements are about the same thing."""

from __future__ import annotations

from functools import lru_cache
from itertools import chain

from trajectories.parse.markdown import sentences
from trajectories.parse.words import STOP_WORDS, root, split_humps

#: The overlap from which two statements are about one matter.
SAME = 0.4
_GENERAL = """
    actual actually add added already always approach because bug call called case cause caused
    causing change changed check code correct current didn doesn don every exist existing file first
    fix fixed function isn issue keep like make mean need never new old problem real remove right
    root run see set since still use used uses using want wasn way won work
"""
_IGNORED = STOP_WORDS | frozenset(_GENERAL.split())
_LETTERS = bytes(byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256))


@lru_cache(maxsize=16_384)
def _stems(word: bytes) -> tuple[str, ...]:
    parts = split_humps(word[:80].decode(errors="ignore")).lower().split()
    return tuple(root(part) for part in parts if len(part) > 2 and part not in _IGNORED)


def terms_of(text: str) -> frozenset[str]:
    """The stems of the words that say what it is about."""
    words = text.replace("’", " ").encode(errors="replace").translate(_LETTERS).split()
    return frozenset(chain.from_iterable(map(_stems, words)))


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of the shorter one's terms that the other has. A few terms prove little."""
    return len(one & other) / max(min(len(one), len(other)), 6)


def likeness(one: str, other: str) -> float:
    return overlap(terms_of(one), terms_of(other))


def same_matter(one: str, other: str) -> bool:
    return one == other or likeness(one, other) >= SAME


def share_a_sentence(one: str, other: str) -> bool:
    pairs = ((one, other), (other, one))
    return any(each[1:-1] in b for a, b in pairs for each in sentences(a) if each.count(" ") > 3)
