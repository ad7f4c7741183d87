"""Work and tokens over time."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from math import ceil

from msgspec import Struct

from trajectories import prices
from trajectories.model import Tokens, Trajectory
from trajectories.project import Project
from trajectories.render.html import Clock
from trajectories.store import totals, trajectories
from trajectories.store.stories import usage_in_totals
from trajectories.story import stories

_MOST_BARS = 92
_COSTLIEST = 8
_PERIODS = {"30 days": 30, "90 days": 90, "Year": 365}


class Activity(Struct):
    #: How many days each bar stands for.
    step: int
    #: By first day: counts of `trajectory`, `prompt`, `decision`, `commit` and each kind of token.
    bars: dict[date, Counter[str]]
    totals: Counter[str]
    models: dict[str, Counter[str]]
    #: Those that took the most tokens, not counting what they read from the cache.
    costliest: list[tuple[Trajectory, int]]
    cost: prices.Cost | None

    def ceiling(self, names: Iterable[str]) -> int:
        """A round, even number that no stack of these counts goes above."""
        highest = max(sum(counts[name] for name in names) for counts in self.bars.values())
        unit: int = 2 * 10 ** max(len(str(highest // 4)) - 1, 0)
        return max(ceil(highest / unit), 1) * unit


def _days_back_to(project: Project, ts: int | None) -> int:
    """The days from that time to today, both included."""
    now, clock = project.now(), Clock()
    return max((clock.moment(now).date() - clock.moment(ts or now).date()).days + 1, 1)


def periods(project: Project) -> dict[str, int]:
    """The lengths to choose from, in days, by label."""
    return _PERIODS | {"All": max(_days_back_to(project, totals.first_start(project.store)), 7)}


def default_days(project: Project) -> int:
    """The shortest period that has any work in it."""
    idle = _days_back_to(project, totals.last_work(project.store))
    return next((days for days in periods(project).values() if days >= idle), idle)


def activity(project: Project, days: int) -> Activity:
    """The last `days` days, today included."""
    store, clock = project.store, Clock()
    step = 1 if days <= _MOST_BARS else 7 * ceil(days / 7 / _MOST_BARS)
    midnight = clock.moment(project.now()).replace(hour=0, minute=0, second=0, microsecond=0)
    start = midnight - timedelta(days=days - 1)
    first, since = start.date(), int(start.timestamp() * 1000)
    bars: list[Counter[str]] = [Counter() for _ in range(ceil(days / step))]

    def bar(ts: int) -> Counter[str]:
        position = (clock.moment(ts).date() - first).days // step
        return bars[min(max(position, 0), len(bars) - 1)]

    for ts, number in totals.starts_by_quarter(store, since):
        bar(ts)["trajectory"] += number
    for type in ("prompt", "decision"):
        for ts, number in totals.events_by_quarter(store, type, since):
            bar(ts)[type] += number
    for commit in stories.without_rewritten(totals.commits_since(store, since)):
        bar(commit.ts)["commit"] += 1
    models: dict[str, Counter[str]] = defaultdict(Counter)
    costs: Counter[str] = Counter()
    twice = usage_in_totals(store, totals.ids_worked_since(store, since))
    for ts, id, model, used in totals.tokens_by_quarter(store, since, twice):
        bar(ts).update(used)
        models[model].update(used)
        costs[id] += sum(used.values()) - used["cache_read"]
    costliest = ((trajectories.get(store, id), cost) for id, cost in costs.most_common(_COSTLIEST))
    return Activity(
        step=step,
        bars={first + timedelta(days=at * step): counts for at, counts in enumerate(bars)},
        totals=sum(bars, Counter()),
        models=dict(sorted(models.items(), key=lambda item: -item[1]["output"])),
        costliest=[(trajectory, cost) for trajectory, cost in costliest if trajectory and cost],
        cost=prices.estimate(project.home, {name: Tokens(**used) for name, used in models.items()}),
    )
