"""Keeping lessons up to date. Every command and hook imports this, so the rest loads on use."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from trajectories.store import trajectories
from trajectories.store.record import Projection, Record

if TYPE_CHECKING:
    from trajectories.project import Project
    from trajectories.store.log import Store

_LOCK_WAIT_SECONDS = 0.05


def _refresh(kind: str, store: Store, changed: Mapping[str, list[Record]]) -> None:
    if kind == "trajectory":
        # Only a merge affects lessons.
        changed = {id: changed[id] for id in trajectories.merged_among(store, changed)}
    if changed:
        from trajectories.lessons import projection

        projection.REFRESH[kind](store, changed)


LESSONS = Projection(
    "lessons",
    1,
    "trajectories.lessons.tables",
    {kind: partial(_refresh, kind) for kind in ("trajectory", "given", "lesson", "connection")},
)


def step(project: Project, seconds: float) -> bool:
    """Copy global lessons and mine new ones for about `seconds`. Returns whether there is more."""
    from trajectories.lessons import global_store, mining

    copied = global_store.copy_some(project, _LOCK_WAIT_SECONDS)
    return mining.step(project, seconds, _LOCK_WAIT_SECONDS) or copied
