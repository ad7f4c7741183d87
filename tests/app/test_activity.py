"""Work and tokens over time."""

from freezegun import freeze_time

from trajectories import api, times
from trajectories.app.activity import activity
from trajectories.model import Event


def test_activity_counts_by_local_day_and_model(project):
    for day, model in (("2026-03-01 23:59", "small"), ("2026-03-14 00:01", "large")):
        with freeze_time(day):
            api.new(project, f"Work with {model}")
            api.decision(project, "Store", model)
            raw = {"model": model, "output": len(day), "cache_read": 900}
            api.record(project, Event(id="", ts=0, type="usage", content=model, raw=raw))
    with freeze_time("2026-03-14 12:00"):
        fortnight, week = activity(project, 14), activity(project, 7)
    assert [bar["decision"] for bar in fortnight.bars.values()] == [1, *[0] * 12, 1]
    assert (fortnight.totals["output"], list(week.models)) == (32, ["large"])
    assert [(each.title, cost) for each, cost in week.costliest] == [("Work with large", 16)]


def test_turns_that_an_imported_total_takes_in_are_not_counted_again(project):
    api.new(project, "Work")
    for ago, output, listed in ((3, 5, False), (2, 5, True), (1, 2, False)):
        raw = {"model": "small", "output": output} | ({"listed": True} if listed else {})
        ts = project.now() - ago * times.MINUTE
        api.record(project, Event(id="", ts=ts, type="usage", content="small", raw=raw))
    summed = api.digest(project)
    assert activity(project, 7).totals["output"] == api.story(project).tokens["small"].output == 7
    assert summed.tokens["small"].output == summed.work[0].tokens.output == 7
