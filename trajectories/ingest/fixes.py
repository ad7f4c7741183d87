"""Recognising a failure and the change that ended it."""

from __future__ import annotations

from itertools import islice

from trajectories.model import CHECKS, Event, event_id
from trajectories.story import steps
from trajectories.text import one_line, some

_REMEDIES = ("install", "command")
_MOST_FILES = 12
_MOST_COMMANDS = 3


def _failures(passed: Event, earlier: list[Event]) -> list[int]:
    """The indexes of the runs that have failed since this one last passed, oldest first."""
    found = []
    solved: set[str] = set()
    for index in range(len(earlier) - 1, -1, -1):
        step = earlier[index]
        if not step.signature:
            continue
        if step.outcome == "ok" and steps.covers(step.signature, passed.signature):
            break
        same = step.signature == passed.signature or (
            step.kind in CHECKS and steps.covers(passed.signature, step.signature)
        )
        if same and step.outcome == "ok":
            solved.add(step.signature)
        elif same and step.outcome == "failed" and step.signature not in solved:
            found.append(index)
    return found[::-1]


def _fix(failure: Event, between: list[Event], passed: Event) -> Event | None:
    edits = [step for step in between if steps.changed(step)]
    files = list(dict.fromkeys(path for step in edits for path in steps.changed(step)))
    # Beside edits, an ordinary command is more likely an inspection than the remedy.
    remedies = _REMEDIES[:1] if edits else _REMEDIES
    ran = [s for s in between if s.kind in remedies and s.outcome == "ok" and s.signature]
    ran = ran[-_MOST_COMMANDS:]
    commands = list(dict.fromkeys(step.signature for step in ran))
    if not files and not commands:
        return None
    how = [f"changing {some(files)}"] if files else []
    how += [f"running {', '.join(one_line(each, 80) for each in commands)}"] if commands else []
    error = failure.as_call.get("error") or failure.as_call.get("summary") or ""
    symptom = f" ({one_line(error, 160)})" if error else ""
    facts = {
        "failure": failure.id,
        "command": steps.typed(failure),
        "error": error,
        "fingerprint": failure.as_call.get("fingerprint"),
        "steps": commands,
    }
    return Event(
        id=event_id("fix", failure.id),
        ts=passed.ts,
        type="fix",
        content=f"Fixed {one_line(steps.typed(failure), 80)}{symptom} by {' and '.join(how)}",
        significance="high",
        files=files[:_MOST_FILES],
        raw={name: value for name, value in facts.items() if value},
        parents=[failure.id, passed.id, *(step.id for step in [*edits[-_MOST_FILES:], *ran])],
    )


def _caused_by_undone_edit(before: list[Event]) -> bool:
    """Whether the last change before a failure was undone later, which makes it a dead end."""
    changes = (step for step in reversed(before) if step.as_call.keys() & {"changed", "restored"})
    return any(step.as_call.get("undone") for step in islice(changes, 1))


def fixes(passed: Event, recent: steps.Recent) -> list[Event]:
    """What a passing run shows to be fixed: the first error since it last passed, and the last."""
    # Most commands never failed, and going through the steps is the slow part.
    if not any(steps.covers(passed.signature, each) for each in recent.failed):
        return []
    earlier = recent.before(passed)
    first_of_each: dict[str, int] = {}
    for index in _failures(passed, earlier):
        if not _caused_by_undone_edit(earlier[:index]):
            first_of_each.setdefault(earlier[index].as_call.get("fingerprint", ""), index)
    starts = list(first_of_each.values())
    found = (
        _fix(earlier[index], earlier[index + 1 :], passed)
        for index in dict.fromkeys(starts[:1] + starts[-1:])
    )
    return [fix for fix in found if fix]
