"""What a person takes back by rewinding a conversation to an earlier prompt."""

from __future__ import annotations

from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from trajectories.ingest.reverts import Undone, uncommitted
from trajectories.model import Event
from trajectories.store import events
from trajectories.store.log import Store

_SAID = ("prompt", "reply", "thinking", "decision", "lesson", "retrospective")


def _turns(store: Store, rewind: Event) -> list[Event]:
    prompts = events.by_id(store, rewind.as_note["prompts"])
    first = min(prompts.values(), key=lambda each: each.ts, default=None)
    if first is None:
        return []
    later = events.of_trajectory(store, first.trajectory, since=first.ts)
    own = (each for each in later if each.session == rewind.session and each.ts <= rewind.ts)
    # A hook may have timed the next prompt just before the rewind.
    return list(takewhile(lambda each: each.type != "prompt" or each.id in prompts, own))


def _is_in_place(edit: Event, root: str) -> bool:
    diff = edit.excerpt.get("diff", "").splitlines()
    added = [line[1:] for line in diff if line.startswith("+") and line[1:].strip()][:3]
    with suppress(OSError):
        text = Path(root, edit.files[0]).read_text(encoding="utf-8", errors="replace")
        return bool(added) and set(added) <= set(text.splitlines())
    return False


def taken_back(store: Store, rewind: Event, root: str) -> tuple[list[Event], Undone]:
    """What was said in the turns that a `rewind` note takes back, and the edits that are gone."""
    turns = _turns(store, rewind)
    # A client restores only what its editing tools changed.
    steps = [e for e in turns if e.type == "commit" or (e.kind == "edit" and not e.signature)]
    edits = uncommitted(events.with_excerpts(store, steps))
    # It can also rewind the conversation alone, and does not record which the person chose.
    last_edits = {edit.files[0]: edit for edit, _ in edits}.values()
    kept = all(_is_in_place(edit, root) for edit in last_edits)
    return [each for each in turns if each.type in _SAID], [] if kept else edits
