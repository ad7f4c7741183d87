"""Which lines of a file the agent wrote, as far as the record proves it."""

from __future__ import annotations

import re
from pathlib import Path

import msgspec

from trajectories.git import commands as git
from trajectories.model import Event

_BLAME_SECONDS = 30
_LONGEST_FILE = 1_000_000
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+).*\n(?:[^\t].*\n)*\t(.*)", re.MULTILINE)
_HUNK = re.compile(r"^@@ (\d{1,9})$((?:\n[-+].*)*)", re.MULTILINE)


def _added(edit: Event) -> list[str]:
    return re.findall(r"(?m)^\+(.*)", edit.excerpt.get("diff", ""))


def _hunks(edit: Event) -> list[tuple[int, int, int]]:
    """Where each change starts and how many lines it removes and adds, if the diff is whole."""
    found = _HUNK.findall(edit.excerpt.get("diff", ""))
    hunks = [(int(start), body.count("\n-"), body.count("\n+")) for start, body in found]
    totals = sum(each[1] for each in hunks), sum(each[2] for each in hunks)
    return hunks if totals == (edit.raw.get("removed", 0), edit.raw.get("added", 0)) else []


def _spans(edit: Event) -> set[int]:
    try:
        spans = msgspec.convert(edit.raw.get("lines", []), list[tuple[int, int]])
    except msgspec.ValidationError:
        return set()
    return {n for start, end in spans for n in range(max(start, 1), min(end, _LONGEST_FILE) + 1)}


def after_edits(edits: list[Event]) -> set[int]:
    """The agent's lines as its last edit left the file.

    A change whose place is unknown may have moved every line before it, so those are dropped.
    """
    numbers: set[int] = set()
    for edit in edits:
        hunks = _hunks(edit)
        if not hunks:
            numbers = _spans(edit)
        for start, removed, added in hunks:
            below = {n + added - removed for n in numbers if n >= start + removed}
            numbers = {n for n in numbers if n < start} | below | {*range(start, start + added)}
        if edit.raw.get("undone"):
            numbers = set()
    return numbers


def in_commits(
    root: Path, commits: list[str], path: str, edits: list[Event]
) -> tuple[set[int], set[int]]:
    """Of the lines that these commits left in the last of them: the agent's, and the others."""
    blame = ("blame", "--porcelain", "--ignore-revs-file=", commits[-1], "--", path)
    listing, ours = git.run(root, *blame, timeout=_BLAME_SECONDS) or "", set(commits)
    found = [] if "\0" in listing else _BLAMED.findall(listing)
    lines = {int(number): text.strip() for sha, number, text in found if sha in ours}
    written = {line.strip() for edit in edits for line in _added(edit)}
    agents = {number for number, text in lines.items() if text in written}
    # A long diff is stored cut. Its place still tells, if it is exactly what was committed.
    cut = any(len(_added(edit)) != edit.raw.get("added", 0) for edit in edits)
    if cut and after_edits(edits) == lines.keys():
        agents = set(lines)
    return agents, lines.keys() - agents
