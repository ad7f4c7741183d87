"""The fields that are read from the records of a Claude Code transcript."""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import Struct

from .claude_code_records import Result, Text
from .transcript import Counts


class Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    thinking: str | None = None
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: str | list[Text | str] | Text | None = None
    is_error: bool | None = None


class Usage(Struct, gc=False):
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cache_read_input_tokens: int | None = 0
    cache_creation_input_tokens: int | None = 0
    #: The requests that one response took, which alone have a type and a model.
    iterations: list[Usage] | None = None
    type: Any = None
    model: str | None = None

    @property
    def counts(self) -> Counts:
        return (
            self.input_tokens or 0,
            self.output_tokens or 0,
            self.cache_read_input_tokens or 0,
            self.cache_creation_input_tokens or 0,
        )


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    usage: Usage | None = None

    @property
    def blocks(self) -> list[Block]:
        return (
            [Block("text", self.content)] if isinstance(self.content, str) else self.content or []
        )


class Origin(Struct, gc=False):
    kind: str = "human"


class _Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    prompt: str | list[Text | str] | None = None
    command_mode: str = "prompt"
    origin: Origin | None = None
    is_meta: bool | None = None


class _Progress(Struct, rename="camel", gc=False):
    type: str = ""
    agent_id: str = ""
    message: msgspec.Raw = msgspec.Raw()


class Record(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: Any = None
    timestamp: Any = None
    session_id: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    prompt_id: str | None = None
    turn_prompt_id: str | None = None
    origin: Origin | None = None
    prompt_source: Any = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    message: Message | None = None
    tool_use_result: Result | str | list[msgspec.Raw] | float | bool | None = None
    tool_denial_kind: Any = None
    tool_call_ended: Any = None
    attachment: _Attachment | None = None
    data: _Progress | None = None
    ai_title: str | None = None
    custom_title: str | None = None
    pr_url: str | None = None
    summary: Any = None
    leaf_uuid: Any = None


class _Kind(Struct):
    type: Any = None


class Meta(Struct, rename="camel"):
    agent_type: str = ""


RECORD = msgspec.json.Decoder(Record, strict=False)
KIND = msgspec.json.Decoder(_Kind)
META = msgspec.json.Decoder(Meta)
