"""How much some work wrote, and where."""

from __future__ import annotations

from trajectories.model import Event
from trajectories.story.turns import changed_in_checkout, size_of

#: The lines that a change is taken to have if a command made it.
_UNCOUNTED = 10


class Written:
    def __init__(self, events: list[Event]) -> None:
        edits = {each.id: each.as_call for each in events if each.kind == "edit"}
        changes = [each for each in events if changed_in_checkout(each)]
        self._lines: dict[str, float] = {}
        by_file: dict[str, float] = {}
        for change in changes:
            own, path = [edits[id] for id in change.parents if id in edits], change.files[0]
            lines = sum(e.get("added", 0) + e.get("removed", 0) / 2 for e in own) or _UNCOUNTED
            self._lines[change.id], by_file[path] = lines, by_file.get(path, 0) + lines
        self._all_lines, self._size = sum(by_file.values()) or 1, size_of(changes) or 1
        created = {path for edit in edits.values() for path in edit.get("created", ())}
        deleted = {path for edit in edits.values() for path in edit.get("deleted", ())}
        #: The files that it made and kept, each with its share of the lines.
        self.new_files = {
            path: lines / self._all_lines
            for path, lines in by_file.items()
            if path in created and path not in deleted
        }

    def size(self, changes: list[Event]) -> float:
        """By files and by lines alike. A rename has many files, and a new feature many lines."""
        lines = sum(self._lines[each.id] for each in changes)
        return size_of(changes) / self._size + lines / self._all_lines
