"""What the runs of tests, linters and builds say about the state of the work."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from trajectories.model import CHECKS, Event
from trajectories.parse.calls.programs import kind_of
from trajectories.patterns import regex
from trajectories.story.lines import Tone, changed_by, fact, in_backticks, in_parentheses
from trajectories.story.steps import FailingChecks, covers, is_finished_check
from trajectories.story.turns import changed_in_checkout, is_code
from trajectories.text import one_line

_NAMES = {"test": "Tests", "lint": "Lint", "build": "Build"}
_OPEN_FAILURES = 3
#: A command longer than the first is cut to the whole words that fit in the second.
_LONGEST_COMMAND, _SHORTENED = 120, 60
_WORD = regex(r"(?:'[^']*'?|[^\s'])+")
_NARROWS = regex(r" (?!\./\.\.\.|\.(?: |$))(?:-|\S*[/.])")
_NOT_INSTALLED = regex(r"(?i)command (?:\S+ )?not found|: not found$|missing script")


class Check(Struct):
    label: str
    text: str
    passed: bool
    event: str

    @property
    def tone(self) -> Tone:
        return "good" if self.passed else "bad"


class _Pass(NamedTuple):
    run: Event
    #: Those of its commands that are of one kind.
    command: str
    totals: str

    @property
    def breadth(self) -> tuple[int, int, int]:
        """Paths and options mostly narrow a run. Of two that are alike, the later counts."""
        passed = re.match(r"\d{1,9}", self.totals)
        return -len(_NARROWS.findall(self.command)), int(passed[0]) if passed else 0, self.run.ts


def _changes_code(event: Event) -> bool:
    paths = changed_by(event) if event.outcome == "ok" else []
    return any(map(is_code, paths or changed_in_checkout(event)))


class CheckState:
    """Which checks count as failing, as a trajectory's events are taken in."""

    def __init__(self) -> None:
        self._failing = FailingChecks()
        #: The latest run of each kind.
        self._last: dict[str, Event] = {}
        self.changed_at = 0

    def note(self, event: Event) -> None:
        if is_finished_check(event):
            self._failing.note(event)
            self._last[event.kind] = event
        elif _changes_code(event):
            self.changed_at = event.ts

    def _still_fails(self, failure: Event) -> bool:
        if failure.ts >= self.changed_at:
            return True
        tests = self._last.get("test")
        if failure.kind == "build" and tests and tests.outcome == "ok" and tests.ts > failure.ts:
            return False
        # A narrow run that passes must not hide a wider one that failed and was not run again.
        return covers(failure.signature, self._last[failure.kind].signature)

    def failing(self) -> list[Event]:
        return list(filter(self._still_fails, self._failing.latest_failures()))


def _by_kind(run: Event) -> dict[str, str]:
    """Its commands, as `make lint && make test` is one run of the linter and one of the tests."""
    commands = run.signature.split(" && ")
    folder = commands[:1] if commands[1:] and commands[0].startswith("cd ") else []
    found: dict[str, list[str]] = {}
    for command in commands[len(folder) :]:
        kind = kind_of(command.split()) if command.strip() else ""
        found.setdefault(kind, list(folder)).append(command)
    if run.kind not in found or not found.keys() <= set(CHECKS):
        return {run.kind: run.signature}
    return {kind: " && ".join(each) for kind, each in found.items()}


def _passes(runs: list[Event]) -> dict[str, list[_Pass]]:
    """By kind, those since the last failure of that kind."""
    found: dict[str, list[_Pass]] = {kind: [] for kind in _NAMES}
    for run in runs:
        for kind, command in _by_kind(run).items():
            if run.outcome == "failed":
                found[kind] = []
            elif kind == run.kind:
                found[kind].append(_Pass(run, command, fact(run, "summary")))
            elif not run.as_call.get("unchained"):
                found[kind].append(_Pass(run, command, ""))
    return found


def _shown(command: str) -> str:
    if len(command) <= _LONGEST_COMMAND and not command.endswith("…"):
        return in_backticks(command)
    words = [word for word in _WORD.finditer(command) if word.end() <= _SHORTENED]
    # An option or an operator means nothing without what follows it.
    end = max((word.end() for word in words if word[0][0] not in "-&"), default=_SHORTENED)
    return f"{in_backticks(command[:end])} with more arguments"


def checks_of(events: list[Event]) -> Iterator[Check]:
    """The widest passing run of each kind since the code last changed, and what still fails."""
    events = [
        each
        for each in events
        if fact(each, "summary") or not _NOT_INSTALLED.search(fact(each, "error"))
    ]
    state = CheckState()
    for event in events:
        state.note(event)

    def check(label: str, run: Event, command: str, totals: str) -> Check:
        # What a failure printed is output, which is never shared.
        text = (_shown(command) if command else run.content) + in_parentheses(one_line(totals, 120))
        stale = ", before the last edits" if run.ts < state.changed_at else ""
        return Check(label, text + stale, run.outcome == "ok", run.id)

    passes = _passes(list(filter(is_finished_check, events)))
    fresh = {kind: [p for p in passes[kind] if p.run.ts >= state.changed_at] for kind in passes}
    for kind, name in _NAMES.items():
        if fresh[kind]:
            yield check(f"{name} passed", *max(fresh[kind], key=lambda each: each.breadth))
        # Beside a run that covers the last edits, an old build or lint run says little.
        elif passes[kind] and (kind == "test" or not any(fresh.values())):
            yield check(f"{name} passed", *passes[kind][-1])
    # Of several commands that ended in the same error, the shortest stays.
    longest_first = sorted(state.failing(), key=lambda each: -len(each.signature))
    failures = {fact(each, "error") or each.id: each for each in longest_first}
    for run in sorted(failures.values(), key=lambda each: each.ts)[-_OPEN_FAILURES:]:
        # The record does not say which of several commands failed.
        name = _NAMES[run.kind] if len(_by_kind(run)) == 1 else "Checks"
        yield check(f"{name} failed when last run", run, run.signature, fact(run, "summary"))
