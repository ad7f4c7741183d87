import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given

from tests.support.npm_tools import npm_tool
from tests.support.sample_stories import hostile_story, seeded, stories, story_of, worked_story
from trajectories import plugins
from trajectories.model import Decision, Retrospective, Story
from trajectories.plugins import Selection
from trajectories.sightings import Skipped
from trajectories.story.stories import story as load
from trajectories.story.story_import import save

VALIDATE = """
import {readFileSync} from 'node:fs';
import {validateTrajectory} from 'agent-trajectories';
const results = JSON.parse(readFileSync(0, 'utf8')).map(validateTrajectory);
console.log(JSON.stringify(results.flatMap(each => each.success ? [] : each.errors.issues)));
"""
WRITTEN = {
    "id": "traj_1700_ab",
    "version": 1,
    "task": {"title": "Cache prices", "source": {"system": "plain", "id": "T-1"}},
    "status": "completed",
    "startedAt": "2026-02-01T10:00:00.000Z",
    "completedAt": "2026-02-01T11:00:00Z",
    "agents": [{"name": "ann", "role": "lead", "joinedAt": "2026-02-01T10:00:00.000Z"}],
    "chapters": [
        {
            "id": "chap_1",
            "title": "Work",
            "agentName": "ann",
            "startedAt": "2026-02-01T10:00:00.000Z",
            "events": [
                {"ts": 1769940060000, "type": "note", "content": "Retried"},
                {"ts": 1769940060000, "type": "note", "content": "Retried"},
                {"ts": 1769940070000, "type": "usage", "content": "Heavy", "raw": [1]},
            ],
        }
    ],
    "retrospective": {"summary": "Done", "approach": "LRU", "confidence": 0, "timeSpent": "1h"},
    "workflowId": "nightly",
}


def exported(story):
    return plugins.exporter("json").render(story, None)


def read(path, content=None, **selection):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return list(plugins.source("trail").read(str(path), None, Selection(**selection)))


