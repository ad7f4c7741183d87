"""Claude Code's prompts and tool results, which its hooks and transcripts give in the same form.

The structs name only what is used, so whole files and images are skipped without decoding.
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from trajectories.parse.coerce import items, text_of
from trajectories.sightings import Call

from .transcript import Status

CLIENT = "claude-code"
RENAMED_TOOLS = {
    "Task": "Agent",
    "exit_plan_mode": "ExitPlanMode",
    "BashOutput": "TaskOutput",
    "AgentOutputTool": "TaskOutput",
    "KillBash": "TaskStop",
    "KillShell": "TaskStop",
}
INTERRUPTION = "[Request interrupted by user"

_ADDED_CONTEXT = re.compile(r"\s*<(system-reminder|ide_\w+)>.*?</\1>\s*", re.DOTALL)
_NOT_TYPED = re.compile(
    r"<(task-notification|local-command-\w+|bash-(input|stdout|stderr|notification)"
    r"|teammate-message|user-prompt-submit-hook|user-memory-input|agent-notification|tick)\b"
    r"|\[Request interrupted by user|Stop hook feedback:|Caveat: The messages below"
    r"|This session is being continued from a previous conversation"
)
_COMMAND_NAME = re.compile(r"<command-name>/?([^<]*)</command-name>")
#: Of the commands that the client handles itself, those whose arguments are a request.
_REQUESTS = ("goal", "plan")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\n?")
_REFUSAL = re.compile(
    r"The user doesn't want to (proceed|take this action)|User rejected|Claude requested permission"
    r"|Permission (to use|for this) .{0,2000}denied|Blocked: |This command requires approval"
    r"|PreToolUse:\S+ hook|Hook PreToolUse",
    re.DOTALL,
)


def typed_text(text: str) -> str:
    """What a person typed, or nothing if the client wrote this message."""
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


class Text(Struct, gc=False):
    text: Any = None


def joined(content: str | list[Text | str] | Text | None) -> str:
    if isinstance(content, str):
        return content
    return text_of([each.text if isinstance(each, Text) else each for each in items(content)])


class _Hunk(Struct, rename="camel", gc=False):
    new_start: int
    lines: list[str]


class Result(Struct, omit_defaults=True, rename="camel", gc=False):
    """The parts of a tool's structured result that are used."""

    type: Any = None
    structured_patch: Any = None
    answers: Any = None
    annotations: Any = None
    plan: Any = None
    task: Any = None
    is_async: Any = None
    background_task_id: Any = None
    interrupted: Any = None
    stdout: Any = None
    stderr: Any = None


def succeed(call: Call, output: str, result: object) -> None:
    call.status, call.output = "ok", output
    if isinstance(result, Result):
        if result.structured_patch:
            with suppress(msgspec.ValidationError):
                hunks = msgspec.convert(result.structured_patch, list[_Hunk], strict=False)
                result.structured_patch = hunks
        call.result = msgspec.to_builtins(result)
        streams = [call.result.pop(name, None) for name in ("stdout", "stderr")]
        # The model may have seen only a preview of these.
        if isinstance(streams[0], str):
            call.output = "\n".join(text for text in streams if text and isinstance(text, str))
        if result.interrupted is True:
            call.status = "interrupted"


def fail(call: Call, error: str, status: Status | None = None) -> None:
    """`status` is the client's own, where it gives one."""
    error = error.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    if exited := _EXIT_CODE.match(error):
        call.exit_code, error = int(exited[1]), error[exited.end() :]
    if error.startswith((INTERRUPTION, "Interrupted by user")):
        status = status or "interrupted"
    elif not exited and _REFUSAL.match(error):
        status = status or "refused"
    call.status, call.output = status or "failed", error
