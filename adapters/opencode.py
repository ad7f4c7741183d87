"""OpenCode's existing sessions, as a source of history. They are all in one database."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from trajectories.external_database import has_column, is_database, opened
from trajectories.home import user_folder
from trajectories.plugins import Item, Selection, Site

from .transcripts import History, ProjectFolders

_SESSIONS = "SELECT id, directory FROM session WHERE parent_id IS NULL ORDER BY time_created"


class OpenCodeHistory(History):
    """A session's location is its database's path, with its id below that."""

    client = "opencode"
    resume_words = ["opencode", "--session"]

    def files(self, site: Site) -> list[Path]:
        data = site.env.get("XDG_DATA_HOME") or Path(user_folder(site.env), ".local", "share")
        folder = Path(data, "opencode")
        # A build from another release channel has that in the file's name.
        named = site.env.get("OPENCODE_DB")
        paths = [folder / named] if named else sorted(folder.glob("opencode*.db"))
        return [path for path in paths if path.is_file()]

    def files_of(self, session: str, site: Site) -> list[Path]:
        return [file / session for file in self.files(site)]

    def _sessions_in(self, file: Path, site: Site) -> list[str]:
        with opened(file) as database:
            starts = {file / row["id"]: row["directory"] for row in database.rows(_SESSIONS)}
        folders = ProjectFolders(site)
        return [str(path) for path, cwd in starts.items() if self.belongs(path, cwd, folders)]

    def discover(self, site: Site) -> list[str]:
        return [each for file in self.files(site) for each in self._sessions_in(file, site)]

    def recognises(self, path: Path, head: bytes) -> bool:
        return is_database(head) and has_column(path, "part", "message_id")

    def read(self, location: str, site: Site, selection: Selection) -> Iterator[Item]:
        """One session, or all of this project's that a database holds."""
        path = Path(location)
        for session in self._sessions_in(path, site) if path.is_file() else [location]:
            yield from super().read(session, site, selection)


source = OpenCodeHistory()
