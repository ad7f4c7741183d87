import os

import pytest

from tests.support.repos import Repo
from trajectories.demo import play
from trajectories.errors import BadInput


def test_the_demo_tells_its_story_and_touches_nothing_else(repo, tmp_path, scratch_home):
    kept = tmp_path / "kept"
    said = repo.run("demo", "--keep", kept).stdout
    page, brief = said.split("What the next session is told")
    page = page.partition("How it went")[0]
    for part in ("# Retry failed", "up to five times", "root cause", "Replaces: ~~", "I tried"):
        assert page.count(part) == 1
    assert "**Left to do:** report" in page
    for fact in ("fixed 30 seconds", "sleeping in a loop", "scheduler.py"):
        assert fact in brief

    store = Repo(kept / "scheduler", {"TRAJECTORY_HOME": str(kept / "data")}).project().store
    told = {"error", "fix", "revert", "decision", "commit"}
    assert told <= set(store.column("SELECT type FROM event"))
    assert not os.path.exists(os.environ["TRAJECTORY_HOME"])
    assert os.listdir(scratch_home) == [".gitconfig"]
    assert repo.git("status", "--porcelain") == ""


def test_the_demo_refuses_a_folder_that_holds_files(repo):
    with pytest.raises(BadInput, match="not empty"):
        play(repo.root, os.environ)
