"""Recognising edits that were undone."""

from __future__ import annotations

from trajectories.model import CHECKS, Event, event_id
from trajectories.story import steps
from trajectories.text import count, some

#: For each earlier step, the paths at which it was undone.
Undone = list[tuple[Event, list[str]]]


def may_undo(step: Event) -> bool:
    return step.outcome == "ok" and any(map(step.as_call.get, ("swaps", "restored", "deleted")))


def uncommitted(earlier: list[Event]) -> Undone:
    """Each edit that was not undone, with those of its paths that no commit has taken."""
    found = []
    committed: set[str] = set()
    for step in reversed(earlier):
        if step.type == "commit":
            if not step.files:
                break
            committed.update(step.files)
        elif paths := [path for path in steps.changed(step) if path not in committed]:
            found.append((step, paths))
    return found[::-1]


def _swapped_back(step: Event, recent: steps.Recent) -> Undone:
    wanted = {(new, old) for old, new in step.as_call["swaps"] if old != new}
    if wanted.isdisjoint(recent.swaps):
        return []
    for edit in reversed(recent.before(step)):
        swaps = edit.as_call.get("swaps")
        if swaps and tuple(swaps[0]) in wanted and set(map(tuple, swaps)) == wanted:
            files = steps.changed(edit)
            if files == steps.changed(step):
                return [(edit, files)]
    return []


def _under(path: str, names: list[str]) -> bool:
    return any(name in (".", path) or path.startswith(name.rstrip("/") + "/") for name in names)


def undone_by(step: Event, recent: steps.Recent) -> Undone:
    if step.as_call.get("swaps"):
        return _swapped_back(step, recent)
    edits = uncommitted(recent.before(step))
    created = {path for edit, _ in edits for path in edit.as_call.get("created", ())}
    restored, deleted = step.as_call.get("restored", []), step.as_call.get("deleted", [])
    if step.as_call.get("created"):
        # A file that was moved keeps its edits.
        deleted = []
    found = []
    for edit, paths in edits:
        # Git restores only the files that it tracks.
        lost = [path for path in paths if _under(path, deleted if path in created else restored)]
        if lost:
            found.append((edit, lost))
    return found


def revert(step: Event, undone: Undone, earlier: list[Event]) -> Event:
    files = list(dict.fromkeys(path for _, paths in undone for path in paths))
    edits = [edit.id for edit, _ in undone]
    scratch = {path for edit, _ in undone for path in edit.as_call.get("created", ())}.issuperset(
        files
    )
    runs = [each for each in earlier if each.ts >= undone[-1][0].ts and each.kind in CHECKS]
    failed = [run for run in runs[-1:] if run.outcome == "failed"]
    content = "Made and then removed" if scratch else f"Undid {count(len(edits), 'edit')} to"
    return Event(
        id=event_id("revert", step.id),
        ts=step.ts,
        type="revert",
        content=" after ".join([f"{content} {some(files)}", *(run.content for run in failed)]),
        significance="low" if scratch else "high",
        files=files,
        raw={"edits": edits},
        parents=[step.id, *edits, *(run.id for run in failed)],
    )
