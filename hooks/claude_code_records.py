"""Claude Code's tool results, which its hooks and transcripts give in the same form.

The structs name only what is used, so whole files and images are skipped without decoding.
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from trajectories.parse.coerce import items, text_of
from trajectories.patterns import regex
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
SHELLS = ("Bash", "PowerShell")
INTERRUPTION = "[Request interrupted by user"

_EXIT_CODE = regex(r"(?:Error: )?Exit code (-?\d{1,10})\n?")
_NO_SUCH_TODO = regex(r"Task (#\S+ )?not found")
#: When one of several parallel calls fails, the client cancels the rest.
_CANCELLED = ("Sibling tool call errored", "Cancelled: parallel tool call")
_REFUSAL = regex(
    r"The user doesn't want to (proceed|take this action)|User rejected|Claude requested permission"
    r"|Permission (to use|for this) .{0,2000}denied|Blocked: |This command requires approval"
    r"|PreToolUse:\S+ hook|Hook PreToolUse",
    re.DOTALL,
)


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
    persisted_output_path: Any = None
    success: Any = None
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
    # The client reports no error for a to-do that does not exist.
    if call.tool == "TaskUpdate" and (
        call.result.get("success") is False or _NO_SUCH_TODO.match(output)
    ):
        call.status, call.output = "failed", output or "Task not found"


def fail(call: Call, error: str, status: Status | None = None) -> None:
    """`status` is the client's own, where it gives one."""
    error = error.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    if exited := _EXIT_CODE.match(error):
        call.exit_code, error = int(exited[1]), error[exited.end() :]
    if error.startswith((INTERRUPTION, "Interrupted by user", *_CANCELLED)):
        status = status or "interrupted"
    elif not exited and _REFUSAL.match(error):
        status = status or "refused"
    call.status, call.output = status or "failed", error