def complaints_of_trail(records):
    folder = Path(npm_tool("trail")).parents[2]
    command = ["node", "--input-type=module", "-e", VALIDATE]
    done = subprocess.run(
        command, cwd=folder, input=json.dumps(records).encode(), capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_trail_accepts_every_export():
    records = [json.loads(exported(each)) for each in (worked_story(), hostile_story(), story_of())]

    @seeded
    @given(stories)
    def collect(story):
        records.append(json.loads(exported(story)))

    collect()
    assert complaints_of_trail(records) == []
    assert complaints_of_trail([records[0] | {"completedAt": None}])


@seeded
@given(story=stories)
def test_export_then_import_loses_nothing(tmp_path, story):
    assert read(tmp_path / "t.json", exported(story).encode()) == [story]


def test_half_an_emoji_costs_only_itself(tmp_path):
    (story,) = read(tmp_path / "t.json", WRITTEN | {"task": {"title": "😀 \\ud83d \ud83d"}})
    assert story.trajectory.title == "😀 \\ud83d \ufffd"


def test_a_value_that_nobody_gave_is_tagged_and_reads_back_as_absent(tmp_path):
    given = Retrospective(summary="Done", decisions=[Decision(question="Cache?", chosen="Yes")])
    record = json.loads(exported(story_of(retrospective=given)))
    assert record["tags"] == ["not-given:approach", "not-given:confidence", "not-given:reasoning"]
    (story,) = read(tmp_path / "t.json", record)
    assert (story.retrospective, story.trajectory.tags) == (given, [])


def test_importing_an_export_into_its_own_store_adds_nothing(repo, tmp_path):
    session = repo.session()
    session.prompt("Make add return the sum of its arguments")
    session.edit("app.py", "a - b", "a + b")
    session.bash("git commit -qam 'Fix add'")
    session.stop()
    project = repo.project()
    for detail in ("story", "steps", "full"):
        before = load(project, None, detail)
        (story,) = read(tmp_path / "t.json", exported(before).encode())
        assert save(project, story) == 0
        assert load(project, None, detail) == before


def test_what_the_real_trail_writes_is_found_and_read(repo):
    def trail(*args):
        subprocess.run([npm_tool("trail"), *args], cwd=repo.root, check=True, capture_output=True)

    trail("start", "Fix add")
    trail("decision", "Use plus", "--reasoning", "It adds", "--alternatives", "sum,reduce")
    repo.commit("Fix add", {"app.py": "def add(a, b):\n    return a + b\n"})
    trail("complete", "--summary", "Fixed")
    trail("compact", "--all", "--mechanical")
    (folder,) = plugins.source("trail").discover(repo.project().site)
    compacted, story = read(Path(folder))
    assert "trail compact" in compacted.cause
    (decision,) = story.events
    assert decision.content == "Use plus"
    assert decision.raw["alternatives"] == [{"option": "sum"}, {"option": "reduce"}]
    assert (story.retrospective.summary, story.files) == ("Fixed", ["app.py"])
    assert "Standard approach" not in plugins.exporter("markdown").render(story, None)


def test_a_trail_file_goes_through_the_store_whole(project, tmp_path):
    (story,) = read(tmp_path / "t.json", WRITTEN)
    assert save(project, story) > 0
    assert save(project, read(tmp_path / "t.json")[0]) == 0
    assert_nothing_lost(
        WRITTEN, json.loads(exported(load(project, WRITTEN["id"], "full"))), project
    )
    record = json.loads(exported(load(project, WRITTEN["id"])))
    assert (record["workflowId"], record["retrospective"]["timeSpent"]) == ("nightly", "1h")


def assert_nothing_lost(written, record, project):
    def said(document):
        events = [event for chapter in document["chapters"] for event in chapter["events"]]
        return sorted((each["ts"], project.redactor.text(each["content"])) for each in events)

    assert record["id"] == written["id"]
    assert said(record) == said(written), written["id"]
    for name, value in written.get("retrospective", {}).items():
        assert record["retrospective"][name] == project.redactor.json(value), written["id"]


@pytest.mark.skipif(not os.environ.get("TRAIL_FILES"), reason="TRAIL_FILES names no folder")
def test_every_valid_file_of_a_collection_survives(project):
    pairs = []
    for path in Path(os.environ["TRAIL_FILES"]).rglob("*.json"):
        found = read(path)
        with project.store.transaction():
            for story in found:
                if isinstance(story, Story):
                    save(project, story)
        if len(found) == 1 and isinstance(found[0], Story):
            record = json.loads(exported(load(project, found[0].trajectory.id, "full")))
            pairs.append((json.loads(path.read_bytes()), record))
    assert complaints_of_trail([record for _, record in pairs]) == []
    for written, record in pairs:
        if "version" in written:
            assert_nothing_lost(written, record, project)


def test_event_ids_survive_an_insertion(tmp_path):
    (before,) = read(tmp_path / "t.json", WRITTEN)
    longer = json.loads(json.dumps(WRITTEN))
    longer["chapters"][0]["events"].insert(0, {"ts": 1769940000001, "type": "note", "content": "A"})
    (after,) = read(tmp_path / "t.json", longer)
    assert [event.id for event in after.events[1:]] == [event.id for event in before.events]
    assert len({event.id for event in before.events}) == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    saved = json.dumps(WRITTEN, indent=2, sort_keys=True).replace("\n", "\r\n").encode(encoding)
    assert plugins.source("trail").recognises(tmp_path / "t.json", saved)
    assert read(tmp_path / "t.json", saved) == read(tmp_path / "clean.json", WRITTEN)


def test_a_hand_made_file_is_salvaged(tmp_path):
    (story,) = read(
        tmp_path / "t.json",
        {
            "id": "../My Notes",
            "task": "Pick a queue",
            "startedAt": "2026-02-01 10:00",
            "summary": "Picked one",
            "decisions": [{"choice": "SQS", "reasoning": "Managed", "alternatives": ["Kafka"]}],
            "chapters": [
                {
                    "phase": "plan",
                    "events": ["Read the docs", {"type": "Decision ", "content": "FIFO"}],
                }
            ],
        },
    )
    assert story.trajectory.id.removeprefix("traj_").isalnum()
    assert (story.trajectory.title, story.retrospective.summary) == ("Pick a queue", "Picked one")
    assert [event.content for event in story.events] == ["Read the docs", "FIFO", "SQS"]
    assert story.events[1].raw == {"question": "FIFO"}
    assert story.events[2].raw["alternatives"] == [{"option": "Kafka"}]


def test_stray_text_after_the_end_costs_only_itself(tmp_path):
    story, skipped = read(tmp_path / "t.json", json.dumps(WRITTEN).encode() + b'\n78"\n}')
    assert len(story.events) == 3
    assert (skipped.line, skipped.cause) == (2, "Stray text follows the JSON.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "Broken JSON"),
        (b'{"id": "traj_a",\n<<<<<<< HEAD', "Broken JSON"),
        (b'{"task": "caf\xe9"}', "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        ({"name": "package"}, "not a trajectory"),
        (WRITTEN | {"startedAt": "01/02/2026"}, "startedAt is '01/02/2026'"),
        (WRITTEN | {"version": 2}, "Upgrade"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, content, cause):
    (skipped,) = read(tmp_path / "t.json", content)
    assert isinstance(skipped, Skipped)
    assert cause in skipped.cause


def test_an_event_cannot_pose_as_something_else(tmp_path):
    record = json.loads(exported(worked_story()))
    first, second = record["chapters"][0]["events"][:2]
    first["raw"]["_event"]["id"] = "traj_other"
    second["raw"]["_event"] |= {"trajectory": "traj_other", "type": "usage"}
    (story,) = read(tmp_path / "t.json", record)
    assert story.events[0].id.startswith("evt_")
    assert (story.events[1].trajectory, story.events[1].type) == (record["id"], "thinking")


def test_a_period_takes_or_leaves_a_story_whole(tmp_path):
    assert len(read(tmp_path / "t.json", WRITTEN, since=1769940065000)[0].events) == 3
    assert read(tmp_path / "t.json", since=1800000000000) == []
    assert read(tmp_path / "t.json", until=1700000000000) == []
