import pytest

from trajectories.parse.choices import closing_question, is_substantial, picked_option
from trajectories.parse.topics import title_from

OFFER = """There are three ways to keep the sessions:

1. **Redis** — fast, but one more service
2. **SQLite** (recommended) — already there
   1. needs WAL
3. **Cookies**: no server state

Which do you prefer?"""
LETTERED = "Option A: Rewrite it\nSome detail.\n\nOption B: Patch it\n\nShould I start?"


@pytest.mark.parametrize(
    "prompt",
    [
        "2",
        "2.",
        "option 2",
        "Go with the second",
        "let's do #2 please",
        "ok, use option 2, it's there",
    ],
)
def test_a_pick_is_a_decision(prompt):
    decision = picked_option(OFFER, prompt)
    assert decision.question == "There are three ways to keep the sessions"
    assert (decision.chosen, decision.derived) == ("SQLite", "reply")
    assert [other.option for other in decision.alternatives] == ["Redis", "Cookies"]


def test_lettered_options_and_a_reason():
    decision = picked_option(LETTERED, "B because time is short")
    assert (decision.chosen, decision.reasoning) == ("Patch it", "because time is short")


def test_options_that_complete_a_question():
    reply = "Do you want me to:\n1. Look first?\n2. Just do it?"
    assert picked_option(reply, "2").chosen == "Just do it"
    assert closing_question(reply) == "Do you want me to: Look first, or Just do it?"


@pytest.mark.parametrize(
    ("reply", "prompt"),
    [
        *(
            (OFFER, prompt)
            for prompt in ("4", "B", "1 and 2", "not 2", "2?", "yes", "a test first")
        ),
        (OFFER, "First, add a test"),
        (OFFER, "do 1, then 2"),
        (OFFER, "2 tests fail"),
        ("I did this:\n1. Read it\n2. Fixed it", "2"),
        ("Which of these apply?\n1. Is it slow?\n2. Is it wrong?", "1. Yes"),
        ("Which?\n```\n1. a\n2. b\n```", "1"),
    ],
)
def test_other_replies_decide_nothing(reply, prompt):
    assert picked_option(reply, prompt) is None


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("Hi Claude! Can you please fix the login bug?", "Fix the login bug"),
        ("fix tests", "Fix tests"),
        (
            "compare the present state of this whole branch with the-long-list-of-open-matters.md",
            "Compare the present state of this whole branch with…",
        ),
        (
            "Implement the following plan:\n\n# Plan: Add rate limits\n\n## Context",
            "Add rate limits",
        ),
        ("/review 12", "Review 12"),
        ("/goal make the importer faster", "Make the importer faster"),
        ("/home/me/app.py crashes at start", "/home/me/app.py crashes at start"),
        ("```\nlog\n```\nwhy does the build hang?", "Why does the build hang?"),
        ('Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1', "KeyError: 1"),
        ("[Image #1] center the logo in @src/App.tsx", "Center the logo in src/App.tsx"),
        ("fix https://github.com/acme/shop/issues/12", "Fix shop#12"),
        ("ログイン画面を直して。急ぎです。", "ログイン画面を直して"),
        (
            "move the session store from Redis to SQLite, so that we need one service fewer to run",
            "Move the session store from Redis to SQLite",
        ),
    ],
)
def test_titles(prompt, title):
    assert is_substantial(prompt)
    assert title_from(prompt) == title


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "yes",
        "2",
        "Yep, let's do it!",
        "go with option B",
        "commit and push",
        "/clear",
        "hi there",
    ],
)
def test_prompts_that_title_nothing(prompt):
    assert not is_substantial(prompt)


@pytest.mark.parametrize(
    ("reply", "question"),
    [
        ("Done. **Shall I push?**\n", "Shall I push?"),
        ("Want me to go on? I can also wait.", "Want me to go on?"),
        ("Which one?\n\n1. Redis\n2. SQLite", "Which one?"),
        ("Why did it fail?\n\nThe path was wrong.", ""),
        ("Run:\n```\nls a?\n```", ""),
        ("Is it fixed?\n- Yes.\n\nAll pass.", ""),
    ],
)
def test_closing_question(reply, question):
    assert closing_question(reply) == question


def test_gits_mark_for_an_untracked_file_is_no_question():
    assert closing_question("Done.\n\n`git status` shows it as untracked: `?? notes.md`.") == ""
