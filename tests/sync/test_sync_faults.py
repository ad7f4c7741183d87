"""Sync when connections break, clocks are wrong, servers forget and records are bad."""

import json
import random
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import psycopg
import pytest
from freezegun import freeze_time

from tests.support.npm_tools import ROOT
from tests.support.repos import marker
from tests.support.sync_machines import assert_same_stories, settle
from trajectories import api
from trajectories.errors import BadInput, BadSettings, NotFound, RemoteError
from trajectories.maintenance.forget import covered
from trajectories.project import close_stores
from trajectories.store.record import encode, new_record

PUSH = "SELECT * FROM trajectory.push('laptops', %s::jsonb, '{}', '', '', 0)"


def stamped(kind, key, body, /, *, ts=1000, clock=1, trajectory="", **fields):
    record = new_record(kind, key, ts, body, audience="story", trajectory=trajectory)
    record.origin, record.clock = "elsewhere", clock
    for name, value in fields.items():
        setattr(record, name, value)
    return record


def task(title):
    facts = {"started_at": 1000, "named": True, "title:given": title, "extra:project": "shop"}
    return stamped("trajectory", f"traj_{title.lower()}", facts, trajectory=f"traj_{title.lower()}")


class Worker:
    """Does something at random on a machine, and keeps count of what must survive."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.decided, self.forgotten, self.lessons = set(), set(), set()

    def act(self, machine, word):
        project, pick = machine.project(), self.random.choice
        named = sorted(it.id for it in api.list_trajectories(project, limit=-1) if it.named)
        if len(named) < 2:
            api.new(project, f"Task {word}")
            return
        one, other = self.random.sample(named, 2)
        told = [each for each in api.story(project, one).events if each.type == "decision"]
        match pick(
            ["decide"] * 4
            + ["session"] * 2
            + ["new", "end", "edit", "merge", "split", "forget", "learn"]
        ):
            case "decide":
                api.decision(project, f"Matter {self.random.randrange(5)}", word, ref=one)
                self.decided.add(word)
            case "session":
                session = machine.session()
                session.prompt(f"Please write the module that is called {word}")
                session.write(f"{word}.py", "x = 1\n")
                session.stop(marker("decision", question=f"About {word}", chosen=word))
                api.edit(session.project(), title=f"Module {word}")
                session.end()
                self.decided.add(word)
            case "new":
                api.plan(project, f"Task {word}", after=[one])
            case "end":
                written = api.Retrospective(summary=word)
                api.complete(project, one, retrospective=pick([written, None]), write=False)
            case "edit":
                api.edit(project, one, title=f"Retitled {word}", tags=[word])
            case "merge":
                api.merge(project, other, one)
            case "split" if told:
                with suppress(BadInput):
                    api.split(project, told[-1].id, one, title=f"Part {word}")
            # Forgetting another machine's work erases only this copy.
            case "forget" if own := [e for e in told if not covered(project, e.id).local]:
                gone = pick(own)
                api.forget(project, gone.id)
                self.forgotten.add(gone.raw["chosen"])
            case "learn":
                self.lessons.add(api.remember(project, f"Always build {word} first").id)


@pytest.mark.parametrize("seed", range(4))
def test_three_machines_converge_whatever_the_order_the_cuts_and_the_clocks(
    team, seed, monkeypatch
):
    monkeypatch.setattr("trajectories.sync.exchange._BATCH", 5)
    machines, worker = team.machines(3), Worker(seed)
    proxies = [team.behind_proxy(each) for each in machines]
    errors = [timedelta(0), timedelta(days=-400), timedelta(hours=7)]
    chance, cuts = worker.random, 0
    for step in range(90):
        which = chance.randrange(3)
        if chance.random() < 0.65:
            # Some steps share a millisecond, as those of two machines can.
            with freeze_time(datetime(2030, 1, 1) + errors[which] + timedelta(seconds=step // 3)):
                worker.act(machines[which], f"w{step}x")
            continue
        proxies[which].cut_after = chance.choice([None, chance.randrange(600, 9000)])
        proxies[which].lose_answer_to = chance.choice([None, None, None, b"trajectory.push("])
        try:
            machines[which].sync()
        except RemoteError:
            cuts += 1
    for proxy in proxies:
        proxy.cut_after = proxy.lose_answer_to = None
    settle(*machines)

    assert cuts > 2
    assert_same_stories(*machines)
    stories = map(json.loads, machines[0].stories().values())
    events = [event for story in stories for part in story["chapters"] for event in part["events"]]
    assert sorted(e["raw"]["chosen"] for e in events) == sorted(worker.decided - worker.forgotten)
    for machine in machines:
        assert {it.id for it in api.list_lessons(machine.project())} == worker.lessons
        assert (machine.sync().sent, machine.sync().received) == (0, 0)


def test_a_push_that_begins_first_and_commits_last_is_not_missed(team):
    a, b, reader = team.machines(3)
    settle(a, b)
    slow = team.behind_proxy(a)
    api.new(a.project(), "Slow")
    api.new(b.project(), "Quick")
    slow.hold = b"Slow"
    with ThreadPoolExecutor() as pool:
        pushing = pool.submit(a.sync)
        assert slow.holding.wait(60)
        settle(b, reader)
        assert reader.titles() == ["Quick"]
        slow.release.set()
        pushing.result()
    settle(reader, a)
    assert reader.titles() == a.titles() == ["Quick", "Slow"]


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_a_reader_never_passes_a_transaction_that_is_still_open(team, ending):
    a, reader = team.machines(2)
    settle(a, reader)
    api.new(a.project(), "Later")
    with ThreadPoolExecutor() as pool, team.postgres.connect(team.database) as open_:
        open_.execute("BEGIN")
        open_.execute(PUSH, [encode([task("Earlier")])])
        pushing = pool.submit(a.sync)
        while not (pushing.done() or team.sql("SELECT 1 FROM pg_locks WHERE NOT granted")):
            time.sleep(0.01)
        reader.sync()
        open_.execute(ending)
        pushing.result()
    settle(reader, a)
    assert reader.titles() == a.titles() == ["Earlier", "Later"][ending == "ROLLBACK" :]


def test_two_trajectories_merged_into_each_other_become_one(team):
    a, b = team.machines(2)
    one, other = (api.new(a.project(), title).trajectory.id for title in ("One", "Other"))
    settle(a, b)
    api.merge(a.project(), one, other)
    api.merge(b.project(), other, one)
    settle(a, b)
    assert len(a.titles()) == 1
    assert_same_stories(a, b)


def test_two_machines_that_import_one_history_agree(team):
    a, b = team.machines(2)
    api.new(a.project(), "Login")
    api.decision(a.project(), "Store", "Cookies")
    exported = a.write("story.json", api.export(a.project(), None, "json", "story"))
    c = team.machine("third")
    api.new(c.project(), "Its clock is ahead")
    for machine in (b, c):
        machine.run("import", exported)
    settle(c, b, a)
    assert_same_stories(a, b, c)


def test_a_restored_or_copied_data_folder_loses_nothing(team, tmp_path):
    a, b = team.machines(2)
    home = Path(a.env["TRAJECTORY_HOME"])
    api.new(a.project(), "Before the copy")
    a.sync()
    close_stores()
    copy = type(a)(a.root, a.env | {"TRAJECTORY_HOME": str(tmp_path / "copy")})
    shutil.copytree(home, tmp_path / "copy")
    api.new(a.project(), "In the original")
    a.sync()
    api.new(copy.project(), "In the copy")
    assert copy.project().store.origin == a.project().store.origin
    settle(copy, a, b)
    assert b.titles() == ["Before the copy", "In the copy", "In the original"]
    assert_same_stories(a, b, copy)


@pytest.mark.parametrize("loss", ["dropped", "restored"])
def test_a_server_that_lost_records_gets_them_back(team, loss):
    a, b, c = team.machines(3)
    slip = api.new(a.project(), "Forgotten since").trajectory.id
    settle(a, b)
    backup = team.postgres.new_database(template=team.database)
    api.new(a.project(), "After the backup")
    api.forget(a.project(), slip)
    settle(a, b)
    if loss == "dropped":
        team.sql("DROP SCHEMA trajectory CASCADE")
    else:
        team.postgres.sql("postgres", f"DROP DATABASE {team.database} WITH (FORCE)")
        team.postgres.sql("postgres", f"ALTER DATABASE {backup} RENAME TO {team.database}")
    for number in range(9):
        api.new(c.project(), f"Past the old position {number}")
    c.sync()
    assert b.sync().remarks
    settle(b, c, a)
    assert len(c.titles()) == 10 and "After the backup" in c.titles()
    assert "Forgotten since" not in team.dump()
    assert_same_stories(a, b, c)


def test_a_reset_in_the_middle_of_a_sync_is_noticed(team):
    a, b = team.machines(2)
    api.new(a.project(), "Early")
    a.sync()
    slow = team.behind_proxy(a)
    api.new(a.project(), "Late")
    slow.hold = b"Late"
    with ThreadPoolExecutor() as pool:
        pushing = pool.submit(a.sync)
        assert slow.holding.wait(60)
        team.sql("DROP SCHEMA trajectory CASCADE")
        b.sync("laptops")
        slow.release.set()
        assert "reset" in str(pushing.exception())
    settle(a, b)
    assert b.titles() == ["Early", "Late"]


def test_a_silent_server_is_given_up_on(team, monkeypatch):
    (a,) = team.machines(1)
    a.sync()
    api.new(a.project(), "Unheard")
    team.behind_proxy(a).hold = b"trajectory.project"
    monkeypatch.setattr("trajectories.sync.connection._STATEMENT_SECONDS", 0.2)
    with pytest.raises(RemoteError, match="lost"):
        a.sync()


def test_bad_records_are_left_out_and_the_rest_arrives(team):
    a, b = team.machines(2)
    id = api.new(a.project(), "Sound").trajectory.id
    a.sync()

    def event(key, body, /, **fields):
        return stamped("event", key, {"content": "x"} | body, trajectory=id, **fields)

    note = {"type": "note"}
    bad = [
        event("evt_1", note, body="{"),
        event("evt_2", note | {"files": "one"}),
        event("evt_3", note | {"unknown": 1}),
        event("evt_4", {"type": "commit", "raw": {"sha": "abc", "replaces": 1}}),
        event("evt_5", {"type": "decision", "raw": {"question": "q", "alternatives": [{}]}}),
        event("evt_6", note, parents='evt_"'),
        event("evt_7", note, ts=2**62),
        event("evt_8", note, clock=2**63 - 1),
        event("evt_9", note, audience="private"),
        event("evt_a", note, body='{"raw":' + "[" * 100_000),
        event(id, note),
        stamped("trajectory", id, {"status": "exploded"}),
        stamped("trajectory", id, {"extra:agents": 3}),
        stamped("trajectory", "traj_../../x", {"started_at": 1}),
        stamped("binding", "binding:s", {"trajectory": id}),
        stamped("tombstone", "tombstone:1", {"ids": 1}),
        stamped("message", "message:1", {"type": "letter", "to": 7}),
        stamped("lesson", "les_1", {"type": "riddle"}),
    ]
    loud = event("evt_b", {"type": "decision", "content": "\x1b[2JPlain"}, clock=2**31)
    team.sql(PUSH, encode([*bad[:-1], task("Between"), bad[-1], loud]))
    assert b.sync().refused == len(bad)
    api.forget(b.project(), api.decision(b.project(), "Gone", "soon", ref=id).id)
    api.decision(b.project(), "Still", "works", ref=id)
    settle(b, a)
    assert a.titles() == ["Between", "Sound"]
    assert [each.content for each in api.story(a.project(), id).events] == ["Plain", "Still: works"]
    assert_same_stories(a, b)


def test_an_idle_sync_costs_the_same_whatever_is_stored(team):
    (a,) = team.machines(1)
    proxy = team.behind_proxy(a)

    def cost():
        settle(a)
        project, steps = a.project(), []
        project.store._db.set_progress_handler(lambda: steps.append(1), 1)
        carried = proxy.carried
        api.sync(project)
        project.store._db.set_progress_handler(None, 1)
        return len(steps), proxy.carried - carried

    api.new(a.project(), "Busy")
    small, project = cost(), a.project()
    for number in range(300):
        api.decision(project, f"Matter {number}", "yes")
    assert cost() == pytest.approx(small, abs=10)


def test_machines_at_once_never_claim_the_same_task(team):
    machines = team.machines(3)
    ids = [api.plan(machines[0].project(), f"Task {number}").trajectory.id for number in range(9)]
    machines[0].sync()

    def drain(machine):
        claimed = []
        with suppress(NotFound):
            while True:
                claimed.append(api.claim_next(machine.project()).trajectory.id)
        return claimed

    with ThreadPoolExecutor(6) as pool:
        claimed = [id for each in pool.map(drain, machines * 2) for id in each]
    assert sorted(claimed) == sorted(ids)


def test_a_claim_that_is_overtaken_takes_the_next_task(team):
    a, b = team.machines(2)
    for title in ("First", "Second"):
        api.plan(a.project(), title)
    settle(a, b)
    slow = team.behind_proxy(a)
    slow.hold = b"extra:planned"
    with ThreadPoolExecutor() as pool:
        claiming = pool.submit(lambda: api.claim_next(a.project()))
        assert slow.holding.wait(60)
        assert api.claim_next(b.project()).trajectory.title == "First"
        slow.release.set()
        assert claiming.result().trajectory.title == "Second"


def test_a_claim_whose_answer_is_lost_is_found_again(team):
    a, b = team.machines(2)
    for title in ("First", "Second"):
        api.plan(a.project(), title)
    a.sync()
    proxy = team.behind_proxy(a)
    proxy.lose_answer_to = b"extra:planned"
    with pytest.raises(RemoteError):
        api.claim_next(a.project())
    proxy.lose_answer_to = None
    assert api.claim_next(b.project()).trajectory.title == "Second"
    assert api.claim_next(a.project()).trajectory.title == "First"


def test_a_claim_is_refused_without_the_projects_own_server(team):
    a, b = team.machines(2)
    api.plan(b.project(), "Never shared")
    assert api.claim_next(b.project()).trajectory.title == "Never shared"
    api.plan(a.project(), "Shared")
    a.sync()
    assert "Never shared" not in team.dump()

    for url in ("", team.postgres.url("postgres")):
        with pytest.raises(BadSettings):
            api.claim_next(a.project({"TRAJECTORY_SYNC_URL": url}))
    team.behind_proxy(a).close()
    refused = a.run("next", check=False)
    assert refused.returncode and "cannot be reached" in refused.stderr
    assert api.status(a.project()).planned
    a.run("sync", "--off")
    assert "Claimed" in a.run("next").stdout


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://owner:s3cret@127.0.0.1:{port}/postgres", "refused the user or the password"),
        ("postgresql://owner:s3cret%zz@127.0.0.1:{port}/postgres", "cannot be read"),
        ("postgresql://owner:s3cret@127.0.0.1:{port}/postgres?sslmode=require", "TLS"),
        ("postgresql://owner:s3cret@127.0.0.1:{port}/postgres?sslmode=s3cret", "not valid"),
        ("s3cret", "cannot be read"),
    ],
)
def test_no_error_repeats_the_url(postgres, repo, url, cause):
    env = {"TRAJECTORY_SYNC_URL": url.format(port=postgres.port)}
    with pytest.raises((RemoteError, BadSettings), match=cause) as raised:
        api.sync(repo.project(env))
    assert "s3cret" not in str(raised.value) and raised.value.__suppress_context__


def test_the_set_up_in_the_manual_gives_a_team_and_a_reader(team):
    blocks = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "teams.md").read_text(), re.DOTALL)
    database = "postgres"
    # A managed service's administrator is no superuser.
    team.postgres.sql(database, "CREATE ROLE administrator LOGIN CREATEDB CREATEROLE PASSWORD 'a'")
    for statement in re.findall(r"^\\c \w+|^[A-Z].*?;", "".join(blocks), re.DOTALL | re.MULTILINE):
        if statement.startswith("\\c"):
            database = statement.split()[1]
        else:
            with psycopg.connect(team.postgres.url(database, "administrator", "a")) as db:
                db.autocommit = True
                db.execute(statement)
    a, b, reader = machines = team.machines(3)
    for machine, user in zip(machines, ("laptop", "build_server", "dashboard"), strict=True):
        machine.env["TRAJECTORY_SYNC_URL"] = team.postgres.url(database, user, "change-me")

    with pytest.raises(RemoteError, match="rights"):
        reader.sync()
    slip = api.new(a.project(), "A slip").trajectory.id
    api.plan(b.project(), "Planned")
    api.new(reader.project(), "The reader's own")
    settle(a, b, reader)
    assert reader.titles() == ["A slip", "Planned", "The reader's own"]
    assert "read-only member" in reader.run("sync").stdout
    with pytest.raises(RemoteError, match="read-only"):
        api.claim_next(reader.project())
    api.forget(a.project(), slip)
    settle(a, b, reader)
    assert b.titles() == ["Planned"] and "A slip" not in reader.titles()
