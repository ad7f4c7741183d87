"""Commits, whoever made them, each credited to the trajectory whose work it holds."""

from __future__ import annotations

import re
from collections import Counter

from trajectories import lookup, times
from trajectories.git import blame, patches, reflog
from trajectories.git import commands as git
from trajectories.git.checkout import Checkout
from trajectories.ingest.recorder import Recorder
from trajectories.model import Event, event_id, short_hash
from trajectories.store import bindings, events, names
from trajectories.store.commits import has_unread_reflog, last_change, reflog_key
from trajectories.store.log import Store
from trajectories.story import story_files
from trajectories.text import one_line

_MADE = re.compile(r"(?:commit|cherry-pick|revert|am)(?: \((\w+)\))?: (.*)")
_REBASED = re.compile(r"(?:pull|rebase).*?\((pick|reword|continue|edit|fixup|squash)\): (.*)")
#: These put a commit in the place of the one that HEAD was on.
_IN_PLACE = ("amend", "fixup", "squash")
_PRINTED = re.compile(r"^\[(.+?) (?:\(root-commit\) )?([0-9a-f]{7,64})\] (.+)$", re.M)
_MOST_FILES = 2000
_FILES_THAT_VOTE = 50
_MOST_REWRITTEN = 50


def _commit(recorder: Recorder, sha: str, subject: str, branch: str, ts: int) -> Event:
    clean = recorder.project.redactor.text
    subject = one_line(clean(subject))
    return Event(
        # The same for a full hash and for the short one that git prints.
        id=event_id("commit", sha[:7], subject[:30]),
        ts=ts,
        type="commit",
        content=subject or sha[:7],
        source="git",
        significance="high",
        raw={"sha": sha, "branch": clean(branch)} if branch else {"sha": sha},
    )


def _first_unread(store: Store, checkout: Checkout, moves: list[reflog.Move]) -> int:
    """The index of the first move that has not been read. They all count as read from now on."""
    key = reflog_key(checkout)
    marks = [short_hash(move.old, move.new, str(move.ts), move.message) for move in moves]
    position = store.local(key)
    store.set_local(
        key, [checkout.reflog_size, marks[-1] if moves else "", moves[-1].ts if moves else 0]
    )
    if position is None:
        return len(moves)
    _, mark, ts = position
    if mark in marks:
        return len(marks) - marks[::-1].index(mark)
    # Git has expired that entry, or the hook ran before the last reading.
    return next((index for index, move in enumerate(moves) if move.ts > ts), len(moves))


def _by_files(store: Store, commit: Event, worktree: str) -> str:
    """The trajectory with the most uncommitted changes in this commit."""
    votes: Counter[str] = Counter()
    since = commit.ts - 2 * bindings.AUTOCLOSE_AFTER
    for path in commit.files[:_FILES_THAT_VOTE]:
        type, trajectory = last_change(store, path, worktree, since, commit.ts)
        if trajectory:
            votes[trajectory] += type == "file_change"
    return next((trajectory for trajectory, count in votes.most_common(1) if count), "")


def _by_place(recorder: Recorder, checkout: Checkout, ts: int) -> str:
    current = lookup.current_in(recorder.store, checkout)
    if current is None:
        return ""
    live = (each for each in recorder.attribution.watched() if each.is_live(ts))
    held = any(events.surviving(recorder.store, each.trajectory) == current.id for each in live)
    claims = current.named or held or git.is_feature_branch(checkout, checkout.branch)
    return current.id if claims else ""


def _rewritten(store: Store, move: reflog.Move, how: str, commit: Event) -> Event | None:
    """The recorded commit that an amend or a rebase has replaced with this one."""
    in_place = how in _IN_PLACE
    key = names.name("sha", move.old[:7]) if in_place else names.name("subject", commit.content)
    named = events.named(store, [key], _MOST_REWRITTEN)
    found = [old for old in named if old.source == "git" and old.id != commit.id]
    # Subjects such as "wip" come again and again.
    return max(
        found,
        key=lambda old: (
            old.as_commit.get("patch") == commit.as_commit.get("patch"),
            old.files == commit.files,
        ),
        default=None,
    )


def _mark_squashed(store: Store, root: str, commit: Event) -> None:
    """Mark its trajectory's commits that it does not descend from and whose files it covers."""
    earlier = {
        old.as_commit["sha"]: old
        for old in events.of_type(store, commit.trajectory, "commit", _MOST_REWRITTEN)
        if old.source == "git" and old.files and set(old.files) <= set(commit.files)
    }
    for sha in earlier.keys() & blame.unreachable(root, list(earlier), commit.as_commit["sha"]):
        events.amend(store, earlier[sha], {"raw": {"squashed": True}})


def _describe(recorder: Recorder, root: str, commit: Event) -> bool:
    """Add its files and a sample of its lines. Returns whether it holds story files."""
    paths = recorder.recordable(patches.files(root, commit.as_commit["sha"])[:_MOST_FILES])
    commit.files = [path for path in paths if not story_files.holds(path)]
    lines = patches.added_lines(root, commit.as_commit["sha"], commit.files) if commit.files else ()
    if sample := patches.sample(lines):
        commit.as_commit["patch"] = sample
    return len(paths) > len(commit.files)


