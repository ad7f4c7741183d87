"""Which records go to the server, and in what form.

The table `synced` has the place of each record that the server is known to hold.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from trajectories.model import STORY_TYPES, Json
from trajectories.project import Project
from trajectories.store import events
from trajectories.store import trajectories as facts
from trajectories.store.log import IN_LIST
from trajectories.store.record import Record, decode, encode
from trajectories.story.export import from_prompts
from trajectories.story.sharing import Sharing, is_chosen
from trajectories.sync.checking import is_well_addressed
from trajectories.text import some

_SYNCED = "seq IN (SELECT seq FROM synced)"
_FROM_PROMPTS = ("prompt", "client")
_PROMPT_TITLE = '"titleSource":"prompt"'
#: Where a body may hold words of a prompt, by what in it says so.
_WORDS: dict[str, Callable[[Json], object]] = {
    '"title:prompt":': lambda body: body.get("title:prompt"),
    _PROMPT_TITLE: lambda body: body.get("content"),
    '"derived":"reply"': lambda body: body.get("raw", {}).get("reasoning"),
}


def _words(record: Record) -> str:
    found = (read(decode(record.body)) for sign, read in _WORDS.items() if sign in record.body)
    return str(next(found, None) or "")


def _file_lists(body: Any) -> Iterator[dict[str, Any]]:
    """The tables in a body that have `files`: a list of paths, or a table by path."""
    if isinstance(body, dict):
        if isinstance(body.get("files"), list | dict):
            yield body
        for each in body.values():
            yield from _file_lists(each)


class Outbox:
    """Lasts for one push."""

    def __init__(self, project: Project, detail: str) -> None:
        self._project, self._store = project, project.store
        self._full = detail == "full"
        self._audiences = ("story", "detail") if self._full else ("story",)
        self._sharing = Sharing(project)
        self._places = [encode(place)[1:-1] for place in self._sharing.places]
        self._shared: dict[str, list[str]] = {}
        self._taken: dict[str, dict[str, str]] = {}
        #: A line for each title or reason from a prompt that has been given out, by its text.
        self.notices: dict[str, str] = {}

    def _is_on_server(self, keys: list[str]) -> bool:
        sql = f"SELECT 1 FROM record WHERE key {IN_LIST} AND +{_SYNCED} LIMIT 1"
        return bool(self._store.value(sql, encode(keys)))

    def _family(self, trajectory: str) -> list[str]:
        """It and those merged into it, if they travel. Having once gone, they always do."""
        if trajectory not in self._shared:
            members = self._store.column(
                """WITH RECURSIVE family(id) AS (SELECT ? UNION
                       SELECT trajectory.id FROM trajectory JOIN family
                       ON merged_into = family.id AND merged_into != '')
                   SELECT id FROM family""",
                trajectory,
            )
            found = facts.select(self._store, f"id {IN_LIST}", encode(members))
            travels = any(map(is_chosen, found)) or self._is_on_server(members)
            self._shared[trajectory] = members if travels else []
        return self._shared[trajectory]

    def _name_project(self, trajectories: list[str]) -> None:
        """Clones have folders of different names, and a story must read the same in each."""
        found = facts.select(self._store, f"id {IN_LIST}", encode(trajectories))
        unnamed = [it for it in found if "project" not in it.extra]
        if new := [it for it in unnamed if not self._is_on_server([it.id])]:
            with self._store.transaction():
                for it in new:
                    facts.state(
                        self._store, it.id, it.started_at, {"extra:project": self._project.name}
                    )

    def _backlog(self, trajectory: str, until: int) -> list[str]:
        """Events that were passed over, perhaps because their trajectory did not travel then."""
        typed = "" if self._full else f"AND type {IN_LIST}"
        return self._store.column(
            f"""SELECT id FROM event WHERE trajectory = ? AND +n <= ? {typed} AND EXISTS
                    (SELECT 1 FROM record WHERE key = event.id AND NOT +{_SYNCED})""",
            trajectory,
            until,
            *([] if self._full else [encode(STORY_TYPES)]),
        )

    def _keys(self, after: int, until: int) -> list[str]:
        store = self._store
        kinds = dict(
            store.rows(
                f"""SELECT key, kind FROM record WHERE seq > ? AND seq <= ? AND audience {IN_LIST}
                    AND (kind = 'trajectory' OR NOT +{_SYNCED})""",
                *(after, until, encode(self._audiences)),
            )
        )
        keys = [key for key, kind in kinds.items() if kind != "trajectory"]
        stated = {events.surviving(store, key) for key in kinds.keys() - keys}
        shared = [id for id in sorted(stated) if self._family(id)]
        self._name_project(shared)
        for id in shared:
            keys += [*self._family(id), *self._backlog(id, after)]
        return keys

    def _held_back(self, after: int, until: int) -> list[str]:
        """Titles that stayed here may come into a story when it changes, or by a `forget`."""
        store = self._store
        unsent = f"""audience = 'story' AND instr(body, '"title') AND NOT +{_SYNCED}"""
        stretch = "FROM record WHERE seq > ?1 AND seq <= ?2"
        if store.value(f"SELECT 1 {stretch} AND kind = 'tombstone'", after, until):
            return store.column(f"SELECT key FROM record WHERE seq <= ? AND {unsent}", after)
        # An event that moves has records under the trajectory that it left.
        sql = f"""SELECT DISTINCT trajectory FROM record
                  WHERE key IN (SELECT key {stretch} AND audience = 'story')"""
        changed = {events.surviving(store, id) for id in store.column(sql, after, until)}
        return store.column(
            f"""SELECT id FROM event WHERE type = 'chapter' AND trajectory {IN_LIST}
                AND EXISTS (SELECT 1 FROM record WHERE key = event.id AND seq <= ? AND {unsent})""",
            encode(changed),
            after,
        )

    def _from_prompts(self, trajectory: str) -> dict[str, str]:
        if trajectory not in self._taken:
            here = facts.get(self._store, trajectory)
            self._taken[trajectory] = from_prompts(self._project, here.id) if here else {}
        return self._taken[trajectory]

    def _is_unused_title(self, record: Record, trajectory: str) -> bool:
        """A title from a prompt goes only while the story bears it."""
        if record.kind == "event":
            retitles = _PROMPT_TITLE in record.body and "type" not in decode(record.body)
            return retitles and _words(record) not in self._from_prompts(trajectory)
        stated = list(decode(record.body))
        source = next((each for each in _FROM_PROMPTS if stated == [f"title:{each}"]), "")
        it = facts.get(self._store, record.key) if source else None
        return it is not None and (it.id, it.title_source) != (record.key, source)

    def _note_prompt_words(self, record: Record, trajectory: str) -> None:
        if (text := _words(record)) and (what := self._from_prompts(trajectory).get(text)):
            holder = record.key if what == "reason" else record.parents or record.key
            self.notices[text] = f'Sent a {what} taken from a prompt: "{text}" ({holder})'

    def _select(self, keys: list[str]) -> list[Record]:
        store, listed = self._store, encode(keys)
        by_key = store.records(keys)
        sent = set(
            store.column(f"SELECT seq FROM record WHERE key {IN_LIST} AND +{_SYNCED}", listed)
        )
        owners = dict(store.rows(f"SELECT id, trajectory FROM event WHERE id {IN_LIST}", listed))
        due = []
        for key, records in by_key.items():
            unsent = [r for r in records if r.seq not in sent and r.audience in self._audiences]
            if not unsent:
                continue
            kind, owner = unsent[0].kind, owners.get(key, key)
            if kind == "event" and not self._family(owner):
                # It has been moved out of a trajectory that travels. Only that fact may follow it.
                told = {record.body for record in records if record.seq in sent}
                unsent = [record for record in unsent if record.body in told]
            elif kind == "trajectory" and not self._family(events.surviving(store, key)):
                continue
            elif kind in ("event", "trajectory") and not self._full:
                unsent = [record for record in unsent if not self._is_unused_title(record, owner)]
                for record in unsent:
                    self._note_prompt_words(record, owner)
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
        if not any(place in text for place in self._places):
            return text
        return encode(self._sharing.without_machine_paths(decode(text)))

    def between(self, after: int, until: int) -> list[Record]:
        """What must go because of this stretch of the log. Each keeps its id and its stamp."""
        self._shared.clear()
        self._taken.clear()
        records = self._select([*self._keys(after, until), *self._held_back(after, until)])
        self._without_ignored_files(records)
        for record in records:
            record.body = self._without_machine_paths(record.body)
            bulk = record.excerpt if self._full else None
            record.excerpt = bulk and self._without_machine_paths(bulk)
        return records
