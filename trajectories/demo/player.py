"""Acts as Claude Code: does each step for real, then calls the hooks and writes the transcript."""

from __future__ import annotations

import json
import subprocess
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from trajectories import times
from trajectories.model import Json

_USAGE = {"input_tokens": 420, "output_tokens": 160, "cache_read_input_tokens": 18_000}


def shell(
    root: Path, env: Mapping[str, str], line: str, stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["sh", "-c", line],
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        cwd=root,
        env=env,
    )


class Player:
    """One session. `hooks`: the command lines that are wired, by the client's event names."""

    def __init__(self, root: Path, env: Mapping[str, str], hooks: Mapping[str, list[str]]) -> None:
        self._root = root
        self._hooks = hooks
        self._session = str(uuid.uuid4())
        self._env = {**env, "CLAUDE_CODE_SESSION_ID": self._session}
        self._transcript = Path(env["HOME"], f"{self._session}.jsonl")
        self._prompt = ""
        self._subagent: Json = {}

    def hook(self, event: str, **fields: object) -> str:
        """Returns the context that the model would get."""
        payload = {
            "session_id": self._session,
            "transcript_path": str(self._transcript),
            "cwd": str(self._root),
            "hook_event_name": event,
            "prompt_id": self._prompt,
            **self._subagent,
            **fields,
        }
        (line,) = self._hooks[event]
        answer = json.loads(shell(self._root, self._env, line, json.dumps(payload)).stdout or "{}")
        return str(answer.get("hookSpecificOutput", {}).get("additionalContext", ""))

    def _write_message(self, role: str, content: object, **fields: object) -> None:
        message: Json = {"role": role, "content": content}
        if role == "assistant":
            message |= {"id": f"msg_{uuid.uuid4().hex}", "model": "sample", "usage": _USAGE}
        record = {
            "type": role,
            "message": message,
            "uuid": str(uuid.uuid4()),
            "timestamp": times.iso(times.now()),
            "sessionId": self._session,
            "cwd": str(self._root),
            **fields,
        }
        with self._transcript.open("a", encoding="utf-8") as file:
            print(json.dumps(record), file=file)

    def _call(
        self, tool: str, input: Json, response: Json, error: str = "", **more: object
    ) -> None:
        call = {"tool_name": tool, "tool_input": input, "tool_use_id": f"toolu_{uuid.uuid4().hex}"}
        if error:
            self.hook("PostToolUseFailure", **call, **more, error=error)
        else:
            self.hook("PostToolUse", **call, **more, tool_response=response)

    def prompt(self, text: str) -> None:
        self._prompt = str(uuid.uuid4())
        self.hook("UserPromptSubmit", prompt=text)
        self._write_message("user", text, promptId=self._prompt, origin={"kind": "human"})

    def say(self, text: str) -> None:
        self._write_message("assistant", [{"type": "text", "text": text}])

    def stop(self, text: str) -> None:
        self.say(text)
        self.hook("Stop", last_assistant_message=text, stop_hook_active=False)

    def read(self, name: str) -> None:
        path = self._root / name
        file = {"filePath": str(path), "content": path.read_text(encoding="utf-8")}
        self._call("Read", {"file_path": str(path)}, {"type": "text", "file": file})

    def edit(self, name: str, old: str, new: str) -> None:
        path = self._root / name
        path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
        change = {"file_path": str(path), "old_string": old, "new_string": new}
        self._call("Edit", change, {"filePath": str(path)})

    def bash(self, command: str) -> None:
        began = times.now()
        done = shell(self._root, self._env, command)
        error = f"Exit code {done.returncode}\n{done.stdout}" if done.returncode else ""
        took = times.now() - began
        self._call("Bash", {"command": command}, {"stdout": done.stdout}, error, duration_ms=took)

    @contextmanager
    def subagent(self, kind: str, task: str, report: str) -> Iterator[None]:
        """Steps inside the block are the subagent's."""
        self._subagent = {"agent_id": uuid.uuid4().hex[:17], "agent_type": kind}
        self.hook("SubagentStart")
        yield
        self.hook("SubagentStop", last_assistant_message=report)
        self._subagent = {}
        request = {"description": task, "prompt": task, "subagent_type": kind}
        result = {"status": "completed", "content": [{"type": "text", "text": report}]}
        self._call("Agent", request, result)
