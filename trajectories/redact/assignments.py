"""Secrets that are known by the name that they are given, in any language or settings format."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import lru_cache

from trajectories.patterns import regex
from trajectories.redact.values import (
    is_keyword,
    is_literal,
    is_opaque,
    is_prose,
    is_term,
    looks_random,
    words_of,
)

#: From the keyword in a name to where its value starts. For RE2.
ASSIGNMENT = (
    r"(?i:pass|pwd|_pw\b|secret|token|key|credential|auth|salt|dsn)[\w.-]*"
    r"""\\*["'`]?\]?(?:: ?&?(?:str|string|String|SecretStr|Final)(?: \| None)? =|"""
    r"(?:\*\*)?[ \t]*(?:=>|={1,3}|!==?|:=|\?=|:(?:\*\* )?))[ \t]*"
)
#: How much of a name or value is looked at to judge it, which keeps the cost linear.
_LOOK_AHEAD = 200

_NAME_END = regex(r"[\w.-]*")
_QUOTE = regex(r"""[bru]?(\\*(?:\"\"\"|'''|["'`]))""")
_QUOTED = {quote: regex(rf"(?:[^{quote}\\\n]|\\.)*+") for quote in "\"'`"}
_BARE = regex(r"""(?:[^\s"'`&;,\\]|\\(?![nr"\\]|u00)|[&;,](?![\w .-]{1,40}[=:])(?=[^\s"'`&]))*+""")
_LINE = regex(r"[^\n]*")
_BLOCK = regex(r"[|>][+-]?\n([ \t]+)(\S[^\n]*(?:\n\1[^\n]*)*+)")
_CODE = regex(
    r"[*&!@:]?[A-Za-z_$][\w$]*+(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*+)*+(?:[(\[<{]|!\()|[(\[{=>]|!\w+$"
    # A slice's type, a negation, a path through a value that may be null, and sized types.
    r"|&\[|!+\w+\.\w|[\w.]+[!?]\.[\w\[]|\w+!\[|[uif]\d\d?\b"
    r"|(?:[A-Za-z][a-z]*(?:8|16|32|64|256|512|25519)(?:[A-Z][a-z]{2,})+)\b"
    r"|[a-z\d]+(?:Key|Token|Secret)\b"
)
_REFERENCE = regex(r"[*&@:]?[A-Za-z_]+\d?(?:(?:\??\.|::|->)[A-Za-z_]+\d?)*[!?:]?")
_CONSTANT = regex(r"_?[A-Z]+\d*(?:_[A-Z]+\d*)+")
_LAST_ARGUMENT = regex(r"[A-Za-z_.]+[)\]}]+(?:[.:,;\[]|$)")
_PATH = regex(r"(?:~|\.{1,2})?/[a-z_.A-Z][\w.-]*(?:/[\w.-]*)*|https?://[^@]*")
_ENDS_LINE = regex(r"[ \t]*(?:$|\n|\\n)|[ \t]+#")
#: As in "How to store the password: bcrypt".
_ARTICLE = regex(r"(?i)\b(?:the|an?|each|per) \Z")
_PLAIN_WORD = regex(r"(?:[A-Z]?[a-z]+|[Aa]rgon2\w*|(?i:pbkdf2|sha-?\d+))[.,?]?(?!\S)")
_STARTS_LINE = regex(r"(?:^|\n)[ \t+-]*$")

_PASSWORDS = ("password", "passwd", "passphrase", "passcode")
_SECRETS = ("secret", "token", "apikey", "secretkey", "accesskey", "privatekey")
_SECRET_KEYS = regex(
    "api|access|secret|private|signing|encryption|master|licen[sc]e|app|auth|account|client"
    "|deploy|subscription|admin|service|role|hmac|jwt|ssh|shared"
)
_ABOUT_A_SECRET = regex(
    "id|ids|name|file|path|dir|url|uri|endpoint|type|kind|count|len|length|size|limit|field|label|env"
    "|var|header|prefix|pattern|regex|re|sha|digest|at|ttl|expiry|policy|mode|method|ref|arn|sock"
    "|error|message|prompt|input|enabled|required|timeout|command|provider|user|username"
)
_NOT_CREDENTIALS = regex("page|next|continuation|cancel|cancellation|eos|bos|pad|unk|max|sync")


