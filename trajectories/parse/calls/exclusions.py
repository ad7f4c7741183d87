"""Which files and folders the user, or a repository, does not want recorded."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from trajectories.errors import BadSettings
from trajectories.settings import Privacy, Settings

#: Whether a path, relative to the patterns' folder, is excluded.
Matcher = Callable[[str], bool]
#: No repository is looked for below so many folders.
_DEEPEST = 40


def is_excluded(folder: str, privacy: Privacy, user: str) -> bool:
    """Whether a folder is in a project that the user does not want recorded."""
    if not privacy.exclude_projects:
        return False
    folders = [Path(folder), *Path(folder).parents]
    for typed in privacy.exclude_projects:
        pattern = os.path.normpath(user + typed[1:] if typed.startswith("~") else typed)
        if os.path.isabs(pattern):
            found = (fnmatchcase(str(each), os.path.realpath(pattern)) for each in folders)
        else:
            found = (each.match(pattern) for each in folders)
        if any(found):
            return True
    return False


def names_tool(patterns: list[str], tool: str) -> bool:
    return any(fnmatchcase(tool.lower(), pattern.lower()) for pattern in patterns)


def matcher(patterns: list[str]) -> Matcher | None:
    if not patterns:
        return None
    from pathspec import GitIgnoreSpec

    try:
        # With `!`, a repository's settings could take back what the user has excluded.
        kept = [each for each in patterns if not each.startswith("!")]
        spec = GitIgnoreSpec.from_lines(kept, backend="re2")
    except (ValueError, re.error) as error:
        raise BadSettings(f"In [privacy], `exclude_paths`: {error}. Fix it.") from error
    # Nothing says whether it is a folder, which a pattern such as `private/` needs to know.
    return lambda path: bool(path) and (spec.match_file(path) or spec.match_file(f"{path}/"))


def _everything(_path: str) -> bool:
    return True


def _is_repository(folder: str) -> bool:
    return os.path.exists(f"{folder}/.git")


class _Rules(NamedTuple):
    folder: str
    paths: Matcher | None
    tools: list[str]


class OtherProjects:
    """The exclusions of the repositories and folders that a session reaches from its own."""

    def __init__(self, root: str, privacy: Privacy, user: str) -> None:
        self._root, self._privacy, self._user = root, privacy, user
        self._rules = lru_cache(maxsize=4096)(self._rules_in)

    @cached_property
    def inner(self) -> list[str]:
        """The repositories that lie directly in the project's folder."""
        with suppress(OSError):
            inside = (f"{self._root}/{name}" for name in os.listdir(self._root))
            return list(filter(_is_repository, inside))
        return []

    @cached_property
    def are_likely(self) -> bool:
        """Whether every name in a command is worth looking up, which is slow."""
        root = self._root
        if self._privacy.exclude_projects or os.path.exists(f"{root}/.gitmodules"):
            return True
        return bool(self.inner) or (os.path.isdir(root) and not _is_repository(root))

    def _rules_in(self, folder: str) -> list[_Rules]:
        """Those that hold at a path."""
        parent = posixpath.dirname(folder)
        if parent == folder or f"{self._root}/".startswith(f"{folder}/"):
            return []
        found, tools = None, []
        try:
            if _is_repository(folder):
                own = Settings(Path(), Path(folder), {}).repository_exclusions()
                found, tools = matcher(own.exclude_paths), own.exclude_tools
        except BadSettings:
            found = _everything
        if (
            self._privacy.exclude_projects
            and not os.path.isfile(folder)
            and is_excluded(os.path.realpath(folder), self._privacy, self._user)
        ):
            found = _everything
        return [*self._rules(parent), *([_Rules(folder, found, tools)] if found or tools else [])]

    def _rules_at(self, path: str) -> list[_Rules]:
        return self._rules("/".join(path.split("/")[:_DEEPEST]))

    def exclude(self, path: str) -> bool:
        """`path` is absolute."""
        rules = self._rules_at(path)
        return any(matches and matches(path[len(folder) + 1 :]) for folder, matches, _ in rules)

    def exclude_tool(self, tool: str, path: str) -> bool:
        return any(names_tool(each.tools, tool) for each in self._rules_at(path))
