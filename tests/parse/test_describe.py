import pytest

from tests.support.sample_sightings import ROOT, called, described, stored
from trajectories.model import Tokens, event_id
from trajectories.settings import Privacy
from trajectories.sightings import Prompt, Reply, Signal, Usage

EDIT = {"file_path": f"{ROOT}/app.py", "old_string": "a\nb\nc", "new_string": "a\nB\nB2\nc"}
PATCH = {"structuredPatch": [{"newStart": 10, "lines": [" a", "-b", "+B", "+B2", " c"]}]}
QUESTION = {
    "question": "Which store?",
    "options": [
        {"label": "SQLite (Recommended)", "description": "No server."},
        {"label": "Redis", "description": "Fast."},
    ],
}


def test_an_edit():
    [event] = called("Edit", EDIT, result=PATCH)
    assert (event.id, event.content) == (event_id("k"), "Edited app.py (+2 -1)")
    assert (event.raw["changed"], event.raw["lines"]) == (["app.py"], [[11, 12]])
    assert event.excerpt == {"diff": "@@ 11\n-b\n+B\n+B2"}
    [back] = called("Edit", EDIT | {"old_string": EDIT["new_string"], "new_string": "a\nb\nc"})
    assert back.content == "Edited app.py (+1 -2)"
    assert back.raw["swaps"] == [event.raw["swaps"][0][::-1]]


def test_a_new_file():
    [event] = called("Write", {"file_path": "a.py", "content": "x\ny\n"}, result={"type": "create"})
    assert (event.content, event.raw["created"]) == ("Created a.py (+2)", ["a.py"])
    assert event.raw["lines"] == [[1, 2]]


def test_a_patch_over_several_files():
    patch = (
        "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n@@\n-x\n+y\n"
        "*** Add File: .env\n+A=plum\n*** Delete File: c.py\n*** End Patch"
    )
    [event] = called("ApplyPatch", {"patch": patch})
    assert (event.raw["created"], event.raw["deleted"]) == (["b.py", ".env"], ["a.py", "c.py"])
    assert "+y" in event.excerpt["diff"] and "plum" not in stored(event)


def test_a_pending_call_claims_nothing_that_its_result_could_contradict():
    [pending] = called("Edit", EDIT, status="pending", source="transcript")
    [failed] = called("Edit", EDIT, "String to replace not found.\nString: error", status="failed")
    assert (pending.id, pending.files, pending.outcome) == (failed.id, failed.files, "unknown")
    assert pending.raw.items() <= failed.raw.items()
    assert failed.type == "error"
    assert failed.content == "Could not edit app.py: String to replace not found."


@pytest.mark.parametrize(
    ("tool", "input", "kind", "line"),
    [
        ("Read", {"file_path": f"{ROOT}/src/../a.py"}, "read", "Read a.py"),
        ("Read", {"file_path": f"{ROOT}-old/a.py"}, "read", f"Read {ROOT}-old/a.py"),
        ("Read", {"file_path": f"{ROOT}/.claude/worktrees/w/a.py"}, "read", "Read a.py"),
        ("Grep", {"pattern": "cart", "path": f"{ROOT}/src"}, "search", "Searched for cart in src"),
        ("WebFetch", {"url": "https://a.example/b"}, "web", "Fetched https://a.example/b"),
        ("WebSearch", {"query": "wal"}, "web", "Searched the web for wal"),
        ("Agent", {"subagent_type": "Plan", "prompt": "Map"}, "delegate", "Delegated to Plan: Map"),
        ("Skill", {"skill": "review", "args": "all"}, "tool", "Used the skill review: all"),
        ("mcp__linear__find", {"query": "bug"}, "tool", "Called find on linear: bug"),
        ("Novel", {}, "tool", "Called Novel"),
    ],
)
def test_each_tool_has_a_line(tool, input, kind, line):
    [event] = called(tool, input)
    assert (event.kind, event.content) == (kind, line)


@pytest.mark.parametrize(
    "tool",
    [
        "Bash",
        "Read",
        "Edit",
        "MultiEdit",
        "Write",
        "TodoWrite",
        "TaskUpdate",
        "AskUserQuestion",
        "X",
    ],
)
@pytest.mark.parametrize("junk", [None, 7, [None, {"a": 1}], {"a": [1]}, "\ud800\x00"], ids=repr)
def test_input_of_the_wrong_shape_still_gives_an_event(tool, junk):
    names = ("command", "file_path", "edits", "new_string", "todos", "taskId", "questions", "paths")
    result = dict.fromkeys(("structuredPatch", "answers", "task"), junk)
    assert '"outcome":"ok"' in stored(called(tool, dict.fromkeys(names, junk), result=result))


def test_refused_calls_keep_what_the_person_said():
    [event] = called("Edit", EDIT, "The user said: use a flag", status="refused")
    assert (event.type, event.content) == ("tool_call", "Not allowed to edit app.py")
    assert "use a flag" in event.excerpt["output"] and "changed" not in event.raw


