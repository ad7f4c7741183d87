"""Keeping personal files out of git, without touching the shared `.gitignore`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from trajectories.git import commands as git
from trajectories.git.checkout import find_checkout

from .settings_file import Edits, read_text

_LABEL = "# Added by `trajectory init`\n"


def is_tracked(path: Path) -> bool:
    return bool(git.run(path.parent, "ls-files", "--", path.name))


def exclusions(folder: Path, hidden: Mapping[Path, bool]) -> Edits:
    """The edit that hides or shows each file of the checkout at `folder`."""
    common_dir = find_checkout(str(folder)).common_dir
    if not common_dir:
        return {}
    file = Path(common_dir, "info", "exclude")
    text = read_text(file)
    for path, hide in hidden.items():
        entry = f"{_LABEL}/{path.relative_to(folder).as_posix()}\n"
        if not hide:
            text = text.replace(entry, "")
        elif entry not in text:
            text += entry if text.endswith("\n") or not text else f"\n{entry}"
    return {file: text}
