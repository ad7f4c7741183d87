"""Sightings made ready for the store: described, redacted, and placed in a checkout.

Nothing here opens the store, so it runs outside the write lock, or in another process.
"""

from __future__ import annotations

import os
from pathlib import Path

from msgspec import Struct

from trajectories.git.checkout import Checkout, find_checkout
from trajectories.model import Event, Rank, lead_agent
from trajectories.parse.calls.exclusions import is_excluded
from trajectories.parse.describe import Describer
from trajectories.patterns import regex
from trajectories.settings import Privacy
from trajectories.sightings import Call, Sighting, Signal
from trajectories.text import one_line

_REMOVED_WORKTREE = regex(r".*/\.?worktrees/[^/]+")


class Observation(Struct, kw_only=True):
    session: str
    ts: int
    agent: str
    #: The fields of a `Checkout`.
    root: str
    git_dir: str
    #: Empty when unknown or detached.
    branch: str
    rank: int
    events: list[Event]
    #: The client's own title for the session.
    title: str = ""
    #: As `Sighting.loose`.
    loose: bool = False


class Observer:
    def __init__(self, checkout: Checkout, privacy: Privacy, user: str) -> None:
        """`checkout` is any of the project's; `user` is the user's home folder."""
        self._checkout = checkout
        self._privacy = privacy
        self._user = user
        self._describers: dict[str, Describer | None] = {}
        self._by_folder: dict[str, Checkout | None] = {}
        self._by_session: dict[str, Checkout] = {}

    def expect(self, session: str, root: str) -> None:
        """Say where a session works, for when its agent has left the project."""
        self._by_session[session] = self._within(root) or Checkout(root)

    def _within(self, folder: str) -> Checkout | None:
        own, found = self._checkout, find_checkout(folder)
        if not own.common_dir:
            return own if Path(os.path.realpath(folder)).is_relative_to(own.root) else None
        if found.common_dir != own.common_dir:
            return None
        removed = _REMOVED_WORKTREE.match(folder)
        if removed and len(removed[0]) > len(found.root) and not os.path.exists(removed[0]):
            return Checkout(removed[0], removed[0])
        return found

    def _locate(self, sighting: Sighting) -> Checkout:
        folder = sighting.cwd
        if folder not in self._by_folder:
            self._by_folder[folder] = self._within(folder) if os.path.isabs(folder) else None
        if found := self._by_folder[folder]:
            self._by_session[sighting.session] = found
        elif folder and sighting.session not in self._by_session:
            # History from another machine or a removed worktree began at its root.
            self._by_session[sighting.session] = Checkout(folder, folder)
        return self._by_session.get(sighting.session, self._checkout)

    def _describer(self, root: str) -> Describer | None:
        if root not in self._describers:
            folders = (root, self._checkout.main)
            excluded = any(is_excluded(each, self._privacy, self._user) for each in folders)
            self._describers[root] = (
                None if excluded else Describer(root, self._privacy, self._user)
            )
        return self._describers[root]

    def observe(self, sighting: Sighting, stamped: Checkout | None = None) -> Observation | None:
        """`stamped`: the checkout as a hook saw it."""
        checkout = stamped or self._locate(sighting)
        describer = self._describer(checkout.root)
        if describer is None:
            return None
        title = ""
        if isinstance(sighting, Signal) and sighting.what == "title":
            title = one_line(describer.redactor.text(sighting.text))
        events = describer.events(sighting)
        if not events and not title:
            return None
        pending = isinstance(sighting, Call) and sighting.status == "pending"
        branch = stamped.branch if stamped else describer.branch(sighting.branch)
        return Observation(
            session=sighting.session,
            ts=sighting.ts,
            agent=lead_agent(sighting.agent),
            root=checkout.root,
            git_dir=checkout.git_dir,
            branch="" if branch == "HEAD" else branch,
            rank=Rank.PARTIAL if pending else Rank.HOOK if stamped else Rank.OBSERVED,
            events=events,
            title=title,
            loose=sighting.loose,
        )
