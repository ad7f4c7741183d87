"""What the viewer's browser tests do again and again."""

from playwright.sync_api import expect

from trajectories import api

PHONE = {"width": 390, "height": 700}
#: Milliseconds between keys.
HUMAN = 90


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def after_refresh(page, change):
    """Makes a change, and waits until the page has followed it."""
    version = page.locator("#page").get_attribute("data-version")
    change()
    expect(page.locator("#page")).not_to_have_attribute("data-version", version)


def propose(repo, *texts):
    return [api.remember(repo.project({"TRAJECTORY_SESSION": "one"}), text) for text in texts]


def statuses(repo):
    lessons = api.list_lessons(repo.project(), status="all")
    return {each.text: each.retired_as or each.status for each in lessons}


def top_of(locator):
    return round(locator.bounding_box()["y"])
