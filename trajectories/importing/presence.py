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
from trajectories.store.commits import Activity
from trajectories.store.log import Store

_ON_BRANCH_WITHIN = times.DAY
_ANYWHERE_WITHIN = 2 * times.HOUR


class Near(NamedTuple):
    work: Activity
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
        self._branches = {each.trajectory: each.branch for each in self._activity}
        found = sessions.by_id(store, {each.session for each in self._activity})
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

    def may_lead_to(self, work: Event | Activity, commit: Logged) -> bool:
        """Unless the work was another person's, or on another feature branch."""
        branches = {self._branches.get(work.trajectory, ""), commit.branch}
        if sum(map(self._is_feature, branches)) > 1:
            return False
        is_known = self._authors[self._accounts.get(work.session)]
        return not is_known or self._is_by(work.session, commit.author)

    def _between(self, start: int, end: int) -> list[Activity]:
        first, last = (bisect_left(self._activity, (at,)) for at in (start, end))
        return self._activity[first:last]

    def around(self, commit: Logged) -> Near | None:
        """Its author's work on its feature branch, or else what its author last worked on."""
        at = commit.authored_at + times.SECOND
        if self._is_feature(commit.branch):
            before = self._between(at - _ON_BRANCH_WITHIN, at)
            for row in (*reversed(before), *self._between(at, at + _ON_BRANCH_WITHIN)):
                if row.branch == commit.branch and self.may_lead_to(row, commit):
                    return Near(row, on_branch=row.ts < at)
        for row in reversed(self._between(at - _ANYWHERE_WITHIN, at)):
            if self._is_by(row.session, commit.author):
                return Near(row, on_branch=False)
        return None
