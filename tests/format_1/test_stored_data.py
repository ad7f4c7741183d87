"""A data folder and story files from the first release open whole."""

import json
import shutil
from datetime import datetime, timedelta

import pytest
from freezegun import freeze_time

from tests.support.format_1 import FOLDER, events, records, replay_payloads
from tests.support.leaks import WORD, files_with_word
from tests.support.repos import Client

EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
COMPLETED, TEAMMATES = "traj_9fcc5d469552", "traj_1bef796a62d7"
RUNNING, PLANNED = "traj_7fcd8dc8b880", "traj_4d4a8382f2c7"
RUNNING_SESSION = "33333333-0000-4000-8000-000000000000"
LAST_WRITTEN = datetime.fromisoformat("2026-03-10T09:00:18+00:00")
#: Worked out from other events, so a later version may find them differently.
DERIVED_TYPES = ("fix", "revert")


def only(fields, *names):
    return {name: fields[name] for name in names}


def assert_completed_story(repo):
    story = repo.json("show", "ENG-7")
    assert (story["id"], story["task"]["title"]) == (COMPLETED, "Fix the totals")
    assert "Find the lost cent" in [chapter["title"] for chapter in story["chapters"]]
    assert only(story["retrospective"], "summary", "learnings", "confidence") == {
        "summary": "Totals add whole cents",
        "learnings": ["The payment service rejects fractions of a cent"],
        "confidence": 0.9,
    }
    assert story["commits"] == [repo.git("rev-parse", "main")]
    assert story["filesChanged"] == ["prices.py"]
    raw = {event["content"]: event["raw"] for each in story["chapters"] for event in each["events"]}
    prices = raw["How to store prices: Integer cents"]
    assert prices["alternatives"] == [{"option": "Floats", "reason": "they round badly"}]
    assert prices["reasoning"] == "Floats lose precision when rounding"
    return story


def test_no_record_is_lost_or_changed(repo, root):
    data = root / "data"
    before, global_before = records(data), records(data, "global")
    assert {record["kind"] for record in before.values()} == {
        *("trajectory", "event", "binding", "place", "tombstone"),
        *("lesson", "connection", "given", "message"),
    }
    repo.run("list")
    repo.run("lessons", "--global")
    after = records(data)
    assert {id: after.get(id) for id in before} == before
    assert global_before and global_before.items() <= records(data, "global").items()
    assert len(list(data.glob("projects/*/log.sqlite"))) == 1


def test_the_same_trajectories_are_listed(repo):
    listed = {row["id"]: row for row in repo.json("list", "--all")}
    assert listed.keys() == EXPECTED["list"].keys()
    for id, released in EXPECTED["list"].items():
        names = ["startedAt", "named", "foreign", "planned", "tags", "issues"]
        if released["named"]:
            names += ["title", "status"]
        assert only(listed[id], *names) == only(released, *names)


def test_the_same_events_are_shown(repo):
    for trajectory, released in EXPECTED["events"].items():
        kept = {id: event for id, event in released.items() if event["type"] not in DERIVED_TYPES}
        shown = events(repo, trajectory)
        assert {id: shown.get(id) for id in kept} == kept
    tokens = assert_completed_story(repo)["_story"]["tokens"]
    assert tokens == {"scripted": {"input": 1100, "output": 220}}


def test_a_replaced_decision_stays_replaced(repo):
    decisions = {row["event"]["content"]: row for row in repo.json("lessons", "--decisions")}
    later = decisions["Old orders: Leave them alone"]["event"]["id"]
    assert decisions["Old orders: Recalculate them"]["replacedBy"] == later


def test_the_same_lessons_are_active(repo):
    listed = {row["id"]: row for row in repo.json("lessons", "--status", "all")}
    active = {id: row for id, row in EXPECTED["lessons"].items() if row["status"] == "active"}
    assert {row["scope"] for row in active.values()} == {"agent", "project", "global"}
    assert {id: only(listed[id], *row) for id, row in active.items()} == active
    assert "Run pytest before changing prices.py" in [row["text"] for row in listed.values()]
    supported = repo.run("lessons", "les_1ef559a8cee0").stdout
    assert "Prices are always integer cents" in supported


def test_a_global_lesson_reaches_a_new_project(repo, tmp_path):
    other = repo.create(tmp_path / "blog")
    texts = [row["text"] for row in other.json("lessons")]
    assert texts == ["Prefer small commits with a reason in the body"]


def test_the_waiting_spool_entry_is_recorded(repo, root):
    (entry,) = (root / "data" / "spool").iterdir()
    assert not any("Read cart.py" in record["body"] for record in records(root / "data").values())
    calls = [event for event in events(repo, RUNNING).values() if event["type"] == "tool_call"]
    assert sum("cart.py" in call["content"] for call in calls) == 1
    assert not entry.exists()


