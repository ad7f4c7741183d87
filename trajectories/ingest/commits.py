"""Commits as they are made, by anyone, each credited to the trajectory whose work it holds."""

from __future__ import annotations

import os
import re
from posixpath import dirname

from trajectories import times
from trajectories.git import blame, history, nesting, patches, reflog
from trajectories.git.checkout import Checkout
from trajectories.git.reflog import Move
from trajectories.ingest import commit_events, commit_owners, rewrites
from trajectories.ingest.recorder import Recorder
from trajectories.model import Event, short_hash
from trajectories.parse.calls.paths import is_outside
from trajectories.patterns import regex
from trajectories.store import commits, events
from trajectories.story import story_files

_MADE = regex(r"(commit|cherry-pick|revert|am)(?: \((\w+)\))?: (.*)")
_REBASED = regex(r"(pull|rebase).*?\((pick|reword|continue|edit|fixup|squash)\): (.*)")
_UNDONE = regex(r"reset: |am --abort|rebase[^:]*(?:\(abort\)|: aborting|: updating HEAD)")
_PULLED = regex(r"(?:pull|merge)[^:]*: Fast-forward|pull .*\(start\): ")
#: These put a commit in the place of the one that HEAD was on.
_IN_PLACE = ("amend", "fixup", "squash")
_PRINTED = regex(r"^\[(.+?) (?:\(root-commit\) )?([0-9a-f]{7,64})\] (.+)$", re.M)
_MOST_PULLED = 200


class _Follower:
    """Reads one checkout's moves up to the time `ts`, at which `call` has ended, if any has."""

    def __init__(self, recorder: Recorder, checkout: Checkout, ts: int, call: Event | None) -> None:
        self._recorder, self._store = recorder, recorder.store
        self._checkout, self._ts, self._call = checkout, ts, call
        self._prefix = nesting.prefix(recorder.project.checkout, checkout)

    def _moves(self) -> tuple[list[Move], int]:
        """With the index of the first that has not been read. All count as read from now on."""
        checkout = self._checkout
        key = commits.reflog_key(self._recorder.project.checkout, checkout)
        position = self._store.local(key)
        _, mark, read_at = position or (0, "", self._call.ts if self._call else self._ts)
        if not checkout.reflog_size:
            self._store.set_local(key, [0, checkout.head, self._ts])
            # Git keeps no log of HEAD here.
            asks = checkout.head and (position or self._call)
            last_head = mark if position and not position[0] else ""
            return reflog.inferred_moves(checkout, last_head, read_at) if asks else [], 0
        moves = reflog.head_moves(checkout)
        marks = [short_hash(move.old, move.new, str(move.ts), move.message) for move in moves]
        last = [marks[-1], moves[-1].ts] if moves else ["", 0]
        self._store.set_local(key, [checkout.reflog_size, *last])
        if position is None:
            return moves, len(moves)
        if mark in marks:
            return moves, len(marks) - marks[::-1].index(mark)
        # Git has expired that entry, or the hook ran before the last reading.
        later = (n for n, move in enumerate(moves) if move.ts > read_at or not position[0])
        return moves, next(later, len(moves))

    def _is_the_calls(self, move: Move, stood_here: bool, is_new: bool) -> bool:
        """Whether the call made this move: by its output, else by its message or its time."""
        call, match = self._call, _MADE.fullmatch(move.message)
        if call is None:
            return False
        shas = tuple(call.as_call.get("commits", ()))
        if match is None or move.new.startswith(shas):
            return move.new.startswith(shas)
        during = move.ts + 2 * times.SECOND > call.ts
        quoted = bool(match[3]) and match[3] in call.excerpt.get("input", "")
        last = stood_here and not shas and move.new == self._checkout.head and call.outcome == "ok"
        return (quoted and (during or last)) or (is_new and during and last)

    def read(self, *, stood_here: bool) -> list[str]:
        """Returns the commits that HEAD has been on. `stood_here`: the call began here."""
        checkout = self._checkout
        moves, unread = self._moves()
        branches = reflog.branches_during(moves, checkout.branch)
        for index, move in enumerate(moves):
            maker = self._call if self._is_the_calls(move, stood_here, index >= unread) else None
            if maker or index >= unread:
                then = checkout.on(branches[index])
                if then.branch != checkout.branch:
                    then = self._recorder.project.redacted(then)
                before = moves[max(index - 1, 0)]
                reset = before.message.startswith("reset: ") and before.old != before.new
                self.record(then, move, maker, after_reset=reset)
        return [move.new for move in moves]

    def record(self, then: Checkout, move: Move, call: Event | None, *, after_reset: bool) -> None:
        """`call` made the move, if any did."""
        if match := _MADE.fullmatch(move.message) or _REBASED.fullmatch(move.message):
            at = self._ts if call else min(self._ts, move.ts + times.SECOND - 1)
            commit = commit_events.new(self._recorder, move.new, match[3], then.branch, at)
            if self._credit(commit, then, move, match, call):
                self._recorder.add_commit(commit)
                if after_reset or match[2] in ("fixup", "squash"):
                    rewrites.mark_squashed(self._store, then.root, commit)
        elif move.old == move.new:
            return
        elif _UNDONE.match(move.message):
            rewrites.follow_undo(self._store, then.root, move)
        elif _PULLED.match(move.message) and not self._prefix:
            self._record_squash_merges(then, move)

    def _describe(self, commit: Event, paths: list[str]) -> dict[str, str]:
        """Returns its hunks, by the paths that events use."""
        shown = patches.diff(self._checkout.root, commit.as_commit["sha"], paths) if paths else ""
        hunks = patches.by_file(shown)
        commit_events.describe(self._recorder, commit, paths, hunks, self._prefix)
        return {self._prefix + path: diff for path, diff in hunks.items()}

    def _credit(
        self, commit: Event, then: Checkout, move: Move, match: re.Match[str], call: Event | None
    ) -> bool:
        """Describe a commit and give it its trajectory. Returns whether it is to be logged."""
        store, (command, how, _) = self._store, match.groups()
        known = events.by_id(store, [commit.id]).get(commit.id)
        if known and known.as_commit.get("discarded"):
            commit.as_commit["discarded"] = False
        # Another hook may have seen the commit before its call ended, and guessed.
        elif known and (known.session or not call):
            return False
        # A merge's files are other people's work.
        paths = [] if how == "merge" else patches.files(then.root, move.new)
        hunks, rebased = self._describe(commit, paths), command in ("pull", "rebase")
        former = move.old if how in _IN_PLACE else ""
        if (rebased or how == "amend") and (old := rewrites.replaced(store, commit, former)):
            commit_events.credit(commit, old)
            commit.as_commit["replaces"], commit.ts = old.as_commit["sha"], old.ts
            return True
        if rebased or (not commit.files and any(map(story_files.holds, paths))):
            return False
        owner = commit_owners.by_files(store, commit, then.worktree)
        # After `git merge --squash`, whoever commits need not be who did the work.
        may_squash = command == "commit" and not (call and owner == call.trajectory)
        squashed = commit_owners.by_squash(store, then.root, commit, hunks) if may_squash else ""
        if call:
            commit_events.credit(commit, call)
            commit.trajectory = squashed or call.trajectory
            return True
        owner = squashed or owner or commit_owners.by_lines(store, commit, hunks)
        if not owner and not self._prefix:
            owner = commit_owners.by_place(self._recorder, then, self._ts)
        commit.trajectory, commit.agent = owner, "user"
        return bool(owner)

    def _record_squash_merges(self, then: Checkout, move: Move) -> None:
        """Of what a pull brought, the commits that a forge made of recorded pull requests."""
        span = (f"-{_MOST_PULLED}", "--no-merges", "--grep=(#[0-9]", "--basic-regexp")
        for each in history.log(then.root, *span, f"{move.old}..{move.new}"):
            at = min(self._ts, each.committed_at + times.SECOND - 1)
            commit = commit_events.new(self._recorder, each.sha, each.subject, then.branch, at)
            commit.trajectory = commit_owners.by_pull_request(self._store, each.subject)
            if commit.trajectory and not events.by_id(self._store, [commit.id]):
                commit.agent = "user"
                self._describe(commit, each.files)
                self._recorder.add_commit(commit)


