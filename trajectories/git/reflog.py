"""Git's record of where HEAD and each branch have been."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from trajectories import times
from trajectories.git import commands as git
from trajectories.git import history, reftable
from trajectories.git.checkout import Checkout, find_checkout, has_reftable
from trajectories.patterns import regex

_LINE = regex(r"^(\w{40,64}) (\w{40,64}) [^>\n]*> (\d+) [-+]\d{4}(?:\t(.*))?$", re.M)
_SWITCHED = regex(r"checkout: moving from (\S+) to (\S+)")
_ARRIVED = regex(r"(?:^checkout: moving from \S+ to |: returning to refs/heads/)(\S+)")
_RENAMED = regex(r"Branch: renamed refs/heads/(\S+) to ")
_TAIL_BYTES = 256 * 1024
_MOST_INFERRED = 50
_CREATED = "branch: Created from "


class Move(NamedTuple):
    old: str
    new: str
    #: In milliseconds, but only as exact as a second.
    ts: int
    message: str


class Cut(NamedTuple):
    #: Empty for a detached HEAD.
    parent: str
    ts: int


def _read(git_dir: str, ref: str, start: int, end: int) -> list[Move]:
    """The moves between two offsets in a ref's log. A reftable has no offsets, and gives all."""
    if has_reftable(git_dir):
        found = reftable.log(git_dir, ref)
    else:
        try:
            with open(os.path.join(git_dir, "logs", ref), "rb") as file:
                file.seek(start)
                found = _LINE.findall(file.read(max(end - start, 0)).decode(errors="replace"))
        except OSError:
            return []
    return [Move(old, new, int(at) * 1000, why) for old, new, at, why in found]


def head_moves(checkout: Checkout) -> list[Move]:
    """The latest moves of HEAD, up to the moment of `checkout`."""
    end = checkout.reflog_size
    moves = _read(checkout.git_dir, "HEAD", max(0, end - _TAIL_BYTES), end)
    if has_reftable(checkout.git_dir):
        while moves and moves[-1].new != checkout.head:
            moves.pop()
    return moves


def inferred_moves(checkout: Checkout, last_head: str, since: int) -> list[Move]:
    """For a repository that keeps no log: the user's commits since HEAD was last looked at."""
    root, head = checkout.root, checkout.head
    known = ["--ignore-missing", f"^{last_head}"] if last_head else []
    made = history.log(root, f"-{_MOST_INFERRED}", "--first-parent", head, *known)
    user = history.own_identity(root)[1]
    made = [e for e in made if e.committer == user and e.committed_at + times.SECOND > since]
    left = history.log(root, f"-{_MOST_INFERRED}", last_head, f"^{head}") if made and known else []
    moves = []
    for new in reversed(made):
        # An amend keeps the parents, a rebase the subject, and both the time of writing.
        alike = [old for old in left if old.authored_at == new.authored_at]
        same = (
            old.sha for old in alike if old.subject == new.subject or old.parents == new.parents
        )
        old = next(same, "")
        how = " (amend)" if old else " (merge)" if len(new.parents) > 1 else ""
        moves.append(Move(old, new.sha, new.committed_at, f"commit{how}: {new.subject}"))
    return moves


def branches_during(moves: list[Move], last: str) -> list[str]:
    """The branch on which each of HEAD's moves ended, given that of the last."""
    arrived = [""]
    for move in moves:
        found = _ARRIVED.search(move.message)
        arrived.append(found[1] if found else arrived[-1])
    branches = []
    for move, before in zip(reversed(moves), reversed(arrived[:-1]), strict=True):
        branches.append(last)
        if switched := _SWITCHED.fullmatch(move.message):
            last = switched[1]
        elif "(start): " in move.message:
            # `git rebase main topic` switches without saying from where.
            last = before or last
    return branches[::-1]


def former_names(checkout: Checkout) -> list[str]:
    """What the checked-out branch was called before `git branch -m`, the latest first."""
    moves = _read(checkout.common_dir, f"refs/heads/{checkout.branch}", 0, _TAIL_BYTES)
    return [found[1] for move in reversed(moves) if (found := _RENAMED.match(move.message))]


def cut_from(checkout: Checkout) -> Cut | None:
    """Where and when the checked-out branch was made, unless it only tracks a remote one."""
    branch = checkout.branch
    if git.is_redacted(branch):
        branch = find_checkout(checkout.root).branch
    first = next(iter(_read(checkout.common_dir, f"refs/heads/{branch}", 0, 4096)), None)
    if first is None or not first.message.startswith(_CREATED):
        return None
    parent = first.message.removeprefix(_CREATED).removeprefix("refs/heads/")
    if parent == "HEAD":
        arrivals = (move for move in head_moves(checkout) if move.ts >= first.ts)
        switches = filter(None, (_SWITCHED.fullmatch(move.message) for move in arrivals))
        parent = next((switch[1] for switch in switches if switch[2] == branch), "")
    if not parent or parent.endswith(f"/{branch}"):
        return None
    return Cut("" if parent == first.new else parent, first.ts)
