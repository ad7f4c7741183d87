"""Whether two statements are about the same thing."""

from __future__ import annotations

import re
from functools import lru_cache

from trajectories.parse.words import STOP_WORDS, root, split_humps

_WORD = re.compile(r"[^\W\d_]{3,}")
_GENERAL = """
    actual actually add added already always approach because bug call called case cause caused
    causing change changed check code correct current didn doesn don every exist existing file first
    fix fixed function isn issue keep like make mean need never new old problem real remove right
    root run see set still use used using want wasn way won work
"""
_IGNORED = STOP_WORDS | frozenset(_GENERAL.split())
_SAME = 0.45
_stem = lru_cache(maxsize=8192)(root)


def terms_of(text: str) -> frozenset[str]:
    """The stems of the words that say what it is about."""
    return frozenset(map(_stem, set(_WORD.findall(split_humps(text).lower())) - _IGNORED))


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of the shorter one's terms that the other has. A few terms prove little."""
    return len(one & other) / max(min(len(one), len(other)), 6)


def same_matter(one: str, other: str) -> bool:
    return one == other or overlap(terms_of(one), terms_of(other)) >= _SAME
