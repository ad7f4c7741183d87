"""Recorded text in Markdown: it stays text when rendered, and readable when not.

It makes no link, image, heading, table or HTML, and mentions nobody. Its own `code spans` stay,
since nothing acts inside one.
"""

from __future__ import annotations

import re
from itertools import groupby
from urllib.parse import quote as percent_encode

from trajectories.parse.markdown import split_code
from trajectories.patterns import regex
from trajectories.text import printable

# GitHub finds mentions, references and addresses after it has undone backslashes, so only a code
# span stops them. Each is wrapped with the whole word that holds it.
_TOKENS = regex(r"(?<!`)`([^`\n]+)`(?!`)|[^\s`]+|[\s`]")
_AUTOLINKED = regex(r"@\w|#\d|://|www\.|\bGH-\d|\b(?:mailto|xmpp):", re.IGNORECASE)
_OPENERS, _CLOSERS = "(\"'", ".,;:!?)\"'"
_SPECIAL = regex(
    r"[`\[\]|$]|\\(?![A-Za-z0-9])|&(?=#?\w+;)|%(?=%)|#(?=\w)|<(?!\s)"
    r"|(?<![^\W_])_|_(?![^\W_])|(?<! )[*~]|[*~](?! )"
)
_BLOCK_START = regex(r"^(?:\d+(?=[.)](?: |$))|(?=[-+=>#:]))")
_HEADING_END = regex(r"(?<= )(?=#+$)")
_LIST_ITEM = regex(r"\s*(?:[-*+]|(\d{1,3})[.)]) +(?=\S)")
_WEB_URL = regex(
    r"https?://(?:[A-Za-z][\w-]*(?:\.[A-Za-z0-9][\w-]*)*(?<!\.\d)|\d{1,3}(?:\.\d{1,3}){3})"
    r"(?::[1-5]?\d{1,4}|:6[0-4]\d{3})?(?:[/?#]\S*)?",
    re.ASCII,
)


def web_url(url: str) -> str:
    """The URL with anything doubtful percent-encoded, or nothing if it is not a web address."""
    return percent_encode(url, safe="/:?#@!$&*+,;=%") if _WEB_URL.fullmatch(url) else ""


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _flat(text: str) -> str:
    return " ".join(printable(text).split())


def code(text: str) -> str:
    """A code span on one line."""
    text = _flat(text)
    ticks, pad = _ticks(text, 1), " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}" if text else ""


def fence(text: str, language: str = "") -> str:
    """A code block that nothing inside it can close."""
    text = printable(text).strip("\n")
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def _pieces(text: str) -> list[tuple[bool, str]]:
    """The text in order, each piece with whether it goes in a code span."""
    pieces = []
    for match in _TOKENS.finditer(text):
        word = match[0]
        if match[1] and match[1].strip():
            pieces.append((True, match[1]))
        elif _AUTOLINKED.search(word):
            after_openers = word.lstrip(_OPENERS)
            core = (
                after_openers if after_openers.endswith("www.") else after_openers.rstrip(_CLOSERS)
            )
            before, after = word[: -len(after_openers)], after_openers[len(core) :]
            pieces += [(False, before), (True, core), (False, after)]
        else:
            pieces.append((False, word))
    return [piece for piece in pieces if piece[1]]


def _escape(match: re.Match[str]) -> str:
    # Some renderers do not know `\<`.
    return "&lt;" if match[0] == "<" else f"\\{match[0]}"


def inline(text: str) -> str:
    """One line, safe anywhere but in a table."""
    parts = []
    for is_code, run in groupby(_pieces(_flat(text)), key=lambda piece: piece[0]):
        joined = "".join(piece for _, piece in run)
        parts.append(code(joined) if is_code else _SPECIAL.sub(_escape, joined))
    return _HEADING_END.sub(r"\\", _BLOCK_START.sub(r"\g<0>\\", "".join(parts)))


def link(label: str, url: str) -> str:
    """A link of our own making, or just the label if `url` is not a web address."""
    address = web_url(url)
    if not address:
        return inline(label)
    # Nothing inside a link's label is linked again, so `#12` can stay as it is.
    escaped = _SPECIAL.sub(lambda match: "#" if match[0] == "#" else _escape(match), _flat(label))
    return f"[{escaped}]({address})"


def _quoted_line(line: str) -> str:
    item = _LIST_ITEM.match(line)
    if item is None:
        return inline(line)
    return f"{f'{item[1]}.' if item[1] else '-'} {inline(line[item.end() :])}"


def paragraphs(text: str, lists: bool = False) -> str:
    """Several lines, with their breaks. `lists`: list items stay list items."""
    lines = "\n".join(map(_quoted_line if lists else inline, printable(text).splitlines()))
    return re.sub(r"\n{3,}", "\n\n", lines).strip()


def quote(text: str) -> str:
    """A block quote. Lists and code blocks keep their shape, since they cannot leave it."""
    blocks = []
    for prose, block in split_code(printable(text)):
        blocks.append("\n".join(map(_quoted_line, prose.splitlines())).strip())
        if block:
            blocks.append(fence(block["code"]))
    lines = "\n\n".join(filter(None, blocks)).split("\n")
    return "\n".join(f"> {line}".rstrip() for line in lines)
