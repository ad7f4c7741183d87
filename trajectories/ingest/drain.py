"""Emptying the spool into the projects' stores. Any number of processes may do so at once."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from trajectories import error_log, spool
from trajectories.errors import BadInput, BadSettings, NotFound, StoreError
from trajectories.git import commands as git
from trajectories.ingest import held, hook_events, parsed, rejects, shell_changes, transcripts
from trajectories.ingest.hook_events import ParsedEntry
from trajectories.ingest.recorder import recording
from trajectories.parse.observations import Observer
from trajectories.project import Project

_PER_TRANSACTION = 500

#: Gives the project of a spool entry, or None if the entry is not to be recorded.
ProjectOf = Callable[[Path, spool.Entry], Project | None]


def check_patterns(project: Project) -> None:
    """Raise `BadSettings` now for a pattern that would fail later, while recording."""
    project.describer()


class _Reader:
    """Turns entries into `ParsedEntry`, caching what entries from one place have in common."""

    def __init__(self, home: Path, project_of: ProjectOf) -> None:
        self._project_of = project_of
        self._home = home
        self._places: dict[tuple[object, ...], tuple[Project, Observer] | None] = {}

    def _place(self, entry: spool.Entry) -> tuple[Project, Observer] | None:
        key = (entry.checkout.root, entry.checkout.common_dir, *entry.env.items())
        if key not in self._places:
            project = self._project_of(self._home, entry)
            if project:
                check_patterns(project)
            self._places[key] = (project, transcripts.observer(project)) if project else None
        return self._places[key]

    def read(self, path: str) -> tuple[Project, ParsedEntry] | None:
        """None if the entry is gone, has been set aside, or must wait."""
        entry = None
        try:
            entry = spool.read(path)
            place = self._place(entry)
            if place is None:
                os.unlink(path)
                return None
            project, observer = place
            in_git = entry.checkout.git_dir
            checkout = project.redacted(entry.checkout) if in_git else project.checkout
            payload = parsed.parse(entry)
            observe = partial(observer.observe, stamped=checkout)
            seen = [payload.observed(sighting, observe) for sighting in payload.hook.sightings]
            # A batch must not hold every raw payload in memory.
            entry.payload, hook = b"", replace(payload.hook, sightings=[])
            kept = list(filter(None, seen))
            return project, ParsedEntry(path, entry, checkout, hook, kept, len(kept) < len(seen))
        except BadSettings:
            with suppress(OSError):
                held.hold(self._home, path, spool.read(path))
            return None
        except (OSError, StoreError):
            return None
        except (BadInput, NotFound):
            cause = "The payload is not one that this agent sends."
        except Exception as error:
            cause = "The entry is damaged."
            if entry:
                cause = f"A bug: see {error_log.report(self._home, 'reading a payload', error)}."
        rejects.set_aside(self._home, path, entry, cause)
        return None


def _record(project: Project, batch: list[ParsedEntry], wait: float | None) -> None:
    roots = {
        each.checkout.root
        for each in batch
        if each.checkout.git_dir
        and any(shell_changes.may_change(e) for seen in each.observations for e in seen.events)
    }
    # Asked before the lock is taken, since git may be slow in a large checkout.
    dirty = {root: git.dirty_files(root) or {} for root in roots}
    with recording(project, wait) as recorder:
        # These were committed by a process that has yet to remove them, or died before it could.
        done = {path for path in project.store.local("drained") or () if os.path.exists(path)}
        fresh = [each for each in batch if each.path not in done and os.path.exists(each.path)]
        recorder.look_up([seen for each in fresh for seen in each.observations])
        runs = list(filter(None, [hook_events.apply(recorder, each) for each in fresh]))
        for root, files in dirty.items():
            shell_changes.record(recorder, [run for run in runs if run.root == root], files, root)
        project.store.set_local("drained", [*done, *(each.path for each in fresh)])
    for each in batch:
        with suppress(OSError):
            os.unlink(each.path)


def _record_or_reject(project: Project, batch: list[ParsedEntry], wait: float | None) -> None:
    try:
        _record(project, batch, wait)
    except (StoreError, BadSettings):
        raise
    except Exception as error:
        if len(batch) == 1:
            log = error_log.report(project.home, "recording a payload", error)
            rejects.set_aside(project.home, batch[0].path, batch[0].entry, f"A bug: see {log}.")
        else:
            for each in batch:
                _record_or_reject(project, [each], wait)


def _batches(home: Path, project_of: ProjectOf) -> Iterator[tuple[Project, list[ParsedEntry]]]:
    paths = spool.waiting(str(home))
    reader = _Reader(home, project_of)
    for start in range(0, len(paths), _PER_TRANSACTION):
        by_project: dict[str, tuple[Project, list[ParsedEntry]]] = {}
        for project, item in filter(
            None, map(reader.read, paths[start : start + _PER_TRANSACTION])
        ):
            by_project.setdefault(project.id, (project, []))[1].append(item)
        yield from by_project.values()


def drain(home: Path, project_of: ProjectOf, wait: float | None = None) -> list[Project]:
    """Record the waiting entries, and return the projects that got any.

    A store that is locked for over `wait` seconds, full or damaged keeps its entries waiting.
    """
    drained: dict[str, Project] = {}
    stuck: set[str] = set()
    for project, batch in _batches(home, project_of):
        if project.id not in stuck:
            try:
                _record_or_reject(project, batch, wait)
                drained[project.id] = project
            except (StoreError, BadSettings):
                stuck.add(project.id)
    parsed.discard_kept()
    return list(drained.values())
