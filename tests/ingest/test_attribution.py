"""Whose work is it?"""

import os
import shutil
from datetime import timedelta

from freezegun import freeze_time

from tests.support.attribution import files_by_title, work
from tests.support.repos import Client
from trajectories import api


def test_on_the_default_branch_each_session_starts_its_own(repo):
    work(repo.session(), "Build the export page", "a.py").end()
    second = repo.session()
    assert "no current task" in second.context
    assert "Build the export page" in second.context
    work(second, "Build the import page", "b.py")
    assert files_by_title(repo) == {
        "Build the export page": ["a.py"],
        "Build the import page": ["b.py"],
    }


def test_on_a_feature_branch_sessions_continue_and_the_branch_links_the_issue(repo):
    repo.git("checkout", "-b", "ENG-77-export")
    work(repo.session(), "Build the export page", "a.py").end()
    work(repo.session(), "Carry on with the filters", "b.py")
    assert files_by_title(repo) == {"Build the export page": ["a.py", "b.py"]}
    assert len(api.story(repo.project(), "eng-77").chapters) == 2


def test_a_task_started_on_an_issues_branch_is_linked_unless_it_names_another(repo):
    repo.git("checkout", "-b", "feature/ENG-456")
    linked = api.new(repo.project(), "Export").trajectory
    named = api.new(repo.project(), "Import", issues=["OPS-7"]).trajectory
    assert [[issue.id for issue in it.issues] for it in (linked, named)] == [["ENG-456"], ["OPS-7"]]


def test_worktrees_never_mix(repo):
    api.new(repo.project(), "Main task")
    other = repo.worktree("side")
    one, two = repo.session(), other.session()
    work(one, "Build the export page", "a.py")
    work(two, "Build the import page", "b.py")
    assert files_by_title(repo) == {"Main task": ["a.py"], "Build the import page": ["b.py"]}
    assert api.current(other.project()).title == "Build the import page"


def test_two_sessions_in_one_checkout_keep_their_work_and_commits(repo):
    one = work(repo.session(), "Build the export page", "a.py")
    two = work(repo.session(), "Build the import page", "b.py")
    api.new(repo.project(), "Moves neither")
    one.bash("git checkout -b export")
    two.bash("git add b.py && git commit -m Import")
    repo.git("add", "a.py")
    repo.git("commit", "-m", "Export")
    api.decision(one.project(), "Format", "CSV")
    project = repo.project()
    stories = [api.story(project, it.id) for it in api.list_trajectories(project)]
    told = {" ".join(story.files): story for story in stories}
    assert [c.subject for c in told["a.py"].commits] == ["Export"]
    assert [c.subject for c in told["b.py"].commits] == ["Import"]
    assert told["a.py"].events[-1].content == "Format: CSV"
    assert (told[""].trajectory.title, told[""].events) == ("Moves neither", [])


def test_new_moves_the_only_live_session_and_briefs_it(repo):
    session = work(repo.session(), "Build the export page", "a.py")
    api.new(repo.project(), "Import")
    assert '"Import"' in session.prompt("Start on the next thing now")
    session.write("b.py", "")
    assert files_by_title(repo) == {"Build the export page": ["a.py"], "Import": ["b.py"]}


def test_an_agents_new_takes_the_request_along(repo):
    session = repo.session()
    session.prompt("Build the export page")
    api.new(session.project(), "Export")
    session.write("a.py", "")
    session.stop()
    session.prompt("Now build the import page")
    api.new(session.project(), "Import")
    session.write("b.py", "")
    assert files_by_title(repo) == {"Export": ["a.py"], "Import": ["b.py"]}
    assert api.story(repo.project()).events[0].content == "Now build the import page"


def test_a_named_task_rests_on_the_default_branch(repo):
    with freeze_time(tick=True) as clock:
        started = api.new(repo.project(), "Export").trajectory
        clock.tick(timedelta(days=2))
        assert "Current task" in repo.session().context
        clock.tick(timedelta(days=2))
        offer = repo.session().context
    assert "no current task" in offer
    assert started.id in offer


