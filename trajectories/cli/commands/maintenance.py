"""`doctor`, `forget`, `backup` and `prune`."""

from __future__ import annotations

from typing import Annotated

from trajectories import times
from trajectories.cli.command import Argument, AsJson, Invocation, Option, command, option
from trajectories.cli.invocation import Exit
from trajectories.errors import BadInput
from trajectories.text import count


@command("Keep", caller=True)
def doctor(
    call: Invocation,
    full: Annotated[bool, Option("--full", help="Read all of a large record, too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Prove that hooks reach the store, and repair or explain what is wrong."""
    from trajectories.maintenance.doctor import examine

    findings = examine(call.cwd, call.env, full=full)
    if as_json:
        call.json(findings)
    else:
        for finding in findings:
            label = "FAULT" if not finding.ok else "note" if finding.fix else "ok"
            call.say(f"{label:6}{finding.text}")
            if finding.fix:
                call.say(f"{'':6}{finding.fix}")
    if not all(finding.ok for finding in findings):
        raise Exit(1)


@command("Keep", caller=True)
def forget(
    call: Invocation,
    ref: Annotated[
        str,
        Argument(metavar="ID", help="A trajectory, an event or a lesson.", show_default=False),
    ] = "",
    session: Annotated[str, option("ID", "A session instead.")] = "",
    event: Annotated[str, option("ID", "One event.")] = "",
    yes: Annotated[
        bool, Option("--yes", "-y", help="Do not ask first. It needs a whole id.")
    ] = False,
) -> None:
    """Erase a trajectory, a session, an event or a lesson for good.

    It shows what it would erase, and asks. A script or an agent needs --yes and a whole id.
    """
    from trajectories.cli import forgetting, prompts
    from trajectories.maintenance.forget import check_whole, covered, erase

    if event and (ref or not event.lower().startswith("evt_")):
        raise BadInput("--event takes one event's id, which starts with evt_.")
    project, ref = call.project(), event or ref
    planned = covered(project, ref, session=session)
    if yes:
        check_whole(planned, ref or session)
    call.say(forgetting.plan(project, planned))
    if not yes and call.interactive and not project.by_agent:
        if not prompts.confirm("Erase this for good?"):
            raise KeyboardInterrupt
    elif not yes:
        whole = f"--session {planned.id}" if planned.sessions else planned.id
        raise BadInput(f"Nothing was erased. To erase this: `trajectory forget {whole} --yes`.")
    erased = erase(project, planned)
    call.say(f"Forgot {erased.subject} ({count(len(erased.events), 'event')}).")
    if erased.sessions:
        call.say("If that session goes on, the rest of it is not recorded either.")
    call.say("\n  ".join(["Copies may remain in:", *erased.elsewhere]))
    if erased.similar:
        call.say(forgetting.similar(project, erased))


@command("Keep", caller=True)
def backup(
    call: Invocation,
    folder: Annotated[str, Argument(metavar="FOLDER", help="A new or empty folder.")],
    as_json: AsJson = False,
) -> None:
    """Copy every project's record to a folder. It is safe while agents are working."""
    from rich.filesize import decimal

    from trajectories.maintenance.backup import backup

    made = backup(call.path(folder), call.env)
    copied = f"Copied {count(made.databases, 'log')} ({decimal(made.bytes)}) to {made.folder}."
    advice = "To restore it, point TRAJECTORY_HOME at a copy of that folder."
    call.answer(made, f"{copied}\n{advice}", as_json)


@command("Keep", caller=True)
def prune(
    call: Invocation,
    before: Annotated[str, option("TIME", "A date, or an age: 90d.", "--before", "--older-than")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only count them.")] = False,
    as_json: AsJson = False,
) -> None:
    """Drop old diffs and command output. Stories, requests and steps stay."""
    from rich.filesize import decimal

    from trajectories.maintenance.backup import prune

    pruned = prune(call.project(), times.parse(before), dry_run=dry_run)
    verb = "Would drop" if dry_run else "Dropped"
    steps, size = count(pruned.excerpts, "step"), decimal(pruned.bytes)
    call.answer(pruned, f"{verb} the excerpts of {steps} ({size}).", as_json)
