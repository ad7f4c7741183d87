"""A hook's payload, parsed and redacted once for both its answer and its record."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from trajectories import plugins, spool
from trajectories.sightings import Hook, Sighting

if TYPE_CHECKING:
    from trajectories.parse.observations import Observation

_LONGEST_SESSION_ID = 200

#: Entries that this process has answered and not yet drained.
_answered: dict[tuple[int, bytes], ParsedHook] = {}


class ParsedHook:
    """Raises `BadInput` or `NotFound` for a payload that no agent understands."""

    def __init__(self, entry: spool.Entry) -> None:
        self._key = (entry.time_ns, entry.payload)
        self._observed: dict[int, Observation | None] = {}
        if entry.event in (spool.DISABLED, spool.OVERSIZED):
            session = entry.payload[:_LONGEST_SESSION_ID].decode(errors="replace").strip()
            self.hook = Hook(moment="other", session=session, event=entry.event)
        else:
            agent = plugins.agent(entry.agent)
            self.hook = agent.read(entry.event, entry.payload, entry.ts, entry.env)
            self.hook.stamp = entry.time_ns

    def observed(
        self, sighting: Sighting, observe: Callable[[Sighting], Observation | None]
    ) -> Observation | None:
        """One of the hook's sightings, described and redacted the first time that it is needed."""
        if id(sighting) not in self._observed:
            self._observed[id(sighting)] = observe(sighting)
        return self._observed[id(sighting)]

    def keep_for_drain(self) -> None:
        """The drain changes the observations, so they must not be used after this."""
        _answered[self._key] = self


def parse(entry: spool.Entry) -> ParsedHook:
    return _answered.pop((entry.time_ns, entry.payload), None) or ParsedHook(entry)


def discard_kept() -> None:
    """After a drain, what is still kept was most likely recorded by another process."""
    _answered.clear()
