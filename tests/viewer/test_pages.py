"""Nothing that the pages show is silently missing or untrue, and their links last."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import sample_stories as samples
from tests.support.browsing import PHONE, press
from tests.support.repos import Repo
from tests.support.sample_stories import call, check, decided, edit, event, story_of
from trajectories import api
from trajectories.search import vectors
from trajectories.search.database import with_index
from trajectories.store import trajectories
from trajectories.story import story_import

STORY = f"/p/shop/t/{samples.ID}"


def show(page, project, *chapters):
    story = story_of(*chapters)
    for chapter in story.chapters:
        chapter.started_at += 500
    story_import.save(project, story)
    page.goto(STORY)
    expect(page.locator("#steps")).to_be_visible()


@pytest.mark.parametrize("item", [".step:not(.group)", ".group", ".chapter", "article.decision"])
def test_a_link_lasts_through_a_split_and_a_merge(page, repo, project, item):
    later = [edit("b.py"), edit("c.py"), check("ok"), decided("Rounding", "Half to even")]
    first = [event("prompt", "Add a form"), edit("a.py")]
    show(page, project, ("Form", first), ("Sums", [event("prompt", "Fix the sums"), *later]))
    target = page.locator(f"main {item}").last
    id = target.get_attribute("id")
    link = target.locator(".permalink").first.evaluate("each => each.href")
    part = api.split(project, "2", samples.ID, title="Fix the sums").id
    other = api.new(project, "Billing").trajectory.id
    for title in ("Fix the sums", "Billing"):
        page.goto("about:blank")
        page.goto(link)
        expect(page.locator("h1")).to_have_text(title)
        expect(page.locator(f"#{id}.found")).to_be_in_viewport()
        if title != "Billing":
            api.merge(project, part, other)


def test_the_line_of_checks_agrees_with_the_outcome(page, project):
    lint = call("lint", "Ran ruff", "failed", "ruff check")
    show(page, project, ("Work", [edit("a.py"), lint, check("ok")]))
    expect(page.locator("#outcome .bad")).to_contain_text("Lint failed")
    expect(page.locator(".check-state")).to_have_class(["check-state failed"])


@pytest.mark.parametrize("wider", ["pytest", "pytest tests/", "pytest tests/a.py", "make test"])
def test_red_to_green_is_not_told_under_a_later_request(page, project, wider):
    narrow = "pytest tests/a.py::sums"
    fixing = [
        event("prompt", "Fix sums"),
        check("failed", narrow),
        edit("a.py"),
        check("ok", wider),
    ]
    show(page, project, ("Sums", fixing), ("Docs", [event("prompt", "Docs"), check("ok", narrow)]))
    expect(page.locator(".chapter").last).not_to_contain_text("Red to green")
    told = "Red to green" if "pytest" in wider else "Passed make test"
    expect(page.locator(".chapter").first).to_contain_text(told)


@pytest.mark.parametrize("exported", [False, True])
def test_print_has_every_chapter_and_reply(page, project, tmp_path, exported):
    def turn(n):
        aside, end = (
            event("reply", f"{'Well. ' * 90}\n\n- {word} {n}") for word in ("Aside", "End")
        )
        return [event("prompt", f"Request {n}"), aside, edit("a.py"), end]

    chapters = [(f"Part {n}", turn(n)) for n in range(60)]
    show(page, project, *chapters)
    if exported:
        (file := tmp_path / "story.html").write_text(api.export(project, samples.ID, "html"))
        page.goto(file.as_uri())
    opened = page.locator("[open]").count()
    page.pdf(page_ranges="1")
    page.emulate_media(media="print")
    printed = page.inner_text("#steps")
    for word in ("Request", "Aside", "End"):
        assert re.findall(rf"(?m)^{word} (\d+)$", printed) == list(map(str, range(60)))
    assert page.locator("[open]").count() == opened


def test_every_changed_file_is_listed_and_found_by_its_name(page, repo):
    session = repo.session()
    session.prompt("Split the module up")
    for number in range(55):
        session.write(f"parts/p{number}.py", f"N = {number}\n")
    session.write("other/p1.py", "N = 1\n")
    page.goto("/p/shop/files")
    expect(page.locator(".pager")).to_contain_text("1–50 of 56")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".item")).to_have_count(6)
    page.goto("/p/shop/why?target=p0.py:1")
    expect(page.locator("h1")).to_have_text("parts/p0.py:1")
    expect(page.locator(".logged")).to_contain_text("Created parts/p0.py")
    page.goto("/p/shop/why?target=p1.py")
    expect(page.locator(".item .path")).to_have_text(["other/p1.py", "parts/p1.py"])


def test_search_embeds_what_was_imported(embedding_model, page, project):
    requests = [event("prompt", f"Rework the invoice layout, step {n}") for n in range(20)]
    story_import.save(project, story_of(("Work", requests)))
    page.goto("/p/shop?q=invoice")
    expect(page.locator(".hit")).to_have_count(1)
    for _ in range(300):
        if not with_index(project, vectors.waiting):
            break
        page.wait_for_timeout(100)
    page.goto("/p/shop?q=billing document design")
    expect(page.locator(".hit")).to_have_count(1)
    expect(page.locator("#found")).not_to_contain_text("not yet embedded")


def test_search_finds_an_id_has_pages_and_opens_a_changed_file(page, repo, project):
    ids = [api.new(project, f"Tidy ledger {n}").trajectory.id for n in range(23)]
    api.note(project, f"See {ids[3]}, and {ids[3]} again")
    page.goto(f"/p/shop?q={ids[3].upper()}")
    expect(page.locator(".hit h2 a")).to_have_text(["Tidy ledger 3"])
    page.goto("/p/shop?q=ledger")
    expect(page.locator(".hit")).to_have_count(20)
    first = page.locator(".hit h2 a").all_inner_texts()
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".hit")).to_have_count(3)
    assert len({*first, *page.locator(".hit h2 a").all_inner_texts()}) == 23

    session = repo.session()
    session.prompt("Write it down")
    session.write("zebra.py", "STRIPES = 7\n")
    page.goto("/p/shop?q=zebra&type=file_change")
    page.locator(".match").click()
    expect(page.locator(".step.found .added")).to_have_text("+STRIPES = 7")


def test_decisions_are_filtered_by_their_words_in_any_case(page, project):
    payment = decided("Zahlung", "Überweisung", ("Lastschrift", "zu spät"))
    story_import.save(project, story_of(("Work", [payment, decided("Open question", "Later")])))
    found = {"question": 1, "überweisung": 1, "U\u0308BER": 1, "SPÄT": 1, "option": 0, "": 2}
    for typed, number in found.items():
        page.goto(f"/p/shop/decisions?q={typed}")
        expect(page.locator("#found")).to_be_visible()
        expect(page.locator(".logged")).to_have_count(number)


def test_an_error_page_leads_back_to_its_own_project(page, tmp_path):
    api.new(Repo.create(tmp_path / "other").project(), "Elsewhere")
    for path in ("t/traj_none", "no/such/page", "activity?days=x"):
        page.goto(f"/p/other/{path}")
        page.get_by_role("link", name="Back").click()
        expect(page.locator(".item")).to_contain_text("Elsewhere")


def test_what_is_shown_is_plain_and_true(page, project):
    steps = [
        event("prompt", "Add login"),
        call("question", "Not allowed to ask: Which store?", "refused"),
        call("commit", "Ran `git commit`: Add the form", "unknown"),
        event("reply", "## Done\n\nThe **zebra** is in `a.py`, see [notes](notes.md)."),
    ]
    show(page, project, ("Work", steps))
    expect(page.locator(".step", has_text="Which store?")).to_have_text(
        re.compile(r"^\s*Question dismissed Which store\?")
    )
    expect(page.locator(".step.plain", has_text="result unknown")).to_be_visible()
    expect(page.locator("#steps .of-good")).to_have_count(0)
    page.goto("/p/shop?q=zebra")
    expect(page.locator(".match")).to_contain_text("Done: · The zebra is in a.py, see notes.")
    api.share_lesson(project, api.remember(project, "Prices are in cents").id)
    press(page, "g l")
    expect(page.locator(".item")).to_have_text([re.compile("in cents.*every project", re.S)])


def test_a_commit_and_a_line_lead_to_their_reasons_and_diff(page, repo):
    session = repo.session()
    session.prompt("Make the sums come out right")
    session.edit("app.py", "a - b", "a + b")
    session.write(".env", "PLAIN=hunter2hunter2\n")
    body = "The sum was a difference, so every total was too low."
    session.bash(f"git add -A && git commit -m 'Fix the sums' -m '{body}'")
    session.stop()
    expect(page.locator(".item .summary")).to_contain_text("every total was too low")
    page.locator(".item h3 a").click()
    page.locator("#steps").get_by_role("link", name=repo.git("rev-parse", "HEAD")[:7]).click()
    for _ in ("the commit", "its line"):
        expect(page.locator(".request")).to_contain_text("Make the sums come out right")
        expect(page.locator("#diff .added")).to_have_text("+    return a + b")
        expect(page.locator("#diff [data-waiting]")).to_have_count(0)
        expect(page.locator("main")).not_to_contain_text("hunter2")
        page.goto("/p/shop/why?target=app.py:2")


def test_the_list_says_which_tasks_are_paused_or_merged(page, project):
    story_import.save(project, story_of(title="Task a"))
    merged = api.complete(project, api.new(project, "Task b").trajectory.id, write=False).trajectory
    trajectories.state(project.store, merged.id, project.now(), {"branch_end": "merged"})
    api.new(project, "Task c")
    expect(page.locator(".item")).to_have_count(3)
    assert sorted(page.locator(".item .pill").all_inner_texts()) == ["Active", "Merged", "Paused"]
    page.get_by_role("link", name="Paused 1").click()
    expect(page.locator(".item h3 a")).to_have_text(["Task a"])


def test_a_phone_has_links_to_steps_and_dates_that_can_be_read(page, project):
    page.set_viewport_size(PHONE)
    show(page, project, ("Work", [event("prompt", "Add a form"), edit("a.py")]))
    page.locator(".step .permalink").click()
    expect(page).to_have_url(re.compile("#evt_"))
    for days in (20000, 19000):
        page.goto(f"/p/shop/activity?days={days}")
        expect(page.locator("#work")).to_be_visible()
        boxes = [each.bounding_box() for each in page.locator("#work .tick.first:visible").all()]
        edges = [edge for box in boxes for edge in (box["x"], box["x"] + box["width"])]
        assert len(boxes) > 1 and edges == sorted(edges) and edges[-1] < PHONE["width"]
