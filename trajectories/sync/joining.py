"""How the clones of one repository find the same project on the server."""

from __future__ import annotations

import re
from typing import NamedTuple

from trajectories.errors import BadInput
from trajectories.git import commands as git
from trajectories.git import queries
from trajectories.identity import remote_name
from trajectories.model import short_hash
from trajectories.project import Project
from trajectories.sync import server
from trajectories.sync.connection import Connection
from trajectories.text import some

_NAME = re.compile(r"\w[\w./@+ -]{0,99}")
_NAME_COMMAND = "`trajectory sync --project NAME`"


class Identity(NamedTuple):
    #: The first commit. A shallow clone does not know it.
    root: str
    #: The host and path of the remote, without any login. A folder does not count.
    remote: str


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name.strip()):
        raise BadInput("A project's name is up to 100 letters, digits and . / - _. Give another.")
    return name.strip().lower()


def identify(project: Project) -> Identity:
    if not project.checkout.common_dir:
        return Identity("", "")
    main = project.checkout.main
    root = git.root_commit(main, timeout=60) if queries.is_whole(main) else ""
    return Identity(root, remote_name(queries.main_remote_url(main)))


def known_as(connection: Connection, own: Identity) -> str:
    """The name of this repository's project, if the server has it."""
    related = server.related_projects(connection, own.root, own.remote)
    # Two remotes with one first commit may be forks, or two products begun from one template.
    names = [name for name, remote in related if remote == own.remote]
    if related and len(names) != 1:
        choices = some(names or [name for name, _ in related], 5)
        raise BadInput(
            f"This repository is related to {choices} on the sync server. "
            f"Join one, or start another, with {_NAME_COMMAND}."
        )
    return names[0] if names else ""


def join(connection: Connection, project: Project, name: str, *, chosen: bool) -> str:
    """The project's name on the server, where it is made if need be.

    Unless it is `chosen`, `name` is only what a new one would be called.
    """
    own = identify(project)
    if not chosen and not any(own):
        raise BadInput(f"Nothing here tells which project this is. Name it with {_NAME_COMMAND}.")
    with connection.locked():
        if not chosen:
            if known := known_as(connection, own):
                return known
            name = name or own.remote.rpartition("/")[2] or project.id.rpartition("-")[0]
        if server.has_project(connection, name):
            if chosen:
                return name
            name = f"{name}-{short_hash(*own)[:6]}"
        server.add_project(connection, name, own.root, own.remote)
        return name
