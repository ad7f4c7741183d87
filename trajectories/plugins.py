"""The four kinds of plug-in, and how they are found.

An entry point in `trajectories.agents`, `.sources`, `.trackers` or `.exporters` names an object
that follows the protocol of that kind. The entry point's name is the name that users type.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, Protocol, cast, runtime_checkable

from msgspec import Struct

from trajectories import __version__
from trajectories.errors import NotFound
from trajectories.model import Detail, Event, Finding, Issue, Proposal, Story
from trajectories.sightings import Answer, Cursor, Hook, Sighting, Skipped

Scope = Literal["local", "shared", "user"]


class Site(Struct, kw_only=True):
    """Where a plug-in is asked to work."""

    #: The checkout in use, or outside git the project's folder.
    root: Path
    #: The repository's main checkout.
    main: Path
    env: Mapping[str, str]


class Installer(Protocol):
    def install(self, site: Site, scope: Scope) -> list[Path]:
        """Wire the hooks, and return the files that now hold something of ours."""

    def uninstall(self, site: Site, scope: Scope) -> list[Path]:
        """Remove exactly what `install` added, and return the files that changed."""

    def commands(self, site: Site) -> dict[str, list[str]]:
        """The commands of ours that the client would run here, by its name for each event."""

    def check(self, site: Site) -> list[Finding]:
        """What is wrong with the wiring."""


class Agent(Protocol):
    """A coding agent's client."""

    def read(self, event: str, payload: bytes, ts: int, env: Mapping[str, str]) -> Hook:
        """Understand the payload that `hook:<event>` got at `ts`, or raise `BadInput`."""

    def answer(self, hook: Hook, answer: Answer) -> str:
        """What the hook prints."""

    def follow(self, transcript: Path, cursor: Cursor) -> Iterator[Sighting | Skipped]:
        """What a transcript has gained since `cursor`, which is advanced in place."""

    def replay(self, transcript: Path) -> Iterator[Sighting | Skipped]:
        """All of a transcript that is no longer being written."""

    def installer(self) -> Installer: ...


class Selection(Struct, kw_only=True):
    """What an import is limited to. Empty means everything."""

    since: int | None = None
    until: int | None = None
    agents: list[str] = []
    topics: list[str] = []
    types: list[str] = []
    concepts: list[str] = []
    #: The source's own name for this project, where it cannot be worked out.
    project: str = ""


#: Sightings go the way of live capture, events are placed by their time, stories stay whole,
#: and proposals become proposed lessons. None of them is redacted yet.
Item = Sighting | Event | Story | Proposal | Skipped


class Source(Protocol):
    """Somewhere that history can be imported from."""

    def discover(self, site: Site) -> list[str]:
        """The paths or URLs where this project's history is, without being told."""

    def recognises(self, path: Path, head: bytes) -> bool:
        """Whether a file that starts with `head` (up to 64 KiB) is in this format."""

    def read(self, location: str, site: Site, selection: Selection) -> Iterator[Item]: ...


class Resume(Struct):
    words: list[str]
    #: Where the command must run. Empty if anywhere will do.
    folder: str = ""


@runtime_checkable
class Resumable(Protocol):
    """What an agent's source may offer besides."""

    def resume(self, session: str, site: Site) -> Resume | None:
        """The command that continues a session, if the client still has it."""


class Tracker(Protocol):
    """An issue tracker. Failures are `RemoteError`."""

    def parse(self, reference: str, site: Site, *, named: bool) -> Issue | None:
        """The issue that a reference means, offline. `named`: the user chose this tracker."""

    def fetch(self, issue: Issue, site: Site) -> Issue: ...

    def publish(self, issue: Issue, body: str, marker: str, site: Site) -> str:
        """Post `body`, or update the comment that holds `marker`. Returns where it is."""


class Exporter(Protocol):
    """A format for one trajectory."""

    #: The level used when the user names none.
    detail: Detail

    def render(self, story: Story, site: Site) -> str: ...


@cache
def _entry_points(kind: str) -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=f"trajectories.{kind}s")}


def names(kind: str) -> list[str]:
    return sorted(_entry_points(kind))


def _own_target(kind: str, name: str) -> str:
    """`module:object`, if this package has the plug-in. Asking every package would take 35 ms."""
    for folder in sys.path:
        listing = Path(folder, f"trajectory-{__version__}.dist-info", "entry_points.txt")
        if os.path.isfile(listing):
            group = listing.read_text("utf-8").partition(f"[trajectories.{kind}s]")[2]
            return group.partition("[")[0].partition(f"\n{name} = ")[2].partition("\n")[0]
    return ""


@cache
def load(kind: str, name: str) -> Any:
    module, _, attribute = _own_target(kind, name.lower()).partition(":")
    if attribute:
        return getattr(import_module(module), attribute)
    point = _entry_points(kind).get(name.lower())
    if point is None:
        raise NotFound(f"There is no {kind} called {name!r}. Use one of: {', '.join(names(kind))}.")
    return point.load()


def agent(name: str) -> Agent:
    return cast(Agent, load("agent", name))


def source(name: str) -> Source:
    return cast(Source, load("source", name))


def tracker(name: str) -> Tracker:
    return cast(Tracker, load("tracker", name))


def exporter(name: str) -> Exporter:
    return cast(Exporter, load("exporter", name))
