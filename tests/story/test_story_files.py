"""Only a command writes to the working tree, and never over a person's edit."""

import json
import random
import shutil

import pytest

from tests.support.leaks import WORD, files_with_word
from tests.support.repos import Repo, marker
from trajectories import api
from trajectories.store import trajectories
from trajectories.store.record import new_record

ADDRESS = "ann@example.invalid"


@pytest.fixture
def completed(repo):
    """A committed story's id and files."""
    project = repo.project()
    api.new(project, "Export")
    api.decision(project, "Format", "CSV", [], f"Asked for by {ADDRESS} in May")
    api.decision(project, "Encoding", "UTF-8", [], "Every reader has it")
    done = api.complete(project, retrospective=api.Retrospective(summary="Exports work"))
    repo.git("add", ".trajectory")
    repo.git("commit", "-m", "Add the story")
    return done.trajectory.id, done.written


def tree(repo):
    paths = (path for path in repo.root.rglob("*") if ".git" not in path.parts)
    return {path: path.is_file() and (path.stat().st_mtime_ns, path.read_bytes()) for path in paths}


def clone_of(repo, tmp_path):
    repo.git("clone", ".", tmp_path / "mate")
    return Repo(tmp_path / "mate", {"TRAJECTORY_HOME": str(tmp_path / "mate-data")})


def test_a_rebase_through_a_conflict_goes_on(repo):
    repo.git("switch", "-c", "fix")
    session = repo.session()
    session.prompt("Make add really add its arguments")
    session.edit("app.py", "a - b", "a + b")
    session.bash("git commit -am 'Fix addition'")
    id = api.complete(session.project()).trajectory.id
    session.bash("git add -A && git commit -m 'Add the story'")
    session.edit("app.py", "def add", "def plus")
    session.bash("git commit -am 'Rename'")
    repo.git("switch", "-")
    repo.commit("Elsewhere", {"other.py": ""})
    repo.git("switch", "fix")
    session.bash("git rebase - --exec 'test $(git log -1 --format=%s | wc -w) != 3'")
    session.stop(marker("decision", title="Order", chosen="Theirs first"))
    api.decision(repo.project(), "Base", "Main", ref=id)
    assert (repo.root / ".git" / "rebase-merge").exists()
    assert repo.git("status", "--porcelain") == ""
    repo.git("rebase", "--continue")
    assert f"{id} are behind" in repo.run("status").stdout
    repo.run("complete", id)
    assert "behind" not in repo.run("status").stdout


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_edit_stays_when_the_story_is_updated(repo, completed, line_end):
    id, paths = completed
    for path in paths:
        path.write_text(path.read_text().replace(ADDRESS, "a user"), newline=line_end)
    for summary in ("Exports are quick", "Exports are very quick"):
        repo.run("complete", id, "--summary", summary)
        assert all(summary in p.read_text() and ADDRESS not in p.read_text() for p in paths)
    json.loads(paths[0].read_text())


def test_an_update_that_conflicts_with_an_edit_is_refused(repo, completed):
    id, (_, page) = completed
    page.write_text(page.read_text().replace("Exports work", "Exports work at last"))
    before = tree(repo)
    done = repo.run("complete", id, "--summary", "Exports are quick", check=False)
    assert done.returncode == 1
    assert f"undo changes in {page}" in done.stdout + done.stderr and tree(repo) == before
    assert repo.json("status")["storiesBehind"] == [id]


def test_an_earlier_version_of_ours_is_no_edit(repo, completed):
    id, paths = completed
    api.decision(repo.project(), "Quoting", "Always", ref=id)
    repo.git("checkout", ".")
    api.complete(repo.project(), id)
    assert all("Quoting" in path.read_text() for path in paths)


def test_a_teammates_decision_and_my_tag_both_stay(repo, completed, tmp_path):
    id, paths = completed
    mate = clone_of(repo, tmp_path)
    mate.run("import", ".trajectory")
    api.decision(mate.project(), "Quoting", "Always", ref=id)
    mate.run("complete", id)
    mate.git("commit", "-am", "Add a decision")
    repo.git("pull", mate.root)
    repo.run("edit", id, "--tag", "csvwork")
    assert all("Quoting" in path.read_text() for path in paths)
    assert "csvwork" in paths[0].read_text()


def test_an_edit_stays_where_no_earlier_version_is_known(repo, completed):
    id, paths = completed
    shutil.rmtree(repo.project().folder / "written")
    paths[0].write_text(paths[0].read_text().replace(ADDRESS, ""))
    assert api.complete(repo.project(), id).written == []
    assert ADDRESS not in paths[0].read_text()


def test_forget_reaches_an_edited_story_and_its_earlier_versions(repo, completed, tmp_path):
    id, paths = completed
    slip = api.decision(repo.project(), "Vendor", WORD, ref=id)
    for path in paths:
        path.write_text(path.read_text().replace(ADDRESS, "a user"))
    api.forget(repo.project(), slip.id)
    assert files_with_word(tmp_path / "data", repo.root / ".trajectory") == []
    assert all(ADDRESS not in path.read_text() for path in paths)


@pytest.mark.parametrize("seed", range(3))
def test_no_hook_or_reading_command_changes_the_working_tree(repo, completed, seed):
    rng, (id, _) = random.Random(seed), completed
    slip = api.decision(repo.project(), "Vendor", WORD, ref=id)
    api.switch(repo.project(), id)
    session, project = repo.session(), repo.project
    # As when the worker's sync brings word that another machine has forgotten something.
    tombstone = new_record(
        "tombstone", "tombstone:1", 1, [rng.choice([id, slip.id])], audience="story"
    )
    steps = [
        lambda: session.start(rng.choice(["resume", "compact", "clear"])),
        lambda: session.prompt(f"Now do part {rng.random()}"),
        lambda: session.read("app.py"),
        lambda: session.tool("Edit", {"file_path": str(repo.root / "app.py")}, {}),
        lambda: session.bash(f"git commit --allow-empty -m 'Part {rng.random()}'"),
        lambda: session.bash("git commit --allow-empty --amend -m Amended"),
        lambda: session.stop(marker("decision", title=str(rng.random()), chosen="This")),
        lambda: session.stop(marker("retrospective", summary=str(rng.random()))),
        lambda: session.stop("I chose CSV instead of JSON, because every spreadsheet reads it."),
        session.end,
        lambda: (api.status(project()), api.brief(project()), api.list_lessons(project())),
        lambda: (api.search(project(), "format"), api.why(project(), "app.py")),
        lambda: repo.run(*rng.choice(["list", "show", "export", "why HEAD"]).split(), check=False),
    ]
    sequence = rng.sample(steps * 2, len(steps) * 2)
    sequence.insert(rng.randrange(15, 22), lambda: project().store.append(tombstone))
    before = tree(repo)
    for step in sequence:
        step()
        assert tree(repo) == before


def test_a_merged_task_is_still_merged_when_it_is_imported(repo, tmp_path):
    repo.run("new", "Retry failed charges")
    project = repo.project()
    task = api.story(project).trajectory.id
    with project.store.transaction():
        facts = {"status": "completed", "completed_at": project.now(), "branch_end": "merged"}
        trajectories.restate(project.store, task, project.now(), facts)
    file = tmp_path / "merged.trajectory.json"
    file.write_text(api.export(project, task, "json", "story"))
    teammate = type(repo)(repo.root, {"TRAJECTORY_HOME": str(tmp_path / "theirs")})
    teammate.run("import", file)
    assert api.story(teammate.project(), task).trajectory.state == "merged"
