"""The viewer's page for a trajectory, as one file that needs nothing else."""

from __future__ import annotations

import msgspec

from trajectories.app.projects import open_project
from trajectories.model import Detail, Story
from trajectories.plugins import Site
from trajectories.render.html import render
from trajectories.render.parts import PagedOutline
from trajectories.story.sharing import Sharing


class Html:
    detail: Detail = "steps"

    def render(self, story: Story, site: Site) -> str:
        sharing = Sharing(open_project(site.root, site.env, drain=False))
        plain = sharing.without_machine_paths(msgspec.to_builtins(story))
        paged = PagedOutline(msgspec.convert(plain, Story))
        return render(
            "trajectory",
            served=False,
            paged=paged,
            loaded={event.id: event for event in paged.story.events},
            shown=paged.first_parts(),
        )


exporter = Html()
