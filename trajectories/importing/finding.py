"""From the paths and sources that a user names to the files to read, each with its source."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from trajectories import plugins
from trajectories.errors import BadInput, NotFound
from trajectories.patterns import regex
from trajectories.plugins import Site
from trajectories.sightings import Skipped

#: Their events are placed by time, so they are read after whatever makes trajectories.
STORES = ("claude-mem", "relay")
_NOTES = "notes"
_HEAD = 64 << 10
_NOT_ENTERED = {".git", "node_modules", ".venv", "__pycache__", "tool-results", ".obsidian"}
#: In a folder, only files that could have been history are worth a line when they are not.
_LIKELY = regex(r"(?!.*\.meta\.json$|sessions\.jsonl$).*\.(jsonl?|db|sqlite)", re.I)
_FIRST_TIME = re.compile(rb'"(?:timestamp|startTime|startedAt)"\s*:\s*"([^"]+)"')


class Job(Struct):
    source: str
    location: str
    size: int = 0


def _walk(folder: Path, skipped: list[Skipped]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        skipped.append(Skipped(error.filename, None, f"{error.strerror}."))

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(set(folders) - _NOT_ENTERED)
        yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names)))


def _files(paths: Sequence[Path], skipped: list[Skipped]) -> dict[Path, bool]:
    """Each file once, with whether it was named itself."""
    found: dict[Path, bool] = {}
    for path in paths:
        if path.is_file():
            found[path] = True
            # A session's subagents are part of it.
            path = path.with_suffix("") / "subagents"
        elif not path.is_dir():
            cause = "It is not a file or folder." if path.exists() else "There is no such file."
            skipped.append(Skipped(str(path), None, cause))
        for file in _walk(path, skipped) if path.is_dir() else ():
            found.setdefault(file, False)
    return found


def _recognised(paths: Sequence[Path], names: Sequence[str], skipped: list[Skipped]) -> list[Job]:
    """Oldest first, and of two that start together the original before its fork."""
    found = []
    for path, named in _files(paths, skipped).items():
        try:
            with path.open("rb") as file:
                head, stat = file.read(_HEAD), os.fstat(file.fileno())
            source = next((n for n in names if plugins.source(n).recognises(path, head)), None)
        except (OSError, BadInput) as error:
            cause = f"{error.strerror}." if isinstance(error, OSError) else str(error)
            skipped.append(Skipped(str(path), None, cause))
            continue
        if source:
            began = _FIRST_TIME.search(head)
            order = (began[1] if began else b"", stat.st_mtime_ns)
            found.append((order, Job(source, str(path), stat.st_size)))
        elif named or _LIKELY.fullmatch(path.name):
            cause = f"It is in none of these formats: {', '.join(names)}."
            skipped.append(Skipped(str(path), None, cause if head.strip() else "It is empty."))
    jobs = [job for _, job in sorted(found, key=lambda pair: pair[0])]
    # Markdown that lies among history is that tool's own, unless it is a folder of memories.
    history = [Path(job.location) for job in jobs if job.source != _NOTES]
    mixed = [path for path in paths if any(each.is_relative_to(path) for each in history)]

    def is_stray(note: Path) -> bool:
        among_history = note not in paths and any(map(note.is_relative_to, mixed))
        return among_history and not note.with_name("MEMORY.md").exists()

    return [job for job in jobs if job.source != _NOTES or not is_stray(Path(job.location))]


def _discovered(source: str, site: Site) -> list[Job]:
    locations = plugins.source(source).discover(site)
    return [Job(source, at, os.path.getsize(at) if os.path.isfile(at) else 0) for at in locations]


def find(
    site: Site, cwd: Path, places: Sequence[str], sources: Sequence[str], skipped: list[Skipped]
) -> list[Job]:
    """Named sources read the paths given, and look for their own files if those hold none."""
    if not places and not sources:
        raise BadInput("Name files or folders to import, or a source such as --claude-code.")
    urls = [place for place in places if re.match("https?://", place, re.I)]
    if urls and "claude-mem" not in sources:
        raise BadInput("Only claude-mem is read from a URL. Add --claude-mem, or name a file.")
    paths = [(cwd / place).resolve() for place in places if place not in urls]
    jobs = _recognised(paths, sources or plugins.names("source"), skipped)
    jobs += [Job("claude-mem", url) for url in urls]
    if not places or len(sources) > 1:
        for source in [name for name in sources if all(job.source != name for job in jobs)]:
            jobs += _discovered(source, site)
    if not jobs and not skipped:
        where = f"in {', '.join(places)}" if places else "for this project"
        what = f"{' or '.join(sources)} history".strip()
        raise NotFound(f"No {what} was found {where}. If it is elsewhere, give its path.")
    return sorted(jobs, key=lambda job: job.source in STORES)
