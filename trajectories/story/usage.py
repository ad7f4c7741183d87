"""Which `usage` events count towards a sum of tokens."""

from __future__ import annotations

from collections.abc import Iterable

from trajectories.model import Event, Tokens
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import encode


def already_counted(store: Store, trajectories: Iterable[str]) -> set[str]:
    """The ids of the turns that an imported total takes in, should their transcript come too."""
    sql = f"""SELECT turn.id FROM event total CROSS JOIN event turn ON turn.type = 'usage'
                  AND turn.trajectory = total.trajectory AND turn.ts <= total.ts
              WHERE total.type = 'usage' AND total.trajectory {IN_LIST}
                  AND instr(total.rest, '"listed":true') AND turn.content = total.content
                  AND NOT instr(turn.rest, '"listed":true')"""
    return set(store.column(sql, encode(list(trajectories))))


def counting(store: Store, turns: list[Event]) -> list[Event]:
    twice = already_counted(store, {each.trajectory for each in turns})
    return [each for each in turns if each.id not in twice]


def total(turns: list[Event]) -> Tokens:
    return Tokens(
        *(sum(it.raw.get(name) or 0 for it in turns) for name in Tokens.__struct_fields__)
    )


def by_model(turns: list[Event]) -> dict[str, Tokens]:
    groups: dict[str, list[Event]] = {}
    for turn in turns:
        groups.setdefault(turn.raw.get("model", turn.content), []).append(turn)
    return {model: total(group) for model, group in groups.items()}
