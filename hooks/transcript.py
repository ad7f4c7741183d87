"""What reading a transcript involves for every agent: the cursor, open calls and token totals."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from itertools import dropwhile
from operator import add, sub
from pathlib import Path
from typing import IO, Any, ClassVar, Generic, Literal, TypeVar

import msgspec
from msgspec import Struct

from trajectories.model import Json, Tokens, short_hash
from trajectories.patterns import regex
from trajectories.sightings import Call, Cursor, Rewind, Sighting, Signal, Skipped, Usage
from trajectories.times import from_stamp

from . import lines

Status = Literal["ok", "failed", "refused", "interrupted", "pending"]
Counts = tuple[int, int, int, int]

#: A list of all the words of a huge text would take many times its memory.
_PIECE = 1 << 16
_OPEN_CALLS = 200
_RECENT_MESSAGES = 32
# What scrubbers leave in place of an id, and what some gateways number afresh in every response.
_REUSED_ID = regex(r"(?i)|.*redacted.*|(call_?|functions\.[\w-]+:)?\d{1,4}")
# A tool's name or a word, and a count: `Bash:0`, `functions_Read_2`, `tool-1`.
_NUMBERED_CALL = regex(r"[\w.-]+:\d{1,4}|(?!toolu_|exec-)[A-Za-z_.-]+[_-]\d{1,4}")
_RECENT_PROMPTS = 30
_TIMESTAMP = re.compile(rb'"(?:timestamp|startTime)": ?"([^"]+)"')


@lru_cache(maxsize=64)
def is_unique(id: str) -> bool:
    return _REUSED_ID.fullmatch(id) is None


@lru_cache(maxsize=64)
def is_unique_call(id: str) -> bool:
    return is_unique(id) and not _NUMBERED_CALL.fullmatch(id)


def text_key(kind: str, turn: str, text: str) -> str:
    """The same words in one turn are one thing, however a hook or a transcript spaces them."""
    pieces = (text[start : start + _PIECE].split() for start in range(0, len(text), _PIECE))
    return f"{kind}:{short_hash(turn, ''.join(map(''.join, pieces)))}"


def call_key(id: str, turn: str, repeat: int = 0) -> str:
    return id if is_unique_call(id) else f"call:{short_hash(turn, id, str(repeat))}"


def _first_time(path: Path) -> int:
    """When a transcript begins."""
    with lines.open_bytes(path) as file:
        stamps = _TIMESTAMP.findall(file.read(1 << 16))
    times = (from_stamp(stamp.decode(errors="replace")) for stamp in stamps)
    return next(filter(None, times), 0) or path.stat().st_mtime_ns // 1_000_000


class OpenCall(Struct, array_like=True):
    """Where to find a call that waits for its result."""

    id: str
    offset: int
    index: int
    ts: int


class State(Struct, kw_only=True, omit_defaults=True):
    """What one read leaves for the next: names, ids and numbers, never recorded text."""

    line: int = 0
    fingerprint: int = 0
    ts: int = 0
    session: str = ""
    cwd: str = ""
    branch: str = ""
    agent: str = ""
    subagent: str = ""
    turn: str = ""
    #: Names the stretch of work whose tokens are being added up.
    span: str = ""
    open: dict[str, OpenCall] = {}
    #: How often this turn has used each id that is not unique.
    repeats: dict[str, int] = {}
    totals: dict[str, Counts] = {}
    #: The tokens already counted for the latest messages.
    counted: dict[str, Counts] = {}
    #: The keys of the latest prompts, each with the client's name for its place.
    prompts: dict[str, str] = {}


S = TypeVar("S", bound=State)


class Reader(ABC, Generic[S]):
    """One read of one file. A subclass turns each line into sightings, which it adds to `out`."""

    client: ClassVar[str]
    state_type: type[S]

    def __init__(self, path: Path) -> None:
        self.path = path
        self.state = self.state_type(agent=self.client)
        self.offset = 0
        self.out: list[Sighting] = []
        self._calls: dict[str, Call] = {}
        self._usage: dict[str, Usage] = {}

    @abstractmethod
    def take(self, line: bytes) -> None:
        """Raises `ValueError` for a line that cannot be understood."""

    def call_in(self, line: bytes, index: int) -> Call:
        """A call as an earlier read found it in this line. Its key and time are set afterwards."""
        raise NotImplementedError

    def follow(self, cursor: Cursor) -> Iterator[Sighting | Skipped]:
        """The lines added since `cursor`. It moves at the end, so a read cut short is repeated."""
        try:
            with lines.open_bytes(self.path) as file:
                self._resume(file, cursor)
                yield from self.read_file(file, growing=True)
                self.state.fingerprint = lines.fingerprint(file, self.offset)
        except FileNotFoundError:
            return
        except OSError as error:
            yield self._unreadable(error)
            return
        cursor.offset, cursor.state = self.offset, msgspec.to_builtins(self.state)

    def whole(self) -> Iterator[Sighting | Skipped]:
        try:
            with lines.open_bytes(self.path) as file:
                yield from self.read_file(file, growing=False)
        except OSError as error:
            yield from self._rest()
            yield self._unreadable(error)

    def _unreadable(self, error: OSError) -> Skipped:
        return Skipped(str(self.path), None, error.strerror or str(error))

    def _resume(self, file: IO[bytes], cursor: Cursor) -> None:
        if cursor.offset:
            saved = msgspec.convert(cursor.state, self.state_type)
            if saved.fingerprint == lines.fingerprint(file, cursor.offset):
                self.state, self.offset = saved, cursor.offset
        file.seek(self.offset)

    def read_file(self, file: IO[bytes], growing: bool) -> Iterator[Sighting | Skipped]:
        state, out = self.state, self.out
        for line, size, ended in lines.lines(file):
            if growing and not ended:
                break
            if not self.offset and line and (problem := lines.encoding_problem(line)):
                yield Skipped(str(self.path), None, problem)
                return
            state.line += 1
            cause = ""
            try:
                if line is None:
                    cause = lines.TOO_LONG
                elif size > 64 or line.strip(b" \t\r\n\0\xef\xbb\xbf"):
                    self.take(line)
            except (ValueError, RecursionError) as error:
                cause = lines.cause_of(error)
            self.offset += size
            if out:
                yield from out
                out.clear()
            if cause:
                yield Skipped(str(self.path), state.line, cause)
        yield from self._rest()

    def _rest(self) -> list[Sighting]:
        self.flush()
        return self.out

    def clock(self, stamp: object) -> None:
        """A record with no time happened when the one before it did."""
        self.state.ts = from_stamp(stamp) or self.state.ts or _first_time(self.path)

    def here(self) -> dict[str, Any]:
        """The fields that every sighting has, except its key."""
        state = self.state
        return {
            "ts": state.ts,
            "session": state.session or self.path.stem,
            "agent": state.agent,
            "source": "transcript",
            "cwd": state.cwd,
            "branch": state.branch,
            "subagent": state.subagent,
        }

    def signal(self, what: Any, key: str, text: str = "") -> None:
        self.out.append(Signal(key=key, what=what, text=text, **self.here()))

    def note_prompt(self, key: str, place: str) -> None:
        prompts = self.state.prompts
        prompts.setdefault(key, place)
        if len(prompts) > _RECENT_PROMPTS:
            del prompts[next(iter(prompts))]

    def rewind(self, place: str, key: str) -> None:
        """The prompt at `place` and those after it are taken back."""
        prompts = self.state.prompts
        undone = list(dropwhile(lambda each: prompts[each] != place, prompts))
        self.state.prompts = {each: at for each, at in prompts.items() if each not in undone}
        self.out.append(Rewind(key=key, prompts=undone, **self.here()))

    def pending(self, tool: str, input: Json, model: str = "") -> Call:
        return Call(key="", tool=tool, input=input, status="pending", model=model, **self.here())

    def open_call(self, id: str, call: Call, index: int = 0) -> None:
        state = self.state
        call.key = id
        if not is_unique_call(id):
            repeat = state.repeats[id] = state.repeats.get(id, -1) + 1
            call.key = call_key(id, state.turn, repeat)
        state.open[call.key] = OpenCall(id, self.offset, index, call.ts)
        self._calls[call.key] = call
        if len(state.open) > _OPEN_CALLS:
            del state.open[next(iter(state.open))]

    def hide_call(self, call: Call) -> None:
        """Do not report it as pending."""
        self._calls.pop(call.key, None)

    def _open_key(self, id: str) -> str | None:
        waiting = self.state.open
        return id if id in waiting else next((k for k, c in waiting.items() if c.id == id), None)

    def waiting_call(self, id: str) -> OpenCall | None:
        return self.state.open.get(self._open_key(id) or "")

    def close_call(self, id: str, *, finished: bool = True) -> Call | None:
        """The call that a result with this id belongs to, for the caller to complete and report."""
        waiting, key = self.state.open, self._open_key(id)
        if key is None:
            return None
        place = waiting.pop(key) if finished else waiting[key]
        call = self._calls.pop(key, None)
        if call is None:
            call = self.call_in(lines.line_at(self.path, place.offset), place.index)
            call.key, call.ts = key, place.ts
        return call

    def count(self, message: str, model: str, counts: Counts) -> None:
        """Add a response's tokens. Its records repeat them, and the output count may grow."""
        state = self.state
        before = state.counted.get(message, (0, 0, 0, 0))
        if counts == before:
            return
        key = f"usage:{short_hash(state.span, state.subagent, model)}"
        old = state.totals.get(key, (0, 0, 0, 0))
        a, b, c, d = map(max, counts, before)
        most = (a, b, c, d)
        a, b, c, d = map(add, old, map(sub, most, before))
        state.totals[key] = (a, b, c, d)
        if message:
            state.counted[message] = most
            if len(state.counted) > _RECENT_MESSAGES:
                del state.counted[next(iter(state.counted))]
        tokens = Tokens(*state.totals[key])
        self._usage[key] = Usage(key=key, model=model, tokens=tokens, **self.here())

    def flush(self) -> None:
        """Report the calls that have no result yet, and the totals so far."""
        self.out += self._calls.values()
        self.out += self._usage.values()
        self._calls.clear()
        self._usage.clear()

    def begin_turn(self, turn: str) -> None:
        state = self.state
        if turn != state.turn:
            state.turn, state.repeats = turn, {}
            # A result must not be taken for that of an earlier turn's call with the same id.
            state.open = {key: call for key, call in state.open.items() if key == call.id}

    def begin_span(self, span: str) -> None:
        if span != self.state.span:
            self.flush()
            self.state.span, self.state.totals = span, {}


class Transcribed:
    """The part of an agent plug-in that reads transcripts."""

    reader: ClassVar[type[Reader[Any]]]

    def follow(self, transcript: Path, cursor: Cursor) -> Iterator[Sighting | Skipped]:
        return self.reader(transcript).follow(cursor)

    def replay(self, transcript: Path) -> Iterator[Sighting | Skipped]:
        """All of a finished transcript, whose last line needs no line feed."""
        return self.reader(transcript).whole()
