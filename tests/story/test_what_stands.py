"""Which of several decisions stands, and what an agent is told of it."""

import pytest

from tests.support.repos import next_millisecond
from trajectories import api
from trajectories.context.tool_hints import about_file
from trajectories.model import Event
from trajectories.tasks import notes


def standing(project):
    return sorted(each.event.content for each in api.decision_log(project, replaced=False))


def decide_in_new_task(project, title, *args, **options):
    next_millisecond()
    return api.decision(project, *args, ref=api.new(project, title).trajectory.id, **options)


@pytest.mark.parametrize("question", ["Error handling", "Which library should we use?"])
def test_unrelated_tasks_may_answer_one_question_differently(project, question):
    decide_in_new_task(project, "Billing", question, "Exceptions")
    decide_in_new_task(project, "Importer", question, "Result types")
    assert len(standing(project)) == 2


@pytest.mark.parametrize(("path", "stand"), [("billing.py", 1), ("importer.py", 2)])
def test_another_task_replaces_a_decision_about_the_same_file(project, path, stand):
    decide_in_new_task(project, "Billing", "Errors", "Exceptions", files=["billing.py"])
    decide_in_new_task(project, "Later", "Errors", "Result types", ["Exceptions"], files=[path])
    assert len(standing(project)) == stand


def test_a_decision_stands_again_when_the_lesson_that_replaced_it_is_rejected(project):
    old = decide_in_new_task(project, "Login", "Sessions", "Redis")
    lesson = api.remember(project, "Visitors carry a signed cookie", supersedes=old.id)
    assert standing(project) == []
    api.reject_lesson(project, lesson.id)
    assert standing(project) == ["Sessions: Redis"]
    api.accept_lesson(project, lesson.id)
    assert standing(project) == []


def test_going_back_to_a_choice_leaves_it_standing_once(project):
    api.new(project, "Cache")
    for choice in ("Redis", "Memcached", "Redis"):
        next_millisecond()
        api.decision(project, "Cache", choice, reasoning=f"at {project.now()}", key="cache")
    assert standing(project) == ["Cache: Redis"]
    assert (api.brief(project).count("Redis"), api.brief(project).count("Memcached")) == (1, 0)


def test_a_hint_goes_to_the_decisions_own_file_among_hundreds(project):
    api.new(project, "Split the app")
    for paths in ([f"gen/{n}.ts" for n in range(350)], ["api/index.ts"]):
        next_millisecond()
        notes.record(project, Event(id="", ts=0, type="file_change", content="Many", files=paths))
    decision = api.decision(project, "Exports of index.ts", "Named only")
    assert [hint.event.id for hint in about_file(project, "api/index.ts")] == [decision.id]
    assert about_file(project, "web/index.ts") == []


def test_a_hint_says_which_option_was_rejected(project):
    decide_in_new_task(project, "Login", "Sessions in app.py", "Cookies", ["Redis"])
    (hint,) = about_file(project, "app.py")
    assert "Rejected: Redis" in hint.line


def test_the_brief_spends_nothing_on_commands_that_only_look(repo):
    api.new(repo.project(), "Orders")
    client = repo.session()
    client.prompt("Migrate the orders table")
    looks = ("git status", "git diff HEAD", "git -C /srv log -3", "git tag | head", "gh api user")
    for command in ("python migrate.py", *looks, "gh pr view 7", "pwd"):
        client.bash(command, output="ok")
    brief = api.brief(repo.project())
    assert "migrate.py" in brief
    assert not [word for word in ("`git ", "`gh ", "pwd") if word in brief]


def test_a_long_decision_log_is_whole_and_in_order(repo):
    project = repo.project()
    api.new(project, "Name the tables")
    made = [api.decision(project, f"Table {n}", f"name_{n}_end") for n in range(130)]
    log = [each.event for each in api.decision_log(project, limit=-1)]
    assert sorted(each.id for each in log) == sorted(each.id for each in made)
    assert [each.ts for each in log] == sorted((each.ts for each in made), reverse=True)
    assert [each.event.id for each in api.decision_log(project, text="name_3_end")] == [made[3].id]
