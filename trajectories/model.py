"""The record as readers see it. Times are Unix milliseconds."""

from __future__ import annotations

# The same function as hashlib's, without the 3 ms that loading OpenSSL takes.
from _blake2 import blake2b
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Literal, cast

from msgspec import Struct

from trajectories import times

if TYPE_CHECKING:
    from trajectories import payloads

Json = dict[str, Any]
Detail = Literal["story", "steps", "full"]
Status = Literal["active", "completed", "abandoned"]

#: What a trajectory's story is made of. Only these leave the machine by default.
STORY_TYPES = frozenset(
    {"chapter", "decision", "dead_end", "retrospective", "commit", "pull_request", "file_change"}
)
#: The types of event that are read from prose.
DERIVED_TYPES = ("decision", "dead_end")
#: The type of a derived event that a person dismissed or that the reader no longer finds.
HIDDEN = "hidden"
#: Merged into a `Story`'s own fields, so never listed among a chapter's events.
STRUCTURAL_TYPES = frozenset({"chapter", "retrospective", "file_change", "usage", HIDDEN})
#: The kind of the hidden event that holds a model's checked answer about a chapter.
MODEL_ANSWER = "model_answer"
#: Starts each title, outcome and decision that comes from such an answer.
MODEL_MARK = "(AI) "
#: The sources of a model's title: one that may be shared, and one that needs typed words.
MODEL_TITLES = ("model", "model_typed")
#: The source of a title that is the heading of a plan in a prompt.
TYPED_PLAN = "plan_typed"
#: The sources of a title that are, or may be, a person's typed words.
TYPED_TITLES = ("prompt", "client", TYPED_PLAN, MODEL_TITLES[1])
#: The kinds of tool call that pass or fail a piece of work.
CHECKS = ("test", "lint", "build")
#: The kinds of tool call whose input may give the reasons for a change.
KINDS_WITH_PROSE = ("plan", "commit", "pull_request")
#: The source of events that came in a repository's files and that nobody has accepted.
FOREIGN_SOURCE = "repository"
#: The part of an excerpt that holds an agent's private note.
PRIVATE_NOTE = "private"
#: A tag, and a name in `Trajectory.extra`, of a task that waits in the queue.
PLANNED = "planned"
#: The values of `Trajectory.state`, each with the status that it is a case of.
STATES = {
    "active": "active",
    "paused": "active",
    PLANNED: "active",
    "merged": "completed",
    "completed": "completed",
    "abandoned": "abandoned",
}
#: An open trajectory is paused after this long without work.
PAUSED_AFTER = 7 * times.DAY


def short_hash(*parts: str) -> str:
    """Sixteen hex digits that are the same for the same parts on every machine."""
    joined = "\0".join(parts).encode(errors="replace")
    return blake2b(joined, digest_size=8).hexdigest()


def event_id(*key: str) -> str:
    """The id of the event with this natural key, so that one thing seen twice is one event."""
    return "evt_" + short_hash(*key)


def is_subagent(agent: str) -> bool:
    """A subagent's name is its parent's, a slash, and its own."""
    return "/" in agent


def lead_agent(agent: str) -> str:
    """The agent at the top of a subagent's name, or the agent itself."""
    return agent.partition("/")[0]


class Rank(IntEnum):
    """Where two records of one key disagree on a field, the higher rank wins."""

    FOREIGN = 0
    PARTIAL = 1
    HOOK = 2
    OBSERVED = 3
    STATED = 4
    #: Read from prose on this machine. See `store.derived`.
    DERIVED = 5


#: Records of these ranks never leave the machine, and are dropped with no tombstone.
LOCAL_RANKS = (Rank.FOREIGN, Rank.DERIVED)


class Event(Struct, kw_only=True, omit_defaults=True):
    """One thing that happened. `docs/data.md` lists each type and what its `raw` holds."""

    id: str
    ts: int
    type: str
    content: str
    source: str = ""
    agent: str = ""
    session: str = ""
    trajectory: str = ""
    #: Set by imports that name the chapter. Otherwise the time decides.
    chapter: str = ""
    #: Of a tool call: read, search, edit, command, test, build, lint, commit, push, ...
    kind: str = ""
    #: Of a tool call: ok, failed, refused, interrupted or unknown.
    outcome: str = ""
    significance: str = ""
    #: Relative to the checkout, with forward slashes; absolute when outside it.
    files: list[str] = []
    #: Of a command: what was run, without pipes and noise, so that two runs can be compared.
    signature: str = ""
    tags: list[str] = []
    #: Small structured facts. Read them through the `as_` property for the event's type.
    raw: Json = {}
    #: Bulky text (`input`, `output`, `diff`). Loaded only on request, and pruning removes it.
    excerpt: dict[str, str] = {}
    #: Events whose text this one repeats. Forgetting one of them forgets this one too.
    parents: list[str] = []

    @property
    def by_subagent(self) -> bool:
        return is_subagent(self.agent)

    @property
    def as_call(self) -> payloads.CallPayload:
        return cast("payloads.CallPayload", self.raw)

    @property
    def as_prompt(self) -> payloads.PromptPayload:
        return cast("payloads.PromptPayload", self.raw)

    @property
    def as_decision(self) -> payloads.DecisionPayload:
        return cast("payloads.DecisionPayload", self.raw)

    @property
    def as_retrospective(self) -> payloads.RetrospectivePayload:
        return cast("payloads.RetrospectivePayload", self.raw)

    @property
    def as_chapter(self) -> payloads.ChapterPayload:
        return cast("payloads.ChapterPayload", self.raw)

    @property
    def as_note(self) -> payloads.NotePayload:
        return cast("payloads.NotePayload", self.raw)

    @property
    def as_lesson(self) -> payloads.LessonPayload:
        return cast("payloads.LessonPayload", self.raw)

    @property
    def as_commit(self) -> payloads.CommitPayload:
        return cast("payloads.CommitPayload", self.raw)

    @property
    def as_pull_request(self) -> payloads.PullRequestPayload:
        return cast("payloads.PullRequestPayload", self.raw)

    @property
    def as_fix(self) -> payloads.FixPayload:
        return cast("payloads.FixPayload", self.raw)

    @property
    def as_revert(self) -> payloads.RevertPayload:
        return cast("payloads.RevertPayload", self.raw)

    @property
    def as_usage(self) -> payloads.UsagePayload:
        return cast("payloads.UsagePayload", self.raw)

    @property
    def as_message(self) -> payloads.MessagePayload:
        return cast("payloads.MessagePayload", self.raw)


