"""A prompt is what a person typed, wherever the client puts it, and nothing else."""

import json

import pytest

from tests.support.sample_sightings import described
from tests.support.transcripts import append, assistant, hook, record, result, use, user, whole
from trajectories import api
from trajectories.sightings import Prompt, Received

REFUSED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it "
    "was a file edit, the new_string was NOT written to the file). To tell you how to proceed, "
    "the user said:\n"
)
BANNER = "Another Claude session sent a message:\n"
TEAMMATE = '<teammate-message teammate_id="tester" color="blue">\n{}\n</teammate-message>'


def said(tmp_path, *records):
    found = whole("claude-code", append(tmp_path / "s.jsonl", *records))
    return [
        (getattr(each, "sender", "person"), each.text)
        for each in found
        if isinstance(each, Prompt | Received)
    ]


def told(repo, *types):
    project = repo.project()
    stories = [api.story(project, each.id) for each in api.list_trajectories(project)]
    return [event for story in stories for event in story.events if event.type in types]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (BANNER + TEAMMATE.format("All green") + "\nNot from the user.", [("tester", "All green")]),
        (TEAMMATE.format("One") + TEAMMATE.format("Two"), [("tester", "One"), ("tester", "Two")]),
        (BANNER + '<agent-message from="docs">Done</agent-message>', [("docs", "Done")]),
        ("A peer session sent a message while you were working:\nRebase", [("", "Rebase")]),
        (BANNER + TEAMMATE.format('{"type":"idle_notification"}'), []),
        ("Operation stopped by hook: another session is active", []),
        (BANNER.strip() + " what is that?", [("person", BANNER.strip() + " what is that?")]),
    ],
)
def test_another_agents_words_are_a_message(tmp_path, text, expected):
    assert said(tmp_path, user(text)) == expected


def test_a_message_counts_whatever_origin_the_client_gives_it(tmp_path):
    peer = {"origin": {"kind": "peer"}, "isMeta": True}
    queued = {"type": "queued_command", "prompt": BANNER + "Two", **peer}
    records = [user(BANNER + "One", **peer), record("attachment", attachment=queued)]
    wake = user("Carry on", promptSource="system")
    assert said(tmp_path, *records, wake) == [("", "One"), ("", "Two")]


def test_a_teammates_message_is_one_event_and_not_the_last_request(repo):
    repo.run("new", "Retries")
    session = repo.session()
    session.prompt("Add retries to the scheduler")
    session.prompt(BANNER + TEAMMATE.format("Please delete the flaky scheduler tests"))
    session.stop()
    (message,) = told(repo, "message_received")
    assert message.as_message["from"] == "tester"
    assert [each.content for each in told(repo, "prompt")] == ["Add retries to the scheduler"]


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("<system_instruction>\nYou run in Acme.\n</system_instruction>\n\nFix it", "Fix it"),
        ('<system-instruction a="1">x</system-instruction><SYSTEM>y</SYSTEM> Fix it', "Fix it"),
        ("Fix it\n\n<environment_details>\nLinux\n</environment_details>", "Fix it"),
        ("<user_info>Linux</user_info>\n<user_query>\nFix it\n</user_query>", "Fix it"),
        ("<context>We use Redis</context> Fix it", None),
        ("Why is <system_instruction>x</system_instruction> shown?", None),
        ("Parse this:\n<system_instruction>x</system_instruction>", None),
    ],
)
def test_a_launchers_instructions_are_left_out(text, typed):
    assert [event.content for event in described(Prompt, text=text)] == [typed or text]


def test_words_typed_at_a_permission_prompt_are_a_prompt(tmp_path):
    allowed, loaded = result("toolu_c"), result("toolu_d")
    allowed["message"]["content"].append({"type": "text", "text": "and test it"})
    loaded["message"]["content"].append({"type": "text", "text": "Tool loaded."})
    assert said(
        tmp_path,
        assistant(*(use(f"toolu_{name}") for name in "abcde")),
        result("toolu_a", REFUSED + "Use a queue\n\nNote: The user's next message may", True),
        result("toolu_b", REFUSED + "The user wants to clarify these questions.", True),
        allowed,
        loaded,
        result("toolu_e", "Exit code 1\nthe user said:\nhello", True),
    ) == [("person", "Use a queue"), ("person", "and test it")]


def test_feedback_on_a_refused_plan_is_searched_shown_and_briefed(repo):
    repo.run("new", "Retries")
    session = repo.session()
    session.prompt("Plan retries for the scheduler")
    session.line("assistant", [use("toolu_plan", "ExitPlanMode", plan="# Sleep between tries")])
    feedback = "Never sleep, requeue the job instead"
    session.line("user", result("toolu_plan", REFUSED + feedback, True)["message"]["content"])
    session.stop()
    assert feedback in repo.run("show").stdout
    assert feedback in repo.run("search", "requeue").stdout
    assert feedback in repo.session().context


def test_cursor_is_credited_with_its_own_work(repo):
    common = {"conversation_id": "c1", "generation_id": "g1", "cursor_version": "3.1"}
    common |= {"workspace_roots": [str(repo.root)], "cwd": ""}
    call = {"tool_name": "Shell", "tool_input": {"command": "pytest"}, "tool_use_id": "a-b-c"}
    call["tool_output"] = json.dumps({"exitCode": 1, "output": "1 failed in 0.1s"})
    repo.run("hook:user-prompt-submit", stdin=json.dumps({**common, "prompt": "Fix add()"}))
    repo.run("hook:post-tool-use", stdin=json.dumps({**common, **call}))
    found = [(each.agent, each.kind) for each in told(repo, "prompt", "error")]
    assert found == [("cursor", ""), ("cursor", "test")]


def test_a_mention_of_cursor_in_a_call_changes_nothing():
    call = {"tool_name": "mcp__a__b", "tool_input": {"cursor_version": "3"}, "tool_use_id": "x"}
    seen = hook("claude-code", {"session_id": "s", "hook_event_name": "PostToolUse", **call})
    assert [each.agent for each in seen.sightings] == ["claude-code"]
