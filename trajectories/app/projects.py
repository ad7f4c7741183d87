"""Opening projects, with the projections that every store has."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from trajectories.git.checkout import find_checkout
from trajectories.home import user_folder
from trajectories.lessons.steps import LESSONS
from trajectories.project import Project, projects_in
from trajectories.settings import Privacy, Settings
from trajectories.store.core import CORE
from trajectories.team.projection import TEAM

if TYPE_CHECKING:
    from trajectories.spool import Entry

PROJECTIONS = (CORE, TEAM, LESSONS)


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


def project_of(home: Path, entry: Entry) -> Project | None:
    """A spool entry's project. None if the user has excluded it, and then it gets no folder."""
    from trajectories.parse.observations import is_excluded

    checkout = entry.checkout
    # A model command for --llm runs in the data folder, which is nobody's project.
    if entry.event == "disabled" and Path(checkout.root) == home.resolve():
        return None
    privacy = Settings(home, Path(checkout.root), entry.env).get(Privacy)
    user = user_folder(entry.env)
    if any(is_excluded(folder, privacy, user) for folder in (checkout.root, checkout.main)):
        return None
    return Project(checkout, entry.env, PROJECTIONS, home=home)
