"""A lesson as readers see it, and the records that it is built from."""

from __future__ import annotations

from typing import Literal, get_args

from msgspec import Struct

from trajectories import times
from trajectories.errors import BadInput
from trajectories.model import Json

Kind = Literal["fact", "convention", "how-to", "gotcha", "preference"]
Scope = Literal["agent", "project", "global"]
Status = Literal["proposed", "active", "retired"]
Relation = Literal["supports", "contradicts", "supersedes", "derived-from"]
KINDS: tuple[str, ...] = get_args(Kind)
SCOPES: tuple[str, ...] = get_args(Scope)
STATUSES: tuple[str, ...] = get_args(Status)
RELATIONS: tuple[str, ...] = get_args(Relation)

PREFIX = "les_"
#: The longest lesson, in characters.
TEXT_LIMIT = 1000
#: This many independent trajectories make a proposal active, and this many projects global.
ENOUGH = 3
#: An unused lesson's rank halves in this time.
HALF_LIFE = 90 * times.DAY
_SPELLINGS = {"howto": "how-to", "private": "agent"}
#: Each file that a lesson is about, with hashes of a sample of its lines at the time.
Files = dict[str, list[int]]


def is_lesson(ref: str) -> bool:
    return ref.strip().lower().startswith(PREFIX)


def normalise(typed: str) -> str:
    word = "-".join(typed.lower().replace("_", " ").split())
    return _SPELLINGS.get(word, word)


def one_of(what: str, typed: str, choices: tuple[str, ...]) -> str:
    """A choice as it is stored, however it was typed. It may be empty."""
    if typed.strip() and normalise(typed) not in choices:
        raise BadInput(f"{typed[:40]!r} is no {what}. Use one of: {', '.join(choices)}.")
    return normalise(typed)


class Support(Struct, kw_only=True, omit_defaults=True, tag="support"):
    """A record: one occasion on which a lesson was said or shown."""

    #: prompt, retrospective, decision, marker, fix, agent, model, import or cited.
    source: str
    by: str = ""
    event: str = ""
    trajectory: str = ""
    #: It is its trajectory's own finding: not told to it, cited, imported or model-written.
    counts: bool = False
    #: Of the failure that it is about.
    fingerprint: str = ""
    #: The rest is how it was put then. The earliest wording stands until a person changes it.
    text: str = ""
    kind: str = ""
    key: str = ""
    files: Files = {}
    agent: str = ""
    #: Whoever proposed it meant it for every project.
    for_all: bool = False
    #: The verdict that moved it here from another lesson.
    verdict: str = ""


class Change(Struct, kw_only=True, omit_defaults=True, tag="change"):
    """A record: what a person said about a lesson."""

    action: str
    by: str
    why: str = ""
    #: Every earlier change that its author had. Two that miss each other were concurrent.
    saw: list[str] = []
    #: New values for fields of `Lesson`.
    fields: Json = {}
    #: An id that all records of one verdict have, so that it can be undone whole.
    verdict: str = ""
    #: The verdict that this takes back. The lesson is then built without its records.
    undoes: str = ""


class Lesson(Struct, kw_only=True, rename="camel"):
    id: str
    text: str
    kind: str
    scope: str = "project"
    status: str = "proposed"
    key: str = ""
    #: Whose private note it is.
    agent: str = ""
    #: Where its wording came from: person, or one of the sources of `Support`.
    source: str = "person"
    #: The event that first worded it.
    origin: str = ""
    files: Files = {}
    created_at: int = 0
    #: When it was last supported, accepted or used.
    last_at: int = 0
    #: When a person first accepted it.
    accepted_at: int | None = None
    #: How many independent trajectories support it.
    support: int = 0
    #: It is proposed for every project. False once a person has said no to that.
    for_all: bool | None = None
    #: Why it is retired: rejected, merged or superseded.
    retired_as: str = ""
    replaced_by: str = ""
    #: What each machine made of it, where they changed it concurrently.
    versions: list[str] = []
    #: The rest is worked out when read. These are the live lessons that disagree with it.
    conflicts: list[str] = []
    #: Those of its files that are gone or rewritten.
    stale: list[str] = []
    uses: int = 0
    confidence: float = 0
    rank: float = 0

    @property
    def disputed(self) -> bool:
        return bool(self.conflicts or self.versions)

    @property
    def settled(self) -> bool:
        """Whether an agent may be told it."""
        return self.status == "active" and not self.disputed

    @property
    def flags(self) -> list[str]:
        """What a reader must know before trusting it."""
        flags = [
            self.retired_as or self.status if self.status != "active" else "",
            "conflict" if self.disputed else "",
            "stale" if self.stale else "",
            "model-written" if self.source == "model" else "",
        ]
        return [flag for flag in flags if flag]


class Evidence(Struct, kw_only=True, rename="camel"):
    ts: int
    source: str
    by: str
    #: What `show` opens. Empty for an import.
    event_id: str
    trajectory_id: str
    #: The trajectory's, if this machine has it.
    title: str
    #: The lesson's wording on that occasion, or for a fix what was done.
    text: str
    counts: bool


class Entry(Struct, kw_only=True):
    """One line of a lesson's history."""

    ts: int
    action: str
    by: str
    why: str = ""
    text: str = ""


class Neighbour(Struct, kw_only=True):
    #: A relation, one read backwards (superseded-by), `duplicate`, or `shares`.
    relation: str
    id: str
    #: lesson, trajectory, or an event's type.
    type: str
    text: str
    #: For `shares`: the file, symbol, package or issue.
    through: str = ""
