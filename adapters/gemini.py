"""Gemini CLI's existing session files, as a source of history."""

from __future__ import annotations

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from trajectories.home import user_folder
from trajectories.plugins import Site

from .transcripts import History, ProjectFolders


def _home(site: Site) -> Path:
    return Path(site.env.get("GEMINI_CLI_HOME") or user_folder(site.env), ".gemini")


class GeminiHistory(History):
    client = "gemini"
    record_keys = rb'"projectHash"\s*:|"type"\s*:\s*"gemini"\s*,'
    has_documents = True
    resume_words = ["gemini", "--resume"]

    def files(self, site: Site) -> Iterator[Path]:
        return _home(site).glob("tmp/*/chats/**/*.json*")

    def files_of(self, session: str, site: Site) -> Iterator[Path]:
        return _home(site).glob(f"tmp/*/chats/session-*-{session[:8]}.json*")

    def belongs(self, path: Path, cwd: str, folders: ProjectFolders) -> bool:
        # Older clients named a project's folder by the hash of its path, and noted nothing else.
        hashes = (sha256(bytes(checkout)).hexdigest() for checkout in folders.checkouts)
        return path.parents[1].name in hashes or super().belongs(path, cwd, folders)


source = GeminiHistory()
