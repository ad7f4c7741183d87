"""What a shell command says of a commit or a pull request: above all, its text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from trajectories.parse.calls import shell
from trajectories.patterns import regex

_HEREDOC = regex(r"\$\(cat <<-? ?['\"]?(\w+).*\n((?s:.*?))(?:\n[ \t]*\1\s*\)\s*)?")
_MESSAGE_OPTION = regex(r"-\w*m|--message")
_ANCESTOR = regex(r"(?:HEAD|@)(~(\d{1,3})|[~^]+)")
_TITLE_OPTION = regex(r"-t|--title")
_BODY_OPTION = regex(r"-b|--body|-d|--description")


def _values(words: list[str], option: re.Pattern[str]) -> list[str]:
    parts = [
        part for word in words for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    given = (value for name, value in pairwise(parts) if option.fullmatch(name))
    return [heredoc[2] if (heredoc := _HEREDOC.fullmatch(each)) else each for each in given]


def message_of(command: shell.Command) -> str:
    """Of a `git commit`. Git joins several `-m` as paragraphs."""
    return ("\n\n".join(_values(command.words, _MESSAGE_OPTION)) or command.heredoc).strip()


def commit_messages(script: str) -> list[str]:
    commits = (each for each in shell.parse(script) if {"git", "commit"} <= set(each.words))
    return list(filter(None, map(message_of, commits)))


def commits_taken_back(script: str) -> int:
    """How many of the latest commits it amends or resets away, before it makes one of its own."""
    taken = 0
    for command in shell.parse(script) if "--amend" in script or "reset" in script else ():
        words = command.words
        if {"git", "commit"} <= set(words):
            return taken + ("--amend" in words)
        if {"git", "reset"} <= set(words) and "--" not in words:
            back = _ANCESTOR.fullmatch(next(word for word in words[::-1] if word[:1] != "-"))
            taken += int(back[2] or len(back[1])) if back else 0
    return taken


def _describing(commands: list[shell.Command]) -> Iterator[shell.Command]:
    """Those that open a pull request, or edit one."""
    writes = {("pr", "create"), ("mr", "create"), ("pr", "edit"), ("mr", "update")}
    return (each for each in commands if writes.intersection(pairwise(each.words)))


def _first_known(given: Iterable[str]) -> str:
    """What a variable or another command would supply is not known."""
    return next((text.strip() for text in given if text and text[0] != "$"), "")


def pull_request_title(script: str) -> str:
    for command in _describing(shell.parse(script)):
        return _first_known(_values(command.words, _TITLE_OPTION))
    return ""


def pull_request_body(script: str) -> str:
    """Given as an option, on standard input, or in a file that the script writes first."""
    commands = shell.parse(script)
    for command in _describing(commands):
        written = (each.heredoc for each in commands if set(each.writes) & set(command.words))
        return _first_known((*_values(command.words, _BODY_OPTION), command.heredoc, *written))
    return ""
