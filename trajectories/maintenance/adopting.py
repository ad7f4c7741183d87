"""Giving a folder the record that its project had somewhere else."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from trajectories import identity, registry
from trajectories.app.projects import open_project
from trajectories.app.scrub import scrub
from trajectories.errors import BadInput, NotFound
from trajectories.identity import ProjectInfo
from trajectories.ipc import control
from trajectories.project import Project, close_stores
from trajectories.store import upkeep
from trajectories.text import some


def _chosen(project: Project, named: Path | None) -> ProjectInfo:
    others = [info for info in registry.infos(project.home) if info.id != project.id]
    lost = [info for info in others if identity.is_lost(info, project.checkout)]
    likely = registry.likely_earlier(project.home, project.checkout, project.id)
    if named:
        spellings = (os.path.normpath(named), os.path.realpath(named))
        if found := [info for info in [*likely, *lost] if info.root in spellings]:
            return found[0]
        if any(info.root in spellings for info in others):
            raise BadInput(f"{named} still uses its record. Remove that folder first.")
    elif len(likely) == 1:
        return likely[0]
    if not lost:
        raise NotFound("No record has lost its folder, so there is none to adopt.")
    choices = some([info.root for info in (not named and likely) or lost], 10)
    raise BadInput(f"Name the earlier folder, as in `trajectory init --adopt FOLDER`: {choices}.")


def adopt(folder: Path, env: Mapping[str, str], named: Path | None = None) -> ProjectInfo:
    """Returns the earlier project as it was. What was recorded here meanwhile is merged into it."""
    here = open_project(folder, env, create=False)
    old = _chosen(here, named)
    info = identity.handed_over(old, identity.describe(here.checkout, []))
    adopted = Project(here.checkout, env, here.projections, info=info)
    control.stop(env)
    if here.id:
        # The lock keeps hooks from adding to a store that has been copied.
        with here.store.transaction():
            upkeep.copy_store(here.store, adopted.store)
            registry.save(here.home, info)
            registry.remove(here.home, here.info)
        close_stores()
        if (merged := adopted.afresh()).store.local("unscrubbed"):
            scrub(merged)
    else:
        registry.save(here.home, info)
    return old
