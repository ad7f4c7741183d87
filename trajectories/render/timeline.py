"""The timeline chart of a trajectory. Every `x` is a percentage of its width.

It has a bounded number of shapes, however many events there are.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from msgspec import Struct

from trajectories import times
from trajectories.model import Chapter, Event, Story, is_subagent
from trajectories.story.checks import CheckState
from trajectories.story.lines import changed_by, fact, is_call
from trajectories.story.outline import title_of
from trajectories.story.steps import is_finished_check

_FEWEST_EVENTS = 3
_MOST_AGENTS = 8
_PAUSE = 10 * times.MINUTE
_MOST_PAUSES = 24
#: The share of the width that one pause takes, and that all take together.
_PAUSE_SHARE, _PAUSES_SHARE = 0.045, 0.25
_MARGIN = 1.2
_CELL = 0.4
_LONGEST_BAR = 7.0
_MOST_SINGLE_BARS = 60
#: A few of an agent's calls in one cell are enough to colour it.
_SAMPLED_CALLS = 5
#: Two marks of a kind that are nearer than this are drawn as one.
_MARK_ROOM = 0.9
_CROWDED_LANE = 100
_TICK_ROOM = 13
#: Where kinds of work share a cell, a bar shows the commonest, or else the last of these.
_WORK = ("look", "run", "edit")
_UNDRAWN = ("reply", "thinking", "fix")
_LOOKING = ("read", "search", "web", "todo")
_REQUESTS, _CHECKS, _COMMITS, _OTHERS = "Requests", "Checks", "Commits", "Other agents"
_SHAPES = {"decision": "decision", "revert": "undone", "dead_end": "undone", "error": "error"}
_SHAPES |= dict.fromkeys(("message_sent", "message_received"), "message")


class Shape(NamedTuple):
    kind: str
    x: float
    width: float
    event: Event


class Span(NamedTuple):
    x: float
    width: float
    label: str
    number: int = 0


class Lane(Struct):
    name: str
    is_agent: bool = False
    bars: list[Shape] = []
    marks: list[Shape] = []


class Arrow(NamedTuple):
    """Between two lanes, by their positions."""

    x: float
    start: int
    end: int


class Timeline(Struct):
    chapters: list[Span]
    lanes: list[Lane]
    arrows: list[Arrow]
    pauses: list[Span]
    #: An `x` and its time.
    ticks: list[tuple[float, int]]

    @property
    def kinds(self) -> set[str]:
        return {shape.kind for lane in self.lanes for shape in lane.bars + lane.marks}


class _Placed(NamedTuple):
    event: Event
    agent: str
    x: float
    #: The `x` at which the work that led to this event began.
    since: float


def _scale(moments: list[int]) -> tuple[list[float], list[int]]:
    """An `x` for each moment, and the positions of those after which there is a pause.

    Half of the width is shared out by time and half by order, so that quick steps stay apart.
    """
    gaps = [later - earlier for earlier, later in pairwise(moments)]
    worked = sum(gap for gap in gaps if gap < _PAUSE) or 1
    long = sorted((at for at, gap in enumerate(gaps) if gap >= _PAUSE), key=lambda at: -gaps[at])
    weights = [(gap / worked if gap < _PAUSE else 0) + 1 / len(gaps) for gap in gaps]
    pauses, total = sorted(long[:_MOST_PAUSES]), sum(weights)
    for at in pauses:
        weights[at] += total * min(_PAUSE_SHARE, _PAUSES_SHARE / len(pauses))
    unit = (100 - 2 * _MARGIN) / sum(weights)
    return [round(_MARGIN + done * unit, 2) for done in accumulate(weights, initial=0.0)], pauses


def _work(event: Event) -> str:
    return "edit" if changed_by(event) else "look" if event.kind in _LOOKING else "run"


def _bars(calls: list[_Placed]) -> Iterator[Shape]:
    work: dict[int, dict[int, list[Event]]] = {}
    for each in calls:
        rank, last = _WORK.index(_work(each.event)), int(each.x / _CELL)
        for cell in range(min(int(each.since / _CELL) + 1, last), last + 1):
            work.setdefault(cell, {}).setdefault(rank, []).append(each.event)
    cells: dict[int, tuple[int, Event]] = {}
    for cell, by_rank in work.items():
        _, rank = max((len(events), rank) for rank, events in by_rank.items())
        cells[cell] = rank, by_rank[rank][0]

    def bar_of(at: tuple[int, int]) -> tuple[object, ...]:
        """Cells that touch make one bar: for one call, or if calls are many for one kind."""
        position, cell = at
        rank, event = cells[cell]
        return cell - position, rank if len(calls) > _MOST_SINGLE_BARS else event.id

    for _, run in groupby(enumerate(sorted(cells)), bar_of):
        first, *rest = (cell for _, cell in run)
        rank, event = cells[first]
        yield Shape(_WORK[rank], round(first * _CELL, 2), round((len(rest) + 1) * _CELL, 2), event)


def _mark(event: Event) -> str:
    if is_finished_check(event):
        return "passed" if event.outcome == "ok" else "failed"
    if event.type in ("prompt", "commit", "pull_request"):
        return event.type
    return _SHAPES.get(event.type, "note")


def _marks(placed: list[_Placed]) -> list[Shape]:
    room = _MARK_ROOM * (2 if len(placed) > _CROWDED_LANE else 1)
    apart = {(_mark(each.event), int(each.x / room)): each for each in placed}
    shapes = (Shape(kind, each.x, 0, each.event) for (kind, _), each in apart.items())
    return sorted(shapes, key=lambda shape: (shape.kind == "decision", shape.x))


def _red_after(events: list[Event]) -> set[str]:
    """The ids of the runs after which any check was failing, by the rule that the outcome uses."""
    state, failing = CheckState(), {}
    for event in events:
        state.note(event)
        if is_finished_check(event):
            failing[event.id] = bool(state.failing())
    failing |= dict.fromkeys(list(failing)[-1:], bool(state.failing()))
    return {id for id, is_failing in failing.items() if is_failing}


def _checks(runs: list[_Placed], red: set[str]) -> Lane:
    by_cell = {int(each.x / _CELL): each for each in runs}.values()
    starts = [next(same) for _, same in groupby(by_cell, lambda each: each.event.id in red)]
    ends = [each.x for each in starts[1:]] + [100 - _MARGIN / 2]
    bars = [
        Shape(
            "failed" if run.event.id in red else "passed", run.x, round(end - run.x, 2), run.event
        )
        for run, end in zip(starts, ends, strict=False)
    ]
    return Lane(_CHECKS, bars=bars, marks=_marks(runs))


def _lanes(placed: list[_Placed], red: set[str]) -> list[Lane]:
    own: dict[str, list[_Placed]] = {_REQUESTS: [], _CHECKS: [], _COMMITS: []}
    shared = {"prompt": _REQUESTS, "commit": _COMMITS, "pull_request": _COMMITS}
    working = [each for each in placed if each.event.type not in shared]
    busiest = dict(Counter(each.agent for each in working).most_common(_MOST_AGENTS))
    agents: dict[str, list[_Placed]] = {}
    for each in placed:
        if name := shared.get(each.event.type):
            own[name].append(each)
        elif is_finished_check(each.event):
            own[_CHECKS].append(each)
    for each in working:
        agents.setdefault(each.agent if each.agent in busiest else _OTHERS, []).append(each)
    lanes = [Lane(_REQUESTS, marks=_marks(own[_REQUESTS]))]
    for name in sorted(agents, key=lambda name: (name == _OTHERS, is_subagent(name))):
        work = agents[name]
        calls = [each for each in work if is_call(each.event)]
        others = [each for each in work if not is_call(each.event)]
        lanes.append(Lane(name, True, list(_bars(calls)), _marks(others)))
    lanes += [_checks(own[_CHECKS], red), Lane(_COMMITS, marks=_marks(own[_COMMITS]))]
    return [lane for lane in lanes if lane.bars or lane.marks]


def _arrows(lanes: list[Lane]) -> Iterator[Arrow]:
    """For messages between agents that have lanes, and from an agent to its subagent's start."""
    positions = {lane.name: at for at, lane in enumerate(lanes) if lane.is_agent}
    for at, lane in enumerate(lanes):
        if lane.is_agent and lane.bars and (parent := lane.name.rpartition("/")[0]) in positions:
            yield Arrow(lane.bars[0].x + _CELL, positions[parent], at)
        for mark in (each for each in lane.marks if each.kind == "message"):
            start, end = (positions.get(fact(mark.event, side), at) for side in ("from", "to"))
            if start != end:
                yield Arrow(mark.x, start, end)


