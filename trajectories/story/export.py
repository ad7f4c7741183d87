"""A trajectory in a format, and the story files that `complete` leaves in the repository."""

from __future__ import annotations

from pathlib import Path

import msgspec

from trajectories import plugins, times
from trajectories.errors import BadInput
from trajectories.model import Detail, Event, Story
from trajectories.project import Project
from trajectories.store import trajectories
from trajectories.story import decisions, stories, story_files
from trajectories.story.sharing import Sharing, is_chosen
from trajectories.story.withholding import Notify, withhold

_STORY_FILES = {"json": ".trajectory.json", "markdown": ".trajectory.md"}
_SHORT_NAMES = {"md": "markdown"}


def export(
    project: Project,
    ref: str | None = None,
    format: str = "markdown",
    detail: Detail | None = None,
    notify: Notify | None = None,
) -> str:
    """One trajectory as text. With no `detail`, the format's usual level."""
    name, known = _SHORT_NAMES.get(format.lower(), format.lower()), plugins.names("exporter")
    if name not in known:
        raise BadInput(f"There is no format called {format!r}. Use one of: {', '.join(known)}.")
    exporter = plugins.exporter(name)
    detail = detail or exporter.detail
    if detail == "story":
        story = shareable_story(project, ref, notify)
    else:
        story = _without_machine_paths(Sharing(project), stories.story(project, ref, detail))
    return exporter.render(story, project.site)


def format_for(path: str) -> str:
    """The format that a file's name suggests."""
    suffix = Path(path).suffix.lower()[1:]
    return suffix if suffix in plugins.names("exporter") else "markdown"


def json_text(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"


def _hide_local_replacements(project: Project, story: Story) -> None:
    """A shared story must not point at a decision that stays on this machine."""

    def is_shared(later: Event) -> bool:
        task = trajectories.get(project.store, later.trajectory)
        chosen = task is not None and (task.id == story.trajectory.id or is_chosen(task))
        return chosen or later.type == "lesson"

    marked = [event for event in story.events if event.as_decision.pop("replacedBy", None)]
    decisions.mark_replaced(project.store, marked, is_shared)


def _without_machine_paths(sharing: Sharing, story: Story) -> Story:
    return msgspec.convert(sharing.without_machine_paths(msgspec.to_builtins(story)), Story)


def shareable_story(
    project: Project, ref: str | None = None, notify: Notify | None = None
) -> Story:
    """The `story` level, with nothing of this machine, so that it is the same on any other."""
    story, sharing = stories.story(project, ref, "story"), Sharing(project)
    id, written = story.trajectory.id, story.retrospective
    shared = sharing.files([*story.files, *(path for each in story.events for path in each.files)])
    story.files = [path for path in story.files if path in shared]
    for event in story.events:
        event.files = [path for path in event.files if path in shared]
    for each in withhold(project.store, story):
        if notify:
            notify(each)
    _hide_local_replacements(project, story)
    if written and written.derived:
        story.retrospective = stories.derived_summary(story)
    elif written and written.outdated:
        written.outdated = not shared.isdisjoint(
            stories.changed_after_retrospective(project.store, id)
        )
    # Any later step moves it, which would change the files though the story is the same.
    story.trajectory.last_at = 0
    return _without_machine_paths(sharing, story)


def _story_folder(project: Project, story: Story) -> Path:
    task, top = story.trajectory, project.root / story_files.FOLDER
    # A merge can move the start to another month, and the files stay where they are.
    written = sorted(top.glob(f"[0-9]*-[0-9][0-9]/{task.id}{_STORY_FILES['json']}"))
    folder = written[0].parent if written else top / times.iso(task.started_at)[:7]
    real, root = folder.resolve(), project.root.resolve()
    if not real.is_relative_to(root) or ".git" in real.relative_to(root).parts:
        raise BadInput(
            f"{folder} is behind a link that leaves the repository, so the story was not "
            "written. Replace the link with a folder, or use `trajectory export -o PATH`."
        )
    return folder


def write_story(project: Project, trajectory_id: str, *, erasing: bool = False) -> list[Path]:
    """Write or update a trajectory's two files in the checkout, and return both.

    What people changed in them stays. If it cannot, this raises `BadInput` and writes nothing.
    """
    from trajectories.story import file_versions

    story = shareable_story(project, trajectory_id)
    folder, id = _story_folder(project, story), story.trajectory.id
    paths = {format: folder / f"{id}{suffix}" for format, suffix in _STORY_FILES.items()}
    file_versions.write(project, story, paths, erasing=erasing)
    return list(paths.values())
