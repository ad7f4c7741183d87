"""Where messages, the queue and sync join the recorder."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trajectories.features import Feature
from trajectories.model import Finding

if TYPE_CHECKING:
    from trajectories.project import Project


class Team(Feature):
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
