"""One trajectory for one task, through hotfixes, stacked branches, review and merge."""

import os
from datetime import timedelta

import pytest
from freezegun import freeze_time

from tests.support.attribution import states_by_files, work
from tests.support.repos import Client
from trajectories import api
from trajectories.errors import NotFound
from trajectories.store import trajectories

BRANCH = "42-job-retries"
HOTFIX = "The login page crashes in production, repair that on main"
named_or_not = pytest.mark.parametrize("named", [True, False])


def feature(repo, named=True, branch=BRANCH):
    """A session that has committed retry.py on a branch."""
    if named:
        api.new(repo.project(), "Retries")
    session = repo.session(env={"CLAUDE_PID": str(os.getpid())})
    session.prompt("Retry the jobs that fail")
    session.bash(f"git checkout -b {branch}")
    session.write("retry.py", "TRIES = 3\n")
    session.bash("git add -A && git commit -m 'Retry failed jobs'")
    session.stop()
    return session


def said(repo, ref):
    events = api.story(repo.project(), ref).events
    return [event.content for event in events if event.type in ("prompt", "reply")]


def subjects(repo, ref):
    return [commit.subject for commit in api.story(repo.project(), ref).commits]


@named_or_not
@pytest.mark.parametrize(
    "steps",
    [
        ["git checkout main", None, "git add -A && git commit -m Hotfix", f"git checkout {BRANCH}"],
        ["git switch main", None, f"git add -A && git commit -m Hotfix && git switch {BRANCH}"],
        ["git checkout -b fix main", None, "git add -A; git commit -qm Hotfix", "git checkout -"],
        ["git checkout main", "touch login.py; git add -A; git commit -m Hotfix", "git switch -"],
        ["git checkout main && touch login.py && git add . && git commit -m Hotfix; git switch -"],
    ],
)
def test_a_hotfix_is_its_own_task_and_the_feature_resumes(repo, named, steps):
    session = feature(repo, named)
    session.prompt(HOTFIX)
    for step in steps:
        session.bash(step) if step else session.write("login.py", "")
    assert api.current(session.project()).id == api.find(repo.project(), BRANCH).id
    session.stop("The login is repaired.")
    work(session, "Give up after a deadline", "deadline.py")
    assert states_by_files(repo) == {"deadline.py retry.py": "active", "login.py": "active"}
    assert subjects(repo, BRANCH) == ["Retry failed jobs"]
    assert said(repo, api.list_trajectories(repo.project())[1].id) == [
        HOTFIX,
        "The login is repaired.",
    ]


@named_or_not
def test_a_hotfix_while_the_features_edits_are_stashed(repo, named):
    session = work(feature(repo, named), "Give up after a deadline", "deadline.py")
    session.prompt(HOTFIX)
    session.bash("git stash -u && git checkout main")
    session.write("login.py", "")
    session.bash("git add -A && git commit -m Hotfix")
    session.bash(f"git checkout {BRANCH} && git stash pop")
    assert set(states_by_files(repo)) == {"deadline.py retry.py", "login.py"}


@pytest.mark.parametrize("how", ["prompt", "resume", "clear", "startup"])
def test_other_work_on_main_is_not_the_named_tasks(repo, how):
    session = feature(repo)
    if how != "prompt":
        session.end(how)
    repo.git("checkout", "main")
    if how in ("clear", "startup"):
        session = Client(repo, {"CLAUDE_PID": str(os.getpid())})
    if how != "prompt":
        session.start(how)
    work(session, HOTFIX, "login.py")
    assert set(states_by_files(repo)) == {"retry.py", "login.py"}
    assert HOTFIX not in said(repo, BRANCH)


@named_or_not
def test_passing_through_main_to_rebase_stays_in_the_task(repo, named):
    session = feature(repo, named)
    session.prompt("Bring the retry work up to date with the latest changes")
    for step in ("git checkout main", "git log", f"git checkout {BRANCH}", "git rebase main"):
        session.bash(step)
    session.write("more.py", "")
    assert states_by_files(repo) == {"more.py retry.py": "active"}


