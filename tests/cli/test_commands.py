"""The commands that record, edit and list."""

import pytest

from trajectories import api


@pytest.mark.parametrize(
    "words",
    [
        ["chapter", "Nothing is current"],
        ["complete"],
        ["new"],
        ["new", "x" * 501],
        ["switch", "traj_nothing"],
        ["list", "--status", "finished"],
        ["forget"],
        ["edit"],
    ],
)
def test_a_command_that_cannot_work_says_why_in_one_line(repo, words):
    done = repo.run(*words, check=False)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1


def test_an_id_may_be_a_prefix_or_an_issue_key(project):
    started = api.new(project, "Export", issues=["ENG-4"]).trajectory
    api.new(project, "Import")
    for ref in (started.id, started.id[:11], started.id[5:12], "eng-4"):
        assert api.find(project, ref).id == started.id
    with pytest.raises(api.TrajectoryError, match="Type more"):
        api.find(project, "traj_")


def test_only_reading_falls_back_to_the_latest(project):
    api.new(project, "Export")
    api.abandon(project, reason="The vendor added it")
    assert api.story(project).retrospective.summary == "The vendor added it"
    with pytest.raises(api.TrajectoryError, match="No trajectory is current"):
        api.note(project, "Too late")
    api.switch(project, api.find(project).id)
    assert api.current(project).status == "active"


def test_complete_takes_a_retrospective_from_flags_or_answers(repo):
    repo.run("new", "Export")
    repo.run("complete", "--summary", "Done", "--learnings", "One", "Two", "--confidence", "0.7")
    written = api.story(repo.project()).retrospective
    assert (written.summary, written.learnings, written.confidence) == ("Done", ["One", "Two"], 0.7)
    repo.run("new", "Import")
    repo.run("complete", "--retrospective", "--no-write", stdin="Said\nSlowly\nHard\n\n\n\n0.5\n")
    written = api.story(repo.project()).retrospective
    assert (written.approach, written.challenges, written.confidence) == ("Slowly", ["Hard"], 0.5)
    assert len(list(repo.root.glob(".trajectory/*/*.json"))) == 1


def test_complete_shows_titles_taken_from_prompts(repo):
    repo.session().prompt("Build the export page")
    assert (
        'Left out a title that comes from a prompt: "Build the export page"'
        in repo.run("complete").stdout
    )


def test_a_split_at_a_named_chapter_takes_its_name(repo):
    session = repo.session()
    session.prompt("Build the export page")
    session.write("a.py", "")
    repo.run("chapter", "Testing")
    repo.run("note", "Totals need a fixture")
    assert api.split(repo.project(), "2").title == "Testing"


def test_split_then_merge(repo):
    session = repo.session()
    for request, name in (("Build the export page", "a.py"), ("Build the import page", "b.py")):
        session.prompt(request)
        session.write(name, "")
    project = repo.project()
    whole = api.story(project)
    part = api.split(project, whole.events[2].id)
    session.write("c.py", "")
    assert part.title == "Build the import page"
    assert api.story(repo.project(), part.id).files == ["b.py", "c.py"]
    assert api.story(project, whole.trajectory.id).files == ["a.py"]

    repo.run("edit", whole.trajectory.id, "--merge", part.id, "--title", "Both", "--tag", "io")
    session.write("d.py", "")
    assert [(each["title"], each["tags"]) for each in repo.json("list")] == [("Both", ["io"])]
    assert api.story(repo.project(), part.id).files == ["a.py", "b.py", "c.py", "d.py"]


def test_status_and_list(repo):
    repo.run("new", "Export", "--tag", "io")
    repo.run("new", "Import \x1b[31m[bold]")
    repo.run("chapter", "Parsing")
    repo.session(env={"TRAJECTORY_AGENT": "reviewer"})
    shown = repo.run("status").stdout
    assert shown.startswith("Import [bold]\n")
    assert "reviewer on main" in shown
    assert repo.run("status", "--line").stdout == "Import [bold] › Parsing\n"
    assert [each["title"] for each in repo.json("list", "--tag", "IO")] == ["Export"]
    assert len(repo.json("list", "--limit", "1")) == 1


def test_a_project_survives_a_move_and_a_namesake_does_not_collide(repo, tmp_path):
    api.new(repo.project(), "Export")
    moved = type(repo)(repo.root.rename(tmp_path / "moved"))
    (moved.root / "sub").mkdir()
    assert api.current(api.open_project(moved.root / "sub")).title == "Export"
    assert api.list_trajectories(type(repo).create(tmp_path / "other" / "shop").project()) == []


def test_a_merge_leaves_one_story_in_the_repository(project):
    ids = []
    for title in ("Export", "Import"):
        ids.append(api.new(project, title).trajectory.id)
        api.decision(project, f"{title} format", "CSV")
        api.complete(project)
    api.merge(project, ids[1], ids[0])
    (page,) = project.root.glob(".trajectory/*/*.md")
    assert "Import format" in page.read_text()
