"""Recorded commits that an amend, a rebase, a squash or a reset has taken out of history."""

from __future__ import annotations

from trajectories.git import blame
from trajectories.git.reflog import Move
from trajectories.model import Event
from trajectories.store import events, names
from trajectories.store.log import Store

_MOST_REWRITTEN = 50
_MOST_UNDONE = 500


def _named(store: Store, keys: list[str], limit: int) -> list[Event]:
    return [each for each in events.named(store, keys, limit) if each.source == "git"]


def replaced(store: Store, commit: Event, sha: str) -> Event | None:
    """The recorded commit whose place this one takes: that with the hash, or else a namesake."""
    key = names.name("sha", sha[:7]) if sha else names.name("subject", commit.content)
    found = [old for old in _named(store, [key], _MOST_REWRITTEN) if old.id != commit.id]
    # Subjects such as "wip" come again and again.
    return max(
        found,
        key=lambda old: (
            not old.as_commit.get("discarded"),
            old.as_commit.get("patch") == commit.as_commit.get("patch"),
            old.files == commit.files,
        ),
        default=None,
    )


def mark_squashed(store: Store, root: str, commit: Event) -> None:
    """Mark its trajectory's commits that it does not descend from and whose files it covers."""
    earlier = {
        old.as_commit["sha"]: old
        for old in events.of_type(store, commit.trajectory, "commit", _MOST_REWRITTEN)
        if old.source == "git" and old.files and set(old.files) <= set(commit.files)
    }
    for sha in earlier.keys() & blame.unreachable(root, list(earlier), commit.as_commit["sha"]):
        events.amend(store, earlier[sha], {"raw": {"squashed": True}})


def _recorded(store: Store, shas: set[str]) -> list[Event]:
    keys = [names.name("sha", sha[:7]) for sha in shas]
    return _named(store, keys, _MOST_UNDONE)


def follow_undo(store: Store, root: str, move: Move) -> None:
    """After a reset or an abort, drop the commits that it left and restore those it regained."""
    arrived = blame.unreachable(root, [move.new], move.old)
    back = _recorded(store, arrived)
    # A reset to the remote's branch follows a merge there, and takes no work back.
    if arrived and not back and move.message.startswith("reset: "):
        return
    left = blame.unreachable(root, [move.old], move.new)
    # One that was moved to a branch of its own lives on, but not one that is only on a remote.
    left &= blame.unreachable(root, [move.old], "--branches") if left else set()
    for commit in _recorded(store, left):
        events.amend(store, commit, {"raw": {"discarded": True, "replaces": ""}})
    for commit in back:
        if commit.as_commit.get("squashed") or commit.as_commit.get("discarded"):
            events.amend(store, commit, {"raw": {"squashed": False, "discarded": False}})
