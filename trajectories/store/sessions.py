"""This machine's working state for each agent session. It holds no recorded text."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from trajectories import times
from trajectories.sightings import Cursor
from trajectories.store.log import Store
from trajectories.store.record import encode
from trajectories.text import one_line

if TYPE_CHECKING:
    from trajectories.project import Project

#: A session whose client cannot be seen to have exited counts as live for this long.
_LIVE_FOR = 12 * times.HOUR
_LONGEST_CHAIN = 100
_NAME_VARIABLES = ("TRAJECTORY_AGENT", "AGENT_RELAY_NAME")


class Mail(msgspec.Struct, kw_only=True, omit_defaults=True):
    #: Messages to everybody up to this place in the log came before it, or have been delivered.
    heard: int = 0
    #: Since the user's last prompt: the hooks that gave it mail, and the stops among them.
    deliveries: int = 0
    wakings: int = 0
    #: The keys of the messages that the worker last gave a hook, and that hook's stamp.
    handed: list[str] = []
    handed_at: int = 0
    #: That hook had stopped waiting.
    unheard: bool = False


class Session(msgspec.Struct, kw_only=True, omit_defaults=True):
    id: str
    #: The plug-in of its client.
    agent: str = ""
    #: From `TRAJECTORY_AGENT` or `AGENT_RELAY_NAME`.
    given_name: str = ""
    #: The session from before any `/clear`, whose default name it keeps.
    namesake: str = ""
    #: It runs under agent-relay, which delivers its `->relay:` lines.
    relayed: bool = False
    root: str = ""
    worktree: str = ""
    branch: str = ""
    branch_at: int = 0
    #: Where its work goes now. Empty before its first prompt, and while it is not recorded.
    trajectory: str = ""
    last_at: int = 0
    #: When its first hook ran. Zero for one that only an import knows.
    hooked_at: int = 0
    pid: int | None = None
    ended: bool = False
    attended: bool = True
    #: Its latest hook ran with `TRAJECTORY_DISABLE`.
    disabled: bool = False
    #: The session that `/clear` or a fork put in its place.
    successor: str = ""
    #: It is a fork, and whose it is has yet to be seen.
    forked: bool = False
    #: It left its automatic trajectory's branch, so its next request starts another.
    strayed: bool = False
    #: When the turn in progress began, or zero.
    turn_at: int = 0
    #: Its turns begin with a prompt that a hook reports and that is recorded.
    hears_prompts: bool = False
    #: Its agent has ended its trajectory in the turn in progress.
    closing: bool = False
    #: When the latest request of substance came.
    request_at: int = 0
    #: The automatic trajectory that the client's own title is about.
    opened: str = ""
    #: How far each of its transcripts has been read.
    cursors: dict[str, Cursor] = {}
    #: Its transcripts may still grow.
    watched: bool = False
    #: The trajectory that its model knows about.
    briefed: str = ""
    #: Keys of things that are said once.
    told: set[str] = set()
    mail: Mail = msgspec.field(default_factory=Mail)

    @property
    def name(self) -> str:
        id = self.namesake or self.id
        return self.given_name or f"{self.agent.partition('-')[0]}-{id[-4:]}"

    @property
    def address(self) -> str:
        """Its name, as messages are matched against it."""
        return self.name.casefold()

    def is_live(self, at: int) -> bool:
        recent = bool(self.hooked_at) and not self.ended and at - self.last_at < _LIVE_FOR
        return recent and _may_be_running(self.pid)

    def unread(self) -> dict[str, int]:
        """By how many bytes each of its transcripts differs from what has been read."""
        sizes = {}
        for path, cursor in self.cursors.items():
            with suppress(OSError, ValueError):
                sizes[path] = abs(os.stat(path).st_size - cursor.offset)
        return {path: size for path, size in sizes.items() if size}


_decode = msgspec.json.Decoder(Session).decode


def tidy_name(name: str) -> str:
    """One word, as a `->relay:` line needs. A slash would make it a subagent's."""
    return "-".join(one_line(name, 60).replace("/", " ").split())


def name_in(project: Project, env: Mapping[str, str]) -> str:
    """The name that these variables give an agent, if any."""
    name = next(filter(None, map(env.get, _NAME_VARIABLES)), "")
    return name and tidy_name(project.redactor.text(name))


def _may_be_running(pid: int | None) -> bool:
    # On Windows, signal 0 is Ctrl-C.
    if not pid or pid < 0 or sys.platform == "win32":
        return True
    try:
        os.kill(pid, 0)
    except PermissionError:
        return True
    except (OSError, OverflowError):
        return False
    return True


def select(store: Store, clause: str, *parameters: object) -> list[Session]:
    rows = store.column(f"SELECT data FROM session WHERE {clause}", *parameters)
    return [_decode(data) for data in rows]


def get(store: Store, id: str) -> Session | None:
    return next(iter(select(store, "id = ?", id)), None)


def save(store: Store, session: Session) -> None:
    """Only inside the transaction that loaded it: hooks and the worker change it too."""
    row = (session.id, session.last_at, session.watched, encode(session))
    store.execute("INSERT OR REPLACE INTO session VALUES (?, ?, ?, ?)", *row)


def watched(store: Store) -> list[Session]:
    return select(store, "watched ORDER BY last_at")


def unwatch(store: Store, seen: Session, wait: float | None) -> None:
    """Stop following a session, unless it has woken since it was loaded."""
    with store.transaction(wait):
        session = get(store, seen.id)
        if session and session.last_at == seen.last_at:
            session.watched = False
            save(store, session)


def live(project: Project) -> list[Session]:
    """The project's running sessions, the longest quiet first."""
    now = project.now()
    return [session for session in watched(project.store) if session.is_live(now)]


def is_unrecorded(store: Store, id: str) -> bool:
    """Whether a session has been forgotten, or runs with `TRAJECTORY_DISABLE`."""
    session = get(store, id)
    return bool((session and session.disabled) or store.forgotten([id]))


def calling(project: Project) -> Session | None:
    """The session whose agent is calling. An MCP server keeps its first id across `/clear`."""
    session = get(project.store, project.session) if project.session else None
    for _ in range(_LONGEST_CHAIN):
        following = session and session.successor and get(project.store, session.successor)
        if not following:
            break
        session = following
    return session
