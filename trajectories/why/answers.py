"""Why is this file, line or commit the way it is?"""

from __future__ import annotations

import os
import re

from msgspec import Struct

from trajectories import times
from trajectories.errors import BadInput, NotFound
from trajectories.git import blame
from trajectories.model import Commit, Event, Issue
from trajectories.parse.choices import is_request
from trajectories.project import Project
from trajectories.store import events, history, names, trajectories
from trajectories.store.log import Store
from trajectories.story import decisions
from trajectories.story.stories import retrospective_of, without_rewritten
from trajectories.why import tracing
from trajectories.why.tracing import Lead

_LONGEST_TARGET = 4096
_MOST_DECISIONS = 5
_MOST_COMMITS = 3
_LINES_AROUND = 2
_WITH_LINE = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:[:-]L?\d+)?")
_HASH = re.compile(r"[0-9a-fA-F]{7,64}")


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
    #: Those about the files in question first. One that was replaced has `raw.replacedBy`.
    decisions: list[Event]
    commits: list[Commit]
    summary: str


class Explanation(Struct, kw_only=True, rename="camel"):
    #: The path, `path:line` or commit, as it was understood.
    target: str
    #: The text of the line, or the commit's subject.
    text: str = ""
    #: The commit that was asked about, or that last changed the line.
    commit: str = ""
    #: False if nothing leads to the line itself, so that the reasons are its file's.
    exact: bool = True
    reasons: list[Reason] = []


def _request(store: Store, trajectory: str, ts: int) -> Event | None:
    prompts = events.of_type(store, trajectory, "prompt", 10, until=ts)[::-1]
    return next((each for each in prompts if is_request(each.content)), None)


def _decisions(store: Store, trajectory: str, paths: list[str], ts: int) -> list[Event]:
    made = events.of_type(store, trajectory, "decision", 50)
    made.sort(
        key=lambda each: (not any(decisions.mentions(each, p) for p in paths), abs(each.ts - ts))
    )
    chosen = made[:_MOST_DECISIONS]
    decisions.mark_replaced(store, chosen)
    return sorted(chosen, key=lambda each: "replacedBy" in each.as_decision)


def _reason(store: Store, lead: Lead, paths: list[str]) -> Reason | None:
    task = trajectories.get(store, lead.trajectory)
    if task is None:
        return None
    ts = lead.event.ts if lead.event else task.last_at
    commits = without_rewritten(events.of_type(store, task.id, "commit", 50))
    related = [
        Commit(each.as_commit["sha"], each.content)
        for each in commits
        if each.as_commit.get("sha") and not set(each.files).isdisjoint(paths)
    ]
    written = retrospective_of(store, task.id)
    return Reason(
        trajectory_id=task.id,
        title=task.title,
        status=task.status,
        foreign=task.foreign,
        ts=ts,
        basis=lead.basis,
        issues=task.issues,
        request=_request(store, task.id, ts),
        decisions=_decisions(store, task.id, paths, ts),
        commits=related[-_MOST_COMMITS:],
        summary=written.summary if written else "",
    )


def _reasons(store: Store, leads: list[Lead], paths: list[str], limit: int) -> list[Reason]:
    first: dict[str, Lead] = {}
    for lead in leads:
        first.setdefault(lead.trajectory, lead)
    found = (
        _reason(store, lead, paths or (lead.event.files if lead.event else []))
        for lead in list(first.values())[:limit]
    )
    return [reason for reason in found if reason]


def _of_file(store: Store, paths: list[str]) -> list[Lead]:
    changes = history.touching(store, paths, ("file_change", "commit"), times.END_OF_TIME)
    # An edit is nearer to its request than the commit that took it.
    latest = {each.trajectory: each for each in reversed(changes) if each.type == "file_change"}
    leads = [
        Lead(each.trajectory, "it changed this file", latest.get(each.trajectory, each))
        for each in changes
    ]
    about = events.named(store, [names.name("file", os.path.basename(path)) for path in paths], 50)
    return leads + [
        Lead(each.trajectory, "its decision names this file", each)
        for each in about
        if any(decisions.mentions(each, path) for path in paths)
    ]


