"""What a period of work came to, counted from the record."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise

from msgspec import Struct

from trajectories import lookup, times
from trajectories.lessons import mining
from trajectories.lessons.listing import LoggedDecision
from trajectories.lessons.model import Lesson
from trajectories.lessons.reading import View
from trajectories.lessons.reduce import records_of
from trajectories.model import Event, Tokens, Trajectory
from trajectories.project import Project
from trajectories.store import events
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import encode
from trajectories.story import decisions, stories, usage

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


class Outcome(Struct, kw_only=True):
    """How a lesson about a failure fared."""

    lesson: Lesson
    #: To how many sessions it was given.
    given: int
    #: The ids of such failures in those sessions afterwards.
    recurred: list[str]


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
    errors: list[RepeatedError]
    outcomes: list[Outcome]
    #: Prose from the user's model command, if they asked for it.
    model_written: str = ""


def _work(store: Store, it: Trajectory, since: int, turns: list[Event]) -> Work:
    sql = "SELECT ts FROM event WHERE trajectory = ? AND ts >= ? ORDER BY ts"
    gaps = (later - earlier for earlier, later in pairwise(store.column(sql, it.id, since)))
    written = stories.retrospective_of(store, it.id)
    return Work(
        id=it.id,
        title=it.title,
        status=it.status,
        summary=written.summary if written else "",
        commits=sum(commit.ts >= since for commit in stories.standing_commits(store, it.id)),
        active_ms=sum(gap for gap in gaps if gap <= _PAUSE),
        tokens=usage.total(turns),
    )


def _repeated(failures: list[Event]) -> list[RepeatedError]:
    groups: dict[str, list[Event]] = {}
    for failure in failures:
        if failure.raw.get("fingerprint"):
            groups.setdefault(failure.raw["fingerprint"], []).append(failure)
    repeated = [
        RepeatedError(
            error=str(group[-1].raw.get("error", "")),
            command=group[-1].signature,
            times=len(group),
            trajectories=len({each.trajectory for each in group}),
            event_id=group[-1].id,
        )
        for group in groups.values()
        if len(group) > 1
    ]
    return sorted(repeated, key=lambda it: (-it.trajectories, -it.times))[:_ERRORS]


def _outcomes(view: View, since: int, failures: list[Event]) -> list[Outcome]:
    given: dict[str, dict[str, int]] = {}
    sql = "SELECT lesson, session, ts FROM lesson_given WHERE ts >= ? ORDER BY ts DESC"
    for id, session, ts in view.store.rows(sql, since):
        given.setdefault(id, {})[session] = ts
    outcomes = []
    for it in view.each(given):
        told = given[it.id]
        supports = records_of(view.store, it.id).supports
        if about := {support.fingerprint for _, support in supports} - {""}:
            again = [
                each.id
                for each in failures
                if each.raw.get("fingerprint") in about
                and each.ts > told.get(each.session, each.ts)
            ]
            outcomes.append(Outcome(lesson=it, given=len(told), recurred=again))
    return sorted(outcomes, key=lambda it: -len(it.recurred))


def digest(project: Project, since: int | None = None) -> Digest:
    """By default, of the last seven days."""
    mining.finish(project)
    store, view = project.store, View(project)
    since = view.now - _USUAL_PERIOD if since is None else since
    worked = {
        it.id: it for it in lookup.list_trajectories(project, since=since, foreign=False, limit=-1)
    }
    within = f"type = ? AND trajectory {IN_LIST} AND ts >= ?"

    def of_type(type: str) -> list[Event]:
        return events.select(
            store, f"{within} {events.OLDEST_FIRST}", type, encode([*worked]), since
        )

    decided, failures = of_type("decision")[::-1], of_type("error")
    replaced = decisions.replaced_by(store, decided)
    turns = usage.counting(store, of_type("usage"))
    by_task: dict[str, list[Event]] = {}
    for turn in turns:
        by_task.setdefault(turn.trajectory, []).append(turn)
    tool_ms: Counter[str] = Counter()
    sql = f"SELECT kind, total(json_extract(rest, '$.raw.durationMs')) FROM event WHERE {within}"
    for type in ("tool_call", "error"):
        spent = store.rows(f"{sql} GROUP BY kind", type, encode([*worked]), since)
        tool_ms += Counter({kind: int(ms) for kind, ms in spent})
    work = [_work(store, it, since, by_task.get(id, [])) for id, it in worked.items()]
    sql = "SELECT id FROM lesson WHERE created_at >= ? ORDER BY status, standing DESC"
    return Digest(
        since=since,
        until=view.now,
        work=sorted(work, key=lambda it: -it.active_ms),
        decisions=[
            LoggedDecision(
                event=it,
                title=worked[it.trajectory].title,
                replaced_by=replaced[it.id].id if it.id in replaced else "",
            )
            for it in decided
        ],
        lessons=[it for it in view.each(store.column(sql, since)) if it.status != "retired"],
        tool_ms=dict(tool_ms.most_common()),
        tokens=usage.by_model(turns),
        errors=_repeated(failures),
        outcomes=_outcomes(view, since, failures),
    )