@named_or_not
@pytest.mark.parametrize("same_session", [True, False])
@pytest.mark.parametrize("branch", ["43-job-metrics", "metrics"])
def test_a_stacked_branch_is_another_task(repo, named, same_session, branch):
    session = feature(repo, named)
    if same_session:
        session.prompt("Count the retries in the metrics")
        session.bash(f"git checkout -b {branch}")
        session.write("metrics.py", "")
    else:
        session.end()
        repo.git("checkout", "-b", branch)
        work(repo.session(), "Count the retries in the metrics", "metrics.py")
    assert set(states_by_files(repo)) == {"retry.py", "metrics.py"}
    assert api.story(repo.project(), BRANCH).files == ["retry.py"]


def test_a_second_branch_for_the_same_issue_is_the_same_task(repo):
    session = feature(repo)
    session.prompt("Put the deadline in a second pull request")
    session.bash("git checkout -b 42-job-deadline")
    session.write("deadline.py", "")
    assert set(states_by_files(repo)) == {"deadline.py retry.py"}


@named_or_not
def test_a_renamed_branch_keeps_its_task(repo, named):
    feature(repo, named).end()
    repo.git("branch", "-m", "retries")
    assert "Current task" in repo.session().context
    assert api.find(repo.project(), "retries").state == "active"


@named_or_not
@pytest.mark.parametrize("same_session", [True, False])
def test_a_completed_task_is_briefed_in_review_and_reopens_at_the_first_edit(
    repo, named, same_session
):
    session = feature(repo, named)
    api.complete(repo.project(), write=False)
    if not same_session:
        session.end()
        session = repo.session()
        assert "Current task" in session.context
    session.prompt("What did the reviewer ask for?")
    session.read("retry.py")
    session.stop()
    assert states_by_files(repo) == {"retry.py": "completed"}
    work(session, "Make it five tries as they ask", "tries.py")
    assert states_by_files(repo) == {"retry.py tries.py": "active"}


def test_a_command_that_changes_files_reopens_it_too(repo):
    feature(repo).end()
    api.complete(repo.project(), write=False)
    session = repo.session()
    session.prompt("Make it five tries as the reviewer asks")
    session.bash("python -c \"open('tries.py', 'w').write('TRIES = 5')\"")
    session.stop()
    assert states_by_files(repo) == {"retry.py tries.py": "active"}


@pytest.mark.parametrize("same_turn", [True, False])
@pytest.mark.parametrize("switch", ["git checkout -b metrics", "git checkout main"])
def test_work_on_another_branch_is_not_the_completed_tasks(repo, same_turn, switch):
    session = feature(repo)
    if same_turn:
        session.prompt("Close the task, and then count the retries in the metrics")
    api.complete((session if same_turn else repo).project(), write=False)
    if not same_turn:
        session.prompt("Count the retries in the metrics")
    session.bash(switch)
    session.write("metrics.py", "")
    assert states_by_files(repo) == {"retry.py": "completed", "metrics.py": "active"}


def test_one_that_an_earlier_release_closed_for_idleness_is_open_again(repo):
    feature(repo, named=False).end()
    project = repo.project()
    task = api.current(project)
    closed = {"status": "completed", "lapsed": True, "completed_at": task.last_at}
    trajectories.restate(project.store, task.id, project.now(), closed)
    project.store.set_local("branches", None)
    assert states_by_files(repo) == {"retry.py": "active"}


def test_an_abandoned_task_is_not_taken_up_again(repo):
    feature(repo).end()
    api.abandon(repo.project())
    work(repo.session(), "Try a queue of its own instead", "queue.py")
    assert states_by_files(repo) == {"retry.py": "abandoned", "queue.py": "active"}


@named_or_not
@pytest.mark.parametrize("days", [9, 100])
def test_after_a_holiday_it_is_paused_and_briefed(repo, named, days):
    feature(repo, named).end()
    with freeze_time(tick=True) as clock:
        clock.tick(timedelta(days=days))
        assert states_by_files(repo) == {"retry.py": "paused"}
        assert len(api.list_trajectories(repo.project(), status="paused")) == 1
        session = repo.session()
        assert "paused" in session.context and "Retry the jobs that fail" in session.context
        work(session, "Give up after a deadline", "deadline.py")
        assert states_by_files(repo) == {"deadline.py retry.py": "active"}


