"""The record as JSON, in the shape that `trail` validates. Nothing in a `Story` is lost."""

from __future__ import annotations

import msgspec

from trajectories.markdown_text import web_url
from trajectories.model import Chapter, Detail, Event, Json, Participant, Retrospective, Story
from trajectories.plugins import Site
from trajectories.story.export import json_text
from trajectories.story.record_format import (
    DOUBLED,
    EVENT_KEY,
    NOT_GIVEN,
    NOT_GIVEN_TAG,
    SIGNIFICANCES,
    STORY_KEY,
    TRAIL,
)
from trajectories.text import clip
from trajectories.times import iso

_TITLE_LIMIT = 500
_NEUTRAL_CONFIDENCE = 0.5


class _Missing(set[str]):
    """A tag for each required field that had no value."""

    def fill(self, field: str, text: str) -> str:
        if not text:
            self.add(NOT_GIVEN_TAG + field)
        return text or NOT_GIVEN


def present(**fields: object) -> Json:
    """The validator rejects `null`, so what is absent is left out."""
    return {name: value for name, value in fields.items() if value}


def _without(value: object, *names: str) -> Json:
    return {name: each for name, each in msgspec.to_builtins(value).items() if name not in names}


def _time(ts: int | None) -> str:
    return "" if ts is None else iso(ts)


def _decision(raw: Json) -> Json:
    fields = {"question": raw["question"], "chosen": "", "alternatives": [], "reasoning": ""} | raw
    fields["alternatives"] = [
        each["option"] if isinstance(each, dict) and not each.get("reason") else each
        for each in fields["alternatives"]
    ]
    return fields


def _event(event: Event) -> Json:
    missing, raw, content = _Missing(), msgspec.to_builtins(event.raw), event.content
    if event.type == "decision" and "question" in raw:
        raw = _decision(raw)
        if raw.pop(DOUBLED, False):
            content = f"{content}: {content}"
    rest = _without(event, "ts", "type", "content", "raw", "tags", "source", "trajectory")
    significance = rest.pop("significance") if event.significance in SIGNIFICANCES else ""
    return {
        "ts": max(event.ts, 1),
        "type": event.type,
        "content": missing.fill("content", content),
        **present(significance=significance, tags=[*event.tags, *missing], source=event.source),
        "raw": raw | {EVENT_KEY: rest},
    }


def _chapter(chapter: Chapter, missing: _Missing) -> Json:
    return {
        "id": chapter.id,
        "title": missing.fill("title", chapter.title),
        "agentName": missing.fill("agentName", chapter.agent),
        "startedAt": iso(chapter.started_at),
        **present(endedAt=_time(chapter.ended_at)),
        "events": [_event(event) for event in chapter.events],
    }


def _agent(agent: Participant, missing: _Missing) -> Json:
    return {
        "name": missing.fill("name", agent.name),
        "role": missing.fill("role", agent.role),
        "joinedAt": iso(agent.joined_at),
        **present(leftAt=_time(agent.left_at)),
    }


def _retrospective(written: Retrospective, missing: _Missing) -> Json:
    decisions = [_decision(msgspec.to_builtins(each)) for each in written.decisions]
    for decision in decisions:
        for field in ("question", "chosen", "reasoning"):
            decision[field] = missing.fill(field, decision[field])
    if written.confidence is None:
        missing.add(NOT_GIVEN_TAG + "confidence")
    return {
        "summary": missing.fill("summary", written.summary),
        "approach": missing.fill("approach", written.approach),
        "decisions": decisions,
        "challenges": written.challenges,
        "learnings": written.learnings,
        "suggestions": written.suggestions,
        "confidence": _NEUTRAL_CONFIDENCE if written.confidence is None else written.confidence,
        **present(
            derived=written.derived, modelWritten=written.model_written, outdated=written.outdated
        ),
    }


def _task(story: Story, missing: _Missing) -> Json:
    trajectory = story.trajectory
    # JavaScript counts a character outside the basic plane as two.
    doubles = sum(letter > "\uffff" for letter in trajectory.title)
    title = clip(trajectory.title, max(_TITLE_LIMIT - doubles, _TITLE_LIMIT // 2))
    task = {"title": missing.fill("title", title), **present(description=trajectory.description)}
    for issue in trajectory.issues[:1]:
        task["source"] = {
            "system": issue.system,
            "id": issue.id,
            **present(url=web_url(issue.url)),
        }
    return task


def _extension(story: Story, title: str) -> Json:
    trajectory = story.trajectory
    fields = _without(
        trajectory, "id", "status", "started_at", "completed_at", "description", "tags"
    )
    if title == trajectory.title:
        del fields["title"]
    return present(
        detail=story.detail,
        trajectory=fields,
        titleSources={each.id: each.title_source for each in story.chapters if each.title_source},
        subjects={commit.sha: commit.subject for commit in story.commits if commit.subject},
        tokens=story.tokens,
    )


def record(story: Story) -> Json:
    trajectory, missing = story.trajectory, _Missing()
    task = _task(story, missing)
    trail_fields = trajectory.extra.get(TRAIL, {})
    retrospective = story.retrospective and (
        _retrospective(story.retrospective, missing)
        | present(timeSpent=trail_fields.get("timeSpent"))
    )
    return {
        "id": trajectory.id,
        "version": 1,
        "task": task,
        "status": trajectory.status,
        "startedAt": iso(trajectory.started_at),
        **present(completedAt=_time(trajectory.completed_at)),
        "agents": [_agent(agent, missing) for agent in story.agents],
        "chapters": [_chapter(chapter, missing) for chapter in story.chapters],
        **present(retrospective=retrospective),
        "commits": [commit.sha for commit in story.commits],
        "filesChanged": story.files,
        "projectId": story.project,
        **present(workflowId=trail_fields.get("workflowId"), _trace=trail_fields.get("_trace")),
        "tags": [*trajectory.tags, *sorted(missing)],
        STORY_KEY: _extension(story, task["title"]),
    }


class Record:
    detail: Detail = "steps"

    def render(self, story: Story, site: Site) -> str:
        return json_text(record(story))


exporter = Record()
