"""A run of events grouped into a few lines."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from os.path import isabs

from trajectories.model import Event
from trajectories.parse.coerce import strings
from trajectories.story.lines import (
    Line,
    changed_by,
    check_line,
    check_result,
    command_of,
    fact,
    in_backticks,
    in_parentheses,
    is_call,
    line_of,
    quiet_commits,
    subject_of,
)
from trajectories.story.steps import FailingChecks, is_finished_check
from trajectories.text import count, one_line, some

_MINOR_LINES = 8
_NAMED_FILES = 4
_NAMED_CHECKS = 2
_ROUTINE = {
    "search": ("search", "searches"),
    "web": ("web look-up", ""),
    **dict.fromkeys(("todo", "question", "plan", "tool"), ("other tool call", "")),
}
#: Other lines already show these.
_SHOWN_ELSEWHERE = ("prompt", "reply", "thinking", "revert", "tool_result")


def _paths(paths: Iterable[str]) -> str:
    return some([in_backticks(path) for path in dict.fromkeys(paths)], _NAMED_FILES)


def _total(values: Iterable[object]) -> int:
    return sum(value for value in values if isinstance(value, int))


def _routine(events: list[Event]) -> Line:
    read = {path for each in events if each.kind == "read" for path in each.files or [each.id]}
    nouns = Counter(
        _ROUTINE.get(each.kind or "tool", ("command", "")) for each in events if each.kind != "read"
    )
    parts = [f"{count(len(read), 'file')} read"] if read else []
    parts += [count(number, *noun) for noun, number in nouns.most_common()]
    failed = sum(each.outcome == "failed" for each in events)
    text = ", ".join(parts) + (f" ({failed} failed)" if failed else "")
    return Line(text=text, tone="routine", events=events)


def _edits(events: list[Event]) -> Line:
    verbs: dict[str, str] = {}
    for event in events:
        verbs |= {path: verbs.get(path, "edited") for path in changed_by(event)}
        verbs |= dict.fromkeys(strings(event.as_call.get("created")), "created")
        verbs |= dict.fromkeys(strings(event.as_call.get("deleted")), "deleted")
    text = "; ".join(
        f"{verb} {_paths(path for path in verbs if verbs[path] == verb)}"
        for verb in ("created", "edited", "deleted")
        if verb in verbs.values()
    )
    # Plans and scratch files lie outside the checkout, and their lines are no part of the work.
    work = [event.as_call for event in events if not all(map(isabs, event.files))]
    added = _total(call.get("added") for call in work)
    removed = _total(call.get("removed") for call in work)
    size = " ".join(f"{sign}{lines:,}" for sign, lines in (("+", added), ("−", removed)) if lines)
    return Line(text=text[:1].upper() + text[1:] + in_parentheses(size), events=events)


def _dead_end(events: list[Event]) -> Line:
    paths = [path for event in events for path in changed_by(event)]
    if {path for event in events for path in strings(event.as_call.get("created"))}.issuperset(
        paths
    ):
        return Line(text=f"Made {_paths(paths)}, later removed", tone="routine", events=events)
    text = f"{count(len(events), 'change')} to {_paths(paths)}, later undone"
    return Line(label="Dead end", text=text, tone="bad", events=events)


def _passed(runs: list[Event]) -> Line:
    latest = {run.signature or run.content: run for run in runs}
    text = some([check_line(run) for run in reversed(latest.values())], _NAMED_CHECKS)
    return Line(label="Passed", text=text, tone="good", events=runs)


def _failed(runs: list[Event]) -> Line:
    earlier = f", after {count(len(runs) - 1, 'other failed run')}" if len(runs) > 1 else ""
    return Line(label="Failed", text=check_line(runs[-1]) + earlier, tone="bad", events=runs)


def _failed_then_passed(runs: list[Event]) -> Line:
    why, result = (in_parentheses(check_result(run)) for run in (runs[0], runs[-1]))
    times = f" {len(runs) - 1} times" if len(runs) > 2 else ""
    text = f"{command_of(runs[0])} failed{times}{why}, then passed{result}"
    return Line(label="Red to green", text=text, tone="good", events=runs)


def _quiet_commit(call: Event) -> Line:
    if call.outcome == "ok":
        return Line(label="Commit", text=subject_of(call), tone="good", events=[call])
    return Line(label="Commit (result unknown)", text=subject_of(call), events=[call])


def _delegated(events: list[Event]) -> Line:
    if len(events) == 1:
        return line_of(events[0])
    tasks = [one_line(each.content.partition(": ")[2] or each.content, 60) for each in events]
    text = f"Delegated {len(events)} tasks: {some([f'“{task}”' for task in tasks])}"
    return Line(text=text, events=events)


_GROUP_LINES = {
    "routine": _routine,
    "edits": _edits,
    "dead end": _dead_end,
    "passed": _passed,
    "failed": _failed,
    "delegate": _delegated,
}


def _group(event: Event) -> str:
    """The group that a call goes into, or nothing if it gets its own line."""
    if event.outcome in ("refused", "interrupted") or event.kind == "push":
        return ""
    if is_finished_check(event):
        return "passed" if event.outcome == "ok" else "failed"
    if event.outcome != "failed" and changed_by(event):
        return "dead end" if event.as_call.get("undone") else "edits"
    return "delegate" if event.kind == "delegate" else "routine"


class Grouper:
    """Groups a story's events one run at a time, remembering which checks are failing."""

    def __init__(self) -> None:
        self._failing = FailingChecks()
        self._failed_checks: set[str] = set()
        #: By kind, when a check last passed: so far, and before the run that is being grouped.
        self._passed_at: dict[str, int] = {}
        self._passed_before: dict[str, int] = {}

    def group(self, events: list[Event], lead: str = "") -> list[Line]:
        position = {id(event): number for number, event in enumerate(events)}
        first_call = next((number for number, each in enumerate(events) if is_call(each)), 0)
        self._passed_before = dict(self._passed_at)
        lines = list(self._lines(events))
        for line in lines:
            line.agent = line.events[-1].agent if line.events[-1].agent != lead else ""

        def place(line: Line) -> float:
            """Reads and searches come before the work, and a check after the work it tested."""
            if line.tone == "routine" and is_call(line.events[0]) and not line.agent:
                return first_call - 0.5
            return position[id(line.events[-1 if is_finished_check(line.events[0]) else 0])]

        return _collapse_minor(sorted(lines, key=place))

    def _is_shown_elsewhere(self, event: Event) -> bool:
        fixes_check = event.type == "fix" and fact(event, "failure") in self._failed_checks
        return fixes_check or event.type in _SHOWN_ELSEWHERE or event.kind == "compaction"

    def _fixed_by(self, run: Event) -> list[Event]:
        """Less those that an earlier request may have fixed, in a run with another name."""
        if run.outcome == "ok":
            self._passed_at[run.kind] = run.ts
        failures = self._failing.note(run)
        return [each for each in failures if each.ts > self._passed_before.get(each.kind, 0)]

    def _lines(self, events: list[Event]) -> Iterator[Line]:
        groups: dict[tuple[str, str], list[Event]] = {}
        undoing = {each.parents[0] for each in events if each.type == "revert" and each.parents}
        fixed: set[int] = set()
        quiet = {event.id for event in quiet_commits(events)}
        for event in events:
            if not is_call(event):
                if not self._is_shown_elsewhere(event):
                    yield line_of(event)
            elif is_finished_check(event) and (failures := self._fixed_by(event)):
                fixed.update(map(id, failures))
                yield _failed_then_passed([*failures, event])
            elif event.id in quiet:
                yield _quiet_commit(event)
            elif group := "routine" if event.id in undoing else _group(event):
                groups.setdefault((group, event.agent), []).append(event)
                if group == "failed":
                    self._failed_checks.add(event.id)
            else:
                yield line_of(event)
        for (group, _), members in groups.items():
            if left := [event for event in members if id(event) not in fixed]:
                yield _GROUP_LINES[group](left)


def _collapse_minor(lines: list[Line]) -> list[Line]:
    """Past the first few, notes and messages that nobody called important become one count."""
    minor = [
        line
        for line in lines
        if line.tone == "plain"
        and not is_call(line.events[0])
        and line.events[0].significance not in ("high", "critical")
    ][_MINOR_LINES:]
    if len(minor) < 2:
        return lines
    hidden = {id(line) for line in minor}
    events = [line.events[0] for line in minor]
    rest = Line(text=f"{len(minor):,} more notes and messages", tone="routine", events=events)
    return [*(line for line in lines if id(line) not in hidden), rest]
