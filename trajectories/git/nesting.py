"""Repositories inside a project's folder: submodules, and clones under a plain folder."""

from __future__ import annotations

import os
from collections.abc import Iterable

from trajectories.git.checkout import Checkout, find_checkout


def prefix(project: Checkout, checkout: Checkout) -> str:
    """What a project puts before the paths of a checkout in it. Nothing for its own worktrees."""
    if checkout.common_dir == project.common_dir:
        return ""
    return os.path.relpath(checkout.root, project.root).replace(os.sep, "/") + "/"


def holding(project: Checkout, folders: Iterable[str]) -> dict[str, Checkout]:
    """By `prefix`, the other repositories in a project that hold any of these folders of it."""
    found = (find_checkout(os.path.join(project.root, folder)) for folder in set(folders))
    return {
        prefix(project, each): each
        for each in found
        if each.common_dir not in ("", project.common_dir)
        and each.root.startswith(os.path.join(project.root, ""))
    }
