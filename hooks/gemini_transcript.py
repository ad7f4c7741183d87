"""Gemini CLI's session files: one JSON document, or lines that repeat a message as it grows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import msgspec
from msgspec import Struct, field

from trajectories.model import short_hash
from trajectories.parse.coerce import as_input, items, text_of
from trajectories.sightings import Cursor, Prompt, Reply, Sighting, Signal, Skipped, Thinking
from trajectories.times import from_stamp

from . import gemini_tools as tools
from . import lines
from .payloads import subagent_name
from .transcript import Reader, State, is_unique, text_key

_FINISHED = ("success", "error", "cancelled")
_NOT_TYPED = ("<session_context>", "This is the Gemini CLI.", "I ran the following shell command")
_AUTO_CONTINUE = ("Please continue.", "System: Please continue.")
_RECENT = 128


class Display(Struct, rename="camel", gc=False):
    """What the user was shown of a result. The whole files in it are skipped."""

    is_new_file: Any = None


Shown = Display | str | list[msgspec.Raw] | None


class _ToolCall(Struct, rename="camel", gc=False):
    id: str = ""
    name: str = ""
    args: Any = None
    status: str = ""
    result: Any = None
    result_display: Shown = None

    def __post_init__(self) -> None:
        self.status = self.status.strip().lower()


class _Thought(Struct, gc=False):
    subject: str = ""
    description: str = ""


class _Tokens(Struct, gc=False):
    input: int | None = 0
    output: int | None = 0
    cached: int | None = 0
    thoughts: int | None = 0
    tool: int | None = 0


class Record(Struct, rename="camel", gc=False):
    """A header, a message, a change to the header, or the older document that holds them all."""

    session_id: str = ""
    start_time: Any = None
    kind: str | None = None
    summary: str | None = None
    messages: list[msgspec.Raw] | None = None
    id: str = ""
    type: str = ""
    timestamp: Any = None
    content: Any = None
    model: str | None = None
    thoughts: list[_Thought] | None = None
    tokens: _Tokens | None = None
    tool_calls: list[_ToolCall] | None = None
    change: Record | None = field(default=None, name="$set")
    rewind: str | None = field(default=None, name="$rewindTo")

    def __post_init__(self) -> None:
        self.type = self.type.strip().lower()

    @property
    def is_response(self) -> bool:
        """False for the copies made when history is rewritten, whose content is a list of parts."""
        return self.type == "gemini" and (bool(self.model) or not isinstance(self.content, list))

    def call_id(self, index: int) -> str:
        id = (self.tool_calls or [])[index].id
        # Only an id with the time or a hash in it is known to be unique beyond its session.
        return id if len(id) > 24 and is_unique(id) else f"call:{short_hash(self.id, str(index))}"


RECORD = msgspec.json.Decoder(Record, strict=False)


def typed_text(text: str) -> str:
    """What a person typed, without the files and the hooks' words that the client adds."""
    text = tools.without_hook_context(text).partition("\n--- Content from referenced files")[0]
    return "" if text.startswith(_NOT_TYPED) or text in _AUTO_CONTINUE else text.strip()


def prompt_key(response: str, session: str, text: str) -> str:
    """A hook knows no id for a prompt, so both it and the file go by the response before it."""
    return text_key("prompt", response or session, text)


def last_response(path: Path, ts: int) -> Record | None:
    """The model's latest message at a given time. Raises `OSError`."""
    for line in lines.backwards(path):
        record = lines.try_decode(RECORD, line)
        if record and record.is_response and from_stamp(record.timestamp) <= ts:
            return record
    return None


def _project_root(path: Path) -> str:
    """The folder that the session was started in, where the client has noted it."""
    for folder in path.parents[1:3]:
        with suppress(OSError, ValueError):
            return (folder / ".project_root").read_text(encoding="utf-8").strip()
    return ""


class _State(State, kw_only=True, omit_defaults=True):
    #: The id of the model's latest message.
    response: str = ""
    #: The latest keys reported, since each line repeats the whole message.
    reported: list[str] = []


