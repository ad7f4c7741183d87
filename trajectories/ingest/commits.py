"""Commits, whoever made them, each credited to the trajectory whose work it holds."""

from __future__ import annotations

import re
from collections import Counter
from functools import lru_cache

from trajectories import lookup, times
from trajectories.git import commands as git
from trajectories.git import patches, reflog
from trajectories.git.checkout import Checkout
from trajectories.ingest.recorder import Recorder
from trajectories.model import Event, event_id, short_hash
from trajectories.store import bindings, events, names
from trajectories.store.log import Store
from trajectories.story import story_files
from trajectories.text import one_line

_MADE = re.compile(r"(?:commit|cherry-pick|revert|am)(?: \((\w+)\))?: (.*)")
_REBASED = re.compile(r"(?:pull|rebase).*?\((pick|reword|continue|edit|fixup|squash)\): (.*)")
#: These put a commit in the place of the one that HEAD was on.
_IN_PLACE = ("amend", "fixup", "squash")
_ANNOUNCED = re.compile(r"^\[(.+?) (?:\(root-commit\) )?([0-9a-f]{7,64})\] (.+)$", re.M)
_MOST_FILES = 2000
_FILES_THAT_VOTE = 50
_LONGEST_LOG = 20_000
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
    """Where the moves begin that have not been read. They all count as read from now on."""
    key = reflog.position_key(checkout)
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
    # Git has expired that entry, or this stamp is older than the last look.
    return next((index for index, move in enumerate(moves) if move.ts > ts), len(moves))


def _by_files(store: Store, commit: Event, worktree: str) -> str:
    """The trajectory with the most uncommitted changes in this commit."""
    votes: Counter[str] = Counter()
    for path in commit.files[:_FILES_THAT_VOTE]:
        for type, trajectory in store.rows(
            """SELECT type, trajectory FROM touch CROSS JOIN event ON n = touch.event
               WHERE path = ? AND type IN ('file_change', 'commit') AND ts BETWEEN ? AND ?
               ORDER BY touch.event DESC LIMIT 8""",
            path,
            commit.ts - 2 * bindings.AUTOCLOSE_AFTER,
            commit.ts,
        ):
            place = bindings.place_of(store, trajectory)
            if place and place[0] == worktree:
                votes[trajectory] += type == "file_change"
                break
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
            old.raw.get("patch") == commit.raw.get("patch"),
            old.files == commit.files,
        ),
        default=None,
    )


def _mark_squashed(store: Store, root: str, commit: Event) -> None:
    """Its trajectory's commits that it does not descend from, and whose files it all has."""
    held = {
        old.raw["sha"]: old
        for old in events.of_type(store, commit.trajectory, "commit", _MOST_REWRITTEN)
        if old.source == "git" and old.files and set(old.files) <= set(commit.files)
    }
    asked = ("rev-list", "--ignore-missing", *held, "--not", commit.raw["sha"])
    for sha in held.keys() & set((git.run(root, *asked) or "").split()):
        events.amend(store, held[sha], {"raw": {"squashed": True}})


def _describe(recorder: Recorder, root: str, commit: Event) -> bool:
    """Add its files and a sample of its lines. Returns whether it holds story files."""
    paths = recorder.recordable(patches.files(root, commit.raw["sha"])[:_MOST_FILES])
    commit.files = [path for path in paths if not story_files.holds(path)]
    lines = patches.added_lines(root, commit.raw["sha"], commit.files) if commit.files else ()
    if sample := patches.sample(lines):
        commit.raw["patch"] = sample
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
        commit.raw["replaces"], commit.ts = old.raw["sha"], old.ts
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
    recorder.retold.update([known.trajectory] if known else [])
    if reset or how in ("fixup", "squash"):
        _mark_squashed(store, then.root, commit)
    if has_story:
        # Rewriting the story files now would dirty a clean tree.
        recorder.retold.discard(commit.trajectory)


def _made(call: Event, move: reflog.Move, head: str) -> bool:
    """Whether a commit command made this move: by its output, else by its message or its time."""
    if shas := call.raw.get("commits"):
        return move.new.startswith(tuple(shas))
    match = _MADE.fullmatch(move.message)
    if match is None:
        return False
    during = move.ts + 2 * times.SECOND > call.ts
    worded = bool(match[2]) and match[2] in call.excerpt.get("input", "")
    last = move.new == head and call.outcome == "ok"
    return during + worded + last >= 2


def follow(recorder: Recorder, checkout: Checkout, ts: int, call: Event | None = None) -> None:
    """Record what was committed up to the stamp `checkout`. `call` has just ended."""
    call = call if call and call.kind == "commit" else None
    if not call and not reflog.has_moved(recorder.store, checkout):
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
            whole = git.run(checkout.root, "rev-parse", "--verify", "-q", f"{sha}^{{commit}}")
            move = reflog.Move("", (whole or sha).strip(), ts, f"commit: {subject}")
            _record(recorder, checkout.on(branch), move, ts, call, reset=False)


def _printed(call: Event) -> list[tuple[str, str, str]]:
    """The branch, hash and subject of each commit that a call's output names."""
    found = _ANNOUNCED.findall(call.excerpt.get("output", ""))
    return [(branch.removeprefix("detached HEAD"), sha, subject) for branch, sha, subject in found]


def _credit(commit: Event, like: Event) -> None:
    commit.trajectory, commit.session, commit.agent = like.trajectory, like.session, like.agent


@lru_cache(maxsize=2)
def _log(root: str, _head: str) -> list[tuple[str, int, str]]:
    listing = git.run(root, "log", "--all", f"-{_LONGEST_LOG}", "--format=%H %at %s") or ""
    lines = (line.split(" ", 2) for line in listing.split("\n") if line)
    return [(sha, int(at) * 1000, subject) for sha, at, subject in lines]


def _made_quietly(checkout: Checkout, call: Event) -> list[tuple[str, str, str]]:
    command = call.excerpt.get("input", "")
    if call.outcome != "ok" or not checkout.common_dir or not command:
        return []
    soon = range(call.ts - times.SECOND, call.ts + 10 * times.MINUTE)
    log = _log(checkout.root, checkout.head)
    return [("", sha, subject) for sha, at, subject in log if at in soon and subject in command][:1]


def announced(recorder: Recorder, call: Event, *, imported: bool) -> None:
    """Record the commits of a call in a transcript, and claim any that went to a guess."""
    found = _printed(call)
    if imported and not found:
        found = _made_quietly(recorder.project.checkout, call)
    for branch, sha, subject in found:
        commit = _commit(recorder, sha, subject, branch, call.ts + call.raw.get("durationMs", 0))
        known = events.by_id(recorder.store, [commit.id]).get(commit.id)
        if known is None and (imported or not recorder.project.checkout.common_dir):
            _credit(commit, call)
            recorder.add_commit(commit)
        elif known and not known.session:
            _credit(known, call)
            recorder.add_commit(known)
