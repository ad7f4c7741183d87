"""Where hints about files and failures join the recorder."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trajectories.features import Feature
from trajectories.search.settings import HintSettings
from trajectories.sightings import Call, Hook

if TYPE_CHECKING:
    from trajectories.project import Project
    from trajectories.store.sessions import Session


class Why(Feature):
    def advise(self, project: Project, hook: Hook, session: Session, warm: bool) -> list[str]:
        calls = [each for each in hook.sightings if isinstance(each, Call)]
        if hook.moment != "tool" or not calls or calls[0].tool not in ("Read", "Bash"):
            return []
        from trajectories.context.tool_hints import at_call
        from trajectories.search.hints import tell_once

        wanted = project.settings.get(HintSettings)
        return tell_once(session, at_call(project, calls[0], session, wanted))


feature = Why()