class GeminiReader(Reader[_State]):
    client = tools.CLIENT
    state_type = _State
    _summary = ""

    def follow(self, cursor: Cursor) -> Iterator[Sighting | Skipped]:
        if self.path.suffix.lower() != ".json":
            yield from super().follow(cursor)
        elif self.path.exists() and (size := self.path.stat().st_size) != cursor.offset:
            # The older document is rewritten whole, so it has to be read whole.
            yield from self.whole()
            cursor.offset = size

    def read_file(self, file: IO[bytes], growing: bool) -> Iterator[Sighting | Skipped]:
        if self.path.suffix.lower() != ".json":
            yield from super().read_file(file, growing)
            return
        document = file.read(lines.LINE_LIMIT + 1)
        messages, cause = [], lines.TOO_LONG if len(document) > lines.LINE_LIMIT else ""
        try:
            if not cause:
                header = lines.decode(RECORD, document)
                messages, header.messages = header.messages or [], None
                self._header(header)
        except (ValueError, RecursionError) as error:
            cause = lines.cause_of(error)
        if cause:
            yield Skipped(str(self.path), None, cause)
        for number, message in enumerate(messages, 1):
            try:
                self._message(lines.decode(RECORD, message))
            except (ValueError, RecursionError) as error:
                yield Skipped(str(self.path), None, f"message {number}: {lines.cause_of(error)}")
        self.flush()
        yield from self.out

    def take(self, line: bytes) -> None:
        if line.startswith(b'{"$patch"'):
            return
        record = lines.decode(RECORD, line)
        if record.id:
            self._message(record)
        elif record.rewind:
            self.clock(None)
            self.rewind(record.rewind, f"rewind:{record.rewind}")
        else:
            self._header(record.change or record)

    def _header(self, record: Record) -> None:
        state = self.state
        if record.session_id and not state.session:
            state.session, state.cwd = record.session_id, _project_root(self.path)
            state.ts = from_stamp(record.start_time)
            if record.kind == "subagent":
                state.session, state.subagent = self.path.parent.name, record.session_id
                state.agent = subagent_name(self.client, None)
        # A checkpoint repeats every message that the file already has.
        latest = state.ts if state.reported else 0
        for raw in record.messages or []:
            message = lines.decode(RECORD, raw)
            if from_stamp(message.timestamp) > latest:
                self._message(message)
        if record.summary and not state.subagent:
            self._summary = record.summary
            self._title()

    def _title(self) -> None:
        """A header's summary waits for the first prompt, before which there is nothing to name."""
        if self._summary and self.state.span:
            self._once(Signal, text_key("title", "", self._summary), self._summary, what="title")
            self._summary = ""

    def _is_new(self, key: str) -> bool:
        reported = self.state.reported
        if key in reported:
            return False
        reported.append(key)
        del reported[:-_RECENT]
        return True

    def _once(self, kind: Any, key: str, text: str, **fields: str) -> None:
        if (text or kind is Signal) and self._is_new(key):
            self.out.append(kind(key=key, text=text, **fields, **self.here()))

    def _message(self, record: Record) -> None:
        state = self.state
        self.clock(record.timestamp)
        if not is_unique(record.id):
            record.id = f"{record.id}:{state.ts}"
        text = text_of(record.content)
        if record.is_response:
            self._response(record, text.strip())
        elif record.type == "error":
            self._once(Signal, f"api_error:{record.id}", text, what="api_error")
        elif record.type == "info" and text.startswith("Request cancelled"):
            self._once(Signal, f"interrupt:{record.id}", "", what="interrupt")
        elif record.type == "user" and text.lstrip().startswith("<state_snapshot>"):
            self._once(Signal, f"compaction:{record.id}", "", what="compaction")
        elif record.type == "user" and not state.subagent and (typed := typed_text(text)):
            self.begin_span(record.id)
            key = prompt_key(state.response, state.session, typed)
            self._once(Prompt, key, typed)
            self.note_prompt(key, record.id)
            self._title()

    def _response(self, record: Record, text: str) -> None:
        self.state.response = record.id
        thoughts = (f"{each.subject}: {each.description}" for each in record.thoughts or [])
        thinking = "\n".join(thought.strip(": \n") for thought in thoughts)
        self._once(Thinking, f"thinking:{record.id}", thinking.strip())
        self._once(Reply, f"reply:{record.id}", text)
        if tokens := record.tokens:
            read, output, cached, thought, tool = (n or 0 for n in msgspec.structs.astuple(tokens))
            counts = (max(read - cached, 0) + tool, output + thought, cached, 0)
            self.count(record.id, record.model or "", counts)
        for index, made in enumerate(record.tool_calls or []):
            id = record.call_id(index)
            call = self.pending(*tools.translate(made.name, made.args), record.model or "")
            # Time alone orders events, and these all have that of their message.
            call.key, call.ts = id, call.ts + 1 + index
            if made.status not in _FINISHED:
                if self._is_new(f"pending:{id}"):
                    self.open_call(id, call)
            elif self._is_new(id):
                self.state.open.pop(id, None)
                self.hide_call(call)
                tools.set_outcome(call, made.status, _output(made), made.result_display)
                self.out.append(call)


def _output(call: _ToolCall) -> str:
    for part in items(call.result):
        if answer := as_input(as_input(part).get("functionResponse")):
            response = as_input(answer.get("response"))
            return text_of(response.get("output") or response.get("error"))
    return text_of(call.result)
