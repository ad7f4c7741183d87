"""A page holds what is the work's own, and what a reviewer can read without the conversation."""

import pytest

from tests.story.test_summary import fix, titled
from trajectories import api
from trajectories.model import Decision, Event
from trajectories.story.choices import Choice, featured
from trajectories.story.turns import HANDED_OVER
from trajectories.story.unfinished import left_in

PROBLEM = "Invoices with two lines show a negative total."
PLAN = f"Implement the following plan:\n\n# Signed totals in add\n\n## Context\n\n{PROBLEM}\n\n"


def test_the_agents_own_plan_gives_the_title_and_the_problem(repo):
    fix(repo, f"{PLAN}{HANDED_OVER}, read the transcript.")
    assert titled(repo) == ("Signed totals in add", "plan")
    assert f"{PROBLEM}\n\n`add` now returns the sum" in repo.run("publish", "--dry-run").stdout


def test_a_plan_that_a_person_pasted_is_not_quoted(repo):
    fix(repo, PLAN)
    assert "negative total" not in repo.run("publish", "--dry-run").stdout


def test_a_report_that_sums_up_earlier_turns_is_preferred(repo):
    session = fix(repo, report="Changed the operator that `add` applies to its arguments.")
    session.prompt("cover it")
    session.write("test_app.py", "assert add(1, 1) == 2\n")
    session.stop(
        "Totals were negative, as `add` subtracted. Fixed the negative totals in `app.py`."
    )
    page = api.export(repo.project())
    assert "Totals were negative" in page and "Later:" not in page


def test_what_follows_the_next_steps_is_not_left_to_do():
    report = "## Next steps\n- Price the gift cards\n\n---\n\nThe notes are in the wiki."
    assert left_in(report) == ["Price the gift cards"]


@pytest.mark.parametrize(
    ("origin", "text", "shown"),
    [
        ("reply", "Refunds skip the queue because the bank answers within seconds.", True),
        ("reply", "Totals are rounded only once, since rounding each line drifted.", False),
        ("reply", "The ledger has the currency, so I don't need a lookup table.", False),
        ("reply", "Keep the signing key safe, as you never send it to the bank.", False),
        ("reply", "`bank/refunds.py` — Added a timeout and a retry counter.", False),
        ("plan", "Replace lines 10-24 with a loop over the ledger instead of the cart.", False),
        ("commit", "Extract a ledger helper. Drop the unused currency table.", False),
        ("commit", "Keep cents as integers rather than floats.", True),
    ],
)
def test_quotations_that_are_worth_a_line(origin, text, shown):
    event = Event(id="evt_1", ts=1, type="decision", content=text)
    choice = Choice(number=1, decision=Decision(question=text, derived=origin), event=event)
    opening = "Fix totals\nRounding each line drifted. Totals are now rounded once."
    assert bool(featured([choice], opening)) == shown
