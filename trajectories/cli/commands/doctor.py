"""`doctor`."""

from __future__ import annotations

import typer

from trajectories.cli.command import command, invocation
from trajectories.cli.options import AsJson


def register(app: typer.Typer) -> None:
    @command(app, "Keep", caller=True)
    def doctor(
        ctx: typer.Context,
        as_json: AsJson = False,
    ) -> None:
        """Prove that hooks reach the store, and repair or explain what is wrong."""
        from trajectories.maintenance.doctor import examine

        call = invocation(ctx)
        findings = examine(call.cwd, call.env)
        if as_json:
            call.json(findings)
        else:
            for finding in findings:
                label = "FAULT" if not finding.ok else "note" if finding.fix else "ok"
                call.say(f"{label:6}{finding.text}")
                if finding.fix:
                    call.say(f"{'':6}{finding.fix}")
        if not all(finding.ok for finding in findings):
            raise typer.Exit(1)
