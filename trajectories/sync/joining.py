"""How the clones of one repository find the same project on the server."""

from __future__ import annotations

from pathlib import PureWindowsPath
from typing import NamedTuple

from trajectories.errors import BadInput
from trajectories.git import commands as git
from trajectories.git import queries
from trajectories.identity import remote_name
from trajectories.model import short_hash
from trajectories.patterns import regex
from trajectories.project import Project
from trajectories.sync import server
from trajectories.sync.connection import Connection
from trajectories.text import some

_NAME = regex(r"\w[\w./@+ -]{0,99}")
_NAME_COMMAND = "`trajectory sync --project NAME`"


class Identity(NamedTuple):
    #: The first commit. A shallow clone does not know it.
    root: str
    #: The host and path of the remote, without any login. For a folder, whose path differs between
    #: machines, `/FIRST-COMMIT/NAME`.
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
    url = queries.main_remote_url(main)
    folder = PureWindowsPath(url.lower().rstrip("/").removesuffix(".git")).name
    return Identity(root, remote_name(url) or (root and folder and f"/{root}/{folder}"))


def _agree(one: str, other: str) -> bool:
    """A repository with no remote may be the folder that another was cloned from."""
    return one == other or (not (one and other) and (one or other).startswith("/"))


def known_as(connection: Connection, own: Identity) -> str:
    """The name of this repository's project, if the server has it."""
    related = server.related_projects(connection, own.root, own.remote)
    # Two remotes with one first commit may be forks, or two products begun from one template.
    names = [name for name, remote in related if _agree(remote, own.remote)]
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
            hosted = "" if own.remote.startswith("/") else own.remote
            name = name or hosted.rpartition("/")[2] or project.id.rpartition("-")[0]
        if server.has_project(connection, name):
            if chosen:
                return name
            name = f"{name}-{short_hash(*own)[:6]}"
        server.add_project(connection, name, own.root, own.remote)
        return name
