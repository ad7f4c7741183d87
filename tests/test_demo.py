import os

import pytest

from tests.support.repos import Repo
from trajectories.demo import play
from trajectories.errors import BadInput


def test_the_demo_tells_its_story_and_touches_nothing_else(repo, tmp_path, scratch_home):
    kept = tmp_path / "kept"
    said = repo.run("demo", "--keep", kept).stdout
    timeline, brief = said.split("What the next session is told")
    for step in ("Find the cause", "Trace every path", "Charge each order once", "git restore"):
        assert step in timeline
    for fact in ("By order id", "Same card and amount", "Do the same for refunds", "payments.py"):
        assert fact in brief

    store = Repo(kept / "shop", {"TRAJECTORY_HOME": str(kept / "data")}).project().store
    told = {"error", "fix", "revert", "decision", "commit", "retrospective"}
    assert told <= set(store.column("SELECT type FROM event"))
    assert not os.path.exists(os.environ["TRAJECTORY_HOME"])
    assert os.listdir(scratch_home) == [".gitconfig"]
    assert repo.git("status", "--porcelain") == ""


def test_the_demo_refuses_a_folder_that_holds_files(repo):
    with pytest.raises(BadInput, match="not empty"):
        play(repo.root, os.environ)
