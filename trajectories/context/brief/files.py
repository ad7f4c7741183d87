"""The files in play: those that the agent is likeliest to edit next."""

from __future__ import annotations

import os

from trajectories.model import Event

#: A touch counts half as much this many steps later.
_HALF_LIFE = 25
_CHANGED, _READ, _NAMED = 3.0, 1.0, 0.3


def _scores(steps: list[Event]) -> tuple[dict[str, float], set[str]]:
    scores: dict[str, float] = {}
    changed: set[str] = set()
    for age, step in zip(range(len(steps), 0, -1), steps, strict=True):
        if step.kind == "read" and step.outcome == "failed":
            continue
        is_change = step.type in ("file_change", "commit")
        written = step.as_call.get("changed", step.files if is_change else [])
        if not step.as_call.get("undone"):
            changed.update(written)
        for path in step.files:
            named = _READ if step.kind in ("read", "edit") else _NAMED
            weight = _CHANGED if path in written else named
            # One step that names many files says little about each.
            weight /= max(len(step.files) / 3, 1)
            scores[path] = scores.get(path, 0) + weight * 0.5 ** (age / _HALF_LIFE)
        for path in step.as_call.get("deleted", ()):
            scores.pop(path, None)
    return scores, changed


def in_play(steps: list[Event], characters: int) -> tuple[list[str], list[str]]:
    """Those changed and those only looked at, within `characters` when joined by commas."""
    scores, changed = _scores(steps)
    chosen = []
    for path in sorted(scores, key=lambda path: -scores[path] / (4 if os.path.isabs(path) else 1)):
        is_file = path in changed or "." in os.path.basename(path) or path[-1:].islower()
        if is_file and len(path) + 2 <= characters:
            chosen.append(path)
            characters -= len(path) + 2
    return [p for p in chosen if p in changed], [p for p in chosen if p not in changed]
