"""`publish`."""

from __future__ import annotations

from typing import Annotated

import typer

from trajectories.cli.command import command, invocation
from trajectories.cli.options import AsJson


def register(app: typer.Typer) -> None:
    @command(app, "Share", caller=True)
    def publish(
        ctx: typer.Context,
        id: Annotated[str | None, typer.Argument(help="The trajectory.")] = None,
        to: Annotated[
            str, typer.Option(metavar="REF", help="Another issue or pull request to post to.")
        ] = "",
        dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the comment.")] = False,
        as_json: AsJson = False,
    ) -> None:
        """Post the story to its issue or pull request, as one comment that is kept up to date."""
        from trajectories.tasks import publishing

        call = invocation(ctx)
        done = publishing.publish(call.project(), id, to=to, dry_run=dry_run)
        target = done.issue.id if done.issue else "the issue or pull request that --to names"
        if as_json:
            call.json(done)
            return
        for text in done.withheld:
            call.warn(f'Left out, because it comes from a prompt: "{text}"')
        if dry_run:
            call.say(done.body)
            call.warn(f"Nothing was posted. This comment would go to {target}.")
        else:
            call.say(f"Published {done.trajectory} to {target}: {done.location}")
