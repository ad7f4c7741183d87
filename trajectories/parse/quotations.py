"""Which parts of a text are someone else's words: quotations, code blocks and pasted text."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trajectories.parse.markdown import CODE_BLOCK
from trajectories.patterns import regex

_BULLET = r"(?:[-*+•]|\d+[.)]) "
#: In Markdown a quoted paragraph goes on without `>`, up to an empty line or another block.
_CONTINUATION = rf"(?:\n(?![ \t]*+(?:{_BULLET}|>|#+ |```|~~~|---))[ \t]*+\S[^\n]*+)*+"
_OPENING = regex(
    rf"{CODE_BLOCK.pattern}"
    rf"|^[ \t]*+(?:{_BULLET})?>(?!>>[ \t\r]*$)[> \t\r]*+(?:[^\n]++{_CONTINUATION})?"
    r"|(?P<indented>(?:\A|(?<=\n\n)|(?<=\n\r\n)|(?<=:\n))(?:(?: {4}|\t)[^\n]*+\n?)++)"
    r"""|(?P<pair>\"\"\"|'''|<!--|<(?P<tag>[A-Za-z][\w-]{0,40})(?: [^<>\n]{0,200})?>)"""
    r"""|(?<![^\s(*_])(?:"[^\s"][^"]{0,2000}+"|“[^“”]{0,2000}+”|«[^«»]{0,2000}+»)""",
    re.MULTILINE,
)
_CLOSING = regex(r"""\"\"\"|'''|-->|</[\w-]{1,41}>""")
#: Writers put their own words in these.
_OWN_TAGS = frozenset({"details", "summary", "answer", "response", "result", "b", "i", "em"})
_IN_A_LIST = regex(rf"(?:\A|\n) {{0,3}}{_BULLET}[^\n]*+(?:\n(?:[ \t\r][^\n]*+)?)*+\Z")
_BLANK_LINE = regex(r"\n\s*\n")
_FEWEST_QUOTED_WORDS = 4

_SOURCE = r"(?:issue|ticket|e-?mail|message|comment|review|report|thread|log|output|readme|docs?)"
#: Nothing marks the end of what such words introduce.
_PASTE_FOLLOWS = regex(
    rf"(?i)\b(?:{_SOURCE}(?: #?[\w-]*\d| text| body| description| below| from [\w ]{{1,30}})?"
    r"|says|said|wrote|writes|reads|pasted?|quote|verbatim)[*)]{0,2}:(?:[ \t\r*]*\n|(?<=s:) )"
)
_QUOTED_SENTENCE = regex(r"(?m)^[ \t]*+>.*[.?!][ \t\r]*+$")
_PASTED_LINE = regex(r"(?m)^(?:[$|❯]|\t|    )[^\n]*")


def _end(text: str, found: re.Match[str], last_closings: dict[str, int]) -> int | None:
    """Where the quotation that starts here ends, or None if it is not one after all."""
    start, end = found.span()
    if found["indented"]:
        nested = re.match(rf"\s*{_BULLET}", found[0])
        return None if nested or _IN_A_LIST.search(text[max(start - 1000, 0) : start]) else end
    if found["pair"]:
        closing = f"</{found['tag']}>" if found["tag"] else found[0].replace("<!--", "-->")
        if found["tag"] in _OWN_TAGS or last_closings.get(closing, -1) < end:
            return None
        return text.index(closing, end) + len(closing)
    if found[0][0] in '"“«':
        # A few words in quotation marks are a name or a term.
        is_passage = len(found[0].split()) >= _FEWEST_QUOTED_WORDS
        return end if is_passage and not _BLANK_LINE.search(found[0]) else None
    return end


def quotations(text: str, start: int = 0) -> Iterator[tuple[int, int]]:
    """The spans of code blocks, `>` lines, tagged blocks and passages in quotation marks."""
    last_closings = {found[0]: found.start() for found in _CLOSING.finditer(text, start)}
    while found := _OPENING.search(text, start):
        end = _end(text, found, last_closings)
        if end is not None:
            yield found.start(), end
        start = end or found.end()


def own_words(text: str, *, typed: bool = False) -> str:
    """The text with a line break in place of each quotation.

    From what a person `typed`, pasted terminal lines go too, and all that follows words such as
    "Here is the issue:".
    """
    if typed:
        # People type fences in the middle of a line too.
        text = re.sub(r"`{3,}", "\n\\g<0>\n", text)
        # They answer a quoted sentence on the very next line.
        text = _QUOTED_SENTENCE.sub("\\g<0>\n", _without_unmarked_paste(text))
    kept, position = [], 0
    for start, end in quotations(text):
        kept.append(text[position:start])
        position = end
    own = "\n".join([*kept, text[position:]])
    return _PASTED_LINE.sub("", own) if typed else own


def _without_unmarked_paste(text: str) -> str:
    for lead in _PASTE_FOLLOWS.finditer(text):
        after = text[lead.end() : lead.end() + 200].lstrip("\r\n")
        if not after.startswith(("```", "~~~", ">", "<", '"', "“", "    ", "\t")):
            return text[: lead.end()]
    return text
