"""The parts of a command's result that Claude Code gives later, or keeps in a file."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from trajectories.patterns import regex
from trajectories.sightings import Call

FINISHED = ("completed", "failed", "killed", "stopped")
#: Results are at the end, so no more of a saved output is read.
_SAVED_END = 1 << 18
#: A transcript may come from anyone, so only files that are named as the client's own are opened.
_SAVED_FILE = regex(r"[^\0]*[/\\](?:tool-results[/\\][\w-]+\.txt|tasks[/\\][\w-]+\.output)")
_PREVIEW = regex(r"<persisted-output>\n[^\n]* saved to: ([^\n]+)")
_END_IS_CUT = regex(r"\[\d+ \w+ truncated\][ .\n]*\Z|\[output truncated[^\n]*\Z")
_STARTED = regex(r"Command [^\n]{0,200}?background(?:ed by user)?(?: with | \()ID: ([\w-]+)")
_NOTIFICATION = regex(r"<(task|bash)-notification>(.*?)(?:</\1-notification>|\Z)", re.DOTALL)
_FIELD = regex(r"<([a-z_-]+)>([^<]*)</\1>")
_EXIT_CODE = regex(r"exit code (-?\d{1,10})\)?\.?\s*</summary>")
#: Of a process that was told to stop: SIGINT, SIGKILL and SIGTERM.
_STOPPED = (130, 137, 143, 144)


class Ending(NamedTuple):
    """How a background command ended."""

    task: str
    status: str
    exit_code: int | None
    output: str | None


def _saved(path: object) -> str | None:
    if not isinstance(path, str) or not _SAVED_FILE.fullmatch(path):
        return None
    if os.path.islink(path) or not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            file.seek(max(os.path.getsize(path) - _SAVED_END, 0))
            return file.read(_SAVED_END).decode(errors="replace")
    except OSError:
        return None


def complete_output(call: Call) -> bool:
    """Add the end of an output that was cut, or note that it is missing. True if it was added."""
    preview = _PREVIEW.match(call.output)
    path = call.result.pop("persistedOutputPath", None) or (preview and preview[1])
    saved = _saved(path)
    if saved is not None:
        whole = preview or saved.startswith(call.output[:1000])
        call.output = saved if whole else f"{call.output}\n…\n{saved}"
    elif path or _END_IS_CUT.search(call.output[-100:]):
        call.result["outputCut"] = True
    return saved is not None


def background_task(call: Call) -> str:
    """The id of the task in which a command goes on running."""
    if call.status != "ok":
        return ""
    if started := _STARTED.match(call.output):
        call.result.setdefault("backgroundTaskId", started[1])
    return str(call.result.get("backgroundTaskId") or "")


def notified(text: str) -> list[Ending]:
    endings = []
    for _, body in _NOTIFICATION.findall(text):
        fields, code = dict(_FIELD.findall(body)), _EXIT_CODE.search(body)
        task, status = fields.get("task-id") or fields.get("shell-id", ""), fields.get("status", "")
        output = _saved(fields.get("output-file"))
        endings.append(Ending(task, status, int(code[1]) if code else None, output))
    return endings


def polled(call: Call) -> Ending:
    """What a `TaskOutput` call says of its task."""
    header, *output = re.split(r"<(?:output|stdout|stderr)>\n?", call.output, maxsplit=1)
    fields = dict(_FIELD.findall(header))
    task = str(call.input.get("task_id") or call.input.get("bash_id"))
    code = re.fullmatch(r"-?\d{1,10}", fields.get("exit_code", ""))
    printed = re.sub(r"(?m)^</?(?:output|stdout|stderr|timestamp)>.*", "", "".join(output))
    # The older tool gives only what was printed since it was last called.
    shown = printed.strip("\n") if "task_id" in call.input else None
    return Ending(task, fields.get("status", ""), int(code[0]) if code else None, shown)


def finish(call: Call, ending: Ending) -> None:
    call.output, call.exit_code = ending.output or "", ending.exit_code
    call.result = {"backgroundEnded": True, "outputCut": ending.output is None}
    if ending.status not in ("completed", "failed") or ending.exit_code in _STOPPED:
        call.status = "interrupted"
    else:
        call.status = "failed" if ending.exit_code or ending.status == "failed" else "ok"
