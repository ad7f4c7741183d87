"""Posting a trajectory's story to its issue or pull request, as one comment."""

from __future__ import annotations

from msgspec import Struct

from trajectories import lookup, plugins
from trajectories.errors import NotFound
from trajectories.model import Issue, Story, Trajectory
from trajectories.parse.branch_names import PLAIN
from trajectories.project import Project
from trajectories.store import events
from trajectories.story import export
from trajectories.story.summary import carried_by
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
    #: The titles and reasons that were left out because they come from prompts.
    withheld: list[str] = []


def _target(project: Project, trajectory: Trajectory) -> Issue | None:
    """The first linked issue that can take a comment, or else the latest pull request."""
    issues = [trackers.claimed(project, issue) for issue in trajectory.issues]
    request = events.latest(project.store, trajectory.id, "pull_request")
    if request and request.as_pull_request.get("url"):
        issues.append(trackers.parse_reference(project, request.as_pull_request["url"]))
    return min(issues, key=lambda issue: issue.system == PLAIN, default=None)


def _withhold_prompts(project: Project, story: Story) -> list[str]:
    """A comment is mailed out at once, so unlike a story file nobody can look it over first."""
    task, withheld = story.trajectory, []
    if task.title_source == "prompt":
        withheld.append(task.title)
        untyped = carried_by(task).title
        task.title = untyped.text if untyped else "Agent's work"
    for chapter in story.chapters:
        if chapter.title_source == "prompt":
            withheld.append(chapter.title)
            chapter.title = ""
    story.chapters = [chapter for chapter in story.chapters if chapter.title or chapter.events]
    withheld += [each.as_decision.pop("reasoning") for each in export.typed_reasons(project, story)]
    return list(dict.fromkeys(withheld))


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
    story = export.shareable_story(project, trajectory.id)
    withheld = _withhold_prompts(project, story)
    text = plugins.exporter("markdown").render(story, project.site)
    publication = Publication(trajectory.id, issue, f"{_fitted(text)}\n\n{marker}", "", withheld)
    if dry_run:
        return publication
    if issue is None:
        raise NotFound(f"{trajectory.id} has no issue or pull request. Name one with --to.")
    tracker = plugins.tracker(issue.system)
    publication.location = tracker.publish(issue, publication.body, marker, project.site)
    return publication
