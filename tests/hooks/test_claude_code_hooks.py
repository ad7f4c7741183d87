"""Claude Code's real hook payloads."""

import json

import pytest

from tests.support.transcripts import SAMPLES, START, append, hook, latest_by_key, whole
from trajectories.errors import BadInput
from trajectories.hooks.claude_code import agent
from trajectories.sightings import Answer

FOLDER = SAMPLES / "claude-code"
PAYLOADS = json.loads((FOLDER / "payloads.json").read_text())


def read(name, env=None, **changes):
    return hook("claude-code", PAYLOADS[name] | changes, env=env)


def seen(name, **changes):
    (sighting,) = read(name, **changes).sightings
    return sighting


@pytest.mark.parametrize("name", PAYLOADS)
def test_every_payload_is_understood(name):
    found = read(name)
    assert (found.session, found.event) == (PAYLOADS[name]["session_id"], name.split(".")[0])
    assert len(found.sightings) == 1 or not name.startswith("PostToolUse")


@pytest.mark.parametrize(
    ("name", "status", "exit_code", "output"),
    [
        ("PostToolUse.bash", "ok", None, "out\nerr"),
        ("PostToolUse.read", "ok", None, "def add(a, b):\n    return a - b\n"),
        ("PostToolUse.read_image", "ok", None, ""),
        ("PostToolUse.glob", "ok", None, "big.py\napp.py\ntest_app.py"),
        ("PostToolUse.mcp", "ok", None, "echo: hi"),
        ("PostToolUse.agent", "ok", None, "add() subtracts."),
        ("PostToolUseFailure.bash", "failed", 3, "partial\nboom"),
        ("PostToolUseFailure.mcp", "failed", None, "echo: hi"),
    ],
)
def test_a_call_has_its_outcome_and_the_time_it_began(name, status, exit_code, output):
    call = seen(name)
    assert (call.status, call.exit_code, call.output) == (status, exit_code, output)
    assert call.key == PAYLOADS[name]["tool_use_id"]
    assert call.ts == START - PAYLOADS[name]["duration_ms"]


def test_an_edit_keeps_its_patch_and_not_the_whole_file():
    result = seen("PostToolUse.edit").result
    assert "+    return a + b" in result["structuredPatch"][0]["lines"]
    assert "originalFile" not in result


@pytest.mark.parametrize("response", [7, {"file": 3, "content": {"a": 1}}, [1, None], None])
def test_a_response_of_an_unknown_shape_does_not_cost_the_call(response):
    assert seen("PostToolUse.read", tool_response=response).status == "ok"


@pytest.mark.parametrize(
    ("name", "transcript"),
    [
        ("UserPromptSubmit.plain", "basic.jsonl"),
        ("Stop.first", "basic.jsonl"),
        ("Stop.after_block", "basic.jsonl"),
        ("Interrupt.escape", "interactive.jsonl"),
        ("StopFailure.server_error", "interactive.jsonl"),
        ("PostToolUse.agent", "subagent.jsonl"),
        ("SubagentStop.general", "subagent/subagents/agent-a600282383477be2e.jsonl"),
    ],
)
def test_hook_and_transcript_give_one_thing_one_key(name, transcript):
    by_hook = seen(name)
    by_transcript = latest_by_key(whole("claude-code", FOLDER / transcript))[by_hook.key]
    assert (by_hook.agent, by_hook.subagent) == (by_transcript.agent, by_transcript.subagent)


def test_the_same_words_in_two_turns_are_two_things_in_any_session():
    first = seen("Stop.first").key
    assert seen("Stop.first", prompt_id="another-turn").key != first
    assert seen("Stop.first", session_id="a-fork").key == first


def test_notifications_and_compaction_say_nothing():
    assert read("UserPromptSubmit.task_notification").sightings == []
    compaction = read("SubagentStop.compaction")
    assert (compaction.moment, compaction.sightings) == ("other", [])


def test_a_client_that_names_no_turn_leaves_words_to_its_transcript():
    assert read("Stop.first", {"CLAUDE_CODE_ENTRYPOINT": "cli"}, prompt_id=None).sightings == []
    assert seen("Stop.first", prompt_id=None).text == "add() is fixed."


def test_the_state_of_the_session():
    plain = read("Stop.first", {"CLAUDE_PID": "41", "CLAUDE_CODE_ENTRYPOINT": "cli"})
    assert (plain.pid, plain.attended, plain.busy, plain.continued) == (41, True, False, False)
    assert read("Stop.background_running").busy
    assert read("Stop.after_block").continued
    assert not read("Stop.first", {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}).attended
    assert not read("Stop.first", {"CLAUDE_CODE_SESSION_ATTENDED": "0"}).attended
    assert (read("SessionStart.fork").cause, read("SessionEnd.clear").cause) == ("fork", "clear")


def test_subagents_files_are_followed_once_they_exist(tmp_path):
    main = str(tmp_path / "s.jsonl")
    assert read("PostToolUse.bash_in_subagent", transcript_path=main).transcripts == [main]
    own = str(append(tmp_path / "s/subagents/agent-a33d16800e1d8f954.jsonl"))
    append(tmp_path / "s/subagents/agent-acompact-1.jsonl")
    for name in ("PostToolUse.bash_in_subagent", "SessionEnd.other"):
        assert read(name, transcript_path=main).transcripts == [main, own]


@pytest.mark.parametrize(
    "payload", [b"", b"[]", b"{}", b'{"session_id": "s", "prompt": "SECRET', b"[" * 100_000]
)
def test_a_bad_payload_is_refused_without_being_quoted(payload):
    with pytest.raises(BadInput) as refusal:
        agent.read("stop", payload, START, {})
    assert "SECRET" not in str(refusal.value)


def test_half_an_emoji_does_not_cost_the_payload():
    assert seen("UserPromptSubmit.plain", prompt="cut \ud83d here").text == "cut \ufffd here"


def test_answers():
    start = read("SessionStart.startup")
    assert agent.answer(start, Answer()) == ""
    assert json.loads(agent.answer(start, Answer("brief", "hello"))) == {
        "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "brief"},
        "systemMessage": "hello",
    }
    assert agent.answer(read("SessionEnd.other"), Answer("nobody listens")) == ""
    long = json.loads(agent.answer(start, Answer("🙂" * 9000)))["hookSpecificOutput"]
    assert len(long["additionalContext"].encode("utf-16-le")) <= 20_000


def test_a_duration_written_as_text_is_still_read():
    name = next(name for name in PAYLOADS if name.startswith("PostToolUse."))
    assert seen(name, duration_ms="12").duration_ms == 12
