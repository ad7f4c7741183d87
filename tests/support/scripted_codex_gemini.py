"""Scripted models on loopback for the real Codex and Gemini clients, and clean launchers for them.

A script has the form that `scripted_model` describes. A Codex call whose `input` is a string goes
to a free-form tool (`apply_patch`, `exec`).
"""

import json
import os
import subprocess
import time
import uuid

from tests.support.scripted_model import EXHAUSTED, Request, Run, ScriptedModel, _Handler, _strings

#: Every response reports these: 100 tokens in, 40 of them cached, and 20 out.
INPUT, CACHED, OUTPUT = 100, 40, 20


class OtherModel(ScriptedModel):
    """Requests are logged with their conversation under `messages`, as `Request.text` wants."""

    def __init__(self, script, handler):
        super().__init__(script)
        self.RequestHandlerClass = handler

    def blocks(self, body, conversation):
        asked = [part for part in conversation if part.get("role") == "user" or "author" in part]
        text = "\n".join(_strings(asked))
        lane = next((f"agent:{key}" for key in self._agents if key in text), "main")
        with self._lock:
            self.requests.append(Request(lane, {**body, "messages": conversation}, time.time()))
            turn = self._turns[lane].popleft() if self._turns[lane] else EXHAUSTED
        return [turn] if isinstance(turn, str) else turn


class _StreamHandler(_Handler):
    def do_GET(self):
        self._send(404, "{}")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        events = list(self.events(body))
        frames = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        self._send(200 if events else 404, frames, "text/event-stream")


class _Responses(_StreamHandler):
    def events(self, body):
        id = f"resp_{uuid.uuid4().hex}"
        yield {"type": "response.created", "response": {"id": id}}
        for block in self.server.blocks(body, body["input"]):
            yield {"type": "response.output_item.done", "item": self.item(block)}
        usage = {
            "input_tokens": INPUT,
            "input_tokens_details": {"cached_tokens": CACHED},
            "output_tokens": OUTPUT,
            "total_tokens": INPUT + OUTPUT,
        }
        yield {"type": "response.completed", "response": {"id": id, "usage": usage}}

    def item(self, block):
        unique = uuid.uuid4().hex[:24]
        if isinstance(block, str):
            content = [{"type": "output_text", "text": block}]
            return {
                "type": "message",
                "id": f"msg_{unique}",
                "role": "assistant",
                "content": content,
            }
        if "thinking" in block:
            summary = [{"type": "summary_text", "text": block["thinking"]}]
            return {"type": "reasoning", "id": f"rs_{unique}", "summary": summary}
        namespace, _, name = block["tool"].rpartition(".")
        call = {"call_id": f"call_{unique}", "name": name}
        call |= {"namespace": namespace} if namespace else {}
        if isinstance(block["input"], str):
            return {"type": "custom_tool_call", "input": block["input"], **call}
        return {"type": "function_call", "arguments": json.dumps(block["input"]), **call}


class _GenerateContent(_StreamHandler):
    def events(self, body):
        if ":streamGenerateContent" not in self.path:
            return
        parts = [self.part(block) for block in self.server.blocks(body, body["contents"])]
        yield {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": INPUT,
                "cachedContentTokenCount": CACHED,
                "candidatesTokenCount": OUTPUT,
                "totalTokenCount": INPUT + OUTPUT,
            },
        }

    def part(self, block):
        if isinstance(block, str):
            return {"text": block}
        if "thinking" in block:
            return {"text": block["thinking"], "thought": True}
        return {"functionCall": {"name": block["tool"], "args": block["input"]}}


def _run(model, command, folder, home, env):
    variables = {"PATH": os.environ["PATH"], "HOME": str(home), **env}
    done = subprocess.run(
        command,
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    events = [json.loads(line) for line in done.stdout.split("\n") if line.startswith("{")]
    return Run(done.returncode, done.stderr, events, model.requests)


def run_codex(program, folder, script, prompt, *, home, args=(), env=None):
    """One `codex exec` prompt, with the project and its hooks trusted as a user would."""
    (home / ".codex").mkdir(parents=True, exist_ok=True)
    with OtherModel(script, _Responses) as model:
        (home / ".codex" / "config.toml").write_text(f"""
            model = "gpt-6.1-sol"
            model_provider = "scripted"
            sandbox_mode = "danger-full-access"
            check_for_update_on_startup = false
            analytics.enabled = false
            features.apps = false
            features.plugins = false
            projects.{json.dumps(str(folder))}.trust_level = "trusted"
            [model_providers.scripted]
            name = "Scripted"
            base_url = "{model.url}/v1"
            env_key = "SCRIPTED_KEY"
            request_max_retries = 0
            stream_max_retries = 0
        """)
        command = [program, "exec", "--json", "--dangerously-bypass-hook-trust", *args, prompt]
        return _run(model, command, folder, home, {"SCRIPTED_KEY": "test-key", **(env or {})})


def run_gemini(program, folder, script, prompt, *, home, args=(), env=None):
    """One `gemini -p` prompt, with the folder trusted as a user would."""
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "tools": {"useRipgrep": False},
    }
    (home / ".gemini").mkdir(parents=True, exist_ok=True)
    (home / ".gemini" / "settings.json").write_text(json.dumps(settings))
    trusted = {str(folder): "TRUST_FOLDER"}
    (home / ".gemini" / "trustedFolders.json").write_text(json.dumps(trusted))
    with OtherModel(script, _GenerateContent) as model:
        command = [program, "--yolo", "-m", "gemini-2.5-pro", "-o", "stream-json", *args]
        variables = {"GEMINI_API_KEY": "test-key", "GOOGLE_GEMINI_BASE_URL": model.url}
        return _run(model, [*command, "-p", prompt], folder, home, variables | (env or {}))
