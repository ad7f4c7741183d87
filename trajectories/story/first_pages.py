"""Telling whether a person changed a page that release 0.1.0 wrote, which kept no copy of it."""

from __future__ import annotations

import re

import msgspec

from trajectories.model import Story
from trajectories.story.record_format import STOCK_APPROACH
from trajectories.text import strings_in

#: All that the release put on a page besides the record's own words.
_LABELS = """
    Completed Abandoned Active Closed automatically UTC min days Outcome Approach Pull request
    Stated confidence Task Decisions Why Rejected Challenges Learnings Suggestions Chapters Work
    Commits Files changed details summary Note Retrospective and more replaced by a later one
    Derived from the record: nobody wrote; an answered question; approved plan; reply to agent's
    options. Written afterwards by model. after this was written. amp lt gt
"""
#: A longer description was cut.
_DESCRIPTION = 1000


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())


def _told(story: Story) -> list[str]:
    task, written = story.trajectory, story.retrospective
    said: list[object] = [task.title, task.description[:_DESCRIPTION], story.files]
    said += [commit.subject for commit in story.commits]
    said += [each.title for each in story.chapters if each.title_source != "prompt"]
    for event in story.events:
        if event.type == "decision":
            said += map(event.raw.get, ("question", "chosen", "reasoning", "alternatives"))
    said += [msgspec.to_builtins(written)] if written else []
    return [text for text in strings_in(said) if text != STOCK_APPROACH]


def is_unchanged(page: str, story: Story) -> bool:
    """Whether it has all that the story in the file beside it says, and no other word."""
    words = _words(page)
    known = " ".join([_LABELS, *strings_in(msgspec.to_builtins(story))]).casefold()
    text = " ".join(words)
    is_whole = all(" ".join(_words(each)) in text for each in _told(story))
    return is_whole and all(word in known for word in words)
