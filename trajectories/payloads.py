"""What `Event.raw` holds for each type of event. `docs/data.md` explains every key.

These are typed views of the stored dictionary: they convert nothing, so ids and stored bytes do
not depend on them. A key is absent when it has no value, and an import may add keys of its own.
"""

from __future__ import annotations

from typing import TypedDict


class Todo(TypedDict, total=False):
    id: str
    text: str
    status: str


class CallPayload(TypedDict, total=False):
    tool: str
    toolUseId: str
    durationMs: int
    exitCode: int
    subagent: str
    changed: list[str]
    created: list[str]
    deleted: list[str]
    restored: list[str]
    swaps: list[list[str]]
    added: int
    removed: int
    lines: list[list[int]]
    commits: list[str]
    folders: list[str]
    undone: bool
    unchained: bool
    typed: str
    summary: str
    error: str
    fingerprint: str
    todos: list[Todo]
    todo: Todo


class PromptPayload(TypedDict, total=False):
    question: str


class AlternativePayload(TypedDict, total=False):
    option: str
    reason: str


class DecisionPayload(TypedDict, total=False):
    question: str
    chosen: str
    alternatives: list[AlternativePayload]
    reasoning: str
    derived: str
    key: str
    supersedes: str
    offered: bool
    readFrom: str
    rejected: str
    overturnedBy: str
    typed: list[str]
    corrected: str
    correctedAt: int
    #: Worked out when read, and never stored.
    replacedBy: str


class RetrospectivePayload(TypedDict, total=False):
    challenges: list[str]
    learnings: list[str]
    derived: bool
    model_written: bool


class ChapterPayload(TypedDict, total=False):
    titleSource: str
    automatic: bool
    id: str
    endedAt: int


class NotePayload(TypedDict, total=False):
    kind: str
    problem: str
    prompts: list[str]
    #: From a claude-mem observation.
    filesModified: list[str]


class LessonPayload(TypedDict, total=False):
    kind: str
    key: str
    scope: str
    supersedes: str
    #: Worked out when read, and never stored.
    replacedBy: str


class CommitPayload(TypedDict, total=False):
    sha: str
    branch: str
    patch: str
    replaces: str
    squashed: bool
    discarded: bool
    linkedBy: str
    share: float
    listed: bool


class PullRequestPayload(TypedDict, total=False):
    url: str
    number: int
    title: str
    body: str


class FixPayload(TypedDict, total=False):
    failure: str
    command: str
    error: str
    fingerprint: str
    steps: list[str]


class RevertPayload(TypedDict, total=False):
    edits: list[str]


class UsagePayload(TypedDict, total=False):
    model: str
    input: int
    output: int
    cache_read: int
    cache_write: int
    listed: bool


MessagePayload = TypedDict(
    "MessagePayload",
    {
        "from": str,
        "to": str,
        "thread": str,
        "channel": str,
        "delivery": str,
        "kind": str,
        "fingerprint": str,
        "recipients": list[str],
    },
    total=False,
)
