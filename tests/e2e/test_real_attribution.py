"""A task's whole life in the real client: a branch, a commit, a fork, `complete` and an import."""

import os

import pytest

from tests.support.attribution import files_by_title
from tests.support.real_client import Claude, bash, tool
from trajectories import api
from trajectories.maintenance.installing import install


def write(repo, name):
    return tool("Write", file_path=str(repo.root / name), content=f"name = {name!r}\n")


def recorded(repo):
    return repo.project().store.rows("SELECT id, trajectory FROM event ORDER BY id")


@pytest.mark.parametrize("worker", ["off", "on"])
def test_each_piece_of_work_lands_once_and_in_its_own_task(repo, monkeypatch, tmp_path, worker):
    claude = Claude(repo)
    monkeypatch.setenv("TRAJECTORY_WORKER", worker)
    install(repo.root, os.environ)
    repo.write("gen.py", "open('out.json', 'w').write('{}')")
    first = claude.run(
        "Build the export page",
        [
            bash("trajectory new Export && git checkout -qb export"),
            [*bash("cat app.py"), *tool("Read", file_path=str(repo.root / "gen.py"))],
            write(repo, "a.py"),
            bash("python gen.py"),
            bash("git add a.py && git commit -qm Export && trajectory status"),
            "Built.",
        ],
    )
    assert not list((tmp_path / "data" / "spool").glob("*.hook"))
    fork = claude.run(
        "Finish the task off",
        [bash("trajectory complete"), write(repo, "b.py"), "Finished."],
        args=("--resume", first.session_id, "--fork-session"),
    )
    repo.git("checkout", "main")
    claude.run(
        "Build the import page", [write(repo, "c.py"), "Built."], args=("--resume", fork.session_id)
    )
    assert files_by_title(repo) == {
        "Export": ["a.py", "b.py", "out.json"],
        "Build the import page": ["c.py"],
    }
    (export,) = api.list_trajectories(repo.project(), status="completed")
    told = api.story(repo.project(), export.id).events
    said = [event.content for event in told if event.type in ("prompt", "reply")]
    assert said == ["Build the export page", "Built.", "Finish the task off", "Finished."]
    assert [event.session for event in told if event.type == "commit"] == [first.session_id]

    before = recorded(repo)
    repo.run("import", "--claude-code")
    assert recorded(repo) == before
