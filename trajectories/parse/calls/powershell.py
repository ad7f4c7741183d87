"""PowerShell in the words of a POSIX shell, so that the same rules protect both."""

from __future__ import annotations

import re

from trajectories.patterns import regex

_PROGRAMS = {
    "cat": "get-content|gc|type|import-csv|import-clixml",
    "grep": "select-string|sls|findstr",
    "ls": "get-childitem|gci|dir|get-item|gi|test-path",
    "echo": "write-output|write-host|write",
    "tee": "tee-object",
    "write": "set-content|add-content|out-file|ac",
    "cd": "set-location|push-location|sl|chdir",
    "cp": "copy-item|copy",
    "mv": "move-item|move",
    "rm": "remove-item|del",
    "printenv": r"get-secret|get-azkeyvaultsecret|get-azaccesstoken|convertfrom-securestring",
}
_COMMAND = regex(
    r"(?im)(^|[;|({=]|&&)[ \t]*+(?:"
    + "|".join(f"(?P<{program}>{names})" for program, names in _PROGRAMS.items())
    + r")(?![\w.-])"
)
_SIGNS = regex(r"(?i)\s*+(?:(?:get|set|add|write|select|import)-[a-z]+\s|\$env:)")
_LAUNCHER = regex(
    r"""(?is)\s*+(?:powershell|pwsh|cmd)(?:\.exe)?(?: +-\w+(?: bypass)?)*?"""
    r""" +(?:-c(?:ommand)?|/c) +(["']?)(.*)\1\s*"""
)
_VARIABLE = regex(
    r"""(?i)\$\{?env:(\w+)\}?|%(\w\w+)%"""
    r"""|\[[\w.]*Environment\]::GetEnvironmentVariable\(["'](\w+)[^)]*\)"""
)
_ALL_VARIABLES = regex(r"(?i)\b(?:ls|cat) +(?:-\w+ +)?env:\S*|\]::GetEnvironmentVariables")
#: An expression on its own is printed.
_EXPRESSION = regex(r"""(?m)(^|;)[ \t]*+(?=["']|\$\w++(?![ \t]*+[+]?=))""")
_FILE_METHOD = regex(r"(?i)\[[\w.]{0,20}File\]::(?:(Read)|Write|Append)\w+\(")
_FILE_OPTION = regex(r"(?i) -(?:(?:literal|file)?path|encoding \S+|append|nonewline)(?!\S)")


def _program(found: re.Match[str]) -> str:
    return f"{found[1]} {'echo >' if found['write'] else found.lastgroup}"


def as_posix(tool: str, command: str) -> str:
    """The command itself, unless it is PowerShell's or cmd's."""
    if launched := _LAUNCHER.fullmatch(command):
        command = launched[2].replace("\\$", "$")
    elif tool != "PowerShell" and not _SIGNS.match(command):
        return command
    command = command.replace("\\", "/").replace("`\n", " ").replace('`"', '\\"')
    command = re.sub(r"""(?<=["']),""", " ", command)
    command = _VARIABLE.sub(lambda found: f"${found[found.lastindex or 0]}", command)
    command = _FILE_METHOD.sub(lambda found: "(cat " if found[1] else "(ac ", command)
    command = _COMMAND.sub(_program, _FILE_OPTION.sub("", command))
    return _EXPRESSION.sub(r"\1 echo ", _ALL_VARIABLES.sub("; printenv ", command))
