"""OpenCode's database, as a source of history. It holds the sessions of every project."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import msgspec

from trajectories.adapters.external_database import Database, has_column, is_database, opened
from trajectories.adapters.selection import in_period
from trajectories.adapters.transcripts import ProjectFolders
from trajectories.home import user_folder
from trajectories.hooks import lines
from trajectories.hooks.payloads import subagent_name
from trajectories.model import Json
from trajectories.plugins import Item, Selection, Site
from trajectories.sightings import Sighting, Skipped

from .messages import CLIENT, Info, Message, Part, sightings, title_of

_INFO = msgspec.json.Decoder(Info, strict=False)
_PART = msgspec.json.Decoder(Part, strict=False)
#: Between the database's path and one session's id, in a location.
_SEPARATOR = "#ses_"
_SESSIONS = "SELECT id, directory, title FROM session WHERE parent_id IS ? ORDER BY time_created"
_MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id"


def _databases(site: Site) -> list[Path]:
    data = site.env.get("XDG_DATA_HOME") or Path(user_folder(site.env), ".local", "share")
    folder = Path(data, "opencode")
    # A build from another release channel has that in the file's name.
    named = site.env.get("OPENCODE_DB")
    paths = [folder / named] if named else sorted(folder.glob("opencode*.db"))
    return [path for path in paths if path.is_file()]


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
    for child in database.rows(_SESSIONS, row["id"]):
        yield from _session(database, path, child, here["session"])


def replay(path: Path) -> Iterator[Sighting | Skipped]:
    with opened(path) as database:
        for row in database.rows(_SESSIONS, None):
            yield from _session(database, path, row)


def _project_sessions(database: Database, path: Path, site: Site) -> Iterator[Json]:
    folders = ProjectFolders(site)
    for row in database.rows(_SESSIONS, None):
        work = (each for each in _session(database, path, row) if isinstance(each, Sighting))
        if folders.holds(row["directory"], work):
            yield row


def _by_id(database: Database, id: str) -> Iterator[Json]:
    return database.rows("SELECT id, directory, title FROM session WHERE id = ?", id)


class OpenCodeHistory:
    def discover(self, site: Site) -> list[str]:
        locations = []
        for path in _databases(site):
            with opened(path) as database:
                rows = _project_sessions(database, path, site)
                locations += [f"{path}#{row['id']}" for row in rows]
        return locations

    def recognises(self, path: Path, head: bytes) -> bool:
        return is_database(head) and has_column(path, "part", "message_id")

    def read(self, location: str, site: Site, selection: Selection) -> Iterator[Item]:
        """One session, or all of this project's that a database holds."""
        file = location.partition(_SEPARATOR)[0]
        path, id = Path(file), location[len(file) + 1 :]
        with opened(path) as database:
            for row in _by_id(database, id) if id else _project_sessions(database, path, site):
                for each in _session(database, path, row):
                    if isinstance(each, Skipped) or in_period(selection, each.ts):
                        yield each


source = OpenCodeHistory()
