"""agent-relay's messages, from the SQLite of 1.x and the JSON Lines of 2.x."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Struct

from trajectories import external_database
from trajectories.errors import BadInput
from trajectories.ingest.relay_files import relay_files
from trajectories.model import Event, Json, event_id
from trajectories.plugins import Item, Selection, Site
from trajectories.sightings import Skipped
from trajectories.times import from_stamp

from .json_files import head_text
from .selection import any_wanted, in_period

#: The longest gap between two deliveries of one broadcast. 1.0 does not mark them.
_MARKED_GAP_MS, _UNMARKED_GAP_MS = 2000, 100
_DAILY_FILE = re.compile(r"[\d-]{10}\.jsonl")
_LINES_TO_RECOGNISE = 20
_DATA_LIMIT = 2000


class _Delivery(Struct):
    id: Annotated[str, msgspec.Meta(min_length=1)]
    ts: Any
    sender: str = msgspec.field(name="from")
    to: str
    body: str
    kind: str = "message"
    topic: str | None = None
    thread: str | None = None
    data: Any = None
    is_urgent: bool | None = None
    is_broadcast: bool | None = None


def _delivery(fields: object, path: Path, line: int | None) -> _Delivery | Skipped:
    try:
        delivery = msgspec.convert(fields, _Delivery, strict=False)
    except msgspec.ValidationError as error:
        return Skipped(str(path), line, f"Not a message: {error}.")
    delivery.ts = from_stamp(delivery.ts)
    return delivery if delivery.ts else Skipped(str(path), line, "Its `ts` is not a time.")


def _from_database(path: Path, since: int) -> Iterator[_Delivery | Skipped]:
    with external_database.opened(path) as database:
        if "recipient" not in database.columns("messages"):
            raise BadInput("It has no relay messages. A copy needs its -wal file beside it.")
        # Its columns differ from one version to the next.
        sql = 'SELECT *, sender AS "from", recipient AS "to" FROM messages WHERE ts >= ?'
        for row in database.rows(sql, since):
            try:
                row["data"] = msgspec.json.decode(row.get("data", "null"))
            except (ValueError, TypeError):
                row["data"] = str(row["data"])
            found = _delivery(row, path, None)
            if isinstance(found, Skipped):
                found.cause = f"Row {row.get('id')}: {found.cause}"
            yield found


def _from_lines(path: Path) -> Iterator[_Delivery | Skipped]:
    deliveries: dict[str, _Delivery] = {}
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
        for number, line in enumerate(lines, 1):
            try:
                record = json.loads(line.encode()) if line.strip() else {}
                kind = record.get("type")
            except UnicodeError:
                yield Skipped(str(path), number, "It is not UTF-8. Save it as UTF-8.")
                continue
            except (ValueError, AttributeError, RecursionError):
                yield Skipped(str(path), number, "It is not a JSON object.")
                continue
            if kind == "delete":
                deliveries.pop(str(record.get("id")), None)
            elif kind == "message":
                found = _delivery(record.get("message"), path, number)
                if isinstance(found, Skipped):
                    yield found
                else:
                    deliveries[found.id] = found
            elif record and kind != "status":
                yield Skipped(str(path), number, "Its `type` is not message, status or delete.")
    yield from deliveries.values()


def _messages(deliveries: Iterable[_Delivery]) -> list[list[_Delivery]]:
    """The deliveries of each message: a broadcast is stored once for every recipient."""
    messages: list[list[_Delivery]] = []
    latest: dict[tuple[str, str, str], list[_Delivery]] = {}
    for each in sorted(deliveries, key=lambda each: each.ts):
        same = latest.get(key := (each.sender, each.kind, each.body), [])
        gap = _MARKED_GAP_MS if each.is_broadcast else _UNMARKED_GAP_MS
        joins = same and each.ts - same[-1].ts <= gap and all(o.to != each.to for o in same)
        if each.is_broadcast is False or each.to.startswith("#"):
            messages.append([each])
        elif joins:
            same.append(each)
        else:
            latest[key] = [each]
            messages.append(latest[key])
    return messages


def _event(deliveries: list[_Delivery]) -> Event:
    """As its sender saw it."""
    first = deliveries[0]
    channel = first.to if first.to.startswith("#") else ""
    to_all = not channel and (first.is_broadcast or len(deliveries) > 1)
    raw: Json = {
        "from": first.sender,
        "to": "*" if to_all else first.to,
        "recipients": [each.to for each in deliveries] if to_all else None,
        "channel": channel,
        "topic": first.topic,
        "thread": first.thread,
        "kind": None if first.kind == "message" else first.kind,
        "data": first.data if not channel and len(str(first.data)) <= _DATA_LIMIT else None,
    }
    return Event(
        id=event_id("relay", first.id),
        ts=first.ts,
        type="message_sent",
        content=first.body if first.body.strip() else f"({first.kind} with no text)",
        source="relay",
        agent=first.sender,
        significance="high" if first.is_urgent else "medium",
        raw={name: value for name, value in raw.items() if value},
    )


def _selected(message: list[_Delivery], selection: Selection) -> bool:
    first = message[0]
    topics = (first.topic or "", first.thread or "", first.to if first.to[:1] == "#" else "")
    return (
        first.sender != "__system__"
        and in_period(selection, first.ts)
        and any_wanted(selection.agents, first.sender, *(each.to for each in message))
        and any_wanted(selection.topics, *topics)
    )


class Relay:
    def discover(self, site: Site) -> list[str]:
        return [str(path) for path in relay_files([site.root, site.main], site.env)]

    def recognises(self, path: Path, head: bytes) -> bool:
        if external_database.is_database(head):
            return external_database.has_column(path, "messages", "recipient")
        for line in head_text(head).splitlines()[:_LINES_TO_RECOGNISE]:
            with suppress(ValueError, TypeError, LookupError, RecursionError):
                if {"from", "to", "body"}.issubset(json.loads(line)["message"]):
                    return True
        # A day's file can hold nothing but receipts.
        return path.parent.name == "messages" and bool(_DAILY_FILE.fullmatch(path.name))

    def read(self, location: str, site: Site, selection: Selection) -> Iterator[Item]:
        path = Path(location)
        with path.open("rb") as file:
            is_database = external_database.is_database(file.read(16))
        # From a little earlier, so that the rest of a broadcast is not taken for another message.
        since = (selection.since or 0) - 10 * _MARKED_GAP_MS
        deliveries = []
        for found in _from_database(path, since) if is_database else _from_lines(path):
            if isinstance(found, Skipped):
                yield found
            else:
                deliveries.append(found)
        yield from (_event(each) for each in _messages(deliveries) if _selected(each, selection))


source = Relay()
