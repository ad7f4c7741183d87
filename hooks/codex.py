"""Codex CLI's hook payloads, and the answers that it understands."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from trajectories.parse.coerce import text_of
from trajectories.sightings import Answer, Call, Hook, Prompt, Reply

from . import codex_tools as tools
from . import lines, payloads
from .codex_shapes import Meta
from .codex_transcript import CodexReader, meta_of, typed_text
from .transcript import Transcribed, call_key, text_key

if TYPE_CHECKING:
    from trajectories.plugins import Installer


class _Payload(payloads.Payload, kw_only=True):
    turn_id: str | None = None


_PAYLOAD = msgspec.json.Decoder(_Payload)


def _call(payload: _Payload, turn: str, ts: int, meta: Meta | None) -> Call | None:
    tool, input = tools.translate(payload.tool_name, payload.tool_input)
    key = call_key(payload.tool_use_id, turn if payload.tool_use_id else str(ts))
    if key.startswith(tools.NESTED):
        if tool == "TodoWrite":
            key = tools.plan_key(turn, input)
        elif meta and not meta.itemised:
            # This rollout knows the call only as the script that made it.
            return None
    here = payload.here(tools.CLIENT, ts)
    call = Call(key=key, tool=tool, input=input, status="ok", model=payload.model_name, **here)
    response = lines.try_decode(lines.ANY, payload.tool_response)
    if tool == "Bash":
        # The hook gives a command's output and no exit status, which the rollout will supply.
        call.status, call.output = "pending", text_of(response)
    else:
        tools.set_outcome(call, response)
    return call


class Codex(Transcribed):
    reader = CodexReader

    def read(self, event: str, payload: bytes, ts: int, env: Mapping[str, str]) -> Hook:
        parsed = payloads.parse(_PAYLOAD, payload)
        hook = parsed.hook(event)
        hook.transcripts += filter(None, [parsed.agent_transcript_path])
        meta = meta_of(Path(parsed.transcript_path)) if parsed.transcript_path else None
        hook.attended = meta is not None and meta.source not in ("exec", "mcp")
        turn, here = parsed.turn_id or str(ts), parsed.here(tools.CLIENT, ts)
        prompt = "" if hook.subagent else typed_text(parsed.prompt or "")
        reply = (parsed.last_assistant_message or "").strip()
        if hook.moment == "prompt" and hook.subagent:
            hook.moment = "other"
        elif hook.moment == "prompt" and prompt:
            hook.sightings.append(Prompt(key=text_key("prompt", turn, prompt), text=prompt, **here))
        elif hook.moment in ("stop", "subagent-stop") and reply:
            hook.sightings.append(Reply(key=text_key("reply", turn, reply), text=reply, **here))
        elif hook.moment == "tool" and parsed.tool_name:
            hook.sightings += filter(None, [_call(parsed, turn, ts, meta)])
        return hook

    def answer(self, hook: Hook, answer: Answer) -> str:
        return payloads.render(hook, answer, stop_verdict="block")

    def installer(self) -> Installer:
        from .codex_setup import installer

        return installer


agent = Codex()
