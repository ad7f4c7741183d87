"""Following tests, lint and builds from red to green."""

from __future__ import annotations

from trajectories.model import CHECKS, Event
from trajectories.story.steps import covers

_REMEMBERED = 50


def is_finished_check(event: Event) -> bool:
    return event.kind in CHECKS and event.outcome in ("ok", "failed")


def _commands(run: Event) -> list[str]:
    return (run.signature or run.content).split(" && ")


class FailingChecks:
    """The checks that have failed. A chain turns green once each of its commands has passed."""

    def __init__(self) -> None:
        self._red: dict[str, tuple[list[Event], list[str]]] = {}

    def note(self, run: Event) -> list[Event]:
        """Take in the next run, and return the failed runs that it puts right, oldest first."""
        if run.outcome == "failed":
            name = run.signature or run.content
            runs, _ = self._red.pop(name, ([], []))
            runs.append(run)
            self._red[name] = (runs, _commands(run))
            if len(self._red) > _REMEMBERED:
                del self._red[next(iter(self._red))]
            return []
        fixed, passed = [], _commands(run)
        for name, (runs, waiting) in list(self._red.items()):
            waiting[:] = [each for each in waiting if not any(covers(ok, each) for ok in passed)]
            if not waiting:
                fixed += runs
                del self._red[name]
        return sorted(fixed, key=lambda each: each.ts)

    def latest_failures(self) -> list[Event]:
        return [runs[-1] for runs, _ in self._red.values()]
