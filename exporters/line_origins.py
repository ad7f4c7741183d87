"""Which lines of a file the agent wrote, as far as the record proves it."""

from __future__ import annotations

import re
from pathlib import Path

from trajectories.git import queries as git
from trajectories.model import Event
from trajectories.parse.coerce import typed

_LONGEST_FILE = 1_000_000
_HUNK = re.compile(r"^@@ (\d{1,9})$((?:\n[-+].*)*)", re.MULTILINE)


def _added(edit: Event) -> list[str]:
    return re.findall(r"(?m)^\+(.*)", edit.excerpt.get("diff", ""))


def _hunks(edit: Event) -> list[tuple[int, int, int]]:
    """Where each change starts and how many lines it removes and adds, if the diff is whole."""
    found = _HUNK.findall(edit.excerpt.get("diff", ""))
    hunks = [(int(start), body.count("\n-"), body.count("\n+")) for start, body in found]
    totals = sum(each[1] for each in hunks), sum(each[2] for each in hunks)
    return hunks if totals == (edit.as_call.get("removed", 0), edit.as_call.get("added", 0)) else []


def _spans(edit: Event) -> set[int]:
    spans = typed(edit.as_call.get("lines"), list[tuple[int, int]]) or []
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
        if edit.as_call.get("undone"):
            numbers = set()
    return numbers


def in_commits(
    root: Path, commits: list[str], path: str, edits: list[Event]
) -> tuple[set[int], set[int]]:
    """Of the lines that these commits left in the last of them: the agent's, and the others."""
    lines = git.lines_from(root, commits, path)
    written = {line.strip() for edit in edits for line in _added(edit)}
    agents = {number for number, text in lines.items() if text.strip() in written}
    # A long diff is stored cut. Its line numbers still count if they match the commit's exactly.
    cut = any(len(_added(edit)) != edit.as_call.get("added", 0) for edit in edits)
    if cut and after_edits(edits) == lines.keys():
        agents = set(lines)
    return agents, lines.keys() - agents
