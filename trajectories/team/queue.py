"""Planning a task for later, and claiming the first that is ready."""

from __future__ import annotations

from collections.abc import Sequence

from trajectories import lookup
from trajectories.ingest.attribution import Attribution
from trajectories.model import PLANNED, Issue
from trajectories.project import Project
from trajectories.store import trajectories
from trajectories.tasks import lifecycle
from trajectories.tasks.lifecycle import Outcome
from trajectories.team.plans import AFTER, first_ready


def plan(
    project: Project,
    title: str = "",
    *,
    after: Sequence[str] = (),
    issues: Sequence[Issue | str] = (),
    tags: Sequence[str] = (),
    description: str = "",
) -> Outcome:
    """Add a task to the queue, to be claimed once those in `after` are complete."""
    stated, remarks = lifecycle.description_of(project, title, issues, tags, description)
    store, now, id = project.store, project.now(), lifecycle.new_id()
    with store.transaction():
        earlier = {task.id: task for task in (lifecycle.own(project, ref) for ref in after)}
        for task in earlier.values():
            if not task.named:
                # An unnamed one would close by itself, and would not be synced.
                trajectories.state(store, task.id, now, {"named": True})
                remarks.append(f'{task.id} is now a named task: "{task.title}".')
        stated |= {"started_at": now, f"extra:{PLANNED}": True, f"tag:{PLANNED}": True}
        if earlier:
            stated[f"extra:{AFTER}"] = list(earlier)
        trajectories.state(store, id, now, stated)
    return Outcome(lookup.find(project, id), remarks)


def begin(project: Project, id: str) -> Outcome:
    """Make a task that has been claimed current."""
    with project.store.transaction():
        lifecycle.take_up(project, Attribution(project), id)
    return Outcome(lookup.find(project, id))


def claim_locally(project: Project) -> Outcome:
    with project.store.transaction():
        task, now = first_ready(project.store), project.now()
        trajectories.restate(project.store, task.id, now, trajectories.claimed(now))
        return begin(project, task.id)
