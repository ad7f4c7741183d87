"""Planning tasks and claiming them, on one machine."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from freezegun import freeze_time

from trajectories import api
from trajectories.errors import NotFound


def plan(project, title, *after):
    return api.plan(project, title, after=after).trajectory.id


def test_a_planned_task_is_not_current_and_exports_as_active_with_a_tag(repo):
    repo.run("new", "In hand")
    id = repo.json("new", "--later", "For later")["id"]
    project = repo.project()
    assert api.current(project).title == "In hand"
    exported = json.loads(api.export(project, id, "json"))
    assert (exported["status"], exported["tags"]) == ("active", ["planned"])
    assert f"{id}  planned" in repo.run("list").stdout
    assert [it["id"] for it in repo.json("list", "--status", "Planned")] == [id]
    api.complete(project, write=False)
    assert api.find(project).title == "In hand"
    session = repo.session()
    assert "no current task" in session.context and "1 task planned" in session.context
    session.prompt("Please rename the helper functions")
    assert api.current(session.project()).id != id


def test_next_goes_in_order_and_waits_for_what_comes_first(repo, project):
    schema = plan(project, "Schema")
    repo.run("new", "Endpoints", "--after", schema[:9])
    plan(project, "Docs")
    assert [api.claim_next(project).trajectory.title for _ in range(2)] == ["Schema", "Docs"]
    refused = repo.run("next", check=False)
    assert refused.returncode and f"waits for {schema} (active)" in refused.stderr

    api.decision(project, "Key type", "UUID", ["Serial"], ref=schema)
    written = api.Retrospective(summary="Three tables", suggestions=["Index the email"])
    api.complete(project, schema, retrospective=written, write=False)
    session = repo.session()
    session.prompt("Take the next task")
    told = repo.run("next", env=session.env).stdout
    for fact in ("Claimed", "Endpoints", "Three tables", "Index the email", "UUID"):
        assert fact in told
    current = api.current(session.project())
    assert (current.title, current.tags, current.planned) == ("Endpoints", [], False)
    with pytest.raises(NotFound, match="No task is planned"):
        api.claim_next(project)


def test_agents_at_once_never_claim_the_same(repo, project):
    ids = {plan(project, f"Task {number}") for number in range(4)}
    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(lambda _: repo.run("next", "--json", check=False), range(6)))
    claimed = [json.loads(run.stdout)["id"] for run in runs if run.returncode == 0]
    assert sorted(claimed) == sorted(ids)


def test_time_in_the_queue_is_not_idleness(repo):
    with freeze_time() as clock:
        id = plan(repo.project(), "Some day")
        clock.tick(timedelta(days=40))
        it = api.claim_next(repo.project()).trajectory
        assert (it.id, it.status, it.started_at) == (id, "active", repo.project().now())
        assert "Some day" in repo.session().context.partition("\n")[0]


def test_switch_and_ending_take_a_task_out_of_the_queue(project):
    taken, dropped = plan(project, "Taken"), plan(project, "Dropped")
    blocked = plan(project, "Blocked", dropped)
    api.switch(project, taken)
    assert api.abandon(project, dropped).trajectory.tags == []
    with pytest.raises(NotFound, match=r"\(abandoned\)"):
        api.claim_next(project)
    api.forget(project, dropped)
    assert api.claim_next(project).trajectory.id == blocked


def test_a_circle_closed_by_a_merge_holds_nothing_up(project):
    first = plan(project, "First")
    second = plan(project, "Second", first)
    third = plan(project, "Third", second)
    api.merge(project, first, third)
    assert api.claim_next(project).trajectory.id == second
    api.complete(project, write=False)
    assert api.claim_next(project).trajectory.id == third


def test_what_a_task_waits_for_does_not_close_by_itself(repo):
    with freeze_time() as clock:
        repo.session().prompt("Please design the billing schema")
        with pytest.raises(NotFound):
            plan(repo.project(), "Invoices", "traj_missing")
        plan(repo.project(), "Invoices", api.find(repo.project()).id)
        clock.tick(timedelta(days=30))
        with pytest.raises(NotFound, match="none is ready"):
            api.claim_next(repo.project())
