"""Whether a record from the server is one that this store, and all that read it, can hold."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from trajectories.model import Alternative, Issue, Json, Participant, Rank, Status
from trajectories.patterns import regex
from trajectories.store.record import Record, decode, encode
from trajectories.story.record_format import TRAJECTORY_ID
from trajectories.story.sharing import map_texts
from trajectories.text import printable

#: The start of the keys of each kind that is synced. An event's key may start otherwise.
_KEYS = {
    "trajectory": "traj_",
    "tombstone": "tombstone:",
    "message": "message:",
    "lesson": "les_",
    "connection": "connection:",
}
_NOT_EVENT_KEYS = (*_KEYS.values(), "binding:", "place:", "given:")
_IDS = regex(r'[^"\\\x00-\x1f\x7f-\x9f]*')
_LONGEST_IDS = 100_000
_LARGEST = 8 << 20
#: The start of the year 9999, so that no time zone takes a date out of range.
_LAST_TIME = 253_370_764_800_000
#: A clock may lead by this much for each record before it. With one fixed limit, a record just
#: under it would lift every machine's clock, and so all later records, over it.
_CLOCK_LEAD, _HEAD_START = 2**20, 2**12

Time = Annotated[int, Meta(ge=0, le=_LAST_TIME)]
Count = Annotated[int, Meta(ge=0, le=2**53)]


class _Event(Struct, forbid_unknown_fields=True):
    type: str = ""
    content: str = ""
    source: str = ""
    agent: str = ""
    chapter: str = ""
    kind: str = ""
    outcome: str = ""
    significance: str = ""
    signature: str = ""
    files: list[str] = []
    tags: list[str] = []
    raw: Json = {}


class _Agent(Participant):
    joined_at: Time
    left_at: Time | None = None


class _Todo(Struct):
    text: str
    status: str = ""


_STEP: Json = {
    **dict.fromkeys(("changed", "created", "deleted", "restored", "commits", "folders"), list[str]),
    **dict.fromkeys(("added", "removed", "durationMs"), Count),
    **dict.fromkeys(("summary", "error", "fingerprint"), str),
    "todos": list[_Todo],
    "todo": dict[str, Any],
}
_DERIVED: Json = {
    **dict.fromkeys(("readFrom", "rejected", "overturnedBy", "correction", "corrected"), str),
    "correctedAt": Time,
}
#: What readers rely on in `raw`, by the event's type.
_RAW: dict[str, Json] = {
    "chapter": {"id": str, "titleSource": str, "endedAt": Time | None},
    "commit": {"sha": str, "replaces": str, "branch": str, "linkedBy": str, "share": float},
    "pull_request": {"url": str, "title": str, "body": str, "number": Count},
    "decision": {
        **dict.fromkeys(("question", "chosen", "reasoning", "key", "supersedes", "derived"), str),
        "alternatives": list[str | Alternative],
        **_DERIVED,
    },
    "dead_end": _DERIVED,
    "hidden": _DERIVED,
    "usage": {"model": str}
    | dict.fromkeys(("input", "output", "cache_read", "cache_write"), Count),
    "prompt": {"question": str},
    "revert": {"edits": list[str]},
    "fix": {"steps": list[str], "command": str, "error": str, "fingerprint": str},
    "tool_call": _STEP,
    "error": _STEP,
}
_AMENDED = {name: kind for kinds in _RAW.values() for name, kind in kinds.items()}
#: By a fact's name, or the part of that before a colon.
_FACTS: Json = {
    "started_at": Time,
    "completed_at": Time | None,
    "status": Status,
    "named": bool,
    "lapsed": bool,
    "description": str,
    "merged_into": str,
    "title": str,
    "tag": Literal[True] | None,
    "link": Issue | None,
    "extra:agents": list[_Agent] | None,
    "extra:project": str | None,
    "extra:trail": Json | None,
}

_event = msgspec.json.Decoder(_Event).decode
_table = msgspec.json.Decoder(Json).decode
_names = msgspec.json.Decoder(list[str]).decode
_excerpt = msgspec.json.Decoder(dict[str, str]).decode


def is_well_addressed(record: Record) -> bool:
    """`forget` reads `parents` as JSON, and PostgreSQL cannot store a NUL."""
    start = _KEYS.get(record.kind)
    if record.kind == "event":
        keyed = not record.key.startswith(_NOT_EVENT_KEYS)
    else:
        keyed = start is not None and record.key.startswith(start)
    ids = f"{record.id}{record.key}{record.trajectory}{record.session}{record.parents}"
    return keyed and len(ids) < _LONGEST_IDS and _IDS.fullmatch(ids + record.origin) is not None


def _check_body(record: Record) -> None:
    if record.kind == "event":
        event = _event(record.body)
        kinds = _RAW.get(event.type, {}) if event.type else _AMENDED
        for name in kinds.keys() & event.raw.keys():
            msgspec.convert(event.raw[name], kinds[name])
    elif record.kind == "trajectory":
        for name, value in _table(record.body).items():
            msgspec.convert(value, _FACTS.get(name) or _FACTS.get(name.partition(":")[0], Any))
    else:
        # The kind's projection reads the rest, and refuses what it cannot.
        (_names if record.kind == "tombstone" else _table)(record.body)
    if record.excerpt is not None:
        _excerpt(record.excerpt)


def _printable(text: str) -> str:
    plain = text.isascii() and not any(escape in text for escape in ("\\u", "\\r", "\\b", "\\f"))
    return text if plain else encode(map_texts(decode(text), printable))


def accept(record: Record) -> bool:
    """Whether it can be stored. Any text in it that could drive a terminal is taken out."""
    if not (
        is_well_addressed(record)
        and record.origin
        and record.audience in ("story", "detail")
        and Rank.FOREIGN < record.rank <= Rank.STATED
        and 0 <= record.ts <= _LAST_TIME
        and 0 < record.clock <= (record.seq + _HEAD_START) * _CLOCK_LEAD
        and len(record.body) + len(record.excerpt or "") <= _LARGEST
        and (record.kind != "trajectory" or TRAJECTORY_ID.fullmatch(record.key))
    ):
        return False
    try:
        _check_body(record)
        record.body = _printable(record.body)
        record.excerpt = record.excerpt and _printable(record.excerpt)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return False
    return True
