"""Verdicts in the browser: never by accident, named, and with a way back."""

from threading import Timer

import pytest
from playwright.sync_api import expect

from tests.support import prose
from tests.support.browsing import HUMAN, after_refresh, press, propose, statuses
from trajectories import api, times

TEXTS = ("Run migrations before tests", "Never retry a refund", "Prices are in cents")
UNJUDGED = dict.fromkeys(TEXTS, "proposed")
#: Most of its letters are shortcuts.
TYPED = "Remember: amber merges are rarely reverted, but regret remains"


@pytest.fixture
def queue(page, repo):
    """The texts in the order in which Review shows them."""
    propose(repo, *TEXTS)
    press(page, "g r")
    expect(page.locator(".case")).to_have_count(3)
    return page.locator(".statement").all_inner_texts()


def button(page, name):
    return page.locator(".case").first.get_by_role("button", name=name).first


def test_review_with_keys_and_undo(page, repo, queue):
    cases = page.locator(".case")
    press(page, "j a")
    expect(cases).to_have_count(2)
    expect(cases.first).to_be_focused()
    press(page, "r")
    expect(cases).to_have_count(1)
    expect(cases.first).to_be_focused()
    assert statuses(repo) == UNJUDGED | {queue[0]: "active", queue[1]: "rejected"}
    for text in queue[1::-1]:
        press(page, "u")
        expect(page.locator(".case", has_text=text)).to_be_focused()
    assert statuses(repo) == UNJUDGED


@pytest.mark.parametrize("meanwhile", ["a proposal", "the minute", "a verdict elsewhere"])
def test_typing_is_never_disturbed(page, repo, queue, meanwhile, monkeypatch):
    now, edited = times.now, page.locator(".case").first.get_attribute("id")
    change = {
        "a proposal": lambda: propose(repo, "Invoices are numbered without gaps"),
        "the minute": lambda: monkeypatch.setattr(times, "now", lambda: now() + times.MINUTE),
        "a verdict elsewhere": lambda: api.accept_lesson(repo.project(), edited),
    }[meanwhile]
    press(page, "j e Control+a")
    recording = Timer(0.3, change)
    after_refresh(page, lambda: (recording.start(), page.keyboard.type(TYPED, delay=HUMAN)))
    recording.join()
    field = page.locator(f"#{edited} textarea")
    expect(field).to_be_focused()
    expect(field).to_have_value(TYPED)
    assert [statuses(repo)[text] for text in queue[1:]] == ["proposed"] * 2
    expect(page.locator("#receipt")).to_be_hidden()


def test_letters_meant_for_a_field_give_no_verdict(page, repo, queue):
    api.new(repo.project(), "Set the refund rate")
    press(page, "j e Tab Tab r a Escape /")
    page.keyboard.type("refund rate")
    expect(page.locator("#search")).to_have_value("refund rate")
    assert statuses(repo) == UNJUDGED


@pytest.mark.parametrize(("name", "status"), [("Accept", "active"), ("Reject", "rejected")])
def test_a_double_click_is_one_named_verdict_that_can_be_undone(page, repo, queue, name, status):
    box = button(page, name).bounding_box()
    page.mouse.move(box["x"] + 10, box["y"] + 10)
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect(page.locator(".case")).to_have_count(2)
    expect(page.locator("#receipt")).to_contain_text(f"{name}ed: “{queue[0]}”")
    assert statuses(repo) == UNJUDGED | {queue[0]: status}
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".case")).to_have_count(3)
    assert statuses(repo) == UNJUDGED


def test_accept_saves_an_open_edit_and_refuses_an_empty_one(page, repo, queue):
    press(page, "j e Control+a Space")
    for name in ("Save and accept", "Accept"):
        button(page, name).press("Enter")
        expect(page.locator("#toast")).to_contain_text("The wording is empty")
    assert statuses(repo) == UNJUDGED
    page.locator("textarea").first.fill("Amounts are whole numbers")
    button(page, "Accept").click()
    expect(page.locator(".case")).to_have_count(2)
    kept = dict.fromkeys(queue[1:], "proposed")
    assert statuses(repo) == kept | {"Amounts are whole numbers": "active"}


def test_saving_settles_a_conflict(page, repo, project):
    api.remember(project, "Always indent with tabs")
    propose(repo, "Never indent with tabs")
    press(page, "g r")
    expect(page.locator(".pill.conflict")).to_be_visible()
    press(page, "j e Control+a")
    page.keyboard.type("Never indent with tabs.")
    button(page, "Save and accept").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    settled = {"Always indent with tabs": "superseded", "Never indent with tabs.": "active"}
    assert statuses(repo) == settled


def test_any_two_lessons_can_merge(page, repo, queue):
    press(page, "j m")
    page.get_by_label("The lesson that stays").select_option(label=queue[2])
    button(page, "Merge into it").click()
    expect(page.locator("#receipt")).to_contain_text(f"Merged “{queue[0]}” into “{queue[2]}”")
    assert statuses(repo) == UNJUDGED | {queue[0]: "merged"}


@pytest.mark.parametrize("where", ["t/{}", "decisions", "why?target=retry.py"])
def test_a_derived_decision_unfolds_to_its_passage_and_is_judged_there(page, repo, where):
    task = prose.work(repo)
    quoted = prose.decided(repo, task)[0]
    api.confirm_decision(repo.project(), quoted.id)
    page.goto(f"/p/shop/{where.format(task)}")
    decision = page.locator(".decision", has=page.locator(".source"))
    decision.get_by_text("From a reply, confirmed").click()
    expect(decision.locator(".passage mark").first).to_contain_text("the scheduler has one thread")
    decision.get_by_text("Reword").click()
    decision.get_by_label("Wording").fill("Retries in retry.py go back on the queue.")
    decision.get_by_role("button", name="Save").click()
    expect(decision.locator(".chosen")).to_have_text("Retries in retry.py go back on the queue.")
    decision.get_by_role("button", name="Dismiss").press("Enter")
    expect(decision).to_have_count(0)
    assert prose.decided(repo, task) == []
    page.locator("#receipt").get_by_role("button", name="Undo").click()
    expect(decision.locator(".chosen")).to_have_text("Retries in retry.py go back on the queue.")
