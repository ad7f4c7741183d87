"""The keyword index: keeping it in step with the log, and small look-ups in it."""

from __future__ import annotations

import zlib
from hashlib import blake2b

from msgspec import Struct
from msgspec.structs import astuple

from trajectories.model import KINDS_WITH_PROSE, Event
from trajectories.parse import words
from trajectories.project import Project
from trajectories.search import documents
from trajectories.search.database import WAITING, Condition, Index, with_index
from trajectories.store import listings
from trajectories.store.log import IN_LIST
from trajectories.store.record import encode

_BULK_RECORDS = 5000
#: The index is rebuilt once its dead rows outnumber its documents by this many.
_DEAD_ROWS = 5000
#: How texts are turned into words. Release 0.1.0 left it at zero.
_READING = 1
_INSERT = """INSERT INTO document VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9,
    CASE WHEN ?10 THEN coalesce((SELECT n FROM vector WHERE hash = ?10), ?11) END)"""


def text_hash(text: str) -> int:
    """Equal texts share one vector."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def _add_words(
    index: Index, every: list[tuple[int, str]], conclusions: list[tuple[int, str]]
) -> None:
    new_words = words.spellings(" ".join(text for _, text in every))
    sql = "INSERT OR IGNORE INTO spelling SELECT length(value), value FROM json_each(?)"
    index.execute(sql, encode(sorted(new_words)))
    index.execute_many("INSERT INTO word (rowid, text) VALUES (?, ?)", every)
    index.execute_many("INSERT INTO conclusion (rowid, text) VALUES (?, ?)", conclusions)


class _Story(Struct):
    """A row of the `story` table."""

    n: int
    places: int
    length: int


class _Batch:
    """Documents on their way into the index, inside its transaction."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._n = index.value("SELECT seq FROM sqlite_sequence WHERE name = 'document'") or 0
        self._stories: dict[str, _Story] = {}
        self._rows: list[tuple[object, ...]] = []
        self._words: list[tuple[int, str]] = []
        self._conclusions: list[tuple[int, str]] = []
        self._dead: list[tuple[int]] = []
        self._length = 0

    def _story(self, trajectory: str) -> _Story:
        if trajectory not in self._stories:
            self._index.execute("INSERT OR IGNORE INTO story VALUES (NULL, ?, 0, 0)", trajectory)
            sql = "SELECT n, places, length FROM story WHERE trajectory = ?"
            self._stories[trajectory] = _Story(*self._index.rows(sql, trajectory)[0])
        return self._stories[trajectory]

    def add(self, document: Event, prose: str, text: str, checksum: int, place: int) -> None:
        story = self._story(document.trajectory or document.id)
        meaning = documents.meaning(document, prose)
        if meaning and not place:
            story.places += 1
        self._n += 1
        story.length += len(text)
        self._length += len(text)
        self._words.append((self._n, words.indexed(text)))
        if document.type in documents.CONCLUSIONS:
            self._conclusions.append(self._words[-1])
        self._rows.append(
            (
                *(self._n, document.id, story.n, document.type, document.agent, document.ts),
                *(place or story.places, len(text), checksum, meaning and text_hash(meaning)),
                WAITING if document.type in documents.CONCLUSIONS else WAITING - 1,
            )
        )

    def remove(self, n: int, trajectory: str, length: int) -> None:
        self._dead.append((n,))
        self._story(trajectory).length -= length
        self._length -= length

    def write(self) -> None:
        index = self._index
        index.execute_many("DELETE FROM document WHERE n = ?", self._dead)
        index.execute_many(_INSERT, self._rows)
        stories = map(astuple, self._stories.values())
        index.execute_many("UPDATE story SET places = ?2, length = ?3 WHERE n = ?1", stories)
        _add_words(index, self._words, self._conclusions)
        added = {
            "conclusions": len(self._conclusions),
            "documents": len(self._rows) - len(self._dead),
            "dead": len(self._dead),
            "length": self._length,
        }
        for total, change in added.items():
            index.set_state(total, index.state(total) + change)


def _refresh(project: Project, index: Index, keys: list[str]) -> None:
    current = documents.load(project, keys, "index")
    sql = f"""SELECT key, document.n, trajectory, document.length, checksum, place
        FROM document JOIN story ON story.n = story WHERE key {IN_LIST}"""
    known = {row[0]: row[1:] for row in index.rows(sql, encode(keys))}
    batch = _Batch(index)
    for key in keys:
        prose = text = ""
        checksum = kept_place = 0
        if document := current.get(key):
            prose = documents.prose(document)
            text = documents.with_files(document, prose)
            facets = f"{document.trajectory} {document.type} {document.agent} {document.ts} {text}"
            checksum = zlib.crc32(facets.encode())
        if key in known:
            n, trajectory, length, old_checksum, place = known[key]
            if checksum == old_checksum:
                continue
            batch.remove(n, trajectory, length)
            kept_place = place if document and document.trajectory == trajectory else 0
        if document and text:
            batch.add(document, prose, text, checksum, kept_place)
    batch.write()


def erase(project: Project, index: Index, keys: list[str]) -> None:
    """In a transaction. No row can be taken out of the words, so all go, and `advance` adds the
    others again."""
    sql = f"SELECT key FROM document WHERE key {IN_LIST}"
    _refresh(project, index, [key for (key,) in index.rows(sql, encode(keys))])
    index.empty_words()


