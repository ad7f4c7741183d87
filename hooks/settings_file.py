"""Changing an agent's settings file, and leaving every other byte of it as it was."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from trajectories.errors import BadSettings
from trajectories.files import write_atomically
from trajectories.model import Json
from trajectories.patterns import regex

BOM = "\ufeff"
_STRING_OR_COMMENT = regex(r'("(?:\\.|[^"\\])*")|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_BETWEEN_VALUES = regex(r"[\s,:]*")
_parse_at = json.JSONDecoder().raw_decode

#: The new text of each file. None deletes it.
Edits = dict[Path, str | None]


def read_text(path: Path) -> str:
    """With its own line ends and BOM. A file that is not there is empty."""
    try:
        return path.read_bytes().decode()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except UnicodeDecodeError as error:
        raise BadSettings(f"{path} is not UTF-8. Save it as UTF-8 and try again.") from error


def apply(edits: Edits, mode: int) -> list[Path]:
    """Write through links, and return the files that changed. `mode` is for new files."""
    changed = [path for path, text in edits.items() if (text or "") != read_text(path)]
    for path in changed:
        text = edits[path]
        if text is None:
            path.unlink()
        else:
            write_atomically(path.resolve(), text, mode)
    return changed


class _Member(NamedTuple):
    """One entry of an object or array, by its offsets in the text."""

    key: str | None
    value: Any
    #: Just past the comma or bracket before it.
    lead: int
    start: int
    end: int


class SettingsFile:
    """Change `data`, then ask for `edited`. `comments`: the client allows them."""

    def __init__(self, path: Path, *, comments: bool = False) -> None:
        self.path = path
        self._found = read_text(path)
        self._text = self._found if self._found.strip(f"{BOM} \t\r\n") else "{}\n"
        # The same offsets as the text, with blanks for whatever is not JSON.
        self._json = self._text.replace(BOM, " ", self._text.startswith(BOM))
        if comments:
            self._json = _STRING_OR_COMMENT.sub(
                lambda found: found[1] or re.sub(r"\S", " ", found[0]), self._json
            )
        try:
            self.data: Json = json.loads(self._json)
        except (ValueError, RecursionError) as error:
            raise BadSettings(f"{path} is not valid JSON: {error}. Fix it first.") from error
        if not isinstance(self.data, dict):
            raise BadSettings(f"{path} must hold a JSON object. Fix it first.")
        indented = re.search(r'^([ \t]+)"', self._text, re.MULTILINE)
        self._indent = indented[1] if indented else "  "
        self._newline = "\r\n" if "\r\n" in self._text else "\n"

    def table(self, *keys: str) -> Json:
        """The object under these keys, made if need be."""
        table = self.data
        for key in keys:
            table = table.setdefault(key, {})
            if not isinstance(table, dict):
                raise BadSettings(f'In {self.path}, "{key}" must be an object. Fix it first.')
        return table

    def prune(self, *keys: str) -> None:
        """Take away the object under these keys if it is empty, and so on upwards."""
        while keys and not self.table(*keys):
            del self.table(*keys[:-1])[keys[-1]]
            keys = keys[:-1]

    def edited(self) -> str | None:
        """The file's new text, or None if nothing at all is left in it."""
        start = self._skip(0)
        old, end = _parse_at(self._json, start)
        if old == self.data:
            return self._found
        whole = _Member(None, old, start, start, end)
        text = self._text[:start] + self._rewrite(whole, self.data, 0) + self._text[end:]
        return None if text.strip() == "{}" and not self.path.is_symlink() else text

    def _skip(self, offset: int) -> int:
        gap = _BETWEEN_VALUES.match(self._json, offset)
        return gap.end() if gap else offset

    def _members(self, container: _Member) -> list[_Member]:
        members = []
        lead = end = container.start + 1
        while (start := self._skip(end)) < container.end - 1:
            if end != lead:
                lead = self._json.index(",", end) + 1
            key = None
            if isinstance(container.value, dict):
                key, end = _parse_at(self._json, start)
                start = self._skip(end)
            value, end = _parse_at(self._json, start)
            members.append(_Member(key, value, lead, start, end))
        return members

    def _line(self, depth: int) -> str:
        return self._newline + self._indent * depth

    def _render(self, value: Any, depth: int) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", self._line(depth))

    def _rewrite(self, old: _Member, new: Any, depth: int) -> str:
        """The text for `new`, reusing the text of each part of `old` that it keeps."""
        text, inner = self._text, depth + 1
        if old.value == new:
            return text[old.start : old.end]
        if not (isinstance(new, dict | list) and type(new) is type(old.value)):
            return self._render(new, depth)
        members = self._members(old)
        parts = []
        if isinstance(new, dict):
            # Of two entries with one key, the later counts.
            counted = {member.key: member for member in members}
            for member in members:
                if member.key in new:
                    value = new[member.key] if counted[member.key] is member else member.value
                    lead = text[member.lead : member.start]
                    parts.append(lead + self._rewrite(member, value, inner))
            parts += [
                f"{self._line(inner)}{self._render(key, 0)}: {self._render(value, inner)}"
                for key, value in new.items()
                if key not in counted
            ]
        else:
            for value in new:
                same = next((member for member in members if member.value == value), None)
                fresh = self._line(inner) + self._render(value, inner)
                parts.append(text[same.lead : same.end] if same else fresh)
        tail = text[members[-1].end if members else old.start + 1 : old.end - 1]
        if not tail.strip() and not (members and parts):
            tail = self._line(depth) if parts else ""
        return text[old.start] + ",".join(parts) + tail + text[old.end - 1]
