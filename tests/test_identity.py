"""Which project a folder is."""

import json
import shutil
import subprocess

import pytest

from tests.support.repos import Repo
from trajectories import api
from trajectories.app.projects import project_to_view
from trajectories.sync.membership import Membership, membership


def titles(repo):
    return sorted(each["title"] for each in repo.json("list"))


def clone(repo, root, remote, *options):
    repo.git("clone", *options, repo.root.as_uri(), str(root))
    made = Repo(root)
    made.git("remote", "set-url", "origin", remote)
    return made


def copy(repo, root):
    subprocess.run(["cp", "-a", repo.root, root], check=True)
    return Repo(root)


def start(repo, title="Export", team=""):
    project = repo.project()
    api.new(project, title)
    if team:
        Membership(name=team).save(project.store)
    return repo


def plain(root):
    root.mkdir(parents=True)
    return Repo(root)


def adopts(repo, earlier):
    said = repo.run("list").stdout
    assert str(earlier) in said and "trajectory init --adopt" in said
    assert "--adopt" in repo.run("show", check=False).stderr
    repo.run("init", "--adopt")
    return titles(repo) == ["Export"]


@pytest.mark.parametrize("folder", ["globex", "acme"])
@pytest.mark.parametrize("how", ["clone", "copy"])
def test_two_projects_from_one_template_stay_apart(repo, tmp_path, folder, how):
    def begin(name, remote):
        if how == "clone":
            return clone(repo, tmp_path / name, remote)
        made = copy(repo, tmp_path / name)
        made.git("remote", "add", "origin", remote)
        return made

    acme = start(begin("acme", "git@example.invalid:acme/app.git"), team="acme")
    shutil.rmtree(acme.root)
    globex = begin(folder, "git@example.invalid:globex/app.git")
    assert "Export" not in globex.session().context
    assert titles(globex) == [] and not membership(globex.project().store).name


def test_a_new_clone_has_the_record_but_not_the_team(repo, tmp_path):
    first = clone(repo, tmp_path / "first", "git@example.invalid:acme/app.git")
    first.git("remote", "add", "upstream", "https://example.invalid/base/app")
    shutil.rmtree(start(first, team="acme").root)
    second = clone(repo, tmp_path / "second", "https://example.invalid/Acme/app")
    assert titles(second) == ["Export"] and not membership(second.project().store).name


def test_a_repository_keeps_its_record_and_team_through_a_new_remote_and_a_move(repo, tmp_path):
    start(repo, team="acme").git("remote", "add", "origin", "git@example.invalid:acme/app.git")
    moved = Repo(repo.root.rename(tmp_path / "moved"))
    assert titles(moved) == ["Export"] and membership(moved.project().store).joined


@pytest.mark.parametrize("in_git", [True, False])
def test_the_record_follows_a_move_that_leaves_a_link(repo, tmp_path, in_git):
    first = start(repo if in_git else plain(tmp_path / "notes"))
    moved = Repo(first.root.rename(tmp_path / "moved"))
    first.root.symlink_to(moved.root)
    assert titles(first) == ["Export"]
    first.root.unlink()
    assert titles(moved) == ["Export"]


def test_the_record_follows_git_init_but_not_a_clone_in_its_place(repo, tmp_path):
    notes, other = start(plain(tmp_path / "notes")), start(plain(tmp_path / "other"))
    notes.git("init")
    assert titles(notes) == ["Export"]
    other.root.rmdir()
    assert titles(clone(repo, other.root, "git@example.invalid:a/b")) == []


def test_a_copy_adopts_the_record_and_keeps_its_own(repo, tmp_path):
    second = start(copy(start(repo, team="acme"), tmp_path / "second"), "Import")
    assert "still uses" in second.run("init", "--adopt", repo.root, check=False).stderr
    shutil.rmtree(repo.root)
    assert "--adopt" in second.run("doctor", check=False).stdout
    second.run("init", "--adopt")
    assert titles(second) == ["Export", "Import"]
    assert len(api.all_projects(second.environment())) == 1
    assert not membership(second.project().store).name


def test_a_shallow_clone_made_anew_can_adopt(repo, tmp_path):
    remote = "git@example.invalid:acme/app.git"
    first = start(clone(repo, tmp_path / "first", remote, "--depth=1"))
    repo.commit("More", {"more.py": ""})
    shutil.rmtree(first.root)
    assert adopts(clone(repo, tmp_path / "second", remote, "--depth=1"), first.root)


def test_a_renamed_plain_folder_can_adopt(tmp_path):
    notes = start(plain(tmp_path / "notes"))
    assert adopts(Repo(notes.root.rename(tmp_path / "papers")), notes.root)


def test_a_repository_begun_above_a_plain_folder_can_adopt(tmp_path):
    notes, parent = start(plain(tmp_path / "work" / "notes")), Repo(tmp_path / "work")
    parent.git("init")
    assert adopts(parent, notes.root)


def test_of_two_likely_records_one_must_be_named(repo, tmp_path):
    remote = "git@example.invalid:acme/app.git"
    earlier = [start(clone(repo, tmp_path / name, remote), name) for name in ("One", "Two")]
    for each in earlier:
        shutil.rmtree(each.root)
    third = clone(repo, tmp_path / "third", remote)
    assert "--adopt FOLDER" in third.run("init", "--adopt", check=False).stderr
    third.run("init", "--adopt", earlier[1].root)
    assert titles(third) == ["Two"]


@pytest.mark.parametrize("in_git", [True, False])
def test_one_folder_under_two_spellings_is_one_project(repo, tmp_path, monkeypatch, in_git):
    first = start(repo if in_git else plain(tmp_path / "notes"))
    other = tmp_path / first.root.name.upper()
    other.symlink_to(first.root)
    # As with letter case or a bind mount, no link tells that the two are one.
    monkeypatch.setattr("os.path.realpath", lambda path, **_: str(path))
    project = Repo(other).project()
    assert (project.id, project.root) == (first.project().id, other)


@pytest.mark.parametrize("in_git", [True, False])
def test_an_entry_of_the_first_release_is_found(repo, tmp_path, in_git):
    first = start(repo if in_git else plain(tmp_path / "notes"), team="acme")
    for path in first.project().folder.glob("project*.json"):
        info = json.loads(path.read_text())
        kept = {name: info[name] for name in ("id", "name", "root", "git_dir", "first_commit")}
        path.write_text(json.dumps(kept | {"stamp": info["stamp"] if in_git else ""}))
    assert titles(first) == ["Export"] and membership(first.project().store).joined


def test_reading_makes_no_project(repo, tmp_path):
    for words in ("status", "list", "show", "brief", "search x", "why app.py", "lessons", "export"):
        assert "bug" not in repo.run(*words.split(), check=False).stderr
    assert "No agent is wired" in repo.run("doctor", check=False).stdout
    assert api.all_projects(repo.environment()) == []


def test_the_viewer_makes_no_project_of_a_plain_folder(repo, tmp_path):
    own = repo.project().id
    assert project_to_view(tmp_path, repo.environment()).id == own
    assert [each.id for each in api.all_projects(repo.environment())] == [own]
