"""Reading a session from OpenCode's database, which holds those of every project."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import msgspec

from trajectories.external_database import Database, opened
from trajectories.model import Json
from trajectories.sightings import Sighting, Skipped

from .. import lines
from ..payloads import subagent_name
from .messages import CLIENT, Info, Message, Part, sightings, title_of

_INFO = msgspec.json.Decoder(Info, strict=False)
_PART = msgspec.json.Decoder(Part, strict=False)
_SESSION = "SELECT id, directory, title FROM session WHERE id = ?"
_CHILDREN = "SELECT id, directory, title FROM session WHERE parent_id = ? ORDER BY time_created"
_MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id"


def _session(
    database: Database, path: Path, row: Json, root: str = ""
) -> Iterator[Sighting | Skipped]:
    """A session, and then its subagents. `root`: the session that this one is a subagent of."""
    here = {
        "session": root or row["id"],
        "agent": CLIENT,
        "source": "transcript",
        "cwd": row["directory"],
        "subagent": row["id"] if root else "",
    }
    title = row["title"]
    for stored in database.rows(_MESSAGES, row["id"]):
        try:
            info = lines.decode(_INFO, stored["data"].encode())
            found = database.rows(_PARTS, stored["id"])
            parts = [lines.decode(_PART, part["data"].encode()) for part in found]
        except (ValueError, RecursionError) as error:
            yield Skipped(str(path), None, f"message {stored['id']}: {lines.cause_of(error)}")
            continue
        if root:
            here["agent"] = subagent_name(CLIENT, info.agent)
        yield from sightings(Message(info, parts), here)
        yield from title_of(title, here | {"ts": info.time.created})
        title = ""
    for child in database.rows(_CHILDREN, row["id"]):
        yield from _session(database, path, child, here["session"])


def replay(transcript: Path) -> Iterator[Sighting | Skipped]:
    """`transcript` is the database's path with a session's id below it."""
    with opened(transcript.parent) as database:
        for row in database.rows(_SESSION, transcript.name):
            yield from _session(database, transcript.parent, row)
