"""Wiring an agent's client to the recorder, and taking the wiring out again.

These take a folder where other functions take a project: they work when the store does not.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from msgspec import Struct

from trajectories import plugins
from trajectories.git.checkout import find_checkout
from trajectories.model import Finding
from trajectories.plugins import Scope, Site


class Installed(Struct):
    files: list[Path]
    #: What the user must still do before the client runs the hooks.
    remaining: list[Finding]
    #: How many of the agent's earlier transcripts could be imported.
    earlier_sessions: int


def site_of(folder: str | Path, env: Mapping[str, str]) -> Site:
    checkout = find_checkout(str(folder))
    return Site(root=Path(checkout.root), main=Path(checkout.main), env=env)


def install(
    folder: str | Path, env: Mapping[str, str], agent: str = "claude-code", scope: Scope = "local"
) -> Installed:
    """Add the hooks, the skill and the MCP server. Repeating it changes nothing."""
    site, installer = site_of(folder, env), plugins.agent(agent).installer()
    files = installer.install(site, scope)
    remaining = [finding for finding in installer.check(site) if finding.fix]
    history = plugins.source(agent).discover(site) if agent in plugins.names("source") else []
    return Installed(files, remaining, len(history))


def uninstall(
    folder: str | Path,
    env: Mapping[str, str],
    agents: Sequence[str] = (),
    scopes: Sequence[Scope] = (),
) -> list[Path]:
    """Remove what `install` added, by default everywhere, and return the files that changed."""
    site = site_of(folder, env)
    changed = [
        path
        for agent in agents or plugins.names("agent")
        for scope in scopes or get_args(Scope)
        for path in plugins.agent(agent).installer().uninstall(site, scope)
    ]
    return list(dict.fromkeys(changed))


def still_wired(folder: str | Path, env: Mapping[str, str]) -> list[str]:
    """The agents that would run a hook of ours here."""
    site = site_of(folder, env)
    agents = plugins.names("agent")
    return [name for name in agents if plugins.agent(name).installer().commands(site)]
