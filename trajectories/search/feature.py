"""Where search and hints join the recorder."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trajectories.features import Feature
from trajectories.model import Finding

if TYPE_CHECKING:
    from trajectories.project import Project


class Recall(Feature):
    def background(self, project: Project) -> bool:
        from trajectories.search import upkeep

        return upkeep.step(project)

    def scrub(self, project: Project) -> list[str]:
        from trajectories.search import upkeep

        return upkeep.scrub(project)

    def check(self, project: Project) -> list[Finding]:
        from trajectories.search import upkeep

        return upkeep.check(project)


feature = Recall()
