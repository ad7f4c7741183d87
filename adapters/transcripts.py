"""An agent's existing sessions as a source: which of them are a project's, and reading them."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import ClassVar

from trajectories import plugins
from trajectories.git.checkout import find_checkout
from trajectories.git.commands import linked_worktrees
from trajectories.git.queries import existing_commits
from trajectories.home import data_folder, user_folder
from trajectories.plugins import Item, Resume, Selection, Site
from trajectories.sightings import Call, Sighting, Skipped

from .selection import in_period

_NEW_COMMIT = re.compile(r"(?m)^\[[\w./-]{1,200} ([0-9a-f]{7,40})\] ")
_COMMITS_TRIED = 3
_ONE_LINE_OBJECT = re.compile(rb'(?m)^[\x80-\xff \t]*\{ ?"')
_DOCUMENT = re.compile(rb'\A[\x80-\xff\s]*\{\s*"')


class ProjectFolders:
    """The folders in which work belongs to one project."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._repository = find_checkout(str(site.root)).common_dir
        self.checkouts = [site.root, site.main, *linked_worktrees(self._repository)]
        self._known: dict[str, bool] = {}

    def holds(self, cwd: str, work: Iterable[Sighting]) -> bool:
        """Whether a session that started in `cwd` and did `work` was this project's."""
        if not os.path.isabs(cwd) or "\0" in cwd:
            return False
        if cwd not in self._known:
            self._known[cwd] = self._contains(Path(os.path.realpath(cwd)))
        return self._known[cwd] or (not os.path.exists(cwd) and self._made_commits_here(work))

    def _contains(self, folder: Path) -> bool:
        # The model command runs there, and a repository of dotfiles may hold that folder.
        if folder == Path(data_folder(self._site.env)).resolve():
            return False
        if find_checkout(str(folder)).common_dir != self._repository:
            return any(
                folder.is_relative_to(checkout) and not checkout.exists()
                for checkout in self.checkouts
            )
        if self._repository:
            return True
        root = self._site.root.resolve()
        # Work begun in the home folder does not own everything under it.
        covers_home = Path(user_folder(self._site.env)).resolve().is_relative_to(root)
        return folder == root or (folder.is_relative_to(root) and not covers_home)

    def _made_commits_here(self, work: Iterable[Sighting]) -> bool:
        """How a removed worktree is known, and the repository's place before a move."""
        commands = (each for each in work if isinstance(each, Call) and each.tool == "Bash")
        made = (sha for command in commands for sha in _NEW_COMMIT.findall(command.output))
        tried = islice(made, _COMMITS_TRIED)
        return bool(self._repository and existing_commits(self._site.root, tried))


class History(ABC):
    """The agent plug-in of the same name does the reading, as it does for live sessions."""

    client: ClassVar[str]
    #: Matches keys of the format's own records. Inside recorded text their quotes are escaped.
    record_keys: ClassVar[bytes]
    has_documents: ClassVar[bool] = False
    #: The command that continues a session, up to its id.
    resume_words: ClassVar[list[str]]

    @abstractmethod
    def files(self, site: Site) -> Iterable[Path]:
        """The transcripts of all projects."""

    @abstractmethod
    def files_of(self, session: str, site: Site) -> Iterable[Path]:
        """Where the client may have one session's transcript."""

    def resume(self, session: str, site: Site) -> Resume | None:
        for path in self.files_of(session, site):
            if first := next(self._sightings(path), None):
                return Resume([*self.resume_words, session], first.cwd)
        return None

    def belongs(self, path: Path, cwd: str, folders: ProjectFolders) -> bool:
        return folders.holds(cwd, self._sightings(path))

    def discover(self, site: Site) -> list[str]:
        """Oldest first, with each session's subagents after it."""
        folders = ProjectFolders(site)
        starts = []
        for path in self.files(site):
            if first := next(self._sightings(path), None):
                # A fork starts when its original did, but was written to later.
                order = (bool(first.subagent), first.ts, path.stat().st_mtime_ns)
                starts.append((order, path, first.session, first.cwd))
        ours: dict[str, list[str]] = {}
        for (is_subagent, *_), path, session, cwd in sorted(starts):
            if (is_subagent and session in ours) or self.belongs(path, cwd, folders):
                ours.setdefault(session, []).append(str(path))
        return [path for paths in ours.values() for path in paths]

    def recognises(self, path: Path, head: bytes) -> bool:
        # Without its NULs UTF-16 is recognised too, so that reading it can name the cause.
        head = head.replace(b"\0", b"")
        is_document = self.has_documents and path.suffix.lower() == ".json"
        start = _DOCUMENT if is_document else _ONE_LINE_OBJECT
        return bool(start.search(head) and re.search(self.record_keys, head))

    def read(self, location: str, site: Site, selection: Selection) -> Iterator[Item]:
        found = self._replay(Path(location))
        return (
            each for each in found if isinstance(each, Skipped) or in_period(selection, each.ts)
        )

    def _replay(self, path: Path) -> Iterator[Sighting | Skipped]:
        yield from plugins.load("agent", self.client).replay(path)

    def _sightings(self, path: Path) -> Iterator[Sighting]:
        return (each for each in self._replay(path) if isinstance(each, Sighting))
