import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.sample_sightings import described, seeded
from trajectories.parse.relay_lines import fingerprint, received_messages, sent_messages
from trajectories.sightings import Prompt, Reply

#: What agent-relay 1.0.8's own parser made of each input.
CASES = json.loads((Path(__file__).parents[1] / "data" / "relay-inline-cases.json").read_text())
#: A reply's last line ends when it is printed, and later versions read `<<<` bodies.
DIFFERENT = {"->relay:Bob no newline": "no newline", "->relay:Bob <<<\nx\n>>>\n": "x"}
#: agent-relay knows only a fence of backticks in the first column.
QUOTED = ("  ```\n->relay:Bob indentedfence\n  ```\n", "~~~\n->relay:Bob tilde\n~~~\n")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["input"])
def test_agrees_with_agent_relay(case):
    expected = [(c["to"], c["kind"], c["body"], c.get("thread", "")) for c in case["commands"]]
    if case["input"] in DIFFERENT:
        expected = [("Bob", "message", DIFFERENT[case["input"]], "")]
    elif case["input"] in QUOTED:
        expected = []
    assert [(m.to, m.kind, m.body, m.thread) for m in sent_messages(case["input"])] == expected


def test_each_sent_message_is_its_own_event():
    reply, *sent = described(Reply, text="->relay:Bob ok\n->relay:Bob ok")
    [_, tomorrow] = described(Reply, text="->relay:Bob ok", key="another")
    assert [(e.type, e.content, e.raw["to"]) for e in sent] == [("message_sent", "ok", "Bob")] * 2
    assert len({event.id for event in (*sent, tomorrow)}) == 3
    assert sent[0].parents == [reply.id]


def test_a_received_message_is_no_prompt():
    text = "Relay message from Ann in #dev [1a2b3c4d]: one two\n"
    text += "Relay message from Bob [ff]: DB_PASS=abc"
    first, second = described(Prompt, text=text)
    assert (first.type, first.content, first.parents) == ("message_received", "one two", [])
    assert first.raw == {
        "from": "Ann",
        "channel": "#dev",
        "delivery": "1a2b3c4d",
        "fingerprint": fingerprint("one\n  two"),
    }
    assert second.content == "DB_PASS=[REDACTED]"


def test_a_quoted_message_is_a_prompt():
    [event] = described(Prompt, text="Why do I see this?\nRelay message from Ann [1]: hi")
    assert event.type == "prompt"


names = st.from_regex(r"[A-Za-z][A-Za-z0-9_-]{0,8}", fullmatch=True)
bodies = st.lists(st.from_regex(r"\w{1,8}", fullmatch=True), min_size=1, max_size=8).map(" ".join)


@seeded
@given(st.lists(st.tuples(names, bodies), max_size=4))
def test_messages_are_read_back(pairs):
    reply = "\n".join(f"->relay:{name} {body}\nSome prose." for name, body in pairs)
    prompt = "\n".join(f"Relay message from {name} [id]: {body}" for name, body in pairs)
    assert [(message.to, message.body) for message in sent_messages(reply)] == pairs
    assert [(message.sender, message.body) for message in received_messages(prompt)] == pairs
