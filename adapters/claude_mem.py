"""claude-mem's observations, summaries and prompts."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from trajectories import external_database
from trajectories.errors import NotFound
from trajectories.git.checkout import find_checkout
from trajectories.home import user_folder
from trajectories.model import Event, Json, event_id
from trajectories.plugins import Item, Selection, Site
from trajectories.sightings import Skipped

from .claude_mem_stores import OBSERVATIONS, PROMPTS, SUMMARIES, DatabaseStore, WorkerStore
from .selection import any_wanted, in_period
from .web import Server

NAME = "claude-mem"
_DATA_FOLDER = "CLAUDE_MEM_DATA_DIR"
#: claude-mem watching its own background model.
_OBSERVER = "observer-sessions"
_SIGNIFICANCE = {
    **dict.fromkeys(["decision", "bugfix", "security_alert"], "high"),
    **dict.fromkeys(["refactor", "change"], "low"),
}
_SUMMARY_PARTS = ("request", "investigated", "learned", "completed", "next_steps", "notes")


class _Row(Struct):
    """A row of any of the three tables."""

    created_at_epoch: int
    project: str = ""
    merged_into_project: str = ""
    content_session_id: str = ""
    platform_source: str = "claude"
    type: str = ""
    title: str = ""
    subtitle: str = ""
    narrative: str = ""
    text: str = ""
    prompt_text: str = ""
    request: str = ""
    investigated: str = ""
    learned: str = ""
    completed: str = ""
    next_steps: str = ""
    notes: str = ""
    facts: str = ""
    concepts: str = ""
    files_read: str = ""
    files_modified: str = ""
    files_edited: str = ""


def _listed(text: str) -> list[str]:
    """Lists are JSON inside text, except where a model wrote something else."""
    try:
        return msgspec.json.decode(text, type=list[str] | None) or []
    except ValueError:
        return [text.strip()] if text.strip() else []


def _paths(text: str, row: _Row, site: Site) -> list[str]:
    """Relative to the project's folder, wherever that was at the time."""
    folders = [f"{root.as_posix()}/" for root in (site.root, site.main)]
    folders += [f"/{name}/" for name in reversed(row.project.split("/"))]

    def relative(path: str) -> str:
        folder = next((each for each in folders if each in path), "")
        is_absolute = path.startswith("/") or path[1:3] == ":/"
        return path.partition(folder)[2] if folder and is_absolute else path.removeprefix("./")

    return [relative(path.replace("\\", "/")) for path in _listed(text)]


def _event(row: _Row, type: str, content: str, *key: str) -> Event:
    return Event(
        # Row numbers belong to one copy of the database.
        id=event_id(NAME, str(row.created_at_epoch), *key),
        ts=row.created_at_epoch,
        type=type,
        content=content,
        source=NAME,
        agent="claude-code" if row.platform_source == "claude" else row.platform_source,
        # All of a project's manual notes share one made-up session.
        session="" if row.content_session_id.startswith("manual-") else row.content_session_id,
    )


def _with_files(event: Event, row: _Row, site: Site, raw: Json) -> Event:
    read = _paths(row.files_read, row, site)
    modified = _paths(row.files_modified or row.files_edited, row, site)
    event.files = list(dict.fromkeys(modified + read))
    facts = raw | {"filesRead": read, "filesModified": modified}
    event.raw = {name: value for name, value in facts.items() if value}
    return event


def _as_lines(parts: list[str]) -> str:
    """A line each, with full stops so that they still read apart when shown on one line."""
    lines = [part.strip() for part in parts if part.strip()]
    closed = [f"{line}." if line[-1].isalnum() else line for line in lines[:-1]]
    return "\n".join(closed + lines[-1:])


def _observation(row: _Row, site: Site) -> Event:
    body = row.narrative or row.text
    title = "" if body.startswith(f"{row.title}.") else row.title
    message = _as_lines([title, "" if row.subtitle in body else row.subtitle, body])
    facts = [f"- {fact}" for fact in _listed(row.facts) if fact not in message]
    event = _event(row, "observation", "\n".join([message, *facts]).strip(), row.title, body)
    event.kind = row.type.lower()
    event.significance = _SIGNIFICANCE.get(event.kind, "medium")
    event.tags = _listed(row.concepts)
    return _with_files(event, row, site, {"type": row.type, "concepts": event.tags})


