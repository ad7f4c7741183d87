"""Secrets in any syntax or in prose: a random-looking value near a word that names a secret."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from trajectories.patterns import regex
from trajectories.redact.rules import REDACTED
from trajectories.redact.values import is_literal, is_term, looks_random

#: The Russian and Turkish words lack their first letter, whose case RE2 cannot ignore in bytes.
_IN_OTHER_LANGUAGES = (
    "kennwort|contraseña|senha|hasło|wachtwoord|ароль|密码|密钥|パスワード|비밀번호"
    r"|lösenord|salasana|密碼|암호|ifre\b"
)
#: Commands that store a setting or an account, whose values may have any name.
_STORES_VALUE = (
    r"(?:env|config|variables?|secrets|(?:app)?settings|kv)[ :]-{0,2}(?:set|add|create|put) "
    r"|set(?:x|[ -]?env(?:-vars)?)[ =]|add_user |net user |smbclient "
)
#: These name a secret only when its value comes next, as in "jwt for staging is …".
_LABEL = (
    r"(?:pats?|jwts?|bearer|hmac|cookie|signing|licen[sc]e|p/w|pswd|clave|parola|heslo"
    r"|(?:t?otp|2fa|mfa)[ _-]?seed|(?:recovery|backup|access|activation|wifi)[ _-]?codes?)\b"
)
_SIGNING_IN = r"(?:sign|log) in (?:as|with) "
#: These say only that a secret may be near.
_ABOUT_SECRETS = r"(?:pin|vault|unlock|wifi|cipher|aes|snmp|webhook|dsn|one-time)\b"
_ANY_NAME = regex(
    r"pass|pw|psk|secret|secure|token|key|cred|auth|login|salt|crypt"
    rf"|{_IN_OTHER_LANGUAGES}|{_STORES_VALUE}|{_LABEL}|{_SIGNING_IN}|{_ABOUT_SECRETS}"
)
#: For RE2: text without this has no word that names a secret.
NAME_HINT = f"(?i:{_ANY_NAME.pattern})"
_CHARACTER = r"[\w+/!@#$%^*.~-]"
#: Letters, digits and symbols that alternate as they seldom do in a word.
_ODD = (
    r"(?:\d[A-Za-z+/]|[A-Za-z]\d|[a-z][A-Z][A-Z]|[A-Z][A-Z][a-z]|[a-z][A-Z][a-z]?[a-z][A-Z]"
    r"|\w[!@#%^*]\w)"
)
#: For RE2: what may be a random-looking value.
VALUE = rf"{_CHARACTER}*{_ODD}{_CHARACTER}*{_ODD}{_CHARACTER}*=*"

_SHORTEST = 10
#: How many characters and line breaks may lie between a name and its value.
_REACH, _LINES = 80, 3
#: The same for a word that has other meanings, and for a name that follows its value.
_SHORT_REACH = 40

_CAMEL_CASE = regex(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_NAME = regex(
    rf"""(?x) (?<![a-z])(?-x:(?P<command>{_STORES_VALUE})|(?P<label>{_LABEL})|{_SIGNING_IN})
    | (?P<plain> pass(?:w(?:[o0]r)?[dt](?!less)|phrase|code) | mot\ de\ passe
      | {_IN_OTHER_LANGUAGES}
      | secret(?!ar) | token(?![is]) | credential | \bcreds\b | secure\ ?string
      | (?:api|access|auth|private|licen[sc]e|signing|encryption|master)[\ _-]?key )
    | (?<![a-z])(?:keys?|tokens|(?:require)?pass|(?:root)?pw(?:d|ord)?|psk|login|salt
      |(?:en|de)crypt|(?:master)?auth(?:orization|enticate)?)(?![a-z])"""
)
_TOPIC = regex(
    rf"(?<![a-z])(?:{_ABOUT_SECRETS}|keystore)|{_NAME.pattern.removeprefix('(?x)')}", re.X
)
#: Sixteen or more letters of both cases and digits, with at most a short prefix.
_GENERATED = regex(r"(?:[a-z]{2,8}[_-]){0,2}(?=.*[a-z])(?=.*[A-Z])[A-Za-z\d]{16,}[\w+/=-]*")
#: A value that follows one of these is what that word says, whatever was named before it.
_OTHER_NAME = regex(
    r"""(?x) (?<![a-z])(?:commit\w*|sha\d*|md5|h1|hash\w*|digest|checksum|fingerprint|integrity
    |etag|o?ids?|[ug]uid|rev|revision|ref|branch|head|index|tree|session|checkpoint|request|trace
    |version|public|pub|ssh-\w+|sub|nonce|cursor)(?![a-z])"""
)
#: Keys and tokens that open nothing.
_OTHER_KIND = regex(
    r"(?:pub|public|publishable|cache|idempotency|page|next|continuation|primary|foreign|partition"
    r"|sort|object|host|gpg)[ _-]?\Z"
)
#: Ids, hashes, variables, paths, file names, dates, ranges of commits, versions and packages.
_NO_SECRET = regex(
    r"""(?x) (?:toolu|srvtoolu|msg|req|call|evt|traj|les|ses|cus|price|prod|pk)_ | sha\d+-
    | [A-Z]+_kw | 0x(?![0-9a-fA-F]{64}$) | [a-z\d]+(?:[A-Z][a-z]{3,})+$ | .*-0000
    | \$[A-Z_]+$ | [~.]*/?(?:[\w.@-]+/)*?\.?[A-Za-z][a-z]{2,}/(?!.*\+) | .*\.[a-z]{1,5}$
    | \d{4}-\d\d-\d\d | [0-9a-f]{7,}\.\. | .*@v?\d+\.\d | \**@[a-z\d-]+/
    | (?:[A-Z]{3,}\d*|[A-Z]?[a-z]{4,}\d*)/[A-Z]?[a-z]{4,}\d*$"""
)
_NAME_IN_PATH = regex(r".*/(?:token|key|secret)/")
_HEX = regex(r"[0-9a-f-]+|[0-9A-F-]+")
_SUBJECT = regex(r" +\S")
#: Another value has come between the name and this one.
_DATE = regex(r"\d{4}-\d\d-\d\d")
_BEFORE_VALUE = regex(r"""[\W\d]*+(?:[a-z_]++ *+[^\w\s]\W*+)?""")
_SAME_COMMAND = regex(r"(?:[^\n|;&]|\\\n)*")
_AFTER_LABEL = regex(r"""(?: for [\w.-]+(?: \w+)?)?(?: (?:is|was|es))?[ \t:="'`*\\>)→—-]+""")
_LETTER = regex(r"[^\W\d_]")
_WORD = regex(r"[^\W\d_]{2,}")
_REST_OF_VALUE = regex(r"""(?:[&?](?![\w.-]{1,40}=)[^\s"'`&?,;<)]+)*+""")