def _names_of(project: Project, path: str) -> list[str]:
    head = project.checkout.head
    return [path, *(blame.earlier_names(str(project.root), path, head) if head else ())]


def _lines(project: Project, path: str, number: int) -> list[str]:
    try:
        lines = (project.root / path).read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except OSError as error:
        raise NotFound(f"{path} cannot be read: {error.strerror}. Check its name.") from error
    last = len(lines) - (not lines[-1])
    if not 0 < number <= last:
        raise BadInput(f"{path} has no line {number}. Give one from 1 to {last}.")
    return lines


def _path(project: Project, typed: str) -> str:
    """From the caller's folder, or else from the root, which is how paths are printed."""
    from_root = not os.path.lexists(project.cwd / typed) and os.path.lexists(project.root / typed)
    return project.relative(project.root / typed if from_root else typed)


def _why_line(project: Project, path: str, number: int, limit: int) -> Explanation:
    store, root = project.store, str(project.root)
    lines = _lines(project, path, number)
    tracked = blame.blame(root, path, number)
    line = tracked or blame.Line(lines[number - 1], "", path, number)
    beside = lines[max(number - 1 - _LINES_AROUND, 0) : number + _LINES_AROUND]
    commit = blame.commit(root, line.sha) if line.sha else None
    paths = list(dict.fromkeys([path, line.path]))
    leads = tracing.of_commit(project, commit, paths) if commit else []
    before = commit.committed_at + times.SECOND if commit else times.END_OF_TIME
    among = {lead.trajectory for lead in leads}
    wrote = tracing.of_line(store, paths, line.text, beside, before, among)
    in_file = [lead for lead in leads if lead.event and not set(lead.event.files).isdisjoint(paths)]
    leads = wrote or in_file or leads
    return Explanation(
        target=f"{path}:{number}",
        # Through MCP this runs outside an agent's sandbox, so it is no way to read just any file.
        text=project.redactor.excerpt(line.text.strip(), 200) if tracked or wrote else "",
        commit=line.sha,
        exact=bool(leads),
        reasons=_reasons(store, leads or _of_file(store, _names_of(project, path)), paths, limit),
    )


def _why_commit(project: Project, revision: str, limit: int) -> Explanation | None:
    commit = blame.commit(str(project.root), revision)
    if commit is None and _HASH.fullmatch(revision):
        # A commit that was squashed or rebased away is still in the record.
        commit = blame.GitCommit(revision.lower(), 0, 0, "", "")
        leads = tracing.by_hash(project.store, commit)
    else:
        leads = tracing.of_commit(project, commit) if commit else []
    if commit is None:
        return None
    return Explanation(
        target=commit.sha[:12],
        text=project.redactor.text(commit.subject),
        commit=commit.sha,
        reasons=_reasons(project.store, leads, [], limit),
    )


def why(project: Project, target: str, *, limit: int = 5) -> Explanation:
    """The work behind `PATH`, `PATH:LINE` or a commit: the surest, then the latest, first."""
    target = target.strip()
    if not target or len(target) > _LONGEST_TARGET or not target.isprintable():
        raise BadInput("Name a file, a file and line as PATH:LINE, or a commit.")
    exists = os.path.lexists(project.cwd / target)
    if not exists and (match := _WITH_LINE.fullmatch(target)):
        return _why_line(project, _path(project, match[1]), int(match[2]), limit)
    if not exists and (explanation := _why_commit(project, target, limit)):
        return explanation
    path = _path(project, target)
    if (project.root / path).is_dir():
        raise BadInput(f"{path} is a folder. Name a file, or use `trajectory search --file`.")
    paths = _names_of(project, path)
    reasons = _reasons(project.store, _of_file(project.store, paths), paths, limit)
    if not reasons and not os.path.lexists(project.root / path):
        raise NotFound(f"{target!r} is no file or commit here, and none that was recorded.")
    return Explanation(target=path, reasons=reasons)
