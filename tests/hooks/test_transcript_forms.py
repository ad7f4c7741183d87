"""Results that come late or in part, repeated history, and the clients' older formats."""

import json
import time

import pytest

from tests.support.transcripts import (
    START,
    append,
    assistant,
    follow,
    only,
    record,
    result,
    texts,
    tokens,
    use,
    user,
    whole,
)
from trajectories import api, times
from trajectories.parse.describe import Describer
from trajectories.settings import Privacy
from trajectories.sightings import Call, Cursor, Prompt, Reply, Rewind, Signal

PARENT, CHILD = "019a0000-0000-7000-8000-000000000000", "019a0000-0005-7000-8000-000000000000"


def events(found):
    describer = Describer("/shop", Privacy())
    return [event for call in only(Call, found) for event in describer.events(call)]


def read(tmp_path, *records, client="claude-code"):
    """Each record in a read of its own, as a running session is followed."""
    path, cursor = tmp_path / "s.jsonl", Cursor()
    return [each for line in records for each in follow(client, append(path, line), cursor)]


@pytest.mark.parametrize(
    ("shown", "details"),
    [
        ("", {"stdout": "ok  a 1s", "persistedOutputPath": "/gone/tool-results/b1.txt"}),
        ("<persisted-output>\nToo large. Full output saved to: /gone\n\nok  a 1s", None),
        ("ok  a 1s\n\n... [900 lines truncated] ...", None),
    ],
)
def test_a_run_whose_end_is_lost_has_no_verdict(tmp_path, shown, details):
    call = assistant(use("toolu_a", command="go test ./... | cat"))
    (run,) = events(read(tmp_path, call, result("toolu_a", shown, toolUseResult=details)))
    assert run.outcome == "unknown"


def test_a_transcript_cannot_have_any_other_file_read(tmp_path):
    (tmp_path / "notes.txt").write_text("private")
    details = {"stdout": "a", "persistedOutputPath": str(tmp_path / "notes.txt")}
    found = read(tmp_path, assistant(use("toolu_a")), result("toolu_a", toolUseResult=details))
    assert only(Call, found)[0].output == "a"


def in_background(command):
    call = assistant(use("toolu_a", command=command, run_in_background=True))
    return call, result("toolu_a", "Command running in background with ID: b1. Output is")


@pytest.mark.parametrize(
    ("command", "status", "summary", "outcome"),
    [
        ("pytest", "completed", "completed (exit code 0)", "ok"),
        ("pytest", "failed", "failed with exit code 1", "failed"),
        ("pytest", "killed", "was stopped", "interrupted"),
        ("npm run dev", "failed", "failed with exit code 143", "interrupted"),
        ("pytest | tail", "completed", "completed (exit code 0)", "unknown"),
        ("tsc | tail", "completed", "completed (exit code 0)", "unknown"),
    ],
)
def test_a_notification_ends_a_background_command(tmp_path, command, status, summary, outcome):
    notice = user(
        f"<task-notification>\n<task-id>b1</task-id>\n<status>{status}</status>\n"
        f'<summary>Background command "x" {summary}</summary>\n</task-notification>'
    )
    (run,) = events(read(tmp_path, *in_background(command), notice))
    assert run.outcome == outcome


def test_so_does_a_look_at_its_output(tmp_path):
    look = assistant(use("toolu_b", "TaskOutput", task_id="b1"))
    shown = (
        "<status>completed</status>\n<exit_code>0</exit_code>\n<output>\n1 failed in 1s\n</output>"
    )
    found = read(tmp_path, *in_background("pytest | tail"), look, result("toolu_b", shown))
    assert events(found)[0].as_call["summary"] == "1 failed"


def test_history_repeated_after_a_compaction_counts_once(tmp_path):
    history = [user("Fix it", promptId="first"), *(assistant("A", at=n) for n in range(1, 41))]
    again = [each | {"promptId": "second"} for each in history]
    boundary = record("system", 50, subtype="compact_boundary")
    found = read(tmp_path, *history, boundary, *again, user("Next", at=60, promptId="third"))
    assert (texts(Prompt, found), tokens(found)) == (["Fix it", "Next"], (400, 200, 0, 0))


def test_a_rewind_takes_back_every_later_prompt(tmp_path):
    found = read(
        tmp_path,
        user("One"),
        assistant("A", parentUuid="one"),
        user("Two", parentUuid="a"),
        user("Three", parentUuid="b"),
        user("Two again", parentUuid="a"),
        user("From the start"),
    )
    said = {each.key: each.text for each in only(Prompt, found)}
    undone = [[said[key] for key in each.prompts] for each in only(Rewind, found)]
    assert undone == [["Two", "Three"], ["One", "Two again"]]


