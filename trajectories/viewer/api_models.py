"""What the JSON API takes. Docstrings and descriptions here become its OpenAPI document."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import msgspec
from pydantic import BaseModel, ConfigDict, Field

from trajectories.app.reporting import Report
from trajectories.lessons.model import Kind, Scope
from trajectories.model import Alternative, Decision, Tokens
from trajectories.sightings import Call, Prompt, Reply, Thinking, Usage

_YEAR_2000, _YEAR_2200 = 946_684_800_000, 7_258_118_400_000
_SIGHTINGS = {"prompt": Prompt, "reply": Reply, "thinking": Thinking}
Count = Annotated[int, Field(ge=0, le=10**12)]
Name = Annotated[str, Field(min_length=1, max_length=200)]


class _Strict(BaseModel):
    # A misspelt field would otherwise be dropped without a word.
    model_config = ConfigDict(extra="forbid")


class NewTrajectory(_Strict):
    title: str = ""
    description: str = ""
    issues: list[str] = Field([], max_length=10, description="Keys, numbers or URLs.")
    tags: list[str] = Field([], max_length=50)


class _Event(_Strict):
    key: str = Field(
        "", max_length=200, description="Your id for it. Sent again, it is recorded once."
    )
    ts: int | None = Field(
        None, ge=_YEAR_2000, le=_YEAR_2200, description="Unix milliseconds. By default now."
    )


class Text(_Event):
    """Markers count in a reply. A chapter's text is its title."""

    type: Literal["prompt", "reply", "thinking", "note", "chapter"]
    text: str = Field(min_length=1)

    def add_to(self, report: Report) -> None:
        if self.type in _SIGHTINGS:
            report.add_sighting(_SIGHTINGS[self.type], self.key, self.ts, text=self.text)
        else:
            report.add_statement(self.type, self.key, self.ts, self.text, {})


class Message(_Event):
    type: Literal["message"]
    to: Name
    text: str = Field(min_length=1)

    def add_to(self, report: Report) -> None:
        raw = {"from": report.agent, "to": self.to}
        report.add_statement("message_sent", self.key, self.ts, self.text, raw)


class ToolCall(_Event):
    """Bash, Read, Edit, Write and Claude Code's other tools are understood by their inputs."""

    type: Literal["tool_call"]
    tool: Name
    input: dict[str, Any] = {}
    output: str = ""
    status: Literal["ok", "failed", "refused", "interrupted"] = "ok"

    def add_to(self, report: Report) -> None:
        report.add_sighting(Call, **self.model_dump(exclude={"type"}))


class Rejected(_Strict):
    option: str
    reason: str = ""


class Decided(_Event):
    type: Literal["decision"]
    question: str = Field(min_length=1)
    chosen: str = ""
    alternatives: list[str | Rejected] = []
    reasoning: str = ""

    def add_to(self, report: Report) -> None:
        fields = self.model_dump(include={"question", "chosen", "reasoning"})
        rejected = [
            Alternative(each) if isinstance(each, str) else Alternative(each.option, each.reason)
            for each in self.alternatives
        ]
        decision = Decision(**fields, alternatives=rejected)
        raw = msgspec.to_builtins(decision)
        report.add_statement(self.type, self.key, self.ts, decision.sentence, raw)


class Used(_Event):
    """Tokens. `input` leaves out what was read from or written to the cache."""

    type: Literal["usage"]
    model: Name
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0

    def add_to(self, report: Report) -> None:
        tokens = Tokens(self.input, self.output, self.cache_read, self.cache_write)
        report.add_sighting(Usage, self.key, self.ts, model=self.model, tokens=tokens)


NewEvent = Annotated[Text | Message | ToolCall | Decided | Used, Field(discriminator="type")]


class Ending(_Strict):
    """With a `summary`, the retrospective."""

    summary: str = ""
    approach: str = ""
    challenges: list[str] = []
    learnings: list[str] = []
    suggestions: list[str] = []
    confidence: float | None = Field(None, ge=0, le=1)
    write: bool = Field(False, description="Write the story's files into the repository.")


class NewLesson(_Strict):
    text: str
    kind: Kind | None = None
    scope: Scope | None = None
    key: str = ""
    supersedes: str = ""
    files: list[str] = []
    evidence: list[str] = Field([], description="Ids of events that support it.")
