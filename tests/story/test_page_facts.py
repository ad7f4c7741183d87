"""The recorded facts on a page: its checks, commits, stages and status."""

import pytest

from tests.support.sample_sightings import ran
from tests.support.sample_stories import call, check, edit, event, story_of
from trajectories import plugins
from trajectories.model import Commit
from trajectories.story.outline import outline
from trajectories.story.turns import own_commits

GREEN = "4 passed in 0.2s"


def checks(*events):
    return [f"{c.label}: {c.text}" for c in outline(story_of(("", events))).outcome.checks]


def commit(sha, subject, files=("pay.py",), **raw):
    made = event("commit", subject, files=list(files), raw={"sha": sha * 7, **raw})
    made.agent = "user" if "linkedBy" in raw else made.agent
    return made


def committed(*commits, title="Retry failed charges"):
    listed = [Commit(each.raw["sha"], each.content) for each in commits]
    return story_of(("", commits), title=title, detail="story", commits=listed, files=["pay.py"])


def page(story):
    return plugins.exporter("markdown").render(story, None)


def test_each_command_of_a_chain_is_listed_under_its_own_kind():
    chain = ran("cd web && make lint && make test", GREEN)
    assert checks(ran("cd web && make lint"), chain) == [
        "Tests passed: `cd web && make test` (4 passed)",
        "Lint passed: `cd web && make lint`",
    ]


def test_a_command_whose_status_was_lost_is_not_said_to_pass():
    assert checks(ran("make lint | tail -1; pytest", GREEN)) == [
        "Tests passed: `pytest` (4 passed)"
    ]


def test_a_chain_that_failed_blames_neither_command():
    assert checks(ran("make lint"), ran("make lint && make test", "make: *** Error 1", 2)) == [
        "Checks failed when last run: `make lint && make test`"
    ]


def test_the_widest_run_since_the_last_edit_is_shown():
    whole, part = check("ok", summary="90 passed"), check("ok", "pytest a.py", summary="2 passed")
    assert checks(whole, part) == ["Tests passed: `pytest` (90 passed)"]
    assert checks(whole, edit("a.py"), part) == ["Tests passed: `pytest a.py` (2 passed)"]


@pytest.mark.parametrize(
    "later",
    [
        edit("docs/Guide.MD"),
        edit("/home/ann/notes.py"),
        call("edit", "Could not edit a.py", "failed", files=["a.py"]),
    ],
)
def test_an_edit_that_cannot_matter_outdates_no_run(later):
    assert checks(check("ok"), later) == ["Tests passed: `pytest`"]


def test_tests_that_pass_after_an_edit_clear_a_failed_build():
    broken = call("build", "Ran make", "failed", "make")
    assert checks(broken, edit("a.c"), check("ok", "make test")) == ["Tests passed: `make test`"]
    assert "Build failed when last run: `make`" in checks(broken, check("ok", "make test"))


def test_a_program_that_is_not_installed_says_nothing_of_the_work():
    assert checks(ran("ruff check", "sh: ruff: command not found", 127)) == []


def test_one_failure_is_listed_once():
    runs = [check("failed", each, error="KeyError") for each in ("pytest -k a", "pytest -k 'a b'")]
    assert checks(*runs) == ["Tests failed when last run: `pytest -k a`"]


def test_a_long_command_is_cut_at_a_word_and_says_so():
    command = f"pytest tests/unit -k '{' or '.join(['charge_twice'] * 9)}'"
    assert checks(check("ok", command)) == ["Tests passed: `pytest tests/unit` with more arguments"]


def test_a_commit_that_git_no_longer_has_yields_to_its_namesake():
    story = committed(
        commit("a", "Retry"),
        commit("b", "Retry", files=()),
        commit("c", "Refund", files=()),
        commit("d", "Refund", files=()),
        commit("e", "Merge branch 'main' into retries", files=()),
        commit("f", "Retry"),
    )
    assert [each.sha[0] for each in own_commits(story)] == ["a", "d", "f"]


def test_stages_are_the_commits_that_say_something_and_the_rest_are_counted():
    text = page(
        committed(
            commit("a", "Queue declined charges for the night"),
            commit("b", "Tidy up"),
            commit("c", "Describe the nightly charge queue", files=["README.md"]),
            commit("d", "Address the review of charge queue limits"),
            commit("e", "Email customers whose card has expired"),
        )
    )
    assert (
        "1. Queue declined charges for the night (`aaaaaaa`)\n"
        "2. Email customers whose card has expired (`eeeeeee`)\n\n"
        "Other commits: `bbbbbbb`, `ccccccc`, `ddddddd`\n"
    ) in text
    assert "5 commits, 1 file changed" in text


def test_stages_that_add_nothing_leave_only_their_hashes():
    text = page(
        committed(
            commit("a", "feat: retry the failed charges nightly"),
            commit("b", "Email customers whose card has expired"),
        )
    )
    assert "How it went" not in text and "commits aaaaaaa, bbbbbbb" in text


def test_of_many_commits_the_largest_are_the_stages():
    made = [
        commit(str(n), f"Export ledger {n} as spreadsheet", [f"{k}.py" for k in range(n)])
        for n in range(1, 10)
    ]
    shown = outline(committed(*made))
    assert [each.commits[0].sha[0] for each in shown.milestones] == list("3456789")
    assert [each.sha[0] for each in shown.other_commits] == list("12")


@pytest.mark.parametrize(
    ("lapsed", "branch_end", "commits", "status"),
    [
        (False, "", [], ["Completed"]),
        (True, "", [], []),
        (True, "deleted", [commit("a", "Retry")], []),
        (True, "merged", [commit("a", "Retry")], ["Merged"]),
        (True, "merged", [commit("a", "Retry", linkedBy="branch")], ["Branch merged"]),
    ],
)
def test_the_status_claims_no_more_than_is_recorded(lapsed, branch_end, commits, status):
    story = committed(*commits)
    task = story.trajectory
    task.status, task.lapsed, task.branch_end = "completed", lapsed, branch_end
    facts = outline(story).facts
    assert facts[: facts.index("2026-03-14 09:30 UTC")] == status


def test_a_run_with_totals_counts_whatever_its_failure_says():
    failed = check("failed", error="sh: foo: command not found", summary="1 failed, 9 passed")
    assert "failed when last run" in page(story_of(("Work", [edit("a.py"), failed])))
