"""A command line means the same whether or not Typer reads it."""

import random

import pytest
import typer

from trajectories.cli import arguments, typer_app
from trajectories.cli.command import Option, declared

VALUES = ["a", "two words", "", "0", "1", "12", "-1", "1.5", "²", "full", "FULL", "stop", "x=y"]
ODD = ["--", "-", "--nope", "-n5", "-n=5", "-1 day", "--json=1"]


def lines(command):
    flags = [
        flag
        for each in command.parameters
        if isinstance(each.form, Option)
        for flag in each.form.flags or [f"--{each.name.replace('_', '-')}"]
    ]
    rng = random.Random(0)
    words = [*VALUES, *flags * 3, *ODD, *(f"{flag}={rng.choice(VALUES)}" for flag in flags)]
    return [rng.choices(words, k=rng.randrange(5)) for _ in range(200)]


@pytest.mark.parametrize("name", list(typer_app.parser().commands))
def test_plain_reading_agrees_with_typer(name, monkeypatch):
    command, by_typer, compared = declared[name], [], 0
    monkeypatch.setattr(command, "run", lambda call, given: by_typer.append(given))
    parser = typer_app.parser().commands[name]
    for words in [["bash"], *lines(command)]:
        try:
            plain = arguments.read(command, words)
        except arguments.NotPlain:
            continue
        try:
            with parser.make_context(name, list(words)) as context:
                parser.invoke(context)
        except typer.TyperException:
            pytest.fail(f"Only Typer refuses {words}")
        assert plain == by_typer.pop(), words
        compared += 1
    assert compared
