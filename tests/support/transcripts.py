"""Recorded sessions of the three real clients, and ways to write and read transcripts in tests."""

import json
import re
import uuid
from datetime import datetime
from pathlib import Path

import msgspec

from trajectories import plugins, times
from trajectories.plugins import Selection
from trajectories.sightings import Cursor, Skipped, Usage

SAMPLES = Path(__file__).parents[1] / "agent_samples"
START = times.to_ms(datetime.fromisoformat("2026-03-01T09:00:00Z"))
_EVENTS = {"BeforeAgent": "UserPromptSubmit", "AfterTool": "PostToolUse", "AfterAgent": "Stop"}


def event_of(name):
    """The hook that is wired to a client's event."""
    return re.sub(r"(?<=.)([A-Z])", r"-\1", _EVENTS.get(name, name)).lower()


def hook(client, payload, ts=START, env=None):
    """What an agent makes of a payload that comes through the hook wired to its event."""
    event = event_of(payload["hook_event_name"])
    return plugins.agent(client).read(event, json.dumps(payload).encode(), ts, env or {})


def whole(client, path):
    return list(plugins.source(client).read(str(path), None, Selection()))


def follow(client, path, cursor):
    """The cursor goes through JSON, as it does in the store."""
    found = list(plugins.agent(client).follow(path, cursor))
    cursor.state = msgspec.json.decode(msgspec.json.encode(cursor), type=Cursor).state
    return found


def latest_by_key(items):
    """The last item read for each key."""
    return {item.key: item for item in items if not isinstance(item, Skipped)}


def only(kind, items):
    return [item for item in latest_by_key(items).values() if isinstance(item, kind)]


def texts(kind, items):
    return [item.text for item in only(kind, items)]


def tokens(items):
    """Input, output, cache reads and cache writes."""
    each = [msgspec.structs.astuple(usage.tokens) for usage in only(Usage, items)]
    return tuple(map(sum, zip(*each, strict=True)))


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        for record in records:
            line = record if isinstance(record, bytes) else json.dumps(record).encode() + b"\n"
            file.write(line)
    return path


def record(type, at=0, **fields):
    """A Claude Code record, written `at` seconds into the session."""
    common = {"parentUuid": None, "uuid": str(uuid.uuid4()), "sessionId": "s1", "cwd": "/shop"}
    return {**common, "type": type, "timestamp": times.iso(START + at * 1000), **fields}


def user(content, **fields):
    return record("user", message={"role": "user", "content": content}, **fields)


def assistant(*blocks, id=None, output=5, model="opus", **fields):
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    usage = {"input_tokens": 10, "output_tokens": output}
    message = {"id": id or f"msg_{uuid.uuid4().hex}", "model": model, "usage": usage}
    return record("assistant", message={**message, "content": content}, **fields)


def use(id, name="Bash", **input):
    return {"type": "tool_use", "id": id, "name": name, "input": input}


def result(id, content="", error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": id, "content": content, "is_error": error}
    return user([block], **fields)
