"""The plug-in, installed and run by the real Claude Code client where nothing else of ours is."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import MACHINE
from tests.support.npm_tools import npm_tool
from tests.support.package_copy import until, worker_link
from tests.support.plugin import add_quick_uv, bare_path, copy_plugin, set_version, wait_for_build
from tests.support.real_client import Claude, bash, hook_results, tool
from tests.support.repos import marker
from tests.support.scripted_model import clean_command
from trajectories.lookup import current
from trajectories.store import events

PLUGIN = "trajectory@trajectory"
REQUEST = "Add a login that survives a restart"
DECISION = marker("decision", question="Where do sessions live?", chosen="Signed cookies")
UV = Path(sys.executable).with_name("uv")
SEARCH = "mcp__plugin_trajectory_trajectory__search"


class Machine:
    def __init__(self, repo, folder, nowhere):
        self.repo, self.claude, self.nowhere = repo, Claude(repo), nowhere
        self.marketplace = copy_plugin(folder / "marketplace")
        self.path = bare_path(folder / "bin")
        self.env = {"PATH": str(self.path), "TRAJECTORY_WORKER": "on"}
        self.data = Path(os.environ["CLAUDE_CONFIG_DIR"], "plugins/data/trajectory-trajectory")

    def plugin(self, *words):
        command = clean_command(Path(os.environ["HOME"]), self.nowhere, npm_tool("claude"))
        done = subprocess.run([*command, "plugin", *words], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install(self):
        self.plugin("marketplace", "add", str(self.marketplace))
        self.plugin("install", PLUGIN)

    def run(self, prompt, script, **options):
        return self.claude.run(prompt, script, env=self.env, **options)

    def work(self, name="auth.py"):
        """With no transcript, so that only its hooks can tell of it."""
        script = [
            tool("Write", file_path=str(self.repo.root / name), content="SID = 1\n"),
            bash(f"git add {name} && git commit -m 'Add cookie sessions'"),
            f"{DECISION} Logout is still to do.",
        ]
        return self.run(REQUEST, script, args=["--no-session-persistence"])

    def types(self):
        project = self.repo.project()
        return [each.type for each in events.of_trajectory(project.store, current(project).id)]


@pytest.fixture
def machine(repo, tmp_path, nowhere):
    repo.git("switch", "-c", "login")
    return Machine(repo, tmp_path, nowhere)


def briefs(run):
    return [each for each in hook_results(run, "SessionStart") if REQUEST in each["stdout"]]


def test_two_commands_lead_to_a_session_that_is_briefed_on_the_first(machine, repo):
    """The environment is really built, from the package index or uv's cache."""
    cache = subprocess.check_output([UV, "cache", "dir"], env=MACHINE, text=True).strip()
    network = ("UV_", "SSL_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
    machine.env |= {name: value for name, value in MACHINE.items() if name.startswith(network)}
    machine.env |= {"UV_CACHE_DIR": cache, "HF_HUB_OFFLINE": "1"}
    (machine.path / "uv").symlink_to(UV)
    (machine.path / "python3").symlink_to(Path(sys.executable).resolve())
    assert "Validation passed" in machine.plugin("validate", "--strict", str(machine.marketplace))
    machine.install()

    first = machine.work()
    assert sum("Setting up" in each["stdout"] for each in hook_results(first)) == 1
    until(lambda: not (machine.data / "building").exists(), 600)
    assert not (machine.data / "failed").exists(), (machine.data / "build.log").read_text()

    second = machine.run(
        "/trajectory:status", [bash("trajectory status"), "Shown."], tools=["Read"]
    )
    for fact in (REQUEST, "Signed cookies", "auth.py", "Logout is still to do"):
        assert fact in second.lane()[0].text
    assert "Run `trajectory status`" in second.lane()[0].text
    answer = second.lane()[1].body["messages"][-1]
    assert "Live sessions" in json.dumps(answer)
    assert machine.types().count("commit") == 1 and len(repo.json("list")) == 1

    wait = bash("sleep 5")
    script = [wait, wait, tool(SEARCH, query="cookies"), "Found."]
    third = machine.run("/trajectory:search cookies", script, tools=["Bash"])
    assert "Signed cookies" in json.dumps(third.lane()[-1].body["messages"][-2:])

    assert worker_link().is_locked()
    machine.plugin("uninstall", PLUGIN)
    until(lambda: not worker_link().is_locked())
    assert not machine.data.exists() and "Signed cookies" in repo.run("show").stdout


def test_beside_an_init_and_through_an_update_all_is_recorded_and_said_once(machine, repo):
    add_quick_uv(machine.path)
    (machine.path / "hold").touch()
    assert "plug-in" not in repo.run("init", "--no-model").stdout
    machine.install()
    machine.work()
    (machine.path / "hold").unlink()
    wait_for_build(machine.data)
    once = ["prompt", "file_change", "decision", "commit"]
    assert [machine.types().count(each) for each in once] == [1] * len(once)

    set_version(machine.marketplace, "99.0")
    machine.plugin("update", PLUGIN)
    second = machine.work("logout.py")
    assert len(hook_results(second, "SessionStart")) == 2 and len(briefs(second)) == 1
    wait_for_build(machine.data, "built-99.0")
    assert repo.json("worker", "status")["version"] == "99.0"
    assert [machine.types().count(each) for each in once[:2]] == [2, 2]
    assert "plug-in records here too" in repo.run("doctor").stdout
    assert "claude-code still records here" in repo.run("uninstall").stdout
