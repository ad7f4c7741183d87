"""Starting, switching and ending trajectories on purpose."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from trajectories import lookup
from trajectories.errors import BadInput
from trajectories.ingest.attribution import Attribution
from trajectories.model import HIDDEN, Issue, Json, Retrospective, Trajectory
from trajectories.project import Project
from trajectories.store import bindings, events, recent, sessions, trajectories
from trajectories.store.sessions import Session
from trajectories.story import story_files
from trajectories.tasks import notes, trackers
from trajectories.text import one_line
from trajectories.times import SECOND

_TAG_LIMIT = 100


class Outcome(Struct):
    trajectory: Trajectory
    #: What the user should know besides.
    remarks: list[str] = []
    #: Files written into the repository.
    written: list[Path] = []
    #: They were to be written, but that would have undone someone's changes.
    refused: bool = False


def tag_facts(project: Project, tags: Sequence[str], value: bool | None = True) -> Json:
    names = (one_line(notes.checked(project, "tag", tag, _TAG_LIMIT)) for tag in tags)
    return {f"tag:{name}": value for name in names}


def _fetched(project: Project, issues: Sequence[Issue | str]) -> tuple[Json, list[str]]:
    facts: Json = {}
    remarks = []
    for each in issues:
        parsed = trackers.parse_reference(project, each) if isinstance(each, str) else each
        issue, remark = trackers.fetch(project, parsed)
        facts |= trajectories.link_fact(issue)
        remarks += [remark] if remark else []
    return facts, remarks


def description_of(
    project: Project,
    title: str = "",
    issues: Sequence[Issue | str] = (),
    tags: Sequence[str] = (),
    description: str = "",
) -> tuple[Json, list[str]]:
    """The facts of a new task, with its issues fetched, and remarks on any that were not."""
    if not title.strip() and not issues:
        raise BadInput('A trajectory needs a title or an issue. Try `trajectory new "TITLE"`.')
    facts: Json = {"named": True} | tag_facts(project, tags)
    if title.strip():
        facts["title:given"] = notes.checked_title(project, title)
    if description.strip():
        facts["description"] = notes.checked(project, "description", description)
    links, remarks = _fetched(project, issues)
    return facts | links, remarks


def new_id() -> str:
    return "traj_" + os.urandom(6).hex()


def _only_session(project: Project) -> Session | None:
    here = [
        each
        for each in sessions.live(project.store, project.now())
        if each.worktree == project.checkout.worktree
    ]
    return here[0] if len(here) == 1 else None


def take_up(project: Project, attribution: Attribution, trajectory: str) -> None:
    """Make it current here, and move the session that the command is for."""
    now, checkout = project.now(), project.checkout
    if project.session:
        calling = sessions.calling(project.store, project.session)
        session = attribution.session(calling.id if calling else project.session)
        if not session.disabled:
            attribution.take_over(session, attribution.turn_start(session, now), trajectory)
            session.mark_briefed(trajectory)
    elif only := _only_session(project):
        attribution.bind(attribution.session(only.id), now, trajectory)
    bindings.take_up(project.store, trajectory, checkout.worktree, checkout.branch, now)
    attribution.set_place(trajectory, checkout, now, past=False)
    attribution.save()


def _adoptable(project: Project, attribution: Attribution) -> str:
    """The calling session's automatic trajectory, if all that it holds led up to this task."""
    session = sessions.calling(project.store, project.session)
    own = session and attribution.trajectory(session.trajectory)
    if not session or not own or own.named or own.status != "active" or own.id != session.opened:
        return ""
    return "" if recent.has_edits(project.store, own.id, session.request_at) else own.id


def new(
    project: Project,
    title: str = "",
    *,
    issues: Sequence[Issue | str] = (),
    tags: Sequence[str] = (),
    description: str = "",
) -> Outcome:
    """Start a named trajectory and make it current. With an issue, the title is optional."""
    facts, remarks = description_of(project, title, issues, tags, description)
    with project.store.transaction():
        attribution = Attribution(project)
        id = _adoptable(project, attribution)
        if not id:
            id, facts["started_at"] = new_id(), project.now()
        attribution.set_facts(id, project.now(), facts)
        attribution.set_place(id, project.checkout, project.now(), past=False)
        take_up(project, attribution, id)
    return Outcome(lookup.find(project, id), remarks)


def own(project: Project, ref: str | None) -> Trajectory:
    """A trajectory that a command may change."""
    found = lookup.find(project, ref, reading=False)
    if found.foreign:
        raise BadInput(
            f"{found.id} came in the repository's files. "
            f"Accept it with `trajectory import {story_files.FOLDER}`."
        )
    return found


def switch(project: Project, ref: str) -> Outcome:
    """Make a trajectory current here, reopening it if it has ended."""
    with project.store.transaction():
        found = own(project, ref)
        facts = {"named": True} | trajectories.REOPENED
        if found.planned:
            facts |= trajectories.claimed(project.now())
        trajectories.restate(project.store, found.id, project.now(), facts)
        take_up(project, Attribution(project), found.id)
    remarks = [] if found.status == "active" else [f"It was {found.status}, and is open again."]
    return Outcome(lookup.find(project, found.id), remarks)


def link(project: Project, issue: Issue | str, ref: str | None = None) -> Outcome:
    found = own(project, ref)
    facts, remarks = _fetched(project, [issue])
    trajectories.state(project.store, found.id, project.now(), facts)
    story_files.refresh(project, [found.id])
    return Outcome(lookup.find(project, found.id), remarks)


def end(project: Project, task: Trajectory, status: str, written: Retrospective | None) -> None:
    with project.store.transaction():
        if written:
            notes.retrospective(project, written, ref=task.id)
        if task.status != status or task.lapsed:
            ended = {"status": status, "completed_at": project.now(), "lapsed": False}
            ended |= trajectories.UNPLANNED if task.planned else {}
            trajectories.restate(project.store, task.id, project.now(), ended)
        if session := sessions.calling(project.store, project.session):
            sessions.end_task(project.store, session)


def reopen(project: Project, ref: str) -> Trajectory:
    """Undo the ending of a trajectory, and any reason given for abandoning it."""
    store, found = project.store, own(project, ref)
    if found.status == "active":
        raise BadInput(f"{found.id} is open already.")
    with store.transaction():
        reason = events.latest(store, found.id, "retrospective")
        if (
            found.status == "abandoned"
            and reason
            and reason.ts >= (found.completed_at or 0) - SECOND
        ):
            events.amend(store, reason, {"type": HIDDEN})
        trajectories.restate(store, found.id, project.now(), trajectories.REOPENED)
    story_files.refresh(project, [found.id])
    return lookup.find(project, found.id)


def abandon(project: Project, ref: str | None = None, *, reason: str = "") -> Outcome:
    """End a trajectory as given up. The reason becomes its retrospective's summary."""
    found = own(project, ref)
    end(project, found, "abandoned", Retrospective(summary=reason) if reason.strip() else None)
    story_files.refresh(project, [found.id])
    return Outcome(lookup.find(project, found.id))
