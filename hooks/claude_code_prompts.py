"""Who wrote what Claude Code sends in the user's name: a person, another agent, or the client."""

from __future__ import annotations

import re
from typing import Any

from trajectories.patterns import regex
from trajectories.sightings import Prompt, Received

from .transcript import text_key

_ADDED_CONTEXT = regex(r"\s*<(system-reminder|ide_\w+)>.*?</\1>\s*", re.DOTALL)
_NOT_TYPED = regex(
    r"<(task-notification|local-command-\w+|bash-(input|stdout|stderr|notification)"
    r"|user-prompt-submit-hook|user-memory-input|agent-notification|tick|ci-monitor-event)\b"
    r"|\[Request interrupted by user|\w+ hook feedback:|Caveat: The messages below"
    r"|This session is being continued from a previous conversation|Operation stopped by hook:"
    r"|\[Cross-session idle notice\]|\[SYSTEM NOTIFICATION|Your claude\.ai usage limit has reset"
    r"|Activity was observed in the bound conversation"
    r"|Unknown (skill|slash command): \S+$|Tool loaded\.$"
)
_COMMAND_NAME = regex(r"<command-name>/?([^<]*)</command-name>")
#: Of the commands that the client handles itself, those whose arguments are a request.
_REQUESTS = ("goal", "plan")
_PEER_TAG = r"<((?:teammate|agent|cross-session)-message|channel(?= source=))\b([^>]*)>"
_FROM_PEER = regex(
    r"(?:Another Claude|A peer) session sent a message(?: while you were working)?:"
    rf"(?:[ \t\r]*\n|\s*(?=<))|(?={_PEER_TAG})"
)
_PEER_MESSAGE = regex(rf"{_PEER_TAG}(.*?)(?:</\1>|\Z)", re.DOTALL)
_SENDER = regex(r'\b(?:teammate_id|from|source)="([^"]*)"')
#: Teammates' clients report their state to each other in JSON.
_PROTOCOL = regex(r'\{\s*"type"\s*:')
_FEEDBACK = regex(
    r"(?:The user doesn't want to|Permission for this tool use was denied).{0,400}?"
    r"[Tt]he user said:\s*+(.*?)(?:\n\nNote: The user's next message.*)?",
    re.DOTALL,
)
_CANNED_FEEDBACK = ("The user wants to clarify these questions", "The user has indicated they have")


def without_client_text(text: str) -> str:
    """What a person or another agent wrote, or nothing if the client wrote this message."""
    start = 0
    while added := _ADDED_CONTEXT.match(text, start):
        start = added.end()
    text = text[start:].strip()
    if _NOT_TYPED.match(text):
        return ""
    if not text.startswith(("<command-message>", "<command-name>")):
        return text
    name = _COMMAND_NAME.search(text)
    arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0].strip()
    # The client puts the name first for its own commands (/model, /clear), which reach no model.
    if not name or (name.start() == 0 and not (name[1] in _REQUESTS and arguments)):
        return ""
    return f"/{name[1]} {arguments}".strip()


def spoken(
    text: str, turn: str, here: dict[str, Any], *, by_person: bool = True
) -> list[Prompt | Received]:
    """The prompt or the messages in such a text. `by_person`: as far as the client says."""
    key = text_key("prompt", turn, text)
    announced = _FROM_PEER.match(text)
    if not announced:
        return [Prompt(key=key, text=text, **here)] if text and by_person else []
    messages: list[Prompt | Received] = []
    for _, attributes, body in _PEER_MESSAGE.findall(text) or [("", "", text[announced.end() :])]:
        if (body := body.strip()) and not _PROTOCOL.match(body):
            sender = named[1] if (named := _SENDER.search(attributes)) else ""
            own_key = f"{key}:{len(messages)}" if messages else key
            messages.append(Received(key=own_key, text=body, sender=sender, **here))
    return messages


def split_feedback(refusal: str) -> tuple[str, str]:
    """The client's words for a refused call, and what the person typed when refusing it."""
    said = _FEEDBACK.fullmatch(refusal)
    if not said or said[1].startswith(_CANNED_FEEDBACK):
        return refusal, ""
    return refusal.partition(". ")[0], said[1].strip()
