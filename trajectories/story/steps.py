"""A trajectory's recent tool calls, and which tests, lint and builds are failing."""

from __future__ import annotations

from trajectories.model import CHECKS, Event
from trajectories.patterns import regex
from trajectories.payloads import Todo
from trajectories.store import stories
from trajectories.store.log import Store

_RECENT = 400
_MOST_FAILING = 50
_MISSING_DEPENDENCY = regex(
    r"(?i)no required module|missing go\.sum entry|go mod (?:tidy|download)|go\.mod file not found"
    r"|(?:cannot|can't|could not) (?:find|resolve) (?:module|package|crate)|no module named"
    r"|no matching package|is not in (?:std|GOROOT)|: (?:command )?not found"
)
#: With these programs, running the tests or the linter builds the code first.
_BUILDS_FIRST = regex(r"^(go|cargo|dotnet|swift|zig) (?:test|vet|clippy)\b")


class Recent:
    """A trajectory's latest steps, with two sets that save most searches through them."""

    def __init__(self, store: Store, trajectory: str) -> None:
        self._steps: list[Event] = []
        #: The first replacement of each edit, as `CallPayload.swaps` has it.
        self.swaps: set[tuple[str, ...]] = set()
        #: The signatures that have failed.
        self.failed: set[str] = set()
        for step in stories.recent_steps(store, trajectory, _RECENT):
            self.add(step)

    def add(self, step: Event) -> None:
        self._steps.append(step)
        if swaps := step.as_call.get("swaps"):
            self.swaps.add(tuple(swaps[0]))
        if step.outcome == "failed" and step.signature:
            self.failed.add(step.signature)

    def before(self, step: Event) -> list[Event]:
        del self._steps[:-_RECENT]
        return [each for each in self._steps if each.ts <= step.ts and each.id != step.id]


def changed(step: Event) -> list[str]:
    """The files that a call changed, unless that was undone."""
    return [] if step.as_call.get("undone") else step.as_call.get("changed", [])


def typed(failure: Event) -> str:
    """Its command in a form that runs, which a signature may not be."""
    return str(failure.as_call.get("typed", failure.signature))


def _includes(wide: str, narrow: str) -> bool:
    if wide.endswith(" ./..."):
        # Go's way to name every package.
        return narrow.startswith(wide.removesuffix("./..."))
    # More arguments, a file in its folder, or a test in its file.
    joints = (" ", "/", "::") if " " in wide else (" ",)
    return narrow == wide or narrow.startswith(tuple(wide.rstrip("/") + each for each in joints))


def covers(passed: str, failed: str) -> bool:
    """Whether a run with one signature includes the other: `pytest` includes `pytest a.py`."""
    ran = passed.split(" && ")
    return all(any(_includes(each, command) for each in ran) for command in failed.split(" && "))


def is_finished_check(event: Event) -> bool:
    return event.kind in CHECKS and event.outcome in ("ok", "failed")


def open_todos(calls: list[Event]) -> list[Todo]:
    """The unfinished items of the lead agent's list, from the calls that changed it."""
    items: dict[object, Todo] = {}
    for call in calls:
        if call.by_subagent or call.outcome not in ("ok", "unknown"):
            continue
        if "todos" in call.as_call:
            items = dict(enumerate(call.as_call["todos"]))
        elif change := call.as_call.get("todo"):
            # Each session numbers its tasks from one.
            key = (call.session, change.get("id") or call.id)
            items[key] = items.get(key, {}) | change
    ended = ("completed", "deleted", "cancelled")
    return [item for item in items.values() if item.get("text") and item.get("status") not in ended]


def _commands(run: Event) -> list[str]:
    return (run.signature or run.content).split(" && ")


def _is_outdated(failure: Event, passed: Event) -> bool:
    """Whether another check of the same toolchain shows that a failure's cause is gone."""
    if failure.kind == passed.kind:
        return False
    failed, ran = _commands(failure), _commands(passed)
    if _MISSING_DEPENDENCY.search(failure.as_call.get("error", "")):
        # A linter may pass without loading anything.
        same_folder = failed[0] == ran[0] or "cd " not in (failed[0][:3], ran[0][:3])
        same_program = failed[-1].split()[:1] == ran[-1].split()[:1]
        return same_folder and same_program and passed.kind != "lint"
    built = " && ".join(_BUILDS_FIRST.sub(r"\1 build", each) for each in ran)
    return covers(built, failure.signature.replace("cargo check", "cargo build"))


class FailingChecks:
    """The checks that have failed. An `a && b` passes once each of its commands has passed."""

    def __init__(self) -> None:
        self._failing: dict[str, tuple[list[Event], list[str]]] = {}

    def note(self, run: Event) -> list[Event]:
        """Take in the next run, and return the failed runs that it fixes, oldest first."""
        if run.outcome == "failed":
            name = run.signature or run.content
            runs, _ = self._failing.pop(name, ([], []))
            runs.append(run)
            self._failing[name] = (runs, _commands(run))
            if len(self._failing) > _MOST_FAILING:
                del self._failing[next(iter(self._failing))]
            return []
        fixed, passed = [], _commands(run)
        for name, (runs, waiting) in list(self._failing.items()):
            waiting[:] = [each for each in waiting if not any(covers(ok, each) for ok in passed)]
            if not waiting:
                fixed += runs
            if not waiting or _is_outdated(runs[-1], run):
                del self._failing[name]
        return sorted(fixed, key=lambda each: each.ts)

    def latest_failures(self) -> list[Event]:
        return [runs[-1] for runs, _ in self._failing.values()]
