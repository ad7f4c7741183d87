"""Recording what a program reports through the JSON API, in the trajectory that it names."""

from __future__ import annotations

import os
from typing import Any

from trajectories.ingest.recorder import recording
from trajectories.model import Event, Json, event_id, short_hash
from trajectories.project import Project
from trajectories.sightings import Sighting
from trajectories.store import events
from trajectories.tasks import lifecycle, notes

_SOURCE = "api"


class Report:
    """One request's events. A `key` makes sending one again harmless, and `ts` defaults to now."""

    def __init__(self, project: Project, ref: str) -> None:
        self._project, self._now = project, project.now()
        self._trajectory = lifecycle.own(project, ref).id
        self._describer = project.describer()
        self._events: list[Event] = []
        self.agent, self._session = notes.checked_author(project)

    def _key(self, key: str) -> str:
        key = key or os.urandom(16).hex()
        return short_hash(_SOURCE, self._trajectory, self._project.session, key)

    def add_sighting(self, kind: type[Sighting], key: str, ts: int | None, **fields: Any) -> None:
        """Something that a hook could have seen. An excluded call becomes no event."""
        fields |= {"session": self._session, "agent": self.agent, "cwd": str(self._project.root)}
        sighting = kind(key=self._key(key), ts=ts or self._now, source=_SOURCE, **fields)
        self._events += self._describer.events(sighting)

    def add_statement(self, type: str, key: str, ts: int | None, content: str, raw: Json) -> None:
        """A chapter, decision, note or message, checked as a command's is."""
        if type == "chapter":
            content, raw = notes.checked_title(self._project, content), {"titleSource": "given"}
        id = event_id(self._key(key))
        event = Event(id=id, ts=ts or self._now, type=type, content=content, raw=raw)
        event.source, event.agent, event.session = _SOURCE, self.agent, self._session
        event.significance = "high" if type == "decision" else ""
        self._events.append(notes.checked_event(self._project, event))

    def record(self) -> list[Event]:
        """Record all of them or none, and return them as they are stored."""
        with recording(self._project) as recorder:
            known = events.by_id(self._project.store, (event.id for event in self._events))
            recorder.record_reported(self._events, self._trajectory)
        return [known.get(event.id, event) for event in self._events]
