"""Keeping an agent's private notes out of the steps that other agents search and read."""

from __future__ import annotations

import re

from msgspec.structs import replace

from trajectories.model import PRIVATE_NOTE, Event
from trajectories.patterns import regex
from trajectories.sightings import Call

_SCOPES = ("agent", "private")
_COMMAND = regex(
    r"\btrajectory remember\b.{0,2000}?--(?:private|agent|scope[ =]+.?(?:agent|private))\b",
    re.IGNORECASE | re.DOTALL,
)
_READING = regex(r"\btrajectory(?:__|\s+)(?:lessons|search|show|expand|brief|review|digest)\b")
_LESSON_ID = regex(r"\bles_[0-9a-f]{12}\b")


def hidden_marker(event: Event) -> Event:
    """The note moves to a part of the excerpt that nothing shows."""
    if event.type != "lesson" or str(event.as_lesson.get("scope")).strip().lower() not in _SCOPES:
        return event
    raw = event.raw | {"scope": "agent"}
    return replace(
        event, content="Kept a private note", raw=raw, excerpt={PRIVATE_NOTE: event.content}
    )


def hidden_call(call: Call) -> Call:
    if call.tool.endswith("remember") and call.input.get("scope") in _SCOPES:
        return replace(call, input={"scope": "agent"}, output="", result={})
    if _COMMAND.search(str(call.input.get("command", ""))):
        return replace(
            call, input={"command": "trajectory remember --private"}, output="", result={}
        )
    # A lesson that was looked up may be the caller's own note, and is in the record already.
    asked = f"{call.tool} {call.input.get('command', '')}"
    if _READING.search(asked) and _LESSON_ID.search(call.output):
        return replace(call, output="", result={})
    return call
