"""Which project a folder belongs to, worked out without writing anything into the repository.

Each project's folder holds `project.json`, which says where its repository was last seen.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec

from trajectories.files import write_atomically
from trajectories.git import commands as git
from trajectories.git.checkout import Checkout
from trajectories.home import private_folder

_CARD = "project.json"
#: Without a card a project would start again, empty, beside its own record.
_SPARE = "project.spare.json"
_LOCK_WAIT_SECONDS = 10


class ProjectInfo(msgspec.Struct):
    id: str
    name: str
    #: The main checkout, or outside git the folder where work began.
    root: str
    git_dir: str = ""
    #: Renaming a repository keeps this, and making a new one in its place does not.
    stamp: str = ""
    #: Copying a repository keeps this. Empty before the first commit.
    first_commit: str = ""


_cards_by_home: dict[Path, list[ProjectInfo]] = {}


def folder_of(home: Path, card: ProjectInfo) -> Path:
    return home / "projects" / card.id


def _card_in(folder: Path) -> ProjectInfo | None:
    for name in (_CARD, _SPARE):
        with suppress(OSError, ValueError):
            card = msgspec.json.decode((folder / name).read_bytes(), type=ProjectInfo)
            if card.id == folder.name:
                return card
    return None


def cards(home: Path) -> list[ProjectInfo]:
    found = list(filter(None, map(_card_in, sorted(home.glob("projects/*-*")))))
    _cards_by_home[home] = found
    return found


def _stamp(git_dir: str) -> str:
    try:
        inode = os.stat(git_dir).st_ino
    except OSError:
        return ""
    # Inodes are reused, so add the time of a file that git writes once.
    with suppress(OSError):
        return f"{inode}:{os.stat(os.path.join(git_dir, 'description')).st_mtime_ns}"
    return str(inode)


def _first_commit(checkout: Checkout) -> str:
    roots = git.run(
        checkout.root, "rev-list", "--max-parents=0", "--first-parent", "HEAD", timeout=1
    )
    return (roots or "unknown").strip() if checkout.head else ""


def _known(candidates: list[ProjectInfo], checkout: Checkout, user: str) -> ProjectInfo | None:
    if checkout.common_dir:
        here = (checkout.common_dir, _stamp(checkout.common_dir))
        same = (card for card in candidates if (card.git_dir, card.stamp) == here)
        return next((card for card in same if card.first_commit or not checkout.head), None)
    folder = Path(checkout.root)
    # Work once begun in the home folder must not swallow every folder under it.
    around = [str(parent) for parent in folder.parents if not Path(user).is_relative_to(parent)]
    by_root = {card.root: card for card in candidates if not card.git_dir}
    return next((by_root[root] for root in [str(folder), *around] if root in by_root), None)


def _earlier_self(candidates: list[ProjectInfo], now: ProjectInfo) -> ProjectInfo | None:
    """The card of this repository from before it was moved, cloned again or put under git."""
    if not now.git_dir:
        return None
    vacated = [card for card in candidates if card.git_dir and _stamp(card.git_dir) != card.stamp]
    related = [c for c in vacated if c.first_commit == now.first_commit not in ("", "unknown")]
    matches = (
        [card for card in candidates if card.stamp == now.stamp and card.git_dir == now.git_dir]
        or [card for card in vacated if card.stamp == now.stamp]
        or [card for card in related if card.git_dir == now.git_dir]
        or [card for card in related if not os.path.exists(card.git_dir)]
        or [card for card in candidates if not card.git_dir and card.root == now.root]
    )
    return matches[0] if matches else None


def unclaimed(home: Path, candidates: list[ProjectInfo]) -> list[Path]:
    """Projects' folders whose cards are gone, garbled or cannot be read."""
    claimed = {card.id for card in candidates}
    return [path for path in sorted(home.glob("projects/*-*")) if path.name not in claimed]


def identify(home: Path, checkout: Checkout, user: str) -> ProjectInfo:
    """The project of a checkout, made if there is none."""
    card = _known(_cards_by_home.get(home, []), checkout, user)
    if card and (folder_of(home, card) / _CARD).exists():
        return card
    if card := _known(cards(home), checkout, user):
        return card
    if checkout.common_dir and not os.path.isdir(checkout.common_dir):
        # The repository went away while its hooks' entries waited in the spool.
        left = [card for card in cards(home) if card.git_dir == checkout.common_dir]
        if left:
            return left[0]
    from filelock import FileLock

    name = os.path.basename(checkout.main) or "root"
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:32] or "project"
    card = ProjectInfo(f"{slug}-{os.urandom(4).hex()}", name, checkout.main, checkout.common_dir)
    if checkout.common_dir:
        card.stamp, card.first_commit = _stamp(checkout.common_dir), _first_commit(checkout)
    with FileLock(Path(private_folder(str(home), "projects"), ".lock"), _LOCK_WAIT_SECONDS):
        candidates = cards(home)
        if made_meanwhile := _known(candidates, checkout, user):
            return made_meanwhile
        if earlier := _earlier_self(candidates, card):
            card.id = earlier.id
        else:
            for other in unclaimed(home, candidates):
                # One that may be this project's, and may not be read, must stop it.
                with suppress(FileNotFoundError, NotADirectoryError):
                    if other.name.rpartition("-")[0] == slug:
                        (other / _CARD).read_bytes()
        folder = Path(private_folder(str(home), "projects", card.id))
        for file in (_SPARE, _CARD):
            write_atomically(folder / file, msgspec.json.encode(card), 0o600)
    return card
