"""Completing a trajectory: bring in what other tools know, end it, and write its story."""

from __future__ import annotations

from collections.abc import Callable

import msgspec

from trajectories import lookup
from trajectories.errors import BadInput
from trajectories.importing.enrichment import enrich
from trajectories.model import Json, Retrospective
from trajectories.project import Project
from trajectories.story import stories, story_files
from trajectories.story.file_versions import EditedStory
from trajectories.story.summary import carried_by
from trajectories.tasks import lifecycle
from trajectories.tasks.lifecycle import Outcome


def _filled(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, "", [])}


def revised_retrospective(
    project: Project, ref: str | None, given: Json, ask: Callable[[Json], Json] | None
) -> Retrospective | None:
    """What the agent has already written, overlaid with the given fields and then the answers."""
    if not _filled(given) and not ask:
        return None
    earlier = stories.retrospective_of(project.store, lifecycle.own(project, ref).id)
    fields = msgspec.to_builtins(earlier) if earlier and not earlier.model_written else {}
    fields |= _filled(given)
    if ask:
        fields |= _filled(ask(fields))
    if not fields.get("summary"):
        raise BadInput("A retrospective needs a summary. Add --summary TEXT.")
    return msgspec.convert(fields, Retrospective)


def complete(
    project: Project,
    ref: str | None = None,
    *,
    retrospective: Retrospective | None = None,
    write: bool = True,
    remind: bool = True,
) -> Outcome:
    """End a trajectory and write its story into the repository. It can be run again.

    `remind`: remark on it if there is no retrospective.
    """
    task = lifecycle.own(project, ref)
    remarks = enrich(project, task)
    lifecycle.end(project, task, "completed", retrospective)
    stories.share(project, task.id)
    latest = stories.retrospective_of(project.store, task.id)
    again = f"`trajectory complete {task.id} --summary TEXT`"
    outcome = carried_by(lookup.find(project, task.id)).outcome
    is_described = outcome is not None and outcome.source == "pull_request"
    if latest is None and remind and not is_described:
        remarks.append(f"It has no retrospective, so its summary is derived. Add one with {again}.")
    elif latest and latest.outdated:
        remarks.append(
            f"Its retrospective is outdated: files changed later. Renew it with {again}."
        )
    refused = False
    try:
        written = story_files.write(project, task.id) if write else []
    except EditedStory as refusal:
        written, refused = [], True
        remarks.append(str(refusal))
    if written:
        from trajectories.story.withholding import notices

        remarks += notices(project, task.id)
    return Outcome(lookup.find(project, task.id), remarks, written, refused)
