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
        earlier = {it.id: it for it in (lifecycle.own(project, ref) for ref in after)}
        for it in earlier.values():
            if not it.named:
                # Or it would close by itself, and other machines would never hear of it.
                trajectories.state(store, it.id, now, {"named": True})
                remarks.append(f'{it.id} is now a named task: "{it.title}".')
        stated |= {"started_at": now, f"extra:{PLANNED}": True, f"tag:{PLANNED}": True}
        trajectories.state(
            store, id, now, stated | ({f"extra:{AFTER}": list(earlier)} if earlier else {})
        )
    return Outcome(lookup.find(project, id), remarks)


def begin(project: Project, id: str) -> Outcome:
    """Make a task that has been claimed current."""
    with project.store.transaction():
        lifecycle.take_up(project, Attribution(project), id)
    return Outcome(lookup.find(project, id))


def _claim_here(project: Project) -> Outcome:
    with project.store.transaction():
        it = first_ready(project.store)
        trajectories.restate(
            project.store, it.id, project.now(), trajectories.claimed(project.now())
        )
        return begin(project, it.id)


def claim_next(project: Project) -> Outcome:
    """Start the first planned task that waits for nothing. With sync, the server decides."""
    from trajectories.sync import membership

    if membership.is_set_up(project):
        from trajectories.sync.claims import claim

        if outcome := claim(project):
            return outcome
    return _claim_here(project)
