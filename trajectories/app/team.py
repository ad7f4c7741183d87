"""Messages, the queue and sync: choosing between this machine and the team's server.

The PostgreSQL driver is an optional extra and slow to load, so it is imported only to sync.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from trajectories.errors import BadSettings, RemoteError
from trajectories.project import Project
from trajectories.story import story_files
from trajectories.sync.membership import Synced, is_set_up, membership

if TYPE_CHECKING:
    from trajectories.sync.exchange import Exchange
    from trajectories.tasks.lifecycle import Outcome
    from trajectories.team.messages import Sent


@contextmanager
def syncing(project: Project, *, background: bool = False) -> Iterator[Exchange]:
    """Afterwards, even if it failed halfway, files are updated for the records that arrived."""
    from trajectories.sync.exchange import open_exchange

    with open_exchange(project, background=background) as exchange:
        try:
            yield exchange
        finally:
            _update_files(project, exchange, in_repository=not background)


def _update_files(project: Project, exchange: Exchange, *, in_repository: bool) -> None:
    remarks = exchange.report.remarks
    if project.store.local("unscrubbed"):
        from trajectories.app.scrub import scrub

        remarks.append("What another machine forgot has been erased here too.")
        copies = scrub(project, in_repository=in_repository)
    else:
        copies = story_files.erase(project, [], in_repository=True) if in_repository else []
    remarks += [f"A copy may remain in {place}." for place in copies]
    if in_repository:
        exchange.refresh_story_files()


def sync(project: Project, name: str = "") -> Synced:
    """Exchange records with the team's server. `name`: the project there, if it must be said."""
    from trajectories.sync.joining import checked_name

    name = name and checked_name(name)
    with syncing(project) as exchange, project.store.in_bulk():
        exchange.pull_and_push(exchange.find_project(name, asked=True))
    return exchange.report


def _claim_on_server(project: Project) -> Outcome | None:
    """None if the server does not have this project."""
    from trajectories.sync.claims import claim

    try:
        with syncing(project) as exchange:
            outcome = claim(project, exchange) if exchange.is_known() else None
    except (RemoteError, BadSettings) as error:
        raise type(error)(
            f"No task was claimed, since only the sync server can give one out. {error} "
            "To work without it, use `trajectory switch ID` or `trajectory sync --off`."
        ) from None
    if outcome:
        outcome.remarks += exchange.report.remarks
    return outcome


def claim_next(project: Project) -> Outcome:
    """Start the first planned task that waits for nothing. With sync, the server decides."""
    from trajectories.team.queue import claim_locally

    claimed = _claim_on_server(project) if is_set_up(project) else None
    return claimed or claim_locally(project)


def send(project: Project, to: str, text: str, *, thread: str = "") -> Sent:
    """Send to the session with this name, now or when one starts. `*`: to all that are live."""
    from trajectories.team import messages

    return messages.send(project, to, text, thread, synced=membership(project.store).joined)
