"""Code blocks and sentences in Markdown.

Hooks run this, so it uses regular expressions: importing markdown-it takes tens of milliseconds.
"""

from __future__ import annotations

import re

from trajectories.patterns import regex

_MARGIN = r"^[ \t>]*+(?:[-*] |\d+\. )?"
#: Tildes that are indented, or lead to a caret, underline code in a pasted error.
_FENCE = r"`{3,}+(?![^\n`]*+`)|(?<![ \t]{4})~{3,}+(?!\^)"
#: A fence closes on one that is at least as long, or at the end of the text.
CODE_BLOCK = regex(
    rf"{_MARGIN}(?P<fence>{_FENCE})[^\n]*+\n?"
    rf"(?P<code>(?s:.*?))(?:{_MARGIN}(?P=fence)[`~]*+(?!\S)|\Z)",
    re.MULTILINE,
)
_SENTENCE_END = regex(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)\s+|(?<=[。！？])")


def split_code(text: str) -> list[tuple[str, re.Match[str] | None]]:
    """Each stretch of prose, with the `CODE_BLOCK` that follows it. The last has none."""
    parts: list[tuple[str, re.Match[str] | None]] = []
    position = 0
    for block in CODE_BLOCK.finditer(text):
        parts.append((text[position : block.start()], block))
        position = block.end()
    return [*parts, (text[position:], None)]


def without_code(text: str, replacement: str = "") -> str:
    return CODE_BLOCK.sub(replacement, text) if "```" in text or "~~~" in text else text


def sentences(line: str) -> list[str]:
    return _SENTENCE_END.split(line)


def unmarked(line: str) -> str:
    """Without emphasis, heading marks, bullets and link targets."""
    line = re.sub(r"\[([^\[\]]+)\]\([^()\s]+\)", r"\1", line)
    line = re.sub(r"\*\*|`|(?<!\S)##+ |^\s*\*(?=\S)|(?<=[^\s*./])\*(?=\s|$)", "", line)
    return re.sub(r"^\s*(?:#+|[-*•>]|\d+[.)])\s+", "", line).strip()
