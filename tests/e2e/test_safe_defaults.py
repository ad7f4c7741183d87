"""With default settings the product starts one worker, stays offline and keeps records private."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.package_copy import Copy, tool_call, until, worker_link
from tests.support.repos import Client, Repo, marker
from trajectories import api
from trajectories.errors import BadSettings
from trajectories.ipc import link
from trajectories.project import close_stores
from trajectories.settings import Privacy

SPY = """
import os, sys
def note(event, details):
    if event in ("subprocess.Popen", "os.posix_spawn", "os.system", "socket.getaddrinfo"):
        with open(os.path.join(os.environ["HOME"], "started"), "a") as file:
            print(os.path.basename(str(details[0])), file=file)
sys.addaudithook(note)
"""


def spied_on(folder):
    copy = Copy(folder)
    with (copy.package / "__init__.py").open("a") as file:
        file.write(SPY)
    return copy


@pytest.mark.skipif(not link.SUPPORTED, reason="there is no worker on this system")
def test_many_sessions_at_once_start_one_worker(repo, tmp_path, scratch_home):
    copy, env = spied_on(tmp_path / "installed"), {"TRAJECTORY_WORKER": "on"}

    def call(number):
        copy.hook(repo.root, "post-tool-use", tool_call(session=f"s{number}"), env=env)

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(call, range(20)))
    until(worker_link().pid)
    assert (scratch_home / "started").read_text().split().count(Path(sys.executable).name) == 1


def test_no_hook_starts_a_model_or_looks_for_a_host(repo, tmp_path, scratch_home, monkeypatch):
    copy = spied_on(tmp_path / "installed")
    monkeypatch.setattr(Repo, "run", lambda self, event, stdin, env: hook(event, stdin, env))

    def hook(event, stdin, env):
        return copy.run(repo.root, event, stdin=stdin.encode(), env=env)

    session = Client(repo, {"TRAJECTORY_LLM_COMMAND": "claude -p"}, process=True)
    session.start()
    session.prompt("No, always use Decimal for the prices in this shop")
    session.edit("app.py", "a - b", "a + b")
    session.bash("git commit -am Add")
    session.stop()
    session.end()
    assert set((scratch_home / "started").read_text().split()) == {"git"}


def test_twenty_decisions_at_once_are_all_kept(repo):
    api.new(repo.project(), "Export")

    def decide(number):
        api.decision(repo.project(), f"Question {number}", "Yes")
        close_stores()

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(decide, range(20)))
    events = api.story(repo.project()).events
    assert len({event.content for event in events if event.type == "decision"}) == 20


def test_work_in_a_subfolder_joins_the_project_and_leaves_no_file_there(repo):
    api.new(repo.project(), "Export")
    repo.commit("Add a package", {"src/shop/prices.py": ""})
    below = Repo(repo.root / "src" / "shop")
    session = below.session()
    session.prompt("Look at how prices are rounded")
    session.stop()
    assert "Export" in session.context and api.search(below.project(), "rounded")
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_nobody_else_can_reach_a_recorded_file(repo):
    usual = os.umask(0)
    try:
        repo.session(process=True).prompt("Look at how prices are rounded")
        repo.run("remember", "Always pin the clock in tests", "--scope", "global")
        repo.run("search", "prices")
    finally:
        os.umask(usual)
    home = Path(os.environ["TRAJECTORY_HOME"])
    assert not [path for path in [home, *home.iterdir()] if path.stat().st_mode & 0o077]


def test_a_commit_that_an_agent_only_claims_is_not_recorded(repo):
    session, claim = repo.session(), "Committed prices.py as [main 1a2b3c4] Fix rounding"
    session.prompt("Fix the rounding of prices")
    session.stop(claim + marker("retrospective", summary=claim, commits=["1a2b3c4"]))
    record = json.loads(api.export(repo.project(), format="json"))
    assert (record["commits"], record["filesChanged"]) == ([], [])


def test_a_settings_file_over_the_size_limit_is_refused(repo):
    repo.write(".trajectory/other", "").with_name("config.toml").symlink_to("/dev/zero")
    with pytest.raises(BadSettings, match="at most 1 MiB"):
        repo.project().settings.check(Privacy)
