"""Garbled files, lost permissions and wrong clocks: what the user sees, and what `doctor` fixes."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress
from datetime import timedelta

import pytest
from freezegun import freeze_time

from tests.support.package_copy import session_start, tool_call, turn_end
from tests.support.repos import COMMAND, Repo
from trajectories import api, spool
from trajectories.errors import StoreError
from trajectories.files import write_atomically
from trajectories.maintenance.doctor import examine
from trajectories.maintenance.installing import install
from trajectories.project import DATABASE, close_stores
from trajectories.store import salvage


@pytest.fixture
def folder(repo):
    """Of a wired project with a task and a decision."""
    install(repo.root, os.environ)
    api.new(repo.project(), "Export")
    api.decision(repo.project(), "Format", "Parquet")
    api.search(repo.project(), "parquet")
    found = repo.project().folder
    close_stores()
    return found


def findings(repo):
    return "\n".join(f"{each.ok} {each.text} {each.fix}" for each in examine(repo.root, os.environ))


def unprivileged(repo, *words, payload=None):
    """Root passes every check of permissions, unless it gives that right up."""
    plain = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    if plain and not (shutil.which("setpriv") and not subprocess.run([*plain, "true"]).returncode):
        pytest.skip("root cannot give up its rights here")
    stdin = json.dumps(payload)
    return subprocess.run(
        [*plain, COMMAND, *words], cwd=repo.root, input=stdin, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        (".", 0),
        (".", 0o500),
        ("..", 0),
        (DATABASE, 0),
        (DATABASE, 0o400),
        ("../../spool", 0o500),
    ],
)
def test_lost_permissions_are_reported_and_restored(repo, folder, name, mode):
    (folder / "../../spool").mkdir(exist_ok=True)
    (folder / name).resolve().chmod(mode)
    stops = []
    for _ in range(2):
        stops.append(unprivileged(repo, "hook:stop", payload=turn_end()))
        for path in spool.waiting(os.environ["TRAJECTORY_HOME"]):
            os.utime(path, (0, 0))
    assert {(done.returncode, done.stderr) for done in stops} == {(0, "")}
    assert sum("trajectory doctor" in done.stdout for done in stops) == 1
    done = unprivileged(repo, "doctor")
    assert done.returncode == 0, done.stdout + done.stderr
    project = repo.project()
    assert project.folder == folder and api.find(project).title == "Export"
    assert "spool" in name or project.store.value("SELECT 1 FROM event WHERE type = 'reply'")


@pytest.mark.parametrize("content", [b"", b"\xff\0garbled", b"{}", None])
def test_a_project_keeps_its_record_when_its_file_is_garbled(repo, folder, tmp_path, content):
    card = folder / "project.json"
    card.unlink() if content is None else card.write_bytes(content)
    assert Repo.create(tmp_path / "other" / repo.root.name).json("list") == []
    assert repo.json("list")[0]["title"] == "Export"


def test_a_record_that_no_project_claims_is_named(repo, folder):
    for card in folder.glob("*.json"):
        card.write_text("")
    assert f"{folder} has lost" in repo.run("doctor").stdout


def test_a_garbled_spool_costs_only_the_garbled_entries(repo, folder):
    rng, home = random.Random(1), os.environ["TRAJECTORY_HOME"]
    repo.run("hook:post-tool-use", stdin=json.dumps(tool_call("kept.py")))
    (path,) = spool.waiting(home)
    with open(path, "rb") as file:
        entry = file.read()
    for number in range(200):
        at = rng.randrange(len(entry))
        bad = rng.choice([entry[:at], entry[:at] + rng.randbytes(9) + entry[at + 9 :]])
        with open(f"{home}/spool/{number}.hook", "wb") as file:
            file.write(bad.replace(b"toolu_", b"other_"))
    assert "False" not in findings(repo) and not spool.waiting(home)
    assert "kept.py" in api.export(repo.project(), format="timeline")


def test_after_a_lost_journal_the_transcript_and_search_catch_up(repo, folder):
    session = repo.session()
    close_stores()
    before = (folder / DATABASE).read_bytes()
    session.prompt("Rename the quokka module")
    for number in range(9):
        api.note(repo.project(), f"Lost {number}")
    assert api.search(repo.project(), "quokka")
    journal = (folder / f"{DATABASE}-wal").read_bytes()
    close_stores()
    (folder / DATABASE).write_bytes(before)
    (folder / f"{DATABASE}-wal").write_bytes(journal[:100] + b"\xff" * 100 + journal[200:])
    for text in ["A wombat", *["More"] * 20]:
        api.note(repo.project(), text)
    assert repo.json("search", "quokka") and repo.json("search", "wombat")
    assert "False" not in findings(repo)


def test_a_hook_that_cannot_finish_says_so(repo, folder):
    with closing(sqlite3.connect(folder / DATABASE)) as upgrading:
        with upgrading:
            upgrading.execute("DELETE FROM local WHERE key = 'projections'")
        upgrading.execute("BEGIN IMMEDIATE")
        assert "ran out of time" in repo.run("hook:stop", stdin=json.dumps(turn_end())).stdout
    assert repo.project().store.value("SELECT count(*) FROM event WHERE type = 'reply'") == 1


def test_a_garbled_log_is_reported_and_hooks_wait_for_the_repair(repo, folder):
    with (folder / DATABASE).open("r+b") as file:
        file.write(b"\xff" * 4096)
    start = json.dumps(session_start())
    assert "trajectory doctor" in repo.run("hook:session-start", stdin=start).stdout
    assert repo.run("hook:stop", stdin=json.dumps(turn_end())).stdout == ""
    assert "was damaged" in findings(repo)
    assert repo.project().store.value("SELECT count(*) FROM event WHERE type = 'reply'") == 1


@pytest.mark.parametrize("name", [DATABASE, "recall/index.sqlite"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_ROUNDS", "3"))))
def test_random_damage_is_fixed_by_one_doctor(repo, name, seed):
    session, rng = repo.session(), random.Random(seed)
    session.prompt("Make add() add its arguments")
    for number in range(30):
        session.bash(f"pytest -k case{number}", "1 failed\n" * 20, 1)
    api.search(repo.project(), "arguments")
    folder = repo.project().folder
    with closing(sqlite3.connect(folder / name)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    close_stores()
    data = bytearray((folder / name).read_bytes())
    used = [at for at, byte in enumerate(data) if byte]
    for at in rng.sample(used, rng.choice([1, 5, 30])):
        data[at] = rng.randrange(256)
    write_atomically(folder / name, bytes(data))
    for journal in folder.glob(f"{name}-*"):
        journal.unlink()
    findings(repo)
    assert findings(repo).count("False") == 1, "only that no agent is wired"
    session.prompt("Now rename the quokka module")
    assert api.search(repo.project(), "quokka") and api.export(repo.project(), detail="full")


def test_nothing_is_written_to_a_log_that_is_being_replaced(repo, folder, monkeypatch):
    with closing(sqlite3.connect(folder / DATABASE)) as db, db:
        db.execute("UPDATE record SET excerpt = '{' WHERE seq = 1")
    said, fill = [], salvage._fill

    def write():
        with suppress(StoreError):
            said.append(api.note(repo.project(), "Meanwhile").id)
        close_stores()

    writer = threading.Thread(target=write)
    monkeypatch.setattr(
        salvage, "_fill", lambda *args: (fill(*args), writer.start(), writer.join(1))
    )
    assert "was damaged" in findings(repo)
    writer.join()
    assert repo.project().store.column("SELECT id FROM event WHERE type = 'note'") == said


def test_garbled_global_lessons_are_salvaged(repo, folder):
    repo.run("remember", "Always pin the clock in tests", "--scope", "global")
    with (folder / "../../global" / DATABASE).open("r+b") as file:
        file.write(b"\xff" * 4096)
    assert "was damaged" in findings(repo)
    assert "False" not in findings(repo)
    assert "pin the clock" in repo.run("lessons").stdout


@pytest.mark.parametrize("days", [-400, 400])
def test_a_period_with_a_wrong_clock_loses_nothing(repo, folder, days):
    with freeze_time(tick=True) as clock:
        session = repo.session()
        for name, jump in (("a.py", days), ("b.py", -days), ("c.py", 0)):
            session.prompt(f"Write the module {name}")
            session.write(name, "pass")
            session.stop(f"Wrote {name}.")
            clock.tick(timedelta(days=jump, seconds=5))
        assert sorted(api.story(repo.project()).files) == ["a.py", "b.py", "c.py"]
        assert "Parquet" in repo.session().context
    assert ("clock" in findings(repo)) == (days > 0)
