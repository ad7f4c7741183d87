"""The viewer's page for a trajectory, as one file that needs nothing else."""

from __future__ import annotations

from trajectories.model import Detail, Story
from trajectories.plugins import Site
from trajectories.render.html import render
from trajectories.render.parts import PagedOutline


class Html:
    detail: Detail = "steps"

    def render(self, story: Story, site: Site) -> str:
        paged = PagedOutline(story)
        return render(
            "trajectory",
            served=False,
            paged=paged,
            loaded={event.id: event for event in paged.story.events},
            shown=paged.first_parts(),
            filled={part.id for part in paged.parts},
        )


exporter = Html()
