"""This machine's working state for each agent session. It holds no recorded text.

Other modules read a session's fields, and change them only through its methods.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct, field, json

from trajectories import times
from trajectories.sightings import Cursor, Hook
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import encode
from trajectories.text import one_line

#: A session whose client cannot be seen to have exited counts as live for this long.
_LIVE_FOR = 12 * times.HOUR
_MOST_SUCCESSORS = 100


class Mail(Struct, kw_only=True, omit_defaults=True):
    #: Broadcasts up to this position in the log predate the session or have been delivered.
    read_to: int = field(default=0, name="heard")
    #: Since the user's last prompt: how many hooks delivered mail, and how many were Stop hooks.
    deliveries: int = 0
    stop_deliveries: int = field(default=0, name="wakings")
    #: The keys of the messages that the worker last gave a hook, and that hook's stamp.
    handed: list[str] = []
    handed_at: int = 0
    #: That hook had stopped waiting, so they must be delivered again.
    missed: bool = field(default=False, name="unheard")

    def advance(self, position: int) -> None:
        self.read_to = max(self.read_to, position)

    def record_delivery(self, keys: list[str], hook: Hook, warm: bool) -> None:
        self.handed, self.handed_at = (keys, hook.stamp) if warm else ([], 0)
        self.missed = False
        if keys:
            self.deliveries += 1
            self.stop_deliveries += hook.moment == "stop"

    def mark_missed(self, stamp: int) -> None:
        if self.handed and self.handed_at == stamp:
            self.missed = True

    def reset_counts(self) -> None:
        self.deliveries = self.stop_deliveries = 0


class Session(Struct, kw_only=True, omit_defaults=True):
    id: str

    # The client, as ingest/hook_events.py learns of it.
    #: The name of its plug-in.
    agent: str = ""
    #: From `TRAJECTORY_AGENT` or `AGENT_RELAY_NAME`.
    given_name: str = ""
    #: The session from before any `/clear`, whose default name it keeps.
    first_id: str = field(default="", name="namesake")
    #: The session that `/clear` or a fork put in its place.
    successor: str = ""
    forked: bool = False
    #: It runs under agent-relay, which delivers its `->relay:` lines.
    relayed: bool = False
    pid: int | None = None
    #: When its first hook ran. Zero for one that only an import knows.
    hooked_at: int = 0
    last_at: int = 0
    ended: bool = False
    #: Its latest hook ran with `TRAJECTORY_DISABLE`.
    disabled: bool = False
    #: Its turns begin with a prompt that a hook reports and that is recorded.
    reports_prompts: bool = field(default=False, name="hears_prompts")

    # Where it works and on what, kept by ingest/attribution.py and transitions.py.
    root: str = ""
    worktree: str = ""
    branch: str = ""
    branch_at: int = 0
    #: Where its work goes now. Empty before its first prompt, and while it is not recorded.
    trajectory: str = ""
    #: It has left that trajectory's branch.
    away: bool = field(default=False, name="strayed")
    #: When it last changed branch.
    moved_at: int = 0
    #: The first automatic trajectory that it opened, which the client's own title is about.
    opened: str = ""

    # The turn in progress, which a prompt begins and a hook ends.
    #: When it began, or zero between turns.
    turn_at: int = 0
    #: When the latest prompt that asked for work came.
    request_at: int = 0
    #: The latest prompt was one of our slash commands, which only read or end the record.
    in_own_command: bool = False
    #: The agent has completed or abandoned its trajectory in this turn.
    ended_task: bool = field(default=False, name="closing")
    #: It has merged its trajectory's branch since the last request, and may have conflicts.
    merging: bool = False
    #: The trajectory that it has left since this turn's work, and which its reply is about.
    answering: str = ""

    # Its transcripts, read by ingest/transcripts.py.
    cursors: dict[str, Cursor] = {}
    #: They may still grow.
    watched: bool = False

    # What its model has been given, by context/.
    #: The trajectory that it knows about.
    briefed: str = ""
    #: Keys of the hints and reminders that are given only once.
    shown: set[str] = field(default_factory=set, name="told")
    mail: Mail = field(default_factory=Mail)

    def hook_ran(self, hook: Hook, ts: int, root: str, store: Store) -> None:
        if not self.hooked_at:
            self.hooked_at, self.mail.read_to = ts, store.last_seq
        self.last_at, self.ended = ts, hook.moment == "session-end"
        self.pid, self.root = hook.pid or self.pid, self.root or root
        self.watched = True
        for transcript in hook.transcripts:
            self.cursors.setdefault(transcript, Cursor())
        if hook.moment == "session-start":
            self.successor = ""

    def identify(self, agent: str, given_name: str = "", *, relayed: bool = False) -> None:
        self.agent, self.given_name, self.relayed = agent, given_name or self.given_name, relayed

    def default_agent(self, agent: str) -> None:
        self.agent = self.agent or agent

    def seen_in_transcript(self, ts: int) -> None:
        self.last_at = max(self.last_at, ts)

    def set_disabled(self, disabled: bool) -> None:
        self.disabled = disabled

    def set_reports_prompts(self, reports: bool) -> None:
        self.reports_prompts = reports

    def mark_forked(self) -> None:
        self.forked = True

    def succeed(self, earlier: Session) -> None:
        """Take the place of the session that ran before a `/clear` or a fork."""
        earlier.ended, earlier.successor = True, self.id
        self.first_id, self.mail.read_to = earlier.first_id or earlier.id, earlier.mail.read_to

    def enter(self, root: str, worktree: str, branch: str, ts: int) -> None:
        """On a detached HEAD it keeps the branch that it was on."""
        self.root, self.worktree = root, worktree
        if branch:
            self.branch, self.branch_at = branch, ts

    def clear_branch(self) -> None:
        self.branch = ""

    def assign(self, trajectory: str) -> None:
        self.trajectory = trajectory

    def set_away(self, away: bool) -> None:
        self.away = away

    def changed_branch(self, ts: int, *, away: bool) -> None:
        self.moved_at, self.away = ts, away

    def begin_merge(self) -> None:
        self.merging = True

    def set_answering(self, trajectory: str) -> None:
        self.answering = trajectory

    def mark_opened(self, trajectory: str) -> None:
        self.opened, self.briefed = self.opened or trajectory, trajectory

    def begin_turn(self, ts: int, *, is_request: bool, is_own_command: bool = False) -> None:
        self.turn_at, self.answering, self.in_own_command = ts, "", is_own_command
        if is_request:
            self.request_at, self.merging = ts, False

    def end_turn(self) -> None:
        self.turn_at = 0

    def set_ended_task(self, ended: bool) -> None:
        self.ended_task = ended

    def mark_briefed(self, trajectory: str) -> None:
        self.briefed = trajectory

    def mark_shown(self, *keys: str) -> None:
        self.shown.update(keys)

    @property
    def name(self) -> str:
        id = self.first_id or self.id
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


_decode = json.Decoder(Session).decode


def tidy_name(name: str) -> str:
    """One word, as a `->relay:` line needs. A slash would make it a subagent's."""
    return "-".join(one_line(name, 60).replace("/", " ").split())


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


