"""Fitting a brief into its budget, the most useful first."""

from __future__ import annotations

from msgspec import Struct

from trajectories.text import clip

#: A first line is cut to fit, unless less than this would be left of it.
_SHORTEST_CUT = 80


class BriefSection(Struct):
    heading: str
    #: The most useful first. Those that do not fit are left out.
    lines: list[str]
    #: Lower comes first.
    priority: int
    #: The share of the budget that it gets before any section gets more.
    share: float


def _text(section: BriefSection, lines: list[str]) -> str:
    return f"\n\n{section.heading}\n" + "\n".join(lines) if lines else ""


def _within(section: BriefSection, room: int) -> list[str]:
    room -= len(section.heading) + 2
    lines: list[str] = []
    for line in section.lines:
        if len(line) + 1 > room:
            if not lines and room > _SHORTEST_CUT and not line.endswith("]]"):
                lines.append(clip(line, room - 1))
            break
        lines.append(line)
        room -= len(line) + 1
    return lines


def fit(head: str, sections: list[BriefSection], budget: int) -> str:
    """Each section gets its share; what is left goes to those that come first."""
    head = clip(head, budget)
    sections = sorted((each for each in sections if each.lines), key=lambda each: each.priority)
    left = budget - len(head)
    shares = max(sum(each.share for each in sections), 1)
    texts = [_text(each, _within(each, int(left * each.share / shares))) for each in sections]
    left -= sum(map(len, texts))
    for index, section in enumerate(sections):
        left += len(texts[index])
        texts[index] = _text(section, _within(section, left))
        left -= len(texts[index])
    return head + "".join(texts)
