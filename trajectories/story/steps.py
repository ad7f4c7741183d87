"""A trajectory's recent tool calls, and what can be read from them."""

from __future__ import annotations

from trajectories.model import Event
from trajectories.store import stories
from trajectories.store.log import Store

RECENT = 400


def recent(store: Store, trajectory: str, limit: int = RECENT) -> list[Event]:
    """Its latest calls and commits, oldest first."""
    return stories.recent_steps(store, trajectory, limit)


class Recent:
    """A trajectory's latest steps, with two sets that save most searches through them."""

    def __init__(self, store: Store, trajectory: str) -> None:
        self._steps: list[Event] = []
        #: The first replacement of each edit, as `CallPayload.swaps` has it.
        self.swaps: set[tuple[str, ...]] = set()
        #: The signatures that have failed.
        self.failed: set[str] = set()
        for step in recent(store, trajectory):
            self.add(step)

    def add(self, step: Event) -> None:
        self._steps.append(step)
        if swaps := step.as_call.get("swaps"):
            self.swaps.add(tuple(swaps[0]))
        if step.outcome == "failed" and step.signature:
            self.failed.add(step.signature)

    def before(self, step: Event) -> list[Event]:
        del self._steps[:-RECENT]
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
    return narrow == wide or narrow.startswith(wide + " ")


def covers(passed: str, failed: str) -> bool:
    """Whether a run with one signature includes the other: `pytest` includes `pytest a.py`."""
    ran = passed.split(" && ")
    return all(any(_includes(each, command) for each in ran) for command in failed.split(" && "))
