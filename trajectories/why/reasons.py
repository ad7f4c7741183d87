"""What one trajectory has to say about some files: its decisions, its request and its commits."""

from __future__ import annotations

from msgspec import Struct

from trajectories import times
from trajectories.ingest.contributions import is_kept_edit
from trajectories.model import Commit, Event, Issue
from trajectories.parse.choices import is_request
from trajectories.patterns import regex
from trajectories.project import Project
from trajectories.store import events, history, names, trajectories
from trajectories.store.log import Store
from trajectories.story import decisions, derived
from trajectories.story.stories import retrospective_of, without_rewritten
from trajectories.why.tracing import Lead

_MOST_DECISIONS = 5
_MOST_DEAD_ENDS = 2
#: Of those that name neither the code nor its file.
_MOST_UNNAMED = 3
_MOST_COMMITS = 3
_READ = 200
#: Names in code, which plain words are not.
_IDENTIFIER = regex(r"\b\w*(?:[a-z][A-Z]|\w_\w)\w*")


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
    if edit := next((each for each in found if each.kind), None):
        return edit
    if not found or found[0].type == "decision":
        return found[0] if found else None
    is_file = subject.commits is None
    until = times.END_OF_TIME if is_file else found[0].ts
    calls = history.calls_touching(store, leads[0].trajectory, subject.paths, until)
    edits = list(filter(is_kept_edit, calls))
    # The last change to a file is often a small correction.
    return max(edits if is_file else edits[:1], key=_size, default=found[0])


def _size(edit: Event) -> int:
    return edit.as_call.get("added", 0) + edit.as_call.get("removed", 0)


def _request(store: Store, trajectory: str, ts: int) -> Event | None:
    prompts = events.of_type(store, trajectory, "prompt", 10, until=ts)[::-1]
    return next((each for each in prompts if is_request(each.content)), None)


def _names_files(decision: Event) -> bool:
    return bool(decision.files or names.mentioned_files(decision.content, decision.raw))


def _bearing(found: list[Event], subject: Subject, turn: range) -> list[Event]:
    """Those that name the code or its files, or came with its request. The closest first."""
    identifiers = set(_IDENTIFIER.findall(subject.code))

    def strength(each: Event) -> int:
        in_file = any(decisions.mentions(each, path) for path in subject.paths)
        said = _IDENTIFIER.findall(f"{each.content} {each.as_decision.get('reasoning', '')}")
        in_turn = each.ts in turn and (in_file or not _names_files(each))
        return 2 * bool(identifiers.intersection(said)) + 2 * in_file + in_turn

    def is_stated(each: Event) -> bool:
        return "readFrom" not in each.raw

    # What was said about a file later on did not lead to this line or commit.
    end = max(subject.ts, turn.stop)
    ranked = [(strength(each), each) for each in found if each.ts < end or is_stated(each)]
    ranked.sort(
        key=lambda pair: (-pair[0], decisions.is_minor(pair[1]), abs(pair[1].ts - turn.start))
    )
    named = [each for signs, each in ranked if signs > 1]
    near = [each for signs, each in ranked if signs == 1 and not decisions.is_minor(each)]
    general = [
        each for signs, each in ranked if not (signs or _names_files(each)) and is_stated(each)
    ]
    return named + (near + general)[:_MOST_UNNAMED]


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
    chosen = _bearing(made, subject, turn)[:_MOST_DECISIONS]
    decisions.mark_replaced(store, chosen)
    dropped = _bearing(events.of_type(store, id, "dead_end", _READ), subject, turn)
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
