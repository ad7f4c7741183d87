"""Following tests, lint and builds from failing to passing."""

from __future__ import annotations

from trajectories.model import CHECKS, Event
from trajectories.story.steps import covers

_MOST_FAILING = 50


def is_finished_check(event: Event) -> bool:
    return event.kind in CHECKS and event.outcome in ("ok", "failed")


def _commands(run: Event) -> list[str]:
    return (run.signature or run.content).split(" && ")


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
                del self._failing[name]
        return sorted(fixed, key=lambda each: each.ts)

    def latest_failures(self) -> list[Event]:
        return [runs[-1] for runs, _ in self._failing.values()]
