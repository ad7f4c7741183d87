"""What installers, importers and exporters ask git."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from trajectories.git.commands import run

_HASH = re.compile(r"[0-9a-f]{7,64}")
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+).*\n(?:[^\t].*\n)*\t(.*)", re.MULTILINE)


def is_tracked(path: Path) -> bool:
    return bool(run(path.parent, "ls-files", "--", path.name))


def remote_urls(root: Path) -> dict[str, str]:
    return dict(re.findall(r"(?m)^(\S+)\t(\S+) \(fetch\)", run(root, "remote", "-v") or ""))


def existing_commits(root: Path, shas: Iterable[str]) -> list[str]:
    """The full hashes of those that the repository has."""
    asked = "".join(f"{sha}\n" for sha in shas if _HASH.fullmatch(sha))
    answers = run(root, "cat-file", "--batch-check", stdin=asked) if asked else ""
    return re.findall(r"(?m)^(\w+) commit ", answers or "")


def tips(root: Path, shas: list[str]) -> list[str]:
    """Those that no other of them descends from."""
    return (run(root, "merge-base", "--independent", *shas) or "").split() if shas else []


def lines_from(root: Path, shas: list[str], path: str) -> dict[int, str]:
    """By number, the lines that these commits wrote in a file, as of the last of them."""
    blame = ("blame", "--porcelain", "--ignore-revs-file=", shas[-1], "--", path)
    listing, wanted = run(root, *blame, timeout=30) or "", set(shas)
    found = [] if "\0" in listing else _BLAMED.findall(listing)
    return {int(number): text for sha, number, text in found if sha in wanted}
