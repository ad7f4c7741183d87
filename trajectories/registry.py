"""Which project a folder belongs to, worked out without writing anything into the repository.

Each project's folder holds `project.json`, which says where its repository was last seen.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from trajectories import identity
from trajectories.files import write_atomically
from trajectories.git.checkout import Checkout
from trajectories.home import private_folder
from trajectories.identity import ProjectInfo

if TYPE_CHECKING:
    from filelock import FileLock

_INFO_FILE = "project.json"
#: A second copy. Without either, a project would start again, empty, beside its own record.
_SPARE_FILE = "project.spare.json"
#: An empty store, which commands read in every folder that has no project.
BLANK = "blank"
_LOCK_WAIT_SECONDS = 10


_infos_by_home: dict[Path, list[ProjectInfo]] = {}


def folder_of(home: Path, info: ProjectInfo) -> Path:
    return home / "projects" / info.id if info.id else home / BLANK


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


def unclaimed(home: Path, candidates: list[ProjectInfo]) -> list[Path]:
    """Projects' folders whose `project.json` is gone, garbled or cannot be read."""
    claimed = {info.id for info in candidates}
    return [path for path in sorted(home.glob("projects/*-*")) if path.name not in claimed]


def _lock(home: Path) -> FileLock:
    from filelock import FileLock

    return FileLock(Path(private_folder(str(home), "projects"), ".lock"), _LOCK_WAIT_SECONDS)


def save(home: Path, info: ProjectInfo) -> None:
    folder = Path(private_folder(str(home), "projects", info.id))
    for file in (_SPARE_FILE, _INFO_FILE):
        write_atomically(folder / file, msgspec.json.encode(info), 0o600, durable=True)


def remove(home: Path, info: ProjectInfo) -> None:
    import shutil

    folder = folder_of(home, info)
    # These first, so that no process finds half a project.
    for file in (_INFO_FILE, _SPARE_FILE):
        (folder / file).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)


def find(home: Path, checkout: Checkout, user: str) -> ProjectInfo | None:
    """The project of a checkout, if it has one."""
    info = identity.unchanged(_infos_by_home.get(home, []), checkout, user)
    if info and _info_in(folder_of(home, info)) == info:
        return info
    candidates = infos(home)
    if info := identity.unchanged(candidates, checkout, user):
        return info
    if not os.path.isdir(checkout.common_dir or checkout.root):
        # The folder went away while its hooks' entries waited in the spool.
        place = checkout.common_dir or checkout.root
        if left := [info for info in candidates if (info.git_dir or info.root) == place]:
            return left[0]
    if not candidates:
        return None
    described = identity.describe(checkout, candidates)
    info = identity.updated(candidates, described, user)
    if info:
        # A record on a full or read-only disk can still be read.
        with suppress(OSError), _lock(home):
            if info := identity.updated(infos(home), described, user):
                save(home, info)
    return info


def likely_earlier(home: Path, checkout: Checkout, own: str) -> list[ProjectInfo]:
    """The other projects whose folders are gone and that may be this one, the likeliest first."""
    candidates = infos(home)
    lost = [info for info in candidates if info.id != own and identity.is_lost(info, checkout)]
    return identity.by_likeness(lost, identity.describe(checkout, candidates)) if lost else []


def identify(home: Path, checkout: Checkout, user: str) -> ProjectInfo:
    """The project of a checkout, made if there is none."""
    if found := find(home, checkout, user):
        return found
    info = identity.describe(checkout, [])
    slug = re.sub(r"[^a-z0-9]+", "-", info.name.lower()).strip("-")[:32] or "project"
    info.id = f"{slug}-{os.urandom(4).hex()}"
    with _lock(home):
        candidates = infos(home)
        if made_meanwhile := identity.updated(candidates, info, user):
            info = made_meanwhile
        else:
            for other in unclaimed(home, candidates):
                # Raise if a folder that may be this project's cannot be read.
                with suppress(FileNotFoundError, NotADirectoryError):
                    if other.name.rpartition("-")[0] == slug:
                        (other / _INFO_FILE).read_bytes()
        save(home, info)
    return info
