"""What one trajectory has to say about some files: its decisions, its request and its commits."""

from __future__ import annotations

import re

from msgspec import Struct

from trajectories import times
from trajectories.model import Commit, Event, Issue
from trajectories.parse.choices import is_request
from trajectories.project import Project
from trajectories.store import events, history, trajectories
from trajectories.store.log import Store
from trajectories.story import decisions, derived
from trajectories.story.stories import retrospective_of, without_rewritten
from trajectories.why.tracing import Lead

_MOST_DECISIONS = 5
_MOST_DEAD_ENDS = 2
#: Of those that name no file and came with another request, such as a plan's.
_MOST_GENERAL = 2
_MOST_COMMITS = 3
_READ = 200
#: Names in code, which plain words are not.
_IDENTIFIER = re.compile(r"\b\w*(?:[a-z][A-Z]|\w_\w)\w*")


class Reason(Struct, kw_only=True, rename="camel"):
    """One trajectory's part in it."""

    trajectory_id: str
    title: str
    status: str
    foreign: bool
    ts: int
    #: How the link was found.
    basis: str
    issues: list[Issue]
    #: The prompt that led to the change.
    request: Event | None
    #: Those that bear most on it first. One that was replaced has `raw.replacedBy`.
    decisions: list[Event]
    #: What was tried there and dropped.
    dead_ends: list[Event]
    commits: list[Commit]
    summary: str
    #: The folder of the project that recorded it, if that is not the caller's.
    recorded_in: str = ""


class Subject(Struct):
    """What was asked about."""

    #: As events name them.
    paths: list[str]
    #: The line and those beside it.
    code: str = ""
    #: The commit that last changed the line or was asked about, if the question is that exact.
    commits: list[Commit] | None = None
    #: When the line or commit was written.
    ts: int = times.END_OF_TIME


def _change(store: Store, leads: list[Lead], subject: Subject) -> Event | None:
    """The edit, because the prompt before a commit may say no more than "commit it"."""
    found = [lead.event for lead in leads if lead.event]
    if edit := next((each for each in found if each.type != "commit"), None):
        return edit
    for commit in found:
        changes = history.touching(store, subject.paths, ("file_change",), commit.ts)
        return next((each for each in changes if each.trajectory == commit.trajectory), commit)
    return None


def _request(store: Store, trajectory: str, ts: int) -> Event | None:
    prompts = events.of_type(store, trajectory, "prompt", 10, until=ts)[::-1]
    return next((each for each in prompts if is_request(each.content)), None)


def _bearing(found: list[Event], subject: Subject, turn: range, most_general: int) -> list[Event]:
    """Those that name the code or its files, or came with its request. The closest first."""
    names = set(_IDENTIFIER.findall(subject.code))

    def signs(each: Event) -> tuple[int, int]:
        in_file = any(decisions.mentions(each, path) for path in subject.paths)
        said = _IDENTIFIER.findall(f"{each.content} {each.as_decision.get('reasoning', '')}")
        in_turn = each.ts in turn and (in_file or not each.files)
        strength = 2 * bool(names.intersection(said)) + in_file + 2 * in_turn
        return -strength, abs(each.ts - turn.start)

    ranked = sorted(((signs(each), each) for each in found), key=lambda pair: pair[0])
    general = [
        each
        for (strength, _), each in ranked
        if not (strength or each.files or each.as_decision.get("readFrom"))
    ]
    return [each for (strength, _), each in ranked if strength] + general[:most_general]


def _commits(store: Store, leads: list[Lead], subject: Subject) -> list[Commit]:
    if subject.commits is not None:
        return subject.commits
    made = without_rewritten(events.of_type(store, leads[0].trajectory, "commit", _READ))
    return [
        Commit(each.as_commit["sha"], each.content)
        for each in made
        if each.as_commit.get("sha") and not set(each.files).isdisjoint(subject.paths)
    ][-_MOST_COMMITS:]


def reason(project: Project, leads: list[Lead], subject: Subject) -> Reason | None:
    """`leads`: all that go to one trajectory, the surest first."""
    store, id = project.store, leads[0].trajectory
    derived.update(project, id)
    task = trajectories.get(store, id)
    if task is None:
        return None
    change = _change(store, leads, subject)
    ts = change.ts if change else max(min(task.last_at, subject.ts), task.started_at)
    request = _request(store, id, ts)
    following = events.earliest(store, id, "prompt", 10, since=ts + 1)
    end = next((each.ts for each in following if is_request(each.content)), times.END_OF_TIME)
    turn = range(request.ts if request else 0, end) if change else range(ts, ts)
    made = events.of_type(store, id, "decision", _READ)
    chosen = _bearing(made, subject, turn, _MOST_GENERAL)[:_MOST_DECISIONS]
    decisions.mark_replaced(store, chosen)
    dropped = _bearing(events.of_type(store, id, "dead_end", _READ), subject, turn, 0)
    written = retrospective_of(store, id)
    return Reason(
        trajectory_id=id,
        title=task.title,
        status=task.status,
        foreign=task.foreign,
        ts=ts,
        basis=leads[0].basis,
        issues=task.issues,
        request=request,
        decisions=sorted(chosen, key=lambda each: "replacedBy" in each.as_decision),
        dead_ends=dropped[:_MOST_DEAD_ENDS],
        commits=_commits(store, leads, subject),
        summary=written.summary if written else "",
    )
