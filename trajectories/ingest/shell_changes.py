"""Files that a shell command changed, which neither the hook nor the transcript names."""

from __future__ import annotations

import os
import sys
from typing import NamedTuple

from trajectories import times
from trajectories.ingest import transitions
from trajectories.ingest.recorder import Recorder, file_change
from trajectories.model import Event, short_hash
from trajectories.store import events, recent
from trajectories.story import story_files

#: A call's start is its hook's time less its duration, so it is late by the hook's start-up.
#: On Windows that may include starting PowerShell.
_START_MARGIN = (5 if sys.platform == "win32" else 1) * times.SECOND
#: A file's time comes from a clock that is coarser than a hook's.
_CLOCK_MARGIN = 10
_MOST_FILES = 200
_NO_EDIT_KINDS = ("read", "search", "push", "pull_request", "git", "commit")


class Run(NamedTuple):
    call: Event
    root: str
    #: When the session's previous hook ran, and this call's.
    after: int
    until: int

    def covers(self, ts: int) -> bool:
        # A hook that ran after the call began was another's: a subagent's or a parallel call's.
        after = self.after if self.after <= self.call.ts else 0
        return (
            max(after, self.call.ts - _START_MARGIN) - _CLOCK_MARGIN
            < ts
            <= self.until + _CLOCK_MARGIN
        )


def may_change(call: Event) -> bool:
    return bool(call.signature) and call.kind not in _NO_EDIT_KINDS


def _changed_at(root: str, path: str) -> int:
    """For a file that is gone, when the nearest folder around it last changed."""
    whole = os.path.join(root, path)
    while True:
        try:
            found = os.lstat(whole)
            # On Windows `ctime` is when the file was made.
            written = found.st_mtime_ns if sys.platform == "win32" else 0
            return max(found.st_ctime_ns, written) // 1_000_000
        except OSError:
            if len(whole) <= len(root):
                return 0
            whole = os.path.dirname(whole)


def _is_placeholder(file: str) -> bool:
    """While a sandboxed command runs, Claude Code keeps empty files such as `.bashrc` here."""
    try:
        return os.lstat(file).st_size == 0
    except OSError:
        return True


def _is_accounted_for(recorder: Recorder, path: str, run: Run, at: int) -> bool:
    """Whether this call, or an edit of any session at about that time, already names the file."""
    edited_at, call = recent.last_edited_at(recorder.store, path), run.call.as_call
    named = call.get("changed", []) + call.get("restored", [])
    return path in named or (edited_at is not None and abs(edited_at - at) < _START_MARGIN)


def record(recorder: Recorder, runs: list[Run], dirty: dict[str, str], root: str) -> None:
    """Credit each of a checkout's dirty files to the run during which it last changed."""
    store = recorder.store
    key = f"deleted:{short_hash(root)}"
    was_gone = set(store.local(key) or ())
    gone = {short_hash(path) for path, status in dirty.items() if "D" in status}
    if gone != was_gone:
        store.set_local(key, gone or None)
    found: dict[int, list[str]] = {}
    for path in dirty:
        if story_files.holds(path) or short_hash(path) in gone & was_gone:
            continue
        if dirty[path] == "??" and _is_placeholder(os.path.join(root, path)):
            continue
        at = _changed_at(root, path)
        index = next((i for i, run in enumerate(runs) if run.covers(at)), None)
        if index is not None and not _is_accounted_for(recorder, path, runs[index], at):
            found.setdefault(index, []).append(path)
    for index, paths in found.items():
        call = events.by_id(store, [runs[index].call.id]).get(runs[index].call.id)
        if call and (paths := recorder.recordable(paths[:_MOST_FILES])):
            changed = list(dict.fromkeys([*call.as_call.get("changed", []), *paths]))
            files = list(dict.fromkeys([*call.files, *paths]))
            transitions.changed_by_command(recorder.attribution, call, changed)
            events.amend(store, call, {"files": files, "raw": {"changed": changed}})
            recorder.add(file_change(call, changed), call)
