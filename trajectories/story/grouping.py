"""A run of events folded into a few lines."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from trajectories.model import Event
from trajectories.story.check_runs import FailingChecks, is_finished_check
from trajectories.story.lines import (
    Line,
    changed_by,
    check_line,
    check_result,
    command_of,
    fact,
    in_backticks,
    is_call,
    line_of,
    listed,
    quiet_commits,
    subject_of,
)
from trajectories.text import count, one_line, some

_MINOR_LINES = 8
_NAMED_FILES = 4
_NAMED_CHECKS = 2
_ROUTINE = {
    "search": ("search", "searches"),
    "web": ("web look-up", ""),
    **dict.fromkeys(("todo", "question", "plan", "tool"), ("other tool call", "")),
}
#: Other lines already tell what these do.
_UNFOLDED_ONLY = ("prompt", "reply", "thinking", "revert", "tool_result")


def _paths(paths: Iterable[str]) -> str:
    return some([in_backticks(path) for path in dict.fromkeys(paths)], _NAMED_FILES)


def _total(events: list[Event], name: str) -> int:
    return sum(value for event in events if isinstance(value := event.raw.get(name), int))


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
        verbs |= dict.fromkeys(listed(event, "created"), "created")
        verbs |= dict.fromkeys(listed(event, "deleted"), "deleted")
    text = "; ".join(
        f"{verb} {_paths(path for path in verbs if verbs[path] == verb)}"
        for verb in ("created", "edited", "deleted")
        if verb in verbs.values()
    )
    added, removed = _total(events, "added"), _total(events, "removed")
    size = " ".join(f"{sign}{lines:,}" for sign, lines in (("+", added), ("−", removed)) if lines)
    return Line(text=text[:1].upper() + text[1:] + f" ({size})" * bool(size), events=events)


def _dead_end(events: list[Event]) -> Line:
    paths = [path for event in events for path in changed_by(event)]
    if {path for event in events for path in listed(event, "created")}.issuperset(paths):
        return Line(text=f"Made {_paths(paths)}, later removed", tone="routine", events=events)
    text = f"{count(len(events), 'change')} to {_paths(paths)}, later undone"
    return Line(label="Dead end", text=text, tone="bad", events=events)


def _latest_of_each(runs: list[Event]) -> list[Event]:
    return list({run.signature or run.content: run for run in runs}.values())


def _passed(runs: list[Event]) -> Line:
    text = some([check_line(run) for run in _latest_of_each(runs)[::-1]], _NAMED_CHECKS)
    return Line(label="Passed", text=text, tone="good", events=runs)


def _failed(runs: list[Event]) -> Line:
    earlier = f", after {count(len(runs) - 1, 'other failed run')}" * (len(runs) > 1)
    return Line(label="Failed", text=check_line(runs[-1]) + earlier, tone="bad", events=runs)


def _turned_green(runs: list[Event]) -> Line:
    why, result = check_result(runs[0]), check_result(runs[-1])
    times = f" {len(runs) - 1} times" * (len(runs) > 2)
    text = f"{command_of(runs[0])} failed{times}{f' ({why})' if why else ''}, then passed"
    return Line(
        label="Red to green", text=text + f" ({result})" * bool(result), tone="good", events=runs
    )


def _delegated(events: list[Event]) -> Line:
    if len(events) == 1:
        return line_of(events[0])
    tasks = [one_line(each.content.partition(": ")[2] or each.content, 60) for each in events]
    text = f"Delegated {len(events)} tasks: {some([f'“{task}”' for task in tasks])}"
    return Line(text=text, events=events)


_FOLDS = {
    "routine": _routine,
    "edits": _edits,
    "dead end": _dead_end,
    "passed": _passed,
    "failed": _failed,
    "delegate": _delegated,
}


def _group(event: Event) -> str:
    """The fold that a call goes into, or nothing if it stands alone."""
    if event.outcome in ("refused", "interrupted") or event.kind == "push":
        return ""
    if is_finished_check(event):
        return "passed" if event.outcome == "ok" else "failed"
    if event.outcome != "failed" and changed_by(event):
        return "dead end" if event.raw.get("undone") else "edits"
    return "delegate" if event.kind == "delegate" else "routine"


class Folder:
    """Folds a story's events a run at a time, remembering which checks are red."""

    def __init__(self) -> None:
        self._red = FailingChecks()
        self._failed_checks: set[str] = set()

    def fold(self, events: list[Event], lead: str = "") -> list[Line]:
        position = {id(event): number for number, event in enumerate(events)}
        first_call = next((number for number, each in enumerate(events) if is_call(each)), 0)
        lines = list(self._lines(events))
        for line in lines:
            line.agent = line.events[-1].agent if line.events[-1].agent != lead else ""

        def place(line: Line) -> float:
            """Looking around comes before the work, and a check after the work it reports on."""
            if line.tone == "routine" and is_call(line.events[0]) and not line.agent:
                return first_call - 0.5
            return position[id(line.events[-1 if is_finished_check(line.events[0]) else 0])]

        return _thinned(sorted(lines, key=place))

    def _is_told_elsewhere(self, event: Event) -> bool:
        fixes_check = event.type == "fix" and fact(event, "failure") in self._failed_checks
        return fixes_check or event.type in _UNFOLDED_ONLY or event.kind == "compaction"

    def _lines(self, events: list[Event]) -> Iterator[Line]:
        groups: dict[tuple[str, str], list[Event]] = {}
        undoing = {each.parents[0] for each in events if each.type == "revert" and each.parents}
        fixed: set[int] = set()
        quiet = {event.id for event in quiet_commits(events)}
        for event in events:
            if not is_call(event):
                yield from [] if self._is_told_elsewhere(event) else [line_of(event)]
                continue
            if is_finished_check(event) and (failures := self._red.note(event)):
                fixed.update(map(id, failures))
                yield _turned_green([*failures, event])
            elif event.id in quiet:
                label = "Commit" if event.outcome == "ok" else "Commit (result unknown)"
                yield Line(label=label, text=subject_of(event), tone="good", events=[event])
            elif group := "routine" if event.id in undoing else _group(event):
                groups.setdefault((group, event.agent), []).append(event)
                self._failed_checks.update([event.id] * (group == "failed"))
            else:
                yield line_of(event)
        for (group, _), members in groups.items():
            if left := [event for event in members if id(event) not in fixed]:
                yield _FOLDS[group](left)


def _thinned(lines: list[Line]) -> list[Line]:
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
