"""A project as a folder of linked Markdown notes, for Obsidian.

Pages are named by id, so that links outlive a new title. A file is ours only while its front matter
says so, and no other file is ever changed or removed.
"""

from __future__ import annotations

import re
from pathlib import Path

import yaml
from msgspec import Struct

from trajectories import plugins, times
from trajectories.errors import BadInput
from trajectories.files import write_atomically
from trajectories.lessons.capsule import Choice, chosen, shareable_lessons
from trajectories.lessons.listing import evidence_of
from trajectories.lessons.model import KINDS, Lesson
from trajectories.lessons.reading import View
from trajectories.markdown_text import code, inline, paragraphs
from trajectories.model import Event, Json, Story
from trajectories.patterns import regex
from trajectories.project import Project
from trajectories.story import decisions
from trajectories.story.export import shareable_story
from trajectories.story.withholding import Notify
from trajectories.text import one_line

GENERATOR = "trajectory"
_FOLDERS = {"les": "lessons", "evt": "decisions", "traj": "trajectories"}
_OURS = regex(rf"---\r?\ngenerator: {GENERATOR}\r?\nproject: (.*?)\r?\n")
_INDEX = "index.md"


class VaultReport(Struct):
    pages: int
    written: int = 0
    removed: int = 0
    #: Files of the user's that stand where a page would go.
    left_alone: list[str] = []


def _day(ts: int) -> str:
    return times.iso(ts)[:10]


def _place(id: str) -> str:
    return f"{_FOLDERS.get(id.partition('_')[0], 'decisions')}/{re.sub(r'[^A-Za-z0-9_-]', '-', id)}"


def _section(title: str, lines: list[str]) -> str:
    return f"## {title}\n\n" + "\n".join(f"- {line}" for line in lines) if lines else ""


