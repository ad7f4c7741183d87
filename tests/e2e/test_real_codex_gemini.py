"""The real Codex and Gemini clients, wired by `init` and answered by scripted models."""

import os
from pathlib import Path

import pytest

from tests.support.npm_tools import npm_tool
from tests.support.real_client import Claude, tool
from tests.support.repos import marker
from tests.support.scripted_codex_gemini import run_codex, run_gemini
from trajectories.story import stories

DECIDED = marker("decision", title="Which operator", chosen="plus", alternatives=["minus"])
CHANGE = r"*** Update File: app.py\n@@\n-    return a - b\n+    return a + b"
PATCH = rf"*** Begin Patch\n{CHANGE}\n*** End Patch"


def script(code):
    return [{"tool": "exec", "input": code}]


#: Each runs a command that fails, fixes app.py and states a decision.
WORK = {
    "codex": [
        ["Looking.", *script('await tools.exec_command({cmd: "echo boom; exit 3"})')],
        script(f'await tools.apply_patch("{PATCH}")'),
        f"Mended. {DECIDED}",
    ],
    "gemini": [
        tool("run_shell_command", "Looking.", command="echo boom; exit 3"),
        tool(
            "replace", file_path="app.py", old_string="a - b", new_string="a + b", instruction="x"
        ),
        f"Mended. {DECIDED}",
    ],
}


def session(client, repo, prompt, turns):
    claude = Claude(repo)
    if client == "claude-code":
        return claude.run(prompt, turns)
    launch = {"codex": run_codex, "gemini": run_gemini}[client]
    home = Path(os.environ["HOME"])
    run = launch(npm_tool(client), repo.root, turns, prompt, home=home, env=claude.environment())
    assert run.returncode == 0, run.stderr
    return run


@pytest.mark.parametrize(("first", "second"), [("codex", "gemini"), ("gemini", "codex")])
def test_a_task_begun_in_one_agent_continues_in_the_others(repo, first, second):
    for client in (first, second, "claude-code"):
        repo.run("init", "--agent", client)
    repo.run("new", "Fix addition")
    session(first, repo, "Make add() add", WORK[first])

    recorded = stories.story(repo.project()).events
    steps = [(event.type, event.outcome) for event in recorded if event.type != "decision"]
    assert steps == [
        ("prompt", ""),
        ("reply", ""),
        ("error", "failed"),
        ("tool_call", "ok"),
        ("reply", ""),
    ]
    assert {event.agent for event in recorded} == {first}
    words = {"codex": "codex resume", "gemini": "gemini --resume"}[first]
    assert f"session: {words} {recorded[0].session}\n" in repo.run("show").stdout

    for client in (second, "claude-code"):
        heard = session(client, repo, f"Carry on, {client}", ["Yes."]).lane()[0].text
        for fact in ("Fix addition", "Which operator", "minus", "app.py"):
            assert fact in heard, client
    told = stories.story(repo.project())
    prompts = [event.content for event in told.events if event.type == "prompt"]
    assert prompts == ["Make add() add", f"Carry on, {second}", "Carry on, claude-code"]
    assert (sum(each.output for each in told.tokens.values()), told.trajectory.title) == (
        100,
        "Fix addition",
    )
