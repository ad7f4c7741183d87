"""A repository whose refs are in git's reftable format. `NEWER_GIT_BIN` may name a git's folder."""

import os
import subprocess

import pytest

from tests.support.repos import Repo
from trajectories import api


@pytest.fixture
def repo(tmp_path, monkeypatch):
    if newer := os.environ.get("NEWER_GIT_BIN"):
        monkeypatch.setenv("PATH", newer, prepend=os.pathsep)
    root = tmp_path / "shop"
    if subprocess.run(
        ["git", "init", "--ref-format=reftable", root], capture_output=True
    ).returncode:
        pytest.skip("The reftable format needs git 2.45 or later.")
    repo = Repo(root)
    repo.commit("Start", {"app.py": "a - b\n"})
    return repo


def test_branches_commits_and_worktrees_are_followed(repo):
    repo.session().prompt("Explain how the addition works")
    session = repo.session(process=True)
    assert "no current task" in session.context
    session.prompt("Make add really add its arguments")
    session.bash("git checkout -b ENG-5-addition")
    session.edit("app.py", "-", "+")
    session.bash("git commit -qam 'Fix addition'")
    session.end()
    story = api.story(repo.project(), "ENG-5")
    assert [commit.sha for commit in story.commits] == [repo.git("rev-parse", "HEAD")]
    head, _, rest = repo.session().context.partition("\n")
    assert story.trajectory.id in head and "Make add really add" in rest

    other = repo.worktree("side")
    assert other.project().checkout.branch == "side"
    assert api.current(other.project()) is None

    repo.git("checkout", "main")
    repo.git("merge", "ENG-5-addition")
    assert api.find(repo.project(), "ENG-5").status == "completed"
