"""An event as a line for a reader.

Text is plain, except for backticks around paths and commands.
"""

from __future__ import annotations

import re
from typing import Literal

from msgspec import Struct

from trajectories.model import Event
from trajectories.parse.coerce import strings, text_at
from trajectories.story.replies import undecorated
from trajectories.story.steps import is_finished_check
from trajectories.text import clip, one_line

Tone = Literal["routine", "plain", "good", "bad", "notable"]
SHORT_SHA = 7
_LINE_LIMIT = 240
_COMMAND_LIMIT = 70
_LABELS: dict[str, tuple[str, Tone]] = {
    "prompt": ("Request", "notable"),
    "reply": ("Reply", "plain"),
    "thinking": ("Thinking", "routine"),
    "decision": ("Decision", "notable"),
    "dead_end": ("Dropped", "bad"),
    "commit": ("Commit", "good"),
    "pull_request": ("Pull request", "good"),
    "fix": ("", "good"),
    "revert": ("", "bad"),
    "error": ("Error", "bad"),
    "tool_result": ("Result", "routine"),
    "message_sent": ("Sent", "plain"),
    "message_received": ("Received", "plain"),
}
_OUTCOMES = {"failed": "Failed", "refused": "Refused", "interrupted": "Interrupted"}
_REFUSED = "Not allowed to"
_NOT_ASKED = f"{_REFUSED} ask"


class Line(Struct, kw_only=True):
    label: str = ""
    text: str
    tone: Tone = "plain"
    #: Who did it, where that is not the chapter's agent.
    agent: str = ""
    #: The events that it stands for, in order.
    events: list[Event]


def in_backticks(text: str) -> str:
    return text if "`" in text else f"`{text}`"


def in_parentheses(text: str) -> str:
    """With a space before, or nothing for no text."""
    return f" ({text})" if text else ""


def fact(event: Event, name: str) -> str:
    """Text from `raw`, which in an imported event may hold anything."""
    return text_at(event.raw, name)


def is_call(event: Event) -> bool:
    return event.type == "tool_call" or (event.type == "error" and bool(event.kind))


def _label(event: Event) -> tuple[str, Tone]:
    if is_call(event):
        if event.as_call.get("undone"):
            return "Later undone", "bad"
        if is_finished_check(event):
            return ("Passed", "good") if event.outcome == "ok" else ("Failed", "bad")
        if event.content.startswith(_NOT_ASKED):
            return "Question dismissed", "plain"
        if event.outcome in _OUTCOMES:
            says_so = event.outcome in event.content.lower() or event.content.startswith(_REFUSED)
            return "" if says_so else _OUTCOMES[event.outcome], "bad"
        return "", "plain" if event.kind in ("edit", "push") else "routine"
    label, tone = _LABELS.get(event.type) or (re.sub("[_-]", " ", event.type).capitalize(), "plain")
    if event.type == "decision":
        marks = ["derived"] if event.as_decision.get("derived") else []
        marks += ["later replaced"] if event.as_decision.get("replacedBy") else []
        label += in_parentheses(", ".join(marks))
    elif event.type in ("message_sent", "message_received"):
        side = "to" if event.type == "message_sent" else "from"
        name = "everyone" if fact(event, side) == "*" else one_line(fact(event, side), 40)
        label += f" {side} {name}" if name else ""
    elif event.type == "observation" and event.kind:
        label += f" ({one_line(event.kind, 40).replace('_', ' ')})"
    return label, tone


def line_of(event: Event, lead: str = "", limit: int = _LINE_LIMIT) -> Line:
    """One event on one line. The line names its agent unless that is `lead`."""
    label, tone = _label(event)
    text = event.content[: limit * 2]
    text = one_line(undecorated(text) if event.type in ("reply", "thinking") else text, limit)
    if event.type == "commit" and (sha := fact(event, "sha")[:SHORT_SHA]):
        text = in_backticks(sha) if text.startswith(sha) else f"{in_backticks(sha)} {text}".strip()
    elif event.type == "pull_request":
        text = text.removeprefix(f"{label} ")
    elif is_call(event) and text.startswith(_NOT_ASKED):
        text = text.partition(": ")[2]
    elif is_finished_check(event) and event.signature:
        text = check_line(event)
    elif event.type == "prompt" and (question := fact(event, "question")):
        text = f"{text} (answering: {one_line(undecorated(question), limit)})"
    agent = event.agent if event.agent != lead else ""
    return Line(label=label, text=text, tone=tone, agent=agent, events=[event])


def request_name(pull_request: Event) -> str:
    number = pull_request.as_pull_request.get("number")
    return f"Pull request #{number}" if number else "Pull request"


def steps_of(events: list[Event]) -> list[Event]:
    """Those worth a line each: a commit stands for the call that made it, unless that says more."""
    made = {fact(event, "sha")[:SHORT_SHA] for event in events if event.type == "commit"}
    return [
        event
        for event in events
        if event.excerpt
        or made.isdisjoint(sha[:SHORT_SHA] for sha in strings(event.as_call.get("commits")))
    ]


def quiet_commits(events: list[Event]) -> list[Event]:
    """Calls that committed and printed no hash, where git could not say what they made either."""
    made = [event.content for event in events if event.type == "commit"]
    return [
        event
        for event in events
        if (subject := subject_of(event)) and not any(each.startswith(subject) for each in made)
    ]


def subject_of(call: Event) -> str:
    """The message in the line of a commit command that did not fail and printed no hash."""
    is_quiet = call.kind == "commit" and call.outcome in ("ok", "unknown")
    subject = (
        call.content.partition("`: ")[2]
        if is_quiet and not strings(call.as_call.get("commits"))
        else ""
    )
    return subject.removesuffix(" in the background").removesuffix("…")


def changed_by(event: Event) -> list[str]:
    return strings(event.as_call.get("changed")) or (event.files if event.kind == "edit" else [])


def command_of(event: Event) -> str:
    return in_backticks(clip(event.signature, _COMMAND_LIMIT)) if event.signature else event.content


def check_result(event: Event) -> str:
    """What went wrong, or else how many passed."""
    error = one_line(fact(event, "error"), 120)
    return in_backticks(error) if error else one_line(fact(event, "summary"), 120)


def check_line(event: Event) -> str:
    return command_of(event) + in_parentheses(check_result(event))
