"""What travels through a real PostgreSQL server, and what stays."""

import json
import shutil
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import pytest
from freezegun import freeze_time

from tests.support.repos import Repo, marker, stop_workers
from tests.support.sync_machines import Machine, assert_same_stories, settle
from tests.support.tracker_servers import GitHub
from trajectories import api, environment
from trajectories.errors import BadInput
from trajectories.store import events

REQUEST = (
    "Please add a login page to the shop, with a form and proper validation of each field. "
    "Our customer Zebulon asked for it."
)
DECISION = marker("decision", question="Where do sessions live?", chosen="Signed cookies")


def work(machine):
    """An automatic trajectory with a bit of everything."""
    session = machine.session()
    session.prompt(REQUEST)
    session.bash("make report", output="quarterly revenue 4711")
    session.write("login.py", "FORM = 1\n")
    session.stop(f"A reply about walruses. {DECISION}")
    session.end()
    return api.find(machine.project()).id


def files_holding(machine, text):
    files = (path for path in Path(machine.env["TRAJECTORY_HOME"]).rglob("*") if path.is_file())
    return [path for path in files if text.encode() in path.read_bytes()]


def test_a_task_begun_on_one_machine_is_briefed_on_another(team):
    a, b = team.machines(2)
    id = a.json("new", "Login")["id"]
    work(a)
    assert a.run("sync").stdout.startswith('This project syncs as "laptops".\n')
    assert b.json("sync")["received"] > 0
    assert a.run("sync").stdout == b.run("sync").stdout == "Up to date.\n"
    assert_same_stories(a, b)
    assert "no current task" in b.session().context

    b.run("switch", id)
    told = b.session().context
    assert all(fact in told for fact in ("Login", "Signed cookies", "login.py"))
    api.complete(b.project(), id, retrospective=api.Retrospective(summary="It works"))
    settle(b, a)
    assert api.story(a.project(), id).retrospective.summary == "It works"
    assert_same_stories(a, b)


def test_by_default_nothing_but_the_story_travels(team, scratch_home):
    a, b = team.machines(2)
    a.write(".git/info/exclude", "payroll-*\n")
    project = a.project()
    api.new(project, "Login")
    work(a)
    api.note(project, "A note about narwhals")
    where = f"See {a.root}/login.py and {scratch_home}/notes.txt"
    api.decision(project, "Layout", "Flat", reasoning=where, files=["payroll-b", "/opt/tool.py"])
    api.remember(project, "Keep the okapi fixtures small", scope="agent", agent="me")
    api.remember(project, f"Run {a.root}/tools/lint before each commit")
    api.retrospective(project, api.Retrospective(summary="Done"))
    a.session().write("payroll-a.csv", "1\n")
    api.complete(a.project(), write=False)
    settle(a, b)

    held = team.dump()
    assert "Signed cookies" in held and "See login.py and ~/notes.txt" in held
    private = ("Zebulon", "4711", "walruses", "narwhals", "okapi", "payroll", "/opt/")
    assert [word for word in (*private, str(a.root.parent.parent)) if word in held] == []
    assert "payroll-a.csv" in api.story(a.project()).files
    assert_same_stories(a, b)
    assert [it.text for it in api.list_lessons(b.project())] == [
        "Run tools/lint before each commit"
    ]


def test_typed_words_and_an_issues_text_leave_by_no_way_and_are_named(team):
    a, b = team.machines(2)
    session = a.session()
    session.prompt("Build the form for Zebulon")
    session.write("form.py", "FORM = 1\n")
    options = [{"label": "In the browser"}, {"label": "On the server"}]
    question = "Where should the form be checked?"
    answer = {
        "answers": {question: "In the gateway, because Yolanda distrusts both"},
        "annotations": {question: {"notes": "The quokka contract demands it"}},
    }
    session.tool(
        "AskUserQuestion", {"questions": [{"question": question, "options": options}]}, answer
    )
    session.write("gateway.py", "CHECK = 1\n")
    session.stop()
    completed = a.run("complete").stdout
    id = api.find(a.project()).id
    shown = [completed, "\n".join(a.sync().remarks), a.run("publish", id, "--dry-run").stderr]
    shown.append(a.run("export", "--format", "capsule").stderr)
    assert all("Zebulon" in each and "Yolanda" in each for each in shown)
    b.sync()
    assert_same_stories(a, b)
    assert "Changes to form.py, gateway.py" in b.stories()[id]

    a.run("switch", id)
    with GitHub() as github:
        a.run("link", "acme/shop#7", env=github.env)
    assert "Large carts" in a.run("complete", id).stdout
    settle(a, b)
    assert_same_stories(a, b)
    sent = [path.read_text() for path in a.root.glob(".trajectory/*/*")]
    sent += [team.dump(), a.run("publish", id, "--dry-run").stdout]
    sent.append(a.run("export", "--format", "capsule").stdout)
    assert len(sent) == 5 and all("Totals are off" in each for each in sent)
    for word in ("Zebulon", "Yolanda", "quokka", "Large carts"):
        assert word not in "".join(sent)
    assert "Zebulon" in a.run("export", id, "--detail", "steps").stdout


