"""The arguments of a plainly written command line, read without importing Typer.

Whatever is in doubt is left to Typer, so help and every message about misuse are its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from trajectories.cli.command import REQUIRED, Command, Option, Parameter

#: The settings that are honoured here, or that only affect help.
_UNDERSTOOD = {"help", "metavar", "show_default", "case_sensitive", "min"}


class NotPlain(Exception):
    """The command line is for Typer to read."""


def _is_flag(word: str) -> bool:
    name = word.partition("=")[0]
    return (
        name.startswith("-") and " " not in name and (name == "--" or name.strip("-")[:1].isalpha())
    )


def repeat_flags(words: list[str], greedy: Sequence[str]) -> list[str]:
    """Turn `--flag A B` into `--flag A --flag B`, the only form that Typer reads."""
    spelled: list[str] = []
    taking = ""
    for position, word in enumerate(words):
        if word == "--":
            return spelled + words[position:]
        if _is_flag(word):
            name = word.partition("=")[0]
            taking = name if name in greedy else ""
            if word != taking:
                spelled.append(word)
        else:
            spelled += [taking, word] if taking else [word]
    return spelled


def _without_none(kind: Any) -> Any:
    parts = get_args(kind)
    return parts[0] if get_origin(kind) in (Union, UnionType) and parts[1:] == (NoneType,) else kind


def _value(parameter: Parameter, typed: list[str]) -> object:
    """Of an option that is given twice and is no list, the last counts."""
    kind, settings, last = _without_none(parameter.type), parameter.form.settings, typed[-1]
    if settings.keys() - _UNDERSTOOD:
        raise NotPlain
    if kind is bool:
        return True
    if kind == list[str]:
        return typed
    if kind is str or (get_origin(kind) is Literal and last in get_args(kind)):
        return last
    is_number = last.isascii() and last.isdecimal() and len(last) < 10
    if kind is int and is_number and int(last) >= settings.get("min", 0):
        return int(last)
    raise NotPlain


def read(command: Command, words: list[str]) -> dict[str, Any]:
    """The arguments that `words` give, by name. Raises `NotPlain`."""
    parameters = command.parameters
    options: dict[str, Parameter] = {}
    positions: list[Parameter] = []
    for each in parameters:
        if isinstance(each.form, Option):
            options |= dict.fromkeys(each.form.flags or [f"--{each.name.replace('_', '-')}"], each)
        else:
            positions.append(each)
    typed: dict[str, list[str]] = {}
    loose: list[str] = []
    rest = iter(repeat_flags(words, command.greedy))
    for word in rest:
        if word == "--":
            loose += rest
        elif not word.startswith("-"):
            loose.append(word)
        else:
            flag, sign, attached = word.partition("=")
            option = options.get(flag)
            if option is None or (sign and (option.type is bool or not flag.startswith("--"))):
                raise NotPlain
            value = attached if sign or option.type is bool else next(rest, None)
            if value is None:
                raise NotPlain
            typed.setdefault(option.name, []).append(value)
    for each in positions:
        taken = len(loose) if _without_none(each.type) == list[str] else 1
        if loose:
            typed[each.name], loose = loose[:taken], loose[taken:]
    if loose or any(each.default is REQUIRED and each.name not in typed for each in parameters):
        raise NotPlain
    return {
        each.name: _value(each, typed[each.name]) if each.name in typed else each.default
        for each in parameters
    }
