"""The fields that are read from the records of a Codex rollout."""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import Struct

from trajectories.model import Json


class _Counts(Struct, gc=False):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0


class Info(Struct, gc=False):
    total_token_usage: _Counts
    last_token_usage: _Counts


class _Git(Struct, gc=False):
    branch: str | None = None


class Item(Struct, gc=False):
    """The payloads of all records, and the items inside them, share their field names."""

    type: str = ""
    id: str | None = None
    call_id: str | None = None
    turn_id: str | None = None
    name: str = ""
    role: Any = None
    num_turns: int = 0
    namespace: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    message: Any = None
    content: msgspec.Raw = msgspec.Raw(b"null")
    summary: Any = None
    command: Any = None
    aggregated_output: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    exit_code: int | None = None
    changes: dict[str, Json] | None = None
    status: Any = None
    server: str = ""
    tool: str = ""
    result: Any = None
    error: Any = None
    started_at_ms: int | None = None
    item: Item | None = None
    info: Info | None = None
    model: str | None = None
    cwd: str | None = None
    user_facing_hint: str | None = None
    thread_name: str | None = None


class Meta(Struct):
    """A rollout's first record."""

    id: str = ""
    session_id: str | None = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    cwd: str = ""
    source: Any = None
    history_mode: str | None = None
    git: _Git | None = None

    @property
    def itemised(self) -> bool:
        """Whether the calls that scripts make have records of their own."""
        return self.history_mode == "paginated"


class Record(Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    payload: Item | None = None


class _Opening(Struct):
    payload: Meta


class _Kind(Struct):
    type: Any = None
    payload: _Kind | None = None
    item: _Kind | None = None

    @property
    def innermost(self) -> Any:
        inner = self.payload or self.item
        return (inner and inner.innermost) or self.type


class _Finding(Struct):
    title: str
    body: str = ""


class Review(Struct):
    findings: list[_Finding]
    overall_explanation: str


RECORD = msgspec.json.Decoder(Record, strict=False)
ITEM = msgspec.json.Decoder(Item, strict=False)
META = msgspec.json.Decoder(Meta)
KIND = msgspec.json.Decoder(_Kind)
OPENING = msgspec.json.Decoder(_Opening)
