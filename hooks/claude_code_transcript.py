"""Claude Code's transcripts: one JSON record a line, and a file of its own for each subagent."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from trajectories.model import short_hash
from trajectories.parse.coerce import as_input, text_of
from trajectories.patterns import regex
from trajectories.sightings import Call, Reply, Thinking
from trajectories.times import iso

from . import claude_code_output as output
from . import lines
from .claude_code_prompts import split_feedback, spoken, without_client_text
from .claude_code_records import (
    CLIENT,
    INTERRUPTION,
    RENAMED_TOOLS,
    SHELLS,
    fail,
    joined,
    succeed,
)
from .claude_code_shapes import KIND, META, RECORD, Block, Message, Meta, Origin, Record
from .payloads import subagent_name
from .transcript import OpenCall, Reader, State, Status, is_unique, text_key

#: Agents that the client runs for itself. Their files can repeat the whole conversation.
_INTERNAL_AGENTS = ("acompact-", "aprompt_suggestion-", "aside_question-")
_QUEUED = b'"queued_command"'
_BULKY_AND_UNUSED = (b'{"type":"api-request', b'{"type":"file-history-')
#: A response's own total leaves out these requests.
_COUNTED_APART = ("advisor_message", "compaction")
_UUID = re.compile(rb'"uuid": ?"([^"]+)"')
_SLUG = regex(r"[a-z0-9]+(?:-[a-z0-9]+){2,}")
_BACKGROUND_COMMANDS = 20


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
    #: The time of the last record before the latest compaction.
    compacted: str = ""
    #: Records name their parents, so one that names none starts the conversation.
    linked: bool = False
    #: The uuid of a record that was put between a rewind and its prompt, with the rewind's place.
    inserted: dict[str, str] = {}
    #: The commands that went on in the background, by task id.
    background: dict[str, OpenCall] = {}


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

    @cached_property
    def _offsets(self) -> dict[str, int]:
        """Where each uuid first occurs. Few files need this second pass."""
        offsets: dict[str, int] = {}
        offset = 0
        with lines.open_bytes(self.path) as file:
            for line, size, _ in lines.lines(file):
                for uuid in _UUID.findall(line or b""):
                    offsets.setdefault(uuid.decode(errors="replace"), offset)
                offset += size
        return offsets

    def _is_repeated(self, record: Record) -> bool:
        """Some clients write the history again after a compaction."""
        uuid = record.uuid or ""
        is_old = str(record.timestamp) <= self.state.compacted and is_unique(uuid)
        return is_old and self._offsets.get(uuid, self.offset) < self.offset

    def take(self, line: bytes) -> None:
        if line.startswith(_BULKY_AND_UNUSED):
            return
        try:
            record = lines.decode(RECORD, line)
        except msgspec.ValidationError:
            if lines.decode(KIND, line).type in ("user", "assistant") or _QUEUED in line:
                raise
            return
        kind = record.type
        if self.state.compacted and kind != "progress" and self._is_repeated(record):
            return
        if kind in ("assistant", "user"):
            self._message(record)
        elif kind == "attachment":
            self._attachment(record)
        elif kind == "progress":
            if (inner := self._nested_record(record)) is not None:
                self._message(inner)
        elif kind in ("ai-title", "custom-title"):
            self._title(record)
        elif kind == "summary":
            # Older clients also put the summaries of other sessions here.
            if not record.leaf_uuid or str(record.leaf_uuid) in self._offsets:
                self._title(record)
        elif kind == "pr-link" and record.pr_url and self._enter(record):
            self.signal("pull_request", f"pull_request:{record.pr_url}", record.pr_url)
        elif record.subtype == "compact_boundary":
            self._compaction(record)

    def call_in(self, line: bytes, index: int) -> Call:
        record = lines.decode(RECORD, line)
        message = (self._nested_record(record) or record).message or Message()
        if index >= len(message.blocks):
            raise ValueError("the call that this result answers is gone")
        call = self._call(message.blocks[index], message)
        call.cwd, call.branch = record.cwd or call.cwd, _branch(record, call.branch)
        return call

    def _nested_record(self, record: Record) -> Record | None:
        """A subagent's record, as older clients repeat it in the parent's file."""
        data = record.data
        if not data or data.type != "agent_progress" or not data.message:
            return None
        inner = lines.decode(RECORD, data.message)
        if inner.message and os.path.exists(subagent_file(self.path, data.agent_id)):
            # Only some responses are repeated, so this total would be lower than its own file's.
            inner.message.usage = None
        inner.is_sidechain, inner.agent_id = True, data.agent_id
        inner.session_id, inner.cwd = record.session_id, record.cwd
        inner.git_branch = record.git_branch
        return inner

    def _enter(self, record: Record) -> bool:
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
        meta = Meta()
        with suppress(OSError, ValueError, RecursionError):
            meta = lines.decode(META, self.path.with_suffix(".meta.json").read_bytes())
        return subagent_name(CLIENT, meta.agent_type)

    def _identity(self, record: Record) -> str:
        """A name for a record that its copy in a fork shares."""
        if record.uuid and is_unique(record.uuid):
            return record.uuid
        return f"{self.state.ts}:{self.state.line}"

    def _key(self, kind: str, text: str) -> str:
        return text_key(kind, self.state.subagent or self.state.turn, text)

    def _message(self, record: Record) -> None:
        if record.message is None:
            raise ValueError("a record with no `message`")
        if not self._enter(record):
            return
        if record.type == "assistant":
            self.state.linked |= bool(record.parent_uuid)
            self._assistant(record, record.message)
        elif record.type == "user":
            self._user(record, record.message.blocks)

    def _assistant(self, record: Record, message: Message) -> None:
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
            counts, id, model = usage.counts, message.id or "", message.model or ""
            # With no id to go by, the records of one response still share its input counts.
            name = id if is_unique(id) else f"{counts[0]}:{counts[2]}:{counts[3]}"
            self.count(name, model, counts)
            for number, part in enumerate(usage.iterations or ()):
                if part.type in _COUNTED_APART:
                    self.count(f"{name}:{number}", part.model or model, part.counts)

    def _call(self, block: Block, message: Message) -> Call:
        tool = RENAMED_TOOLS.get(block.name, block.name)
        return self.pending(tool, as_input(block.input), message.model or "")

    def _user(self, record: Record, blocks: list[Block]) -> None:
        results = [block for block in blocks if block.type == "tool_result"]
        for block in results:
            self._result(record, block, alone=len(results) == 1)
        # Text beside a result is what the person typed when allowing the call.
        texts = [block.text for block in blocks if block.text]
        for text in texts:
            self._notification(text)
        if record.is_sidechain:
            return
        state = self.state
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
            text = "\n".join(filter(None, map(without_client_text, texts)))
            place = self._place(record) if typed and text and not results else ""
            if state.linked and is_unique(place) and place in state.prompts.values():
                self.rewind(place, f"rewind:{self._identity(record)}")
            self._prompt(text, by_person=typed, place=place)

    def _place(self, record: Record) -> str:
        """Where in the conversation a record is. A prompt after a rewind takes another's place."""
        parent = str(record.parent_uuid or f"start of {self.state.session}")
        return self.state.inserted.get(parent, parent)

    def _result(self, record: Record, block: Block, alone: bool) -> None:
        waiting = self.waiting_call(block.tool_use_id)
        call = self.close_call(block.tool_use_id)
        if call is None or waiting is None:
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
        elif call.tool in SHELLS:
            # Of two reports of one call the later stands, so the fuller one is made the later.
            call.ts += output.complete_output(call)
            if task := output.background_task(call):
                tasks = self.state.background
                tasks[task] = replace(waiting, id=call.key)
                if len(tasks) > _BACKGROUND_COMMANDS:
                    del tasks[next(iter(tasks))]
        elif call.tool == "TaskOutput" and self.state.background:
            self._end(output.polled(call))

    def _notification(self, text: str) -> None:
        if self.state.background and not without_client_text(text):
            for ending in output.notified(text):
                self._end(ending)

    def _end(self, ending: output.Ending) -> None:
        """Report a background command again, with its result."""
        started = self.state.background.get(ending.task)
        if started and ending.status in output.FINISHED:
            call = self.call_in(lines.line_at(self.path, started.offset), started.index)
            call.key, call.ts = started.id, started.ts + (1 if ending.output is None else 2)
            output.finish(call, ending)
            self.out.append(call)

    def _prompt(self, text: str, *, by_person: bool = True, place: str = "") -> None:
        state = self.state
        # A person who refuses a subagent's call is not that subagent.
        here = self.here() | {"agent": CLIENT, "subagent": ""}
        said = spoken(text, state.subagent or state.turn, here, by_person=by_person)
        self.out += said
        for each in said:
            self.note_prompt(each.key, place)
        if said and state.early_title is not None:
            offset, state.early_title = state.early_title, None
            self._title(lines.decode(RECORD, lines.line_at(self.path, offset)))

    def _attachment(self, record: Record) -> None:
        if record.uuid and (place := self._place(record)) in self.state.prompts.values():
            self.state.inserted = {record.uuid: place}
        queued = record.attachment
        if not queued or queued.type != "queued_command" or not self._enter(record):
            return
        text = joined(queued.prompt)
        self._notification(text)
        if queued.command_mode == "prompt" and not record.is_sidechain:
            typed = _by_person(queued.origin) and not queued.is_meta
            self._prompt(without_client_text(text), by_person=typed)

    def _title(self, record: Record) -> None:
        state = self.state
        generated = record.ai_title or text_of(record.summary)
        title = (record.custom_title or ("" if state.named else generated)).strip()
        if not title or short_hash(title) == state.title:
            return
        state.named = bool(record.custom_title)
        if not state.turn:
            state.early_title = self.offset
            return
        self._enter(record)
        state.title, state.early_title = short_hash(title), None
        # The client names a session after its plan in the form fix-late-invoices.
        words = title.replace("-", " ").capitalize() if _SLUG.fullmatch(title) else title
        self.signal("title", f"title:{state.title}", words)

    def _compaction(self, record: Record) -> None:
        before = self.state.ts
        if not self._enter(record):
            return
        self.state.compacted = iso(before) if before else ""
        identity = self._identity(record)
        # A fork copies only what follows the boundary, so totals start again here.
        self.begin_span(identity)
        self.signal("compaction", f"compaction:{identity}")


def _by_person(origin: Origin | None) -> bool:
    return origin is None or origin.kind == "human"


def _branch(record: Record, otherwise: str) -> str:
    if record.git_branch is None:
        return otherwise
    return "" if record.git_branch == "HEAD" else record.git_branch
