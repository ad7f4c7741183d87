"""What can be found: events, the tasks themselves, and lessons."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from trajectories.model import FOREIGN_SOURCE, HIDDEN, KINDS_WITH_PROSE, Event, Trajectory
from trajectories.patterns import regex
from trajectories.project import Project
from trajectories.store import events, listings, trajectories

#: The type of the document that stands for a trajectory's title and description.
TASK = "task"
#: Found by their words alone: they are many, and say nothing that a model could paraphrase.
STEPS = frozenset({"tool_call", "tool_result", "file_change", "thinking"})
#: Embedded before the rest, since most questions are about them.
CONCLUSIONS = frozenset({TASK, "decision", "dead_end", "retrospective", "fix", "lesson"})
_DETAILS = {
    "decision": ("question", "chosen", "reasoning", "alternatives"),
    "retrospective": ("approach", "decisions", "challenges", "learnings", "suggestions"),
    "prompt": ("question",),
    "error": ("error",),
    "fix": ("error", "command"),
    "commit": ("sha", "body"),
    "pull_request": ("title", "body"),
}
_FILES_INDEXED = 200
_EMBEDDED_CHARACTERS = 1000
#: A reply opens with its point, and replies are most of what there is to embed.
_EMBEDDED_OF_REPLY = 300
_FEWEST_EMBEDDED = 8
_FOLDERS = regex(r"(?<![\w./~@-])(?:[\w.~@-]*/){2,}(?=\w)")
_LONGEST_NARRATION = 400
#: A reply that ends by announcing the agent's next step.
_ANNOUNCEMENT = regex(
    r"(?i)(?::|\.\.\.|(?:^|[.!:—] |\n)(?:(?:next|first|then),? )?"
    r"(?:let me(?! know)|let's|i'll|i will|i need to|now)\b.*)$"
)


def _task(trajectory: Trajectory) -> Event:
    lines = [trajectory.title if trajectory.title_source else "", trajectory.description]
    for issue in trajectory.issues:
        lines += [issue.id, issue.title, issue.description]
    return Event(
        id=trajectory.id,
        ts=trajectory.started_at,
        type=TASK,
        content="\n".join(dict.fromkeys(filter(None, lines + trajectory.tags))),
        trajectory=trajectory.id,
    )


def _has_prose(call: Event) -> bool:
    """Whether its input is a plan, a commit message or the description of a pull request."""
    return call.kind in KINDS_WITH_PROSE


def load(
    project: Project,
    keys: list[str],
    purpose: Literal["index", "search", "hint"],
    as_of: int | None = None,
) -> dict[str, Event]:
    """The documents with these record keys, read from the log's tables as they are now."""
    found = events.by_id(project.store, keys)
    rest = [key for key in keys if key not in found]
    found = {key: each for key, each in found.items() if each.type != HIDDEN}
    events.with_excerpts(project.store, [each for each in found.values() if _has_prose(each)])
    if purpose != "index":
        # Another machine may have moved an event to a trajectory that it has not shared yet.
        here = {"", *listings.existing(project.store, {each.trajectory for each in found.values()})}
        found = {key: each for key, each in found.items() if each.trajectory in here}
    if rest:
        found |= {task.id: _task(task) for task in trajectories.by_id(project.store, rest)}
    if ids := [key for key in rest if key.startswith("les_")]:
        # Late, because a hint at a tool call seldom needs lessons.
        from trajectories.lessons import delivery

        found |= {each.id: each for each in delivery.documents(project, ids, purpose, as_of)}
    return found


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _strings(each)
    elif isinstance(value, dict):
        for name, each in value.items():
            if name == "alternatives" and isinstance(each, list):
                yield from (f"Rejected: {': '.join(_strings(option))}" for option in each)
            else:
                yield from _strings(each)


def prose(document: Event) -> str:
    """What it says, with each part once."""
    # A marker is found as the lesson that it proposed, which knows whether it is retired.
    is_marker = document.type == "lesson" and document.source != FOREIGN_SOURCE and document.session
    if is_marker or document.type in ("usage", "file_change"):
        return ""
    text = document.content
    if document.type == "decision":
        # Some tools store one sentence as both the question and the choice.
        half = len(text) // 2 - 1
        text = text[:half] if text[half:] == f": {text[:half]}" else text
    for name in _DETAILS.get(document.type, ()):
        for part in _strings({name: document.raw.get(name)}):
            if part not in text:
                text += f"\n{part}"
    if _has_prose(document):
        text += f"\n{document.excerpt.get('input', '')}"
    return text


def with_files(document: Event, text: str) -> str:
    """The text to index: its prose, and those of its paths that the prose does not name."""
    paths = [path for path in document.files[:_FILES_INDEXED] if path not in text]
    return "\n".join([text, *paths]).strip() if paths else text


def _is_narration(document: Event, text: str) -> bool:
    """What an agent says between tool calls: most of its replies, and seldom an answer."""
    is_short_reply = document.type == "reply" and len(text) < _LONGEST_NARRATION
    return is_short_reply and bool(document.session and _ANNOUNCEMENT.search(text))


def without_folders(text: str) -> str:
    """With each long path cut to its last part. Folders are many tokens, and recur everywhere."""
    return _FOLDERS.sub("", text)


def meaning(document: Event, text: str) -> str:
    """The part of its prose that is embedded, if any."""
    if document.type in STEPS or len(text) < _FEWEST_EMBEDDED or _is_narration(document, text):
        return ""
    if document.type in ("error", "fix"):
        text = without_folders(text[:_EMBEDDED_CHARACTERS])
    return text[: _EMBEDDED_OF_REPLY if document.type == "reply" else _EMBEDDED_CHARACTERS]
