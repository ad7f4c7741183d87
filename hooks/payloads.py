"""What the three clients' hooks have in common: all follow Claude Code's protocol."""

from __future__ import annotations

import json
import re
from typing import Any, TypeVar

import msgspec

from trajectories.errors import BadInput
from trajectories.patterns import regex
from trajectories.sightings import Answer, Hook, Moment
from trajectories.text import clip, printable

from . import lines

MOMENTS: dict[str, Moment] = {
    "session-start": "session-start",
    "user-prompt-submit": "prompt",
    "post-tool-use": "tool",
    "post-tool-use-failure": "tool",
    "stop": "stop",
    "subagent-start": "subagent-start",
    "subagent-stop": "subagent-stop",
    "session-end": "session-end",
}
#: Clients put context inside such an element. Text that closed it could pass for the user's.
_WRAPPER = regex(r"<(?=[\s/]*+(?:system-reminder|hook_prompt)\b)", re.IGNORECASE)
_TAKES_CONTEXT = ("session-start", "prompt", "tool", "stop", "subagent-start")
#: Past this many UTF-16 units the model gets a preview in place of the text.
_CONTEXT_LIMIT = 10_000


class Payload(msgspec.Struct, kw_only=True):
    session_id: str
    hook_event_name: str = ""
    transcript_path: str | None = None
    cwd: str | None = None
    source: Any = None
    reason: Any = None
    prompt: str | None = None
    tool_name: str = ""
    tool_input: Any = None
    tool_use_id: str = ""
    tool_response: msgspec.Raw = msgspec.Raw(b"null")
    last_assistant_message: str | None = None
    stop_hook_active: bool | None = None
    agent_id: str | None = None
    agent_type: str | None = None
    agent_transcript_path: str | None = None
    model: Any = None

    @property
    def model_name(self) -> str:
        return self.model if isinstance(self.model, str) else ""

    def hook(self, event: str) -> Hook:
        moment = MOMENTS.get(event, "other")
        cause = {"session-start": self.source or "startup", "session-end": self.reason}.get(moment)
        return Hook(
            moment=moment,
            session=self.session_id,
            event=self.hook_event_name or event.title().replace("-", ""),
            cwd=self.cwd or "",
            transcripts=[self.transcript_path] if self.transcript_path else [],
            cause=cause if isinstance(cause, str) else "",
            subagent=self.agent_id or "",
            continued=bool(self.stop_hook_active),
        )

    def here(self, client: str, ts: int) -> dict[str, Any]:
        """The fields that every sighting has, except its key."""
        return {
            "ts": ts,
            "session": self.session_id,
            "agent": subagent_name(client, self.agent_type) if self.agent_id else client,
            "source": "hook",
            "cwd": self.cwd or "",
            "subagent": self.agent_id or "",
        }


P = TypeVar("P", bound=Payload)


def parse(decoder: msgspec.json.Decoder[P], payload: bytes) -> P:
    if not payload or payload.isspace():
        raise BadInput("The hook's payload is empty.")
    try:
        parsed = lines.decode(decoder, payload)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"The hook's payload is {lines.cause_of(error)}.") from error
    if not parsed.session_id:
        raise BadInput("The hook's payload names no session.")
    paths = (parsed.transcript_path, parsed.agent_transcript_path, parsed.cwd, parsed.agent_id)
    if any("\0" in path for path in (parsed.session_id, *paths) if path):
        raise BadInput("The hook's payload has a NUL in a path or an id.")
    return parsed


def subagent_name(client: str, type: object) -> str:
    named = isinstance(type, str) and re.fullmatch(r"[\w:. -]{1,80}", type)
    return f"{client}/{type if named else 'subagent'}"


def render(hook: Hook, answer: Answer, stop_verdict: str = "") -> str:
    """`stop_verdict` is the decision that forces another turn, where context alone does not."""
    printed: dict[str, Any] = {}
    context = _WRAPPER.sub("‹", printable(answer.context))
    surrogates = len(context.encode("utf-16-le")) // 2 - len(context)
    if len(context) + surrogates > _CONTEXT_LIMIT:
        context = clip(context, max(_CONTEXT_LIMIT - surrogates, _CONTEXT_LIMIT // 2))
    if context and hook.moment == "stop" and stop_verdict:
        printed = {"decision": stop_verdict, "reason": context}
    elif context and hook.moment in _TAKES_CONTEXT:
        printed["hookSpecificOutput"] = {"hookEventName": hook.event, "additionalContext": context}
    if answer.notice:
        printed["systemMessage"] = printable(answer.notice)
    return json.dumps(printed) if printed else ""
