"""What was replaced, retired or private reaches no agent as current, by any route."""

import pytest
from freezegun import freeze_time

from tests.support.repos import Client, Repo, marker
from tests.support.search_samples import decide
from trajectories import api, times
from trajectories.app.projects import all_projects
from trajectories.context.hints import bearing_on
from trajectories.lessons import curating, mining

OLD, NEW = "Sessions live in Redis", "Visitors carry a signed cookie"
ASKED = "Do webhooks from the bank arrive out of order or twice at the ledger gateway?"
LEARNED = "Webhooks from the bank arrive out of order or twice at the ledger gateway"


def standing(project, **options):
    return [it.event.id for it in api.decision_log(project, replaced=False, **options)]


def active(project, **options):
    return [it.text for it in api.list_lessons(project, status="active", **options)]


@pytest.mark.parametrize("by_key", [False, True])
def test_a_lesson_supersedes_a_decision(repo, project, tmp_path, by_key):
    with freeze_time("2026-03-02"):
        api.new(project, "Login")
        old = api.decision(project, "Sessions in app.py", "Redis", key="Store")
    with freeze_time("2026-03-03"):
        how = {"key": "store"} if by_key else {"supersedes": old.id[:10]}
        new = api.remember(project, NEW, **how)
        assert "Redis" not in repo.session().context
    assert standing(project) == []
    assert standing(project, as_of=times.parse("2026-03-02 12:00")) == [old.id]
    first, second = api.search(project, "Redis").hits
    assert (first.event_id, second.replaced_by) == (new.id, new.id)
    assert "replaced by a lesson" in api.export(project, old.trajectory)
    api.write_vault(project, tmp_path / "vault")
    assert old.id not in (tmp_path / "vault/index.md").read_text()


def test_an_agents_lesson_supersedes_a_decision_only_once_accepted(repo, project):
    api.new(project, "Login")
    old = api.decision(project, "Sessions", "Redis")
    new = api.remember(repo.session().project(), NEW, supersedes=old.id)
    assert standing(project) == [old.id]
    api.accept_lesson(project, new.id)
    assert standing(project) == []


@pytest.mark.parametrize("how", ["key", "supersedes", "link"])
def test_a_decision_supersedes_a_lesson_until_a_person_accepts_it_again(repo, project, how):
    with freeze_time("2026-03-02"):
        api.new(project, "Login")
        old = api.remember(project, OLD, key="store")
    with freeze_time("2026-03-03"):
        given = {"key": {"key": "Store"}, "supersedes": {"supersedes": old.id[:9]}, "link": {}}
        new = api.decision(project, "Sessions", "Cookies", **given[how])
        if how == "link":
            curating.connect(project, new.id, "supersedes", old.id)
        assert OLD not in repo.session().context
    assert api.lesson(project, old.id).lesson.replaced_by == new.id
    assert api.search(project, "Redis").hits[0].event_id == new.id
    assert active(project, as_of=times.parse("2026-03-02 12:00")) == [OLD]
    assert api.accept_lesson(project, old.id).status == "active"


def test_a_key_replaces_a_decision_that_has_only_a_title_in_any_letter_case(project):
    api.new(project, "Storage")
    api.decision(project, "Use MySQL", key="DB")
    new = api.decision(project, "Use Postgres", key="db")
    assert standing(project) == [new.id]


def test_superseding_a_shared_lesson_overrides_its_global_copy_here(repo, project, tmp_path):
    old = api.remember(project, OLD)
    curating.share_lesson(project, old.id)
    other = Repo.create(tmp_path / "blog").project()
    api.remember(project, NEW, supersedes=old.id)
    assert (active(project), active(other)) == ([NEW], [OLD])


def test_a_global_lesson_is_one_hit_across_projects(project, tmp_path):
    api.remember(project, OLD, scope="global")
    other = Repo.create(tmp_path / "blog").project()
    assert len(api.search(other, "Redis", everywhere=True).hits) == 1


def test_a_rejected_lesson_is_not_found_through_its_marker(repo, project):
    session = repo.session()
    session.prompt("Tidy the imports in the shop")
    session.stop(marker("lesson", text=OLD))
    (it,) = api.list_lessons(project)
    assert [hit.event_id for hit in api.search(project, "Redis").hits] == [it.id]
    api.reject_lesson(project, it.id)
    assert api.search(project, "Redis").hits == []


@pytest.mark.parametrize("change", ["decision", "lesson"])
def test_a_retrospective_is_no_hint_once_what_it_says_is_overturned(project, change):
    decide(project)
    api.new(project, "Payments")
    old = api.decision(project, "Ordering", "Buffer")
    written = api.Retrospective(summary="Done", learnings=[LEARNED])
    api.complete(project, retrospective=written, write=False)
    assert [it.event.type for it in bearing_on(project, ASKED, False)] == ["retrospective"]
    if change == "decision":
        api.new(project, "Again")
        api.decision(project, "Ordering", "None", supersedes=old.id)
    else:
        api.reject_lesson(project, api.list_lessons(project)[0].id)
    assert bearing_on(project, ASKED, False) == []


