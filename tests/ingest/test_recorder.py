"""What a session leaves in the record."""

import json
from datetime import timedelta

from freezegun import freeze_time

from tests.support.repos import Client, marker
from trajectories import api
from trajectories.app import activity, overview

FAILED = "FAILED test_app.py::test_add - assert -1 == 3\n=== 1 failed, 2 passed in 0.1s ==="
PASSED = "=== 3 passed in 0.1s ==="


def of_type(story, type):
    return [event for event in story.events if event.type == type]


def test_the_workflow(repo):
    repo.run("new", "Implement user authentication", "--linear", "ENG-456")
    first = repo.session(process=True)
    assert "Implement user authentication" in first.context
    first.prompt("Add a login form that checks passwords")
    first.write("login.py", "def login(): ...\n")
    first.stop(marker("decision", title="Hashing", chosen="argon2", alternatives=["md5"]))
    first.end()
    repo.run("chapter", "Testing")
    repo.run("decision", "Runner", "--chosen", "pytest", "--alternatives", "nose", "unittest")

    brief = repo.session(process=True).context
    for fact in ("ENG-456", "Testing", "argon2", "md5", "nose; unittest", "login.py", "login form"):
        assert fact in brief
    assert "derived" in repo.run("complete").stdout
    page = repo.run("export", "ENG-456", "--format", "markdown").stdout
    assert "argon2" in page
    assert len(list(repo.root.glob(".trajectory/*/*"))) == 2
    assert [it["status"] for it in repo.json("list")] == ["completed"]


def test_hook_and_transcript_give_each_event_once(repo):
    session = repo.session()
    session.prompt("Make add really add its arguments")
    session.say("I will read it first.")
    session.read("app.py")
    session.stop("Done.")
    session.prompt("Now document the function in the README")
    session.stop("Done.")
    story = api.story(repo.project())
    types = ["prompt", "reply", "tool_call", "reply", "prompt", "reply"]
    assert sorted(event.type for event in story.events) == sorted(types)
    assert story.tokens["scripted"].input == 400


def test_a_killed_session_is_recorded_from_its_transcript(repo):
    session = repo.session()
    session.prompt("Run the slow migration against staging")
    call = {"type": "tool_use", "id": "toolu_01killedkilled", "name": "Bash"}
    session.line("assistant", [call | {"input": {"command": "./migrate"}}])
    (step,) = of_type(api.story(repo.project()), "tool_call")
    assert (step.outcome, step.signature) == ("unknown", "migrate")


def test_a_failure_and_its_fix(repo):
    session = repo.session()
    session.prompt("Get the addition tests passing")
    session.bash("pytest test_app.py | tail", FAILED)
    assert "Still failing" in api.brief(repo.project())
    session.edit("app.py", "a - b", "a + b")
    session.bash("pytest", PASSED)
    (fix,) = of_type(api.story(repo.project()), "fix")
    assert fix.files == ["app.py"]
    assert "Still failing" not in api.brief(repo.project())


def test_a_flaky_check_is_no_fix(repo):
    session = repo.session()
    session.prompt("Run the tests and tell me how it goes")
    session.bash("pytest", FAILED, 1)
    session.bash("pytest", PASSED)
    assert not of_type(api.story(repo.project()), "fix")


def test_undone_edits_with_no_reason_leave_the_files_and_are_no_dead_end(repo):
    repo.commit("Add more", {"b.py": "one\n"})
    session = repo.session()
    session.prompt("Try to make the addition faster")
    session.edit("app.py", "a - b", "fast(a, b)")
    session.edit("app.py", "fast(a, b)", "a - b")
    session.edit("b.py", "one", "two")
    session.bash("git checkout -- b.py")
    session.write("kept.py", "x = 1\n")
    story = api.story(repo.project())
    assert [event.files for event in of_type(story, "revert")] == [["app.py"], ["b.py"]]
    assert story.files == ["kept.py"]
    brief = api.brief(repo.project())
    assert "Changed: kept.py\n" in brief
    assert "Dead ends" not in brief


def test_files_changed_through_the_shell(repo):
    repo.write("mine.txt", "the user's own, from before")
    repo.write("gen.py", "open('out.json', 'w').write('{}')")
    repo.project()
    session = repo.session(process=True)
    session.prompt("Generate the client from the schema")
    session.bash("python gen.py")
    assert api.story(repo.project()).files == ["out.json"]


def test_a_pick_from_numbered_options_is_a_decision(repo):
    session = repo.session()
    session.prompt("We need somewhere to keep the sessions")
    session.stop("Options:\n1. Redis\n2. PostgreSQL\n3. Cookies\n\nWhich should I use?")
    session.prompt("2")
    assert 'in answer to "Which should I use?"' in api.brief(repo.project())
    session.write("sessions.py", "import psycopg\n")
    session.stop()
    story = api.story(repo.project())
    (decision,) = of_type(story, "decision")
    assert decision.content == "Which should I use? PostgreSQL (not Redis or Cookies)."
    assert story.trajectory.title == "We need somewhere to keep the sessions"


