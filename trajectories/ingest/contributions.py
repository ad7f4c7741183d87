"""Whose recorded edits a commit holds, going by its added and removed lines."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from posixpath import basename, isabs

from msgspec import Struct

from trajectories import times
from trajectories.git import patches
from trajectories.model import Event
from trajectories.store import events, history
from trajectories.store.log import Store

#: Code is moved and copied, so a few lines of an older edit say nothing.
_RECENT = times.DAY
_ENOUGH_LINES = 3


class FileEdit(Struct, eq=False):
    """What one call did to one file."""

    call: Event
    path: str
    #: As `patches.changed` gives them. Empty for a change through the shell.
    lines: set[str]
    #: How many changed lines each of those stands for, as only so much of a long diff is kept.
    weight: float = 1


class Contribution(Struct):
    trajectory: str
    #: For each edit, its lines in the commit.
    held: dict[FileEdit, set[str]] = {}

    @property
    def size(self) -> int:
        return sum(map(len, self.held.values()))

    @property
    def whole_size(self) -> int:
        """Of the edits that are mostly there, as opposed to sharing the odd line with it."""
        return sum(
            len(held) for edit, held in self.held.items() if 2 * len(held) >= len(edit.lines)
        )

    def share_of(self, hunks: Mapping[str, str], authored_at: int) -> float:
        """About how much of a commit's changed lines it wrote, from 0 to 1. Old ones count half."""
        lines: dict[str, float] = {}
        for edit, held in self.held.items():
            weight = edit.weight if 2 * len(held) >= len(edit.lines) else 1
            weight /= 1 if authored_at - edit.call.ts < _RECENT else 2
            name = basename(edit.path)
            lines[name] = lines.get(name, 0) + weight * len(held)
        sizes: Counter[str] = Counter()
        for path, diff in hunks.items():
            sizes[basename(path)] += len(patches.changed(diff))
        return sum(min(sizes[name], written) for name, written in lines.items()) / sizes.total()

    @property
    def main_edit(self) -> Event:
        return max(self.held, key=lambda edit: len(self.held[edit])).call

    @property
    def last_at(self) -> int:
        return max(edit.call.ts for edit in self.held)


def is_kept_edit(call: Event) -> bool:
    return bool(call.as_call.get("changed")) and not call.as_call.get("undone")


def file_edits(call: Event) -> list[FileEdit]:
    """For a call with its excerpts."""
    paths = call.as_call.get("changed", [])
    kept = f"\n{call.excerpt.get('diff', '')}"
    _, *parts = kept.split("\n=== ")
    diffs = dict(part.partition("\n")[::2] for part in parts)
    diffs = diffs or {paths[0]: call.excerpt.get("diff", "")}
    whole = call.as_call.get("added", 0) + call.as_call.get("removed", 0)
    weight = max(whole / (kept.count("\n+") + kept.count("\n-") or 1), 1)
    return [FileEdit(call, path, patches.changed(diffs.get(path, "")), weight) for path in paths]


class Edits:
    """Recorded edits, by file."""

    def __init__(self, calls: Iterable[Event]) -> None:
        """`calls`: oldest first, with their excerpts."""
        self._by_name: dict[str, list[FileEdit]] = {}
        for edit in (edit for call in calls for edit in file_edits(call)):
            self._by_name.setdefault(basename(edit.path), []).append(edit)
        self.of = cache(self._of)

    def _of(self, path: str) -> list[FileEdit]:
        """Oldest first. History from elsewhere may name a file from another root."""
        return [
            edit
            for edit in self._by_name.get(basename(path), ())
            if f"/{path}".endswith(f"/{edit.path}")
            or (isabs(edit.path) and edit.path.endswith(f"/{path}"))
        ]


def recorded_edits(store: Store, paths: list[str], before: int) -> Edits:
    calls = history.touching(store, paths, ("tool_call", "error"), before)
    return Edits(events.with_excerpts(store, list(filter(is_kept_edit, reversed(calls)))))


def not_in(commits: list[Event]) -> Callable[[FileEdit], bool]:
    """A test for an edit whose file its trajectory has not committed since, in any of these."""
    return lambda edit: (
        not any(
            each.trajectory == edit.call.trajectory
            and each.ts >= edit.call.ts
            and edit.path in each.files
            for each in commits
        )
    )


def contributions(
    edits: Edits,
    hunks: Mapping[str, str],
    authored_at: int,
    committed_at: int,
    counts: Callable[[FileEdit], bool] = bool,
) -> list[Contribution]:
    """The largest first. `hunks`: the commit's, by file. `counts`: whether to consider an edit.

    A line goes to the last edit that made it before the commit was written, else to the first
    before it was amended.
    """
    found: dict[str, Contribution] = {}
    total = 0
    for path, diff in hunks.items():
        made = [each for each in edits.of(path) if each.lines]
        before = [each for each in made if each.call.ts < authored_at + times.SECOND]
        amended = [e for e in made[len(before) :] if e.call.ts < committed_at + times.SECOND]
        lines = patches.changed(diff) if before or amended else set()
        total += len(lines)
        for edit in (*reversed(before), *amended):
            if (held := edit.lines & lines) and counts(edit):
                lines -= held
                owner = edit.call.trajectory
                found.setdefault(owner, Contribution(owner)).held[edit] = held

    def is_telling(each: Contribution) -> bool:
        is_recent = abs(authored_at - each.last_at) < _RECENT
        return is_recent or each.whole_size >= min(_ENOUGH_LINES, (total + 1) // 2)

    return sorted(filter(is_telling, found.values()), key=lambda each: (-each.size, -each.last_at))