def _printed(call: Event) -> list[tuple[str, str, str]]:
    """The branch, hash and subject of each commit that a call's output names."""
    found = _PRINTED.findall(call.excerpt.get("output", ""))
    return [(branch.removeprefix("detached HEAD"), sha, subject) for branch, sha, subject in found]


def _follow_nested(recorder: Recorder, call: Event) -> None:
    """From this call on, follow the repositories inside the project in which it worked."""
    folders = [*map(dirname, call.as_call.get("changed", ())), *call.as_call.get("folders", ())]
    own = recorder.project.checkout
    commits.add_nested(recorder.store, own, nesting.holding(own, folders), call.ts)


def follow(recorder: Recorder, checkout: Checkout, ts: int, call: Event | None = None) -> None:
    """Record what was committed up to the moment of `checkout`. `call` has just ended."""
    store, project = recorder.store, recorder.project
    if project.settings.withholds_calls:
        return
    if call:
        _follow_nested(recorder, call)
    if call is None or call.kind != "commit":
        if commits.has_unread_moves(store, project.checkout, checkout):
            _Follower(recorder, checkout, ts, None).read(stood_here=False)
        return
    named = nesting.holding(project.checkout, call.as_call.get("folders", ())).values()
    ran_in = [each.root for each in named] or [checkout.root]
    others = [
        project.redacted(each)
        for each in commits.followed(store, project.checkout)
        if each.root != checkout.root
        and (each.root in ran_in or commits.has_unread_moves(store, project.checkout, each))
    ]
    seen = [
        sha
        for each in (checkout, *others)
        if each.git_dir
        for sha in _Follower(recorder, each, ts, call).read(stood_here=each.root in ran_in)
    ]
    for branch, sha, subject in _printed(call):
        if any(each.startswith(sha) for each in seen):
            continue
        # Its worktree is gone, or its move was read before this call ended.
        found = ((each, blame.full_hash(each.root, sha)) for each in (checkout, *named))
        home, whole = next((pair for pair in found if pair[1] != sha), (checkout, sha))
        # One that was made in another folder and is not here belongs to a throwaway clone.
        if whole != sha or not call.as_call.get("folders"):
            move = Move("", whole, ts, f"commit: {subject}")
            _Follower(recorder, home, ts, call).record(
                home.on(branch), move, call, after_reset=False
            )


def from_transcript(recorder: Recorder, call: Event, *, imported: bool) -> None:
    """Record the commits that a call printed, and correct any whose author was guessed.

    An import then asks git about them, and about those that were made in a folder that is not here.
    """
    root, folders = recorder.project.root, call.as_call.get("folders", ())
    is_here = all(not is_outside(each) and os.path.isdir(root / each) for each in folders)
    for branch, sha, subject in _printed(call):
        at = call.ts + call.as_call.get("durationMs", 0)
        commit = commit_events.new(recorder, sha, subject, branch, at)
        known = events.by_id(recorder.store, [commit.id]).get(commit.id)
        if known is None and imported and is_here:
            commit_events.credit(commit, call)
            recorder.add_commit(commit)
        elif known and not known.session:
            commit_events.credit(known, call)
            if known.as_commit.get("linkedBy"):
                known.as_commit["linkedBy"] = ""
            recorder.add_commit(known)
