"""What a commit changed, and a sample of it by which it is recognised after a squash."""

from __future__ import annotations

import re
from collections.abc import Iterable
from zlib import crc32

from trajectories.git import commands as git

_SAMPLED = 16
_DIGITS = 6
_MOST_FILES = 100
#: A shorter line, such as a bracket or an `else`, occurs in most changes.
_SHORTEST_LINE = 8
_LAYOUT = re.compile(r"""[\s'",;()]+""")
_SHOW = ("--literal-pathspecs", "show", "--format=", "--diff-merges=first-parent")


def files(root: str, sha: str) -> list[str]:
    listing = git.run(root, *_SHOW, "--name-only", "-z", "--no-renames", sha)
    return [path for path in (listing or "").split("\0") if path]


def distinctive(line: str) -> str:
    """A line without its spacing, or nothing if it is too short to identify a change."""
    line = "".join(line.split())
    return line if len(line) >= _SHORTEST_LINE else ""


def added(diff: str) -> set[str]:
    lines = (line for line in diff.split("\n") if line[:1] == "+" and line[:4] != "+++ ")
    return {distinctive(line[1:]) for line in lines} - {""}


def without_layout(code: str) -> str:
    """Without what a formatter adds, takes away or swaps."""
    return _LAYOUT.sub("", code)


def diff(root: str, sha: str, paths: list[str]) -> str:
    plain = ("-U0", "--no-color", "--no-ext-diff", "--no-textconv")
    return git.run(root, *_SHOW, *plain, sha, "--", *paths[:_MOST_FILES], timeout=2) or ""


def added_lines(root: str, sha: str, paths: list[str]) -> set[str]:
    return added(diff(root, sha, paths))


def hashes(lines: Iterable[str]) -> set[str]:
    return {f"{crc32(line.encode(errors='replace')):08x}"[-_DIGITS:] for line in lines}


def sample(lines: Iterable[str]) -> str:
    return "".join(sorted(hashes(lines))[:_SAMPLED])


def sampled(text: str) -> set[str]:
    return {text[at : at + _DIGITS] for at in range(0, len(text), _DIGITS)}
