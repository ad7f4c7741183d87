"""Events that a program reports. They are described, bounded and redacted as a hook's are."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import msgspec

from trajectories.ingest.recorder import file_change
from trajectories.model import Alternative, Decision, Event, Json, Tokens, event_id, short_hash
from trajectories.parse.describe import Describer
from trajectories.project import Project
from trajectories.settings import Privacy
from trajectories.sightings import Call, Prompt, Reply, Thinking, Usage
from trajectories.store import events
from trajectories.story import steps
from trajectories.tasks import lifecycle, notes
from trajectories.viewer.api_models import Decided, Message, NewEvent, Text, ToolCall, Used

_SAID = {"prompt": Prompt, "reply": Reply, "thinking": Thinking}


def _stated(project: Project, it: Text | Message | Decided, agent: str) -> tuple[str, str, Json]:
    """Its type, content and `raw`."""
    if isinstance(it, Decided):
        rejected = [
            Alternative(each) if isinstance(each, str) else Alternative(each.option, each.reason)
            for each in it.alternatives
        ]
        decision = Decision(
            question=it.question, chosen=it.chosen, alternatives=rejected, reasoning=it.reasoning
        )
        return it.type, decision.sentence, msgspec.to_builtins(decision)
    if isinstance(it, Message):
        return "message_sent", it.text, {"from": agent, "to": it.to}
    if it.type == "chapter":
        return it.type, notes.checked_title(project, it.text), {"titleSource": "given"}
    return it.type, it.text, {}


def _events(project: Project, describer: Describer, it: NewEvent, key: str, ts: int) -> list[Event]:
    agent, session = notes.author(project)
    seen: dict[str, Any] = {"key": key, "ts": ts, "session": session, "agent": agent}
    seen |= {"source": "api", "cwd": str(project.root)}
    if isinstance(it, ToolCall):
        call = Call(**seen, **it.model_dump(include={"tool", "input", "output", "status"}))
        found = describer.events(call)
        return found + [file_change(e, steps.changed(e)) for e in found if steps.changed(e)]
    if isinstance(it, Used):
        tokens = Tokens(it.input, it.output, it.cache_read, it.cache_write)
        return describer.events(Usage(**seen, model=it.model, tokens=tokens))
    if isinstance(it, Text) and it.type in _SAID:
        return describer.events(_SAID[it.type](**seen, text=it.text))
    type, content, raw = _stated(project, it, agent)
    event = Event(id=event_id(key), ts=ts, type=type, content=content, raw=raw, source="api")
    event.significance = "high" if type == "decision" else ""
    return [event]


def report(project: Project, ref: str, reported: Sequence[NewEvent]) -> list[Event]:
    """Record all of them or none. Returns what they became. An excluded call becomes nothing."""
    describer = Describer(str(project.root), project.settings.get(Privacy))
    id, now, found = lifecycle.own(project, ref).id, project.now(), []
    for it in reported:
        key = short_hash("api", id, project.session, it.key or os.urandom(16).hex())
        found += _events(project, describer, it, key, it.ts or now)
    with project.store.transaction():
        known = events.by_id(project.store, (event.id for event in found))
        recorded = [known.get(each.id) or notes.record(project, each, id) for each in found]
    return [event for event in recorded if event.type != "file_change"]
