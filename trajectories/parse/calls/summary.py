"""What is recorded of a tool call, and how much of each text is kept."""

from __future__ import annotations

from msgspec import Struct

from trajectories.model import Json
from trajectories.text import one_line

LINE = 240
MAX_FILES = 100
#: How much of a shell command is read.
MAX_SCRIPT = 64_000
INPUT = 500
ROUTINE_OUTPUT = 300
#: Failures, and reports that took a subagent or a fetch to get.
FULL_OUTPUT = 1500
DIFF = 1200
#: A plan, which may come as a prompt too. Its reasons are spread all through it.
PLAN = 16_000


class CallSummary(Struct, kw_only=True):
    """Every text in it is already redacted."""

    kind: str
    #: What was done, as in "Edited app.py".
    line: str
    #: What was tried, as in "edit app.py", for a call that did not succeed.
    attempt: str = ""
    #: Set where the client's status is misleading.
    outcome: str = ""
    significance: str = "low"
    files: list[str] = []
    #: Where a command ran, for the exclusions. They are neither redacted nor stored.
    folders: list[str] = []
    signature: str = ""
    raw: Json = {}
    excerpt: dict[str, str] = {}
    #: How much of the output to keep if the call succeeded.
    output_limit: int = 0
    #: Its output may show a secret file, so none of it is kept, not even an error.
    secret: bool = False


def as_code(command: str, limit: int = 160) -> str:
    """A command within a line, marked as Markdown marks code."""
    return "`" + one_line(command, limit).replace("`", "'") + "`"
