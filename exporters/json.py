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


class _Gaps(set[str]):
    """The tags that name each demanded field that nobody gave."""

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
    gaps, raw, content = _Gaps(), msgspec.to_builtins(event.raw), event.content
    if event.type == "decision" and "question" in raw:
        raw = _decision(raw)
        if raw.pop(DOUBLED, False):
            content = f"{content}: {content}"
    rest = _without(event, "ts", "type", "content", "raw", "tags", "source", "trajectory")
    significance = rest.pop("significance") if event.significance in SIGNIFICANCES else ""
    return {
        "ts": max(event.ts, 1),
        "type": event.type,
        "content": gaps.fill("content", content),
        **present(significance=significance, tags=[*event.tags, *gaps], source=event.source),
        "raw": raw | {EVENT_KEY: rest},
    }


def _chapter(chapter: Chapter, gaps: _Gaps) -> Json:
    return {
        "id": chapter.id,
        "title": gaps.fill("title", chapter.title),
        "agentName": gaps.fill("agentName", chapter.agent),
        "startedAt": iso(chapter.started_at),
        **present(endedAt=_time(chapter.ended_at)),
        "events": [_event(event) for event in chapter.events],
    }


def _agent(agent: Participant, gaps: _Gaps) -> Json:
    return {
        "name": gaps.fill("name", agent.name),
        "role": gaps.fill("role", agent.role),
        "joinedAt": iso(agent.joined_at),
        **present(leftAt=_time(agent.left_at)),
    }


def _retrospective(it: Retrospective, gaps: _Gaps) -> Json:
    decisions = [_decision(msgspec.to_builtins(each)) for each in it.decisions]
    for decision in decisions:
        for field in ("question", "chosen", "reasoning"):
            decision[field] = gaps.fill(field, decision[field])
    if it.confidence is None:
        gaps.add(NOT_GIVEN_TAG + "confidence")
    return {
        "summary": gaps.fill("summary", it.summary),
        "approach": gaps.fill("approach", it.approach),
        "decisions": decisions,
        "challenges": it.challenges,
        "learnings": it.learnings,
        "suggestions": it.suggestions,
        "confidence": _NEUTRAL_CONFIDENCE if it.confidence is None else it.confidence,
        **present(derived=it.derived, modelWritten=it.model_written, outdated=it.outdated),
    }


def _task(story: Story, gaps: _Gaps) -> Json:
    it = story.trajectory
    # JavaScript counts a character outside the basic plane as two.
    doubles = sum(letter > "\uffff" for letter in it.title)
    title = clip(it.title, max(_TITLE_LIMIT - doubles, _TITLE_LIMIT // 2))
    task = {"title": gaps.fill("title", title), **present(description=it.description)}
    for issue in it.issues[:1]:
        task["source"] = {
            "system": issue.system,
            "id": issue.id,
            **present(url=web_url(issue.url)),
        }
    return task


def _beyond_the_format(story: Story, title: str) -> Json:
    it = story.trajectory
    facts = _without(it, "id", "status", "started_at", "completed_at", "description", "tags")
    if title == it.title:
        del facts["title"]
    return present(
        detail=story.detail,
        trajectory=facts,
        titleSources={each.id: each.title_source for each in story.chapters if each.title_source},
        subjects={commit.sha: commit.subject for commit in story.commits if commit.subject},
        tokens=story.tokens,
    )


def record(story: Story) -> Json:
    it, gaps = story.trajectory, _Gaps()
    task = _task(story, gaps)
    trails_own = it.extra.get(TRAIL, {})
    retrospective = story.retrospective and (
        _retrospective(story.retrospective, gaps) | present(timeSpent=trails_own.get("timeSpent"))
    )
    return {
        "id": it.id,
        "version": 1,
        "task": task,
        "status": it.status,
        "startedAt": iso(it.started_at),
        **present(completedAt=_time(it.completed_at)),
        "agents": [_agent(agent, gaps) for agent in story.agents],
        "chapters": [_chapter(chapter, gaps) for chapter in story.chapters],
        **present(retrospective=retrospective),
        "commits": [commit.sha for commit in story.commits],
        "filesChanged": story.files,
        "projectId": story.project,
        **present(workflowId=trails_own.get("workflowId"), _trace=trails_own.get("_trace")),
        "tags": [*it.tags, *sorted(gaps)],
        STORY_KEY: _beyond_the_format(story, task["title"]),
    }


class Record:
    detail: Detail = "steps"

    def render(self, story: Story, site: Site) -> str:
        return json_text(record(story))


exporter = Record()
