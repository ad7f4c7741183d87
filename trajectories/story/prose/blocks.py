"""Markdown as paragraphs and list items, without code, quotations and most tables."""

from __future__ import annotations

import re

from msgspec import Struct

from trajectories.parse.markdown import without_code
from trajectories.parse.quotations import quotations
from trajectories.patterns import regex

_CODE = "|code"
_HEADING = regex(r"#{1,6} +(.*)|\*\*([^*]{1,100}?[^*.!?])\*\*:?$")
_ITEM = regex(r"(?:[-*+•]|\d{1,3}[.)]) +")
_LINK = regex(r"\[([^\[\]]{1,200})\]\([^()\s]+\)")
_EMPHASIS = regex(r"(`[^`]*`)|\*\*|(?<![\w*])[*_]([A-Za-z][^*_`]{0,80})[*_](?![\w*])")
_EMOJI = regex("[\u2600-\u27bf\u2b50\ufe0f\U0001f300-\U0001faff]+ ?")
_NUMBERING = regex(
    r"(?i)^(?:\w+ )?plan(?::| [—–-]) +"
    r"|^(?:(?:step|phase|part|task|change|fix|issue|bug) ?#?)?\d+\w?(?:[.):]| [—–-]) +"
)
_STARTS_BLOCK = regex(rf"[#|>…]|\*\*|{_ITEM.pattern}|{_EMOJI.pattern}")
_TRAILER = regex(r"[A-Z][a-z]+(?:-[A-Za-z]+)+: |🤖|`?[★─━]")
_TABLE_OF_CHANGES = regex(
    r"(?im)^\|(?:[^|\n]*\|)+? *(?:changes?|fix(?:ed)?|resolution|why|reason|rationale) *\|\n"
    r"\|[-:| ]+\n((?:\|.*\n?)+)"
)
_LINE_NUMBERS = regex(
    r" \((?:`?[\w./-]+:|~?[Ll]ines? ~?|[+~])[\d ,:+~–-]+(?: lines)?`?\)"
    r"|(?<=[\w`]) (?:at|on|around) lines? ~?\d+(?:[-–]\d+)?\b(?! and \d|, \d| of)"
    r"|(?<=\.[a-z]{2}):\d[\d,–-]*\b|(?<=\.[a-z]{3}):\d[\d,–-]*\b(?!/)"
)
_PATH = regex(r"(?<![^\s`(])(?:[\w.-]++/){2,}([\w.-]++/[\w-][\w.-]*\.[a-z]{1,6})(?![\w/])")


class Block(Struct, gc=False):
    text: str
    #: The nearest heading above it, and the one above that.
    heading: str
    section: str
    #: The line with a colon that introduces its list, or the item that it is nested in.
    lead_in: str
    listed: bool
    #: Nothing stands between it and its heading, or the start of the text.
    opens: bool
    #: Code, a table or a quotation was left out just before it.
    after_gap: bool


def plain(line: str) -> str:
    """Without emphasis, emoji and link targets. Code stays in backticks."""
    if "](" in line:
        line = _LINK.sub(r"\1", line)
    if "*" in line or " _" in line:
        line = _EMPHASIS.sub(lambda found: found[1] or found[2] or "", line)
    return (line if line.isascii() else _EMOJI.sub("", line)).strip()


def without_places(line: str) -> str:
    """Line numbers go out of date, and a page lists the files in full."""
    if "(" in line or ":" in line or " line" in line:
        line = _LINE_NUMBERS.sub("", line)
    return _PATH.sub(r"…/\1", line) if line.count("/") > 2 else line


def _as_items(table: re.Match[str]) -> str:
    rows = ([cell.strip() for cell in row.split("|")] for row in table[1].splitlines())
    told = ([cell for cell in row if len(cell) > 3] for row in rows)
    return "".join(f"- {cells[-2]}: {cells[-1]}\n" for cells in told if cells[1:])


def _ends_line(text: str) -> bool:
    return text[-1] in ":*" and text.count("(") <= text.count(")")


def _lines(markdown: str) -> list[tuple[int, str]]:
    """Each line with its indent. A sentence that was wrapped, as in a commit, is one line."""
    if "```" in markdown or "~~~" in markdown:
        markdown = without_code(markdown, f"\n{_CODE}\n")
    if "\n|" in markdown:
        markdown = _TABLE_OF_CHANGES.sub(_as_items, markdown)
    if "</" in markdown:
        for start, end in reversed([*quotations(markdown)]):
            if markdown[start] == "<" and markdown[start - 1 : start] in ("", "\n"):
                markdown = f"{markdown[:start]}{_CODE}\n{markdown[end:]}"
    found: list[tuple[int, list[str]]] = []
    wrapped = False
    for line in markdown.split("\n"):
        text = line.strip()
        if not text or _TRAILER.match(text):
            wrapped = False
            continue
        if wrapped and not _STARTS_BLOCK.match(text):
            found[-1][1].append(text)
        else:
            found.append((len(line) - len(line.lstrip()), [text]))
        wrapped = 35 < len(text) <= 100 and text[0] not in "#|>" and not _ends_line(text)
    return [(indent, " ".join(parts)) for indent, parts in found]


def blocks_in(markdown: str) -> list[Block]:
    found = []
    heading = section = lead_in = parent = ""
    level, opens, gap = 0, True, False
    for indent, line in _lines(markdown):
        if line[0] in "|>…<" or not line.strip("-=_*"):
            gap, lead_in = True, ""
        elif line[0] in "#*" and (title := _HEADING.match(line)):
            depth = 7 if title[2] else line.index(" ")
            section = heading if depth > level > 1 else section if depth == level else ""
            named = without_places(plain(title[1] or title[2] or ""))
            heading = _NUMBERING.sub("", named).rstrip(":")
            level, opens, gap, lead_in, parent = depth, True, False, "", ""
        else:
            item = _ITEM.match(line)
            text = without_places(plain(line[item.end() :] if item else line))
            above = (parent if indent > 1 and parent else lead_in) if item else ""
            if text and (item or indent < 4 or parent):
                found.append(Block(text, heading, section, above, bool(item), opens, gap))
            if indent <= 1:
                parent = text if item else ""
                lead_in = lead_in if item else text if text.endswith(":") else ""
            opens = gap = False
    return found
