"""A short outline of a trajectory, made without loading all of its steps."""

from __future__ import annotations

from bisect import bisect_right

from trajectories import lookup
from trajectories.model import STORY_TYPES, STRUCTURAL_TYPES, Story, Tokens
from trajectories.project import Project
from trajectories.store import events
from trajectories.store.stories import has_more_events
from trajectories.story import stories
from trajectories.story.outline import Outline, outline

_EVENTS = 800
_LINES = 70
_CHAPTERS = 20
_DECISIONS = 12


def _with_latest_steps(project: Project, id: str) -> Story:
    story = stories.quick_story(project, id)
    latest = events.newest(project.store, id, _EVENTS)
    starts = [chapter.started_at for chapter in story.chapters]
    for event in reversed(latest if starts else []):
        if event.type not in STORY_TYPES | STRUCTURAL_TYPES:
            story.chapters[max(bisect_right(starts, event.ts) - 1, 0)].events.append(event)
    for chapter in story.chapters:
        chapter.events.sort(key=lambda event: event.ts)
    story.trajectory.last_at = latest[0].ts
    return story


def _keep_latest_lines(page: Outline) -> None:
    room = _LINES
    for section in reversed(page.sections):
        kept = []
        for passage in reversed(section.passages):
            if room <= 0 or len(passage.lines) > _LINES:
                page.abridged = True
            if room > 0:
                passage.lines = passage.lines[-_LINES:]
                kept.append(passage)
                room -= len(passage.lines) + bool(passage.request) + bool(passage.reply)
        section.passages = kept[::-1]


def tokens_of(project: Project, id: str) -> dict[str, Tokens]:
    """By model. A story that is loaded without its steps has none."""
    usage = events.of_type(project.store, id, "usage")
    return stories.tokens_by_model(stories.counted_usage(project.store, usage))


def preview(project: Project, ref: str | None = None) -> Outline:
    """The outline with only its latest decisions, chapters and steps."""
    id = lookup.find(project, ref).id
    long = has_more_events(project.store, id, _EVENTS)
    story = _with_latest_steps(project, id) if long else stories.story(project, id)
    page = outline(story, chapters=_CHAPTERS)
    page.earlier_choices = len(page.featured[:-_DECISIONS])
    page.featured = page.featured[-_DECISIONS:]
    page.abridged = bool(long or page.earlier_choices or page.earlier_sections)
    _keep_latest_lines(page)
    return page