@named_or_not
@pytest.mark.parametrize(
    ("commands", "state"),
    [
        ([("merge", "--no-edit", BRANCH)], "merged"),
        ([("merge", "--squash", BRANCH), ("commit", "-m", "Add retries")], "merged"),
        ([("cherry-pick", f"main..{BRANCH}"), ("branch", "-D", BRANCH)], "merged"),
        ([("branch", "-D", BRANCH)], "completed"),
        ([("cherry-pick", f"{BRANCH}~")], "active"),
    ],
)
def test_only_a_merge_or_a_deleted_branch_ends_it(repo, named, commands, state):
    session = work(feature(repo, named), "Give up after a deadline", "deadline.py")
    session.bash("git add -A && git commit -m Deadline")
    session.end()
    repo.git("checkout", "main")
    repo.commit("Someone else's work", {"other.py": "x = 1\n"})
    for command in commands:
        repo.git(*command)
    assert api.find(repo.project(), BRANCH).state == state
    assert bool(api.list_trajectories(repo.project(), status="merged")) == (state == "merged")


@named_or_not
def test_the_agents_own_squash_merge_starts_no_task_and_later_work_does(repo, named):
    session = feature(repo, named)
    session.prompt("Squash the retry work into main")
    session.bash(f"git checkout main && git merge --squash {BRANCH}")
    session.write("retry.py", "TRIES = 3\nDELAY = 30\n")
    session.bash("git commit -am 'Add retries'")
    session.stop()
    assert states_by_files(repo) == {"retry.py": "merged"}
    work(session, HOTFIX, "login.py")
    assert states_by_files(repo) == {"retry.py": "merged", "login.py": "active"}


def test_a_completed_task_that_is_merged_is_not_reopened(repo):
    feature(repo).end()
    api.complete(repo.project(), write=False)
    repo.git("branch", "-f", "main", BRANCH)
    session = repo.session()
    assert "no current task" in session.context
    work(session, HOTFIX, "login.py")
    assert states_by_files(repo) == {"retry.py": "merged", "login.py": "active"}


def test_a_pull_request_or_a_branch_names_its_task(repo):
    session = feature(repo, branch="feat/Retries")
    url = "https://github.com/acme/jobs/pull/51"
    session.bash("gh pr create --title Retries --body Done", url)
    task = api.complete(repo.project(), write=False).trajectory
    repo.git("checkout", "main")
    for ref in ("51", "#51", url, f"{url}/files", "feat/Retries", "origin/feat/Retries"):
        assert api.find(repo.project(), ref).id == task.id
    for ref in ("main", "#52", url.replace("jobs", "web")):
        with pytest.raises(NotFound):
            api.find(repo.project(), ref)
    assert task.id in repo.run("publish", "--dry-run").stdout


def test_imported_history_keeps_a_hotfix_apart_and_a_branch_together(repo):
    def turn(session, request, steps):
        session.line("user", request, gitBranch=steps[0][0], origin={"kind": "human"})
        for number, (branch, name) in enumerate(steps):
            id, given = (
                f"toolu_{name}{number}",
                {"file_path": str(repo.root / name), "content": "x"},
            )
            call = {"type": "tool_use", "id": id, "name": "Write", "input": given}
            session.line("assistant", [call], gitBranch=branch)
            result = {"type": "tool_result", "tool_use_id": id, "content": "ok"}
            session.line("user", [result], gitBranch=branch)

    repo.git("branch", BRANCH)
    with freeze_time(tick=True) as clock:
        first = Client(repo)
        turn(first, "Retry the jobs that fail", [(BRANCH, "retry.py")])
        first.line("user", HOTFIX, gitBranch=BRANCH, origin={"kind": "human"})
        turn(first, "go on", [("main", "login.py"), (BRANCH, "delay.py")])
        clock.tick(timedelta(days=9))
        turn(Client(repo), "Give up after a deadline", [(BRANCH, "deadline.py")])
    repo.run("import", first.transcript.parent)
    assert set(states_by_files(repo)) == {"deadline.py delay.py retry.py", "login.py"}
    assert HOTFIX not in said(repo, BRANCH)


@pytest.mark.parametrize("command", ["/trajectory:status", "/trajectory:search retry limits"])
def test_our_slash_commands_open_no_trajectory(repo, command):
    def ask():
        session.prompt(command)
        session.bash("echo Nothing is recorded")
        session.stop("That is what the record has.")

    def titles():
        return [each.title for each in api.list_trajectories(repo.project())]

    session = repo.session()
    ask()
    assert titles() == []
    session.prompt("Build the import page")
    session.stop()
    api.complete(repo.project())
    ask()
    session.end()
    repo.run("import", "--claude-code")
    assert titles() == ["Build the import page"]
