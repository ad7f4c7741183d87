"""Every verdict names its subject, happens once and can be undone."""

import pytest
from freezegun import freeze_time

from tests.support import prose
from trajectories import api
from trajectories.app.verdicts import Verdict, give, version
from trajectories.errors import BadInput

TABS, SPACES = "Always indent with tabs", "Never indent with tabs"


def propose(repo, text):
    session = repo.session()
    api.new(session.project(), f"Work on {text}")
    return api.remember(session.project(), text)


def standing(project):
    lessons = api.list_lessons(project, status="all")
    return {e.text: (e.id, e.scope, e.flags, e.support, e.accepted_at, e.for_all) for e in lessons}


@pytest.mark.parametrize("action", ["accept", "reject", "edit", "merge", "keep", "share", "local"])
def test_undoing_leaves_every_lesson_as_it_was(repo, project, action):
    old = api.remember(project, TABS)
    new, third = propose(repo, SPACES), propose(repo, "Prices are in cents")
    before = standing(project)
    assert "conflict" in before[SPACES][2]
    verdict = Verdict(action, new.id, [third.id if action == "merge" else old.id])
    verdict.text = "Never indent with tabs here" if action == "edit" else None
    for _ in range(2):
        receipt = give(project, verdict)
        assert SPACES in receipt.message and standing(project) != before
        give(project, *receipt.undo)
        assert standing(project) == before
    with pytest.raises(BadInput, match="no verdict to undo"):
        api.undo_verdict(project, new.id)


def test_the_command_undoes_one_verdict_at_a_time(repo, project):
    id = propose(repo, TABS).id
    repo.run("review", "--accept", id)
    repo.run("review", "--reject", id)
    statuses = [repo.json("review", "--undo", id)[0]["status"] for _ in range(2)]
    assert statuses == ["active", "proposed"]
    actions = [each.action for each in api.lesson(project, id).history]
    assert actions == ["proposed", "accepted", "rejected", "undone", "undone"]


def test_a_verdict_on_what_has_changed_is_refused(repo, project):
    lesson = propose(repo, TABS)
    give(project, Verdict("reject", lesson.id, seen=version(lesson)))
    with pytest.raises(BadInput, match="judged or changed meanwhile"):
        give(project, Verdict("accept", lesson.id, seen=version(lesson)))
    assert standing(project)[TABS][2] == ["rejected"]


def test_undoing_a_dismissal_keeps_the_earlier_rewording(repo, project):
    task = prose.work(repo)
    id = prose.decided(repo, task)[0].id
    give(project, Verdict("edit", id, text="Retries go back on the queue."))
    for verdict in give(project, Verdict("reject", id)).undo:
        give(project, verdict)
    assert prose.decided(repo, task)[0].content == "Retries go back on the queue."


def test_an_abandoned_trajectory_reopens_without_the_reason(project):
    with freeze_time("2026-01-05"):
        id = api.new(project, "Tidy the invoices").trajectory.id
    give(project, *give(project, Verdict("abandon", id, why="Not needed")).undo)
    story = api.story(project, id)
    assert (story.trajectory.status, story.retrospective) == ("active", None)
