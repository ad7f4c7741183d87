"""Updating a story's files without undoing what people changed in them.

The data folder keeps each version that we rendered, as the base of a three-way merge. Its name is
the hash of the file as it was written, the hash of the rendering, and the file's suffix.
"""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from trajectories import plugins
from trajectories.errors import BadInput
from trajectories.files import write_atomically
from trajectories.git import commands as git
from trajectories.home import private_folder
from trajectories.model import Story, short_hash
from trajectories.project import Project
from trajectories.store import events
from trajectories.store.record import decode
from trajectories.story import first_pages
from trajectories.text import strings_in

_FOLDER = "written"
_KEPT_VERSIONS = 40


class EditedStory(BadInput):
    """A story file has changes that an update would undo."""


def _versions(project: Project, trajectory: str, suffix: str = "") -> list[Path]:
    """The latest first."""
    found = (project.folder / _FOLDER / trajectory).glob(f"[!.]*{suffix}")
    return sorted(found, key=lambda path: path.stat().st_mtime_ns, reverse=True)


def blank(project: Project, trajectory: str) -> None:
    """Erase their text. The names still tell a file that nobody has edited."""
    for path in reversed(_versions(project, trajectory)):
        path.write_bytes(b"")


def _text(path: Path) -> str:
    """With plain line ends, whichever git or an editor gave it. A link counts as no file."""
    is_file = path.is_file() and not path.is_symlink()
    return path.read_text(encoding="utf-8-sig", errors="replace") if is_file else ""


def is_as_written(project: Project, trajectory: str, path: Path) -> bool:
    """Whether the file is a version that we rendered, with nobody's changes."""
    hash = short_hash(_text(path))
    return (project.folder / _FOLDER / trajectory / f"{hash}-{hash}{path.suffix}").exists()


def _merge(project: Project, edited: str, base: Path, rendered: str) -> str | None:
    with tempfile.TemporaryDirectory(dir=project.folder) as scratch:
        for name, text in (("edited", edited), ("rendered", rendered)):
            Path(scratch, name).write_bytes(text.encode())
        merged = git.run(scratch, "merge-file", "--stdout", "edited", str(base), "rendered")
    if merged and base.suffix == ".json":
        try:
            decode(merged)
        except ValueError:
            return None
    return merged


def _updated(project: Project, trajectory: str, path: Path, rendered: str) -> str | None:
    """None if the changes to the file conflict with ours, or cannot be told from ours."""
    present = _text(path)
    if present in ("", rendered) or is_as_written(project, trajectory, path):
        return rendered
    versions, hash = _versions(project, trajectory, path.suffix), short_hash(present)
    same = [each for each in versions if each.name.startswith(f"{hash}-")]
    base = next(iter(same or versions), None)
    return _merge(project, present, base, rendered) if base and base.stat().st_size else None


def _statements(story: Story) -> set[str]:
    task, written = story.trajectory, story.retrospective
    said = [task.title, task.description, task.tags, [each.title for each in story.chapters]]
    said += [[event.content, event.as_decision.get("reasoning", "")] for event in story.events]
    said += [msgspec.to_builtins(written)] if written and not written.derived else []
    return set(strings_in(said))


def _is_unedited(project: Project, story: Story, paths: Mapping[str, Path]) -> bool:
    """For files that another machine wrote: whether they say just what the record has said."""
    read = plugins.source("trail").read(str(paths["json"]), project.site, plugins.Selection())
    filed = next((each for each in read if isinstance(each, Story)), None)
    if filed is None:
        return False
    id, store = story.trajectory.id, project.store
    logged = store.records([id, *events.ids_in(store, [id])]).values()
    known = set(strings_in([decode(record.body) for each in logged for record in each]))
    ids, until = {each.id for each in filed.events}, max((e.ts for e in filed.events), default=0)
    removed = any(e.type == "decision" and e.ts < until and e.id not in ids for e in story.events)
    page, rendered = (
        _text(paths["markdown"]),
        plugins.exporter("markdown").render(filed, project.site),
    )
    is_ours = page in ("", rendered) or first_pages.is_unchanged(page, filed)
    is_known = _statements(filed) <= known | _statements(story)
    return is_known and not removed and is_ours


def _keep(project: Project, trajectory: str, path: Path, written: str, rendered: str) -> None:
    folder = private_folder(str(project.folder), _FOLDER, trajectory)
    name = f"{short_hash(written)}-{short_hash(rendered)}{path.suffix}"
    write_atomically(Path(folder, name), rendered, 0o600)
    for old in _versions(project, trajectory)[_KEPT_VERSIONS:]:
        with suppress(FileNotFoundError):
            old.unlink()


def write(project: Project, story: Story, paths: Mapping[str, Path], *, erasing: bool) -> None:
    """Write all of a story's files, given by format, or none.

    `erasing`: the files hold something that was forgotten, and so do the earlier versions.
    """
    id = story.trajectory.id
    rendered = {
        path: plugins.exporter(format).render(story, project.site).replace("\r\n", "\n")
        for format, path in paths.items()
    }
    updated = {path: _updated(project, id, path, text) for path, text in rendered.items()}
    if edited := [path for path, text in updated.items() if text is None]:
        # Release 0.1.0 kept no versions, and what `forget` erases must leave its files too.
        if not ((erasing and not _versions(project, id)) or _is_unedited(project, story, paths)):
            raise EditedStory(
                f"The story was not updated, since that could undo changes in {edited[0]}. "
                f"To take in what was added there, run `trajectory import {paths['json']}`. "
                f"To replace both files, delete them. Then run `trajectory complete {id}`."
            )
        updated = dict(rendered)
    if erasing:
        blank(project, id)
    for path, text in updated.items():
        _keep(project, id, path, text or "", rendered[path])
        if _text(path) != text:
            if path.is_symlink():
                path.unlink()
            write_atomically(path, text or "")
