"""Cursor runs the hooks in Claude Code's settings, and sends them payloads of its own."""

from __future__ import annotations

from typing import Any

import msgspec

from trajectories.parse.coerce import as_input, text_of
from trajectories.sightings import Call, Hook, Prompt, Reply

from . import lines, payloads
from .transcript import call_key, text_key

CLIENT = "cursor"
_TOOLS = {"Shell": "Bash", "Task": "Agent", "StrReplace": "Edit"}


class _Payload(payloads.Payload, kw_only=True):
    session_id: str = ""
    cursor_version: Any = None
    conversation_id: str = ""
    generation_id: str | None = None
    workspace_roots: list[str] | None = None
    tool_output: Any = None
    error_message: Any = None
    failure_type: Any = None
    is_interrupt: bool | None = None

    def __post_init__(self) -> None:
        self.session_id = self.session_id or self.conversation_id
        self.cwd = self.cwd or next(iter(self.workspace_roots or ()), None)
        # Its transcripts are not in Claude Code's format.
        self.transcript_path = None


_PAYLOAD = msgspec.json.Decoder(_Payload, strict=False)


def sent(payload: bytes) -> bool:
    """Claude Code in Cursor's terminal inherits its variables, so only the payload can tell."""
    parsed = lines.try_decode(_PAYLOAD, payload) if b'"cursor_version"' in payload else None
    return bool(parsed and parsed.cursor_version)


def _call(event: str, payload: _Payload, ts: int) -> Call:
    given = payload.tool_output or lines.try_decode(lines.ANY, payload.tool_response)
    if isinstance(given, str):
        given = lines.try_decode(lines.ANY, given.encode()) or given
    result = given if isinstance(given, dict) else {"output": given}
    code = result.get("exitCode")
    call = Call(
        key=call_key(payload.tool_use_id, str(ts)),
        tool=_TOOLS.get(payload.tool_name, payload.tool_name),
        input=as_input(payload.tool_input),
        status="ok",
        output=text_of([*map(result.get, ("output", "stdout", "stderr")), payload.error_message]),
        exit_code=code if isinstance(code, int) else None,
        model=payload.model_name,
        **payload.here(CLIENT, ts),
    )
    if payload.is_interrupt:
        call.status = "interrupted"
    elif payload.failure_type == "permission_denied":
        call.status = "refused"
    elif call.exit_code or event != "post-tool-use":
        call.status = "failed"
    elif call.tool == "Bash" and call.exit_code is None:
        call.result = {"exitUnknown": True}
    return call


def read(event: str, payload: bytes, ts: int) -> Hook:
    parsed = payloads.parse(_PAYLOAD, payload)
    hook = parsed.hook(event)
    # Nothing tells a headless run from one in the editor.
    hook.attended = False
    turn, here = parsed.generation_id or str(ts), parsed.here(CLIENT, ts)
    if hook.moment == "prompt" and (text := (parsed.prompt or "").strip()):
        hook.sightings.append(Prompt(key=text_key("prompt", turn, text), text=text, **here))
    elif hook.moment == "stop" and (text := (parsed.last_assistant_message or "").strip()):
        hook.sightings.append(Reply(key=text_key("reply", turn, text), text=text, **here))
    elif hook.moment == "tool" and parsed.tool_name:
        hook.sightings.append(_call(event, parsed, ts))
    return hook
