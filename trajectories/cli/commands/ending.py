"""Commands that end a trajectory."""

from __future__ import annotations

from typing import Annotated, Any

from trajectories.cli.command import Id, Invocation, Option, command
from trajectories.cli.commands.tasks import report
from trajectories.cli.invocation import Exit
from trajectories.errors import BadInput

_LISTS = {
    "challenges": "What was hard",
    "learnings": "What was learned",
    "suggestions": "What next",
}
_LIST_FLAGS = [f"--{name}" for field in _LISTS for name in (field, field[:-1])]


def _ask(earlier: dict[str, Any]) -> dict[str, Any]:
    from trajectories.cli import prompts

    def line(question: str, default: str = "") -> str:
        return prompts.text(question, default).strip()

    answers: dict[str, Any] = {
        "summary": prompts.text("Summary", earlier.get("summary")),
        "approach": line("Approach", earlier.get("approach", "")),
    }
    for field, question in _LISTS.items():
        answers[field] = list(iter(lambda: line(f"{question} (empty to go on)"), ""))  # noqa: B023
    while confidence := line("Confidence, 0 to 1"):
        if confidence.replace(".", "", 1).isdecimal() and float(confidence) <= 1:
            return answers | {"confidence": float(confidence)}
    return answers


def _many(name: str, about: str) -> Option:
    return Option(f"--{name}s", f"--{name}", metavar="TEXT", help=about)


@command("Record", writes=True, greedy=_LIST_FLAGS)
def complete(
    call: Invocation,
    ref: Id = None,
    ask: Annotated[bool, Option("--retrospective", help="Ask for one here.")] = False,
    summary: Annotated[str, Option(help="What was done.")] = "",
    approach: Annotated[str, Option(help="How.")] = "",
    challenges: Annotated[list[str] | None, _many("challenge", "What was hard.")] = None,
    learnings: Annotated[list[str] | None, _many("learning", "What to remember.")] = None,
    suggestions: Annotated[list[str] | None, _many("suggestion", "What is left.")] = None,
    confidence: Annotated[float | None, Option(help="From 0 to 1.")] = None,
    skip: Annotated[
        bool, Option("--skip-retrospective", help="Add none, and say nothing of it.")
    ] = False,
    llm: Annotated[
        bool, Option("--llm", help="Ask your model command for one, and for lessons.")
    ] = False,
    no_write: Annotated[
        bool, Option("--no-write", help="Write nothing into the repository.")
    ] = False,
) -> None:
    """Finish a trajectory, and write its story into .trajectory/."""
    from trajectories.app import completion
    from trajectories.importing import enrichment

    given = {
        "summary": summary,
        "approach": approach,
        "challenges": challenges,
        "learnings": learnings,
        "suggestions": suggestions,
        "confidence": confidence,
    }
    if skip and (ask or llm or any(given.values())):
        raise BadInput("--skip-retrospective cannot go with a retrospective. Drop one of them.")
    if ask or llm or enrichment.has_sources(call.project()):
        call.in_caller()
    call.in_caller_if_long(ref)
    written = completion.revised_retrospective(call.project(), ref, given, _ask if ask else None)
    if llm:
        from trajectories.lessons.model_command import model_retrospective

        written = model_retrospective(call.project(), ref, written)
    outcome = completion.complete(
        call.project(), ref, retrospective=written, write=not no_write, remind=not skip
    )
    report(call, "Completed", outcome)
    if outcome.refused:
        raise Exit(1)


@command("Record", writes=True)
def abandon(
    call: Invocation,
    ref: Id = None,
    reason: Annotated[str, Option("--reason", "-r", help="Why it is given up.")] = "",
) -> None:
    """Give a trajectory up. It stays in the record."""
    from trajectories.tasks import lifecycle

    report(call, "Abandoned", lifecycle.abandon(call.project(), ref, reason=reason))
