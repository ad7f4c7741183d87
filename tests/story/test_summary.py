"""Titles, outcomes and what is left, from sessions with no markers."""

import pytest

from trajectories import api
from trajectories.story.titles import is_chore
from trajectories.story.unfinished import left_in

REPORT = """Done! Here's a summary:

`add` now returns the sum of its arguments. All 3 tests pass.

## Next steps
- Reject arguments that are not numbers
- Commit and push

Want me to open a pull request?"""


def fix(repo, request="hm, why is my total off? my boss is cross", report=REPORT):
    session = repo.session()
    session.prompt(request)
    session.edit("app.py", "a - b", "a + b")
    session.bash("pytest", "3 passed in 0.1s")
    session.stop(report)
    return session


def titled(repo):
    task = api.story(repo.project()).trajectory
    return task.title, task.title_source


def test_each_better_source_takes_over_the_title(repo):
    session = fix(repo, report="I fixed the sign of the total in add.")
    assert titled(repo) == ("Fix the sign of the total in add", "summary")
    session.bash("git commit -am 'Correct the sign of totals'")
    session.prompt("Now bump it")
    session.edit("app.py", "def add", "VERSION = 2\n\n\ndef add")
    session.bash("git commit -am 'Bump version to 2'")
    session.stop()
    assert titled(repo) == ("Correct the sign of totals", "commit")
    session.bash("gh pr create -t 'Make totals right'", "https://x.invalid/a/b/pull/5")
    session.stop()
    assert titled(repo) == ("Make totals right", "pull_request")


def test_a_pasted_plan_titles_it_as_typed_words(repo):
    fix(repo, "Implement the following plan:\n\n# Plan: Signed totals in add\n\nSwap it.", "Done.")
    assert titled(repo) == ("Signed totals in add", "plan_typed")
    assert "Signed totals" not in repo.run("publish", "--dry-run").stdout


@pytest.mark.parametrize(
    ("title", "chore"),
    [
        ("Merge branch 'main' into totals", True),
        ("Rebase with main", True),
        ("fix: address review feedback", True),
        ("chore(release): bump version to 1.2", True),
        ("Merge duplicate customers on import", False),
        ("Address review feedback on invoice rounding", False),
        ("Push notifications for late invoices", False),
    ],
)
def test_chores_are_told_from_work(title, chore):
    assert is_chore(title) == chore


def test_what_is_left_has_no_chores():
    assert left_in(REPORT) == ["Reject arguments that are not numbers"]


def test_later_changes_follow_the_main_account(repo):
    session = repo.session()
    session.prompt("The sum that add returns is wrong")
    session.edit("app.py", "a - b", "a * b")
    session.edit("app.py", "a * b", "a + b")
    session.bash("pytest", "3 passed in 0.1s")
    session.stop(REPORT)
    session.prompt("call it plus")
    session.edit("app.py", "def add", "def plus")
    session.stop("Renamed the function to `plus` everywhere.")
    page = api.export(repo.project())
    assert "its arguments.\n\nLater:\n\n- Renamed the function to `plus` everywhere." in page
    assert "Left to do" not in page and "before the last edits" in page


def test_a_teammate_reads_the_same_page_from_the_story_file(repo):
    fix(repo).bash("git commit -am 'Correct the sign of totals'")
    repo.run("complete")
    (file,) = repo.root.glob(".trajectory/*/*.md")
    page = file.read_text()
    for part in ("sign of totals", "returns the sum", "`pytest` (3 passed)", "Reject arguments"):
        assert page.count(part) == 1
    assert "boss" not in page + file.with_suffix(".json").read_text()
    elsewhere = {"TRAJECTORY_HOME": str(repo.root.parent / "teammate")}
    theirs = repo.run("export", file.name.partition(".")[0], env=elsewhere).stdout
    assert theirs.split("\n", 3)[3] == page.split("\n", 3)[3]


def test_forgetting_a_reply_takes_it_out_of_the_logged_summary(repo):
    fix(repo)
    repo.run("complete")
    story = api.story(repo.project())
    (reply,) = (each for each in story.events if each.type == "reply")
    repo.run("forget", reply.id, "--yes")
    assert "returns the sum" not in api.export(repo.project(), story.trajectory.id, "json")


def test_the_details_of_work_that_was_redone_are_left_out(repo):
    session = repo.session()
    session.prompt("Round the totals")
    session.edit("app.py", "a - b", "round(a + b)")
    session.stop(
        "I rounded the totals of every invoice to whole cents.\n\n- Halves go to the even number"
    )
    session.prompt("no, halves must go up")
    session.edit("app.py", "round(a + b)", "int(a + b + 0.5)")
    session.stop("An exact half now goes upwards, as on the invoices.")
    page = api.export(repo.project())
    assert "of every invoice to whole cents." in page and "half now goes upwards" in page
    assert "even number" not in page


@pytest.mark.parametrize(
    ("request_", "title"),
    [
        ("the sign of totals is off, see to it", "Fix sign of totals"),
        ("can you review what I did to the sign of totals?", "Review 12-fix-sign-of-totals"),
        (
            "see the PR comments on the totals' sign",
            "Address review comments on 12-fix-sign-of-totals",
        ),
    ],
)
def test_a_branch_names_work_that_nothing_else_does(repo, request_, title):
    repo.git("switch", "-c", "ann/12-fix-sign-of-totals")
    fix(repo, request_, "Done.")
    assert titled(repo)[0] == title


def test_a_plan_alone_is_not_titled_as_the_feature(repo):
    repo.git("switch", "-c", "late-invoice-reminders")
    session = repo.session()
    session.prompt("/research notes/2026-05-02-late-invoice-reminders.md")
    session.write("notes.md", "Reminders go out weekly.\n")
    session.stop("Done.")
    assert titled(repo)[0] == "Research late invoice reminders"


def test_an_edited_pull_request_is_told_as_it_now_reads(repo):
    session, url = fix(repo), "https://x.invalid/a/b/pull/5"
    session.bash("gh pr create -t 'Make totals right' -b 'Totals ignore refunds for now.'", url)
    session.bash("gh pr edit 5 --body 'Totals now include every refund.'", url)
    session.bash("gh pr edit 6 --add-label bug", "https://x.invalid/a/b/pull/6")
    session.stop()
    page = api.export(repo.project())
    assert "# Make totals right" in page and "Totals now include every refund." in page
    assert "for now" not in page and "pull/6" not in page


def test_a_reply_is_not_shared_where_a_retrospective_takes_its_place(repo):
    fix(repo)
    api.retrospective(repo.project(), api.Retrospective(summary="Totals are right again."))
    repo.run("complete")
    (file,) = repo.root.glob(".trajectory/*/*.json")
    assert (
        "right again" in file.read_text()
        and "returns the sum of its arguments." not in file.read_text()
    )
