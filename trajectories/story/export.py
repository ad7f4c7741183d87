"""A trajectory in a format, and the story files that `complete` leaves in the repository."""

from __future__ import annotations

from pathlib import Path

import msgspec

from trajectories import plugins, times
from trajectories.errors import BadInput
from trajectories.model import Chapter, Detail, Event, Story, Trajectory
from trajectories.project import Project
from trajectories.store import events, trajectories
from trajectories.story import decisions, stories, story_files
from trajectories.story.sharing import Sharing, is_chosen

_STORY_FILES = {"json": ".trajectory.json", "markdown": ".trajectory.md"}
_SHORT_NAMES = {"md": "markdown"}


def export(
    project: Project, ref: str | None = None, format: str = "markdown", detail: Detail | None = None
) -> str:
    """One trajectory as text. With no `detail`, the format's usual level."""
    name, known = _SHORT_NAMES.get(format.lower(), format.lower()), plugins.names("exporter")
    if name not in known:
        raise BadInput(f"There is no format called {format!r}. Use one of: {', '.join(known)}.")
    exporter = plugins.exporter(name)
    detail = detail or exporter.detail
    story = (
        shareable_story(project, ref) if detail == "story" else stories.story(project, ref, detail)
    )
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


def shareable_story(project: Project, ref: str | None = None) -> Story:
    """The `story` level, with nothing of this machine, so that it is the same on any other."""
    story, sharing = stories.story(project, ref, "story"), Sharing(project)
    id, written = story.trajectory.id, story.retrospective
    shared = sharing.files([*story.files, *(path for each in story.events for path in each.files)])
    story.files = [path for path in story.files if path in shared]
    for event in story.events:
        event.files = [path for path in event.files if path in shared]
    _hide_local_replacements(project, story)
    if written and written.derived:
        story.retrospective = stories.derived_summary(story)
    elif written and written.outdated:
        written.outdated = not shared.isdisjoint(
            stories.changed_after_retrospective(project.store, id)
        )
    # Any later step moves it, which would change the files though the story is the same.
    story.trajectory.last_at = 0
    return msgspec.convert(sharing.without_machine_paths(msgspec.to_builtins(story)), Story)


def typed_reasons(project: Project, story: Story) -> list[Event]:
    """Its decisions whose reasoning is what a person typed after picking an option."""
    picked = [
        e for e in story.events if e.type == "decision" and e.as_decision.get("derived") == "reply"
    ]
    sources = events.by_id(project.store, (id for each in picked for id in each.parents))
    prompts = [" ".join(each.content.split()) for each in sources.values() if each.type == "prompt"]
    return [
        each
        for each in picked
        if (reason := str(each.as_decision.get("reasoning", "")).removesuffix("…"))
        and any(reason in prompt for prompt in prompts)
    ]


def from_prompts(project: Project, trajectory: str) -> dict[str, str]:
    """The words of prompts that its story holds, each with what it is there: a title or reason."""
    story = stories.story(project, trajectory, "story")
    titled: list[Trajectory | Chapter] = [story.trajectory, *story.chapters]
    taken = {each.title: "title" for each in titled if each.title_source == "prompt"}
    return taken | {
        each.as_decision["reasoning"]: "reason" for each in typed_reasons(project, story)
    }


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
