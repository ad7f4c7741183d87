"""References to issues: what one means, and what its tracker says about it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from trajectories.errors import BadInput, TrajectoryError
from trajectories.model import Issue
from trajectories.parse.branch_names import PLAIN
from trajectories.text import clip, one_line

if TYPE_CHECKING:
    from trajectories.project import Project

_REFERENCE_LIMIT = 500
_DESCRIPTION_LIMIT = 8000


def parse_reference(project: Project, text: str, system: str = "") -> Issue:
    """The issue that a key, number or URL means, without using the network."""
    from trajectories import plugins

    text, site = text.strip(), project.site
    if not text or len(text) > _REFERENCE_LIMIT or not text.isprintable():
        raise BadInput("That is not a reference to an issue. Give its key, number or URL.")
    names = [system] if system else sorted(plugins.names("tracker"), key=PLAIN.__eq__)
    for name in names:
        if issue := plugins.tracker(name).parse(text, site, named=bool(system)):
            return _recordable(project, issue)
    raise BadInput(f"{text!r} does not name a {system} issue. Give its key, number or URL.")


def claimed(project: Project, issue: Issue) -> Issue:
    """A plain key, such as one from a branch name, as the tracker that is now set up sees it."""
    return parse_reference(project, issue.url or issue.id) if issue.system == PLAIN else issue


def fetch(project: Project, issue: Issue) -> tuple[Issue, str]:
    """The issue with its title, description, state and URL, or as it was and a line saying why."""
    from trajectories import plugins

    try:
        return _recordable(project, plugins.tracker(issue.system).fetch(issue, project.site)), ""
    except TrajectoryError as error:
        why = one_line(project.redactor.text(str(error)), 400)
        return issue, f"The title and description of {issue.id} were not fetched. {why}"


def is_marked(comment: str, marker: str) -> bool:
    """Whether a comment ends as ours do. One that quotes ours, or adds to it, is someone's own."""
    return comment.strip().rpartition("\n")[2].strip() == marker


def _recordable(project: Project, issue: Issue) -> Issue:
    clean = project.redactor.text
    return replace(
        issue,
        id=clean(issue.id),
        url=clean(issue.url),
        title=one_line(clean(issue.title), 300),
        description=clip(clean(issue.description).strip(), _DESCRIPTION_LIMIT),
        state=one_line(clean(issue.state), 60),
    )
