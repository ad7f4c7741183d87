"""Where messages, the queue and sync join the recorder."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trajectories.features import BriefSection, Feature
from trajectories.model import Event, Finding, Trajectory

if TYPE_CHECKING:
    from trajectories.project import Project
    from trajectories.sightings import Hook
    from trajectories.store.sessions import Session


class Team(Feature):
    def brief(
        self, project: Project, trajectory: Trajectory | None, session: Session | None
    ) -> list[BriefSection]:
        from trajectories.context.brief import team

        return team.sections(project, trajectory, session)

    def advise(self, project: Project, hook: Hook, session: Session, warm: bool) -> list[str]:
        from trajectories.context import overlap
        from trajectories.team import inbox

        paragraphs = []
        if inbox.is_listening(hook, session) and (
            inbox.owed(hook, session, warm) or inbox.waiting(project.store, session, project.now())
        ):
            from trajectories.context.mail import deliver

            paragraphs = deliver(project, hook, warm)
        if hook.moment in ("tool", "prompt"):
            paragraphs += overlap.warnings(project, hook, session)
        return paragraphs

    def unheard(self, project: Project, hook: Hook) -> None:
        from trajectories.context.mail import take_back

        take_back(project, hook)

    def sent(self, project: Project, message: Event, session: Session) -> None:
        from trajectories.team.messages import post_line

        post_line(project, message, session)

    def background(self, project: Project) -> bool:
        from trajectories.sync.membership import SyncSettings, membership

        if project.settings.get(SyncSettings).background and membership(project.store).joined:
            from trajectories.sync.background import request

            request(project)
        return False

    def scrub(self, project: Project) -> list[str]:
        from trajectories.sync.membership import membership

        server = "the sync server's backups, and the server and other machines until they sync"
        return [server] if membership(project.store).name else []

    def check(self, project: Project) -> list[Finding]:
        from trajectories.sync.membership import membership

        own = membership(project.store)
        if own.trouble:
            return [
                Finding(False, f"Background sync failed. {own.trouble}", "Run `trajectory sync`.")
            ]
        return [Finding(True, f'The project syncs as "{own.name}".')] if own.joined else []


feature = Team()
