"""The real OpenCode client, wired by `init` and answered by a scripted model."""

import os
from pathlib import Path

import pytest

from tests.support.npm_tools import npm_tool
from tests.support.real_client import Claude, bash, tool
from tests.support.repos import marker
from tests.support.scripted_opencode import MODEL, run_opencode
from trajectories.story import stories

DECIDED = marker("decision", title="Which operator", chosen="plus", alternatives=["minus"])
WORK = {
    "main": [
        tool("bash", {"thinking": "Reproduce it."}, "Looking.", command="echo boom; exit 3"),
        tool("edit", filePath="app.py", oldString="absent", newString="x"),
        tool("edit", filePath="app.py", oldString="a - b", newString="a + b"),
        tool("bash", command="rm app.py"),
        tool("task", description="Look", prompt="List the files", subagent_type="general"),
        f"Mended. {DECIDED}",
    ],
    "agents": {"List the files": [tool("bash", command="ls"), "One file."]},
}
STEPS = [
    ("opencode", "prompt", ""),
    ("opencode", "thinking", ""),
    ("opencode", "reply", ""),
    ("opencode", "error", "failed"),
    ("opencode", "error", "failed"),
    ("opencode", "tool_call", "ok"),
    ("opencode", "tool_call", "refused"),
    ("opencode", "tool_call", "ok"),
    ("opencode/general", "tool_call", "ok"),
    ("opencode/general", "reply", ""),
    ("opencode", "reply", ""),
]


def opencode(repo, prompt, script, *args, env=None):
    home, env = Path(os.environ["HOME"]), Claude(repo).environment(env)
    run = run_opencode(
        npm_tool("opencode"), repo.root, script, prompt, home=home, args=args, env=env
    )
    assert run.returncode == 0, run.stderr
    return run


def steps(repo):
    events = stories.story(repo.project()).events
    return [(each.agent, each.type, each.outcome) for each in events if each.type != "decision"]


def test_a_task_begun_in_claude_code_continues_in_opencode(repo):
    repo.run("init")
    repo.run("init", "--agent", "opencode")
    repo.run("init", "--agent", "opencode", "--shared")
    repo.run("new", "Fix addition")
    Claude(repo).run("Make add() add", [bash("sed -i 's/a - b/a + b/' app.py"), DECIDED])

    noting = tool("bash", command="trajectory note 'Floats are untested'")
    asked = opencode(
        repo, "Carry on", [noting, tool("trajectory_why", target="app.py"), "Yes."]
    ).lane()

    for fact in ("Fix addition", "Which operator", "minus", "app.py"):
        assert fact in asked[0].text
    assert asked[0].text.count("<system-reminder>") == 1
    assert "trajectory-local" in str(asked[0].body["system"])
    assert "Fix addition" in str(asked[2].body["messages"][-1])
    events = stories.story(repo.project()).events
    said = [(each.agent, each.content) for each in events if each.type in ("prompt", "note")]
    assert said == [
        ("claude-code", "Make add() add"),
        ("opencode", "Carry on"),
        ("opencode", "Floats are untested"),
    ]
    assert "Floats are untested" in Claude(repo).run("And now?", ["Done."]).lane()[0].text


@pytest.mark.parametrize("wired", [True, False])
def test_the_plug_in_and_an_import_give_one_record(repo, wired):
    if wired:
        repo.run("init", "--agent", "opencode", "--user")
    opencode(repo, "Make add() add", WORK)
    if wired:
        assert steps(repo) == STEPS
    opencode(repo, "Now make add() take floats", ["Later."], "--continue", "--fork")

    repo.run("import", "--opencode")

    project = repo.project()
    told = [stories.story(project, each["id"]) for each in repo.json("list")]
    events = sorted((each for story in told for each in story.events), key=lambda each: each.ts)
    found = [(each.agent, each.type, each.outcome) for each in events if each.type != "decision"]
    assert found == [*STEPS, ("opencode", "prompt", ""), ("opencode", "reply", "")]
    assert sum(story.tokens[MODEL].output for story in told) == 9 * 20
    assert "system-reminder" not in str(events)
    assert "Which operator" in repo.run("why", "app.py:2").stdout


def test_the_command_that_show_gives_resumes_the_session(repo):
    repo.run("init", "--agent", "opencode")
    opencode(repo, "Remember the word quince", ["Noted."])
    program, *args = repo.run("show").stdout.rpartition("Resume the session: ")[2].split()

    assert program == "opencode"
    assert "Noted." in opencode(repo, "Which word?", ["Quince."], *args).lane()[0].text
    assert "opencode hook was run, and it reached" in repo.run("doctor", check=False).stdout
    repo.run("uninstall")
    assert not list(repo.root.glob(".opencode/**/*trajectory*"))


def test_a_missing_program_does_not_disturb_the_client(repo):
    repo.run("init", "--agent", "opencode", "--shared")
    script = [tool("bash", command="echo one"), "Two."]
    run = opencode(repo, "Count", script, env={"PATH": "/usr/bin:/bin"})
    assert [each["part"]["text"] for each in run.events if each["type"] == "text"] == ["Two."]
