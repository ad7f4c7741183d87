"""Opening projects."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from trajectories import identity, registry
from trajectories.app.projections import PROJECTIONS
from trajectories.git.checkout import find_checkout
from trajectories.home import data_folder, user_folder
from trajectories.project import Project, projects_in
from trajectories.story.story_files import FOLDER


def open_project(
    folder: str | Path = ".",
    env: Mapping[str, str] | None = None,
    *,
    drain: bool = True,
    create: bool = True,
    prose: bool = True,
) -> Project:
    """The project that `folder` belongs to, with everything that hooks have sent so far.

    Without `create`, a folder that has no project gets an empty one that is only for reading.
    Without `prose`, titles and derived decisions stay as they were last read.
    """
    from trajectories.app import refresh

    env = os.environ if env is None else env
    checkout, home, info = find_checkout(str(folder)), Path(data_folder(env)), None
    if not create:
        with suppress(OSError):
            info = registry.find(home, checkout, user_folder(env))
            if info is None and drain:
                refresh.drain(home, refresh.COMMAND_WAIT_SECONDS)
                info = registry.find(home, checkout, user_folder(env))
            # Stories that came with a clone need a store to be read into.
            if not (info or any(Path(checkout.root).glob(f"{FOLDER}/*/*.trajectory.json"))):
                info = identity.glance(checkout)
    project = Project(checkout, env, PROJECTIONS, info=info, cwd=Path(folder).resolve())
    if drain:
        refresh.catch_up(project, prose=prose)
    return project


def all_projects(env: Mapping[str, str] | None = None) -> list[Project]:
    """Every project in the data folder, each seen from its main checkout."""
    return projects_in(os.environ if env is None else env, PROJECTIONS)


def project_to_view(folder: Path, env: Mapping[str, str]) -> Project:
    """The folder's project, or any other if it is a plain folder with none.

    A repository gets one, for the JSON API to record into. A plain folder's would claim all
    the folders under it.
    """
    here = open_project(folder, env, create=False)
    if here.id:
        return here
    others = [] if here.checkout.common_dir else all_projects(env)
    return others[0] if others else open_project(folder, env)
