import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.repos import marker
from tests.support.sample_sightings import called, described, seeded, stored
from trajectories.parse.coerce import retrospective_from
from trajectories.parse.markers import EXAMPLES, MAX_MARKERS, split_markers
from trajectories.sightings import Prompt, Reply, Thinking

DECISION = marker("decision", title="Store", chosen="SQLite", alternatives=["Redis"], reasoning="R")
BODY = '{"title": "Store", "chosen": "SQLite"}'


def wrapped(body, kind="decision"):
    return f"[[TRAJECTORY:{kind}]]{body}[[/TRAJECTORY]]"


def test_a_marker_becomes_an_event_and_leaves_the_reply():
    reply, decision = described(Reply, text=f"Before.\n\n{DECISION}\n\nAfter.")
    assert reply.content == "Before.\n\nAfter."
    assert (decision.type, decision.content) == ("decision", "Store: SQLite")
    assert decision.raw["alternatives"] == [{"option": "Redis"}]
    assert decision.parents == [reply.id]


def test_hook_and_transcript_give_one_id():
    [by_hook] = described(Reply, text=DECISION)
    [by_transcript] = described(Reply, text=f"{DECISION}\n", source="transcript", session="fork")
    assert by_hook.id == by_transcript.id


@pytest.mark.parametrize(
    "text",
    [
        f"[[ trajectory: Decision ]]\n{BODY}\n[[/trajectory:decision]]",
        f"[[TRAJECTORY:decision]]{BODY}",
        wrapped(f"\n```json\n{BODY}\n```\n"),
        f"`{wrapped(BODY)}`",
        f"**{wrapped(BODY)}**",
        wrapped('{"title": "Store", "chosen": "SQLite",}'),
        wrapped("{'title': 'Store', 'chosen': 'SQLite'}"),
        wrapped("""{title:"Store",chosen:'SQLite'}"""),
        wrapped("{“title”: “Store”, “chosen”: “SQLite”}"),
        wrapped('{Question: "Store", choice: "SQLite"}'),
        wrapped('{"title": "Store", "chosen": "SQLite", "reasoning": "two\nlines"}'),
    ],
)
def test_what_models_really_write(text):
    rest, [found] = split_markers(text)
    assert (rest, found.content) == ("", "Store: SQLite")


def test_a_marker_after_a_closed_fence_counts():
    rest, found = split_markers(f"```py\r\ncode\r\n```\r\n{DECISION}")
    assert (rest, len(found)) == ("```py\r\ncode\r\n```", 1)


@pytest.mark.parametrize(
    "text",
    [
        f"```\n{DECISION}\n```",
        f"~~~\n{DECISION}",
        f"````md\n```\n{DECISION}\n```\n````",
        f"Write `{DECISION}` to record one.",
        "Open with `[[TRAJECTORY:decision]]` and close with `[[/TRAJECTORY]]`.",
        wrapped("{...}"),
        f"<private>{DECISION}</private> Done.",
        "See: " + " ".join(EXAMPLES.values()),
    ],
)
def test_quotations_do_not_count(text):
    assert {event.type for event in described(Reply, text=text)} <= {"reply"}


def test_only_replies_hold_markers():
    events = [
        *described(Prompt, text=DECISION),
        *described(Thinking, text=DECISION),
        *called("Bash", {"command": f"echo '{DECISION}'"}, DECISION),
    ]
    assert [event.type for event in events] == ["prompt", "thinking", "tool_call"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (wrapped('{"title": "a" "chosen": "b"}'), "not valid"),
        (wrapped('{"title": "a", "chosen": }'), "not valid"),
        ('[[TRAJECTORY:decision]]{"title": "cut', "not valid"),
        (wrapped("[1]"), "one JSON object"),
        (wrapped("{}"), '"title"'),
        (wrapped("{}", "retrospective"), '"summary"'),
        (wrapped(BODY, "idea"), "The kinds are"),
        (wrapped('{"a":' * 2000 + "1" + "}" * 2000), "nested"),
        (marker("decision", title="x" * 20_000), "longer"),
    ],
    ids=range(9),
)
def test_a_malformed_marker_is_a_note_that_says_how_to_fix_it(text, cause):
    [note] = described(Reply, text=text)
    assert (note.type, note.raw["kind"]) == ("note", "marker")
    assert cause in note.raw["problem"]
    assert len(note.content) <= 1500


def test_too_many_markers():
    _, found = split_markers("".join(marker("chapter", title=f"c{n}") for n in range(500)))
    assert [each.type for each in found] == ["chapter"] * MAX_MARKERS + ["note"]


def test_the_other_kinds():
    text = wrapped("Testing", "chapter") + marker("lesson", text="Run make", files=["Makefile"])
    chapter, lesson, retrospective = described(Reply, text=text + marker("retro", summary="Done"))
    assert (chapter.content, chapter.raw) == ("Testing", {"titleSource": "given"})
    assert (lesson.content, lesson.raw) == ("Run make", {"files": ["Makefile"]})
    assert retrospective.raw == {"summary": "Done"}


def test_marker_fields_are_redacted():
    text = marker(
        "decision", title="Login", chosen='password="letmein"', reasoning="PGPASSWORD=abc1"
    )
    assert "letmein" not in stored(events := described(Reply, text=text))
    assert events[0].raw["reasoning"] == "PGPASSWORD=[REDACTED]"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (0.8, 0.8),
        ("80%", 0.8),
        (80, 0.8),
        ("8/10", 0.8),
        ("High", 0.9),
        (0, 0),
        (7, None),
        (-1, None),
    ],
)
def test_confidence(written, expected):
    assert retrospective_from({"summary": "s", "confidence": written}).confidence == expected


def test_a_loose_retrospective():
    made = retrospective_from({"Summary": "s", "lessons_learned": "one", "decisions": ["Use JWT"]})
    assert (made.learnings, made.decisions[0].question) == (["one"], "Use JWT")


words = st.text(min_size=1, max_size=30).map(str.strip).filter(bool)
values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)
NAMES = ["title", "chosen", "alternatives", "summary", "decisions", "confidence", "text"]


@seeded
@given(words, words)
def test_any_decision_is_read_back(title, chosen):
    rest, [found] = split_markers(f"Before {marker('decision', title=title, chosen=chosen)}")
    assert (rest, found.raw["question"], found.raw["chosen"]) == ("Before", title, chosen)


@seeded
@given(
    st.sampled_from(list(EXAMPLES)),
    st.dictionaries(st.sampled_from(NAMES), values),
    st.integers(0, 9),
)
def test_any_object_gives_one_event(kind, fields, cut):
    body = json.dumps(fields)
    events = described(Reply, text=wrapped(body[: max(len(body) - cut, 2)], kind))
    assert [event.type for event in events] in ([kind], ["note"])
    assert stored(events)
