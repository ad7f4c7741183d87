import json
import os
import uuid
from datetime import datetime
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given

from tests.support.sample_stories import call, event, seeded, stories, story_of, worked_story
from trajectories import plugins
from trajectories.ingest.transcripts import record_sightings
from trajectories.lookup import list_trajectories
from trajectories.model import Decision, Retrospective
from trajectories.plugins import Selection
from trajectories.sightings import Skipped
from trajectories.story.export import export
from trajectories.story.stories import story as load

AGENT_ONLY = {"model_name", "reasoning_effort", "reasoning_content", "tool_calls", "metrics"}
STEP_KEYS = {"step_id", "timestamp", "source", "message", "observation", "extra", *AGENT_ONLY}
OTHERS = {
    "schema_version": "ATIF-v1.4",
    "session_id": "run-1",
    "agent": {"name": "terminus", "version": "2", "model_name": "m1"},
    "steps": [
        {"step_id": 1, "source": "system", "message": "You are an agent."},
        {"step_id": 2, "source": "user", "message": "Earlier talk", "is_copied_context": True},
        {
            "step_id": 3,
            "source": "user",
            "message": [{"type": "text", "text": "Make the tests pass"}],
        },
        {
            "step_id": 4,
            "timestamp": "2026-03-14T09:30:00+01:00",
            "source": "agent",
            "message": "Running them.",
            "tool_calls": [
                {
                    "tool_call_id": "c1",
                    "function_name": "bash_command",
                    "arguments": {"keystrokes": "pytest\n"},
                }
            ],
            "observation": {"results": [{"content": "===== 2 failed, 3 passed in 0.1s ====="}]},
            "metrics": {"prompt_tokens": 100, "cached_tokens": 60, "completion_tokens": 7},
        },
        {"step_id": 5, "source": "narrator", "message": "?"},
    ],
}


def validate(document, schema):
    """The schemas are not ours to ship. FORMAT_SCHEMAS names a folder that has them."""
    if folder := os.environ.get("FORMAT_SCHEMAS"):
        rules = json.loads(next(Path(folder).glob(f"{schema}*.json")).read_text())
        jsonschema.Draft202012Validator(rules, format_checker=jsonschema.FormatChecker()).validate(
            document
        )


def assert_is_atif(document):
    assert document["schema_version"] == "ATIF-v1.8"
    assert document["session_id"] and document["agent"]["name"] and document["agent"]["version"]
    steps = document["steps"]
    assert steps and [step["step_id"] for step in steps] == list(range(1, len(steps) + 1))
    for step in steps:
        assert step.keys() <= STEP_KEYS and isinstance(step["message"], str)
        assert step["source"] == "agent" or not step.keys() & AGENT_ONLY
        assert datetime.fromisoformat(step["timestamp"]).tzinfo
        calls = {each["tool_call_id"]: each["arguments"] for each in step.get("tool_calls", [])}
        for result in step.get("observation", {}).get("results", []):
            assert isinstance(calls[result["source_call_id"]], dict)
    subagents = document.get("subagent_trajectories", [])
    assert len({each["trajectory_id"] for each in subagents}) == len(subagents)
    for each in subagents:
        assert_is_atif(each)


def atif(story):
    return json.loads(plugins.exporter("atif").render(story, None))


def read(path, document, site=None):
    path.write_text(json.dumps(document))
    assert plugins.source("atif").recognises(path, path.read_bytes())
    assert not plugins.source("trail").recognises(path, path.read_bytes())
    return list(plugins.source("atif").read(str(path), site, Selection()))


def test_a_retrospectives_decision_with_no_choice_comes_back_as_written(tmp_path):
    written = Retrospective(summary="Done", decisions=[Decision(question="Why", key=" a ")])
    (story,) = read(tmp_path / "t.json", atif(story_of(retrospective=written)))
    assert story.retrospective == written


@seeded
@given(story=stories)
def test_any_story_is_valid_atif_and_comes_back_whole(tmp_path, story):
    document = atif(story)
    assert_is_atif(document)
    validate(document, "atif")
    assert read(tmp_path / "t.json", document) == [story]


