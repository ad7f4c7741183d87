"""What is read from Claude Code's transcripts."""

import json
import tracemalloc

import msgspec
import pytest

from tests.support.transcripts import (
    SAMPLES,
    START,
    append,
    assistant,
    follow,
    latest_by_key,
    only,
    record,
    result,
    texts,
    tokens,
    use,
    user,
    whole,
)
from trajectories.hooks import lines
from trajectories.sightings import Call, Cursor, Prompt, Reply, Signal, Skipped, Thinking, Usage

CLIENT = "claude-code"
FOLDER = SAMPLES / CLIENT


@pytest.fixture
def path(tmp_path):
    return tmp_path / "s1.jsonl"


@pytest.fixture
def read(path):
    return lambda *records: whole(CLIENT, append(path, *records))


def test_a_real_terminal_session():
    found = whole(CLIENT, FOLDER / "interactive.jsonl")
    typed = ["First task", "second", "third", "slow one", "fail now", "deny me", "/st"]
    assert texts(Prompt, found) == typed
    assert [call.status for call in only(Call, found)] == ["ok", "interrupted", "refused"]
    signals = [signal.what for signal in only(Signal, found)]
    assert signals == ["title", "interrupt", "api_error", "interrupt"]
    # The client's own `cost-state` has one more response: the one that chose the title.
    assert tokens(found) == (900, 180, 0, 0)
    assert {each.branch for each in found} == {""}


def test_a_fork_repeats_the_keys_of_what_it_copied():
    original = latest_by_key(whole(CLIENT, FOLDER / "compaction.jsonl"))
    fork = latest_by_key(whole(CLIENT, FOLDER / "compaction.fork.jsonl"))
    new = [each for key, each in fork.items() if key not in original]
    assert [getattr(each, "text", Usage) for each in new] == [
        "Try another way",
        "TXT4 Forked.",
        Usage,
    ]
    assert texts(Prompt, original.values()) == ["First task", "Continue", "Next step"]
    assert texts(Thinking, original.values()) == ["Check first."]
    assert [signal.what for signal in only(Signal, original.values())] == ["compaction"]


def test_only_typed_text_is_a_prompt(read):
    def queued(prompt, mode):
        attachment = {"type": "queued_command", "prompt": prompt, "commandMode": mode}
        return record("attachment", attachment=attachment)

    def command(name, arguments):
        return f"<command-name>/{name}</command-name><command-args>{arguments}</command-args>"

    opened = {"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}
    found = read(
        user([opened, {"type": "text", "text": "Fix it"}, {"type": "image", "source": {}}]),
        user("<task-notification>done</task-notification>"),
        user("from a peer", origin={"kind": "channel"}),
        user("Base directory for this skill", isMeta=True),
        user("A summary", isCompactSummary=True),
        user("<bash-input>ls</bash-input>"),
        user(command("model", "sonnet")),
        user("<local-command-stdout>Set</local-command-stdout>"),
        user("<command-message>review</command-message>\n" + command("review", "a <b> c")),
        user(command("goal", "tests pass")),
        queued("and this", "prompt"),
        queued("finished", "task-notification"),
        user("<div> is misaligned"),
        user("yes"),
        user("yes"),
    )
    typed = ["Fix it", "/review a <b> c", "/goal tests pass", "and this", "<div> is misaligned"]
    assert texts(Prompt, found) == [*typed, "yes", "yes"]


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ("Exit code 1\nPermission to use x denied", "failed"),
        ("<tool_use_error>String to replace not found</tool_use_error>", "failed"),
        ("Claude requested permissions to use x, but you haven't granted it yet.", "refused"),
        ("Permission to use Bash with command rm x has been denied.", "refused"),
        ("[Request interrupted by user for tool use]", "interrupted"),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", "interrupted"),
        ("Cancelled: parallel tool call Bash(make) errored", "interrupted"),
    ],
)
def test_why_a_call_did_not_succeed(read, error, status):
    (call,) = only(Call, read(assistant(use("toolu_a")), result("toolu_a", error, error=True)))
    assert call.status == status


def test_a_result_in_a_later_read_completes_its_call_and_no_text_is_kept(path):
    cursor = Cursor()
    title = {"type": "ai-title", "aiTitle": "SECRET title"}
    append(path, title, user("SECRET ask"), assistant("SECRET", use("toolu_a", command="SECRET")))
    (waiting,) = only(Call, follow(CLIENT, path, cursor))
    assert waiting.status == "pending"
    assert b"SECRET" not in msgspec.json.encode(cursor)
    assert follow(CLIENT, path, cursor) == []
    (done,) = follow(CLIENT, append(path, result("toolu_a", "out", at=9)), cursor)
    assert done == msgspec.structs.replace(waiting, status="ok", output="out")


def test_calls_whose_ids_were_scrubbed_stay_apart(read):
    found = read(
        user("one"),
        assistant(use("REDACTED", command="a"), use("REDACTED", command="b")),
        result("REDACTED", "A"),
        result("REDACTED", "B"),
        assistant(use("REDACTED", command="killed")),
        user("two"),
        assistant(use("REDACTED", command="c")),
        result("REDACTED", "C"),
    )
    pairs = [(call.input["command"], call.output) for call in only(Call, found)]
    assert pairs == [("a", "A"), ("b", "B"), ("killed", ""), ("c", "C")]


