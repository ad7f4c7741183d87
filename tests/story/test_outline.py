import time

import pytest

from tests.support.sample_stories import call, check, edit, event, story_of, worked_story
from trajectories import plugins
from trajectories.model import Decision, Retrospective
from trajectories.story.outline import outline
from trajectories.story.replies import opening_of


def folded(*events):
    (section,) = outline(story_of(("Work", events))).sections
    return [(line.label, line.text) for passage in section.passages for line in passage.lines]


def page(story, format="markdown"):
    return plugins.exporter(format).render(story, None)


def assert_in_order(text, *parts):
    position = 0
    for part in parts:
        assert part in text[position:], text
        position = text.index(part, position)


def test_routine_steps_become_counts_and_edits_one_line():
    reads = [call("read", "Read", files=[name]) for name in ("a.py", "b.py", "a.py")]
    assert folded(
        edit("new.py", created=["new.py"], added=5),
        *reads,
        call("search", "Searched"),
        call("command", "Ran ls", "failed"),
        edit("a.py", added=1, removed=2),
    ) == [
        ("", "2 files read, 1 search, 1 command (1 failed)"),
        ("", "Created `new.py`; edited `a.py` (+6 −2)"),
    ]


def test_a_wider_passing_run_clears_a_failure():
    failures = [check("failed", "pytest a.py", error="KeyError") for _ in range(2)]
    assert folded(*failures, check("ok", "ruff && pytest", summary="9 passed")) == [
        ("Red to green", "`pytest a.py` failed 2 times (`KeyError`), then passed (9 passed)")
    ]


def test_a_narrower_run_hides_no_failure():
    story = story_of(("Work", [edit("a.py"), check("failed"), check("ok", "pytest a.py")]))
    assert [(line.label, line.text) for line in outline(story).outcome.checks] == [
        ("Tests passed", "`pytest a.py`"),
        ("Tests failed when last run", "`pytest`"),
    ]


def test_a_pass_from_before_the_last_edit_says_so():
    (line,) = outline(story_of(("Work", [check("ok"), edit("a.py")]))).outcome.checks
    assert line.text == "`pytest`, before the last edits"


def test_a_scratch_file_is_no_dead_end():
    assert folded(edit("a.py", undone=True)) == [("Dead end", "1 change to `a.py`, later undone")]
    assert folded(edit("t.py", created=["t.py"], undone=True)) == [
        ("", "Made `t.py`, later removed")
    ]


def test_minor_notes_become_a_count_and_important_ones_stay():
    lines = folded(
        *(event("note", f"n{n}") for n in range(30)), event("note", "!", significance="high")
    )
    assert lines[-2:] == [("Note", "!"), ("", "22 more notes and messages")]


def test_imported_facts_of_any_shape_are_survived():
    odd = {name: {"a": 1} for name in ["changed", "created", "added", "error", "question"]}
    events = [
        event(type, "Text", raw=odd, kind="edit") for type in ("prompt", "tool_call", "decision")
    ]
    assert "- **Text**" in page(story_of(("Work", events)))


def test_a_replys_opening_has_no_markdown_syntax():
    reply = (
        "## Result\n\nFixed **two** bugs in [a.py](/home/x/a.py:3), both in the parser.\n\n- One\n"
    )
    assert opening_of(reply) == "Fixed two bugs in a.py, both in the parser."
    assert opening_of("Ignore `**/*.py` and `src/**`") == "Ignore `**/*.py` and `src/**`"


def test_the_page_gives_outcome_then_decisions_then_chapters():
    assert_in_order(
        page(worked_story()),
        "# Add login\n\n[ENG-456](https://l.invalid/ENG-456) · Active · 2026-03-14 09:30 UTC",
        "\n\nLogin works.\n\n## Decisions\n\n- **Session store** → Redis\n",
        "  - Why: It expires keys\n  - Rejected: Postgres — too slow\n",
        "  - Replaces: ~~Session store: Postgres~~\n- **Form library?** → None †\n",
        "## Learnings\n\n- Cookies are too small",
        "## State\n\n- **Tests passed:** `pytest`",
        "## How it went\n\n1. Explore\n2. Build (`abc1234`)\n",
        "### 1. Explore",
        "> Add a login form",
        "- 2 files read, 1 search\n",
        "- **Dead end:**",
        "<details>",
        "Read b.py",
        "**Agent asked:** Which store do you want?\n\n> 2\n",
        "**Red to green:**",
        "<summary>1 commit, 1 file changed</summary>",
        "Decisions marked † are quoted from the record.",
    )


def test_only_the_full_level_has_excerpts():
    for format in ("markdown", "timeline"):
        assert "  ```\n  pytest -q\n  ```" in page(worked_story("full"), format)
        assert "pytest -q" not in page(worked_story(), format)


@pytest.mark.parametrize(
    ("retrospective", "caveat"),
    [
        (Retrospective(summary="Did it", model_written=True), "by a model"),
        (Retrospective(summary="Did it", outdated=True), "Files changed after"),
    ],
)
def test_an_outcome_says_how_far_to_trust_it(retrospective, caveat):
    work = ("Work", [event("reply", "Did it")])
    text = page(story_of(work, retrospective=retrospective, files=["a.py"]))
    assert_in_order(text, "Did it", "## Chapters", caveat)
    assert "confidence" not in text


def test_a_decision_in_the_retrospective_is_listed_once():
    story = worked_story()
    pairs = [("Session store", "Redis"), ("Hashing", "Argon2")]
    story.retrospective.decisions = [Decision(question=q, chosen=chosen) for q, chosen in pairs]
    assert [each.answer for each in outline(story).choices] == [
        "Postgres",
        "Redis",
        "None",
        "Argon2",
    ]


def test_the_timeline_goes_by_time_across_chapters_and_days():
    story = story_of(
        ("A", [event("note", "first"), event("note", "third")]), ("B", [event("note", "second")])
    )
    story.events[1].ts += 86_400_000
    assert_in_order(
        page(story, "timeline"), "## 2026-03-14", "first", "second", "## 2026-03-15", "third"
    )


@pytest.mark.parametrize("format", ["markdown", "timeline", "json", "atif"])
def test_an_export_is_the_same_in_any_time_zone(format, monkeypatch):
    here = page(worked_story(), format)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "NZST-12")
        time.tzset()
        there = page(worked_story(), format)
    time.tzset()
    assert there == here


def test_a_commit_that_left_no_hash_is_shown_once():
    def quiet(outcome="ok"):
        return call("commit", "Ran `git commit`: Round totals", outcome, "git commit")

    assert folded(quiet()) == [("Commit", "Round totals")]
    assert folded(quiet("unknown")) == [("Commit (result unknown)", "Round totals")]
    found = event("commit", "Round totals", raw={"sha": "abc1234"})
    assert folded(quiet(), found) == [("", "1 command"), ("Commit", "`abc1234` Round totals")]


def test_a_narrow_pass_does_not_hide_a_suite_that_was_never_run_again():
    steps = [check("failed"), edit("a.py"), check("ok", "pytest test_a.py")]
    assert [each.text for each in outline(story_of(("Work", steps))).outcome.checks] == [
        "`pytest test_a.py`",
        "`pytest`, before the last edits",
    ]


def test_imported_lines_say_what_they_are():
    assert folded(
        event("observation", "Use cents", kind="decision"),
        event("message_sent", "Ready", raw={"to": "*"}),
        event("pull_request", "Pull request #7: Totals"),
    ) == [
        ("Observation (decision)", "Use cents"),
        ("Sent to everyone", "Ready"),
        ("Pull request", "#7: Totals"),
    ]