def test_a_title_from_a_prompt_has_the_agents_words_in_its_place(team):
    a, b = team.machines(2)
    session = a.session()
    session.prompt("Add a signup form with validation for Zebulon")
    session.write("form.py", "FORM = 1\n")
    session.stop("Added a signup form that checks each field.")
    api.complete(a.project(), write=False)
    settle(a, b)
    assert "Zebulon" not in team.dump()
    assert "signup form" in b.titles()[0]
    assert_same_stories(a, b)


def test_a_setting_adds_the_detail_but_never_what_is_private(team):
    a, b = team.machines(2)
    id = api.new(a.project(), "Login").trajectory.id
    work(a)
    api.remember(a.project(), "Keep the okapi fixtures small", scope="agent", agent="me")
    a.write(".trajectory/config.toml", '[sync]\ndetail = "full"\nurl = "postgresql:///x"\n')
    a.sync()
    assert "Zebulon" not in team.dump()
    a.env["TRAJECTORY_SYNC_DETAIL"] = "full"
    settle(a, b)
    told = api.export(b.project(), id, "json", "full")
    assert "Zebulon" in told and "4711" in told
    assert team.sql("SELECT 1 FROM trajectory.record WHERE audience = 'private'") == []
    assert "okapi" not in team.dump() and str(a.root) not in team.dump()


@pytest.mark.parametrize("how", ["completed", "retitled", "merged"])
def test_an_automatic_trajectory_travels_only_once_it_is_chosen(team, how):
    a, b = team.machines(2)
    with freeze_time() as clock:
        id = work(a)
        clock.tick(timedelta(days=9))
        settle(a, b)
        assert api.find(a.project(), id).lapsed
        assert team.sql("SELECT 1 FROM trajectory.record") == []
        project = a.project()
        if how == "completed":
            api.complete(project, id, write=False)
        elif how == "retitled":
            api.edit(project, id, title="Login")
        else:
            api.merge(project, id, api.new(project, "Accounts").trajectory.id)
        settle(a, b)
        assert "Signed cookies" in api.export(b.project(), id, "markdown", "story")
        assert "title:prompt" not in team.dump()
        assert_same_stories(a, b)


def test_events_that_move_are_in_the_same_place_everywhere(team):
    a, b = team.machines(2)
    project = a.project()
    whole = api.new(project, "Whole").trajectory.id
    api.decision(project, "First", "yes")
    time.sleep(0.002)
    second = api.decision(project, "Second", "yes")
    settle(a, b)
    part = api.split(b.project(), second.id, whole, title="Part").id
    settle(b, a)
    assert [each.content for each in api.story(a.project(), part).events] == ["Second: yes"]

    api.forget(a.project(), whole)
    settle(a, b)
    assert b.titles() == ["Part"] and "Second: yes" in b.stories()[part]
    assert_same_stories(a, b)


def test_what_was_split_off_before_naming_stays_and_is_not_pointed_at(team):
    a, b = team.machines(2)
    id = work(a)
    time.sleep(0.002)
    later = api.decision(a.project(), "Where do sessions live?", "A secret vault", ref=id)
    api.split(a.project(), later.id, id)
    api.edit(a.project(), id, title="Login")
    settle(a, b)
    assert "secret vault" not in team.dump()
    assert_same_stories(a, b)


def test_an_event_that_moves_to_where_nothing_travels_is_seen_to_leave(team):
    a, b = team.machines(2)
    unnamed = work(a)
    named = api.new(a.project(), "Named").trajectory.id
    moved = api.decision(a.project(), "Marmalade", "Thick cut")
    settle(a, b)
    events.move(a.project().store, [moved.id], unnamed)
    settle(a, b)
    assert api.story(b.project(), named).events == [] and "Signed cookies" not in team.dump()
    assert b.json("search", "marmalade") == []
    api.edit(a.project(), unnamed, title="Login")
    settle(a, b)
    assert [hit["trajectoryId"] for hit in b.json("search", "marmalade")] == [unnamed]
    assert_same_stories(a, b)