def test_tokens_are_counted_once_across_reads_and_by_model(path):
    cursor = Cursor()
    found = follow(CLIENT, append(path, user("go"), assistant("a", id="msg_a", output=1)), cursor)
    append(path, assistant("b", id="msg_a", output=7), assistant("c"), assistant(model="haiku"))
    found += follow(CLIENT, path, cursor)
    totals = {each.model: (each.tokens.input, each.tokens.output) for each in only(Usage, found)}
    assert totals == {"opus": (20, 12), "haiku": (10, 5)}


def test_older_subagents_in_the_parents_file(read):
    def relayed(inner):
        return record(
            "progress", data={"type": "agent_progress", "agentId": "a1", "message": inner}
        )

    found = read(
        user("go"),
        assistant(use("toolu_a", "Task", subagent_type="Explore")),
        user("look around", isSidechain=True),
        assistant("Seen.", isSidechain=True),
        user("Warmup", isSidechain=True, agentId="a0"),
        assistant("Ready.", isSidechain=True, agentId="a0"),
        relayed(assistant(use("toolu_b", "Grep"))),
        relayed(result("toolu_b", "hit")),
        result("toolu_a"),
    )
    calls = [(call.tool, call.agent, call.status) for call in only(Call, found)]
    assert calls == [("Grep", "claude-code/Explore", "ok"), ("Agent", CLIENT, "ok")]
    assert texts(Prompt, found) == ["go"]
    assert [(each.text, each.agent) for each in only(Reply, found)] == [
        ("Seen.", "claude-code/Explore")
    ]


def test_titles_and_pull_requests(read):
    guess = {"type": "ai-title", "aiTitle": "Guess"}
    link = {"type": "pr-link", "prUrl": "https://github.com/o/r/pull/1"}
    found = read(user("go"), guess, {"type": "custom-title", "customTitle": "Mine"}, guess, link)
    assert [each.text for each in found[1:]] == ["Guess", "Mine", link["prUrl"]]


def test_a_record_with_no_believable_time_takes_its_neighbours(read):
    found = read(
        user("go", timestamp=None),
        assistant("a", at=5),
        assistant("b", timestamp="0001-01-01T00:00:00Z"),
        assistant("c", at=2),
    )
    assert [each.ts - START for each in found[:4]] == [5000, 5000, 5000, 2000]


def test_a_bad_line_costs_only_itself_and_is_not_quoted(read):
    found = read(
        b"\xef\xbb\xbf" + json.dumps(user("half \ud83d, \x1b[1m, \0")).encode() + b"\r\n\r\n",
        b'{"type": "user", "SECRET\n',
        b'"SECRET"\n',
        {"type": "user", "message": {"content": 5}},
        {"type": "unheard-of", "message": "any shape", "data": 1},
        b"\0\0\0" + json.dumps(assistant("bad ? byte")).encode().replace(b"?", b"\xff") + b"\n",
    )
    skipped = [each for each in found if isinstance(each, Skipped)]
    assert [each.line for each in skipped] == [3, 4, 5]
    assert "SECRET" not in str([each.cause for each in skipped])
    assert texts(Prompt | Reply, found) == ["half \ufffd, \x1b[1m, \0", "bad \ufffd byte"]


def test_utf16_is_named(read):
    (skipped,) = read((json.dumps(user("go")) + "\n").encode("utf-16"))
    assert "UTF-16" in skipped.cause


def test_a_line_past_the_limit_is_passed_over_in_bounded_memory(path, monkeypatch):
    monkeypatch.setattr(lines, "LINE_LIMIT", 1 << 16)
    append(path, b"x" * (16 << 20) + b"\n", user("after"))
    tracemalloc.start()
    skipped, prompt = follow(CLIENT, path, Cursor())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (skipped.line, skipped.cause, prompt.text) == (1, lines.TOO_LONG, "after")
    assert peak < 4 << 20


def test_a_last_line_with_no_line_feed_waits_unless_imported(path):
    cursor = Cursor()
    append(path, json.dumps(user("go")).encode())
    assert follow(CLIENT, path, cursor) == []
    assert follow(CLIENT, append(path, b""), cursor) == []
    assert whole(CLIENT, path) == follow(CLIENT, append(path, b"\n"), cursor) != []


@pytest.mark.parametrize("replacement", ["x", "x" * 2000])
def test_a_file_that_was_replaced_is_read_from_its_start(path, replacement):
    cursor = Cursor()
    assert follow(CLIENT, path, cursor) == []
    follow(CLIENT, append(path, user("the first file")), cursor)
    path.unlink()
    assert texts(Prompt, follow(CLIENT, append(path, user(replacement)), cursor)) == [replacement]


def test_only_new_bytes_are_read_and_the_cursor_stays_small(path):
    cursor = Cursor()
    append(path, user("go"), *(assistant(use(f"toolu_{n:020}")) for n in range(2000)))
    follow(CLIENT, path, cursor)
    with path.open("r+b") as file:
        file.seek(5000)
        file.write(b"damage\n" * 1000)
    assert [type(each) for each in follow(CLIENT, append(path, user("on")), cursor)] == [Prompt]
    assert len(msgspec.json.encode(cursor)) < 32_000


def test_a_call_follows_the_words_written_in_the_same_millisecond(read):
    reply, call = read(assistant("Now.", id="msg_a"), assistant(use("toolu_a"), id="msg_a"))[:2]
    assert reply.ts < call.ts
