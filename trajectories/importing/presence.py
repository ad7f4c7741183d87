"""Who was at work, on what and where, when a commit was made."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from functools import cache, partial
from pathlib import PurePath
from typing import NamedTuple

from trajectories import times
from trajectories.git import commands as git
from trajectories.git import history
from trajectories.git.checkout import Checkout
from trajectories.git.history import Logged
from trajectories.model import Event
from trajectories.store import commits, sessions
from trajectories.store.log import Store

_ON_BRANCH_WITHIN = times.DAY
_ANYWHERE_WITHIN = 2 * times.HOUR


class Near(NamedTuple):
    #: It holds only a time, a session and a trajectory.
    event: Event
    #: The trajectory was already under way on the commit's own feature branch.
    on_branch: bool


def _account(root: str) -> tuple[str, ...]:
    """The start of a path, such as `/home/ann`, which one person's checkouts share."""
    return PurePath(root.replace("\\", "/")).parts[:3]


class Presence:
    """A transcript does not say who ran it. The commits that surely hold its work do."""

    def __init__(self, store: Store, checkout: Checkout, start: int, end: int) -> None:
        self._is_feature = cache(partial(git.is_feature_branch, checkout))
        self._activity = commits.activity_between(store, start, end)
        self._branches = {trajectory: branch for _, _, trajectory, branch in self._activity}
        found = sessions.by_id(store, {session for _, session, _, _ in self._activity})
        self._accounts = {each.id: _account(each.root) for each in found}
        self._authors: dict[object, Counter[str]] = defaultdict(Counter)
        if user := history.own_identity(checkout.root)[0]:
            self._authors[_account(checkout.root)][user] += 1

    def learn(self, session: str, author: str) -> None:
        self._authors[self._accounts.get(session)][author] += 1

    def _is_by(self, session: str, author: str) -> bool:
        """Now and then a teammate commits someone's lines, which does not make them that person."""
        seen = self._authors[self._accounts.get(session)]
        return 4 * seen[author] >= max(seen.values(), default=1)

    def may_lead_to(self, session: str, trajectory: str, commit: Logged) -> bool:
        """Unless the work was another person's, or on another feature branch."""
        branches = {self._branches.get(trajectory, ""), commit.branch}
        if sum(map(self._is_feature, branches)) > 1:
            return False
        return not self._authors[self._accounts.get(session)] or self._is_by(session, commit.author)

    def _between(self, start: int, end: int) -> list[tuple[int, str, str, str]]:
        first, last = (bisect_left(self._activity, (at,)) for at in (start, end))
        return self._activity[first:last]

    def around(self, commit: Logged) -> Near | None:
        """Its author's work on its feature branch, or else what its author last worked on."""
        at, author = commit.authored_at + times.SECOND, commit.author
        candidates = []
        if is_feature := self._is_feature(commit.branch):
            for rows in (
                self._between(at - _ON_BRANCH_WITHIN, at)[::-1],
                self._between(at, at + _ON_BRANCH_WITHIN),
            ):
                candidates += [
                    row
                    for row in rows
                    if row[3] == commit.branch and self.may_lead_to(*row[1:3], commit)
                ][:1]
        if not candidates:
            rows = self._between(at - _ANYWHERE_WITHIN, at)
            candidates = [row for row in reversed(rows) if self._is_by(row[1], author)][:1]
        for ts, session, trajectory, branch in candidates:
            event = Event(id="", ts=ts, type="", content="", session=session, trajectory=trajectory)
            return Near(event, is_feature and branch == commit.branch and ts < at)
        return None
