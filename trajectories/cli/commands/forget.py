"""The command that erases."""

from __future__ import annotations

from typing import Annotated

import typer

from trajectories.cli.command import command, invocation
from trajectories.errors import BadInput
from trajectories.text import count


def register(app: typer.Typer) -> None:
    @command(app, "Keep", caller=True)
    def forget(
        ctx: typer.Context,
        ref: Annotated[
            str,
            typer.Argument(
                metavar="ID", help="A trajectory, an event or a lesson.", show_default=False
            ),
        ] = "",
        session: Annotated[str, typer.Option(metavar="ID", help="A session instead.")] = "",
        event: Annotated[str, typer.Option(metavar="ID", help="One event.")] = "",
        yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    ) -> None:
        """Erase a trajectory, a session, an event or a lesson for good."""
        from trajectories.maintenance.forget import covered, forget

        call = invocation(ctx)
        if event and (ref or not event.lower().startswith("evt_")):
            raise BadInput("--event takes one event's id, which starts with evt_.")
        project, ref = call.project(), event or ref
        if call.interactive and not yes:
            planned = covered(project, ref, session=session)
            size = count(len(planned.events), "event")
            typer.confirm(f"Erase {planned.subject} ({size}) for good?", abort=True)
            call.warn("Rewriting the record. A year of heavy use takes about a minute.")
        erased = forget(project, ref, session=session)
        call.say(f"Forgot {erased.subject} ({count(len(erased.events), 'event')}).")
        if erased.sessions:
            call.say("If that session goes on, the rest of it is not recorded either.")
        call.say("\n  ".join(["Copies may remain in:", *erased.elsewhere]))
