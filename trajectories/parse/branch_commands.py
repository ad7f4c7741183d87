"""What a shell command does with git's branches."""

from __future__ import annotations

import re
from typing import NamedTuple

from trajectories.model import Event
from trajectories.patterns import regex

_SWITCHES = regex(r"\b(?:git|gh)\b[^;&|\n]* (?:checkout|switch|branch -[mM])\b")
_TARGET = regex(
    r"\bgit (?:checkout|switch) (?:(?:-q|--quiet) )?(-q?[bBcC]q? )?(\w[\w./-]*)(?![^;&|\n]* -- )"
)
_COMMITS = regex(r"\bgit\b[^;&|\n]* commit\b")
_MERGED = regex(r"\bgit\b[^;&|\n]* merge ([^;&|\n]*)")
#: A commit's message may speak of git commands.
_QUOTED = regex(r"""<<-? ?['"]?(\w+).*?\n\1\b|"(?:[^"\\]|\\.)*"|'[^']*'""", re.S)


class BranchSteps(NamedTuple):
    #: It may change the checked-out branch.
    switches: bool = False
    #: What it last checks out before it commits, which may be a file.
    commits_on: str = ""
    #: That is a branch which it creates.
    creates: bool = False
    #: It switches after it has committed.
    leaves: bool = False
    #: The words after `git merge`.
    merges: tuple[str, ...] = ()


def branch_steps(call: Event) -> BranchSteps:
    command = (call.excerpt.get("input") or call.content) if call.signature else ""
    if "git" not in command and "gh" not in command:
        return BranchSteps()
    switches = bool(_SWITCHES.search(command))
    command = _QUOTED.sub("", command).replace("`", " ")
    merges = tuple(" ".join(_MERGED.findall(command)).split())
    commit = _COMMITS.search(command) if switches and call.kind == "commit" else None
    if commit is None:
        return BranchSteps(switches, merges=merges)
    flag, name = (_TARGET.findall(command, 0, commit.start()) or [("", "")])[-1]
    leaves = bool(_SWITCHES.search(command, commit.end()))
    return BranchSteps(switches, name, bool(flag), leaves, merges)
