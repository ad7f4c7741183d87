"""agent-relay's messages as they appear in an agent's replies and prompts."""

from __future__ import annotations

import re
from typing import NamedTuple

import msgspec

from trajectories.model import short_hash
from trajectories.parse.quotations import quotations
from trajectories.patterns import regex

MAX_MESSAGES = 100
#: agent-relay's own limit for a message that runs on without `<<<`.
_MAX_LINES = 30

_COMMAND = regex(
    r"[\s>$%#→➜›»●•◦‣⁃⏺◆◇○□■*-]{0,40}?->(relay|thinking):(\S+)[ \t]+"
    r"(?:\[thread:([\w-]+)\][ \t]+)?(\S.*)"
)
_BLOCK = "[[RELAY]]"
_BLOCK_END = "[[/RELAY]]"
_CONTINUES = regex(r"[ \t]|[-*•] |\d+[.)] ")
_BARE_PROMPT = regex(r"\s*+[>$%#❯]\s*")
_INCOMING = regex(
    r"^[ \t]*+Relay message from (\S++)(?: in (#\S++))? \[([^\]\n]{1,80})\]"
    r"((?: \[[^\]\n]{1,80}\]){0,5}): ?",
    re.MULTILINE,
)
_REMINDER = regex(r"\s*<system-reminder>.*?</system-reminder>\s*", re.DOTALL)


class Message(NamedTuple):
    body: str
    sender: str = ""
    to: str = ""
    thread: str = ""
    channel: str = ""
    #: message, thinking, action or state.
    kind: str = "message"
    #: Of a received message: the start of the id that the relay gave the delivery.
    delivery: str = ""


class _Block(msgspec.Struct):
    to: str
    type: str
    body: str = ""
    thread: str = ""


def fingerprint(body: str) -> str:
    """Equal for a redacted message as it was written, stored and typed into a terminal."""
    return short_hash(" ".join(body[:2000].split())[:200])


def _ends_message(line: str) -> bool:
    return (
        not line.strip()
        or line.startswith(("```", _BLOCK))
        or any(pattern.match(line) for pattern in (_COMMAND, _INCOMING))
        or _BARE_PROMPT.fullmatch(line) is not None
    )


def _whole_body(first: str, lines: list[str], index: int) -> tuple[str, int]:
    """A message's whole body, and the index of the line after it."""
    body = [first]
    if first.startswith("<<<"):
        body = [first[3:]]
        while not body[-1].rstrip().endswith(">>>") and index < len(lines):
            if _COMMAND.match(lines[index]):
                break
            body.append(lines[index])
            index += 1
        return "\n".join(body).strip().removesuffix(">>>").strip(), index
    unfinished = first.rstrip().endswith((":", ";", ",", "-", "–", "—", "…", "..."))
    for line in lines[index : index + _MAX_LINES]:
        if _ends_message(line) or not (unfinished or len(body) > 1 or _CONTINUES.match(line)):
            break
        body.append(line)
    return "\n".join(body).strip(), index + len(body) - 1


def _block(lines: list[str], index: int) -> tuple[Message | None, int]:
    for end in range(index, min(index + _MAX_LINES, len(lines))):
        if end > index and lines[end].lstrip().startswith(_BLOCK):
            break
        if _BLOCK_END in lines[end]:
            text = "\n".join(lines[index : end + 1]).partition(_BLOCK)[2].partition(_BLOCK_END)[0]
            try:
                block = msgspec.json.decode(text, type=_Block)
            except (ValueError, msgspec.DecodeError, RecursionError):
                break
            return Message(block.body, to=block.to, thread=block.thread, kind=block.type), end + 1
    return None, index + 1


def _quoted_lines(text: str) -> set[int]:
    """The numbers of the lines whose first word is in a quotation."""
    numbers: set[int] = set()
    line = position = 0
    for start, end in quotations(text):
        line += text.count("\n", position, start)
        starts_line = not text[max(start - 40, 0) : start].rpartition("\n")[2].strip()
        numbers.update(range(line + (not starts_line), line + text.count("\n", start, end - 1) + 1))
        position = start
    return numbers


def sent_messages(reply: str) -> list[Message]:
    """Follows agent-relay's parser, except that nothing quoted is a message."""
    if "->relay:" not in reply and "->thinking:" not in reply and _BLOCK not in reply:
        return []
    reply = reply.replace("\r\n", "\n")
    lines, quoted = reply.split("\n"), _quoted_lines(reply)
    messages: list[Message] = []
    index = 0
    while index < len(lines) and len(messages) < MAX_MESSAGES:
        line, message = lines[index], None
        index += 1
        if index - 1 in quoted:
            continue
        if line.lstrip().startswith(_BLOCK):
            message, index = _block(lines, index - 1)
        elif command := _COMMAND.match(line):
            body, index = _whole_body(command[4], lines, index)
            kind = "message" if command[1] == "relay" else "thinking"
            message = Message(body, to=command[2], thread=command[3] or "", kind=kind)
        if message and message.body:
            channel = message.to if message.to.startswith("#") else ""
            messages.append(message._replace(channel=channel))
    return messages


def received_messages(prompt: str) -> list[Message]:
    """The messages that a prompt consists of. A person who quotes one has not received it."""
    if "Relay message from " not in prompt:
        return []
    if reminder := _REMINDER.match(prompt):
        prompt = prompt[reminder.end() :]
    before, *parts = _INCOMING.split(prompt, MAX_MESSAGES)
    if before.strip():
        return []
    messages = []
    for start in range(0, len(parts), 5):
        sender, channel, delivery, hints, body = parts[start : start + 5]
        thread = re.search(r"\[thread:([\w-]+)\]", hints)
        hinted = re.search(r"\[(#[^\]]+)\]", hints)
        messages.append(
            Message(
                body.strip(),
                sender=sender,
                thread=thread[1] if thread else "",
                channel=channel or (hinted[1] if hinted else ""),
                delivery=delivery,
            )
        )
    return messages