def test_a_story_from_the_repository_gives_way_to_the_record(team):
    a, b = team.machines(2)
    id = api.new(a.project(), "Login").trajectory.id
    work(a)
    written = api.Retrospective(summary="It works")
    for path in api.complete(a.project(), id, retrospective=written).written:
        b.write(path.relative_to(a.root), path.read_text())
    assert api.find(b.project(), id).foreign
    settle(a, b)
    assert not api.find(b.project(), id).foreign
    assert b.project().store.value("SELECT count(*) FROM record WHERE rank = 0") == 0
    assert_same_stories(a, b)


def test_forget_reaches_the_server_and_every_machines_files(team):
    a, b, c = team.machines(3)
    id = api.new(a.project(), "Project Xylophone").trajectory.id
    api.decision(a.project(), "Xylophone vendor", "Acme")
    settle(a, b, c)
    written = api.complete(b.project(), id).written
    assert files_holding(b, "Xylophone")
    api.decision(c.project(), "Xylophone price", "High", ref=id)

    assert "sync server" in " ".join(api.forget(a.project(), id).elsewhere)
    late = team.behind_proxy(c)
    late.hold = b"Xylophone price"
    pushing = subprocess.Popen(
        [Path(sys.executable).with_name("trajectory"), "sync"], cwd=c.root, env=c.environment()
    )
    assert late.holding.wait(60)
    a.sync()
    late.release.set()
    assert pushing.wait(60) == 0
    assert "Xylophone" not in team.dump()

    assert written and all(path.exists() for path in written)
    assert "erased here too" in b.run("sync").stdout
    c.run("sync")
    assert files_holding(b, "Xylophone") == files_holding(c, "Xylophone") == []
    assert not any(path.exists() for path in written)


@pytest.mark.parametrize("how", ["pull", "import", "sync"])
def test_forgetting_a_copy_leaves_its_author_the_original(team, how):
    a, b = team.machines(2)
    id = api.new(a.project(), "Project Xylophone").trajectory.id
    note = api.note(a.project(), "Not shared")
    written = api.complete(a.project()).written
    if how == "sync":
        settle(a, b)
    else:
        for path in written:
            b.write(path.relative_to(a.root), path.read_text())
    if how == "import":
        b.run("import", ".trajectory")
    assert "this machine's copy" in b.run("forget", id, "--yes").stdout
    settle(b, a)
    assert (a.titles(), b.titles()) == (["Project Xylophone"], [])
    assert note.id in [event.id for event in api.story(a.project(), id, "full").events]


def test_a_forgotten_event_leaves_another_machines_story_files(team):
    a, b = team.machines(2)
    id = api.new(a.project(), "Login").trajectory.id
    slip = api.decision(a.project(), "Xylophone vendor", "Acme")
    settle(a, b)
    written = api.complete(b.project(), id).written
    assert any("Xylophone" in path.read_text() for path in written)
    api.forget(a.project(), slip.id)
    settle(a, b)
    assert all("Xylophone" not in path.read_text() for path in written)


def test_a_message_crosses_machines_once(team):
    a, b = team.machines(2)
    settle(a, b)
    listening = b.session()
    assert "next sync" in api.send(a.project(), "Back", "The schema is ready").remark
    api.send(a.project(), "*", "Main is red")
    settle(a, b)
    assert "Main is red" in listening.prompt("Go on")
    named = {"TRAJECTORY_AGENT": "Back"}
    assert "schema is ready" in b.session(env=named).context
    settle(b, a)
    assert "schema is ready" not in a.session(env=named).context


def test_concurrent_changes_to_a_lesson_become_a_conflict(team):
    a, b = team.machines(2)
    id = api.remember(a.project(), "Run the tests with make check").id
    settle(a, b)
    api.edit_lesson(a.project(), id, "Run the tests with make quick")
    api.edit_lesson(b.project(), id, "Run the tests with tox")
    settle(a, b)
    for machine in (a, b):
        (item,) = api.review_queue(machine.project())
        assert item.lesson.id == id and len(item.lesson.versions) == 2
    api.edit_lesson(b.project(), id, "Run the tests with tox, or make quick")
    settle(b, a)
    assert api.review_queue(a.project()) == []
    assert api.lesson(a.project(), id).lesson.text.endswith("tox, or make quick")


