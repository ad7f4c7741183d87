"""Agent Trace 0.1.0: which lines of which files came from this trajectory."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from trajectories.git import queries as git
from trajectories.markdown_text import web_url
from trajectories.model import Detail, Event, Json, Story
from trajectories.plugins import Site
from trajectories.story.export import json_text
from trajectories.story.lines import changed_by, is_call
from trajectories.story.sharing import is_in_repository
from trajectories.times import iso

from . import line_origins
from .json import present

_VERSION = "0.1.0"
_METADATA_KEY = "dev.trajectory"
_MODEL_ID_LIMIT = 250
_PROVIDERS = {"claude": "anthropic", "gpt": "openai", "gemini": "google"}


def _known_commits(story: Story, root: Path) -> list[str]:
    """The full hashes of the commits that this repository has, with the tips last."""
    found = git.existing_commits(root, (commit.sha for commit in story.commits))
    return sorted(found, key=git.tips(root, found).__contains__)


def _ranges(numbers: Iterable[int]) -> Iterator[Json]:
    for _, run in groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0]):
        lines = [number for _, number in run]
        yield {"start_line": lines[0], "end_line": lines[-1]}


def _agent(story: Story) -> Json:
    """The model is named only if there was just one."""
    model = next(iter(story.tokens)) if len(story.tokens) == 1 else ""
    provider = _PROVIDERS.get(model.partition("-")[0])
    model_id = f"{provider}/{model}" if provider else model if "/" in model else ""
    return {"type": "ai", **present(model_id=model_id[:_MODEL_ID_LIMIT])}


def _related(story: Story) -> list[Json]:
    links = [("issue", issue.url) for issue in story.trajectory.issues]
    links += [
        ("pull_request", str(e.as_pull_request.get("url")))
        for e in story.events
        if e.type == "pull_request"
    ]
    return [{"type": type, "url": web_url(url)} for type, url in links if web_url(url)]


def _files(story: Story, root: Path, commits: list[str]) -> Iterator[Json]:
    edits: dict[str, list[Event]] = {path: [] for path in story.files}
    for event in filter(is_call, story.events):
        for path in changed_by(event) if event.outcome == "ok" else []:
            edits.setdefault(path, []).append(event)
    agent, related = _agent(story), present(related=_related(story))
    for path in sorted(filter(is_in_repository, edits)):
        if commits:
            agents, others = line_origins.in_commits(root, commits, path, edits[path])
        else:
            agents, others = line_origins.after_edits(edits[path]), set()
        conversations = [
            {"contributor": contributor, "ranges": list(_ranges(numbers)), **related}
            for contributor, numbers in ((agent, agents), ({"type": "unknown"}, others))
            if numbers
        ]
        if conversations:
            yield {"path": path, "conversations": conversations}


class AgentTrace:
    detail: Detail = "full"

    def render(self, story: Story, site: Site) -> str:
        trajectory, commits = story.trajectory, _known_commits(story, site.root)
        vcs = commits and {"type": "git", "revision": commits[-1]}
        trace = {
            "version": _VERSION,
            "id": uuid.uuid5(uuid.NAMESPACE_URL, ":".join([trajectory.id, *commits[-1:]])),
            "timestamp": iso(
                trajectory.completed_at or trajectory.last_at or trajectory.started_at
            ),
            **present(vcs=vcs),
            "tool": {"name": "trajectory"},
            "files": list(_files(story, site.root, commits)),
            "metadata": {
                _METADATA_KEY: {"id": trajectory.id, "title": trajectory.title, "commits": commits}
            },
        }
        return json_text(trace)


exporter = AgentTrace()
