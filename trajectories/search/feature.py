"""Where search and hints join the recorder."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trajectories.features import Feature
from trajectories.model import Finding
from trajectories.search.settings import HintSettings
from trajectories.sightings import Hook, Prompt

if TYPE_CHECKING:
    from trajectories.project import Project
    from trajectories.store.sessions import Session


class Recall(Feature):
    def advise(self, project: Project, hook: Hook, session: Session, warm: bool) -> list[str]:
        if hook.moment != "prompt" or not project.settings.get(HintSettings).prompts:
            return []
        from trajectories.parse.choices import is_substantial

        prompt = next((each.text for each in hook.sightings if isinstance(each, Prompt)), "")
        if not is_substantial(prompt):
            return []
        from trajectories.search import hints

        return hints.tell_once(session, hints.bearing_on(project, prompt, warm, session.trajectory))

    def background(self, project: Project) -> bool:
        from trajectories.search import database, upkeep

        return database.with_index(project, lambda index: upkeep.step(project, index))

    def scrub(self, project: Project) -> list[str]:
        from trajectories.search import database, upkeep

        return database.with_index(project, lambda index: upkeep.scrub(project, index))

    def check(self, project: Project) -> list[Finding]:
        from trajectories.search import database, upkeep

        return database.with_index(project, lambda index: upkeep.check(project, index))


feature = Recall()
