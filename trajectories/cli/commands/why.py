"""`why`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from trajectories import times
from trajectories.cli.command import Argument, AsJson, Invocation, Option, command
from trajectories.text import one_line

if TYPE_CHECKING:
    from trajectories.why.answers import Explanation
    from trajectories.why.reasons import Reason


def _reason_lines(reason: Reason) -> list[str]:
    from trajectories.story.decisions import summary

    labels = [reason.trajectory_id, reason.status, times.iso(reason.ts)[:10], reason.basis]
    labels += [f"recorded in {reason.recorded_in}"] if reason.recorded_in else []
    rows = []
    for decision in reason.decisions:
        later = decision.as_decision.get("replacedBy")
        ids = f"{decision.id}, by {later}" if later else decision.id
        rows.append(("Replaced" if later else "Decision", f"{summary(decision)} ({ids})"))
    rows += [("Dropped", f"{each.content} ({each.id})") for each in reason.dead_ends]
    rows += [("Request", f'"{one_line(reason.request.content, 400)}"')] if reason.request else []
    rows += [("Issue", f"{issue.id} {issue.title} {issue.url}") for issue in reason.issues]
    rows += [("Outcome", reason.summary)] if reason.summary else []
    rows += [("Commit", f"{commit.sha[:9]} {commit.subject}") for commit in reason.commits]
    return [
        "",
        one_line(reason.title) + (" [foreign]" if reason.foreign else ""),
        "  " + " · ".join(labels),
        *(f"  {label:<9} {one_line(text, 700)}" for label, text in rows),
    ]


def _text(answer: Explanation) -> str:
    lines = [f"{answer.target}  {answer.text}".strip()]
    is_commit = answer.commit.startswith(answer.target)
    if answer.commit and not is_commit:
        lines.append(f"Last changed in {answer.commit[:12]}.")
    if not answer.reasons:
        lines.append("Nothing is known about it: no recorded work leads here.")
    elif not answer.exact and is_commit:
        lines.append("None of its changes were recorded. The nearest work:")
    elif not answer.exact:
        lines.append("Nothing is known about this line. Other work on its file:")
    return "\n".join(lines + [line for reason in answer.reasons for line in _reason_lines(reason)])


@command("Read")
def why(
    call: Invocation,
    target: Annotated[str, Argument(metavar="PATH[:LINE] | COMMIT")],
    limit: Annotated[int, Option(min=1, help="The most trajectories to give.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Go from a file, a line or a commit to the request and decisions behind it."""
    from trajectories.why.answers import why

    answer = why(call.project(), target, limit=limit)
    if as_json:
        call.json(answer)
    else:
        call.say(_text(answer))