def test_an_older_summary_titles_only_its_own_session(tmp_path):
    last = assistant("Done.")
    own = {"type": "summary", "summary": "Own", "leafUuid": last["uuid"]}
    other = own | {"summary": "Other", "leafUuid": PARENT}
    path = append(tmp_path / "s.jsonl", own, other, user("Fix it"), last)
    assert texts(Signal, whole("claude-code", path)) == ["Own"]


def codex(type, /, **payload):
    return {"timestamp": times.iso(START), "type": type, "payload": payload}


def codex_turn(id, text, used):
    counts = {"input_tokens": used}
    return (
        codex("event_msg", type="task_started", turn_id=id),
        codex("event_msg", type="user_message", message=f"Do {text}"),
        codex("event_msg", type="agent_message", message=text),
        codex(
            "event_msg",
            type="token_count",
            info={"total_token_usage": counts, "last_token_usage": counts},
        ),
    )


@pytest.mark.parametrize("opening", [[], [codex("session_meta", id=PARENT)]])
def test_a_codex_child_that_names_its_parent_only_as_its_source(tmp_path, opening):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}}
    found = read(
        tmp_path,
        codex("session_meta", id=CHILD, source=source),
        *opening,
        *codex_turn(PARENT.replace("-0000-7", "-0001-7"), "Parent's", 500),
        *codex_turn(CHILD.replace("-0005-7", "-0006-7"), "Own", 7),
        client="codex",
    )
    assert (texts(Reply, found), tokens(found)[0]) == (["Own"], 7)


def test_a_codex_rollback_is_a_rewind(tmp_path):
    turns = [*codex_turn("first", "a", 1), *codex_turn("second", "b", 2)]
    back = codex("event_msg", type="thread_rolled_back", num_turns=1)
    found = read(tmp_path, codex("session_meta", id=PARENT), *turns, back, client="codex")
    assert only(Rewind, found)[0].prompts == [only(Prompt, found)[1].key]


def imported(repo, path):
    repo.run("import", path)
    project = repo.project()
    (task,) = api.list_trajectories(project)
    return api.story(project, task.id)


def test_a_codex_rollout_with_no_envelopes(repo, tmp_path):
    def message(role, text):
        return {"type": "message", "role": role, "content": [{"text": text}]}

    output = json.dumps({"output": "1 failed in 1s", "metadata": {"exit_code": 1}})
    arguments = json.dumps({"command": ["bash", "-lc", "pytest"]})
    path = append(
        tmp_path / "old.jsonl",
        {"id": PARENT, "timestamp": times.iso(START), "instructions": None},
        message("user", f"<environment_context>\n<cwd>{repo.root}</cwd>\n</environment_context>"),
        message("user", "Run the tests"),
        {"type": "function_call", "name": "shell", "arguments": arguments, "call_id": "call_ab"},
        {"type": "function_call_output", "call_id": "call_ab", "output": output},
        message("assistant", "One fails."),
    )
    assert [each.type for each in imported(repo, path).events] == ["prompt", "error", "reply"]


def test_a_gemini_chats_summary_and_questions(repo, tmp_path):
    question = {"question": "Which cache?", "options": [{"label": "Redis"}, {"label": "None"}]}
    answer = {"functionResponse": {"response": {"output": '{"answers":{"0":"Redis"}}'}}}
    call = {"name": "ask_user", "args": {"questions": [question]}, "status": "success"}
    at = {"timestamp": times.iso(START)}
    messages = [
        {"id": "m1", "type": "user", "content": "make it faster please", **at},
        {"id": "m2", "type": "gemini", "toolCalls": [call | {"result": [answer]}], **at},
    ]
    chat = {"sessionId": "s", "projectHash": "h", "summary": "Cache the job list"}
    (tmp_path / "chat.json").write_text(json.dumps(chat | {"messages": messages}))
    story = imported(repo, tmp_path / "chat.json")
    assert story.trajectory.title == "Cache the job list"
    assert events(whole("gemini", tmp_path / "chat.json"))[-1].content == "Which cache? Redis"


def test_a_time_with_no_zone_is_utc(tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "JST-9")
        time.tzset()
        (prompt,) = read(tmp_path, user("Fix it") | {"timestamp": "2026-03-01T09:00:00"})
    time.tzset()
    assert prompt.ts == START
