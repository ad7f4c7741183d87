"""A stand-in for Claude Code: it writes a transcript, and makes the payloads for hooks."""

from __future__ import annotations

import json
import uuid
from collections.abc import Mapping
from pathlib import Path

from project_setup import Setup
from timing import Action

from trajectories import times
from trajectories.model import Json
from trajectories.sightings import Call, Prompt, Reply, Sighting, Thinking


class Session:
    def __init__(self, setup: Setup, env: Mapping[str, str] = {}) -> None:
        self.setup, self.author = setup, setup.author()
        self.id, self._prompt_id = str(uuid.uuid4()), str(uuid.uuid4())
        self.env = {"CLAUDE_CODE_SESSION_ID": self.id, "CLAUDE_PROJECT_DIR": str(setup.root), **env}
        self.transcript = setup.scratch / f"{self.id}.jsonl"
        self.transcript.touch()

    def _line(self, type: str, content: object, ts: int, **fields: object) -> str:
        message: Json = {"role": type, "content": content}
        if type == "assistant":
            usage = {"input_tokens": 100, "output_tokens": 20}
            message |= {"id": f"msg_{uuid.uuid4().hex}", "model": "generated", "usage": usage}
        else:
            fields["promptId"] = self._prompt_id
        record = {"type": type, "message": message, "uuid": str(uuid.uuid4()), **fields}
        place = {"timestamp": times.iso(ts), "sessionId": self.id, "cwd": str(self.setup.root)}
        return json.dumps(record | place) + "\n"

    def _lines(self, sighting: Sighting, padding: str = "") -> str:
        if isinstance(sighting, Prompt):
            self._prompt_id = str(uuid.uuid4())
            return self._line("user", sighting.text, sighting.ts, origin={"kind": "human"})
        if isinstance(sighting, Reply | Thinking):
            kind = "text" if isinstance(sighting, Reply) else "thinking"
            return self._line("assistant", [{"type": kind, kind: sighting.text}], sighting.ts)
        if not isinstance(sighting, Call):
            return ""
        use = {
            "type": "tool_use",
            "id": sighting.key,
            "name": sighting.tool,
            "input": sighting.input,
        }
        content = padding if sighting.tool == "Read" else sighting.output
        result = {
            "tool_use_id": sighting.key,
            "content": content,
            "is_error": sighting.status == "failed",
        }
        return self._line("assistant", [use], sighting.ts) + self._line(
            "user", [{"type": "tool_result", **result}], sighting.ts
        )

    def _write(self, sighting: Sighting) -> None:
        sighting.ts = times.now()
        with self.transcript.open("a") as file:
            file.write(self._lines(sighting))

    def write_past(self, turns: int, read_bytes: int = 3000) -> Path:
        """Turns that no hook has seen."""
        self.author.ts -= turns * 4 * times.MINUTE + times.DAY
        padding = "x = compute(y)\n" * (read_bytes // 16)
        with self.transcript.open("a") as file:
            file.writelines(self._lines(it, padding) for it in self.author.sightings(turns))
        return self.transcript

    def hook(self, event: str, **fields: object) -> Action:
        payload = {
            "session_id": self.id,
            "transcript_path": str(self.transcript),
            "cwd": str(self.setup.root),
            "hook_event_name": event,
            "prompt_id": self._prompt_id,
            **fields,
        }
        line = self.setup.hook_lines[event]
        return self.setup.action(line, json.dumps(payload).encode(), self.env)

    def start(self, source: str = "startup") -> Action:
        return self.hook("SessionStart", source=source)

    def prompt(self, text: str = "") -> Action:
        text = text or self.author.question()
        self._write(Prompt(**self.author.stamp(), text=text))
        return self.hook("UserPromptSubmit", prompt=text)

    def tool(self, tool: str, failed: bool = False) -> Action:
        call = self.setup.author().step()
        while not (isinstance(call, Call) and (call.tool, call.status != "ok") == (tool, failed)):
            call = self.setup.author().step()
        self._write(call)
        fields = {"tool_name": tool, "tool_input": call.input, "tool_use_id": call.key}
        if failed:
            return self.hook("PostToolUseFailure", **fields, error=f"Exit code 1\n{call.output}")
        return self.hook("PostToolUse", **fields, tool_response={"stdout": call.output})

    def stop(self) -> Action:
        reply = Reply(**self.author.stamp(), text=self.author.prose(4))
        self._write(reply)
        return self.hook("Stop", last_assistant_message=reply.text, stop_hook_active=False)

    def subagent(self, event: str) -> Action:
        return self.hook(event, agent_id=uuid.uuid4().hex[:17], agent_type="general-purpose")

    def end(self) -> Action:
        return self.hook("SessionEnd", reason="other")
