"""Whose work a new commit holds, when no agent's command says so."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from trajectories import lookup
from trajectories.git import blame, patches
from trajectories.git import commands as git
from trajectories.git.checkout import Checkout
from trajectories.ingest.contributions import contributions, not_in, recorded_edits
from trajectories.model import Event
from trajectories.patterns import regex
from trajectories.store import bindings, events, history, names
from trajectories.store.commits import last_change
from trajectories.store.log import Store

if TYPE_CHECKING:
    from trajectories.ingest.recorder import Recorder

_PULL_REQUEST = regex(r"\(#(\d+)\)$|^Merge pull request #(\d+)")
_FILES_THAT_VOTE = 50
_MOST_COMMITS = 100


def by_pull_request(store: Store, subject: str) -> str:
    """The trajectory that opened the pull request which a subject names."""
    match = _PULL_REQUEST.search(subject)
    opened = events.named(store, [names.name("pull", match[1] or match[2])], 1) if match else []
    return opened[0].trajectory if opened else ""


def by_squash(store: Store, root: str, commit: Event, hunks: dict[str, str]) -> str:
    """The trajectory whose commits on another branch make up most of this one's files."""
    lines = patches.hashes(patches.added("\n".join(hunks.values())))
    held = {
        each.as_commit["sha"]: each
        for each in history.commits_touching(store, commit.files, commit.ts, _MOST_COMMITS)
        if each.source == "git" and patches.holds_sample(lines, each.as_commit.get("patch", ""))
    }
    elsewhere = blame.unreachable(root, list(held), commit.as_commit["sha"]) if held else set()
    files: dict[str, set[str]] = {}
    for each in (each for sha, each in held.items() if sha in elsewhere):
        files.setdefault(each.trajectory, set()).update(set(each.files) & set(commit.files))
    return next((id for id, paths in files.items() if 2 * len(paths) > len(commit.files)), "")


def by_files(store: Store, commit: Event, worktree: str) -> str:
    """The trajectory of a worktree with the most uncommitted changes in this commit."""
    votes: Counter[str] = Counter()
    since = commit.ts - 2 * bindings.AUTOCLOSE_AFTER
    for path in commit.files[:_FILES_THAT_VOTE]:
        type, trajectory = last_change(store, path, worktree, since, commit.ts)
        if trajectory:
            votes[trajectory] += type == "file_change"
    return next((trajectory for trajectory, count in votes.most_common(1) if count), "")


def by_lines(store: Store, commit: Event, hunks: dict[str, str]) -> str:
    """The trajectory, of any worktree, whose uncommitted edits made the most of its lines."""
    edits = recorded_edits(store, commit.files, commit.ts)
    earlier = history.commits_touching(store, commit.files, commit.ts, _MOST_COMMITS)
    found = contributions(edits, hunks, commit.ts, commit.ts, not_in(earlier))
    return found[0].trajectory if found else ""


def by_place(recorder: Recorder, checkout: Checkout, ts: int) -> str:
    current = lookup.current_in(recorder.store, checkout)
    if current is None:
        return ""
    live = (each for each in recorder.attribution.watched() if each.is_live(ts))
    held = any(events.surviving(recorder.store, each.trajectory) == current.id for each in live)
    claims = current.named or held or git.is_feature_branch(checkout, checkout.branch)
    return current.id if claims else ""
