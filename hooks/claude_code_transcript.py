"""Claude Code's transcripts: one JSON record a line, and a file of its own for each subagent."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from trajectories.model import short_hash
from trajectories.parse.coerce import as_input
from trajectories.sightings import Call, Reply, Thinking

from . import lines
from .claude_code_prompts import split_feedback, spoken, without_client_text
from .claude_code_records import (
    CLIENT,
    INTERRUPTION,
    RENAMED_TOOLS,
    Result,
    Text,
    fail,
    joined,
    succeed,
)
from .payloads import subagent_name
from .transcript import Reader, State, Status, is_unique, text_key

#: Agents that the client runs for itself. Their files can repeat the whole conversation.
_INTERNAL_AGENTS = ("acompact-", "aprompt_suggestion-", "aside_question-")
_QUEUED = b'"queued_command"'
_BULKY_AND_UNUSED = (b'{"type":"api-request', b'{"type":"file-history-')


class _Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    thinking: str | None = None
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: str | list[Text | str] | Text | None = None
    is_error: bool | None = None


class _Usage(Struct, gc=False):
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cache_read_input_tokens: int | None = 0
    cache_creation_input_tokens: int | None = 0


class _Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[_Block] | None = None
    usage: _Usage | None = None

    @property
    def blocks(self) -> list[_Block]:
        return (
            [_Block("text", self.content)] if isinstance(self.content, str) else self.content or []
        )


class _Origin(Struct, gc=False):
    kind: str = "human"


class _Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    prompt: str | list[Text | str] | None = None
    command_mode: str = "prompt"
    origin: _Origin | None = None
    is_meta: bool | None = None


class _Progress(Struct, rename="camel", gc=False):
    type: str = ""
    agent_id: str = ""
    message: msgspec.Raw = msgspec.Raw()


class _Record(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    timestamp: Any = None
    session_id: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    prompt_id: str | None = None
    turn_prompt_id: str | None = None
    origin: _Origin | None = None
    prompt_source: Any = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    message: _Message | None = None
    tool_use_result: Result | str | list[msgspec.Raw] | float | bool | None = None
    tool_denial_kind: Any = None
    tool_call_ended: Any = None
    attachment: _Attachment | None = None
    data: _Progress | None = None
    ai_title: str | None = None
    custom_title: str | None = None
    pr_url: str | None = None


class _Kind(Struct):
    type: Any = None


class _Meta(Struct, rename="camel"):
    agent_type: str = ""


_RECORD = msgspec.json.Decoder(_Record, strict=False)
_KIND = msgspec.json.Decoder(_Kind)
_META = msgspec.json.Decoder(_Meta)


class _State(State, kw_only=True, omit_defaults=True):
    #: As last seen. A fork stamps its own on every record that it copies.
    prompt_id: str = ""
    #: A hash of the title last reported, and whether the user chose it.
    title: str = ""
    named: bool = False
    #: The offset of a title that came before there was anything to give it to.
    early_title: int | None = None
    #: The type of the subagent last asked for, which its records in this file do not repeat.
    delegate: str = ""
    #: The type of the subagent whose own file this is.
    own_agent: str = ""
    #: A subagent that some clients started only to fill the prompt cache.
    warmup: str = ""
    #: The message and the time of the latest text.
    spoke: str = ""


def subagent_file(transcript: Path, agent_id: str) -> Path:
    return transcript.with_suffix("") / "subagents" / f"agent-{agent_id}.jsonl"


def subagent_files(transcript: Path) -> list[Path]:
    found: list[Path] = []
    with suppress(OSError):
        found += (transcript.with_suffix("") / "subagents").rglob("agent-*.jsonl")
    return sorted(path for path in found if not path.name[6:].startswith(_INTERNAL_AGENTS))


class ClaudeCodeReader(Reader[_State]):
    client = CLIENT
    state_type = _State

    def take(self, line: bytes) -> None:
        if line.startswith(_BULKY_AND_UNUSED):
            return
        try:
            record = lines.decode(_RECORD, line)
        except msgspec.ValidationError:
            if lines.decode(_KIND, line).type in ("user", "assistant") or _QUEUED in line:
                raise
            return
        kind = record.type
        if kind in ("assistant", "user"):
            self._message(record)
        elif kind == "attachment":
            self._attachment(record)
        elif kind == "progress":
            if (inner := self._nested_record(record)) is not None:
                self._message(inner)
        elif kind in ("ai-title", "custom-title"):
            self._title(record)
        elif kind == "pr-link" and record.pr_url and self._enter(record):
            self.signal("pull_request", f"pull_request:{record.pr_url}", record.pr_url)
        elif record.subtype == "compact_boundary" and self._enter(record):
            self._compaction(record)

    def call_in(self, line: bytes, index: int) -> Call:
        record = lines.decode(_RECORD, line)
        message = (self._nested_record(record) or record).message or _Message()
        if index >= len(message.blocks):
            raise ValueError("the call that this result answers is gone")
        call = self._call(message.blocks[index], message)
        call.cwd, call.branch = record.cwd or call.cwd, _branch(record, call.branch)
        return call

    def _nested_record(self, record: _Record) -> _Record | None:
        """A subagent's record, as older clients repeat it in the parent's file."""
        data = record.data
        if not data or data.type != "agent_progress" or not data.message:
            return None
        inner = lines.decode(_RECORD, data.message)
        if inner.message and os.path.exists(subagent_file(self.path, data.agent_id)):
            # Only some responses are repeated, so this total would be lower than its own file's.
            inner.message.usage = None
        inner.is_sidechain, inner.agent_id = True, data.agent_id
        inner.session_id, inner.cwd = record.session_id, record.cwd
        inner.git_branch = record.git_branch
        return inner

    def _enter(self, record: _Record) -> bool:
        """Note when, where and by whom a record was written. False if it is not worth reading."""
        state = self.state
        if record.is_sidechain:
            if record.type == "user" and record.message and record.message.content == "Warmup":
                state.warmup = record.agent_id or ""
            if record.agent_id == state.warmup or (record.agent_id or "").startswith(
                _INTERNAL_AGENTS
            ):
                return False
            if not state.own_agent and self.path.name.startswith("agent-"):
                state.own_agent = self._own_agent()
            state.subagent = record.agent_id or short_hash(state.span)
            state.agent = state.own_agent or state.delegate or subagent_name(CLIENT, None)
        else:
            state.subagent, state.agent = "", CLIENT
        self.clock(record.timestamp)
        state.session = record.session_id or state.session
        state.cwd = record.cwd or state.cwd
        state.branch = _branch(record, state.branch)
        return True

    def _own_agent(self) -> str:
        meta = _Meta()
        with suppress(OSError, ValueError, RecursionError):
            meta = lines.decode(_META, self.path.with_suffix(".meta.json").read_bytes())
        return subagent_name(CLIENT, meta.agent_type)

    def _identity(self, record: _Record) -> str:
        """A name for a record that its copy in a fork shares."""
        if record.uuid and is_unique(record.uuid):
            return record.uuid
        return f"{self.state.ts}:{self.state.line}"

    def _key(self, kind: str, text: str) -> str:
        return text_key(kind, self.state.subagent or self.state.turn, text)

    def _message(self, record: _Record) -> None:
        if record.message is None:
            raise ValueError("a record with no `message`")
        if not self._enter(record):
            return
        if record.type == "assistant":
            self._assistant(record, record.message)
        elif record.type == "user":
            self._user(record, record.message.blocks)

    def _assistant(self, record: _Record, message: _Message) -> None:
        if record.is_api_error_message:
            text = "\n".join(block.text or "" for block in message.blocks)
            self.signal("api_error", self._key("api_error", ""), text)
            return
        if message.model == "<synthetic>":
            return
        for index, block in enumerate(message.blocks):
            if block.type == "tool_use":
                call = self._call(block, message)
                # Time alone orders events, and a call must follow the words that lead to it.
                call.ts += self.state.spoke == f"{message.id}:{call.ts}"
                self.open_call(block.id, call, index)
                if call.tool == "Agent":
                    self.state.delegate = subagent_name(CLIENT, call.input.get("subagent_type"))
            elif block.type == "text" and (text := (block.text or "").strip()):
                self.state.spoke = f"{message.id}:{self.state.ts}"
                self.out.append(Reply(key=self._key("reply", text), text=text, **self.here()))
            elif block.type == "thinking" and (text := (block.thinking or "").strip()):
                key = f"thinking:{self._identity(record)}:{index}"
                self.out.append(Thinking(key=key, text=text, **self.here()))
        if usage := message.usage:
            counts = (
                usage.input_tokens or 0,
                usage.output_tokens or 0,
                usage.cache_read_input_tokens or 0,
                usage.cache_creation_input_tokens or 0,
            )
            id = message.id or ""
            # With no id to go by, the records of one response still share its input counts.
            name = id if is_unique(id) else f"{counts[0]}:{counts[2]}:{counts[3]}"
            self.count(name, message.model or "", counts)

    def _call(self, block: _Block, message: _Message) -> Call:
        tool = RENAMED_TOOLS.get(block.name, block.name)
        return self.pending(tool, as_input(block.input), message.model or "")

    def _user(self, record: _Record, blocks: list[_Block]) -> None:
        results = [block for block in blocks if block.type == "tool_result"]
        for block in results:
            self._result(record, block, alone=len(results) == 1)
        if record.is_sidechain:
            return
        state = self.state
        # Text beside a result is what the person typed when allowing the call.
        texts = [block.text for block in blocks if block.text]
        interrupted = bool(texts) and not results and texts[0].startswith(INTERRUPTION)
        is_input = not (results or interrupted or record.is_meta or record.is_compact_summary)
        if is_input:
            self.begin_span(self._identity(record))
        if record.turn_prompt_id and is_unique(record.turn_prompt_id):
            self.begin_turn(record.turn_prompt_id)
        elif not (record.prompt_id and is_unique(record.prompt_id)):
            self.begin_turn(state.span)
        elif record.prompt_id != state.prompt_id:
            self.begin_turn(record.prompt_id)
        state.prompt_id = record.prompt_id or state.prompt_id
        if interrupted:
            self.signal("interrupt", self._key("interrupt", ""))
        elif texts and not record.is_compact_summary:
            typed = (
                _by_person(record.origin)
                and not record.is_meta
                and record.prompt_source != "system"
            )
            self._prompt("\n".join(filter(None, map(without_client_text, texts))), by_person=typed)

    def _result(self, record: _Record, block: _Block, alone: bool) -> None:
        call = self.close_call(block.tool_use_id)
        if call is None:
            return
        feedback = ""
        if block.is_error:
            status: Status | None = "refused" if record.tool_denial_kind else None
            if record.tool_call_ended == "stopped_during_run":
                status = "interrupted"
            error, feedback = split_feedback(joined(block.content))
            fail(call, error, "refused" if feedback else status)
        else:
            succeed(call, joined(block.content), record.tool_use_result if alone else None)
        self.out.append(call)
        if feedback:
            self._prompt(feedback)

    def _prompt(self, text: str, *, by_person: bool = True) -> None:
        state = self.state
        # A person who refuses a subagent's call is not that subagent.
        here = self.here() | {"agent": CLIENT, "subagent": ""}
        said = spoken(text, state.subagent or state.turn, here, by_person=by_person)
        self.out += said
        if said and state.early_title is not None:
            offset, state.early_title = state.early_title, None
            self._title(lines.decode(_RECORD, lines.line_at(self.path, offset)))

    def _attachment(self, record: _Record) -> None:
        queued = record.attachment
        if not queued or queued.type != "queued_command" or queued.command_mode != "prompt":
            return
        if not record.is_sidechain and self._enter(record):
            typed = _by_person(queued.origin) and not queued.is_meta
            self._prompt(without_client_text(joined(queued.prompt)), by_person=typed)

    def _title(self, record: _Record) -> None:
        state = self.state
        title = (record.custom_title or ("" if state.named else record.ai_title) or "").strip()
        if not title or short_hash(title) == state.title:
            return
        state.named = bool(record.custom_title)
        if not state.turn:
            state.early_title = self.offset
            return
        self._enter(record)
        state.title, state.early_title = short_hash(title), None
        self.signal("title", f"title:{state.title}", title)

    def _compaction(self, record: _Record) -> None:
        identity = self._identity(record)
        # A fork copies only what follows the boundary, so totals start again here.
        self.begin_span(identity)
        self.signal("compaction", f"compaction:{identity}")


def _by_person(origin: _Origin | None) -> bool:
    return origin is None or origin.kind == "human"


def _branch(record: _Record, otherwise: str) -> str:
    if record.git_branch is None:
        return otherwise
    return "" if record.git_branch == "HEAD" else record.git_branch
