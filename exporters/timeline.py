"""Everything in the order in which it happened, as Markdown."""

from __future__ import annotations

from itertools import groupby

from msgspec import Struct

from trajectories import times
from trajectories.model import Chapter, Detail, Event, Story
from trajectories.plugins import Site
from trajectories.story.choices import Choice
from trajectories.story.lines import steps_of
from trajectories.story.outline import outline

from .markdown import render_page


class _Entry(Struct):
    ts: int
    chapter: Chapter
    #: None where the chapter opens.
    event: Event | None = None
    choice: Choice | None = None


class Timeline:
    detail: Detail = "steps"

    def render(self, story: Story, site: Site) -> str:
        page = outline(story)
        choices = {choice.event.id: choice for choice in page.choices if choice.event}
        entries = []
        for chapter in story.chapters:
            opened = min([chapter.started_at, *(event.ts for event in chapter.events)])
            entries.append(_Entry(opened, chapter))
            entries += [
                _Entry(each.ts, chapter, each, choices.get(each.id))
                for each in steps_of(chapter.events)
            ]
        entries.sort(key=lambda entry: entry.ts)
        days = groupby(entries, key=lambda entry: times.iso(entry.ts)[:10])
        return render_page("timeline.md.j2", page=page, story=story, days=days)


exporter = Timeline()
