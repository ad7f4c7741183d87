"""The unit of the log."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from trajectories.model import Rank, short_hash

if TYPE_CHECKING:
    from trajectories.store.log import Store

#: private stays on this machine, detail is shared only by a setting, story by default.
Audience = Literal["private", "detail", "story"]

_encode = msgspec.json.Encoder().encode
decode: Callable[[str], Any] = msgspec.json.Decoder().decode


def encode(value: object) -> str:
    return _encode(value).decode()


class Record(msgspec.Struct, array_like=True):
    """Immutable, and the same on every machine except for `seq`. Fields are the table's columns."""

    id: str
    kind: str
    #: What it is about. Unique across kinds.
    key: str
    ts: int
    audience: Audience
    rank: int
    trajectory: str
    session: str
    #: The ids of events whose text it repeats, separated by spaces.
    parents: str
    body: str
    excerpt: str | None = None
    #: Set when it is first appended anywhere: which store wrote it, and that store's Lamport clock.
    origin: str = ""
    clock: int = 0
    #: Its place in this store's log.
    seq: int = 0

    @property
    def order(self) -> tuple[int, int, str]:
        """A total order that all machines agree on, however wrong their clocks."""
        return (self.rank, self.clock, self.id)


def new_record(
    kind: str,
    key: str,
    ts: int,
    body: object,
    *,
    audience: Audience,
    rank: int = Rank.STATED,
    trajectory: str = "",
    session: str = "",
    parents: Sequence[str] = (),
    excerpt: Mapping[str, str] | None = None,
    salt: str = "",
) -> Record:
    """Its id comes from its content, so appending the same thing twice stores it once.

    `salt` makes a new record of content that an older record already has.
    """
    text = encode(body)
    return Record(
        short_hash(kind, key, str(ts), str(rank), text, salt),
        kind,
        key,
        ts,
        audience,
        int(rank),
        trajectory,
        session,
        " ".join(parents),
        text,
        encode(excerpt) if excerpt else None,
    )


#: Rewrites the derived rows for each key from all of that key's records. No records: no rows.
Refresh = Callable[["Store", Mapping[str, list[Record]]], None]


class Projection(msgspec.Struct, frozen=True):
    """Tables that derive from the log alone."""

    name: str
    #: Raise it when the tables or their meaning change, and they are rebuilt on the next open.
    version: int
    #: A module of SQLModel classes listed in `TABLES`. It is imported only to create them,
    #: because importing SQLModel takes longer than everything else that a command does.
    tables: str
    #: By record kind, in the order in which they must run.
    refresh: Mapping[str, Refresh]
