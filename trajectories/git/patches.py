"""What a commit changed, and a sample of it by which it is recognised after a squash."""

from __future__ import annotations

import re
from collections.abc import Iterable
from zlib import crc32

from trajectories.git import commands as git
from trajectories.patterns import regex

_SAMPLED = 16
_DIGITS = 6
#: The length of a sample of three lines.
TELLING_SAMPLE = 3 * _DIGITS
_MOST_FILES = 100
#: A shorter line, such as a bracket or an `else`, occurs in most changes.
_SHORTEST_LINE = 8
_CHANGED = regex(rf"^[-+](?:[^\S\n]*\S){{{_SHORTEST_LINE}}}.*", re.M)
_LAYOUT = regex(r"""[\s'",;()]+""")
_SHOW = ("--literal-pathspecs", "show", "--format=", "--diff-merges=first-parent", *git.PLAIN)
_PATCH = ("-U0", "--no-ext-diff", "--no-textconv", "--no-prefix")
_FILE = regex(r"^(?:---|\+\+\+) (?!/dev/null$)(.*?)\t?$", re.M)


def files(root: str, sha: str) -> list[str]:
    listing = git.run(root, *_SHOW, "--name-only", "-z", sha)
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


def changed(diff: str) -> set[str]:
    """The added and removed lines of one file's hunks, each with its sign and without layout."""
    lines = "\0".join(_CHANGED.findall(diff))
    return set(without_layout(lines).split("\0")) - {""}


def diff(root: str, sha: str, paths: list[str]) -> str:
    return git.run(root, *_SHOW, *_PATCH, sha, "--", *paths[:_MOST_FILES], timeout=2) or ""


def readable(root: str, sha: str, path: str) -> str:
    """One file's hunks with the lines around them. Empty if it is not text, or only moved."""
    patch = git.run(root, *_SHOW, *_PATCH, "-U3", sha, "--", path, timeout=10) or ""
    return "".join(patch.partition("\n@@")[1:]).strip("\n")


def by_file(patch: str) -> dict[str, str]:
    """Each file's hunks."""
    found = {}
    for part in f"\n{patch}".split("\ndiff --git ")[1:]:
        header, _, hunks = part.partition("\n@@")
        if named := _FILE.search(header):
            found[named[1]] = hunks
    return found


def of_commits(root: str, shas: list[str]) -> dict[str, dict[str, str]]:
    """`by_file` for each of many commits. Large files are generated ones, and are left out."""
    args = ("-c", "core.bigFileThreshold=256k", "log", "--no-walk", "--stdin", "--format=%x00%H")
    shown = (
        git.run(root, *args, *git.PLAIN, *_PATCH, stdin="\n".join(shas), timeout=60) if shas else ""
    )
    parts = (part.partition("\n") for part in (shown or "").split("\0")[1:])
    return {sha: by_file(patch) for sha, _, patch in parts}


def hashes(lines: Iterable[str]) -> set[str]:
    return {f"{crc32(line.encode(errors='replace')):08x}"[-_DIGITS:] for line in lines}


def sample(lines: Iterable[str]) -> str:
    return "".join(sorted(hashes(lines))[:_SAMPLED])


def holds_sample(whole: set[str], sample: str) -> bool:
    """Half is enough: later work on a branch overwrites some lines before it is squashed."""
    part = {sample[at : at + _DIGITS] for at in range(0, len(sample), _DIGITS)}
    return bool(part) and 2 * len(part & whole) >= len(part)