def test_to_dos():
    todos = [{"content": "A", "status": "completed"}, {"content": "B", "status": "in_progress"}]
    [listed] = called("TodoWrite", {"todos": todos})
    assert listed.content == "Updated the to-do list: 1 of 2 done; now: B"
    assert listed.raw["todos"][1] == {"text": "B", "status": "in_progress"}
    [added] = called("TaskCreate", {"subject": "C"}, "Task #3 created successfully")
    assert added.raw["todo"] == {"id": "3", "text": "C", "status": "pending"}
    [done] = called("TaskUpdate", {"taskId": "3", "status": "completed"})
    assert done.raw["todo"] == {"id": "3", "status": "completed"}


@pytest.mark.parametrize(
    "answer",
    [
        {"result": {"answers": {"Which store?": "SQLite (Recommended)"}}},
        {"output": 'Answered: "Which store?"="SQLite (Recommended)". You can now continue.'},
    ],
)
def test_an_answered_question_is_a_decision(answer):
    call, decision = called("AskUserQuestion", {"questions": [QUESTION]}, **answer)
    assert (decision.content, decision.parents) == ("Which store? SQLite", [call.id])
    assert decision.raw["alternatives"] == [{"option": "Redis"}]
    assert (decision.raw["reasoning"], decision.raw["derived"]) == ("No server.", "question")


def test_a_password_typed_as_an_answer_stays_out():
    asked = {"questions": [{"question": "What is the password?", "options": []}]}
    events = called("AskUserQuestion", asked, result={"answers": {"What is the password?": "plum"}})
    assert len(events) == 2 and "plum" not in stored(events)


def test_a_plan_is_kept_whole_with_whether_it_was_approved():
    plan = {"plan": "# Plan: Move carts to SQLite\n\n## Context\n\nRedis loses them.\n\n1. Do"}
    plan["plan"] += "\n2. Then more" * 1000
    (approved,) = called("ExitPlanMode", plan)
    assert (approved.outcome, approved.excerpt["input"]) == ("ok", plan["plan"])
    assert called("ExitPlanMode", plan, status="refused")[0].outcome == "refused"


@pytest.mark.parametrize("name", [".env", "web/.env.local", "id_rsa", "a.pem", "credentials.json"])
@pytest.mark.parametrize("tool", ["Read", "Write", "Edit", "mcp__files__write"])
@pytest.mark.parametrize("status", ["ok", "failed"])
def test_secret_files_are_recorded_by_name_alone(name, tool, status):
    [event] = called(
        tool, {"file_path": name, "content": "plum", "new_string": "plum"}, "plum", status
    )
    assert name in event.content
    assert "plum" not in stored(event) and "swaps" not in event.raw


def test_exclusions():
    privacy = Privacy(exclude_paths=["clients/", "*.csv"], exclude_tools=["mcp__bank__*"])
    for tool, input in [
        ("Read", {"file_path": f"{ROOT}/clients/a.txt"}),
        ("Write", {"file_path": "data/a.csv"}),
        ("Grep", {"pattern": "a", "path": "clients"}),
        ("Glob", {"pattern": "clients/**"}),
        ("mcp__bank__pay", {}),
    ]:
        assert called(tool, input, privacy=privacy) == []
    assert called("Read", {"file_path": "app.py"}, privacy=privacy)


def test_events_stay_small_however_large_the_call():
    huge = "a line of text\n" * 100_000
    for tool in ("Bash", "Write", "Read", "Agent", "mcp__a__b"):
        input = dict.fromkeys(("command", "content", "prompt"), huge) | {"file_path": "a.py"}
        for status in ("ok", "failed"):
            assert len(stored(called(tool, input, huge, status))) < 4000


def test_a_long_reply_keeps_its_end():
    [event] = described(Reply, text="Start. " + "More words. " * 9000 + "Shall I push?")
    assert event.content.startswith("Start.") and event.content.endswith("Shall I push?")
    assert len(event.content) <= 6000


def test_empty_and_private_prompts_give_nothing():
    assert described(Prompt, text=" ") == described(Prompt, text="<private>all of it") == []


def test_signals_and_usage():
    assert described(Signal, what="title", text="A title") == []
    assert described(Signal, what="interrupt")[0].raw == {"kind": "interrupt"}
    url = "https://github.com/acme/shop/pull/7"
    assert described(Signal, what="pull_request", text=url)[0].id == event_id("pull_request", url)
    [usage] = described(Usage, model="m", tokens=Tokens(input=3))
    assert usage.raw == {"model": "m", "input": 3, "output": 0, "cache_read": 0, "cache_write": 0}


def test_lines_between_two_changes_of_an_edit_are_not_counted():
    [event] = called("Edit", EDIT | {"old_string": "a\nb\nc", "new_string": "x\nb\ny"})
    assert event.content == "Edited app.py (+2 -2)"
    assert event.excerpt["diff"] == "@@\n-a\n+x\n@@\n-c\n+y"
