"""The digest as a stand-up."""

from trajectories import api


def test_work_is_finished_in_progress_next_or_blocked_and_a_question_is_none(repo):
    asked = repo.session()
    asked.prompt("What does the add function return?")
    asked.stop("It returns the difference of its two arguments.")
    repo.run("complete", "--skip-retrospective")
    project = repo.project()
    api.new(project, "Document add")
    api.complete(
        project,
        retrospective=api.Retrospective(summary="It has a page.", suggestions=["Add an example"]),
        write=False,
    )
    repo.git("switch", "-c", "sums")
    red = api.new(repo.project(), "Make add add").trajectory
    session = repo.session()
    session.prompt("Make add really add")
    session.edit("app.py", "a - b", "a + b")
    session.bash("gh pr create -t Sums", "https://x.invalid/a/b/pull/5")
    session.stop("Swapped. Which currency do the old totals use?")
    repo.run("new", "--later", "Round the sums", "--after", red.id)
    repo.run("new", "--later", "Time the sums")

    standup = api.digest(repo.project()).standup
    assert [(each.title, each.text) for each in standup.finished] == [
        ("Document add", "It has a page.")
    ]
    assert [each.text or each.title for each in standup.next] == ["Add an example", "Time the sums"]
    assert [each.title for each in standup.blocked] == ["Make add add", "Round the sums"]
    assert len(standup.questions) == 1
    text = repo.run("digest").stdout
    assert "Which currency" in text and "https://x.invalid/a/b/pull/5" in text
    assert "What does" not in text

    session.prompt("They are all in euros")
    session.stop("Noted. Want me to convert them?")
    assert [each.title for each in api.digest(repo.project()).standup.in_progress] == [red.title]
