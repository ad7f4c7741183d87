"""What git knows of a file, a line or a commit."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from trajectories.git import commands as git
from trajectories.git import patches
from trajectories.patterns import regex

_MOST_RENAMES = 20
_MOST_REFORMATS = 3
_HUNK = regex(r"(?ms)^@@ \S+ \+(\d+)(?:,(\d+))? @@[^\n]*(.*?)(?=^@@ |\Z)")
#: A squash has them between the messages that it lists, too.
_TRAILER = regex(r"(?m)^[ \t]*(?:[A-Z]\w*|\w+(?:-\w+)+): .*\n?")
_RENAME_SEARCH_SECONDS = 1


class GitCommit(NamedTuple):
    sha: str
    #: When it was first written, which amend and rebase keep.
    authored_at: int
    committed_at: int
    subject: str
    #: Without trailers, which name people and other tools' sessions and say nothing of the work.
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
    named = ("--end-of-options", f"{revision}^{{commit}}", "--")
    shown = git.run(root, "show", "-s", "--no-show-signature", format, *named)
    if not shown or shown.count("\0") != 4:
        return None
    sha, authored, committed, subject, body = shown.split("\0")
    body = _TRAILER.sub("", body)
    return GitCommit(sha, int(authored) * 1000, int(committed) * 1000, subject, body)


def full_hash(root: str, sha: str) -> str:
    """Or the short one, if the repository does not have that commit."""
    return (git.run(root, "rev-parse", "--verify", "-q", f"{sha}^{{commit}}") or sha).strip()


def unreachable(root: str, commits: list[str], tip: str) -> set[str]:
    """These commits and their ancestors, without those that `tip` descends from."""
    return set(
        (git.run(root, "rev-list", "--ignore-missing", *commits, "--not", tip) or "").split()
    )


def _blame(root: str, path: str, number: int, ignored: list[str]) -> Line | None:
    skipped = (f"--ignore-rev={sha}" for sha in ignored)
    how = ("--porcelain", "-w", "-M", "-C", f"-L{number},{number}", *skipped)
    shown = git.run(root, "blame", *how, "--", path)
    # It fails if `blame.ignoreRevsFile` names a file that this repository does not have.
    shown = shown or git.run(root, "blame", "--no-ignore-revs-file", *how, "--", path)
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
