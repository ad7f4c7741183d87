"""Recording transcripts, for imports and for sessions that are running."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import msgspec

from trajectories import plugins
from trajectories.home import user_folder
from trajectories.ingest import commits
from trajectories.ingest.recorder import recording
from trajectories.parse.observations import Observation, Observer
from trajectories.project import Project
from trajectories.settings import Privacy
from trajectories.sightings import Cursor, Sighting
from trajectories.store import sessions
from trajectories.store.sessions import Session

#: Few enough that a hook never waits long for the write lock.
_PER_TRANSACTION = 1000


def observer(project: Project) -> Observer:
    return Observer(project.checkout, project.settings.get(Privacy), user_folder(project.env))


def record_observations(
    project: Project, observations: Iterable[Observation | None], wait: float | None = None
) -> None:
    """Safe to interrupt and to repeat."""
    remaining = filter(None, observations)
    while batch := list(islice(remaining, _PER_TRANSACTION)):
        with recording(project, wait) as recorder:
            recorder.look_up(batch)
            for seen in batch:
                event = recorder.record(seen)
                if event and (event.kind == "commit" or event.as_call.get("commits")):
                    hooked_at = recorder.attribution.session(seen.session).hooked_at
                    commits.from_transcript(recorder, event, imported=not 0 < hooked_at <= event.ts)


def record_sightings(project: Project, sightings: Iterable[Sighting]) -> None:
    record_observations(project, map(observer(project).observe, sightings))


def _new_sightings(session: Session, path: str, cursor: Cursor) -> Iterator[Sighting]:
    for item in plugins.agent(session.agent).follow(Path(path), cursor):
        if isinstance(item, Sighting):
            # A fork's transcript may still carry its parent's id.
            item.session = session.id
            yield item


def follow(project: Project, session: Session, paths: Iterable[str], wait: float | None) -> None:
    """Record the new lines of a session's transcripts."""
    reader = observer(project)
    reader.expect(session.id, session.root)
    for path in paths:
        before = session.cursors[path]
        cursor = msgspec.json.decode(msgspec.json.encode(before), type=Cursor)
        record_observations(
            project, map(reader.observe, _new_sightings(session, path, cursor)), wait
        )
        # Hooks say which branch a running session is on, and this copy is not redacted.
        cursor.state.pop("branch", None)
        if cursor != before:
            with project.store.transaction(wait):
                sessions.save_cursor(project.store, session.id, path, before, cursor)
