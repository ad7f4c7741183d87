"""An agent's replies, which are Markdown and long, as short plain text."""

from __future__ import annotations

import re

from trajectories.parse.markdown import split_code, without_code
from trajectories.patterns import regex
from trajectories.text import one_line

OPENING_LIMIT = 320
#: An opening this long can be shown without what follows.
_ENOUGH = 40
_BOLD = regex(r"(?<![\w/*])\*\*(?![\s/*])([^*\n]{1,400})\*\*")
_LINK = regex(r"\[([^\[\]\n]{1,200})\]\(([^()\s]{1,500})\)")
_HEADING = regex(r"^#{1,6} +(.*?)[:.]?$", re.MULTILINE)
_RULE = regex(r"^(?:-{3,}|\|[-:| ]+\|)$", re.MULTILINE)
_BULLET = regex(r"(?:[-*]|\d+\.) +")


def _unlinked(link: re.Match[str]) -> str:
    """A link to a local file names it in its label."""
    return f"{link[1]} ({link[2]})" if "://" in link[2] else link[1]


def _plain(prose: str) -> str:
    prose = _HEADING.sub(r"\1:", _RULE.sub("", _BOLD.sub(r"\1", prose)))
    return re.sub(r"\n{3,}", "\n\n", _LINK.sub(_unlinked, prose))


def undecorated(text: str) -> str:
    """Without bold, heading, rule and link syntax. Code blocks stay as they are."""
    parts = (_plain(prose) + (block[0] if block else "") for prose, block in split_code(text))
    return "".join(parts).strip()


def opening_of(reply: str) -> str:
    """Its first whole sentences on one line, up to a list or heading if they say enough."""
    taken = ""
    for line in without_code(reply[: OPENING_LIMIT * 6], "…").splitlines():
        line = line.strip()
        opens_part = line.startswith(("#", "|", "…")) or _BULLET.match(line) or line.endswith(":")
        if opens_part and len(taken) >= _ENOUGH and not taken.endswith(":"):
            break
        if line and not line.startswith(("|", "#")):
            item = _BULLET.match(line)
            taken += " " + _plain(f"• {line[item.end() :]}" if item else line)
    text = one_line(taken or _plain(reply[:OPENING_LIMIT]), OPENING_LIMIT)
    end = text.rfind(". ", OPENING_LIMIT // 3) if text.endswith("…") else -1
    return text[: end + 1] if end > 0 else text
