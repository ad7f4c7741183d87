"""The outcome that is quoted from made-up sessions."""

import pytest

from tests.story.test_prose import call, diff, edit, prompt, reply
from trajectories.model import Event
from trajectories.story.quoted_outcome import quoted_outcome
from trajectories.story.turns import HANDED_OVER

TITLE = "Limit refunds to the amount paid"
ASK = prompt("refunds can be larger than the order, stop that")
LIMIT = "Refunds are now limited to the amount paid for the order."
CHANGED = {"type": "file_change", "content": "bank/refunds.py", "files": ["bank/refunds.py"]}


def outcome(*steps, title=TITLE):
    events = [
        Event(**{"id": f"evt_{n}", "ts": n * 1000, "session": "one", **step})
        for n, step in enumerate(steps)
    ]
    return quoted_outcome(events, title)


def told(report):
    found = outcome(ASK, CHANGED, reply(report))
    return found.text if found else ""


@pytest.mark.parametrize(
    "report",
    [
        f"Done! Here's a summary:\n\n{LIMIT} All 3 tests pass.\n\nWant me to push?",
        f"The implementation is complete.\n\n**Result:** {LIMIT}",
        f"The changes are complete:\n- {LIMIT}",
        f"{LIMIT}\n\n## Test plan\n- [ ] Try a refund on staging\n\nAcked-By: A <a@b.invalid>",
        f"{LIMIT} You can lift the limit later if you want.",
        f"{LIMIT}\n\nAn order counts as paid only if:\n```\npaid >= total\n```",
        f"{LIMIT}\n\n**Removed from the cart:**\n```\nspare\n```",
        f"{LIMIT}\n\nAdded the import of `Decimal` at the top.",
        f"{LIMIT}\n\n| Test | Result |\n|---|---|\n| test_limits_refunds | passes now |",
        f"{LIMIT}\n\n## Required setup\n1. Create a refund limit in the bank's console",
    ],
)
def test_talk_checks_chores_and_fragments_are_left_out(report):
    assert told(report) == LIMIT


def test_files_and_line_numbers_give_way_to_the_change():
    said = "Added a check that limits each refund to the amount paid"
    assert told(f"1. **`src/shop/bank/refunds.py:12`** — {said} (line 40)") == f"{said}."


def test_a_path_is_never_shortened_into_another():
    said = "Refund limits are now read from `.shop/bank/limits.toml` for each order."
    assert told(said) == said
    assert "`…/bank/limits.toml`" in told(said.replace(".shop", "etc/shop"))


def test_a_table_of_changes_is_read():
    row = "| `src/shop/bank/refunds.py:12` | 1 | Refunds are now limited to the amount paid |"
    text = told(f"Done.\n\n| File | N | Fix |\n|-|-|-|\n{row}")
    assert text.endswith("Refunds are now limited to the amount paid.")


def test_a_short_list_stays_under_the_sentence_that_introduces_it():
    report = "Refunds are now limited to the amount paid, which counts:\n- the goods\n- the postage"
    assert told(report) == report.replace(":\n", ":\n\n")


def test_a_sentence_that_says_what_a_list_achieves_follows_it():
    items = f"- {LIMIT}\n- Refunds of an unpaid order are now refused at once."
    why = "This ensures that the shop never pays back more than the amount paid."
    assert told(f"Changes made:\n{items}\n\n{why}") == f"{items}\n\n{why}"


def test_the_problem_comes_first():
    problem = "A refund could be larger than the order, because the amount paid was never checked."
    plan = f"# {TITLE}\n\n## Context\n\n{problem}\n\n## Steps\n\nEdit the module.\n\n{HANDED_OVER}"
    found = outcome(prompt(f"Implement the following plan:\n\n{plan}"), CHANGED, reply(LIMIT))
    assert (found.text, found.events) == (f"{problem}\n\n{LIMIT}", ["evt_0", "evt_2"])


def described(body):
    request = {"type": "pull_request", "content": TITLE, "raw": {"body": body, "title": TITLE}}
    found = outcome(ASK, CHANGED, reply(LIMIT), prompt("open a PR"), request)
    assert found.source == "pull_request"
    return found.text


def test_a_pull_requests_description_is_kept_whole_but_for_its_checklist():
    opening = "Refunds were wrong. You can no longer refund more than was paid."
    items = "- Cap each refund\n- Drop Python 3.8"
    risk = "Old clients will see an error."
    body = f"{opening}\n\n## Changes\n{items}\n\n## Risks\n{risk}\n\n## Test plan\n- [ ] Try it"
    assert described(f"{body}\n\nCloses #7") == f"{opening}\n\n{items}\n\nRisks: {risk}"


@pytest.mark.parametrize(
    "said",
    [
        "退款金额现在不能超过已支付的金额，超出的部分会被拒绝。",
        "Erstattungen sind jetzt auf den Betrag begrenzt.",
    ],
)
def test_another_language_is_quoted_from_its_opening(said):
    assert told(said) == described(said) == said


def test_a_commits_sentences_keep_their_order():
    body = "Floats drift over time. Refunds are now limited to the amount paid, in whole cents."
    commit = {"type": "commit", "content": "Cap refunds", "raw": {"sha": "1a2b3c4", "body": body}}
    assert outcome(ASK, CHANGED, commit).text == body


def test_work_that_was_never_reported_on_is_told_by_what_was_announced():
    said = "I'll add a check that limits each refund to the amount paid for the order."
    found = outcome(ASK, reply(said), edit(), CHANGED)
    assert found.text == "Add a check that limits each refund to the amount paid for the order."


def test_a_change_that_was_scrapped_is_left_out():
    first = "Refunds above the amount paid now wait in `approval_queue` for a manager."
    queue = "approval_queue.append(refund)"
    steps = ASK, diff(f"+{queue}"), CHANGED, reply(first), prompt("Scrap that, just cap them")
    assert outcome(*steps, diff(f"-{queue}"), CHANGED, reply(LIMIT)).text == LIMIT


def test_a_commit_that_was_amended_away_is_not_quoted():
    script = "git commit -m 'Queue large refunds' -m 'Large refunds now wait for a manager.'"
    made = call("commit", script, raw={"commits": [{"sha": "1a2b3c4"}]})
    assert outcome(ASK, CHANGED, made, reply(LIMIT)).text == LIMIT


def test_a_commits_item_may_wrap_after_a_colon_inside_brackets():
    item = "Limit each refund to the amount paid for the order (in two states:\n  open or closed)"
    raw = {"sha": "1a2b3c4", "body": f"- {item}"}
    found = outcome(ASK, CHANGED, {"type": "commit", "content": "Cap refunds", "raw": raw})
    assert found.text == f"{' '.join(item.split())}."


def test_a_reviews_verdict_is_not_the_outcome():
    verdict = "Summary of the changes under review:\n- A minimal, focused limit on the refunds paid"
    steps = ASK, CHANGED, reply("Done."), prompt("Now review the other branch"), reply(verdict)
    assert outcome(*steps) is None


def test_a_placeholder_is_no_description():
    raw = {"body": "Description to follow...", "title": TITLE}
    request = {"type": "pull_request", "content": TITLE, "raw": raw}
    assert outcome(ASK, CHANGED, reply(LIMIT), request).text == LIMIT
