"""Keeping lessons up to date. Every command and hook imports this, so the rest loads on use."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from trajectories.store import upkeep
from trajectories.store.record import Projection, Record, Refresh

if TYPE_CHECKING:
    from trajectories.project import Project
    from trajectories.store.log import Store

_LOCK_WAIT_SECONDS = 0.05


def _lazily(name: str) -> Refresh:
    def refresh(store: Store, changed: Mapping[str, list[Record]]) -> None:
        getattr(import_module("trajectories.lessons.projection"), name)(store, changed)

    return refresh


def _refresh_merged(store: Store, changed: Mapping[str, list[Record]]) -> None:
    if merged := upkeep.merged_among(store, list(changed)):
        _lazily("refresh_supported")(store, {id: changed[id] for id in merged})


LESSONS = Projection(
    "lessons",
    1,
    "trajectories.lessons.tables",
    {
        "trajectory": _refresh_merged,
        "given": _lazily("refresh_given"),
        "lesson": _lazily("refresh_lessons"),
        "connection": _lazily("refresh_connections"),
    },
)


def step(project: Project, seconds: float) -> bool:
    """Copy global lessons and mine new ones for about `seconds`. Returns whether there is more."""
    from trajectories.lessons import global_store, mining

    copied = global_store.copy_some(project, _LOCK_WAIT_SECONDS)
    return mining.step(project, seconds, _LOCK_WAIT_SECONDS) or copied