def test_clones_find_each_other_and_strangers_do_not(team, tmp_path):
    team.origin.commit("Second", {"more.py": ""})
    a, fork, shallow = *team.machines(2), team.machine("ci", "--depth=1")
    a.git("remote", "set-url", "origin", "https://bot:tok3n@example.invalid/Acme/Shop.git")
    fork.git("remote", "set-url", "origin", "git@example.invalid:me/shop.git")
    api.new(a.project(), "Login")
    assert a.sync().project == "shop" and "tok3n" not in team.dump()

    with pytest.raises(BadInput, match="--project NAME"):
        shallow.sync()
    shallow.git("remote", "set-url", "origin", "ssh://git@example.invalid:22/acme/shop")
    assert shallow.sync().project == "shop"
    with pytest.raises(BadInput, match="related to shop"):
        fork.sync()
    fork.run("sync", "--project", "Shop")
    assert fork.sync().project == "shop"
    assert shallow.titles() == fork.titles() == ["Login"]

    env = a.env | {"TRAJECTORY_HOME": str(tmp_path / "strangers")}
    namesake = Machine(Repo.create(tmp_path / "elsewhere" / "shop").root, env)
    assert namesake.sync().project.startswith("shop-") and namesake.titles() == []


@pytest.mark.parametrize("remotes", ["git@example.invalid:{}/{}.git", "/srv/{}/{}.git"])
def test_a_second_project_from_a_template_joins_no_team(team, remotes):
    acme = team.machine("acme")
    acme.git("remote", "set-url", "origin", remotes.format("acme", "acme"))
    api.new(acme.project(), "Login")
    acme.sync()
    shutil.rmtree(acme.root)
    globex = team.machine("globex")
    globex.env = acme.env
    globex.git("remote", "set-url", "origin", remotes.format("globex", "globex"))
    api.new(globex.project(), "Xylophone")
    with pytest.raises(BadInput, match="--project NAME"):
        globex.sync()
    assert globex.titles() == ["Xylophone"] and "Xylophone" not in team.dump()


def test_the_worker_syncs_a_joined_project_after_activity_only(team):
    a, b = team.machines(2)
    home, proxy = Path(a.env["TRAJECTORY_HOME"]), team.behind_proxy(a)
    home.mkdir()
    url = json.dumps(a.env.pop("TRAJECTORY_SYNC_URL"))
    (home / "config.toml").write_text(f"[sync]\nurl = {url}\nbackground = true\n")
    a.env["TRAJECTORY_WORKER"] = "on"

    def eventually(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.1)

    try:
        a.run("worker", "start")
        a.run("new", "Before joining")
        time.sleep(0.5)
        assert proxy.connections == 0
        a.run("sync")
        proxy.hold = b"Afterwards"
        a.run("new", "Afterwards")
        assert proxy.holding.wait(60)
        assert "Afterwards" in a.session(process=True).context
        proxy.release.set()
        eventually(lambda: b.sync() and "Afterwards" in b.titles())
        time.sleep(3)
        rested = proxy.connections
        time.sleep(2.5)
        assert proxy.connections == rested

        proxy.close()
        eventually(lambda: "cannot be reached" in a.run("status").stdout)
    finally:
        stop_workers(home)


@pytest.mark.parametrize(
    "url", ["postgresql://u:pw@db/x", "postgresql://db/x?password=pw", "host=db password=pw"]
)
def test_a_password_reaches_neither_the_spool_nor_the_worker(url):
    assert environment.for_hook({"TRAJECTORY_SYNC_URL": url}) == {}


def test_without_a_url_or_the_driver_it_says_what_to_do(repo):
    script = (
        "import sys; sys.modules['psycopg'] = None; from trajectories.client import main; "
        "sys.exit(main())"
    )

    def run(*words):
        command = [sys.executable, "-c", script, *words]
        return subprocess.run(command, cwd=repo.root, capture_output=True, text=True)

    assert run("sync").stderr.count("\n") == 1 and "`[sync]` extra" in run("sync").stderr
    run("new", "--later", "Alone")
    assert "Claimed" in run("next").stdout
    pytest.importorskip("psycopg")
    assert "TRAJECTORY_SYNC_URL" in repo.run("sync", check=False).stderr
