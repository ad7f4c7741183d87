"""The projects that a server offers."""

from __future__ import annotations

from collections.abc import Mapping

from starlette.requests import Request

from trajectories.app.projects import all_projects
from trajectories.app.refresh import catch_up
from trajectories.errors import NotFound
from trajectories.git.checkout import find_checkout
from trajectories.project import GEMINI_VARIABLE, SESSION_VARIABLES, Project


class Projects:
    """A `Project` belongs to one thread, so every request gets its own."""

    def __init__(self, first: Project) -> None:
        #: Where `ui` was typed, which may be a worktree.
        self.first = first
        # An agent may have started the server, but whoever uses it is not that agent.
        callers = (*SESSION_VARIABLES, GEMINI_VARIABLE, "TRAJECTORY_AGENT")
        self._env = {name: value for name, value in first.env.items() if name not in callers}

    def all(self) -> list[Project]:
        return sorted(all_projects(self._env), key=lambda project: project.name.lower())

    def named(self, ref: str) -> Project | None:
        """By id or unique name."""
        known = self.all()
        found = [each for each in known if each.id == ref]
        found = found or [each for each in known if each.name == ref]
        return found[0] if len(found) == 1 else None

    def open(self, ref: str, caller: Mapping[str, str] = {}) -> Project:
        """With all that hooks have sent. `caller`: variables to add."""
        chosen = self.named(ref)
        if chosen is None:
            raise NotFound(f"No one project is called {ref[:80]!r}. Name it by its id.")
        checkout = self.first.checkout if chosen.id == self.first.id else chosen.checkout
        # Found again, since its branch may have changed.
        checkout = find_checkout(checkout.root) if checkout.common_dir else checkout
        project = Project(
            checkout,
            {**self._env, **caller},
            chosen.projections,
            home=chosen.home,
            info=chosen.info,
        )
        catch_up(project)
        return project


def projects_of(request: Request) -> Projects:
    projects: Projects = request.app.state.projects
    return projects
