"""Posting a trajectory's story to its issue or pull request, as one comment."""

from __future__ import annotations

from msgspec import Struct

from trajectories import lookup, plugins
from trajectories.errors import NotFound
from trajectories.model import Issue, Trajectory
from trajectories.parse.branch_names import PLAIN
from trajectories.project import Project
from trajectories.store import events
from trajectories.story import export
from trajectories.story.withholding import Withheld
from trajectories.tasks import lifecycle, trackers

#: Bytes, so that it stays under GitHub's 65,536 characters however those are counted.
_LIMIT = 65_000
_CUT = "*Cut to fit a comment. `trajectory show` has the whole story.*"


class Publication(Struct):
    trajectory: str
    #: None only in a dry run of a trajectory that is linked to nothing.
    issue: Issue | None
    body: str
    #: Where the comment is. Empty in a dry run.
    location: str = ""
    #: What was left out: a person's typed words, and the text of linked issues.
    withheld: list[str] = []


def _target(project: Project, trajectory: Trajectory) -> Issue | None:
    """The first linked issue that can take a comment, or else the latest pull request."""
    issues = [trackers.claimed(project, issue) for issue in trajectory.issues]
    request = events.latest(project.store, trajectory.id, "pull_request")
    if request and request.as_pull_request.get("url"):
        issues.append(trackers.parse_reference(project, request.as_pull_request["url"]))
    return min(issues, key=lambda issue: issue.system == PLAIN, default=None)


def _fitted(story: str) -> str:
    """Cut between lines, since cutting a code span could turn its text into a mention."""
    data = story.strip().encode()
    if len(data) <= _LIMIT:
        return data.decode()
    kept = data[:_LIMIT].rpartition(b"\n")[0].decode().rstrip()
    return f"{kept}\n\n{_CUT}"


def publish(
    project: Project, ref: str | None = None, *, to: str = "", dry_run: bool = False
) -> Publication:
    """Post the story, or update the comment that was posted for it before."""
    ref = lookup.or_just_completed(project, ref)
    # A foreign story would choose both the words and the issue, and post with the user's token.
    trajectory = lookup.find(project, ref) if dry_run else lifecycle.own(project, ref)
    issue = trackers.parse_reference(project, to) if to else _target(project, trajectory)
    # Visible text, because not every tracker keeps HTML comments.
    marker = f"Recorded as `{trajectory.id}`."
    withheld: list[Withheld] = []
    story = export.shareable_story(project, trajectory.id, withheld.append)
    story.chapters = [chapter for chapter in story.chapters if chapter.title or chapter.events]
    text = plugins.exporter("markdown").render(story, project.site)
    body, left_out = f"{_fitted(text)}\n\n{marker}", [each.text for each in withheld]
    publication = Publication(trajectory.id, issue, body, "", left_out)
    if dry_run:
        return publication
    if issue is None:
        raise NotFound(f"{trajectory.id} has no issue or pull request. Name one with --to.")
    tracker = plugins.tracker(issue.system)
    publication.location = tracker.publish(issue, publication.body, marker, project.site)
    return publication
