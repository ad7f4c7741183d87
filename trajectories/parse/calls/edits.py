"""What an editing tool changed, from its input and from the client's patch."""

from __future__ import annotations

import re
from itertools import groupby

from msgspec import Struct

from trajectories.model import Json, short_hash
from trajectories.parse.coerce import objects_at, text_at
from trajectories.patterns import regex
from trajectories.sightings import Call

MAX_SWAPS = 50
MAX_RANGES = 50

_PATCH_FILE = regex(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?(?:\*\*\* Move to: (.+)\n?)?", re.M)


class Edit(Struct):
    """The change to one file, whose path is as the tool gave it."""

    path: str
    created: bool = False
    deleted: bool = False
    swaps: list[list[str]] = []
    #: Lines that begin with `+`, `-`, a space or `@@`.
    diff: list[str] = []
    lines: list[list[int]] = []


def _diff(old: str, new: str) -> list[str]:
    """The changed lines. Their numbers in the file are not known."""
    from difflib import unified_diff

    lines = list(unified_diff(old.splitlines(), new.splitlines(), n=0))[2:]
    return ["@@" if line.startswith("@@") else line for line in lines]


def _apply_hunks(edit: Edit, hunks: list[Json]) -> None:
    for hunk in hunks:
        number, lines = hunk.get("newStart"), hunk.get("lines")
        if not isinstance(number, int) or not isinstance(lines, list) or not 0 <= number < 10**9:
            continue
        for changed, group in groupby(map(str, lines), lambda line: line.startswith(("+", "-"))):
            run = list(group)
            if not changed:
                number += sum(not line.startswith("\\") for line in run)
                continue
            added = sum(line.startswith("+") for line in run)
            edit.diff += (f"@@ {number}", *run)
            if added:
                edit.lines.append([number, number + added - 1])
            number += added


def _from_patch(patch: str) -> list[Edit]:
    edits = []
    _, *parts = _PATCH_FILE.split(patch)
    for start in range(0, len(parts), 4):
        action, path, moved_to, body = parts[start : start + 4]
        if moved_to:
            edits.append(Edit(path.strip(), deleted=True))
        edit = Edit(
            (moved_to or path).strip(), action == "Add" or bool(moved_to), action == "Delete"
        )
        edit.diff = [line for line in body.splitlines() if line.startswith(("+", "-", "@@"))]
        for hunk in re.split(r"(?m)^@@.*", body) if action == "Update" else ():
            old, new = (re.findall(rf"(?m)^[ {mark}](.*)", hunk) for mark in "-+")
            if old != new:
                edit.swaps.append([short_hash("\n".join(old)), short_hash("\n".join(new))])
        edits.append(edit)
    return edits


def edits_of(call: Call) -> list[Edit]:
    if call.tool == "ApplyPatch":
        return _from_patch(text_at(call.input, "patch"))
    edit = Edit(text_at(call.input, "file_path", "notebook_path"))
    replacements = [
        (text_at(change, "old_string"), text_at(change, "new_string"))
        for change in objects_at(call.input, "edits") or [call.input]
        if "new_string" in change
    ]
    edit.swaps = [[short_hash(old), short_hash(new)] for old, new in replacements]
    edit.created = call.result.get("type") == "create" or call.output.startswith("File created")
    _apply_hunks(edit, objects_at(call.result, "structuredPatch"))
    if not edit.diff:
        whole = [("", text_at(call.input, "content", "new_source"))]
        edit.diff = [line for pair in replacements or whole for line in _diff(*pair)]
        if call.tool == "Write" and edit.created and len(edit.diff) > 1:
            edit.lines = [[1, len(edit.diff) - 1]]
    return [edit] if edit.path else []
