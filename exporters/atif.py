"""ATIF v1.8: the conversation step by step, for evaluation and training tools.

It has no place for chapters, decisions or a retrospective, so the whole record goes in `extra`.
"""

from __future__ import annotations

import msgspec
from msgspec.structs import replace

from trajectories.model import Detail, Event, Json, Story, Tokens, is_subagent
from trajectories.plugins import Site
from trajectories.story.export import json_text
from trajectories.story.lines import fact, is_call
from trajectories.story.record_format import ATIF_EVENT_KEY, ATIF_RECORD_KEY
from trajectories.times import iso

from .json import present, record

_VERSION = "ATIF-v1.8"
_UNKNOWN = "unknown"
_NOTES = (
    "Text is redacted, and tool input and output are bounded excerpts. "
    "The client's version is not recorded."
)
#: The parts of an agent's step, in the order in which a model gives them.
_PARTS = ("reasoning_content", "message", "tool_calls")


def _arguments(event: Event) -> Json:
    written = event.excerpt.get("input", "")
    try:
        return msgspec.json.decode(written, type=Json)
    except msgspec.DecodeError:
        name = "command" if fact(event, "tool") == "Bash" else "input"
        return present(**{name: written}, files=event.files)


def _call(event: Event) -> Json:
    id = fact(event, "toolUseId") or event.id
    call = {
        "tool_call_id": id,
        "function_name": fact(event, "tool") or event.kind or _UNKNOWN,
        "arguments": _arguments(event),
        "extra": present(summary=event.content, kind=event.kind, diff=event.excerpt.get("diff")),
    }
    result = {
        "source_call_id": id,
        **present(content=event.excerpt.get("output")),
        "extra": {ATIF_EVENT_KEY: event.id, **present(outcome=event.outcome)},
    }
    return {"tool_calls": [call], "observation": {"results": [result]}}


def _part(event: Event) -> Json:
    if is_call(event):
        return _call(event)
    field = {"thinking": "reasoning_content", "reply": "message", "prompt": "message"}
    return {field[event.type]: event.content} if event.type in field else {}


def _steps(events: list[Event]) -> list[Json]:
    steps: list[Json] = []
    reached = len(_PARTS)
    for event in events:
        if not (part := _part(event)):
            continue
        source = "user" if event.type == "prompt" else "agent"
        place = _PARTS.index(next(iter(part)))
        if source == "user" or place <= reached:
            step = {"step_id": len(steps) + 1, "timestamp": iso(event.ts), "source": source}
            steps.append(step | {"message": ""})
        steps[-1] |= part
        reached = len(_PARTS) if source == "user" else place
    return steps


def _totals(tokens: dict[str, Tokens]) -> Json:
    used = tokens.values()
    return {
        "total_prompt_tokens": sum(
            each.input + each.cache_read + each.cache_write for each in used
        ),
        "total_completion_tokens": sum(each.output for each in used),
        "total_cached_tokens": sum(each.cache_read for each in used),
    }


def _document(story: Story, id: str, name: str, steps: list[Json]) -> Json:
    return {
        "schema_version": _VERSION,
        "session_id": story.trajectory.id,
        "trajectory_id": id,
        "agent": {"name": name or _UNKNOWN, "version": _UNKNOWN},
        "steps": steps,
    }


def _without_output(story: Story) -> Story:
    """The steps already hold each call's output."""

    def trimmed(event: Event) -> Event:
        kept = {name: text for name, text in event.excerpt.items() if name != "output" or not text}
        return replace(event, excerpt=kept) if is_call(event) else event

    chapters = [replace(each, events=list(map(trimmed, each.events))) for each in story.chapters]
    return replace(story, chapters=chapters)


class Atif:
    detail: Detail = "full"

    def render(self, story: Story, site: Site) -> str:
        trajectory = story.trajectory
        by_agent: dict[str, list[Event]] = {"": []}
        for event in sorted(story.events, key=lambda event: event.ts):
            key = f"{event.agent}/{fact(event, 'subagent')}" if event.by_subagent else ""
            by_agent.setdefault(key, []).append(event)
        lead = next((each.name for each in story.agents if not is_subagent(each.name)), "")
        # The format requires a step.
        task = {"step_id": 1, "timestamp": iso(trajectory.started_at), "source": "system"}
        document = _document(
            story,
            trajectory.id,
            lead,
            _steps(by_agent.pop("")) or [task | {"message": trajectory.title}],
        )
        if story.tokens:
            model = max(sorted(story.tokens), key=lambda name: story.tokens[name].output)
            document["agent"]["model_name"] = model
            document["final_metrics"] = _totals(story.tokens)
        subagents = [
            _document(story, f"{trajectory.id}/{key}", events[0].agent, steps)
            for key, events in by_agent.items()
            if (steps := _steps(events))
        ]
        extra = {ATIF_RECORD_KEY: record(_without_output(story))}
        return json_text(
            document | present(subagent_trajectories=subagents, notes=_NOTES, extra=extra)
        )


exporter = Atif()