def _spelled_out(text: str) -> str:
    return _CAMEL_CASE.sub(" ", text.replace("\\n", "\n")).lower()


def _is_named_before(before: str, value: str) -> bool:
    before = _spelled_out(before)
    for name in reversed(list(_NAME.finditer(before))):
        gap = before[name.end() :]
        if name["command"]:
            if not _SAME_COMMAND.fullmatch(gap):
                continue
            # Only the last word is the value's own name.
            return not _OTHER_NAME.search(gap.rstrip(" \"'").rpartition(" ")[2])
        *lines, last_line = gap.split("\n")
        if len(lines) > _LINES or _OTHER_NAME.search(gap):
            return False
        if REDACTED.lower() in gap or _DATE.search(gap):
            return False
        if _OTHER_KIND.search(before, max(name.start() - 12, 0), name.start()):
            continue
        if name["label"]:
            if _AFTER_LABEL.fullmatch(gap):
                return True
            continue
        words = len(_WORD.findall(gap))
        # On a later line the value stands alone, or after a label such as `value:`.
        if lines and not _BEFORE_VALUE.fullmatch(last_line):
            return False
        if name["plain"] and not (_HEX.fullmatch(value) and len(value) in (40, 64) and words > 4):
            return True
        # A word with other meanings that ends a sentence, or tells of a cache, names nothing.
        is_label = not re.match(r"[.!?]\s", gap) and "cache" not in before
        if is_label and len(gap) <= _SHORT_REACH and words <= (1 if lines else 3):
            return True
    return False


def _is_named_after(before: str, after: str) -> bool:
    """As in "… is the API key". A list of commits has hashes before words of every kind."""
    name = _NAME.search(_spelled_out(after.partition("\n")[0]))
    return bool(name and name["plain"]) and not _OTHER_NAME.search(_spelled_out(before[-20:]))


def _is_on_topic(before: str, after: str, value: str) -> bool:
    """Little but a secret looks so random, so any word about secrets in its sentence will do."""
    if not _GENERATED.fullmatch(value) or not looks_random(value, times=1.5):
        return False
    before = _spelled_out(before.rpartition("\n\n")[2])
    if _OTHER_NAME.search(before[-_SHORTEST * 2 :]):
        return False
    around = before + " " + _spelled_out(after.partition("\n")[0])
    return any(
        not _OTHER_KIND.search(around, max(name.start() - 12, 0), name.start())
        for name in _TOPIC.finditer(around)
    )


def _could_be_secret(value: str) -> bool:
    if len(value) < (20 if _HEX.fullmatch(value) else _SHORTEST):
        return False
    is_other = _NO_SECRET.match(value) or is_term(value)
    return not is_other and looks_random(value) and is_literal(value)


def nearby_secrets(text: str, matches: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Those of these matches of `VALUE` that are secrets."""
    done = 0
    for start, end in matches:
        if end - start < _SHORTEST or start < done:
            continue
        around = text[max(start - _REACH, 0) : min(end, start + 200) + _SHORT_REACH]
        is_listed = done and start - done <= _SHORT_REACH and not _LETTER.search(text, done, start)
        if not (is_listed or _ANY_NAME.search(around.lower())):
            continue
        if text[start - 1 : start + 1] in ("\\n", "\\t"):
            start += 1
        if in_path := _NAME_IN_PATH.match(text, start, min(end, start + 200)):
            start = in_path.end()
        end = start + len(text[start:end].rstrip("."))
        value = text[start : min(end, start + 200)]
        if not _could_be_secret(value):
            continue
        before, after = text[max(start - _REACH, 0) : start], text[end : end + _SHORT_REACH]
        is_hash = _HEX.fullmatch(value) and len(value) in (36, 40, 64)
        if is_hash and before.endswith("\n") and _SUBJECT.match(text, end):
            # A line of a log or a list.
            continue
        if (
            is_listed
            or _is_named_before(before, value)
            or (not is_hash and _is_named_after(before, after))
            or _is_on_topic(before, after, value)
        ):
            rest = _REST_OF_VALUE.match(text, end)
            done = rest.end() if rest else end
            yield start, done
