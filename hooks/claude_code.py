"""Claude Code's hook payloads, and the answers that it understands."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from trajectories.parse.coerce import as_input, text_of
from trajectories.sightings import Answer, Call, Hook, Reply, Sighting, Signal

from . import cursor_editor, lines, payloads
from .claude_code_output import FINISHED, complete_output
from .claude_code_prompts import spoken, without_client_text
from .claude_code_records import (
    CLIENT,
    RENAMED_TOOLS,
    SHELLS,
    Result,
    Text,
    fail,
    joined,
    succeed,
)
from .claude_code_transcript import ClaudeCodeReader, subagent_file, subagent_files
from .transcript import Transcribed, call_key, is_unique_call, text_key

if TYPE_CHECKING:
    from trajectories.plugins import Installer


class _Task(Struct):
    type: Any = None
    status: Any = None


class _Payload(payloads.Payload, kw_only=True):
    prompt_id: str | None = None
    duration_ms: float | None = None
    error: Any = None
    is_interrupt: bool | None = None
    background_tasks: list[_Task] | None = None


class _File(Struct):
    content: str = ""


class _Output(Struct):
    """Where each of the client's own tools puts the text of its result."""

    file: _File | None = None
    content: str | list[Text | str] | None = None
    filenames: list[str] | None = None
    result: str | None = None


_PAYLOAD = msgspec.json.Decoder(_Payload, strict=False)
_RESULT = msgspec.json.Decoder(Result)
_OUTPUT = msgspec.json.Decoder(_Output)
_BLOCKS: msgspec.json.Decoder[Any] = msgspec.json.Decoder(str | list[Text | str] | None)


def _succeed(call: Call, response: msgspec.Raw) -> None:
    result = None
    try:
        if memoryview(response)[0] != ord("{"):
            output = joined(lines.decode(_BLOCKS, response))
        elif call.tool.startswith("mcp__"):
            output = str(response, errors="replace")
        else:
            result = lines.decode(_RESULT, response)
            parts = _Output() if call.tool == "Write" else lines.decode(_OUTPUT, response)
            listed = "\n".join(parts.filenames or [])
            output = parts.file.content if parts.file else joined(parts.content or parts.result)
            output = output or listed
    except (ValueError, RecursionError):
        output = ""
    succeed(call, output, result)


def _call(event: str, payload: _Payload, turn: str, ts: int) -> Call:
    duration = None if payload.duration_ms is None else min(max(int(payload.duration_ms), 0), ts)
    call = Call(
        key=call_key(payload.tool_use_id, turn if payload.tool_use_id else str(ts)),
        tool=RENAMED_TOOLS.get(payload.tool_name, payload.tool_name),
        input=as_input(payload.tool_input),
        status="pending",
        duration_ms=duration,
        model=payload.model_name,
        **payload.here(CLIENT, ts - (duration or 0)),
    )
    if event == "post-tool-use":
        _succeed(call, payload.tool_response)
    else:
        fail(call, text_of(payload.error), "interrupted" if payload.is_interrupt else None)
    if call.tool in SHELLS:
        complete_output(call)
    return call


def _messages(event: str, payload: _Payload, turn: str, ts: int) -> Sequence[Sighting]:
    here = payload.here(CLIENT, ts)
    reply = (payload.last_assistant_message or "").strip()
    if event == "user-prompt-submit":
        return spoken(without_client_text(payload.prompt or ""), turn, here)
    # Compaction runs as a subagent with no type.
    if reply and (event == "stop" or (event == "subagent-stop" and payload.agent_type)):
        return [Reply(key=text_key("reply", payload.agent_id or turn, reply), text=reply, **here)]
    if event == "stop-failure":
        text = reply or text_of(payload.error)
        return [Signal(key=text_key("api_error", turn, ""), what="api_error", text=text, **here)]
    if event == "interrupt":
        return [Signal(key=text_key("interrupt", turn, ""), what="interrupt", **here)]
    return []


def _subagent_transcripts(hook: Hook, payload: _Payload) -> list[str]:
    if not payload.transcript_path or not Path(payload.transcript_path).name:
        return []
    main = Path(payload.transcript_path)
    if payload.agent_id:
        own = Path(payload.agent_transcript_path or subagent_file(main, payload.agent_id))
        return [str(own)] if os.path.isfile(own) else []
    # A subagent that is interrupted or killed sends no hook to say so.
    return [] if hook.moment == "tool" else [str(path) for path in subagent_files(main)]


class ClaudeCode(Transcribed):
    reader = ClaudeCodeReader

    def read(self, event: str, payload: bytes, ts: int, env: Mapping[str, str]) -> Hook:
        if cursor_editor.sent(payload):
            return cursor_editor.read(event, payload, ts)
        parsed = payloads.parse(_PAYLOAD, payload)
        hook = parsed.hook(event)
        if event == "subagent-stop" and not parsed.agent_type:
            hook.moment = "other"
        hook.transcripts += _subagent_transcripts(hook, parsed)
        pid = env.get("CLAUDE_PID", "")
        hook.pid = int(pid) if pid.isdecimal() else None
        entrypoint = env.get("CLAUDE_CODE_ENTRYPOINT", "")
        usual = "0" if entrypoint.startswith("sdk") else "1"
        hook.attended = env.get("CLAUDE_CODE_SESSION_ATTENDED", usual) != "0"
        # A background command may be a server, which never ends.
        awaited = (task for task in parsed.background_tasks or [] if task.type != "shell")
        hook.busy = any(task.status not in FINISHED for task in awaited)
        turn = parsed.prompt_id or str(ts)
        has_transcript = entrypoint and parsed.transcript_path
        if hook.moment == "tool" and parsed.tool_name:
            # Calls that share an id are told apart by their order, which only the transcript has.
            if is_unique_call(parsed.tool_use_id) or not (
                has_transcript and os.path.isfile(hook.transcripts[0])
            ):
                hook.sightings.append(_call(event, parsed, turn, ts))
        # An older client names no turn, so only its transcript can say which one a message is in.
        elif parsed.prompt_id or not has_transcript:
            for message in _messages(event, parsed, turn, ts):
                message.loose = not parsed.prompt_id
                hook.sightings.append(message)
        return hook

    def answer(self, hook: Hook, answer: Answer) -> str:
        return payloads.render(hook, answer)

    def installer(self) -> Installer:
        from .claude_code_setup import installer

        return installer


agent = ClaudeCode()
