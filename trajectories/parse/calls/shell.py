"""Splitting a shell script into simple commands. Nothing is expanded, and nothing refused."""

from __future__ import annotations

import re

from msgspec import Struct

from trajectories.patterns import regex

MAX_COMMANDS = 200

_SUBSTITUTION = r"""\$\(cat\ <<-?\ ?['"]?(?P<TAG>\w++)(?:.*?\n[ \t]*+(?P=TAG)\s*+\)|.*)"""
_TOKEN = regex(
    rf"""(?:[ \t]|\\\n)*+ (?:
      \#[^\n]*+
    | (?P<redirect>(?:\d|&)?(?:<<<|<<-?|>>|>&|<&|>\||[<>]))
    | (?P<operator>&&|\|\||\|&?|;;?|[&\n()])
    | (?P<word>(?:
        [^\s'"\\;&|<>()$]++ | '[^']*+'? | \\.?
        | "(?:[^"\\$]++|\\.?|{_SUBSTITUTION}|\$)*+"?
        | \$\((?:[^()']++|'[^']*+'?|\([^()]*+\)?)*+\)? | \$
      )++)
    | .?
    )""",
    re.VERBOSE | re.DOTALL,
)
_QUOTING = regex(r"""'([^']*)'?|"((?:[^"\\]|\\.)*+)"?|\\(.)""", re.DOTALL)
#: What a backslash escapes inside double quotes.
_ESCAPED = regex(r'\\([`"$\\])')
_KEYWORDS = frozenset({"if", "then", "else", "elif", "do", "while", "until", "!", "{"})
_CLOSERS = frozenset({"fi", "done", "esac", "}"})


class Command(Struct):
    words: list[str] = []
    #: Files after `<`.
    reads: list[str] = []
    #: Files after `>` and `>>`.
    writes: list[str] = []
    heredoc: str = ""
    #: What joins it to the next: `|`, `&&`, `||`, `;` or `&`.
    then: str = ""
    #: The subshells that it runs in, each by its number, outermost first.
    scope: tuple[int, ...] = ()


def _unquoted(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    before, heredoc, rest = word.partition('"$(cat <<')
    if heredoc:
        # Quotation marks and backslashes in it are part of its text.
        return _unquoted(before) + heredoc[1:] + rest.removesuffix('"')
    return _QUOTING.sub(lambda p: p[1] or p[3] or _ESCAPED.sub(r"\1", p[2] or ""), word)


def _read_heredocs(script: str, position: int, waiting: list[tuple[Command, str]]) -> int:
    for command, tag in waiting:
        start = end = position
        while position < len(script):
            line_end = script.find("\n", position) + 1 or len(script)
            end, position = position, line_end
            if script[end:line_end].strip() == tag:
                break
            end = line_end
        command.heredoc = script[start:end]
    waiting.clear()
    return position


def parse(script: str) -> list[Command]:
    commands: list[Command] = []
    command = Command()
    waiting: list[tuple[Command, str]] = []
    redirect = ""
    position = 0
    scope: tuple[int, ...] = ()
    while position < len(script) and len(commands) < MAX_COMMANDS:
        token = _TOKEN.match(script, position)
        assert token, "the last alternative matches anything"
        position = token.end()
        if word := token["word"]:
            word = _unquoted(word)
            if redirect in ("<<", "<<-"):
                waiting.append((command, word))
            elif redirect == "<":
                command.reads.append(word)
            elif redirect in (">", ">>", ">|"):
                command.writes.append(word)
            elif not redirect and (command.words or word not in _KEYWORDS | _CLOSERS):
                command.words.append(word)
            redirect = ""
        elif operator := token["operator"]:
            then = {"\n": ";", ";;": ";", "|&": "|", "(": ";", ")": ";"}.get(operator, operator)
            if command.words or command.writes:
                command.then, command.scope = then, scope
                commands.append(command)
                command = Command()
            elif commands and then != ";":
                commands[-1].then = then
            if operator == "\n":
                position = _read_heredocs(script, position, waiting)
            elif operator in "()":
                scope = (*scope[:8], position) if operator == "(" else scope[:-1]
            redirect = ""
        else:
            redirect = (token["redirect"] or "").lstrip("0123456789&")
    if command.words or command.writes:
        command.scope = scope
        commands.append(command)
    return commands