def _summary(row: _Row, site: Site) -> Event:
    parts = [(name, getattr(row, name).strip()) for name in _SUMMARY_PARTS]
    lines = [
        text if name == "request" else f"{name.replace('_', ' ').capitalize()}: {text}"
        for name, text in parts
        if text
    ]
    event = _event(row, "observation", _as_lines(lines), "summary", row.request, row.completed)
    event.kind, event.significance = "summary", "medium"
    return _with_files(event, row, site, {"type": "summary"})


def _prompt(row: _Row, site: Site) -> Event:
    return _event(row, "prompt", row.prompt_text, "prompt", row.prompt_text)


_TABLES: dict[str, Callable[[_Row, Site], Event]] = {
    PROMPTS: _prompt,
    OBSERVATIONS: _observation,
    SUMMARIES: _summary,
}


def _selected(event: Event, selection: Selection) -> bool:
    return (
        in_period(selection, event.ts)
        and any_wanted(selection.types, event.kind or event.type)
        and any_wanted(selection.concepts, *event.tags)
    )


def _read(
    store: DatabaseStore | WorkerStore, location: str, site: Site, selection: Selection
) -> Iterator[Item]:
    wanted = selection.project or site.main.name

    def is_wanted(name: str) -> bool:
        """A linked worktree's name is its repository's, a slash and its own."""
        return f"{name}/".casefold().startswith(f"{wanted}/".casefold()) or (
            not selection.project and name == site.root.name
        )

    @cache
    def is_other_repository(session: str) -> bool:
        """claude-mem files unrelated repositories under one name if their folders share it."""
        folder = "" if selection.project else store.folder(session)
        theirs = find_checkout(folder).common_dir if os.path.isdir(folder) else ""
        return bool(theirs) and theirs != find_checkout(str(site.root)).common_dir

    projects = store.projects() - {_OBSERVER}
    if projects and not any(map(is_wanted, projects)):
        raise NotFound(
            f"claude-mem has no project called {wanted!r}. "
            f"Name one with --project: {', '.join(sorted(projects))}."
        )
    for table, convert in _TABLES.items():
        for fields in store.rows(table, selection.since or 0):
            if not any(is_wanted(str(fields.get(c))) for c in ("project", "merged_into_project")):
                continue
            try:
                row = msgspec.convert(fields, _Row, strict=False)
            except msgspec.ValidationError as error:
                yield Skipped(location, None, f"Row {fields.get('id')} of {table}: {error}")
                continue
            event = convert(row, site)
            if not event.content.strip():
                yield Skipped(location, None, f"Row {fields.get('id')} of {table} has no text")
            elif _selected(event, selection) and not is_other_repository(event.session):
                yield event


def _data_folder(site: Site) -> Path:
    home = user_folder(site.env)
    usual = Path(home, ".claude-mem")
    try:
        settings = json.loads((usual / "settings.json").read_bytes())
        chosen = (settings | settings.get("env", {})).get(_DATA_FOLDER)
    except (OSError, ValueError, TypeError, AttributeError):
        chosen = None
    folder = str(site.env.get(_DATA_FOLDER) or chosen or usual)
    return Path(home, folder[2:]) if folder.startswith("~/") else Path(folder)


class ClaudeMem:
    def discover(self, site: Site) -> list[str]:
        database = _data_folder(site) / "claude-mem.db"
        return [str(database)] if database.is_file() else []

    def recognises(self, path: Path, head: bytes) -> bool:
        return external_database.is_database(head) and external_database.has_column(
            path, OBSERVATIONS, "created_at_epoch"
        )

    def read(self, location: str, site: Site, selection: Selection) -> Iterator[Item]:
        if "://" not in location:
            with external_database.opened(Path(location)) as database:
                yield from _read(DatabaseStore(database), location, site, selection)
            return
        with Server(NAME, location.partition("/api/")[0].removesuffix("/api")) as server:
            yield from _read(WorkerStore(server), location, site, selection)


source = ClaudeMem()
