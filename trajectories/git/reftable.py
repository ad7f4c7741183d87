"""Refs and their logs in a repository that keeps them in git's binary reftable format.

Only git reads that format, so its answers are kept for as long as the tables are the same.
"""

from __future__ import annotations

from functools import lru_cache

from trajectories.git import commands as git
from trajectories.git.checkout import read_line

_LOGGED = 1500


def _tables(git_dir: str) -> str:
    """A linked worktree has tables of its own, for its HEAD, beside the repository's."""
    shared = read_line(git_dir, read_line(git_dir, "commondir"), "reftable", "tables.list")
    return f"{shared}\n{read_line(git_dir, 'reftable', 'tables.list')}".strip()


def updates(git_dir: str) -> int:
    """How many changes its own tables have had. The last table's name ends on that number."""
    _, _, rest = _tables(git_dir).rpartition("\n")[2].partition("-")
    return int(rest.partition("-")[0] or "0", 16)


@lru_cache(maxsize=256)
def _cached(git_dir: str, _tables: str, *args: str) -> str:
    return git.run(git_dir, "--git-dir=.", *args, timeout=2) or ""


def read_ref(git_dir: str, ref: str) -> tuple[str, str]:
    """The ref that it points at, if it is symbolic, and its commit, if it has one."""
    tables = _tables(git_dir)
    found = _cached(git_dir, tables, "rev-parse", ref, "--symbolic-full-name", ref).split()
    if len(found) == 2:
        return ("" if found[1] == ref else found[1]), found[0]
    return _cached(git_dir, tables, "symbolic-ref", "-q", ref).strip() if ref == "HEAD" else "", ""


def log(git_dir: str, ref: str) -> list[tuple[str, str, str, str]]:
    """Its latest moves, oldest first: from, to, the time in seconds, and the message."""
    args = ("reflog", "show", f"-{_LOGGED}", "--date=unix", "--format=%H %gd %gs", ref, "--")
    moves, old = [], ""
    for line in _cached(git_dir, _tables(git_dir), *args).split("\n")[-2::-1]:
        new, selector, message = line.split(" ", 2)
        moves.append((old, new, selector.rpartition("{")[2].rstrip("}"), message))
        old = new
    return moves
