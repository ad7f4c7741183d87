"""A page that reads like a pull request's description."""

from __future__ import annotations

from trajectories.model import Detail, Story
from trajectories.plugins import Site
from trajectories.story.outline import outline

from .markdown_pages import render_page


class Markdown:
    detail: Detail = "steps"

    def render(self, story: Story, site: Site) -> str:
        return render_page("story.md.j2", page=outline(story), story=story)


exporter = Markdown()
