"""One lesson from all of its records, in whatever order they came."""

from __future__ import annotations

from collections.abc import Iterable

import msgspec

from trajectories.lessons.model import ENOUGH, Change, Lesson, Support
from trajectories.model import Json
from trajectories.patterns import regex
from trajectories.store import events
from trajectories.store.log import Store
from trajectories.store.record import Record
from trajectories.times import END_OF_TIME

_decode = msgspec.json.Decoder(Support | Change).decode
_CHANGEABLE = (
    *("text", "kind", "key", "scope", "agent", "source", "files"),
    *("status", "for_all", "retired_as", "replaced_by"),
)
_LABELS = ("kind", "key")
#: A fix becomes a proposal only once this many trajectories have made it.
_SEVERAL = 2
#: Release 0.1.0 logged these, which say nothing about the next failure.
_FIXED_BY_EDIT = regex(r"(?:,|` and) changing .* has fixed it\.$")


class Records:
    """A lesson's records, split into supports and changes."""

    def __init__(self, records: Iterable[Record], until: int = END_OF_TIME) -> None:
        ordered = sorted(records, key=lambda record: record.order)
        bodies = [(record, _decode(record.body)) for record in ordered if record.ts <= until]
        #: Every change, also those that were undone and those that undid them.
        self.history = [(record, body) for record, body in bodies if isinstance(body, Change)]
        undone = {change.undoes for _, change in self.history if change.undoes}
        standing = [(record, body) for record, body in bodies if body.verdict not in undone]
        self.supports = [(r, body) for r, body in standing if isinstance(body, Support)]
        self.changes = [(r, b) for r, b in standing if isinstance(b, Change) and not b.undoes]

    @property
    def wording(self) -> tuple[Record, Support] | None:
        """The earliest. One that every machine has comes first, so that they agree."""
        worded = (each for each in self.supports if each[1].text)
        return min(
            worded,
            key=lambda each: (each[0].audience == "private", each[0].ts, each[1].text),
            default=None,
        )

    @property
    def occasions(self) -> list[tuple[Record, Support]]:
        """One support for each, oldest first. An event that was moved has its latest."""
        latest = {
            (support.event or record.ts, support.source): (record, support)
            for record, support in self.supports
        }
        return sorted(latest.values(), key=lambda each: (each[0].ts, each[1].event))

    def fields(self, only: Iterable[str] | None = None) -> Json:
        """What it says after all of its changes, or after those with these ids."""
        fields: Json = {}
        if self.wording:
            first = self.wording[1]
            fields = {name: getattr(first, name) for name in _CHANGEABLE if hasattr(first, name)}
            fields["for_all"] = any(support.for_all for _, support in self.supports) or None
        for record, change in self.changes:
            if only is None or record.id in only:
                fields |= {
                    name: value for name, value in change.fields.items() if name in _CHANGEABLE
                }
        return fields

    def versions(self) -> list[str]:
        """What concurrent changes made of it, if they differ."""
        seen = {id for _, change in self.changes for id in change.saw}
        heads = [
            [record.id, *change.saw] for record, change in self.changes if record.id not in seen
        ]
        versions = set()
        for fields in map(self.fields, heads if len(heads) > 1 else ()):
            about = (fields.get("retired_as") or fields.get("status"), *map(fields.get, _LABELS))
            versions.add(f"{fields.get('text', '')} ({', '.join(filter(None, about))})")
        return sorted(versions) if len(versions) > 1 else []


def records_of(store: Store, id: str, until: int = END_OF_TIME) -> Records:
    return Records(store.records([id])[id], until)


def _support(store: Store, occasions: list[tuple[Record, Support]]) -> int:
    """Fixes back each other only where the failure was the same."""
    groups: dict[str, set[str]] = {"": set()}
    for _, support in occasions:
        if support.counts and support.trajectory:
            failure = support.fingerprint if support.source == "fix" else ""
            groups.setdefault(failure, set()).add(events.surviving(store, support.trajectory))
    return max(len(group | groups[""]) for group in groups.values())


def build_lesson(store: Store, id: str, records: Records) -> Lesson | None:
    """None while no record gives it a text."""
    fields = records.fields()
    if not fields.get("text"):
        return None
    occasions = records.occasions
    support = _support(store, occasions)
    is_unjudged_fix = not records.changes and fields["source"] == "fix"
    if is_unjudged_fix and (support < _SEVERAL or _FIXED_BY_EDIT.search(fields["text"])):
        return None
    accepted = [
        record.ts for record, change in records.changes if change.fields.get("status") == "active"
    ]
    supported = [record.ts for record, _ in occasions]
    fields.setdefault("status", "active" if support >= ENOUGH else "proposed")
    fields.setdefault("scope", "agent" if fields.get("agent") else "project")
    return Lesson(
        id=id,
        **fields,
        origin=records.wording[1].event if records.wording else "",
        created_at=min(supported + [record.ts for record, _ in records.changes]),
        last_at=max(supported + accepted, default=0),
        accepted_at=min(accepted, default=None),
        support=support,
        versions=records.versions(),
    )
