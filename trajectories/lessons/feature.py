"""Where lessons join the recorder."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trajectories.features import Feature
from trajectories.lessons.steps import step
from trajectories.model import Event
from trajectories.store.log import Store

if TYPE_CHECKING:
    from trajectories.project import Project

#: How long a hook or a command mines. The rest is left to the worker or the next one.
_PASSING_SECONDS, _SPARE_SECONDS = 0.003, 0.03


class Lessons(Feature):
    def catch_up(self, project: Project) -> None:
        step(project, _PASSING_SECONDS)

    def background(self, project: Project) -> bool:
        return step(project, _SPARE_SECONDS)

    def about(self, project: Project, path: str) -> list[str]:
        from trajectories.lessons.queries import about_file

        return about_file(project.store, path)

    def successor(self, store: Store, decision: Event, until: int) -> Event | None:
        sql = """SELECT source FROM connection WHERE target = ? AND relation = 'supersedes'
                 AND ts <= ? ORDER BY ts DESC"""
        if stated := store.column(sql, decision.id, until):
            from trajectories.lessons.delivery import first_in_force

            return first_in_force(store, stated, until)
        return None

    def scrub(self, project: Project) -> list[str]:
        from trajectories.lessons import global_store

        return global_store.erase_forgotten(project)


feature = Lessons()
