"""Which records go to the server, and in what form."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from trajectories.model import short_hash
from trajectories.project import Project
from trajectories.store import events, trajectories
from trajectories.store.derived import changed_since
from trajectories.store.log import Store
from trajectories.store.record import Record, decode, encode
from trajectories.story import derived, stories
from trajectories.story.sharing import Sharing, is_chosen
from trajectories.story.withholding import notices, withhold_from_body
from trajectories.sync import queries
from trajectories.sync.checking import is_well_addressed
from trajectories.text import some

#: With a trajectory's id appended, the `local` key for hashes of the notices that were given.
_TOLD = "left-out:"


def _file_lists(body: Any) -> Iterator[dict[str, Any]]:
    """The tables in a body that have `files`: a list of paths, or a table by path."""
    if isinstance(body, dict):
        if isinstance(body.get("files"), list | dict):
            yield body
        for each in body.values():
            yield from _file_lists(each)


def _shared_family(store: Store, trajectory: str) -> list[str]:
    """It and those merged into it, if they are shared. Once sent, they always are."""
    members = trajectories.with_merged(store, trajectory)
    chosen = any(is_chosen(each) for each in members.values() if each)
    return list(members) if chosen or queries.on_server(store, list(members)) else []


def share_derived(project: Project, pushed: int) -> None:
    """Log what has been read from the prose of shared trajectories since the last push."""
    store = project.store
    derived.step(project, derived.PATIENCE_SECONDS)
    for id in {events.surviving(store, each) for each in changed_since(store, pushed)}:
        if _shared_family(store, id):
            stories.share(project, id)


class Outbox:
    """Lasts for one push."""

    def __init__(self, project: Project, detail: str) -> None:
        self._project, self._store = project, project.store
        self._full = detail == "full"
        self._audiences = ("story", "detail") if self._full else ("story",)
        self._sharing = Sharing(project)
        self._shared: dict[str, list[str]] = {}
        #: The trajectories of which something has been sent at the story level.
        self._sent: set[str] = set()

    def _family(self, trajectory: str) -> list[str]:
        if trajectory not in self._shared:
            self._shared[trajectory] = _shared_family(self._store, trajectory)
        return self._shared[trajectory]

    def _name_project(self, ids: list[str]) -> None:
        """Clones have folders of different names, and a story must read the same in each."""
        store, fact = self._store, {"extra:project": self._project.name}
        unnamed = [task for task in trajectories.by_id(store, ids) if "project" not in task.extra]
        if new := [task for task in unnamed if not queries.on_server(store, [task.id])]:
            with store.transaction():
                for task in new:
                    trajectories.state(store, task.id, task.started_at, fact)

    def _keys(self, after: int, until: int) -> list[str]:
        store = self._store
        kinds = queries.new_keys(store, after, until, self._audiences)
        keys = [key for key, kind in kinds.items() if kind != "trajectory"]
        stated = {events.surviving(store, key) for key in kinds.keys() - keys}
        shared = [id for id in sorted(stated) if self._family(id)]
        self._name_project(shared)
        for id in shared:
            keys += self._family(id)
            # Its earlier events were skipped if it was not shared then.
            keys += queries.unsent_events(store, id, after, story_only=not self._full)
        return keys

    def _at_story_level(self, records: list[Record], trajectory: str) -> Iterator[Record]:
        for record in records:
            body = decode(record.body)
            kept = withhold_from_body(record.kind, body)
            if kept is not None:
                self._sent.add(trajectory)
                record.body = record.body if kept == body else encode(kept)
                yield record

    def notices(self) -> list[str]:
        """A line for each thing that was left out of the stories that were sent, given once."""
        store, new = self._store, []
        ids = sorted({events.surviving(store, id) for id in self._sent})
        for task in trajectories.by_id(store, ids):
            lines = {short_hash(line): line for line in notices(self._project, task.id)}
            told = store.local(_TOLD + task.id) or []
            new += [line for hash, line in lines.items() if hash not in told]
            store.set_local(_TOLD + task.id, list(lines) or None)
        return new

    def _select(self, keys: list[str]) -> list[Record]:
        store = self._store
        by_key = store.records(keys)
        sent, owners = queries.on_server(store, keys), events.owners(store, keys)
        due = []
        for key, records in by_key.items():
            unsent = [record for record in records if record.seq not in sent]
            unsent = [record for record in unsent if record.audience in self._audiences]
            if not unsent:
                continue
            kind, owner = unsent[0].kind, owners[key][0] if key in owners else key
            if kind == "event" and not self._family(owner):
                # It has been moved out of a shared trajectory. Only the move is sent.
                bodies = {record.body for record in records if record.seq in sent}
                unsent = [record for record in unsent if record.body in bodies]
            elif kind == "trajectory" and not self._family(events.surviving(store, key)):
                continue
            elif kind in ("event", "trajectory") and not self._full:
                unsent = list(self._at_story_level(unsent, owner))
            due += unsent
        return sorted(filter(is_well_addressed, due), key=lambda record: record.seq)

    def _without_ignored_files(self, records: list[Record]) -> None:
        naming = [each for each in records if each.audience == "story" and '"files"' in each.body]
        bodies = [decode(record.body) for record in naming]
        tables = [list(_file_lists(body)) for body in bodies]
        allowed = self._sharing.files(
            str(path) for found in tables for table in found for path in table["files"]
        )
        for record, body, found in zip(naming, bodies, tables, strict=True):
            for table in found:
                named = table["files"]
                kept = [path for path in named if str(path) in allowed]
                if len(kept) < len(named):
                    table["files"] = (
                        kept if isinstance(named, list) else {p: named[p] for p in kept}
                    )
                    if table.get("type") == "file_change":
                        table["content"] = some(kept)
                    record.body = encode(body)

    def _without_machine_paths(self, text: str) -> str:
        if not self._sharing.paths.may_be_in(text.replace("\\\\", "\\")):
            return text
        return encode(self._sharing.without_machine_paths(decode(text)))

    def between(self, after: int, until: int) -> list[Record]:
        """What this range of the log makes due. Each keeps its id, origin and clock."""
        self._shared.clear()
        records = self._select(self._keys(after, until))
        self._without_ignored_files(records)
        for record in records:
            record.body = self._without_machine_paths(record.body)
            excerpt = record.excerpt if self._full else None
            record.excerpt = excerpt and self._without_machine_paths(excerpt)
        return records