def test_importing_the_transcripts_repeats_nothing_and_brings_back_nothing_forgotten(repo, root):
    assert files_with_word(root / "home")
    # Under new names, so that they are read from the start.
    copies = shutil.copytree(root / "home" / ".claude" / "projects" / "p", root / "copies")
    for where in ([], [copies]):
        assert repo.json("import", "--claude-code", *where)["files"] == 3
    assert repo.json("search", WORD) == []
    assert files_with_word(root / "data", repo.root) == []
    assert {row["id"] for row in repo.json("list", "--all")} == EXPECTED["list"].keys()
    for trajectory in (COMPLETED, RUNNING):
        added = [
            event["type"]
            for id, event in events(repo, trajectory).items()
            if id not in EXPECTED["events"][trajectory]
        ]
        assert not {"prompt", "reply", "thinking", "tool_call", "error"}.intersection(added)


def test_a_running_session_goes_on_across_the_upgrade(repo):
    with freeze_time(LAST_WRITTEN + timedelta(minutes=1), tick=True):
        session = Client(repo, env={"TRAJECTORY_AGENT": "Frontend"}, id=RUNNING_SESSION)
        session.stop("Expired coupons are rejected.")
        context = session.prompt("Show the discount too")
    assert "Totals are integer cents now" not in context, "It had this message before."
    shown = events(repo, RUNNING).values()
    assert [event["content"] for event in shown if event["type"] == "prompt"] == [
        "Add a coupon field to the cart",
        "Now reject expired coupons",
        "Show the discount too",
    ]
    assert [event["content"] for event in shown if event["type"] == "reply"] == [
        "The field is there.",
        "Expired coupons are rejected.",
    ]


def test_waiting_mail_is_delivered(repo):
    assert repo.json("status")["mail"] == {"reviewer": 1}
    session = repo.session(env={"TRAJECTORY_AGENT": "Reviewer"})
    assert "The coupon field is ready to read" in session.context
    assert repo.json("status")["mail"] == {}


def test_the_planned_task_can_be_claimed(repo):
    assert [task["id"] for task in repo.json("status")["queue"]] == [PLANNED]
    assert "Add gift cards" in repo.run("next").stdout
    assert repo.json("status")["trajectory"]["id"] == PLANNED


def test_search_finds_old_work_by_its_words(repo):
    assert repo.json("search", "invoices")[0]["trajectoryId"] == COMPLETED


def test_search_finds_old_work_by_its_meaning(repo, root, downloaded_model):
    (root / "data" / "models").mkdir()
    (root / "data" / "models" / "Xenova--all-MiniLM-L6-v2").symlink_to(downloaded_model)
    hits = repo.json("search", "currency amounts, decimal accuracy", "--type", "decision")
    assert hits[0]["eventId"] == "evt_b35b6805f7be00cb"


@pytest.mark.parametrize("how", ["found in the repository", "imported"])
def test_story_files_are_read_on_another_machine(repo, root, how):
    shutil.rmtree(root / "data")
    if how == "imported":
        stories = (repo.root / ".trajectory").rename(root / "stories")
        repo.run("import", *stories.rglob("*.json"))
    assert {row["id"] for row in repo.json("list", "--all")} == {COMPLETED, TEAMMATES}
    assert_completed_story(repo)
    assert events(repo, TEAMMATES).keys() >= EXPECTED["events"][TEAMMATES].keys()


def test_the_same_payloads_give_the_same_ids(repo, root):
    replayed = replay_payloads(repo, root)
    released = EXPECTED["replayed"]
    event_ids = {record["key"] for record in replayed.values()}
    assert [record for record in released.values() if record["key"] not in event_ids] == []
    # A record's id hashes its text, and what we say about a command's output may improve.
    exact = ("prompt", "reply", "decision", "lesson", "message_sent", "read", "edit")
    record_ids = {id for id, record in released.items() if record["kind"] in exact}
    assert {released[id]["kind"] for id in record_ids} == set(exact)
    assert [released[id] for id in record_ids - replayed.keys()] == []


@pytest.mark.parametrize(
    ("old", "new"),
    [("", ""), ("## Outcome", "## Outcome\n\nAsk Priya first."), ("Find the lost cent", "Find")],
)
def test_story_files_are_updated_unless_someone_edited_them(repo, old, new):
    (page,) = repo.root.glob(f".trajectory/*/{COMPLETED}.trajectory.md")
    page.write_text(before := page.read_text().replace(old, new))
    done = repo.run("complete", COMPLETED, "--summary", "Rounded once", check=False)
    if old:
        assert (done.returncode, page.read_text()) == (1, before)
    else:
        assert done.returncode == 0 and "Rounded once" in page.read_text()
