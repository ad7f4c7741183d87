"""`export` and `publish`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from trajectories import times
from trajectories.cli.command import Argument, AsJson, Id, Invocation, Option, command, option
from trajectories.errors import BadInput
from trajectories.text import count, one_line

if TYPE_CHECKING:
    from trajectories.lessons.capsule import Choice

_FORMATS = "markdown (md), timeline, json, html, atif, agent-trace, vault or capsule."
_DETAIL = "story: no prompts or steps. steps: a line per action. full: with stored excerpts."


def _write_vault(call: Invocation, output: str, choice: Choice) -> None:
    from trajectories.lessons.vault import write_vault

    if output in ("", "-"):
        raise BadInput("A vault is a folder. Name it with -o PATH.")
    done = write_vault(
        call.project(), call.path(output), choice, lambda each: call.warn(each.notice)
    )
    for name in done.left_alone:
        call.warn(f"Left {name} as it is, since it is not one of our pages.")
    call.warn(
        f"{output} has {count(done.pages, 'page')}: {done.written} written, {done.removed} removed."
    )


@command("Share", reads=True)
def export(
    call: Invocation,
    ref: Id = None,
    format: Annotated[str, Option("--format", "-f", help=_FORMATS)] = "",
    detail: Annotated[
        Literal["story", "steps", "full"] | None, Option(help=_DETAIL, case_sensitive=False)
    ] = None,
    output: Annotated[str, option("PATH", "Write to this file.", "--output", "-o")] = "",
    tag: Annotated[str, Option(help="Vault, capsule: only work with this tag.")] = "",
    since: Annotated[str, Option(help="Vault, capsule: only from this time.")] = "",
    kind: Annotated[
        list[str] | None, Option(help="Vault, capsule: only lessons of this kind.")
    ] = None,
    scope: Annotated[str, Option(help="Vault, capsule: global or agent lessons instead.")] = "",
    as_json: Annotated[bool, Option("--json", help="Short for --format json.")] = False,
) -> None:
    """Write a trajectory in one of several formats, or the project as a vault or capsule."""
    from trajectories.story.export import export as render
    from trajectories.story.export import format_for

    if as_json and format.lower() not in ("", "json"):
        raise BadInput(f"--json and --format {format} disagree. Give only one.")
    chosen = "json" if as_json else format or format_for(output)
    whole_project = chosen.lower() in ("vault", "capsule")
    if whole_project or output not in ("", "-"):
        # A file is made with the caller's rights and umask.
        call.in_caller()
    project = call.project()
    if whole_project:
        from trajectories.lessons.capsule import Choice, capsule

        if detail not in (None, "story"):
            raise BadInput(f"A {chosen} holds stories, and no steps. Drop --detail.")
        start = times.parse(since, project.now()) if since else None
        choice = Choice(ref=ref, tag=tag, since=start, kinds=kind or (), scope=scope or "project")
        if chosen.lower() == "vault":
            _write_vault(call, output, choice)
            return
        text = capsule(project, choice, lambda each: call.warn(each.notice))
    elif tag or since or kind or scope:
        raise BadInput("--tag, --since, --kind and --scope are for a vault or a capsule. Drop it.")
    else:
        call.in_caller_if_long(ref)
        text = render(project, ref, chosen, detail, lambda each: call.warn(each.notice))
    if output in ("", "-"):
        call.out.write(text)
        call.out.flush()
    else:
        # Not by a rename, so that a link or /dev/stdout is written through.
        path = call.path(output)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        call.warn(f"Wrote {output}.")


@command("Share", caller=True)
def publish(
    call: Invocation,
    id: Annotated[str | None, Argument(help="The trajectory.")] = None,
    to: Annotated[str, option("REF", "Another issue or pull request to post to.")] = "",
    dry_run: Annotated[bool, Option("--dry-run", help="Only show the comment.")] = False,
    as_json: AsJson = False,
) -> None:
    """Post the story to its issue or pull request, as one comment that is kept up to date."""
    from trajectories.tasks import publishing

    done = publishing.publish(call.project(), id, to=to, dry_run=dry_run)
    target = done.issue.id if done.issue else "the issue or pull request that --to names"
    if as_json:
        call.json(done)
        return
    for text in done.withheld:
        call.warn(f'Left out, as a person or a tracker wrote it: "{one_line(text, 100)}"')
    if dry_run:
        call.say(done.body)
        call.warn(f"Nothing was posted. This comment would go to {target}.")
    else:
        call.say(f"Published {done.trajectory} to {target}: {done.location}")
