"""Questions to git that no hook needs for recording."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from trajectories.git.checkout import Checkout, find_checkout
from trajectories.git.commands import run
from trajectories.patterns import regex

_HASH = regex(r"[0-9a-f]{7,64}")
_BLAMED = regex(r"^([0-9a-f]{40,64}) \d+ (\d+).*\n(?:[^\t].*\n)*\t(.*)", re.MULTILINE)


class Refusal(NamedTuple):
    text: str
    advice: str


def refusal(checkout: Checkout) -> Refusal | None:
    """Why git answers no question about a checkout, if it does not."""
    if not checkout.git_dir or run(checkout.root, "rev-parse", "--git-dir") is not None:
        return None
    from shutil import which

    if which("git") is None:
        return Refusal("git is not on the PATH, so commits cannot be read.", "Install it.")
    text = f"git refuses to work in {checkout.root}, so commits cannot be read."
    cause = "The usual cause is a folder that another user owns and `safe.directory` does not name."
    return Refusal(text, f"Run `git status` there to see why. {cause}")


def is_tracked(path: Path) -> bool:
    return bool(run(path.parent, "ls-files", "--", path.name))


def exclude_file(folder: Path) -> Path | None:
    """The repository's own list of ignored files, which is not committed."""
    common_dir = find_checkout(str(folder)).common_dir
    return Path(common_dir, "info", "exclude") if common_dir else None


def tracked_under(root: Path, folder: str) -> list[str]:
    """The tracked files in a folder, whatever the letter case of its name."""
    return (run(root, "ls-files", "-z", "--", f":(icase){folder}") or "").split("\0")[:-1]


def user_name(root: Path) -> str:
    return (run(root, "config", "user.name") or "").strip()


def is_whole(root: str) -> bool:
    """False for a shallow clone, or if git cannot say."""
    return (run(root, "rev-parse", "--is-shallow-repository", timeout=60) or "").strip() == "false"


def main_remote_url(root: str) -> str:
    """That of origin, or else of the first remote."""
    remotes = (run(root, "remote", timeout=60) or "").split()
    name = "origin" if "origin" in remotes else next(iter(remotes), "")
    return name and (run(root, "remote", "get-url", "--", name, timeout=60) or "").strip()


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
    blame = ("blame", "--porcelain", "--no-ignore-revs-file", shas[-1], "--", path)
    listing, wanted = run(root, *blame, timeout=30) or "", set(shas)
    found = [] if "\0" in listing else _BLAMED.findall(listing)
    return {int(number): text for sha, number, text in found if sha in wanted}