class Alternative(Struct, omit_defaults=True):
    option: str
    reason: str = ""


class Decision(Struct, kw_only=True, omit_defaults=True):
    """The `raw` of a decision event."""

    question: str
    chosen: str = ""
    alternatives: list[Alternative] = []
    reasoning: str = ""
    #: If nobody stated it, what it was read from, such as a reply, a plan or a commit.
    derived: str = ""
    #: A name for the topic. A later decision with the same key replaces this one.
    key: str = ""
    #: The id of the decision that this one replaces.
    supersedes: str = ""
    #: Of an answer: it is one of the agent's options, with no word that a person typed.
    offered: bool = False

    @property
    def sentence(self) -> str:
        """The `content` of its event."""
        if not self.chosen or self.chosen == self.question:
            return self.question
        joint = " " if self.question.endswith(("?", ":", "？")) else ": "
        return f"{self.question}{joint}{self.chosen}"


class Retrospective(Struct, kw_only=True, omit_defaults=True):
    """The `raw` of a retrospective event."""

    summary: str
    approach: str = ""
    decisions: list[Decision] = []
    challenges: list[str] = []
    learnings: list[str] = []
    suggestions: list[str] = []
    confidence: float | None = None
    #: Counted from the record because nobody wrote one.
    derived: bool = False
    #: Written by a model command on request, and not by the agent that did the work.
    model_written: bool = False
    #: Files were changed after it was written. Worked out when read.
    outdated: bool = False


class Issue(Struct, kw_only=True, omit_defaults=True):
    """A reference into a tracker, with whatever was fetched about it."""

    system: str
    id: str
    url: str = ""
    title: str = ""
    description: str = ""
    state: str = ""

    def is_called(self, key: str) -> bool:
        """By its key in any letter case, or by its number alone."""
        return key.lower() == self.id.lower() or self.id.endswith(f"#{key.lstrip('#')}")


class Trajectory(Struct, kw_only=True, omit_defaults=True):
    id: str
    title: str
    status: Status
    started_at: int
    #: given, issue, pull_request, one of `MODEL_TITLES`, plan, `TYPED_PLAN`, commit, branch,
    #: client, summary or prompt.
    title_source: str = ""
    description: str = ""
    #: Someone chose to start, switch to or retitle it, as opposed to it opening by itself.
    named: bool = False
    completed_at: int | None = None
    #: It was closed automatically, and not by a person or an agent.
    lapsed: bool = False
    #: What became of its branch: merged, deleted, or nothing yet.
    branch_end: str = ""
    last_at: int = 0
    #: The first is the task's source.
    issues: list[Issue] = []
    tags: list[str] = []
    #: It came in a repository's files and nobody has accepted it.
    foreign: bool = False
    #: Facts of the queue or of an imported format, by name.
    extra: Json = {}

    @property
    def planned(self) -> bool:
        return self.status == "active" and bool(self.extra.get(PLANNED))

    @property
    def state(self) -> str:
        """What users are shown: one of `STATES`."""
        if self.planned:
            return PLANNED
        if self.status == "active" and 0 < self.last_at < times.now() - PAUSED_AFTER:
            return "paused"
        merged = self.status == "completed" and self.branch_end == "merged"
        return "merged" if merged else self.status


class Participant(Struct, kw_only=True, omit_defaults=True):
    name: str
    role: str
    joined_at: int
    left_at: int | None = None


class Chapter(Struct, kw_only=True, omit_defaults=True):
    id: str
    title: str
    agent: str
    started_at: int
    ended_at: int | None = None
    #: given, commit, prompt or empty.
    title_source: str = ""
    events: list[Event] = []


class Commit(Struct, omit_defaults=True):
    sha: str
    subject: str = ""


class Tokens(Struct, omit_defaults=True):
    """`input` leaves out what was read from or written to the cache."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Story(Struct, kw_only=True, omit_defaults=True):
    """A whole trajectory at one level of detail: what exporters get and file imports give."""

    trajectory: Trajectory
    detail: Detail = "steps"
    project: str = ""
    agents: list[Participant] = []
    chapters: list[Chapter] = []
    retrospective: Retrospective | None = None
    commits: list[Commit] = []
    files: list[str] = []
    #: By model. Empty at the `story` level.
    tokens: dict[str, Tokens] = {}

    @property
    def events(self) -> list[Event]:
        return [event for chapter in self.chapters for event in chapter.events]


class Proposal(Struct, kw_only=True, omit_defaults=True):
    """A lesson as a source of imports gives it. It is not redacted yet."""

    text: str
    kind: str = ""
    key: str = ""
    #: Where it is from, such as a file's name.
    origin: str = ""
    #: Ids of events.
    evidence: list[str] = []


class Finding(Struct):
    """One line of `doctor`."""

    ok: bool
    text: str
    fix: str = ""
