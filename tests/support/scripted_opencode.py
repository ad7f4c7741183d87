"""A clean launcher for the real OpenCode client, answered by `scripted_model`."""

import json
import os
import subprocess

from tests.support.scripted_model import Run, ScriptedModel

MODEL = "claude-sonnet-4-5"
_OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")


def run_opencode(program, folder, script, prompt, *, home, args=(), env=None):
    """One `opencode run` prompt, with everything that would use the network turned off."""
    with ScriptedModel(script) as model:
        options = {"baseURL": f"{model.url}/v1", "apiKey": "test-key"}
        settings = {
            "model": f"anthropic/{MODEL}",
            "enabled_providers": ["anthropic"],
            "provider": {"anthropic": {"options": options}},
            "share": "disabled",
            "autoupdate": False,
            "permission": {"bash": {"*": "allow", "rm *": "deny"}},
        }
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TMPDIR": str(home),
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
            # The client would fetch its plug-in library into each settings folder.
            "npm_config_offline": "true",
            **{f"OPENCODE_DISABLE_{name}": "1" for name in _OFF},
        }
        done = subprocess.run(
            [program, "run", "--format", "json", *args],
            cwd=folder,
            env=variables | (env or {}),
            input=prompt,
            capture_output=True,
            encoding="utf-8",
            timeout=180,
        )
    events = [json.loads(line) for line in done.stdout.split("\n") if line.startswith("{")]
    return Run(done.returncode, done.stderr, events, model.requests)
