"""`backup` and `prune`."""

from __future__ import annotations

from typing import Annotated

import typer

from trajectories import times
from trajectories.cli.command import command, invocation
from trajectories.cli.options import AsJson
from trajectories.text import count


def _size(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)


def register(app: typer.Typer) -> None:
    @command(app, "Keep", caller=True)
    def backup(
        ctx: typer.Context,
        folder: Annotated[str, typer.Argument(metavar="FOLDER", help="A new or empty folder.")],
        as_json: AsJson = False,
    ) -> None:
        """Copy every project's record to a folder. It is safe while agents are working."""
        from trajectories.maintenance.backup import backup

        call = invocation(ctx)
        made = backup(call.path(folder), call.env)
        if as_json:
            call.json(made)
        else:
            call.say(
                f"Copied {count(made.databases, 'log')} ({_size(made.bytes)}) to {made.folder}."
            )
            call.say("To restore it, point TRAJECTORY_HOME at a copy of that folder.")

    @command(app, "Keep", caller=True)
    def prune(
        ctx: typer.Context,
        before: Annotated[
            str,
            typer.Option(
                "--before", "--older-than", metavar="TIME", help="A date, or an age: 90d."
            ),
        ],
        dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
        as_json: AsJson = False,
    ) -> None:
        """Drop old diffs and command output. Stories, requests and steps stay."""
        from trajectories.maintenance.backup import prune

        call = invocation(ctx)
        pruned = prune(call.project(), times.parse(before), dry_run=dry_run)
        if as_json:
            call.json(pruned)
        else:
            verb = "Would drop" if dry_run else "Dropped"
            call.say(
                f"{verb} the excerpts of {count(pruned.excerpts, 'step')} ({_size(pruned.bytes)})."
            )
