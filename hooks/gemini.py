"""Gemini CLI's hook payloads, and the answers that it understands.

They hold no ids. The client writes its session file before it runs a hook, so ids come from there.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from trajectories.parse.coerce import text_of
from trajectories.sightings import Answer, Call, Hook, Prompt, Reply, Sighting
from trajectories.times import from_stamp

from . import gemini_tools as tools
from . import lines, payloads
from .gemini_transcript import GeminiReader, Record, Shown, last_response, prompt_key, typed_text
from .transcript import Transcribed, call_key, text_key

if TYPE_CHECKING:
    from trajectories.plugins import Installer


class _Response(Struct, rename="camel"):
    llm_content: Any = None
    return_display: Shown = None
    error: Any = None


class _Payload(payloads.Payload, kw_only=True):
    timestamp: Any = None
    prompt_response: str | None = None


_PAYLOAD = msgspec.json.Decoder(_Payload)
_RESPONSE = msgspec.json.Decoder(_Response)


def _call(payload: _Payload, key: str, ts: int) -> Call:
    tool, input = tools.translate(payload.tool_name, payload.tool_input)
    call = Call(key=key, tool=tool, input=input, status="ok", **payload.here(tools.CLIENT, ts))
    response = lines.try_decode(_RESPONSE, payload.tool_response) or _Response()
    output = text_of(response.llm_content)
    status = "error" if response.error else "success"
    tools.set_outcome(call, status, output, response.return_display)
    return call


def _scheduled(payload: _Payload, response: Record) -> str:
    """The key of the call that a payload reports, if the response asked for just that."""
    for index, call in enumerate(response.tool_calls or []):
        if (call.name, call.args) == (payload.tool_name, payload.tool_input):
            return response.call_id(index)
    return ""


def _sighting(hook: Hook, payload: _Payload, ts: int) -> Sighting | None:
    """None if only the session file can supply its key."""
    path = Path(payload.transcript_path or "")
    has_file = os.path.isfile(path)
    if has_file and (hook.moment == "stop" or path.suffix == ".json"):
        return None
    response = last_response(path, from_stamp(payload.timestamp) or ts) if has_file else None
    here = payload.here(tools.CLIENT, ts)
    if hook.moment == "prompt" and (text := typed_text(payload.prompt or "")):
        before = response.id if response else "" if payload.transcript_path else str(ts)
        return Prompt(key=prompt_key(before, hook.session, text), text=text, **here)
    if hook.moment == "stop" and (text := (payload.prompt_response or "").strip()):
        return Reply(key=text_key("reply", str(ts), text), text=text, **here)
    if hook.moment == "tool" and payload.tool_name:
        key = (response and _scheduled(payload, response)) if has_file else call_key("", str(ts))
        return _call(payload, key, ts) if key else None
    return None


class Gemini(Transcribed):
    reader = GeminiReader

    def read(self, event: str, payload: bytes, ts: int, env: Mapping[str, str]) -> Hook:
        parsed = payloads.parse(_PAYLOAD, payload)
        hook = parsed.hook(event)
        # Nothing tells a headless run from one in a terminal.
        hook.attended = False
        if hook.moment in ("prompt", "tool", "stop"):
            hook.sightings += filter(None, [_sighting(hook, parsed, ts)])
        if parsed.transcript_path and hook.moment != "tool":
            folder = Path(parsed.transcript_path).parent / hook.session
            with suppress(OSError):
                hook.transcripts += sorted(map(str, folder.glob("*.jsonl")))
        return hook

    def answer(self, hook: Hook, answer: Answer) -> str:
        if hook.moment == "stop" and answer.context:
            # The reason comes back as the next prompt, and must not pass for a typed one.
            inside = answer.context.replace("</hook_context", "‹/hook_context")
            answer = Answer(f"<hook_context>{inside}</hook_context>", answer.notice)
        return payloads.render(hook, answer, stop_verdict="deny")

    def installer(self) -> Installer:
        from .gemini_setup import installer

        return installer


agent = Gemini()
