"""From code to the work behind it, and hints at a tool call."""

import pytest

from tests.support.repos import Repo, marker
from trajectories import api

CODE = "def charge(order):\n    retry_with_backoff(order, attempts=3)\n    return order.receipt\n"
FAILED = "E   ModuleNotFoundError: No module named 'yaml'\n=== 1 error in 0.1s ==="


@pytest.fixture
def task(repo):
    """A finished task on a branch, with one decision and one commit."""
    repo.git("checkout", "-b", "retries")
    started = api.new(repo.project(), "Retry payments", issues=["ENG-9"]).trajectory
    session = repo.session()
    session.prompt("Make failed charges retry by themselves")
    session.say(
        marker("decision", title="Retry policy", chosen="Backoff", alternatives=["A queue"])
    )
    session.write("pay.py", CODE)
    session.stop()
    session.prompt("commit it")
    session.bash("git add pay.py && git commit -m 'Retry charges'")
    session.end()
    api.complete(repo.project(), write=False)
    return started


def amend(repo):
    repo.git("commit", "--amend", "-m", "Something else entirely")


def rebase(repo):
    repo.git("checkout", "main")
    repo.commit("Meanwhile", {"other.py": "x = 1\n"})
    repo.git("rebase", "main", "retries")


def squash(repo):
    repo.git("checkout", "main")
    repo.git("merge", "--squash", "retries")
    repo.git("commit", "-m", "Payments (#12)")
    repo.git("branch", "-D", "retries")


@pytest.mark.parametrize("rewrite", [amend, rebase, squash])
def test_the_link_survives_a_rewrite_that_nobody_saw(repo, task, rewrite):
    old = repo.git("rev-parse", "HEAD")
    rewrite(repo)
    repo.git("reflog", "expire", "--expire=all", "--all")
    repo.git("gc", "--prune=now")
    project = repo.project()
    for target in ("HEAD", old[:9], "pay.py:2", "pay.py"):
        (reason,) = api.why(project, target).reasons
        assert reason.trajectory_id == task.id
        assert reason.request.content == "Make failed charges retry by themselves"


def test_it_follows_a_rename_and_reads_well(repo, task):
    (repo.root / "billing").mkdir()
    repo.git("mv", "pay.py", "billing/charge.py")
    repo.git("commit", "-m", "Move")
    for target in ("billing/charge.py", "billing/charge.py:2"):
        shown = repo.run("why", target).stdout
        for fact in (task.id, "ENG-9", "failed charges", "Backoff", "Rejected: A queue"):
            assert fact in shown


def merge(repo):
    repo.git("checkout", "main")
    repo.git("merge", "retries")


def test_each_line_leads_to_its_own_trajectory(repo, task):
    merge(repo)
    session = repo.session()
    session.prompt("Log every charge that is made")
    session.edit("pay.py", "    return", "    audit_log.write(order)\n    return")
    project = repo.project()
    assert api.why(project, "pay.py:3").reasons[0].title == "Log every charge that is made"
    assert api.why(project, "pay.py:2").reasons[0].title == "Retry payments"
    assert len(api.why(project, "pay.py").reasons) == 2


def test_when_nothing_is_known_it_says_so(repo, task):
    repo.git("checkout", "main")
    repo.commit("Retry charges", {"app.py": "by_hand = 'and unrelated'\n"})
    for target in ("app.py", "app.py:1", "HEAD"):
        assert "Nothing is known" in repo.run("why", target).stdout
    for target in ("app.py:9", "missing.py", "--", "."):
        with pytest.raises(api.TrajectoryError):
            api.why(repo.project(), target)


def test_reading_a_file_gives_its_standing_decisions_once(repo, task):
    merge(repo)
    session = repo.session()
    session.prompt("Have a look around the code")
    assert session.read("app.py") == ""
    hint = session.read("pay.py")
    assert "Backoff" in hint
    assert task.id in hint
    assert session.read("pay.py") == ""
    assert repo.session(env={"TRAJECTORY_HINTS_FILES": "off"}).read("pay.py") == ""

    api.decision(session.project(), "Retry policy", "None in pay.py", ["Backoff"])
    api.complete(session.project(), write=False)
    hint = repo.session().read("pay.py")
    assert "None in pay.py" in hint
    assert task.id not in hint


def test_a_failure_brings_what_fixed_it_before(repo):
    first = repo.session()
    first.prompt("Get the tests to pass")
    assert first.bash("pytest", FAILED, 2) == ""
    first.bash("pip install pyyaml", "Successfully installed pyyaml")
    first.bash("pytest", "=== 3 passed in 0.1s ===")
    first.stop()
    later = repo.session()
    later.prompt("Check the new machine")
    assert later.bash("pytest", "E   KeyError: 'port'\n=== 1 error in 0.1s ===", 2) == ""
    assert "pip install pyyaml" in later.bash("pytest tests/unit | tail", FAILED)


def titles(repo, target):
    return [reason.title for reason in api.why(repo.project(), target).reasons]


def requests(repo, target):
    return [reason.request.content for reason in api.why(repo.project(), target).reasons]


def wrote(repo, request, name, text):
    session = repo.session()
    session.prompt(request)
    session.write(name, text)
    session.end()


def test_a_squash_that_an_agent_made_still_leads_to_the_work_in_it(repo, task):
    repo.git("checkout", "main")
    session = repo.session()
    session.prompt("Land the finished branches on main")
    session.bash("git merge --squash retries && git commit -m 'Land it'")
    assert titles(repo, "HEAD") == titles(repo, "pay.py:2") == ["Retry payments"]


