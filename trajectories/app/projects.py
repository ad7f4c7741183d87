"""Opening projects."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from trajectories.app.projections import PROJECTIONS
from trajectories.git.checkout import find_checkout
from trajectories.project import Project, projects_in


def open_project(
    folder: str | Path = ".", env: Mapping[str, str] | None = None, *, drain: bool = True
) -> Project:
    """The project that `folder` belongs to, with everything that hooks have sent so far."""
    env = os.environ if env is None else env
    project = Project(find_checkout(str(folder)), env, PROJECTIONS, cwd=Path(folder).resolve())
    if drain:
        from trajectories.app.refresh import catch_up

        catch_up(project)
    return project


def all_projects(env: Mapping[str, str]) -> list[Project]:
    """Every project in the data folder, each seen from its main checkout."""
    return projects_in(env, PROJECTIONS)
