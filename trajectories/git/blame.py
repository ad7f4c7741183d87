"""What git knows of a file, a line or a commit."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from trajectories.git import commands as git
from trajectories.git import patches

_MOST_RENAMES = 20
_MOST_REFORMATS = 3
_LONGEST_LOG = 20_000
_HUNK = re.compile(r"(?ms)^@@ \S+ \+(\d+)(?:,(\d+))? @@[^\n]*(.*?)(?=^@@ |\Z)")
_RENAME_SEARCH_SECONDS = 1


class GitCommit(NamedTuple):
    sha: str
    #: When it was first written, which amend and rebase keep.
    authored_at: int
    committed_at: int
    subject: str
    body: str


class Line(NamedTuple):
    text: str
    #: Empty while it is uncommitted.
    sha: str
    #: The file's name and the line's number in that commit.
    path: str
    number: int


def commit(root: str, revision: str) -> GitCommit | None:
    format = "--format=%H%x00%at%x00%ct%x00%s%x00%b"
    shown = git.run(root, "show", "-s", format, "--end-of-options", f"{revision}^{{commit}}", "--")
    if not shown or shown.count("\0") != 4:
        return None
    sha, authored, committed, subject, body = shown.split("\0")
    return GitCommit(sha, int(authored) * 1000, int(committed) * 1000, subject, body)


def full_hash(root: str, sha: str) -> str:
    """Or the short one, if the repository does not have that commit."""
    return (git.run(root, "rev-parse", "--verify", "-q", f"{sha}^{{commit}}") or sha).strip()


def unreachable(root: str, commits: list[str], tip: str) -> set[str]:
    """These commits and their ancestors, without those that `tip` descends from."""
    return set(
        (git.run(root, "rev-list", "--ignore-missing", *commits, "--not", tip) or "").split()
    )


@lru_cache(maxsize=2)
def subjects(root: str, _head: str) -> list[tuple[str, int, str]]:
    """The hash, time and subject of the latest commits on all branches. `_head` keys the cache."""
    listing = git.run(root, "log", "--all", f"-{_LONGEST_LOG}", "--format=%H %at %s") or ""
    lines = (line.split(" ", 2) for line in listing.split("\n") if line)
    return [(sha, int(at) * 1000, subject) for sha, at, subject in lines]


def _blame(root: str, path: str, number: int, ignored: list[str]) -> Line | None:
    how = ("--porcelain", "-w", "-M", "-C", *(f"--ignore-rev={sha}" for sha in ignored))
    shown = git.run(root, "blame", *how, f"-L{number},{number}", "--", path)
    if not shown:
        return None
    sha, then = shown.split(" ")[:2]
    named = re.search(r"^filename (.*)$", shown, re.M)
    text = shown.partition("\n\t")[2].rstrip("\n")
    return Line(text, sha if sha.strip("0") else "", named[1] if named else path, int(then))


def _only_reformatted(root: str, line: Line) -> bool:
    """Whether its commit changed nothing but layout in the hunk that holds it."""
    for start, size, body in _HUNK.findall(patches.diff(root, line.sha, [line.path])):
        if 0 <= line.number - int(start) < int(size or 1):
            old, new = (re.findall(rf"(?m)^\{sign}(.*)", body) for sign in "-+")
            return bool(old) and patches.without_layout("".join(old)) == patches.without_layout(
                "".join(new)
            )
    return False


def blame(root: str, path: str, number: int) -> Line | None:
    """The last change to a line, not counting a formatter's."""
    ignored: list[str] = []
    line = _blame(root, path, number, ignored)
    while line and line.sha not in ("", *ignored) and len(ignored) < _MOST_REFORMATS:
        if not _only_reformatted(root, line):
            break
        ignored.append(line.sha)
        line = _blame(root, path, number, ignored) or line
    return line


@lru_cache(maxsize=256)
def earlier_names(root: str, path: str, _head: str) -> list[str]:
    """What a file was called before each rename, the latest first."""
    listing = git.run(
        root,
        *("--literal-pathspecs", "log", "--follow", "--diff-filter=R", "--name-status", "-z"),
        *("--format=", f"-{_MOST_RENAMES}", "--", path),
        timeout=_RENAME_SEARCH_SECONDS,
    )
    return (listing or "").split("\0")[1::3]
