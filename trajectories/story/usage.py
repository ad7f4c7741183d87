"""Which `usage` events count towards a sum of tokens."""

from __future__ import annotations

from trajectories.model import Event, Tokens
from trajectories.store.log import Store
from trajectories.store.stories import usage_in_totals


def counting(store: Store, turns: list[Event]) -> list[Event]:
    """Without those that an imported total already includes."""
    twice = usage_in_totals(store, {each.trajectory for each in turns})
    return [each for each in turns if each.id not in twice]


def total(turns: list[Event]) -> Tokens:
    return Tokens(
        *(sum(turn.raw.get(name) or 0 for turn in turns) for name in Tokens.__struct_fields__)
    )


def by_model(turns: list[Event]) -> dict[str, Tokens]:
    groups: dict[str, list[Event]] = {}
    for turn in turns:
        groups.setdefault(turn.as_usage.get("model", turn.content), []).append(turn)
    return {model: total(group) for model, group in groups.items()}