def test_a_hint_from_abandoned_work_says_so(repo, project):
    api.new(project, "Arithmetic")
    api.decision(project, "Overflow in app.py", "Saturate")
    api.abandon(project)
    assert "which was abandoned" in repo.session().read("app.py")


def test_a_private_note_is_in_no_step_that_another_agent_can_open(repo):
    ada = repo.session(env={"TRAJECTORY_AGENT": "Ada"})
    ada.prompt("Tidy the imports in the shop")
    ada.stop(marker("lesson", text=OLD, scope="private"))
    ada.prompt("What notes do you have on the shop?")
    (it,) = api.list_lessons(ada.project())
    ada.bash("trajectory lessons", f"{it.id}  {it.text}")
    ada.tool("mcp__trajectory__expand", {"id": it.id}, [], f"{it.id}  {it.text}")
    ada.stop()
    bob = repo.session(env={"TRAJECTORY_AGENT": "Bob"}).project()
    (task,) = api.list_trajectories(bob)
    assert it.text == OLD
    assert OLD not in repr(api.story(bob, task.id, "full"))
    assert OLD not in repr(api.around(bob, it.origin))


def test_a_lesson_that_is_all_private_is_refused(project):
    with pytest.raises(api.TrajectoryError, match="private"):
        api.remember(project, "<private>The door code</private>")


def test_a_large_backlog_does_not_keep_a_listing_waiting(project, monkeypatch):
    api.new(project, "Work")
    for text in (OLD, NEW, LEARNED):
        api.retrospective(project, api.Retrospective(summary="Done", learnings=[text]))
    monkeypatch.setattr(mining, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(mining, "_RECORDS", project.store.last_seq - 1)
    assert len(api.list_lessons(project)) < 3 and mining.is_behind(project)
    assert len(api.digest(project).lessons) == 3 and not mining.is_behind(project)


def test_the_hooks_of_a_model_command_make_no_project(project):
    Client(Repo(project.home), env={"TRAJECTORY_DISABLE": "1"}, process=True).start()
    api.open_project(project.root, project.env)
    assert [it.id for it in all_projects(project.env)] == [project.id]


def test_an_age_beyond_any_record_means_all_of_it(project):
    api.remember(project, OLD)
    for age in ("99999999999y", "9" * 400 + "d"):
        assert len(api.digest(project, times.parse(age)).lessons) == 1


def test_search_filters_take_plurals_and_files_that_are_only_named(project):
    api.new(project, "Login")
    decided = api.decision(project, "Sessions in app.py", "Redis")
    learned = api.remember(project, "Redis must be up before app.py starts")

    def found(**filters):
        return {hit.event_id for hit in api.search(project, "Redis", api.Filters(**filters)).hits}

    assert found(types=("Decisions",)) == {decided.id}
    assert found(file="app.py") == {decided.id, learned.id}
    with pytest.raises(api.TrajectoryError, match="no type"):
        found(types=("bogus",))


def test_reading_a_file_brings_a_settled_lesson_about_it_that_the_brief_did_not(repo, project):
    session = repo.session()
    session.prompt("Tidy the imports in the shop")
    api.remember(project, "Keep app.py short", agent="Ada")
    api.remember(session.project(), "Rewrite app.py in Rust")
    assert session.read("app.py") == ""
    it = api.remember(project, "The deploy script imports app.py by name")
    assert it.text in session.read("app.py")
    assert session.read("app.py") == repo.session().read("app.py") == ""
    (repo.root / "app.py").unlink()
    assert it.id in [each.id for each in api.list_lessons(project, status="stale")]


def test_a_weekday_is_the_latest_one():
    wednesday = times.parse("2026-03-04 15:00")
    meant = {"Monday": "03-02", "wed": "03-04", "last wednesday": "02-25", "thursday": "02-26"}
    for typed, day in (meant | {"last week": "02-25 15:00"}).items():
        assert times.parse(typed, wednesday) == times.parse(f"2026-{day}")


def test_gemini_is_an_agent_though_its_shell_names_no_session(repo, project):
    api.remember(project, OLD, agent="Ada")
    gemini = {"GEMINI_CLI": "1"}
    it = repo.json("remember", NEW, "--private", env=gemini)
    assert (it["status"], it["agent"]) == ("proposed", "gemini")
    assert [each.text for each in api.list_lessons(repo.project(gemini))] == [NEW]
    with pytest.raises(api.TrajectoryError, match="takes a person"):
        api.accept_lesson(repo.project(gemini), it["id"])
