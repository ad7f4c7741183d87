"""Whether a shell script, or what it prints, holds something that must not be recorded."""

from __future__ import annotations

import re

from trajectories.model import CHECKS
from trajectories.parse.calls.paths import Paths, holds_secrets, names_in, secret_file_in
from trajectories.parse.calls.scripts import MOVES_FILES, Script, Step, edited_by
from trajectories.patterns import regex
from trajectories.redact.assignments import Holds, holds

#: Commands whose output is a secret, or a list with secrets in it.
_PRINTS_SECRETS = regex(
    r"""(?x) (?:env(?:\ -0)?|set|export(?:\ -p)?|declare\ -\w+)$ | printenv | gh\ auth\ token
    | git\ credential | op\ (?:read|item) | pass\ show | security\ find- | vault\ (?:read|kv\ get)
    | gcloud\ (?:auth\ .*print|secrets\ versions\ access) | doppler\ secrets | openssl\ rand
    | az\ (?:account\ get-access|keyvault\ secret) | heroku\ (?:config|auth:token)
    | aws\ (?:configure\ (?:get|export)|secretsmanager\ get|ssm\ get|ecr\ get-login)
    | kubectl\ (?:.*get\ secret|config\ view) | sops\ (?:-d|--decrypt|decrypt)
    | (?:docker|kubectl|ssh)\ .*\ (?:env|printenv)$"""
)
#: These name a file without showing what is in it.
_ONLY_NAMES = frozenset({"source", ".", "ls", "stat", "test", "[", "[[", "chmod", "wc", "export"})
_SHOWN_FILE = regex(r"(?m)^(?:diff --git a/(\S+)|==> (\S+)|([^\s:]{1,200}?)(?::|-\d+-))")
_VARIABLE = regex(r"\$\{?(\w+)")


def touches_excluded(script: Script, paths: Paths) -> bool:
    if not paths.excludes_any:
        return False
    for step in script.steps:
        command = step.command
        names = {".", *command.reads, *command.writes}
        # A message may speak of a file, and `npm run build` of a folder, without touching it.
        if step.kind not in ("commit", "pull_request"):
            names.update(names_in(" ".join([*command.words, command.heredoc])))
        if step.kind in ("read", "search", "edit"):
            names.update(step.operands)
        if any(paths.excluded(paths.relative(name, step.cwd)) for name in names):
            return True
    return False


def written_secrets(script: Script) -> list[str]:
    """The secret files whose new content may appear in the script itself."""
    names: list[str] = []
    for step in script.steps:
        names += filter(holds_secrets, step.command.writes + edited_by(step))
        code = " ".join([*step.words, step.command.heredoc]) if step.kind == "command" else ""
        if re.search(r"""(?i)write|["'][wa]["']""", code) and (name := secret_file_in(code)):
            names.append(name)
    return list(dict.fromkeys(names))


def _names_secret_file(step: Step) -> bool:
    names = [word.rpartition(":")[2].rpartition("=")[2] for word in step.words[1:]]
    # After a `cd`, a bare name may be that of a file in a secret folder.
    found = (f"{step.cwd}/{name}" for name in names + step.command.reads if name[:1] != "-")
    code = step.command.heredoc if step.kind == "command" else ""
    return any(map(holds_secrets, found)) or bool(secret_file_in(" ".join([*step.words, code])))


def shows_secrets(script: Script) -> bool:
    handled = printed = False
    for step in script.steps:
        program, line = step.words[0], " ".join(step.words)
        if _PRINTS_SECRETS.match(line[:400]):
            return True
        if program in ("echo", "printf") and not re.search(r"\$\((?!\$)", line):
            names = _VARIABLE.findall(line)
            if any(holds(name[-200:]) is not Holds.NOTHING for name in names):
                return True
            printed |= bool(names)
        elif step.kind in ("commit", "pull_request", "install", *CHECKS):
            continue
        elif _names_secret_file(step):
            if program not in _ONLY_NAMES | MOVES_FILES:
                return True
            handled = True
        printed |= step.words[0] == "cat"
    # As in `source .env; echo $A`, or `cp .env a; cat a`.
    return handled and printed


def output_shows_private_files(script: Script, output: str, paths: Paths) -> bool:
    """A search or a diff shows files that the command does not name."""
    folders = {
        step.cwd
        for step in script.steps
        if step.words[0].endswith(("git", "diff", "head", "tail", "grep", "rg", "ag", "find"))
    }
    names = {"".join(groups) for groups in _SHOWN_FILE.findall(output)} if folders else ()
    return any(
        holds_secrets(name) or (paths.excludes_any and paths.excluded(paths.relative(name, folder)))
        for name in names
        for folder in folders
    )
