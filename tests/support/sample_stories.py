"""Stories to render: a worked one, and strategies for any."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from msgspec import to_builtins

from trajectories.model import (
    Alternative,
    Chapter,
    Commit,
    Decision,
    Event,
    Issue,
    Participant,
    Retrospective,
    Story,
    Tokens,
    Trajectory,
    event_id,
)

START = 1_773_480_600_000
ID = "traj_sample01"
HOSTILE = (
    "<img src=x onerror=alert(1)> ![i](https://evil.invalid/i.png) [l](javascript:x) @octocat #12 "
    "[bold red]rich[/] \x1b[2J **b** ~~s~~ www.evil.invalid </details>\n# Heading\n```\n"
    "| a | b |\n|---|---|\n[ref]: https://evil.invalid\n===\n<script>"
)


def event(type, content, **fields):
    return Event(id="", ts=0, type=type, content=content, agent="claude-code", **fields)


def call(kind, content, outcome="ok", signature="", files=(), excerpt=None, **raw):
    return event(
        "error" if outcome == "failed" else "tool_call",
        content,
        kind=kind,
        outcome=outcome,
        signature=signature,
        files=list(files),
        excerpt=excerpt or {},
        raw=raw,
    )


def edit(path, **raw):
    return call("edit", f"Edited {path}", files=[path], changed=[path], **raw)


def check(outcome, signature="pytest", **raw):
    return call("test", f"Ran {signature}", outcome, signature, **raw)


def decided(question, chosen, *rejected, raw=None, **fields):
    alternatives = [Alternative(*each) for each in rejected]
    decision = Decision(question=question, chosen=chosen, alternatives=alternatives, **fields)
    return event("decision", decision.sentence, raw=to_builtins(decision) | (raw or {}))


def story_of(*chapters, title="Add login", detail="steps", **fields):
    """Each chapter is a title and its events, which get ids and times a second apart."""
    made, ts = [], START
    for number, (heading, events) in enumerate(chapters):
        chapter = Chapter(id=f"ch_{number}", title=heading, agent="claude-code", started_at=ts)
        for each in events:
            ts += 1000
            each.id, each.ts, each.trajectory = each.id or event_id(str(ts)), ts, ID
        chapter.events = list(events)
        made.append(chapter)
    task = Trajectory(id=ID, title=title, status="active", started_at=START, title_source="given")
    agents = [Participant(name="claude-code", role="lead", joined_at=START)]
    return Story(trajectory=task, detail=detail, agents=agents, chapters=made, **fields)


def worked_story(detail="steps"):
    newer = decided("Session store", "Redis", ("Postgres", "too slow"), reasoning="It expires keys")
    newer.id = event_id("newer")
    run = {"input": "pytest -q", "output": "E  KeyError: 'user'\n1 failed"}
    story = story_of(
        (
            "Explore",
            [
                event("prompt", "Add a login form"),
                event("thinking", "Sessions first."),
                event("reply", "Let me look around."),
                *(call("read", f"Read {name}", files=[name]) for name in ("a.py", "b.py", "a.py")),
                call("search", "Searched for session"),
                decided("Session store", "Postgres", raw={"replacedBy": newer.id}),
                edit("cookies.py", undone=True),
                event("reply", "**Two** ways are open. Which store do you want?"),
            ],
        ),
        (
            "Build",
            [
                event("prompt", "2", raw={"question": "Which store do you want?"}),
                newer,
                decided("Form library?", "None", derived="question"),
                check("failed", error="KeyError: 'user'", excerpt=run, tool="Bash", toolUseId="t1"),
                edit("login.py", added=12, removed=3),
                check("ok", summary="14 passed"),
                event("commit", "Add login", raw={"sha": "abc1234def"}),
            ],
        ),
        detail=detail,
        retrospective=Retrospective(summary="Login works.", learnings=["Cookies are too small"]),
        commits=[Commit("abc1234def", "Add login")],
        files=["login.py"],
        tokens={"scripted": Tokens(input=10, output=5, cache_read=100, cache_write=1)},
    )
    story.trajectory.issues = [
        Issue(system="linear", id="ENG-456", url="https://l.invalid/ENG-456")
    ]
    return story


def hostile_story(text=HOSTILE):
    excerpt = {"input": text, "output": text, "diff": text}
    events = [
        event("prompt", text, raw={"question": text}),
        decided(text, text + "!", (text, text), reasoning=text),
        call("test", text, "failed", text, excerpt=excerpt, error=text),
        edit(text),
        event("note", text),
        event(text, text),
        event("message_sent", text, raw={"to": text}),
        event("pull_request", text, raw={"url": "javascript:alert(1)", "title": text}),
        event("commit", text, raw={"sha": text}),
        event("reply", text),
    ]
    events[4].agent = text
    story = story_of(
        (text, events),
        title=text,
        detail="full",
        retrospective=Retrospective(summary=text, approach=text, challenges=[text]),
        commits=[Commit(text, text)],
        files=[text],
    )
    story.trajectory.description, story.trajectory.tags = text, [text]
    story.trajectory.issues = [Issue(system="plain", id=text, url=text)]
    return story


seeded = settings(
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
words = st.text(st.characters(codec="utf-8"), max_size=12)
names = st.text("abcdef-é😀", min_size=1, max_size=6)
moments = st.integers(1_000_000_000_000, 2_000_000_000_000)
lists = st.lists(names, max_size=2)
facts = st.dictionaries(names, st.one_of(words, st.integers(-9, 9), lists, st.none()), max_size=2)
decisions = st.builds(
    Decision,
    question=names,
    chosen=words,
    alternatives=st.lists(st.builds(Alternative, names, words), max_size=2),
    reasoning=words,
    derived=st.sampled_from(["", "plan"]),
    key=words,
)
_event_fields = {
    "id": st.uuids().map(lambda each: event_id(each.hex)),
    "ts": moments,
    "content": words,
    "trajectory": st.just(ID),
    "significance": st.sampled_from(["", "low", "critical", "unusual"]),
    "parents": st.lists(names.map(event_id), max_size=1),
    "excerpt": st.dictionaries(st.sampled_from(["input", "output", "diff"]), words),
    **dict.fromkeys(["source", "session", "chapter", "outcome", "signature"], words),
    "kind": st.sampled_from(["", "edit", "test"]),
    "agent": st.sampled_from(["", "codex", "codex/explore"]),
    **dict.fromkeys(["files", "tags"], lists),
}
_types = st.sampled_from(["prompt", "reply", "thinking", "tool_call", "error", "note", "odd-one"])
events = st.builds(Event, type=_types, raw=facts, **_event_fields) | st.builds(
    Event, type=st.just("decision"), raw=decisions.map(to_builtins), **_event_fields
)
chapters = st.builds(
    Chapter,
    id=st.uuids().map(lambda each: f"ch_{each.hex}"),
    title=words,
    agent=words,
    started_at=moments,
    ended_at=st.none() | moments,
    title_source=st.sampled_from(["", "given", "commit"]),
    events=st.lists(events, max_size=4),
)
stories = st.builds(
    Story,
    trajectory=st.builds(
        Trajectory,
        id=st.just(ID),
        title=words | st.just("😀" * 400) | st.just("long " * 200),
        started_at=moments,
        title_source=st.sampled_from(["", "given", "prompt"]),
        description=words,
        named=st.booleans(),
        completed_at=st.none() | moments,
        lapsed=st.booleans(),
        last_at=moments,
        issues=st.lists(
            st.builds(Issue, system=names, id=names, url=words, title=words), max_size=2
        ),
        tags=lists,
        extra=facts,
    ),
    detail=st.sampled_from(["story", "steps", "full"]),
    project=words,
    agents=st.lists(st.builds(Participant, name=words, role=words, joined_at=moments), max_size=2),
    chapters=st.lists(chapters, max_size=3),
    retrospective=st.none()
    | st.builds(
        Retrospective,
        summary=words,
        approach=words,
        decisions=st.lists(decisions, max_size=2),
        learnings=lists,
        confidence=st.none() | st.floats(0, 1),
        derived=st.booleans(),
        outdated=st.booleans(),
    ),
    commits=st.lists(st.builds(Commit, st.uuids().map(lambda each: each.hex), words), max_size=2),
    files=lists,
    tokens=st.dictionaries(names, st.builds(Tokens, st.integers(0, 99)), max_size=2),
)