def _record(
    recorder: Recorder, then: Checkout, move: reflog.Move, ts: int, call: Event | None, reset: bool
) -> None:
    """`call` made the move, if any did. `reset`: HEAD was set back just before it."""
    store = recorder.store
    match = _MADE.fullmatch(move.message) or _REBASED.fullmatch(move.message)
    if match is None:
        return
    how, rebased = match[1], match.re is _REBASED
    at = ts if call else min(ts, move.ts + times.SECOND - 1)
    commit = _commit(recorder, move.new, match[2], then.branch, at)
    known = events.by_id(store, [commit.id]).get(commit.id)
    # Another hook may have seen the commit before its call ended, and guessed.
    if known and (known.session or not call):
        return
    # A merge's files are other people's work.
    has_story = how != "merge" and _describe(recorder, then.root, commit)
    old = _rewritten(store, move, how, commit) if rebased or how == "amend" else None
    if old:
        _credit(commit, old)
        commit.as_commit["replaces"], commit.ts = old.as_commit["sha"], old.ts
    elif rebased or (has_story and not commit.files):
        return
    elif call:
        _credit(commit, call)
    else:
        commit.trajectory = _by_files(store, commit, then.worktree) or _by_place(recorder, then, ts)
        commit.agent = "user"
    if not commit.trajectory:
        return
    recorder.add_commit(commit)
    if reset or how in ("fixup", "squash"):
        _mark_squashed(store, then.root, commit)


def _made(call: Event, move: reflog.Move, head: str) -> bool:
    """Whether a commit command made this move: by its output, else by its message or its time."""
    if shas := call.as_call.get("commits"):
        return move.new.startswith(tuple(shas))
    match = _MADE.fullmatch(move.message)
    if match is None:
        return False
    during = move.ts + 2 * times.SECOND > call.ts
    quoted = bool(match[2]) and match[2] in call.excerpt.get("input", "")
    last = move.new == head and call.outcome == "ok"
    return during + quoted + last >= 2


def follow(recorder: Recorder, checkout: Checkout, ts: int, call: Event | None = None) -> None:
    """Record what was committed up to the moment of `checkout`. `call` has just ended."""
    call = call if call and call.kind == "commit" else None
    if not call and not has_unread_reflog(recorder.store, checkout):
        return
    moves = reflog.head_moves(checkout) if checkout.git_dir else []
    unread = _first_unread(recorder.store, checkout, moves)
    branches = reflog.branches_during(moves, checkout.branch)
    for index, move in enumerate(moves):
        maker = call if call and _made(call, move, checkout.head) else None
        if maker or index >= unread:
            then = checkout.on(branches[index])
            then = then if then.branch == checkout.branch else recorder.project.redacted(then)
            before = moves[max(index - 1, 0)]
            reset = before.message.startswith("reset: ") and before.old != before.new
            _record(recorder, then, move, ts, maker, reset)
    for branch, sha, subject in _printed(call) if call else ():
        if not any(move.new.startswith(sha) for move in moves):
            # It was made in another worktree or repository, or git keeps no log of HEAD.
            move = reflog.Move("", blame.full_hash(checkout.root, sha), ts, f"commit: {subject}")
            _record(recorder, checkout.on(branch), move, ts, call, reset=False)


def _printed(call: Event) -> list[tuple[str, str, str]]:
    """The branch, hash and subject of each commit that a call's output names."""
    found = _PRINTED.findall(call.excerpt.get("output", ""))
    return [(branch.removeprefix("detached HEAD"), sha, subject) for branch, sha, subject in found]


def _credit(commit: Event, like: Event) -> None:
    commit.trajectory, commit.session, commit.agent = like.trajectory, like.session, like.agent


def _made_quietly(checkout: Checkout, call: Event) -> list[tuple[str, str, str]]:
    """The commit of a call that printed none, found by its time and subject."""
    command = call.excerpt.get("input", "")
    if call.outcome != "ok" or not checkout.common_dir or not command:
        return []
    soon = range(call.ts - times.SECOND, call.ts + 10 * times.MINUTE)
    log = blame.subjects(checkout.root, checkout.head)
    return [("", sha, subject) for sha, at, subject in log if at in soon and subject in command][:1]


def from_transcript(recorder: Recorder, call: Event, *, imported: bool) -> None:
    """Record the commits of a call in a transcript, and correct any whose author was guessed."""
    found = _printed(call)
    if imported and not found:
        found = _made_quietly(recorder.project.checkout, call)
    for branch, sha, subject in found:
        commit = _commit(
            recorder, sha, subject, branch, call.ts + call.as_call.get("durationMs", 0)
        )
        known = events.by_id(recorder.store, [commit.id]).get(commit.id)
        if known is None and (imported or not recorder.project.checkout.common_dir):
            _credit(commit, call)
            recorder.add_commit(commit)
        elif known and not known.session:
            _credit(known, call)
            recorder.add_commit(known)