class Holds(Enum):
    """What a name says about its value."""

    NOTHING = 0
    #: A secret, if it looks machine-made.
    PERHAPS = 1
    SECRET = 2
    #: A secret, however weak.
    PASSWORD = 3


@lru_cache(maxsize=4096)
def holds(name: str) -> Holds:
    words = [word for word in words_of(name) if not word.isdigit()]
    *before, last = words or [""]
    qualifier = before[-1] if before else ""
    if last.endswith(_PASSWORDS) or (last in ("pass", "pwd", "pw") and before):
        return Holds.PASSWORD
    if name in ("pwd", "Pwd"):
        return Holds.PASSWORD
    if _ABOUT_A_SECRET.fullmatch(last) or _NOT_CREDENTIALS.fullmatch(qualifier):
        return Holds.NOTHING
    if last.endswith(_SECRETS) or name == "pass":
        return Holds.SECRET
    if last == "key" and _SECRET_KEYS.fullmatch(qualifier):
        return Holds.SECRET
    if any(word in _PASSWORDS or word in _SECRETS for word in before):
        return Holds.SECRET if name.isupper() else Holds.PERHAPS
    if last in ("auth", "authorization", "credential", "credentials", "salt", "dsn", "secrets"):
        return Holds.PERHAPS
    keyed = ("key" in before and ("api" in before or last == "data")) or (
        last in ("key", "keys", "tokens")
        and name.isupper()
        and qualifier not in ("cache", "public")
    )
    return Holds.PERHAPS if keyed else Holds.NOTHING


def is_secret(name: str, value: str) -> bool:
    """Whether a string that was given this name is a secret."""
    kind, value = holds(name), value[:_LOOK_AHEAD]
    if kind is Holds.NOTHING or not is_literal(value) or is_keyword(value):
        return False
    if _PATH.fullmatch(value) and not is_opaque(value.rpartition("/")[2]):
        return False
    if kind is Holds.PERHAPS:
        return is_opaque(value) and looks_random(value)
    # A label, or the name of the variable that holds the secret.
    if value.istitle() and value.lower() == name.lower():
        return False
    if re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value) and holds(value) is not Holds.NOTHING:
        return False
    if kind is Holds.PASSWORD:
        is_label = "password" in value.lower() or (value[0].isupper() and is_prose(value))
        return not (is_label and " " in value)
    return len(value) >= (8 if value.isdigit() else 4) and " " not in value


def _is_bare_secret(name: str, operator: str, value: str, after: str) -> bool:
    """Without quotes, a value may as well be an expression or the next word of a sentence."""
    word = value.rstrip(")]}.,;")
    if operator.strip() in ("==", "===", "!=", "!==") or not is_secret(name, word):
        return False
    if len(word) == 1 or (is_term(word) and after.startswith(" ")):
        return False
    if operator == "=" and name.isupper():
        return not (_CODE.match(value) and value[-1] in "([])")
    if _CODE.match(value) or _CONSTANT.fullmatch(word) or _LAST_ARGUMENT.match(value):
        return False
    if not _REFERENCE.fullmatch(word) or (word.isalnum() and word[-1].isdigit()):
        return True
    if word.isalpha() and is_opaque(word) and holds(word) is Holds.NOTHING:
        return True
    return _is_weak_secret(name, operator, word, value[len(word) :] + after)


