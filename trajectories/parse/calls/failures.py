"""The cause of a failure, and a name for it that stays the same wherever it happens."""

from __future__ import annotations

import re

from trajectories.model import short_hash
from trajectories.patterns import regex
from trajectories.text import one_line

#: The kinds of line that say what went wrong, the most informative first.
_ERROR_LINES = (
    r"^E {3,}((?:[\w.]*(?:Error|Exception)\b|assert |Failed:).*)",
    r"^(?:FAILED|ERROR) \S+ - (.+)",
    r"^Traceback \(most.*\n(?:[ \t].*\n|…\n)++(\w.*)(?![\s\S]*?^Traceback)",
    r"^(?:.{0,200}? )?(error(?:\[\w+\]| [A-Z]{2}\d+): .*)",
    r"^[ \t]*+((?:[\w.]*(?:Error|Exception)(?: \[\w+\])?: |panic: |\*\* \(|fatal: ).*\w.*)",
    r"^(\S+\.\w+(?::\d+){1,2}: (?:fatal )?error\b.*)",
    r"^(?:vet: )?(\S+\.\w+:\d+:\d+:? (?!warning|note).+)",
    r"^[ \t]*+(--- FAIL: .*(?:\n +\S+\.go:\d+: .+)?)",
    r"^(thread .* panicked at .*\n.*)",
    r"^[ \t]*+(\d+\) .+|● .+|\d+:\d+ +error .+|[A-Z]{1,4}\d{3,4} .+|! \[.*rejected.+)",
    r"^[ \t]*+((?i:error)\b:? .+|\[ERROR\] .+)",
    r"^(.*(?i:not found|no such file|denied|cannot|can't|unable to|refused|timed out|invalid).*)",
    r"^(.*(?i:error|fail|ignored).*)",
)
_CHECK_FAILED = regex(
    r"\b(?:assert\w*|expect\w*|received|actual|got|want|to\w*|be|equal\w*|deeply|strictly|values?"
    r"|true|false|none|null|nil|undefined|is|not|but|was|left|right|error|fail\w*|passed|tests?"
    r"|exit\w*|code|status|with|object|in|\w)\b"
)
_VARYING = regex(
    r"\S*[/\\]\S*|[\w.-]+\.\w+(?=[:(]\d)|\b(?:0x)?[0-9a-f-]{7,}\b|(?<![A-Z\d])\d[\d.]*"
)
_QUOTED_NAME = regex(r"""["'`](@?[a-zA-Z][\w.-]*/[\w./-]+)["'`]""")


def error_line(output: str) -> str:
    """The line of this bounded, redacted output that best says what went wrong."""
    lines = [
        line[:400] for line in output.splitlines() if line.strip() and not line.startswith("hint:")
    ]
    text = "\n".join(lines)
    for pattern in _ERROR_LINES:
        if found := re.search(pattern, text, re.MULTILINE):
            return one_line(found[1])
    return one_line(lines[-1]) if lines else ""


def is_generic(error: str) -> bool:
    """Whether it says only that some check failed, as it would for any other bug."""
    return not _CHECK_FAILED.sub("", " ".join(re.findall(r"[a-z]+", error.lower()))).strip()


def fingerprint(error: str) -> str:
    """Equal for the same error in another file, line, run or machine."""
    # A package's name has slashes as a path does, but says which error this is.
    packages = _QUOTED_NAME.findall(error) if re.search("(?i)module|package|import", error) else []
    return short_hash(*re.findall(r"\w+", _VARYING.sub(" ", error).lower()), *packages)
