"""The summary of a shell call."""

from __future__ import annotations

import re

from trajectories.model import CHECKS
from trajectories.parse.calls import exposure
from trajectories.parse.calls.checks import Verdict, verdict
from trajectories.parse.calls.messages import message_of
from trajectories.parse.calls.paths import Paths
from trajectories.parse.calls.powershell import as_posix
from trajectories.parse.calls.programs import from_subcommand
from trajectories.parse.calls.scripts import Script, Step
from trajectories.parse.calls.summary import INPUT, MAX_SCRIPT, ROUTINE_OUTPUT, CallSummary, as_code
from trajectories.parse.coerce import text_at
from trajectories.patterns import regex
from trajectories.redact import Redactor
from trajectories.sightings import Call
from trajectories.text import one_line, some

#: Enough for the body of a commit message, which often gives the reasons for a change.
COMMIT_INPUT = 4000

_COMMIT_LINE = regex(r"^\[[^\]\n]{1,200} ([0-9a-f]{7,64})\] (.*)", re.MULTILINE)
_SILENT_IF_OK = regex(r"go (?:build|vet)|tsc|eslint|flake8|shellcheck|staticcheck")
_ECHOED_STATUS = regex(r"(?im)\b(?:exit(?:[ _]?(?:code|status))?|rc|status)[:= ]+(\d+)\W*$")
_BARE_STATUS = regex(r"(?m)^(\d{1,3})\s*\Z")
#: How npm, pnpm and bun name the script that they run. They say more if it fails.
_BANNERS = regex(r"(?:\s*+[$>] [^\n]++)++\s*")
_SHELL_ERROR = regex(
    r"(?:\(eval\)|\S*sh):[^\n]{0,40}?(?:cd:|no matches found|parse error|syntax error)"
    r"|\(eval\):cd:"
)
#: These programs exit 0 after saying so, at the end of their output.
_RAN_NOTHING = regex(r"matched no packages|\[no tests to run\]|No tests found, exiting with code 0")
_NEVER_FAILS = frozenset({"head", "tail", "cat", "tee", "echo", "printf", "sort", "wc", "exit"})
_PUBLISHES = ("commit", "push", "pull_request")
_SIGNIFICANCE = dict.fromkeys(_PUBLISHES, "high") | dict.fromkeys(
    ("edit", "install", "test"), "medium"
)
#: For these, exit status 1 means "no" and is not a failure.
_ANSWERS_BY_STATUS = regex(r"[efu]?grep|rg|diff|cmp|test|\[+|which|pgrep|lsof")


def _filters(script: Script) -> list[Step]:
    return [step for main in script.main for step in script.filters(main)]


def _cuts(step: Step, output: str) -> bool:
    """Whether a `head` or `tail` was given as many lines as it keeps."""
    wanted = re.search(r"\d{1,9}", " ".join(step.words))
    return output.count("\n") + 1 >= int(wanted[0] if wanted else 10)


def _may_hide_failures(script: Script, output: str) -> bool:
    for step in _filters(script):
        line = " ".join(step.words)
        if step.words[0] == "head" and _cuts(step, output):
            return True
        if step.words[0].endswith(("grep", "rg")) and not re.search(r"(?i)fail| -\w*v", line):
            return True
    return False


def _was_silent(script: Script, output: str) -> bool:
    """Checks that print only problems printed nothing, and no redirect or filter hid it."""
    is_filtered = any(step.words[0] not in ("head", "tail") for step in _filters(script))
    if is_filtered or any(step.command.writes for step in script.main):
        return False
    if script.kind != "test" and len(script.main) == 1 and _BANNERS.fullmatch(output):
        return not _may_hide_failures(script, output)
    if not all(_SILENT_IF_OK.match(" ".join(step.words[:2])) for step in script.main):
        return False
    echoed = {" ".join(step.words[1:]) for step in script.steps if step.words[0] == "echo"}
    return echoed.issuperset(filter(None, output[:2000].splitlines()))


def _echoed_status(script: Script, output: str) -> str:
    """What `check; echo "exit: $?"` printed."""
    *_, before, last = None, *script.steps
    asks = script.main == [before] and "$?" in " ".join(last.words)
    pattern = _BARE_STATUS if asks and last.words == ["echo", "$?"] else _ECHOED_STATUS
    status = pattern.search(output[-200:]) if asks else None
    return status[1] if status else ""


def _may_have_failed_elsewhere(script: Script, output: str) -> bool:
    """Whether a script's exit status may be that of a command other than its checks."""
    later = script.steps[script.steps.index(script.main[0]) :]
    others = any(step.kind not in CHECKS and step.words[0] not in _NEVER_FAILS for step in later)
    if others:
        return verdict(output, status_hidden=True).outcome != "failed"
    return _SHELL_ERROR.match(output) is not None


