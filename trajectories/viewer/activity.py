"""Work and tokens over time."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from math import ceil

from msgspec import Struct

from trajectories import times
from trajectories.model import Tokens, Trajectory
from trajectories.project import Project
from trajectories.render.html import Clock
from trajectories.store import events, trajectories
from trajectories.store.log import IN_LIST
from trajectories.store.record import encode
from trajectories.story import stories, usage

#: Every time zone's midnight falls on one of these.
_QUARTER = 15 * times.MINUTE
_MOST_BARS = 92
_COSTLIEST = 8
_TOKENS = Tokens.__struct_fields__
# Only the trajectories that were worked in the period are read, and of counts only an index.
_IN_PERIOD = """FROM trajectory CROSS JOIN event ON event.trajectory = trajectory.id
    AND type = ?1 AND ts >= ?2 WHERE last_at >= ?2"""
_COMMITS = f"n IN (SELECT event.n {_IN_PERIOD})"
_COUNTS = f"SELECT ts / {_QUARTER}, count(*) {_IN_PERIOD} GROUP BY 1"
_SUMS = ", ".join(f"total(json_extract(rest, '$.raw.{name}'))" for name in _TOKENS)
_USAGE = f"""SELECT ts / {_QUARTER}, trajectory.id, content, {_SUMS} {_IN_PERIOD}
    AND event.id NOT {IN_LIST} GROUP BY 1, 2, 3"""
_STARTED = f"""SELECT started_at / {_QUARTER}, count(*) FROM trajectory
    WHERE last_at >= ?1 AND started_at >= ?1 AND merged_into = '' GROUP BY 1"""


class Activity(Struct):
    #: How many days each bar stands for.
    step: int
    #: By first day: counts of `trajectory`, `prompt`, `decision`, `commit` and each kind of token.
    bars: dict[date, Counter[str]]
    totals: Counter[str]
    models: dict[str, Counter[str]]
    #: Those that took the most tokens, not counting what they read from the cache.
    costliest: list[tuple[Trajectory, int]]

    def ceiling(self, names: Iterable[str]) -> int:
        """A round, even number that no stack of these counts goes above."""
        highest = max(sum(counts[name] for name in names) for counts in self.bars.values())
        unit: int = 2 * 10 ** max(len(str(highest // 4)) - 1, 0)
        return max(ceil(highest / unit), 1) * unit


def days_since(project: Project, first: bool) -> int:
    """How many days take in the first or the latest work."""
    ts = project.store.value(
        f"SELECT {'min(started_at)' if first else 'max(last_at)'} FROM trajectory"
    )
    today = Clock().moment(project.now()).date()
    return max((today - Clock().moment(ts or project.now()).date()).days + 1, 1)


def activity(project: Project, days: int) -> Activity:
    """Of the last so many days, today included."""
    store, clock = project.store, Clock()
    step = 1 if days <= _MOST_BARS else 7 * ceil(days / 7 / _MOST_BARS)
    midnight = clock.moment(project.now()).replace(hour=0, minute=0, second=0, microsecond=0)
    start = midnight - timedelta(days=days - 1)
    first, since = start.date(), int(start.timestamp() * 1000)
    bars: list[Counter[str]] = [Counter() for _ in range(ceil(days / step))]

    def bar(quarter: int) -> Counter[str]:
        position = (clock.moment(quarter * _QUARTER).date() - first).days // step
        return bars[min(max(position, 0), len(bars) - 1)]

    for quarter, number in store.rows(_STARTED, since):
        bar(quarter)["trajectory"] += number
    for type in ("prompt", "decision"):
        for quarter, number in store.rows(_COUNTS, type, since):
            bar(quarter)[type] += number
    for commit in stories.without_rewritten(events.select(store, _COMMITS, "commit", since)):
        bar(commit.ts // _QUARTER)["commit"] += 1
    models: dict[str, Counter[str]] = defaultdict(Counter)
    costs: Counter[str] = Counter()
    worked = store.column("SELECT id FROM trajectory WHERE last_at >= ?", since)
    twice = encode(usage.already_counted(store, worked))
    for quarter, id, model, *sums in store.rows(_USAGE, "usage", since, twice):
        used = dict(zip(_TOKENS, map(int, sums), strict=True))
        bar(quarter).update(used)
        models[model].update(used)
        costs[id] += sum(used.values()) - used["cache_read"]
    costliest = ((trajectories.get(store, id), cost) for id, cost in costs.most_common(_COSTLIEST))
    return Activity(
        step=step,
        bars={first + timedelta(days=at * step): counts for at, counts in enumerate(bars)},
        totals=sum(bars, Counter()),
        models=dict(sorted(models.items(), key=lambda item: -item[1]["output"])),
        costliest=[(it, cost) for it, cost in costliest if it and cost],
    )