def _select(store: Store, clause: str, *parameters: object) -> list[Session]:
    rows = store.column(f"SELECT data FROM session WHERE {clause}", *parameters)
    return [_decode(data) for data in rows]


def get(store: Store, id: str) -> Session | None:
    return next(iter(_select(store, "id = ?", id)), None)


def by_id(store: Store, ids: Iterable[str]) -> list[Session]:
    return _select(store, f"id {IN_LIST}", encode(list(ids)))


def bound_to(store: Store, trajectory: str) -> list[Session]:
    """The sessions that have ever worked on a trajectory."""
    return _select(store, "id IN (SELECT session FROM binding WHERE trajectory = ?)", trajectory)


def save(store: Store, session: Session) -> None:
    """Only inside the transaction that loaded it: hooks and the worker change it too."""
    row = (session.id, session.last_at, session.watched, encode(session))
    store.execute("INSERT OR REPLACE INTO session VALUES (?, ?, ?, ?)", *row)


def watched(store: Store) -> list[Session]:
    return _select(store, "watched ORDER BY last_at")


def unwatch(store: Store, seen: Session, wait: float | None) -> None:
    """Stop following a session, unless it has run a hook since it was loaded."""
    with store.transaction(wait):
        session = get(store, seen.id)
        if session and session.last_at == seen.last_at:
            session.watched = False
            save(store, session)


def save_shown(store: Store, session: Session) -> None:
    """Store what a session loaded earlier has been given, and keep others' changes to it."""
    if stored := get(store, session.id):
        stored.mark_shown(*session.shown)
        stored.mark_briefed(session.briefed)
        save(store, stored)


def save_cursor(store: Store, id: str, path: str, before: Cursor, after: Cursor) -> None:
    """Unless another process has read the transcript meanwhile."""
    session = get(store, id)
    if session and session.cursors.get(path) == before:
        session.cursors[path] = after
        save(store, session)


def end_task(store: Store, session: Session) -> None:
    session.set_ended_task(True)
    save(store, session)


def clear_branch(store: Store, ids: Iterable[str]) -> None:
    for session in by_id(store, ids):
        session.clear_branch()
        save(store, session)


def live(store: Store, now: int) -> list[Session]:
    """The running sessions, the longest quiet first."""
    return [session for session in watched(store) if session.is_live(now)]


def is_unrecorded(store: Store, id: str) -> bool:
    """Whether a session has been forgotten, or runs with `TRAJECTORY_DISABLE`."""
    session = get(store, id)
    return bool((session and session.disabled) or store.forgotten([id]))


def calling(store: Store, id: str) -> Session | None:
    """The session whose agent is calling. An MCP server keeps its first id across `/clear`."""
    session = get(store, id) if id else None
    for _ in range(_MOST_SUCCESSORS):
        following = session and session.successor and get(store, session.successor)
        if not following:
            break
        session = following
    return session
