"""Sightings made by hand, and the events that they become."""

import msgspec
from hypothesis import settings

from trajectories.parse.describe import Describer
from trajectories.settings import Privacy
from trajectories.sightings import Call

ROOT = "/code/shop"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def described(kind, privacy=None, **fields):
    common = {"key": "k", "ts": 1, "session": "s", "agent": "claude-code", "source": "hook"}
    sighting = kind(**{**common, "cwd": ROOT, **fields})
    return Describer(ROOT, privacy or Privacy()).events(sighting)


def called(tool, input, output="", status="ok", **fields):
    return described(Call, tool=tool, input=input, output=output, status=status, **fields)


def ran(command, output="", exit_code=None, **fields):
    fields.setdefault("status", "failed" if exit_code else "ok")
    events = called("Bash", {"command": command}, output, exit_code=exit_code, **fields)
    return events[0] if events else None


def stored(events):
    return msgspec.json.encode(events).decode()
