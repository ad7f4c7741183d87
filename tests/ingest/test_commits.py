"""Each commit goes to the work that it holds, whoever looks at git first."""

import os
import shutil

import pytest

from tests.support.attribution import commits_by_request, work
from tests.support.real_client import Claude, bash
from tests.support.repos import Repo
from trajectories import api
from trajectories.maintenance.installing import install


def test_a_neighbour_that_only_looks_at_git_gets_no_credit(repo):
    work(repo.session(), "Build the export page", "a.py")
    neighbour = work(repo.session(), "Build the import page", "b.py")
    repo.git("add", "a.py")
    repo.git("commit", "-m", "Export")
    neighbour.bash("git status")
    assert commits_by_request(repo) == {
        "Build the export page": ["Export"],
        "Build the import page": [],
    }


@pytest.mark.parametrize("quiet", ["", "-q"])
@pytest.mark.parametrize("name", ["unrecorded.txt", "b.py"])
def test_a_commit_noticed_before_its_call_ends_is_still_the_agents(repo, quiet, name):
    session = work(repo.session(), "Build the export page", "a.py")
    work(repo.session(), "Build the import page", "b.py").end()
    repo.write(name, "x")
    session.bash(f"git add {name} && git commit {quiet} -m Export && trajectory status")
    assert commits_by_request(repo) == {
        "Build the export page": ["Export"],
        "Build the import page": [],
    }
    (commit,) = [e for e in api.story(session.project()).events if e.type == "commit"]
    assert (commit.agent, commit.session) == ("claude-code", session.id)


def test_a_failed_commit_claims_nothing(repo):
    work(repo.session(), "Build the export page", "a.py")
    neighbour = work(repo.session(), "Build the import page", "b.py")
    repo.git("add", "a.py")
    repo.git("commit", "-m", "Export")
    neighbour.bash("git commit -m Nothing")
    assert commits_by_request(repo)["Build the import page"] == []


def test_an_agent_commits_in_a_worktree_that_it_does_not_stand_in(repo):
    repo.git("worktree", "add", ".worktrees/side")
    side = Repo(repo.root / ".worktrees" / "side")
    session = work(repo.session(), "Build the export page", "a.py")
    side.write("b.py", "x")
    session.bash(f"git -C {side.root} add b.py && git -C {side.root} commit -m Export")
    story = api.story(repo.project())
    assert [commit.sha for commit in story.commits] == [side.git("rev-parse", "HEAD")]
    assert story.files == ["a.py", "b.py"]


def test_a_persons_commit_in_a_worktree_shows_in_the_main_checkout(repo):
    side = repo.worktree("side")
    work(side.session(), "Build the export page", "a.py").end()
    side.git("add", "a.py")
    side.git("commit", "-m", "Export")
    assert commits_by_request(repo) == {"Build the export page": ["Export"]}


def test_a_merge_does_not_bring_other_peoples_files(repo):
    repo.git("checkout", "-b", "export")
    repo.commit("Ours", {"app.py": "ours\n"})
    repo.git("checkout", "main")
    repo.commit("Theirs", {"app.py": "theirs\n", "theirs.py": "x"})
    repo.git("checkout", "export")
    session = repo.session()
    session.prompt("Bring the export branch up to date with main")
    session.bash("git merge main")
    session.write("app.py", "both\n")
    session.bash("git commit -am Merge")
    assert api.story(repo.project()).files == ["app.py"]


@pytest.mark.parametrize(
    "squash",
    [
        "GIT_SEQUENCE_EDITOR='sed -i.bak 2s/pick/fixup/' git rebase -i main",
        "git reset --soft main && git commit -m One",
    ],
)
def test_a_squash_leaves_one_commit(repo, squash):
    repo.git("checkout", "-b", "export")
    session = work(repo.session(), "Build the export page", "a.py")
    session.bash("git add -A && git commit -m One")
    session.write("b.py", "x")
    session.bash("git add -A && git commit -m Two")
    session.bash(squash)
    assert [c.sha for c in api.story(repo.project()).commits] == [repo.git("rev-parse", "HEAD")]
    assert api.status(repo.project()).counts["commit"] == 1


def test_a_rebase_tells_namesakes_apart(repo):
    repo.git("checkout", "-b", "export")
    session = repo.session()
    session.prompt("Build the export page")
    for name in ("a.py", "b.py"):
        session.write(name, f"name = {name!r}\n")
        session.bash("git add -A && git commit -m wip")
    session.end()
    repo.git("checkout", "main")
    repo.commit("Unrelated", {"other.txt": "x"})
    repo.git("rebase", "main", "export")
    shas = [commit.sha for commit in api.story(repo.project()).commits]
    assert shas == repo.git("rev-list", "--reverse", "main..").split()


