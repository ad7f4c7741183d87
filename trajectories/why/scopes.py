"""Which repository a question is about, and which projects may have recorded work in it."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from trajectories import registry
from trajectories.git import commands as git
from trajectories.git import nesting
from trajectories.git.checkout import Checkout, find_checkout
from trajectories.home import user_folder
from trajectories.project import Project
from trajectories.store import commits
from trajectories.store.log import Store


class Scope(NamedTuple):
    """A project's record of one repository."""

    project: Project
    #: Where to ask git.
    root: str
    #: What the project's events put before the repository's paths.
    prefix: str

    @property
    def store(self) -> Store:
        return self.project.store

    def recorded(self, paths: list[str]) -> list[str]:
        return [self.prefix + path for path in paths]


def repository_of(project: Project, path: Path) -> Checkout:
    """The project's checkout, unless a file is in another worktree or a repository inside it."""
    own, found = project.checkout, find_checkout(str(path.parent))
    is_near = found.common_dir == own.common_dir or Path(found.root).is_relative_to(own.root)
    return found if found.common_dir and is_near and found.root != own.root else own


def repositories(project: Project) -> list[Checkout]:
    """Its own, then those inside it in which it has recorded work."""
    own = project.checkout
    return [each for each in (own, *commits.nested(project.store, own)) if each.common_dir]


def scopes(project: Project, repository: Checkout) -> list[Scope]:
    """The caller's first. A session is recorded where it began, which may be further out."""
    own = Scope(project, repository.root, nesting.prefix(project.checkout, repository))
    found, user = [own], user_folder(project.env)
    roots = [Path(each.root) for each in git.worktrees(repository)]
    for info in registry.infos(project.home) if roots else ():
        folder = Path(info.root)
        prefixes = [f"{r.relative_to(folder).as_posix()}/" for r in roots if folder in r.parents]
        if info.git_dir == repository.common_dir:
            prefixes = [""] if own.prefix else []
        checkout = find_checkout(info.root) if prefixes and info.id != project.id else None
        # Another repository may have taken the place of the one that was recorded.
        if checkout and (now := registry.find(project.home, checkout, user)) and now.id == info.id:
            other = Project(checkout, project.env, project.projections, info=now)
            found += [Scope(other, repository.root, prefix) for prefix in prefixes]
    return found