class _Vault:
    def __init__(self, project: Project, choice: Choice, notify: Notify | None) -> None:
        self.project, self.view = project, View(project)
        tasks, lessons = chosen(project, choice, "all")
        wanted = [each for each in lessons if each.retired_as not in ("rejected", "merged")]
        self.lessons = shareable_lessons(project, wanted, notify)
        self.evidence = {lesson.id: evidence_of(self.view, lesson.id) for lesson in self.lessons}
        self.stories = [shareable_story(project, task.id, notify) for task in tasks]
        self.decisions = [
            (event, story.trajectory.id)
            for story in self.stories
            for event in story.events
            if event.type == "decision"
        ]
        # A story does not point at work that stays on this machine, but replacements must show.
        decisions.mark_replaced(project.store, [event for event, _ in self.decisions])
        self.titles = {each.trajectory.id: each.trajectory.title for each in self.stories} | {
            lesson.id: lesson.text for lesson in self.lessons
        }
        self.titles |= {event.id: event.content for event, _ in self.decisions}
        self.supported: dict[str, dict[str, None]] = {}
        for id, evidence in self.evidence.items():
            for each in evidence:
                self.supported.setdefault(each.trajectory_id, {})[id] = None

    def link(self, id: str) -> str:
        if id not in self.titles:
            return code(id)
        label = one_line(re.sub(r"[\[\]|#^<>`\\$%*]+", " ", self.titles[id]), 100)
        return f"[[{_place(id)}|{label}]]"

    def page(self, fields: Json, *blocks: str) -> str:
        front = {"generator": GENERATOR, "project": self.project.id}
        front |= {name: value for name, value in fields.items() if value not in ("", [])}
        matter = yaml.safe_dump(front, sort_keys=False, allow_unicode=True, width=10_000)
        return f"---\n{matter}---\n\n" + "\n\n".join(filter(None, blocks)).strip() + "\n"

    def lesson(self, lesson: Lesson) -> str:
        fields = {
            "type": "lesson",
            "id": lesson.id,
            "title": lesson.text,
            "created": _day(lesson.created_at),
        }
        fields |= {name: getattr(lesson, name) for name in ("kind", "scope", "status", "key")}
        evidence = [
            " ".join(filter(None, (_day(each.ts), each.source, *map(self.link, ends))))
            for each in self.evidence[lesson.id]
            for ends in [filter(None, (each.trajectory_id, each.event_id))]
        ]
        return self.page(
            {**fields, "support": lesson.support, "tags": [f"lesson/{lesson.kind}", *lesson.flags]},
            inline(lesson.text),
            _section(
                "Superseded by", [self.link(lesson.replaced_by)] if lesson.replaced_by else []
            ),
            _section("In conflict with", [*map(self.link, lesson.conflicts)]),
            _section("Files", [*map(code, lesson.files)]),
            _section("Evidence", evidence),
        )

    def decision(self, event: Event, trajectory: str) -> str:
        newer = str(event.as_decision.get("replacedBy", ""))
        rejected = [
            inline(": ".join(map(str, each.values())) if isinstance(each, dict) else str(each))
            for each in event.as_decision.get("alternatives", ())
        ]
        fields = {"type": "decision", "id": event.id, "title": one_line(event.content)}
        return self.page(
            fields | {"created": _day(event.ts), "status": "replaced" if newer else "standing"},
            f"# {inline(event.content)}",
            paragraphs(str(event.as_decision.get("reasoning", ""))),
            _section("Rejected", rejected),
            _section("Replaced by", [self.link(newer)] if newer else []),
            _section("Made in", [self.link(trajectory)]),
        )

    def story(self, story: Story) -> str:
        task = story.trajectory
        decided = [self.link(event.id) for event in story.events if event.type == "decision"]
        fields = {"type": "trajectory", "id": task.id, "title": task.title, "status": task.status}
        return self.page(
            {**fields, "created": _day(task.started_at), "tags": task.tags},
            plugins.exporter("markdown").render(story, self.project.site).strip(),
            _section("Linked notes", [*decided, *map(self.link, self.supported.get(task.id, ()))]),
        )

    def index(self) -> str:
        active = [lesson for lesson in self.lessons if lesson.status == "active"]
        current = [event.id for event, _ in self.decisions if "replacedBy" not in event.as_decision]
        groups = {
            f"Lessons: {kind}": [lesson.id for lesson in active if lesson.kind == kind]
            for kind in KINDS
        }
        groups["Proposed lessons"] = [
            lesson.id for lesson in self.lessons if lesson.status == "proposed"
        ]
        groups["Decisions that stand"] = current[::-1]
        groups["Trajectories"] = [story.trajectory.id for story in reversed(self.stories)]
        sections = (_section(title, [*map(self.link, ids)]) for title, ids in groups.items())
        return self.page({"type": "index"}, f"# {inline(self.project.name)}", *sections)

    def pages(self) -> dict[str, str]:
        pages = {lesson.id: self.lesson(lesson) for lesson in self.lessons}
        pages |= {event.id: self.decision(event, whose) for event, whose in self.decisions}
        pages |= {story.trajectory.id: self.story(story) for story in self.stories}
        return {_INDEX: self.index()} | {f"{_place(id)}.md": text for id, text in pages.items()}


def _read(path: Path) -> tuple[str, str]:
    """The project that a page was written for, if it is ours, and its text."""
    is_plain = path.is_file() and not path.is_symlink()
    text = path.read_text(encoding="utf-8-sig", errors="replace") if is_plain else ""
    ours = _OURS.match(text)
    return (ours[1].strip("'") if ours else ""), text


def write_vault(
    project: Project, folder: str | Path, choice: Choice | None = None, notify: Notify | None = None
) -> VaultReport:
    """Run again, it changes only what has changed, and removes its pages that have gone."""
    root, choice = project.cwd / folder, choice or Choice()
    if root.exists() and not root.is_dir():
        raise BadInput(f"{folder} is a file, and a vault is a folder. Name another.")
    if _read(root / _INDEX)[0] not in ("", project.id):
        raise BadInput(f"{folder} holds another project's vault. Give each its own folder.")
    pages = _Vault(project, choice, notify).pages()
    report = VaultReport(len(pages))
    for name, text in pages.items():
        owner, old = _read(root / name)
        if owner != project.id and ((root / name).exists() or (root / name).is_symlink()):
            report.left_alone.append(name)
        elif old != text:
            write_atomically(root / name, text)
            report.written += 1
    for path in (path for each in _FOLDERS.values() for path in (root / each).glob("*.md")):
        if path.relative_to(root).as_posix() not in pages:
            owner, text = _read(path)
            # A copy under another name is the user's.
            if owner == project.id and f"\nid: {path.stem}\n" in text:
                path.unlink()
                report.removed += 1
    return report