def _restore_words(project: Project, index: Index, limit: int) -> None:
    """For the latest documents that have none."""
    sql = "SELECT n, key FROM document WHERE n <= ? ORDER BY n DESC LIMIT ?"
    due = index.rows(sql, index.state("wordless"), limit)[::-1]
    loaded = documents.load(project, [key for _, key in due], "index")
    every, conclusions = [], []
    for n, key in due:
        if document := loaded.get(key):
            text = documents.with_files(document, documents.prose(document))
            every.append((n, words.indexed(text)))
            if document.type in documents.CONCLUSIONS:
                conclusions.append(every[-1])
    _add_words(index, every, conclusions)
    index.set_state("wordless", due[0][0] - 1 if len(due) == limit else 0)


def _log_identity(project: Project, seq: int) -> str:
    """A log that was restored, or lost its last writes, gives the same numbers to other records."""
    return f"{project.store.origin} {listings.record_id(project.store, seq)}"


def _position(project: Project, index: Index) -> int:
    """How much of the log the index has read: none, if it was made from another log."""
    seq: int = index.state("seq")
    same_log = (
        index.state("origin") == _log_identity(project, seq) and seq <= project.store.last_seq
    )
    return seq if same_log else 0


def backlog(project: Project, index: Index) -> int:
    """About how many records the index has yet to read."""
    wordless: int = index.state("wordless")
    return project.store.last_seq - _position(project, index) + wordless


def advance(project: Project, index: Index, records: int, wait: float = 30) -> None:
    """Read up to so many more records, waiting `wait` seconds at most for another writer."""
    if not backlog(project, index):
        return
    with index.transaction(wait):
        after = _position(project, index)
        if not after or index.state("dead") > index.state("documents") + _DEAD_ROWS:
            after = 0
            index.empty_keywords()
            index.set_state("reading", _READING)
        through = min(after + records, project.store.last_seq)
        _refresh(project, index, listings.changed_keys(project.store, after, through))
        if index.state("wordless") and through - after < records:
            _restore_words(project, index, records - (through - after))
        index.set_state("seq", through)
        index.set_state("origin", _log_identity(project, through))


def _with_unfolded_words(index: Index) -> list[str]:
    """The keys of documents with a word that is neither ASCII nor Chinese, Japanese or Korean."""
    for name, kind in (("term", "row"), ("occurrence", "instance")):
        table = f"temp.{name} USING fts5vocab (main, word, {kind})"
        index.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS {table}")
    sql = """SELECT DISTINCT key FROM term CROSS JOIN occurrence USING (term)
        CROSS JOIN document ON n = occurrence.doc
        WHERE term.term GLOB '*[^ -~]*' AND term.term < char(0x3040)"""
    return [key for (key,) in index.rows(sql)]


def _upgrade(project: Project, index: Index) -> None:
    """Release 0.1.0 kept most diacritics, and only the first line of plans and commit messages."""
    keys = [*listings.ids_of_kinds(project.store, KINDS_WITH_PROSE), *_with_unfolded_words(index)]
    keys = list(dict.fromkeys(keys))
    for start in range(0, len(keys), _BULK_RECORDS):
        due = keys[start : start + _BULK_RECORDS]
        with index.transaction():
            index.execute(f"UPDATE document SET checksum = -1 WHERE key {IN_LIST}", encode(due))
            _refresh(project, index, due)
    with index.transaction():
        index.set_state("reading", _READING)


def catch_up(project: Project, index: Index) -> None:
    goal = project.store.last_seq
    while _position(project, index) < goal or index.state("wordless"):
        advance(project, index, _BULK_RECORDS)
    if index.state("reading") < _READING:
        _upgrade(project, index)


def update(project: Project) -> None:
    """Make everything in the log findable by keyword now, which the next search would do anyway."""
    with_index(project, lambda index: catch_up(project, index))


def occurs(index: Index, table: str, expression: str) -> bool:
    return bool(index.value(f"SELECT rowid FROM {table}(?) LIMIT 1", expression))


def spellings(index: Index, shortest: int, longest: int) -> list[str]:
    sql = "SELECT group_concat(word, ' ') FROM spelling WHERE length BETWEEN ? AND ?"
    return str(index.value(sql, shortest, longest) or "").split()


def latest_with(index: Index, phrase: str) -> list[str]:
    """The keys of the latest documents that have a phrase, other than lessons."""
    sql = """SELECT key FROM word JOIN document ON n = word.rowid WHERE word MATCH ?
        AND type != 'lesson' ORDER BY word.rowid DESC LIMIT 100"""
    return [key for (key,) in index.rows(sql, phrase)]


def passes(index: Index, where: Condition, key: str) -> bool:
    sql = f"SELECT 1 FROM document WHERE {where.sql} AND key = ?"
    return bool(index.value(sql, *where.parameters, key))


def outside(index: Index, trajectory: str) -> Condition:
    """It has no parameters, since a condition that has some is taken for a narrow filter."""
    story = index.value("SELECT n FROM story WHERE trajectory = ?", trajectory) or 0
    return Condition(f"story != {story}")
