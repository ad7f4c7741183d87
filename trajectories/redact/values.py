"""Whether a value is a secret, or the code, placeholder or prose found in the same places."""

from __future__ import annotations

import re
from itertools import pairwise

from trajectories.patterns import regex

_PLACEHOLDER = regex(
    r"""(?xs) (?:\[private|\[?REDACTED)\b.* | [\W_]* | </?[\w\s.-]+>?\W*
    | [\w-]{0,12}[=-]?(?:\.\.\.|…)(?:\W.*)?
    | (?i:(?:[a-z]+[_.-]){0,3}(?:x+|your[_ -].*|here)) | [a-z]{2,4}_
    | [a-z:_/.-]+\$\{.* | \d{1,3}(?:_\d{3})+ | [A-Z_]+=(?:VALUE)?
    | \\?\$(?:[A-Z_][A-Z0-9_]*\W* | [a-z_]+ | \d | [({].* | env:.*)
    | [#%]?\{\D.* | \{\d?\} | %\w+% | %[sqvrd] | [%\\]\(.*"""
)
_KEYWORDS = regex(
    r"""(?ix) null|none|nil|undefined|true|false|yes|no|on|off|str|string|bytes|int|integer|number
    |bool|boolean|any|unknown|object|text|varchar|secretstr|required|optional|await|new|async
    |function|lambda|self|this|not|unset|set|missing|empty|hidden|redacted|inherit|include|omit
    |same-origin|read|write|bearer|basic|token|error|invalid|expired|incorrect|ok
    |[bs]crypt|argon2(?:id)?|pbkdf2|hashed|encrypted|enabled|disabled
    |base64[a-z-]*|\d{1,3}(?:ms|s|min|h|hrs?|d|days?)|[01]"""
)
_PROSE = regex(
    r"""(?ix) \b(?:the|an?|is|are|was|be|to|of|for|from|in|and|or|if|it|not|must|should|can|will
    |that|this|with|when|your?|flags?|options?|arguments?|instead|here|value|auth\w*|headers?
    |tokens?|required|command|string)\b"""
)
_TERM = regex(
    r"(?i)base\d\d\b|sha-?\d+\b|[ehr]s\d{3}$|utf-?8|\d+-?(?:bit|byte|char)|argon2|pbkdf2|oauth2"
    r"|secp\d{3}|(?:ed|x|curve)25519|aes-?\d{3}|web3"
)
_CAMEL_CASE = regex(r"[A-Z]?[a-z]+(?:[A-Z][a-z]{2,})+")
#: A version, a call, or a constant that is looked up, as in `env.API_KEY`.
_CODE = regex(
    r"[\^~v]?\d+\.\d+\.\d+(?:$|[(-])|[A-Z]+-[A-Z]+\d*\(|[a-z]+\.(?:\w+\.)*[A-Z\d]+_[A-Z_]+$"
)
_WORDS = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
#: The letters that often follow each letter, in English and in code.
_FOLLOWERS = """abcdgiklmnprstuvwy baeilorsuy caehiklortu dadeiorsu eacdefglmnpqrstvwxy faefilortu
gaehilnorsu haeiort iabcdefglmnoprstvz jeos kaeis ladeilostuy mabdeimopsu nacdefginostuv
obcdfgklmnoprstuvw paehiloprstu qu racdegikmnorstuvy sacehiklopstuy taceiohprstuy uabceilmnprst
vaei waehior xept ynps ze"""
_COMMON_PAIRS = frozenset(row[0] + letter for row in _FOLLOWERS.split() for letter in row[1:])


def words_of(name: str) -> list[str]:
    """The words of an identifier, however it joins them."""
    return [word.lower() for word in _WORDS.findall(name)]


def is_literal(value: str) -> bool:
    """Not a variable, a template, a mask or code."""
    return not (_PLACEHOLDER.fullmatch(value) or _CODE.match(value))


def is_keyword(value: str) -> bool:
    return _KEYWORDS.fullmatch(value.strip("*")) is not None


def is_term(value: str) -> bool:
    """The name of an algorithm or a format."""
    return len(value) < 20 and _TERM.match(value) is not None


def is_prose(value: str) -> bool:
    return " " in value and _PROSE.search(value) is not None


def is_argument(value: str) -> bool:
    """Not the next word of a sentence about a flag, nor a usage line's name for the value."""
    word = value.rstrip(".,:)")
    named = word.isupper() and word.endswith(("PASSWORD", "TOKEN", "KEY", "SECRET"))
    named |= value.startswith("(")
    return is_literal(value) and not (named or is_keyword(word) or _PROSE.fullmatch(word))


def is_unlike_a_word(value: str) -> bool:
    mixed = re.search(r"[A-Za-z][!@#$%^&*]|[\d!@#$%^&*][A-Za-z]|[A-Za-z]\d|^\d{6}", value)
    is_technical = "(" in value or is_term(value)
    return len(value) >= 6 and mixed is not None and is_literal(value) and not is_technical


def is_opaque(value: str) -> bool:
    """Long, and made by a machine: its words are too short to be words."""
    if len(value) < 16 or " " in value or not is_literal(value):
        return False
    start = value[:200]
    if len(words_of(start)) * 4 >= len(start):
        return True
    return re.search(r"[^\W_]{24}", start) is not None and not _CAMEL_CASE.fullmatch(start)


def looks_random(value: str, times: float = 1) -> bool:
    """Pairs of neighbours that no word or name would have outnumber the rest so many `times`."""
    odd = usual = 0
    for first, second in pairwise(value[:64]):
        if first in "-_./" or second in "-_./" or (first.isdigit() and second.isdigit()):
            continue
        if (first + second).lower() in _COMMON_PAIRS and not (first.islower() and second.isupper()):
            usual += 1
        else:
            odd += 1
    return odd >= max(usual * times, 6)
