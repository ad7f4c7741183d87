"""A report's Markdown as headings, paragraphs and list items in plain words."""

from __future__ import annotations

import re
from typing import Literal

from msgspec import Struct

from trajectories.parse.markdown import without_code
from trajectories.patterns import regex
from trajectories.story.replies import undecorated

_CODE = "|code|"
_ITEM = regex(r"(\s*)(?:[-*+•✅✓✔]|\d{1,2}[.)]) +")
_HEADING = regex(r"#{1,6} +(.*)|\*\*([^*]+)\*\*:?(?: \([^()]*\):?)?")
_NOT_PROSE = regex(r"[|>━─═│┌└╭╰<]|[-=*_]{3}|`?★|[\w-]+-[Bb]y: |[\w-]+: \w{12,}$|🤖")
_TABLE_OF_CHANGES = regex(
    r"(?im)^\| *(?:file|function|issue|area|component)s? *\|(?:[^|\n]*\|)*? *"
    r"(?:changes?|fix|purpose|description) *\|\n\|[-:| ]+\n((?:\|.*\n?)+)"
)
_SYMBOLS = regex(r"[\u2600-\u27bf\u2b50\ufe0f\U0001f300-\U0001faff] ?")
_LINE_NUMBERS = regex(r" \((?:`?[\w./-]+:|lines? |[+~])[\d ,:+~–-]+(?: lines)?`?\)")
_PATH = regex(r"`(?:\w[\w.-]*+/)*?((?:[\w.-]++/)?[\w-][\w.-]*\.[a-z]\w*)(?::\d[\d,-]*)?`")


class Block(Struct):
    kind: Literal["heading", "text", "item", "other"]
    text: str
    indent: int = 0


def shorter_paths(text: str) -> str:
    """Line numbers go out of date, and the page lists the files in full."""
    return _PATH.sub(r"`\1`", _LINE_NUMBERS.sub("", text))


def _plain(text: str) -> str:
    return " ".join(shorter_paths(_SYMBOLS.sub("", undecorated(text))).split())


def _as_items(table: re.Match[str]) -> str:
    rows = (row.strip("| ").split("|") for row in table[1].splitlines())
    return "".join(f"- {cells[0].strip()}: {cells[-1].strip()}\n" for cells in rows)


def blocks(text: str) -> list[Block]:
    """Its headings, paragraphs and list items, each on one line. Code is `other`."""
    found: list[Block] = []
    is_open = False
    prose = _TABLE_OF_CHANGES.sub(_as_items, without_code(text, f"\n{_CODE}\n"))
    for line in prose.splitlines():
        stripped = line.strip()
        was_open, is_open = is_open, False
        if not stripped:
            continue
        if heading := _HEADING.fullmatch(stripped):
            found.append(Block("heading", (heading[1] or heading[2]).rstrip(":")))
        elif _NOT_PROSE.match(stripped):
            found.append(Block("other", ""))
        elif item := _ITEM.match(line):
            found.append(Block("item", line[item.end() :], len(item[1])))
            is_open = True
        elif was_open and not stripped.startswith("**"):
            found[-1].text += f" {stripped}"
            is_open = True
        else:
            found.append(Block("text", stripped))
            is_open = True
    return [Block(each.kind, _plain(each.text), each.indent) for each in found]