def test_chapters_open_at_natural_breaks(repo):
    with freeze_time(tick=True) as clock:
        session = repo.session()
        session.prompt("Make add really add its arguments")
        session.edit("app.py", "a - b", "a + b")
        session.bash("git commit -am 'Fix addition'")
        session.stop()
        session.prompt("Write a README for the project")
        session.stop()
        clock.tick(timedelta(hours=2))
        session.prompt("Add a licence file as well please")
        titles = [chapter.title for chapter in api.story(repo.project()).chapters]
    assert titles[:2] == ["Fix addition", "Write a README for the project"]
    assert len(titles) == 3


def test_given_chapters_end_the_automatic_ones(repo):
    session = repo.session()
    session.prompt("Make add really add its arguments")
    session.say(marker("chapter", title="Build"))
    session.edit("app.py", "a - b", "a + b")
    session.bash("git commit -am 'Fix addition'")
    session.prompt("Write a README for the project")
    assert api.story(repo.project()).chapters[-1].title == "Build"


def test_commits_follow_amend_and_rebase(repo):
    repo.git("checkout", "-b", "work")
    session = repo.session()
    session.prompt("Make add really add its arguments")
    session.edit("app.py", "a - b", "a + b")
    session.bash("git commit -qam 'Fix adition'")
    session.bash("git commit -q --amend -m 'Fix addition'")
    session.end()
    repo.git("checkout", "main")
    repo.commit("Unrelated", {"other.txt": "x"})
    repo.git("checkout", "work")
    repo.git("rebase", "main")
    (commit,) = api.story(repo.project()).commits
    assert (commit.sha, commit.subject) == (repo.git("rev-parse", "HEAD"), "Fix addition")
    project = repo.project()
    assert overview.listed(project, api.find(project)).counts["commit"] == 1
    assert activity.activity(project, 7).totals["commit"] == 1
    assert " 1 commit" in repo.run("digest").stdout


def test_a_person_commits_the_work_later(repo):
    session = repo.session()
    session.prompt("Make add really add its arguments")
    session.edit("app.py", "a - b", "a + b")
    session.end()
    repo.commit("Not the agent's", {"notes.txt": "x"})
    repo.git("commit", "-am", "Fix addition")
    assert [commit.subject for commit in api.story(repo.project()).commits] == ["Fix addition"]


def test_late_records_reach_the_story_files_at_the_next_complete(repo):
    session = repo.session()
    session.prompt("Make add really add its arguments")
    (path, _) = api.complete(session.project()).written
    session.stop(marker("retrospective", summary="Swapped the operator", confidence=0.9))
    assert "Swapped the operator" not in path.read_text()
    api.complete(session.project())
    assert json.loads(path.read_text())["retrospective"]["summary"] == "Swapped the operator"
    session.prompt("Commit the story")
    session.edit("app.py", "a - b", "a + b")
    session.bash("git add -A && git commit -m 'Fix addition'")
    repo.project()
    assert repo.git("status", "--porcelain") == ""


def test_a_bad_entry_costs_only_itself(repo, tmp_path):
    session = Client(repo, process=True)
    for payload in ("{", "[]", '{"session_id": 4}'):
        repo.run("hook:post-tool-use", stdin=payload)
    (tmp_path / "data" / "spool" / "0-junk.hook").write_bytes(b"\xff")
    session.read("app.py")
    assert len(api.story(repo.project()).events) == 1
    assert not list((tmp_path / "data" / "spool").glob("*.hook"))


def test_an_excluded_project_leaves_nothing(repo, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "config.toml").write_text(f'[privacy]\nexclude_projects = ["{repo.root}"]')
    session = repo.session()
    session.prompt("Something confidential happens here")
    assert session.context == ""
    assert [path.name for path in (tmp_path / "data").rglob("*") if path.is_file()] == [
        "config.toml"
    ]


def test_a_disabled_spell_is_skipped_though_the_transcript_has_it(repo):
    session = repo.session(process=True)
    session.prompt("The first request is on the record")
    session.env["TRAJECTORY_DISABLE"] = "1"
    session.start("resume")
    session.prompt("The second request is off the record")
    del session.env["TRAJECTORY_DISABLE"]
    session.start("resume")
    session.prompt("The third request is on the record")
    prompts = repo.project().store.column("SELECT content FROM event WHERE type = 'prompt'")
    assert sorted(prompt.split()[1] for prompt in prompts) == ["first", "third"]


def test_a_dead_end_is_told_in_words_that_are_about_it(repo):
    session = repo.session()
    session.prompt("Get the addition tests passing")
    session.say("First a test.")
    session.write("test_app.py", "x")
    session.bash("python -m pytest -q", FAILED, 1)
    assert "- python -m pytest: " in api.brief(repo.project())
    session.edit("app.py", "a - b", "a * b")
    session.bash("python -m pytest", "FAILED test_app.py::test_zero - ZeroDivisionError", 1)
    session.bash("git restore app.py")
    assert "First a test" not in api.brief(repo.project()).partition("Dead ends")[2]
    session.edit("app.py", "a - b", "a / b")
    session.say("I tried dividing, but it did not work because b can be zero, so I reverted it.")
    session.bash("git restore app.py")
    session.edit("app.py", "a - b", "a + b")
    session.bash("pytest", PASSED)
    assert "b can be zero" in api.brief(repo.project()).partition("Dead ends")[2]
    (fix,) = of_type(api.story(repo.project()), "fix")
    assert fix.content.startswith("Fixed python -m pytest (") and "-1 == 3" in fix.content