def test_a_commit_and_push_in_one_call_looks_finished(repo, tmp_path):
    repo.git("init", "--bare", str(tmp_path / "remote"))
    repo.write("scratch.txt", "never committed")
    api.new(repo.project(), "Export")
    session = work(repo.session(), "Build the export page", "a.py")
    session.bash(f"git add a.py && git commit -m Export && git push {tmp_path / 'remote'} main")
    assert "retrospective" in session.stop()


def test_excluded_files_stay_out_of_commits_and_shell_changes(repo):
    repo.commit("Exclude", {".trajectory/config.toml": '[privacy]\nexclude_paths = ["*.csv"]'})
    repo.write("gen.py", "for end in ('csv', 'json'): open(f'out.{end}', 'w').write('x')")
    session = repo.session()
    session.prompt("Generate the export from the schema")
    session.bash("python gen.py")
    repo.project()
    session.bash("git add -A && git commit -m Export")
    assert api.story(repo.project()).files == ["gen.py", "out.json"]
    assert not repo.project().store.value(
        "SELECT 1 FROM record WHERE body || excerpt LIKE '%.csv%'"
    )


def shas(repo):
    return [commit.sha for commit in api.story(repo.project()).commits]


def two_commits(repo):
    """On a branch, where the second conflicts with main."""
    repo.commit("Theirs", {"app.py": "theirs\n"})
    repo.git("checkout", "-b", "export", "HEAD~")
    session = work(repo.session(), "Build the export page", "a.py")
    session.bash("git add -A && git commit -m One")
    session.write("app.py", "ours\n")
    session.bash("git commit -am Two")
    return session


@pytest.mark.parametrize(
    "commands",
    [
        ["git rebase main", "git rebase --abort"],
        ["git rebase main; git rebase --abort"],
        ["git pull --rebase . main", "git rebase --abort"],
        ["git rebase -X theirs main", "git reset --hard ORIG_HEAD"],
        ["git commit --amend -m Other", "git reset --hard HEAD@{1}"],
        ["git commit --allow-empty -m Trial", "git reset --hard HEAD~"],
        ["git reset --soft HEAD~2 && git commit -m Both", "git reset --hard HEAD@{2}"],
        ["git rebase main", "git rebase --abort", "git rebase -X theirs main"],
    ],
)
def test_the_story_cites_no_commit_that_was_taken_back(repo, commands):
    session = two_commits(repo)
    for command in commands:
        session.bash(command)
    assert shas(repo) == repo.git("rev-list", "--reverse", "main..").split()


def test_an_aborted_rebase_in_the_real_client(repo):
    two_commits(repo).end()
    claude = Claude(repo)
    install(repo.root, os.environ)
    rebase = "git -c user.name=A -c user.email=a@example.com rebase"
    claude.run("Rebase it", [bash(f"{rebase} main"), bash(f"{rebase} --abort"), "It conflicts."])
    assert "(pick)" in repo.git("reflog")
    assert shas(repo) == repo.git("rev-list", "--reverse", "main..").split()


def test_a_commit_that_is_moved_to_a_branch_stays(repo):
    session = work(repo.session(), "Build the export page", "a.py")
    session.bash("git add -A && git commit -m One")
    session.bash("git branch export && git reset --hard HEAD~")
    assert shas(repo) == [repo.git("rev-parse", "export")]


def test_commits_are_found_where_git_keeps_no_reflog(repo):
    repo.git("config", "core.logAllRefUpdates", "false")
    shutil.rmtree(repo.root / ".git" / "logs")
    start = repo.git("rev-parse", "HEAD")
    session = work(repo.session(), "Build the export page", "a.py")
    session.bash("git add -A && git commit -qm One && git commit -qm Two --allow-empty")
    session.write("b.py", "x")
    session.stop()
    repo.commit("By hand", {"b.py": "x"})
    repo.project()
    repo.git("commit", "--amend", "-m", "Amended")
    assert shas(repo) == repo.git("rev-list", "--reverse", f"{start}..").split()


@pytest.mark.parametrize("where", ["here", "on the forge"])
def test_a_squash_merge_goes_to_the_work_in_it(repo, tmp_path, where):
    repo.git("checkout", "-b", "export")
    session = work(repo.session(), "Build the export page", "a.py")
    session.bash("git add -A && git commit -m One")
    session.bash("gh pr create --fill", "https://github.com/acme/shop/pull/51")
    session.end()
    repo.git("checkout", "main")
    work(repo.session(), "Fix the crash at login", "hotfix.py")
    merger = repo
    if where != "here":
        repo.git("clone", ".", str(tmp_path / "forge"))
        merger = Repo(tmp_path / "forge")
    merger.git("merge", "--squash", repo.git("rev-parse", "export"))
    merger.git("commit", "-m", "Export (#51)")
    repo.git("pull", "--ff-only", str(merger.root), "main")
    assert commits_by_request(repo) == {
        "Build the export page": ["One", "Export (#51)"],
        "Fix the crash at login": [],
    }