def test_a_formatter_does_not_take_a_line_over(repo):
    wrote(
        repo, "Greet people by their name", "hi.py", "text = greet('dear', name)\nn = limit(30)\n"
    )
    repo.git("add", ".")
    repo.git("commit", "-m", "Greet")
    formatted = 'text = greet(\n    "dear",\n    name,\n)\nn = limit(30)\n'
    session = repo.session()
    session.prompt("Run the formatter over everything")
    session.write("hi.py", formatted)
    session.bash("git commit -am Format")
    assert requests(repo, "hi.py:1") == requests(repo, "hi.py:2") == ["Greet people by their name"]
    repo.commit("By hand", {"hi.py": formatted.replace("30", "3")})
    assert api.why(repo.project(), "hi.py:5").commit == repo.git("rev-parse", "HEAD")


def test_a_line_that_two_trajectories_wrote_is_told_apart_by_its_neighbours(repo):
    wrote(
        repo, "Add a way to pay for orders", "é 支付.py", "def pay(order):\n    lock(order.id)\n#\n"
    )
    session = repo.session()
    session.prompt("Add a way to refund orders")
    session.edit("é 支付.py", "#\n", "\n\ndef refund(order):\n    lock(order.id)\n")
    for _ in ("uncommitted", "committed"):
        assert requests(repo, "é 支付.py:2") == ["Add a way to pay for orders"]
        assert requests(repo, "é 支付.py:6") == ["Add a way to refund orders"]
        repo.git("add", ".")
        repo.git("commit", "--allow-empty", "-m", "Both")


def test_a_line_is_followed_into_another_file_and_from_a_subfolder(repo, task):
    repo.write("pay.py", "")
    repo.commit("Split", {"pay.py": "", "billing/all.py": "import os\n" * 30 + CODE})
    inside = api.open_project(repo.root / "billing", repo.environment())
    for target in ("all.py:32", "billing/all.py:32", "../pay.py", "pay.py"):
        assert api.why(inside, target).reasons[0].trajectory_id == task.id


def test_it_quotes_no_file_that_is_neither_tracked_nor_recorded(repo, tmp_path):
    (tmp_path / "diary.txt").write_text("Nobody else's business\n")
    answer = api.why(repo.project(), "../diary.txt:1")
    assert (answer.text, answer.reasons) == ("", [])


def test_a_commits_request_is_the_one_behind_its_edits(repo):
    session = repo.session()
    session.prompt("Make failed charges retry by themselves")
    session.write("pay.py", CODE)
    session.stop()
    session.prompt("Thanks, commit it with a good message")
    session.bash("git add -A && git commit -m 'Retry charges'")
    for target in ("HEAD", "pay.py", "pay.py:2"):
        assert requests(repo, target) == ["Make failed charges retry by themselves"]


def test_a_line_cites_the_commit_that_wrote_it(repo):
    session = repo.session()
    session.prompt("Write down the steps of a release")
    for n in range(1, 5):
        session.write("steps.txt", "".join(f"This is step {each + 1}\n" for each in range(n)))
        session.bash(f"git add -A && git commit -m 'Step {n}'")
    (reason,) = api.why(repo.project(), "steps.txt:1").reasons
    assert [commit.subject for commit in reason.commits] == ["Step 1"]


def test_a_missing_list_of_revisions_to_ignore_does_not_matter(repo, task):
    repo.git("config", "blame.ignoreRevsFile", ".git-blame-ignore-revs")
    assert api.why(repo.project(), "pay.py:2").commit == repo.git("rev-parse", "HEAD")


def test_when_git_refuses_the_folder_the_cause_is_named(repo, task):
    refused = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    for words in (("why", "HEAD"), ("why", "app.py:1"), ("doctor",)):
        done = repo.run(*words, env=refused, check=False)
        assert done.returncode
        assert "safe.directory" in done.stdout + done.stderr
    assert task.id in repo.run("why", "pay.py", env=refused).stdout


def decide(repo):
    """Two requests, of which only the first concerns pay.py, and a change of mind about it."""
    api.new(repo.project(), "Retry payments")
    session = repo.session()
    session.prompt("Make failed charges retry by themselves")
    session.say(marker("decision", title="Retry policy", chosen="Backoff in pay.py"))
    session.say(
        marker("decision", title="Retry policy", chosen="A fixed delay", alternatives=["A queue"])
    )
    session.write("pay.py", CODE)
    session.stop()
    session.prompt("Now give the refund page its colours")
    session.write("page.css", "body { color: black }\n")
    session.stop(marker("decision", title="Styles", chosen="CSS in page.css instead of Sass"))
    session.bash("git add -A && git commit -m 'Retry charges'")
    session.end()


def check_decisions(repo):
    for target in ("pay.py", "pay.py:2"):
        rows = repo.run("why", target).stdout.partition(" · ")[2].splitlines()[1:]
        assert rows[0].split()[0] == "Decision"
        assert "A fixed delay. Rejected: A queue" in rows[0]
        assert [row.split()[0] for row in rows if "Backoff" in row] == ["Replaced"]
        assert not [row for row in rows if "Sass" in row and "Decision" in row]
    assert "instead of Sass" in repo.run("why", "page.css").stdout


def test_it_leads_with_the_decisions_that_bear_on_the_code(repo):
    decide(repo)
    check_decisions(repo)


def test_it_answers_from_a_teammates_committed_story(repo, tmp_path):
    decide(repo)
    api.complete(repo.project())
    repo.git("add", "-A")
    repo.git("commit", "-m", "Add the story")
    repo.git("clone", ".", str(tmp_path / "theirs"))
    theirs = Repo(tmp_path / "theirs", {"TRAJECTORY_HOME": str(tmp_path / "their-data")})
    check_decisions(theirs)
    assert "[foreign]" in theirs.run("why", "HEAD~").stdout