def _ticks(xs: list[float], moments: list[int]) -> Iterator[tuple[float, int]]:
    free = 0.0
    for x, ts in zip(xs, moments, strict=True):
        if free <= x <= 100 - _TICK_ROOM * 1.5 or not free:
            # The first label starts at its tick, and the others are centred on theirs.
            free = x + _TICK_ROOM * (1 if free else 1.5)
            yield x, ts
    yield xs[-1], moments[-1]


def timeline(story: Story) -> Timeline | None:
    """None if there is too little to draw."""
    if sum(event.type not in _UNDRAWN for event in story.events) < _FEWEST_EVENTS:
        return None
    items: list[tuple[int, int, Chapter, Event | None]] = []
    for number, chapter in enumerate(story.chapters, 1):
        opened = min([chapter.started_at, *(event.ts for event in chapter.events[:1])])
        items.append((opened, number, chapter, None))
        items += [(e.ts, number, chapter, e) for e in chapter.events if e.type not in _UNDRAWN]
    items.sort(key=lambda item: item[0])
    moments = [item[0] for item in items]
    xs, paused = _scale(moments)
    placed: list[_Placed] = []
    openings: list[Span] = []
    crowds: Counter[tuple[str, int]] = Counter()
    for at, (_, number, chapter, event) in enumerate(items):
        if event is None:
            openings.append(Span(xs[at] if openings else 0, 0, title_of(chapter), number))
            continue
        agent = event.agent or chapter.agent or "agent"
        if is_call(event) and not is_finished_check(event):
            crowds[cell := (agent, int(xs[at] / _CELL))] += 1
            if crowds[cell] > _SAMPLED_CALLS:
                continue
        before = items[at - 1][3]
        clear = xs[at - 1] + (0 if before is None or is_call(before) else _MARK_ROOM)
        since = xs[at] if at - 1 in paused else max(clear, xs[at] - _LONGEST_BAR)
        placed.append(_Placed(event, agent, xs[at], since))
    ends = [span.x for span in openings[1:]] + [100]
    lanes = _lanes(placed, _red_after(story.events))
    return Timeline(
        chapters=[
            span._replace(width=round(end - span.x, 2))
            for span, end in zip(openings, ends, strict=True)
        ],
        lanes=lanes,
        arrows=list(_arrows(lanes)),
        pauses=[
            Span(
                xs[at], round(xs[at + 1] - xs[at], 2), times.duration(moments[at + 1] - moments[at])
            )
            for at in paused
        ],
        ticks=list(_ticks(xs, moments)),
    )
