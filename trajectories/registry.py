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

_INFO_FILE = "project.json"
#: A second copy. Without either, a project would start again, empty, beside its own record.
_SPARE_FILE = "project.spare.json"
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


_infos_by_home: dict[Path, list[ProjectInfo]] = {}


def folder_of(home: Path, info: ProjectInfo) -> Path:
    return home / "projects" / info.id


def _info_in(folder: Path) -> ProjectInfo | None:
    for name in (_INFO_FILE, _SPARE_FILE):
        with suppress(OSError, ValueError):
            info = msgspec.json.decode((folder / name).read_bytes(), type=ProjectInfo)
            if info.id == folder.name:
                return info
    return None


def infos(home: Path) -> list[ProjectInfo]:
    found = list(filter(None, map(_info_in, sorted(home.glob("projects/*-*")))))
    _infos_by_home[home] = found
    return found


def _first_commit(checkout: Checkout) -> str:
    return (git.root_commit(checkout.root, timeout=1) or "unknown") if checkout.head else ""


def _known(candidates: list[ProjectInfo], checkout: Checkout, user: str) -> ProjectInfo | None:
    if checkout.common_dir:
        here = (checkout.common_dir, git.repository_stamp(checkout.common_dir))
        same = (info for info in candidates if (info.git_dir, info.stamp) == here)
        return next((info for info in same if info.first_commit or not checkout.head), None)
    folder = Path(checkout.root)
    # Work once begun in the home folder must not claim every folder under it.
    around = [str(parent) for parent in folder.parents if not Path(user).is_relative_to(parent)]
    by_root = {info.root: info for info in candidates if not info.git_dir}
    return next((by_root[root] for root in [str(folder), *around] if root in by_root), None)


def _previous(candidates: list[ProjectInfo], current: ProjectInfo) -> ProjectInfo | None:
    """The entry of this repository from before it was moved, cloned again or put under git."""
    if not current.git_dir:
        return None
    at_path = [old for old in candidates if old.git_dir == current.git_dir]
    in_git = [old for old in candidates if old.git_dir]
    vacated = [old for old in in_git if git.repository_stamp(old.git_dir) != old.stamp]
    first = current.first_commit
    related = [old for old in vacated if old.first_commit == first not in ("", "unknown")]
    matches = (
        [old for old in [*at_path, *vacated] if old.stamp == current.stamp]
        or [old for old in related if old.git_dir == current.git_dir]
        or [old for old in related if not os.path.exists(old.git_dir)]
        or [old for old in candidates if not old.git_dir and old.root == current.root]
    )
    return matches[0] if matches else None


def unclaimed(home: Path, candidates: list[ProjectInfo]) -> list[Path]:
    """Projects' folders whose `project.json` is gone, garbled or cannot be read."""
    claimed = {info.id for info in candidates}
    return [path for path in sorted(home.glob("projects/*-*")) if path.name not in claimed]


def identify(home: Path, checkout: Checkout, user: str) -> ProjectInfo:
    """The project of a checkout, made if there is none."""
    info = _known(_infos_by_home.get(home, []), checkout, user)
    if info and (folder_of(home, info) / _INFO_FILE).exists():
        return info
    if info := _known(infos(home), checkout, user):
        return info
    if checkout.common_dir and not os.path.isdir(checkout.common_dir):
        # The repository went away while its hooks' entries waited in the spool.
        left = [info for info in infos(home) if info.git_dir == checkout.common_dir]
        if left:
            return left[0]
    from filelock import FileLock

    name = os.path.basename(checkout.main) or "root"
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:32] or "project"
    info = ProjectInfo(f"{slug}-{os.urandom(4).hex()}", name, checkout.main, checkout.common_dir)
    if checkout.common_dir:
        info.stamp = git.repository_stamp(checkout.common_dir)
        info.first_commit = _first_commit(checkout)
    with FileLock(Path(private_folder(str(home), "projects"), ".lock"), _LOCK_WAIT_SECONDS):
        candidates = infos(home)
        if made_meanwhile := _known(candidates, checkout, user):
            return made_meanwhile
        if earlier := _previous(candidates, info):
            info.id = earlier.id
        else:
            for other in unclaimed(home, candidates):
                # Raise if a folder that may be this project's cannot be read.
                with suppress(FileNotFoundError, NotADirectoryError):
                    if other.name.rpartition("-")[0] == slug:
                        (other / _INFO_FILE).read_bytes()
        folder = Path(private_folder(str(home), "projects", info.id))
        for file in (_SPARE_FILE, _INFO_FILE):
            write_atomically(folder / file, msgspec.json.encode(info), 0o600)
    return info