def test_a_fresh_branch_inherits_and_an_old_one_does_not(repo, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    repo.git("branch", "old")
    monkeypatch.delenv("GIT_COMMITTER_DATE")
    api.new(repo.project(), "Export")
    repo.git("checkout", "old")
    assert "no current task" in repo.session().context
    repo.git("checkout", "main")
    repo.git("checkout", "-b", "fresh")
    assert 'Current task: "Export"' in repo.session().context


def test_clear_keeps_a_named_task_only(repo):
    pid = {"CLAUDE_PID": str(os.getpid())}
    first = work(repo.session(env=pid), "Build the export page", "a.py")
    first.end("clear")
    second = Client(repo, pid)
    assert "no current task" in second.start("clear")
    api.new(second.project(), "Named")
    api.new(repo.session().project(), "A neighbour's")
    second.end("clear")
    assert 'Current task: "Named"' in Client(repo, pid).start("clear")
    # An MCP server goes on calling with the first id.
    assert api.current(first.project()).title == "Named"


def test_a_fork_keeps_the_task_and_records_nothing_twice(repo):
    parent = repo.session()
    api.new(parent.project(), "Named")
    work(parent, "Build the export page", "a.py")
    api.new(repo.session().project(), "A neighbour's")
    fork = Client(repo)
    shutil.copy(parent.transcript, fork.transcript)
    assert 'Current task: "Named"' in fork.start("fork")
    work(fork, "Try another layout for it", "b.py")
    story = api.story(fork.project())
    assert (story.trajectory.title, story.files) == ("Named", ["a.py", "b.py"])
    assert sum(event.type == "prompt" for event in story.events) == 2


def test_a_new_branch_splits_at_the_request_that_led_there(repo):
    session = work(repo.session(), "Build the export page", "a.py")
    session.prompt("Now rework the login form on its own branch")
    session.bash("git checkout -b login")
    session.write("b.py", "")
    assert sorted(files_by_title(repo).values()) == [["a.py"], ["b.py"]]
    assert "the login form" in api.current(repo.project()).title


def test_a_branch_made_to_commit_the_work_takes_it_along(repo):
    session = work(repo.session(), "Build the export page", "a.py")
    session.prompt("Commit this on a new branch and push")
    session.bash("git checkout -b export && git add -A && git commit -m Export")
    assert list(files_by_title(repo).values()) == [["a.py"]]
    assert "Current task" in repo.session().context


def test_checking_out_another_tasks_branch_switches(repo):
    for name in ("export", "import"):
        repo.git("checkout", "-b", name, "main")
        api.new(repo.project(), name)
    session = repo.session()
    session.prompt("Go back to the export work and add a header")
    session.bash("git checkout export")
    session.write("a.py", "")
    assert files_by_title(repo) == {"export": ["a.py"], "import": []}


def test_the_rest_of_the_turn_stays_with_the_completed_one(repo):
    api.new(repo.project(), "Export")
    session = repo.session()
    session.prompt("Finish the task off")
    api.complete(session.project(), write=False)
    session.write("a.py", "")
    session.stop()
    work(session, "Build the import page", "b.py")
    assert files_by_title(repo) == {"Export": ["a.py"], "Build the import page": ["b.py"]}


def test_an_automatic_one_closes_when_idle_and_reopens_on_resume(repo):
    with freeze_time(tick=True) as clock:
        session = work(repo.session(), "Build the export page", "a.py")
        session.end()
        clock.tick(timedelta(days=8))
        story = api.story(repo.project())
        assert (story.trajectory.status, story.retrospective.derived) == ("completed", True)
        assert "Current task" in session.start("resume")
    assert not (repo.root / ".trajectory").exists()


def test_an_automatic_one_closes_when_its_branch_is_merged(repo):
    repo.git("checkout", "-b", "export")
    session = work(repo.session(), "Build the export page", "a.py")
    session.bash("git add -A && git commit -m Export")
    session.end()
    assert api.find(repo.project()).status == "active"
    repo.git("checkout", "main")
    repo.git("merge", "export")
    assert api.find(repo.project()).status == "completed"


def test_a_clock_set_back_changes_nobodys_work(repo):
    with freeze_time(tick=True) as clock:
        api.new(repo.project(), "Earlier")
        session = work(repo.session(), "Build the export page", "a.py")
        clock.tick(timedelta(days=-1))
        api.new(repo.project(), "Later")
        work(session, "Build the import page", "b.py")
        assert api.current(repo.project()).title == "Later"
    assert files_by_title(repo) == {"Earlier": ["a.py"], "Later": ["b.py"]}
