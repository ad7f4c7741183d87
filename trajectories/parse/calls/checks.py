"""Reading the result of tests, linters and builds from their output."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from trajectories.patterns import regex
from trajectories.text import count, printable

#: Results come near the start or the end, so only this much of each is read.
_HEAD, _TAIL = 3000, 6000

_TALLIES = regex(
    r"""(?mx) ^[ =]*+(?:\[[\w:.-]+\]\ )?(?:
      (?:\d+\ [a-z]+(?:,\ |\ (?=in\ \d)))+in\ \d.*      # pytest
    | Tests:?\ +\d+\ [a-z]+.*                           # jest, vitest
    | Test\ (?:Suites:|Files)\ +\d+\ failed
    | \d+\ (?:passing|failing|passed|failed|pass|fail)(?:\ \(.*\))?$   # mocha, playwright, bun
    | test\ result:\ .*  | Summary\ \[.*\]\ +\d+\ tests?\ run:.*       # cargo, nextest
    | (?:\d+\ [a-z]+,\ )+\d+\ failures?\b.*             # mix, rspec, minitest
    | \d+\ tests\ completed,.*                          # gradle
    | Tests\ run:\ \d+,\ Failures:\ \d+,\ Errors:\ \d+,\ Skipped:\ \d+$   # maven
    | (?:Passed|Failed)!\ +-\ Failed:.*                 # dotnet
    | Tests:\ \d+,\ Assertions:.* | OK\ \(\d+\ tests?   # phpunit
    | [\#ℹ]\ (?:pass|fail)\ \d+$                        # node
    | Ran\ \d+\ tests?\ in\ \S+\n+(?:OK|FAILED).*       # unittest
    | Executed\ \d+\ tests?,\ with\ \d+\ failures?      # swift
    | Found\ \d+\ errors?(?![^\n]*\b0\ remaining).*     # ruff, mypy, tsc
    | [✖x]\ \d+\ problems?\ \(.* | \d+\ errors?,\ \d+\ warnings?.*     # eslint, pyright
    | \d+\ issues?[.:]$ | \d+\ files?\ inspected,\ \d+\ offenses?      # golangci-lint, rubocop
    | \d+\ Error\(s\)
    )"""
)
_NAMES = {
    "failed": "failed|failing|failures?|fail",
    "error": "errors?|issues?|offenses?",
    "passed": "passed|passing|pass",
    "total": "(?:doc)?tests? run|(?:doc)?tests?|examples?|runs?|properties",
}
_NAME = "|".join(_NAMES.values())
_COUNT = regex(
    rf"(?ai)(?<![a-z] )\b({_NAME})(?::\s+|=| )(\d{{1,9}})\b(?! [a-z])|\b(\d{{1,9}}) ({_NAME})\b"
)
_GO_FAILURE = regex(r"(?m)^--- FAIL: ")
_FAILURE_LINE = regex(r"\n(?:--- )?FAIL(?:ED)?\b.{0,200}")
_GO_PACKAGE = regex(r"(?m)^ok\s+\S+\s+(?:\d|\(cached)(?!.*\[no tests to run)")
_FAILED = regex(
    r"""(?mx) ^(?: FAIL(?:ED)?\b | ---\ FAIL: | (?:\[[\w:.-]+\]\ )?BUILD\ FAIL | Build\ FAILED
    | g?make(?:\[\d+\])?:\ \*\*\* | error:\ could\ not\ compile | npm\ (?:ERR!|error)
    | \ ?ELIFECYCLE | .{0,60}ERROR\ task\ failed | Failed\ to\ compile | ==\ Compilation\ error
    | \(fail\)\  | \W?ERR_PNPM_ | error:\ script\ .*\ exited\ with | not\ ok\ \d+(?!.*TODO)
    | \*\*\ \w+\ FAILED | .{1,70}\.\.\.Failed$ )"""
)
#: Also printed by runs that pass, so these count only where nothing says that it passed.
_SUSPECT = regex(
    r"""(?mx) ^(?: (?:error|fatal|panic)(?:\[\w+\])?: | ERROR[: ] | Traceback\ \(most | E\ {3}
    | \*\*\ \( | \S+\.\w+(?::\d+){1,2}:\ (?:fatal\ )?error | (?:vet:\ )?\S+\.go:\d+:\d+:\s
    | \S+\ (?:-\ )?error\ [A-Z]{2}\d+ | \ *\d+:\d+\ +error\s | \ !\ \[(?:remote\ )?rejected
    | nothing\ (?:added\ )?to\ commit | \ FAIL\s | [A-Z]\w*Error: | Would\ reformat
    | .{0,80}(?:command\ not\ found|No\ module\ named) )"""
)
_PASSED = regex(
    r"""(?mx) ^(?:\[[\w:.-]+\]\ )?(?: All\ checks\ passed | Success:\ no\ issues | BUILD\ SUCCESS
    | PASS$ | Build\ succeeded | \ *Finished\ .*target\(s\)
    | \W{0,4}(?:built\ in|Compiled\ successfully)
    | .{0,60}found\ no\ issues | .{0,30}no\ offenses\ detected | All\ matched\ files\ use
    | Checked\ \d+\ files?\ in\ .*(?:No\ fixes\ applied|Fixed\ \d+\ files?)\.\s*\Z
    | \d+\ files?\ already\ formatted | Found\ \d+\ errors?\ \(\d+\ fixed,\ 0\ remaining )"""
)


class Verdict(NamedTuple):
    #: ok, failed or unknown.
    outcome: str
    summary: str = ""
    #: It covers only some packages. Others may have failed in output that was cut.
    partial: bool = False


def _tally(text: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in _TALLIES.findall(text):
        for name, after, before, name_after in _COUNT.findall(line):
            word = (name or name_after).lower()
            meaning = next(key for key, words in _NAMES.items() if re.fullmatch(words, word))
            is_suite = line.lstrip().startswith("Test ")
            counts["suites" if is_suite else meaning] += int(after or before)
    return counts


def verdict(output: str, status_hidden: bool) -> Verdict:
    is_long = len(output) > _HEAD + _TAIL
    if is_long:
        # Of several commands or packages, one in the middle may be the only one that failed.
        middle = _FAILURE_LINE.findall(output, _HEAD, len(output) - _TAIL) if status_hidden else []
        output = f"{output[:_HEAD]}{''.join(middle[:500])}\n{output[-_TAIL:]}"
    text = "\n".join(line[:300] for line in printable(output).split("\n"))
    counts = _tally(text)
    failed = counts["failed"] or counts["suites"] or len(_GO_FAILURE.findall(text))
    passed = counts["passed"] or max(counts["total"] - failed - counts["error"], 0)
    parts = (
        f"{failed} failed" if failed else "",
        count(counts["error"], "error") if counts["error"] else "",
        f"{passed} passed" if passed else "",
    )
    summary = ", ".join(filter(None, parts))
    if failed or counts["error"]:
        return Verdict("failed", summary)
    if status_hidden and (_FAILED.search(text) or (not passed and _SUSPECT.search(text))):
        return Verdict("failed")
    if packages := len(_GO_PACKAGE.findall(text)):
        return Verdict(
            "ok", "" if is_long else f"{count(packages, 'package')} passed", partial=True
        )
    if passed or "error" in counts or _PASSED.search(text):
        return Verdict("ok", summary, partial="test result:" in text or " passing" in text)
    return Verdict("unknown")
