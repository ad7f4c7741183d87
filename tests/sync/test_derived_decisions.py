"""Derived decisions, corrections and the order of decisions across machines."""

from datetime import UTC, datetime, timedelta

import pytest
from freezegun import freeze_time

from tests.support.prose import CHOICE, decided, work
from tests.support.repos import marker
from tests.support.sync_machines import assert_same_stories, settle
from trajectories import api


@pytest.mark.parametrize("detail", ["story", "full"])
def test_a_teammate_has_each_reason_once(team, detail):
    laptop, desktop = team.machines(2)
    laptop.env["TRAJECTORY_SYNC_DETAIL"] = detail
    task = work(laptop)
    settle(laptop, desktop)
    assert [each.content for each in decided(desktop, task)] == [CHOICE]
    assert [each.content for each in decided(laptop, task)] == [CHOICE]
    assert_same_stories(laptop, desktop)
    settle(laptop, desktop)
    assert (laptop.sync().sent, desktop.sync().sent) == (0, 0)


def test_a_teammates_correction_wins_over_the_authors_reading(team):
    laptop, desktop = team.machines(2)
    task = work(laptop)
    settle(laptop, desktop)
    (decision,) = decided(desktop, task)
    api.reword_decision(desktop.project(), decision.id, "Retries are requeued")
    settle(desktop, laptop)
    assert [each.content for each in decided(laptop, task)] == ["Retries are requeued"]
    api.dismiss_decision(laptop.project(), decision.id)
    settle(laptop, desktop)
    assert decided(desktop, task) == []
    api.restore_decision(desktop.project(), decision.id)
    settle(desktop, laptop)
    assert [each.content for each in decided(laptop, task)] == [CHOICE]
    assert_same_stories(laptop, desktop)


def test_what_was_dismissed_is_not_sent_until_it_is_restored(team):
    laptop, desktop = team.machines(2)
    task = work(laptop)
    (decision,) = decided(laptop, task)
    api.dismiss_decision(laptop.project(), decision.id)
    laptop.sync()
    assert "readFrom" not in team.dump()
    api.restore_decision(laptop.project(), decision.id)
    settle(laptop, desktop)
    assert [each.content for each in decided(desktop, task)] == [CHOICE]


@pytest.mark.parametrize("by_marker", [False, True])
def test_the_decision_that_knew_of_another_stands_whatever_the_clocks(team, by_marker):
    laptop, desktop = team.machines(2)
    task = api.new(laptop.project(), "Cache").trajectory.id
    with freeze_time(datetime.now(UTC) + timedelta(minutes=10), tick=True):
        for choice in ("Varnish", "Redis"):
            api.decision(laptop.project(), "Cache", choice, key="cache")
    settle(laptop, desktop)
    api.switch(desktop.project(), task)
    for choice in ("Memcached", "Files"):
        if by_marker:
            client = desktop.session()
            client.prompt("Choose a cache")
            client.stop(marker("decision", question="Cache", chosen=choice, key="cache"))
        else:
            api.decision(desktop.project(), "Cache", choice, key="cache", ref=task)
        settle(desktop, laptop)
        for machine in (laptop, desktop):
            standing = api.decision_log(machine.project(), replaced=False)
            assert [each.event.content for each in standing] == [f"Cache: {choice}"]


def test_what_is_left_out_is_named_once(team):
    (laptop,) = team.machines(1)
    session = laptop.session()
    session.prompt("Build the export page")
    session.write("export.py", "PAGE = 1\n")
    task = api.complete(laptop.project(), write=False).trajectory.id
    assert any("Build the export page" in line for line in laptop.sync().remarks)
    api.decision(laptop.project(), "Format", "CSV", ref=task)
    again = laptop.sync()
    assert again.sent and not again.remarks
