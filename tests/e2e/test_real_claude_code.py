"""The whole workflow, driven by the real Claude Code client."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.real_client import Claude, bash, hook_results, result, tool
from tests.support.repos import marker
from tests.support.scripted_model import clean_command
from trajectories.maintenance.installing import install

TASK = "Implement user authentication"
DECISION = marker(
    "decision",
    question="Where do sessions live?",
    chosen="Signed cookies",
    alternatives=["A Redis cluster"],
    reasoning="Nothing more to operate",
)
LOCAL = ".claude/settings.local.json"


@pytest.fixture
def claude(repo):
    return Claude(repo)


@pytest.fixture
def task(repo, claude):
    install(repo.root, os.environ)
    repo.run("new", TASK)


def events(repo):
    story = json.loads(repo.run("export", "--format", "json", "--detail", "full").stdout)
    return [event for chapter in story["chapters"] for event in chapter["events"]]


def calls(repo):
    return [event for event in events(repo) if "toolUseId" in event.get("raw", {})]


def write(repo, name, *before):
    return tool("Write", *before, file_path=str(repo.root / name), content="COOKIE = 'sid'\n")


@pytest.mark.parametrize("worker", ["off", "on"])
def test_what_one_session_decided_reaches_the_next(repo, claude, monkeypatch, worker):
    monkeypatch.setenv("TRAJECTORY_WORKER", worker)
    repo.run("init")
    repo.run("new", TASK, "--linear", "ENG-456")
    script = [
        write(repo, "auth.py", DECISION),
        bash("trajectory decision 'Which hash?' --chosen argon2id --alternatives bcrypt scrypt"),
        bash("git add auth.py && git commit -m 'Add cookie sessions'"),
        "Sessions work. Logout is still to do.",
    ]
    claude.run("Add a login that survives a restart", script)
    repo.run("chapter", "Testing")

    told = claude.run("Carry on", [bash("ls"), "All tested."]).lane()[0].text
    for fact in (TASK, "ENG-456", "Signed cookies", "A Redis cluster", "argon2id", "Testing"):
        assert fact in told
    assert "auth.py" in told and "Logout is still to do" in told

    repo.run("complete")
    page = repo.run("export", "ENG-456", "--format", "markdown").stdout
    assert "Signed cookies" in page and "Add cookie sessions" in page
    assert [each["status"] for each in repo.json("list")] == ["completed"]
    assert len(calls(repo)) == 4
    assert sum(event["type"] == "decision" for event in events(repo)) == 2


@pytest.mark.parametrize("scope", ["local", "user"])
def test_a_worktree_made_later_is_recorded_and_has_the_skill_and_server(repo, claude, scope):
    install(repo.worktree("early").root, os.environ, scope=scope)
    later = repo.worktree("later")
    run = claude.run(
        "Rename the add function", [bash("ls"), "Done."], folder=later.write("a/b.py", "").parent
    )
    start = next(each for each in run.events if each.get("subtype") == "init")
    assert any(name.startswith("trajectory") for name in start["skills"])
    assert [each["name"] for each in start["mcp_servers"]] == ["trajectory"]
    assert [each["title"] for each in repo.json("list")] == ["Rename the add function"]
    assert len(calls(later)) == 1


def test_the_client_connects_to_the_registered_server(repo, claude, task, scratch_home, nowhere):
    repo.write("trajectories/__init__.py", "raise SystemExit('a namesake in the project')")
    command = clean_command(scratch_home, nowhere, claude.program, claude.environment())
    listed = subprocess.run([*command, "mcp", "list"], cwd=repo.root, capture_output=True)
    assert b"Connected" in listed.stdout


def test_hooks_in_every_scope_record_and_inject_once(repo, claude, task):
    install(repo.root, os.environ, scope="shared")
    install(repo.root, os.environ, scope="user")
    run = claude.run("Look around the project", [bash("ls"), "Seen."])
    assert len(hook_results(run, "SessionStart")) == 2
    assert sum(TASK in each["stdout"] for each in hook_results(run, "SessionStart")) == 1
    assert [event["type"] for event in events(repo)].count("prompt") == len(calls(repo)) == 1


def test_a_subagent_is_briefed_and_credited(repo, claude, task):
    delegate = tool(
        "Agent",
        description="Survey",
        prompt="Survey the handlers",
        subagent_type="general-purpose",
        run_in_background=False,
    )
    script = {
        "main": [bash("true", DECISION), delegate, "Surveyed."],
        "agents": {"Survey the handlers": [bash("cat app.py"), "One handler."]},
    }
    told = claude.run("Plan the login work", script).lane("agent:Survey the handlers")[0].text
    assert TASK in told
    assert sum(bool(call["raw"].get("subagent")) for call in calls(repo)) == 1


def test_the_brief_comes_back_after_compaction(repo, claude, task):
    full = {"content": bash("ls"), "usage": {"input_tokens": 990_000}}
    run = claude.run("Add the login form", [bash("true", DECISION), full, "Carrying on."])
    assert run.lane("compact")
    assert TASK in run.lane()[-1].text and "A Redis cluster" in run.lane()[-1].text
    assert len(calls(repo)) == 2


def test_a_refused_call_is_recorded_though_no_hook_saw_it(repo, claude, task):
    claude.run("Add the login form", [write(repo, "auth.py"), "I may not."], tools=["Read"])
    assert len(calls(repo)) == 1
    assert repo.project().store.value("SELECT count(*) FROM event WHERE outcome = 'refused'") == 1


def test_a_headless_result_is_not_replaced_by_a_retrospective(repo, claude, task):
    script = [write(repo, "auth.py"), bash("git add . && git commit -m 'Add auth'"), "Shipped."]
    run = claude.run("Add the login form", script, env={"TRAJECTORY_RETROSPECTIVE_ASK": "always"})
    assert result(run) == "Shipped." and len(run.lane()) == 3


def test_a_broken_install_blocks_nothing_and_is_mentioned_once(repo, claude):
    install(repo.root, os.environ)
    repo.write(LOCAL, (repo.root / LOCAL).read_text().replace("__main__.py", "gone/__main__.py"))
    run = claude.run("Look around the project", [bash("ls"), "Seen."])
    assert result(run) == "Seen."
    spoke = [each["hook_event"] for each in hook_results(run) if each["output"].strip()]
    assert spoke == ["SessionStart"]


def test_shared_hooks_are_inert_for_a_teammate_without_the_tool(repo, claude):
    install(repo.root, os.environ | {"CLAUDE_CONFIG_DIR": "another-user"}, scope="shared")
    big = tool("Write", file_path=str(repo.root / "big.txt"), content="line\n" * 100_000)
    without = [each for each in os.get_exec_path() if not each.startswith(sys.prefix)]
    run = claude.run("Write it", [big, "Written."], env={"PATH": os.pathsep.join(without)})
    assert hook_results(run, "PostToolUse")
    assert not any(each["output"] for each in hook_results(run))
    assert not os.path.exists(os.environ["TRAJECTORY_HOME"])