def _is_weak_secret(name: str, operator: str, word: str, after: str) -> bool:
    """A plain word is a variable in code, and a secret in a URL or a settings file."""
    if re.search(r"[.:>]|^[*&@]", word) or after.startswith((",", ")", "]", "}")):
        return False
    is_password, repeats_name = holds(name) is Holds.PASSWORD, holds(word) is not Holds.NOTHING
    if operator == "=":
        return is_password or not repeats_name
    if not _ENDS_LINE.match(after):
        return False
    if "=" in operator:
        return is_password and not repeats_name and "_" not in word and "." not in name
    return is_password or name.isupper() or (name.lower() != "token" and word.islower())


def _quoted_end(text: str, start: int, quote: str, limit: int) -> int:
    if len(quote) == 1:
        return _span(_QUOTED[quote], text, start, limit)
    end = text.find(quote, start, limit)
    return end if end >= 0 else _span(_LINE, text, start, limit)


def _span(pattern: re.Pattern[str], text: str, start: int, limit: int) -> int:
    match = pattern.match(text, start, limit)
    return match.end() if match else start


def _value(text: str, begin: int, name: str, operator: str, start: int) -> tuple[int, int] | None:
    limit = start + _LOOK_AHEAD
    if opening := _QUOTE.match(text, start, limit):
        start, quote = opening.end(), opening[1]
        # In `input("Password: ")` the quote closes a string.
        if text[start : start + 1] in ("", " ", ")", ",", ";", "\n"):
            return None
        value = text[start : _quoted_end(text, start, quote, limit)]
        # A parser compares its tokens with words.
        is_syntax = "==" in operator and name.lower() == "token" and value.isalpha()
        if is_secret(name, value) and not is_syntax:
            return start, _quoted_end(text, start, quote, len(text))
        return None
    if holds(name) is not Holds.PERHAPS and (block := _BLOCK.match(text, start)):
        return block.span(2)
    end = _span(_BARE, text, start, limit)
    value = text[start:end]
    if _is_bare_secret(name, operator, value, text[end : end + 40]):
        end = _span(_BARE, text, start, len(text))
        return start, start + len(text[start:end].rstrip(")]}"))
    if holds(name) is Holds.PASSWORD and _STARTS_LINE.search(text[max(begin - 40, 0) : begin]):
        phrase = text[start : _span(_LINE, text, start, limit)]
        several = re.fullmatch(r"[a-z]+(?: [a-z0-9]+){2,}", phrase)
        if several and ":" in operator and not (is_keyword(value) or is_prose(phrase)):
            return start, start + len(phrase)
    return None


def assigned_secrets(text: str, matches: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """The spans of the secrets that follow these matches of `ASSIGNMENT`."""
    done = 0
    for hint, start in matches:
        if hint < done:
            continue
        begin = hint - _span(_NAME_END, text[max(hint - 60, 0) : hint][::-1], 0, 60)
        end = _span(_NAME_END, text, hint, start)
        name = text[begin:end][-_LOOK_AHEAD:].lstrip("-")
        if text[begin - 1 : begin] == "\\":
            name = name[1:]
        # As in "all checks pass: ...".
        is_verb = name == "pass" and text[max(begin - 2, 0) : begin].rstrip(" ").isalpha()
        # As in `${TOKEN:0:8}`. A default, as in `${TOKEN:-abc}`, is a value.
        is_slice = text.endswith("${", 0, begin) and text[start : start + 1].isdigit()
        is_ternary = text.endswith(('? "', "? '", '?"', "?'"), 0, begin)
        if (
            holds(name) is Holds.NOTHING
            or is_slice
            or is_ternary
            or (is_verb and "=" not in text[end:start])
        ):
            continue
        in_sentence = _ARTICLE.search(text, max(begin - 8, 0), begin) and text[end] == ":"
        if in_sentence and _PLAIN_WORD.match(text, start):
            continue
        operator = text[end:start].lstrip("\\\"'`]")
        if span := _value(text, begin, name, operator, start):
            done = span[1]
            yield span
