"""What a period of work came to, counted from the record."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise

from msgspec import Struct, field

from trajectories import lookup, times
from trajectories.lessons import mining, queries
from trajectories.lessons.listing import LoggedDecision
from trajectories.lessons.model import Lesson
from trajectories.lessons.reading import View
from trajectories.lessons.reduce import records_of
from trajectories.model import Event, Tokens, Trajectory
from trajectories.prices import Cost
from trajectories.project import Project
from trajectories.store import listings
from trajectories.store.log import Store
from trajectories.story import decisions, stories

_USUAL_PERIOD = 7 * times.DAY
#: A longer silence is a break, not work.
_PAUSE = 10 * times.MINUTE
_ERRORS = 10


class Work(Struct, kw_only=True, rename="camel"):
    id: str
    title: str
    status: str
    summary: str
    commits: int
    active_ms: int
    tokens: Tokens


class RepeatedError(Struct, kw_only=True, rename="camel"):
    error: str
    command: str
    times: int
    trajectories: int
    #: The latest.
    event_id: str


class LessonOutcome(Struct, kw_only=True):
    """How a lesson about a failure fared."""

    lesson: Lesson
    #: To how many sessions it was given.
    given: int
    #: The ids of such failures in those sessions afterwards.
    recurred: list[str]


class StandupItem(Struct):
    id: str
    title: str
    #: What came of it, what is left or what holds it up.
    text: str
    #: Its issues and pull requests.
    links: list[str]


class Standup(Struct, kw_only=True, rename="camel"):
    """The latest first."""

    finished: list[StandupItem] = []
    in_progress: list[StandupItem] = []
    next: list[StandupItem] = []
    blocked: list[StandupItem] = []
    #: Sessions that changed nothing.
    questions: list[StandupItem] = []


class Digest(Struct, kw_only=True, rename="camel"):
    since: int
    until: int
    #: The longest first.
    work: list[Work]
    decisions: list[LoggedDecision]
    lessons: list[Lesson]
    #: By kind of tool call.
    tool_ms: dict[str, int]
    #: By model.
    tokens: dict[str, Tokens]
    cost: Cost | None = None
    errors: list[RepeatedError]
    outcomes: list[LessonOutcome]
    standup: Standup = field(default_factory=Standup)
    #: Prose from the user's model command, if they asked for it.
    model_written: str = ""


def _work(store: Store, task: Trajectory, since: int, turns: list[Event]) -> Work:
    timestamps = listings.event_times(store, task.id, since)
    gaps = (later - earlier for earlier, later in pairwise(timestamps))
    written = stories.retrospective_of(store, task.id)
    return Work(
        id=task.id,
        title=task.title,
        status=task.status,
        summary=written.summary if written else "",
        commits=sum(commit.ts >= since for commit in stories.current_commits(store, task.id)),
        active_ms=sum(gap for gap in gaps if gap <= _PAUSE),
        tokens=stories.total_tokens(turns),
    )


def _repeated(failures: list[Event]) -> list[RepeatedError]:
    groups: dict[str, list[Event]] = {}
    for failure in failures:
        if fingerprint := failure.as_call.get("fingerprint"):
            groups.setdefault(fingerprint, []).append(failure)
    repeated = [
        RepeatedError(
            error=str(group[-1].as_call.get("error", "")),
            command=group[-1].signature,
            times=len(group),
            trajectories=len({each.trajectory for each in group}),
            event_id=group[-1].id,
        )
        for group in groups.values()
        if len(group) > 1
    ]
    return sorted(repeated, key=lambda error: (-error.trajectories, -error.times))[:_ERRORS]


def _outcomes(view: View, since: int, failures: list[Event]) -> list[LessonOutcome]:
    given = queries.given_since(view.store, since)
    outcomes = []
    for lesson in view.each(given):
        given_at = given[lesson.id]
        supports = records_of(view.store, lesson.id).supports
        if about := {support.fingerprint for _, support in supports} - {""}:
            again = [
                each.id
                for each in failures
                if each.as_call.get("fingerprint") in about
                and each.ts > given_at.get(each.session, each.ts)
            ]
            outcomes.append(LessonOutcome(lesson=lesson, given=len(given_at), recurred=again))
    return sorted(outcomes, key=lambda outcome: -len(outcome.recurred))


def totals(project: Project, since: int | None) -> Digest:
    """All but the stand-up, which needs the queue. By default, of the last seven days."""
    mining.finish(project)
    store, view = project.store, View(project)
    since = view.now - _USUAL_PERIOD if since is None else since
    worked = {
        task.id: task
        for task in lookup.list_trajectories(project, since=since, foreign=False, limit=-1)
    }

    def of_type(type: str) -> list[Event]:
        return listings.events_since(store, type, [*worked], since)

    decided, failures = of_type("decision")[::-1], of_type("error")
    replaced = decisions.replaced_by(store, decided)
    turns = stories.counted_usage(store, of_type("usage"))
    by_task: dict[str, list[Event]] = {}
    for turn in turns:
        by_task.setdefault(turn.trajectory, []).append(turn)
    tool_ms: Counter[str] = Counter()
    for type in ("tool_call", "error"):
        tool_ms += Counter(listings.milliseconds_by_kind(store, type, [*worked], since))
    work = [_work(store, task, since, by_task.get(id, [])) for id, task in worked.items()]
    learned = view.each(queries.created_since(store, since))
    return Digest(
        since=since,
        until=view.now,
        work=sorted(work, key=lambda each: -each.active_ms),
        decisions=[
            LoggedDecision.of(event, worked[event.trajectory], replaced.get(event.id))
            for event in decided
        ],
        lessons=[lesson for lesson in learned if lesson.status != "retired"],
        tool_ms=dict(tool_ms.most_common()),
        tokens=stories.tokens_by_model(turns),
        errors=_repeated(failures),
        outcomes=_outcomes(view, since, failures),
    )
