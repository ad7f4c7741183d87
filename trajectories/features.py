"""Where recall, lessons, imports and team work join the recorder.

Each is a package with a `feature` module. That module is imported by every command and hook, so
it imports its package's other modules inside its methods.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from trajectories.model import Event, Finding, Trajectory

if TYPE_CHECKING:
    from trajectories.project import Project
    from trajectories.store.log import Store

_PACKAGES = ("importing", "team", "search", "lessons")


class Feature:
    def catch_up(self, project: Project) -> None:
        """Before every command, session start and stop. Must cost nothing if nothing is new."""

    def documents(
        self,
        project: Project,
        keys: list[str],
        purpose: Literal["index", "search", "hint"],
        as_of: int | None,
    ) -> list[Event]:
        """Those of these record keys that are its own things to search, as events with those ids.

        For the index it gives them all; otherwise only what this caller may be shown.
        """
        return []

    def about(self, project: Project, path: str) -> list[str]:
        """The keys of a few of its documents that concern a file, the best first."""
        return []

    def successor(self, store: Store, decision: Event, until: int) -> Event | None:
        """Whatever of its own had replaced a decision by then."""
        return None

    def disowns(self, project: Project, event: Event) -> bool:
        """Whether something that this event says is since retired or in dispute."""
        return False

    def completing(self, project: Project, trajectory: Trajectory) -> list[str]:
        """Before a trajectory is completed. Returns lines for the user."""
        return []

    def background(self, project: Project) -> bool:
        """One short step of work in the worker's spare time. Returns whether there is more."""
        return False

    def scrub(self, project: Project) -> list[str]:
        """Records were forgotten: erase what derives from them outside projections' tables.

        Returns the copies that cannot be reached.
        """
        return []

    def check(self, project: Project) -> list[Finding]:
        """For `doctor`, repairing what can be repaired."""
        return []


@cache
def every() -> tuple[Feature, ...]:
    return tuple(import_module(f"trajectories.{name}.feature").feature for name in _PACKAGES)
