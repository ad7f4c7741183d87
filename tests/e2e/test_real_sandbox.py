"""The agent's commands in Claude Code's sandbox, which lets them write only to the checkout."""

import json
import os
import shutil
import subprocess
import tempfile

import pytest

from tests.support.real_client import Claude, bash, tool
from tests.support.scripted_model import DEFAULT_TOOLS
from trajectories import api
from trajectories.maintenance.installing import install

SETTING = "sandbox.filesystem.allowWrite"
DECIDE = "trajectory decision Delay --chosen Fixed"


@pytest.fixture
def short_tmp():
    """The sandbox makes sockets in TMPDIR, and a socket's path has at most 107 bytes."""
    with tempfile.TemporaryDirectory() as folder:
        yield {"TMPDIR": folder}


def sandboxed(repo, **filesystem):
    if not (shutil.which("bwrap") and shutil.which("socat")):
        pytest.skip("Claude Code's sandbox needs bubblewrap and socat")
    if subprocess.run(["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]).returncode:
        pytest.skip("bubblewrap cannot make a sandbox here")
    install(repo.root, os.environ)
    sandbox = {"enabled": True, "enableWeakerNestedSandbox": True, "filesystem": filesystem}
    repo.write(".claude/settings.json", json.dumps({"sandbox": sandbox}))
    return Claude(repo)


def test_a_blocked_command_names_the_setting_and_the_tools_do_the_work(repo, short_tmp):
    claude = sandboxed(repo)
    calls = {
        "start_task": {"title": "Retries"},
        "record_decision": {"title": "Delay", "chosen": "Fixed"},
        "record_note": {"text": "The queue is shared"},
        "complete_task": {"summary": "Jobs are retried"},
    }
    run = claude.run(
        "Add retries to the scheduler",
        [
            bash(DECIDE),
            bash("trajectory doctor"),
            *(tool(f"mcp__trajectory__{name}", **given) for name, given in calls.items()),
            "Done.",
        ],
        tools=(*DEFAULT_TOOLS, "mcp__trajectory"),
        env=short_tmp,
    )
    assert [request.text.count(SETTING) for request in run.lane()[:3]] == [0, 1, 2]
    story = api.story(repo.project())
    assert (story.trajectory.title, story.trajectory.state) == ("Retries", "completed")
    assert {"Delay: Fixed", "The queue is shared"} <= {event.content for event in story.events}
    assert story.retrospective.summary == "Jobs are retried"
    assert SETTING in repo.run("doctor", check=False).stdout


@pytest.mark.parametrize("worker", ["off", "on"])
def test_with_the_setting_commands_work(repo, monkeypatch, worker, short_tmp):
    monkeypatch.setenv("TRAJECTORY_WORKER", worker)
    claude = sandboxed(repo, allowWrite=[os.environ["TRAJECTORY_HOME"]])
    run = claude.run("Add retries to the scheduler", [bash(DECIDE), "Done."], env=short_tmp)
    decided = [each for each in api.story(repo.project()).events if each.type == "decision"]
    assert [(each.content, each.session) for each in decided] == [("Delay: Fixed", run.session_id)]
    assert SETTING not in repo.run("doctor", check=False).stdout
