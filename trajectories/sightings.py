"""What hooks and transcripts report, in terms common to all agents. Not yet redacted."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from trajectories.model import Json, Tokens


class Sighting(Struct, kw_only=True):
    #: The same however the thing is seen, and never built from the session id, which forks change.
    key: str
    ts: int
    session: str
    #: The client ("claude-code"), or for a subagent the client, a slash and its type.
    agent: str
    #: hook or transcript.
    source: str
    cwd: str = ""
    branch: str = ""
    #: The id of the subagent that did it.
    subagent: str = ""
    #: Its payload names no turn, so the transcript will give it another key.
    loose: bool = False


class Prompt(Sighting, kw_only=True):
    """Text that a person typed. Notifications, hook feedback and summaries are not prompts."""

    text: str


class Received(Sighting, kw_only=True):
    """A message from another agent, which the client delivers as if it were a prompt."""

    text: str
    sender: str = ""


class Reply(Sighting, kw_only=True):
    """The agent's own text: the only place where markers count."""

    text: str


class Thinking(Sighting, kw_only=True):
    text: str


class Call(Sighting, kw_only=True):
    """One tool call, keyed by its id.

    Tools and their inputs go by Claude Code's current names (Bash, Read, Edit, MultiEdit, Write,
    Grep, Glob, Agent, TodoWrite, ExitPlanMode, ...). `ApplyPatch` has the patch text in `patch`.
    """

    tool: str
    input: Json
    #: pending: no result has been seen.
    status: Literal["ok", "failed", "refused", "interrupted", "pending"]
    output: str = ""
    #: The client's structured result, where it gives one (`structuredPatch`, `answers`, `task`).
    result: Json = {}
    exit_code: int | None = None
    duration_ms: int | None = None
    model: str = ""


class Usage(Sighting, kw_only=True):
    """The running total for one turn, agent and model. Of two with one key, the later stands."""

    model: str
    tokens: Tokens


class Signal(Sighting, kw_only=True):
    """Something that the client did or noted.

    `text` is the title, the pull request's URL, the error, or empty.
    """

    what: Literal["title", "pull_request", "interrupt", "api_error", "compaction"]
    text: str = ""


class Rewind(Sighting, kw_only=True):
    """A person went back to an earlier point of the conversation."""

    #: The keys of the prompts that were taken back, oldest first.
    prompts: list[str]


Moment = Literal[
    "session-start",
    "prompt",
    "tool",
    "stop",
    "subagent-start",
    "subagent-stop",
    "session-end",
    "other",
]


class Hook(Struct, kw_only=True):
    """One hook payload, understood."""

    moment: Moment
    session: str
    #: The client's own name for the event, which its answer must repeat.
    event: str
    cwd: str = ""
    #: Files to follow: the session's transcript, and a subagent's if one is acting.
    transcripts: list[str] = []
    sightings: list[Sighting] = []
    #: Why a session starts (startup, resume, clear, compact, fork) or ends.
    cause: str = ""
    subagent: str = ""
    #: The client's process, which outlives `/clear` and shows whether the session is alive.
    pid: int | None = None
    #: False in a headless run, where one more turn would replace the result.
    attended: bool = True
    #: At a stop: background tasks are still running.
    busy: bool = False
    #: At a stop: this turn was itself forced by a stop hook.
    continued: bool = False
    #: When it ran, in nanoseconds, which tells it from the session's other hooks.
    stamp: int = 0


class Answer(Struct):
    #: For the model. At a stop it forces another turn.
    context: str = ""
    #: For the user alone.
    notice: str = ""


class Cursor(Struct):
    """How far a transcript has been read. It is stored unredacted, so it never holds text."""

    offset: int = 0
    state: Json = {}


class Skipped(Struct):
    """A file or line that a source could not read."""

    path: str
    line: int | None
    cause: str
