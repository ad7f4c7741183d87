"""What the first release's `init` wrote into agents' settings still works, and can be removed."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import trajectories
from tests.support.format_1 import events
from tests.support.repos import COMMAND

AGENTS = ["claude-code", "codex", "gemini"]
BIN = str(Path(COMMAND).parent)
PROMPT, REPLY = "Explain the coupon codes", "Each code is used once."
#: One turn, by each client's names for its events.
TURN = {
    "SessionStart": {"source": "startup"},
    "UserPromptSubmit": {"prompt": PROMPT},
    "BeforeAgent": {"prompt": PROMPT},
    "PostToolUse": {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "t1"},
    "AfterTool": {"tool_name": "run_shell_command", "tool_input": {"command": "make"}},
    "Stop": {"last_assistant_message": REPLY},
    "AfterAgent": {"prompt": PROMPT, "prompt_response": REPLY},
    "SessionEnd": {"reason": "other"},
}


def install(root, agent, scope):
    """Write the files that `init` wrote, and return their paths."""
    files = json.loads((root / "init.json").read_text(encoding="utf-8"))[f"{agent} {scope}"]
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        text = text.replace("@BIN@", BIN).replace("@PACKAGE@", trajectories.__path__[0])
        (root / name).write_text(text, encoding="utf-8")
    return [root / name for name in files]


@pytest.mark.parametrize("scope", ["local", "shared"])
@pytest.mark.parametrize("agent", AGENTS)
def test_the_hook_lines_record_a_turn(repo, root, agent, scope):
    files = [path for path in install(root, agent, scope) if path.suffix == ".json"]
    (hooks,) = filter(None, (json.loads(path.read_text()).get("hooks") for path in files))
    task = repo.json("new", "Document the coupons")["id"]
    printed = {}
    for name in [name for name in TURN if name in hooks]:
        payload = {"session_id": "s1", "cwd": str(repo.root), "hook_event_name": name, **TURN[name]}
        printed[name] = subprocess.check_output(
            hooks[name][0]["hooks"][0]["command"],
            shell=True,
            cwd=repo.root,
            env=repo.environment({"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}),
            input=json.dumps(payload),
            text=True,
        )
    brief = json.loads(printed["SessionStart"])["hookSpecificOutput"]["additionalContext"]
    assert "Document the coupons" in brief
    recorded = {event["type"]: event["content"] for event in events(repo, task).values()}
    assert (recorded["prompt"], recorded["reply"]) == (PROMPT, REPLY)
    assert "make" in recorded["tool_call"]


@pytest.mark.parametrize("scope", ["local", "shared", "user"])
@pytest.mark.parametrize("agent", AGENTS)
def test_uninstall_removes_all_of_it(repo, root, agent, scope):
    files = install(root, agent, scope)
    repo.run("uninstall")
    assert [path for path in files if path.exists() and "trajector" in path.read_text()] == []