def test_atif_folds_a_turn_and_its_result_into_one_step():
    document = atif(worked_story("full"))
    request, turn = document["steps"][:2]
    assert (request["source"], request["message"]) == ("user", "Add a login form")
    assert (turn["reasoning_content"], turn["message"]) == (
        "Sessions first.",
        "Let me look around.",
    )
    (run,) = [step for step in document["steps"] if "t1" in str(step.get("tool_calls"))]
    assert run["tool_calls"][0]["arguments"] == {"command": "pytest -q"}
    assert "KeyError" in run["observation"]["results"][0]["content"]
    assert document["final_metrics"]["total_prompt_tokens"] == 111


def test_a_subagents_steps_are_a_trajectory_of_their_own():
    delegated = call("read", "Read a.py", subagent="a1")
    delegated.agent = "claude-code/Explore"
    document = atif(story_of(("Look", [event("prompt", "Look around"), delegated])))
    assert len(document["steps"]) == 1
    assert document["subagent_trajectories"][0]["agent"]["name"] == "claude-code/Explore"


def test_another_tools_atif_is_recorded_like_a_transcript_and_only_once(project, tmp_path):
    for _ in range(2):
        skipped, *sightings = read(tmp_path / "t.json", OTHERS, project.site)
        record_sightings(project, sightings)
    assert isinstance(skipped, Skipped) and "Step 5" in skipped.cause
    (it,) = list_trajectories(project)
    story = load(project, it.id)
    assert [(each.type, each.kind) for each in story.events] == [
        ("prompt", ""),
        ("reply", ""),
        ("error", "test"),
    ]
    assert it.title == "Make the tests pass"
    assert (story.tokens["m1"].input, story.tokens["m1"].cache_read) == (40, 60)


def attribution(repo):
    trace = json.loads(export(repo.project(), format="agent-trace"))
    validate(trace, "agent-trace")
    assert trace["version"] == "0.1.0" and uuid.UUID(trace["id"])
    assert datetime.fromisoformat(trace["timestamp"]).tzinfo
    lines = {
        (file["path"], each["contributor"]["type"]): [
            tuple(span.values()) for span in each["ranges"]
        ]
        for file in trace["files"]
        for each in file["conversations"]
    }
    return trace.get("vcs", {}).get("revision"), lines


@pytest.fixture
def session(repo):
    session = repo.session()
    session.prompt("Make add return the sum, and add a greeting")
    return session


def test_agent_trace_credits_the_agent_only_with_lines_that_it_wrote(repo, session):
    session.edit("app.py", "    return a - b", "    return a + b")
    session.write("hello.py", "import sys\n\nprint(sys.argv)\n")
    repo.write("app.py", "# By hand\n" + (repo.root / "app.py").read_text())
    session.bash("git add -A && git commit -m 'Fix add'")
    session.stop()
    head = repo.git("rev-parse", "HEAD")
    assert attribution(repo) == (
        head,
        {("app.py", "ai"): [(3, 3)], ("app.py", "unknown"): [(1, 1)], ("hello.py", "ai"): [(1, 3)]},
    )


def test_a_long_new_file_is_the_agents_though_its_diff_is_stored_cut(repo, session):
    session.write("long.py", "".join(f"value_{number} = {number}\n" for number in range(900)))
    session.bash("git add -A && git commit -m 'Add values'")
    session.stop()
    assert attribution(repo)[1] == {("long.py", "ai"): [(1, 900)]}


def test_without_a_commit_lines_follow_later_edits_or_are_left_out(repo, session):
    session.write("hello.py", "one\ntwo\n")
    change = {"file_path": str(repo.root / "hello.py"), "old_string": "one", "new_string": "0\none"}
    session.tool("Edit", change, {"structuredPatch": [{"newStart": 1, "lines": ["+0", " one"]}]})
    session.write("moved.py", "one\ntwo\n")
    session.edit("moved.py", "one", "zero\none")
    session.stop()
    assert attribution(repo) == (None, {("hello.py", "ai"): [(1, 3)]})
