"""Shell completion. The shell's function asks a hidden command, which the worker can answer.

Typer's own completion reads the process's variables, and has zsh evaluate the titles as code.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from typer.core import TyperGroup, TyperOption

from trajectories.cli.invocation import Invocation
from trajectories.cli.typer_app import parser
from trajectories.text import one_line

#: Each falls back on file names where there is nothing to offer.
SCRIPTS = {
    "bash": r"""_trajectory() {
    local word rest
    COMPREPLY=()
    while IFS=$'\t' read -r word rest; do
        COMPREPLY+=("$word")
    done < <(trajectory completion:words -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _trajectory trajectory""",
    "zsh": r"""_trajectory() {
    local -a found
    found=(${(f)"$(trajectory completion:words -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    (( $#found )) || { _files; return }
    found=("${(@)found//:/\\:}")
    found=("${(@)found/$'\t'/:}")
    compset -P '--*='
    _describe -V trajectory found
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _trajectory trajectory""",
    "fish": r"""function __trajectory_words
    set -l typed (commandline -ct)
    set -l found (trajectory completion:words -- (commandline -opc)[2..-1] "$typed" 2>/dev/null)
    set -l flag (string match -r -- '^--[^=]+=' "$typed")
    if set -q found[1]
        printf '%s\n' "$flag"$found
    else
        __fish_complete_path "$typed"
    end
end
complete -c trajectory -f -k -a '(__trajectory_words)'""",
}
_MOST_IDS = 30
_TRAJECTORY_PARAMETERS = ("ref", "merge", "after")
_LESSON_COMMANDS = ("lessons", "review", "remember")
Offer = tuple[str, str]


def _values(call: Invocation, command: str, parameter: Any, typed: str) -> list[Offer]:
    if parameter.name == "format":
        from trajectories import plugins

        return [(name, "") for name in plugins.names("exporter")]
    of_lessons = command in _LESSON_COMMANDS and "ID" in (parameter.metavar or "")
    if of_lessons or parameter.name in _TRAJECTORY_PARAMETERS:
        from trajectories.app.projects import open_project
        from trajectories.lessons import queries
        from trajectories.store import totals

        store = open_project(call.cwd, call.env, drain=False, create=False).store
        if of_lessons or typed.startswith("les_"):
            return queries.starting_with(store, typed, _MOST_IDS)
        return totals.titles_by_prefix(store, typed, _MOST_IDS)
    return [(str(each), "") for each in parameter.type_descriptor.choices or ()]


def _offers(call: Invocation, before: list[str], typed: str) -> Iterator[Offer]:
    command: Any = parser() if call.warm or not before else parser(before[0])
    while isinstance(command, TyperGroup) and before and before[0] in command.commands:
        command, before = command.commands[before[0]], before[1:]
    options = [each for each in command.params if isinstance(each, TyperOption)]
    taking = {flag: each for each in options if not each.is_flag for flag in each.opts}
    waiting = [each for each in command.params if each not in options]
    for previous, word in zip(["", *before], before, strict=False):
        if waiting and waiting[0].nargs == 1 and previous not in taking and word[:1] != "-":
            waiting.pop(0)
    parameter = taking.get(before[-1]) if before else None
    if parameter is None and typed.startswith("-"):
        for each in (option for option in options if not option.hidden):
            flags = (*each.opts, *each.secondary_opts)
            yield from ((flag, each.help or "") for flag in flags if flag.startswith("--"))
    elif isinstance(command, TyperGroup):
        for name, inner in () if before else command.commands.items():
            yield from [] if inner.hidden else [(name, inner.get_short_help_str(80))]
    elif parameter := parameter or next(iter(waiting), None):
        yield from _values(call, command.name, parameter, typed)


def complete(call: Invocation, words: list[str]) -> list[str]:
    """For the last of `words`: a line for each offer, with a tab before what it means."""
    *before, typed = words or [""]
    # Bash makes the sign in `--flag=value` a word of its own. Other shells leave it in.
    before, typed = [word for word in before if word != "="], "" if typed == "=" else typed
    if typed.startswith("--") and "=" in typed:
        flag, _, typed = typed.partition("=")
        before.append(flag)
    return [
        f"{word}\t{one_line(meaning, 80)}".rstrip()
        for word, meaning in _offers(call, before, typed)
        # Bash puts a word on the command line as it is, and an imported id can be anything.
        if word.startswith(typed) and re.fullmatch(r"[\w.-]+", word)
    ]
