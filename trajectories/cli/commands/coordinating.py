"""Commands for several agents and several machines."""

from __future__ import annotations

from typing import Annotated

from trajectories.cli.command import Argument, AsJson, Invocation, Option, command, option
from trajectories.text import count


@command("Coordinate", writes=True)
def send(
    call: Invocation,
    name: Annotated[str, Argument(help="A name from `status`, or '*' for all.")],
    text: Annotated[str, Argument(help="The message, in quotes.")],
    thread: Annotated[str, option("ID", "The thread it belongs to.")] = "",
    as_json: AsJson = False,
) -> None:
    """Send a message to another agent of this project."""
    from trajectories.app import team

    sent = team.send(call.project(), name, text, thread=thread)
    call.answer(sent, sent.remark, as_json)


# Only the caller has a URL with a password in it, so only it knows whether sync is set up.
@command("Coordinate", "next", caller=True)
def next_(call: Invocation, as_json: AsJson = False) -> None:
    """Claim the first planned task that is ready, and print its brief."""
    from trajectories.app.team import claim_next
    from trajectories.cli.commands.tasks import report
    from trajectories.cli.listing import summary
    from trajectories.context.brief import brief

    outcome = claim_next(call.project())
    text = brief(call.project(), outcome.trajectory.id)
    if as_json:
        call.json(summary(outcome.trajectory) | {"brief": text})
    else:
        report(call, "Claimed", outcome)
        call.say("\n" + text)


@command("Share", caller=True)
def sync(
    call: Invocation,
    name: Annotated[
        str, option("NAME", "Its name on the server, if clones need telling.", "--project")
    ] = "",
    off: Annotated[
        bool, Option("--off", help="Keep this project on this machine from now on.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Exchange stories, lessons, tasks and messages with the team's PostgreSQL."""
    from trajectories.app import team
    from trajectories.sync.membership import stop_syncing

    if off:
        stop_syncing(call.project())
        call.say("This project no longer syncs. `trajectory sync` starts it again.")
        return
    done = team.sync(call.project(), name)
    if as_json:
        call.json(done)
        return
    for remark in done.remarks:
        call.say(remark)
    if done.read_only:
        call.say(f"Received {count(done.received, 'record')}. A read-only member sends none.")
    elif done.sent or done.received:
        call.say(f"Sent {count(done.sent, 'record')}, and received {done.received:,}.")
    else:
        call.say("Up to date.")
    if done.refused:
        call.warn(f"Left out {count(done.refused, 'damaged record')} from the server.")
