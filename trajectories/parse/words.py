"""Words as the keyword index sees them. FTS5 then folds their case and endings."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from trajectories.patterns import regex

#: Scripts that are written without spaces, or whose particles join the word.
UNSPACED = (
    "\u3040-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
    # Thai, Lao, Burmese and Khmer, without their digits and punctuation.
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3"
)
UNSPACED_RUN = regex(f"[{UNSPACED}]+")
# FTS5 drops only Latin accents, and takes other marks for the end of a word.
_MARKS = regex(
    "[\u0300-\u036f"  # Latin, Greek and Cyrillic
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew
    "\u0610-\u061a\u0640\u064b-\u065f\u0670"  # Arabic
    "\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb4-\u0ebc\u0ec8-\u0ece"  # Thai and Lao
    "\u102b-\u103e\u17b4-\u17d3]"  # Burmese and Khmer
)
#: Letters that Unicode does not take apart, as people type them on a keyboard that lacks them.
_TYPED_AS = dict(zip("đĐłŁøØħĦı", "dDlLoOhHi", strict=True)) | {
    "ß": "ss",
    "æ": "ae",
    "Æ": "Ae",
    "œ": "oe",
    "Œ": "Oe",
}
_SPECIAL_LETTER = regex(f"[{''.join(_TYPED_AS)}]")
# Both start with a capital, which lets the regular expression engine skip ahead.
_HUMP = regex(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))")
_ENDING = regex(r"(?<=...)(?:ations?|ions?|ings?|ie[sd]|ed|es|ly|(?<!s)s|e|y)$")
_LETTERS = bytes(byte | 32 if chr(byte).isalpha() and byte < 128 else 32 for byte in range(256))

_STOP_WORDS = """
    a about after again all also am an and any anyone anything are as at be because been before
    being both but by can could did do does doing done each ever for from get go got had has
    have having he her here hers him his how i if in instead into is it its just let may me
    might more most much must my no nor not now of off on once one only or other our ours
    out over own please rather really same shall she should so some someone something such
    than that the their theirs them then there these they this those through to too up us
    very was we were what when where whether which while who whom whose why will with would
    yes yet you your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
#: Such as "didn't", and the "'s" of a name.
CONTRACTION = regex(r"\b[a-z]+n['’]t\b|(?<=\w)['’](?:s|d|m|ll|re|ve)\b", re.IGNORECASE)
_IRREGULAR = """
    begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
    child/children choose/chose/chosen come/came draw/drew/drawn drive/drove eat/ate
    fall/fell feel/felt find/found forget/forgot/forgotten freeze/froze/frozen
    give/gave/given grow/grew hang/hung hide/hid/hidden hold/held index/indices keep/kept
    know/knew leave/left lose/lost make/made meet/met overwrite/overwrote/overwritten
    pay/paid rebuild/rebuilt rewrite/rewrote/rewritten run/ran say/said see/saw/seen
    sell/sold send/sent speak/spoke spend/spent take/took/taken teach/taught tell/told
    think/thought throw/threw/thrown undo/undid/undone win/won write/wrote/written
"""
#: The forms of a word that no ending relates: "why did we choose" asks about "we chose".
FORMS = {form: forms.split("/") for forms in _IRREGULAR.split() for form in forms.split("/")}


def pairs(run: str) -> list[str]:
    """Unspaced text has no words to find, so each two characters in a row stand for one."""
    return [run[at : at + 2] for at in range(len(run) - 1)] or [run]


def normal(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def folded(text: str) -> str:
    """Without diacritics, so that a word is found whether or not either side has them."""
    if text.isascii():
        return text
    bare = _MARKS.sub("", unicodedata.normalize("NFKD", text))
    return _SPECIAL_LETTER.sub(lambda letter: _TYPED_AS[letter[0]], normal(bare))


def _space_before(hump: re.Match[str]) -> str:
    return " " + hump[0]


def split_humps(text: str) -> str:
    """`refreshToken` and `HTTPServer` as two words each."""
    return _HUMP.sub(_space_before, text)


def _spaced(run: re.Match[str]) -> str:
    # The last character stands alone too, so that every character starts some token.
    return f" {' '.join(pairs(run[0]))} {run[0][-1] if len(run[0]) > 1 else ''} "


def indexed(text: str) -> str:
    """What FTS5 is given for a text. A phrase is found if it is given the same treatment."""
    if not text.isascii():
        text = UNSPACED_RUN.sub(_spaced, folded(text))
    return split_humps(text)


def spellings(text: str) -> set[str]:
    """The words that a mistyped one could have been meant as."""
    found = set(text.encode().translate(_LETTERS).split())
    return {word.decode() for word in found if 4 <= len(word) <= 24}


@lru_cache(maxsize=8192)
def root(word: str) -> str:
    """The start that a word shares with its other forms, roughly."""
    return _ENDING.sub("", word)