def _outcome(script: Script, call: Call) -> Verdict:
    """The outcome of a call that ran to its end."""
    last = script.steps[-1].words[0] if script.steps else ""
    answered = call.exit_code == 1 and _ANSWERS_BY_STATUS.fullmatch(last) is not None
    no_status = call.status == "pending" or bool(call.result.get("exitUnknown"))
    if script.kind not in (*CHECKS, *_PUBLISHES, "install"):
        is_quiet = last in ("diff", "cmp") or not call.output.strip()
        return Verdict("unknown" if no_status else "ok" if answered and is_quiet else call.status)
    hidden = no_status or script.hides_status
    read = verdict(call.output, hidden)
    if call.status == "failed" and not (hidden and answered):
        if (
            script.kind in CHECKS
            and call.exit_code
            and _may_have_failed_elsewhere(script, call.output)
        ):
            passed = len(script.main) == 1 and read.summary and not read.partial
            return read if passed else Verdict("unknown")
        return Verdict("failed", read.summary if read.outcome == "failed" else "")
    if script.kind not in CHECKS:
        if _COMMIT_LINE.search(call.output):
            return Verdict("ok")
        failed = hidden and read.outcome == "failed"
        return Verdict("failed" if failed else "unknown" if no_status else "ok")
    if read.outcome == "failed":
        return read
    if not (read.summary or read.partial) and _RAN_NOTHING.search(call.output[-200:]):
        return Verdict("unknown")
    if call.result.get("outputCut"):
        return Verdict("unknown" if hidden else "ok")
    if read.partial and any(
        step.words[0] == "tail" and _cuts(step, call.output) for step in _filters(script)
    ):
        # The end shows the result, but not how much was run.
        read = read._replace(summary="")
    if not hidden or (not no_status and _was_silent(script, call.output)):
        return Verdict("ok", read.summary)
    if status := _echoed_status(script, call.output):
        return Verdict("ok" if status == "0" else "failed", read.summary)
    if script.kind == "test" and len(script.main) > 1 and not (read.summary or read.partial):
        # What passed was the linter or the build.
        return Verdict("unknown")
    return Verdict("unknown") if read.partial and _may_hide_failures(script, call.output) else read


def _only_reads(script: Script) -> bool:
    """Its output is a copy of files, or of our own record, where `forget` would not find it."""
    return (
        script.kind in ("read", "search")
        or any(step.words[0] == "trajectory" for step in script.steps)
        or all(
            from_subcommand(step.words)[:2] in (["git", "diff"], ["git", "show"], ["git", "blame"])
            for step in script.main
        )
    )


def _line(script: Script, command: str, purpose: str) -> str:
    if script.kind in CHECKS:
        return f"Ran {as_code(script.signature)}"
    if script.kind == "read" and script.files:
        return f"Read {some(script.files)}"
    if script.kind == "commit" and (message := message_of(script.main[-1].command)):
        return f"Ran {as_code(script.signature)}: {message.splitlines()[0]}"
    if len(command) <= 80 and "\n" not in command:
        return f"Ran {as_code(re.sub(' 2>(?:&1|/dev/null)', '', command))}"
    if purpose:
        return f"{purpose.rstrip('.')}: {as_code(script.signature or command, 60)}"
    if script.kind == "edit" and script.files:
        return f"Changed {some(script.files)} with {script.main[0].words[0]}"
    return f"Ran {as_code(script.signature or command, 120)}"


def summarize_shell(call: Call, paths: Paths, redactor: Redactor) -> CallSummary | None:
    given = text_at(call.input, "command")
    # Everything below derives from the redacted text, where each secret still had its context.
    command = redactor.excerpt(given, MAX_SCRIPT).strip()
    folder = paths.absolute(text_at(call.input, "workdir") or ".", call.cwd)
    script = Script(as_posix(call.tool, command), folder, paths)
    if exposure.touches_excluded(script, paths):
        return None
    purpose = one_line(redactor.excerpt(text_at(call.input, "description"), 400), 100)
    summary = CallSummary(
        kind=script.kind,
        line=_line(script, command, purpose),
        significance=_SIGNIFICANCE.get(script.kind, "low"),
        files=script.files,
        folders=script.folders,
        signature=script.signature or one_line(command, 200),
        secret=len(given) > MAX_SCRIPT or exposure.shows_secrets(script),
    )
    if written := exposure.written_secrets(script):
        summary.line, summary.secret = f"Changed {some(written)} through the shell", True
        summary.signature = summary.signature if script.kind in CHECKS else script.main[0].words[0]
    elif command not in summary.line or script.kind == "commit":
        limit = COMMIT_INPUT if script.kind == "commit" else INPUT
        fits = len(command) <= limit
        summary.excerpt["input"] = command if fits else redactor.excerpt(command, limit)
    summary.attempt = f"run {as_code(summary.signature, 120)}"
    if call.status in ("ok", "failed") or (call.status == "pending" and call.output):
        _add_result(summary, script, call, redactor)
    summary.output_limit = 0 if _only_reads(script) else ROUTINE_OUTPUT
    if (summary.output_limit or summary.outcome != "ok") and not summary.secret:
        summary.secret = exposure.output_shows_private_files(script, call.output, paths)
    return summary


def _add_result(summary: CallSummary, script: Script, call: Call, redactor: Redactor) -> None:
    in_background = call.input.get("run_in_background") or call.result.get("backgroundTaskId")
    if in_background and call.status == "ok" and not call.result.get("backgroundEnded"):
        summary.outcome = "unknown"
        summary.line += " in the background"
        return
    summary.outcome, totals, _ = _outcome(script, call)
    summary.raw |= script.effects(call.status == "ok")
    if "restored" in summary.raw:
        summary.significance = "high"
    if summary.outcome == "failed" and not summary.secret and script.typed != script.signature:
        summary.raw["typed"] = script.typed
    if totals:
        summary.raw["summary"] = totals
    if script.kind in CHECKS and summary.outcome != "failed":
        summary.line += f": {totals or ('passed' if summary.outcome == 'ok' else 'result unknown')}"
    if script.kind in CHECKS and not script.is_chained and script.hides_status:
        summary.raw["unchained"] = True
    if script.kind == "commit":
        made = list(_COMMIT_LINE.finditer(call.output))[:20]
        summary.raw["commits"] = [commit[1] for commit in made]
        if script.folders != ["."]:
            summary.raw["folders"] = redactor.json(script.folders)
        if made and summary.outcome == "ok":
            summary.line = f"Committed {made[-1][1][:7]}: {redactor.excerpt(made[-1][2], 400)}"
            summary.excerpt["output"] = "\n".join(
                redactor.excerpt(commit[0], 400) for commit in made
            )
