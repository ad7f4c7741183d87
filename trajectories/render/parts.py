"""An outline cut into parts that a page can load one at a time. Each event is in exactly one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from trajectories.model import Event, Story
from trajectories.render.timeline import Timeline, timeline
from trajectories.story.lines import Line, is_call, line_of
from trajectories.story.outline import Passage, Section, outline

_ROW_EVENTS = 150
_PART_ROWS = 150
#: A page arrives with about this many rows. The others load when their part is unfolded.
_FIRST_ROWS = 150


class Row(Struct):
    role: Literal["request", "steps", "reply"]
    line: Line

    @property
    def id(self) -> str:
        return self.line.events[0].id

    @property
    def has_replies(self) -> bool:
        return any(event.type == "reply" for event in self.line.events)


class Part(Struct):
    """A chapter, or a slice of a long one."""

    id: str
    section: Section
    continued: bool
    rows: list[Row]


def _remarks(events: list[Event]) -> Line:
    """One line for what folding leaves out, such as replies in the middle of a turn."""
    if len(events) == 1:
        return replace(line_of(events[0]), tone="routine", agent="")
    return Line(text=f"{len(events)} remarks along the way", tone="routine", events=events)


def _folded(passage: Passage, between: list[Event]) -> Iterator[Line]:
    unplaced = {event.id: event for event in between}
    lines = []
    for line in passage.lines:
        # A check that passes again also lists failures from earlier requests.
        if own := [unplaced.pop(each.id) for each in line.events if each.id in unplaced]:
            lines.append(replace(line, events=own))
    for line in [*lines, _remarks(list(unplaced.values()))]:
        for start in range(0, len(line.events), _ROW_EVENTS):
            events = line.events[start : start + _ROW_EVENTS]
            more = Line(text=f"Of these, from number {start + 1:,}", tone="routine", events=events)
            yield more if start else replace(line, events=events)


def _rows(section: Section, unfolded: bool) -> Iterator[Row]:
    lead, placed = section.chapter.agent, {id(e) for each in section.passages for e in each.events}
    unplaced = [event for event in section.chapter.events if id(event) not in placed]
    for passage in [Passage(events=unplaced), *section.passages]:
        between = list(passage.events)
        if passage.request:
            yield Row("request", line_of(between.pop(0), lead))
        ending = between[-1:] if passage.reply and between[-1].type == "reply" else []
        between = between[: len(between) - len(ending)]
        lines = (line_of(each, lead) for each in between) if unfolded else _folded(passage, between)
        yield from (Row("steps", line) for line in lines)
        if ending:
            yield Row("reply", Line(text=passage.reply, events=ending))


def _parts(section: Section, unfolded: bool) -> Iterator[Part]:
    rows = list(_rows(section, unfolded))
    for start in range(0, max(len(rows), 1), _PART_ROWS):
        # Named after an event, so that a link to it lasts through a split or a merge.
        first = rows[start].line.events if start else section.chapter.events
        id = f"chapter-{first[0].id if first else section.chapter.id}"
        yield Part(id, section, bool(start), rows[start : start + _PART_ROWS])


class PagedOutline:
    """`unfolded`: with a row for every step, in the order in which they happened."""

    def __init__(self, story: Story, unfolded: bool = False) -> None:
        self.story, self.unfolded = story, unfolded
        self.page = outline(story)
        self.parts = [part for each in self.page.sections for part in _parts(each, unfolded)]
        self.counts = Counter("step" if is_call(each) else each.type for each in story.events)

    @cached_property
    def timeline(self) -> Timeline | None:
        return timeline(self.story)

    @property
    def last_reply(self) -> Event | None:
        replies = [row for part in self.parts for row in part.rows if row.role == "reply"]
        return replies[-1].line.events[0] if replies else None

    @cached_property
    def places(self) -> dict[str, tuple[Part, Row]]:
        """By event id, the part and row that show it."""
        rows = ((part, row) for part in self.parts for row in part.rows)
        return {event.id: (part, row) for part, row in rows for event in row.line.events}

    def part(self, id: str) -> Part | None:
        return next((part for part in self.parts if part.id == id), None)

    def first_parts(self) -> set[str]:
        """The ids of those that start unfolded: the first, or of work in progress the latest."""
        room, ids = _FIRST_ROWS, set()
        for part in self.parts[:: -1 if self.story.trajectory.status == "active" else 1]:
            if room > 0 and part.rows:
                ids.add(part.id)
                room -= len(part.rows) + 1
        return ids
