"""The rule that says whether a folder is a project that was seen before.

It is if the file system says so, or if that project's repository is gone and this one has its first
commit and its remotes. Anything less certain is a new project, which can adopt the earlier one.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from trajectories.git import commands as git
from trajectories.git.checkout import Checkout, find_checkout, read_line
from trajectories.patterns import regex

_UNKNOWN = "unknown"
_SELDOM_WRITTEN = ("description", "objects/info")
_REMOTE = regex(
    r"(?:[a-z+]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]+@)?([^/:]{2,}):(?!//)/?)([^?#]+)"
)


class ProjectInfo(msgspec.Struct):
    id: str
    name: str
    #: The main checkout, or outside git the folder where work began.
    root: str
    git_dir: str = ""
    #: Renaming the folder keeps this. A new one in its place seldom has the same.
    stamp: str = ""
    #: Copying a repository keeps this. Empty before the first commit.
    first_commit: str = ""
    #: None where release 0.1.0 wrote the entry.
    remotes: list[str] | None = None
    #: When git's `config` changed, and the ctime of a file beside it, which no copy can keep.
    config_at: int = 0
    made_at: int = 0
    #: New each time that the record passes to another folder, which then is in no team.
    handover: str = ""


def remote_name(url: str) -> str:
    """The host and path, the same over HTTPS and SSH. Empty for a folder."""
    found = _REMOTE.match(url.strip().lower())
    return f"{found[1] or found[2]}/{found[3].rstrip('/').removesuffix('.git')}" if found else ""


def _remotes(checkout: Checkout) -> list[str] | None:
    """Less `upstream`, which a new clone of a fork lacks."""
    config = os.path.join(checkout.common_dir, "config")
    args = ("config", "--file", config, "--get-regexp", r"^remote\..*\.url$")
    listing = git.run(checkout.common_dir, *args, timeout=1, worst_code=1)
    if listing is None:
        return None
    urls = dict(re.findall(r"(?m)^remote\.(.*?)\.url (.*)", listing))
    own = [url for name, url in urls.items() if name != "upstream"] or urls.values()
    folder = Path(checkout.main)
    return sorted(
        {remote_name(url) or os.path.realpath(folder / url.removeprefix("file://")) for url in own}
    )


def _stat(field: str, *path: str) -> int:
    try:
        return int(getattr(os.stat(os.path.join(*path)), field))
    except OSError:
        return 0


def is_same_folder(one: str | Path, other: str | Path) -> bool:
    with suppress(OSError):
        return os.path.samefile(one, other)
    return False


def glance(checkout: Checkout) -> ProjectInfo:
    """What the file system says of a checkout, without running git."""
    common_dir = checkout.common_dir
    info = ProjectInfo("", os.path.basename(checkout.main) or "root", checkout.main, common_dir)
    if common_dir:
        info.stamp = git.repository_stamp(common_dir)
        info.config_at = _stat("st_mtime_ns", common_dir, "config")
        lasting = (_stat("st_ctime_ns", common_dir, name) for name in _SELDOM_WRITTEN)
        info.made_at = next(filter(None, lasting), 0)
    else:
        info.stamp = str(_stat("st_ino", checkout.root))
    return info


def describe(checkout: Checkout, earlier: list[ProjectInfo]) -> ProjectInfo:
    """`glance`, with what git says. The first commit is slow to find, so it is found once."""
    info = glance(checkout)
    if info.git_dir:
        info.remotes = _remotes(checkout)
    if checkout.head:
        same = (old.first_commit for old in earlier if _is_same_repository(old, info))
        info.first_commit = next(same, "") or git.root_commit(checkout.root, timeout=1) or _UNKNOWN
    return info


def _is_same_repository(old: ProjectInfo, new: ProjectInfo) -> bool:
    if not old.git_dir or old.stamp != new.stamp:
        return False
    if old.made_at and old.made_at == new.made_at:
        return True
    # A copy of a template can get a deleted copy's inode, and has its file times.
    return old.remotes is None or new.remotes is None or old.remotes == new.remotes


def _is_gone(old: ProjectInfo) -> bool:
    if old.git_dir:
        return git.repository_stamp(old.git_dir) != old.stamp
    return not os.path.isdir(old.root)


def _around(folder: str, user: str) -> Iterator[str]:
    yield folder
    # Work once begun in the home folder must not claim every folder under it.
    yield from (str(each) for each in Path(folder).parents if not Path(user).is_relative_to(each))


def unchanged(candidates: list[ProjectInfo], checkout: Checkout, user: str) -> ProjectInfo | None:
    """The entry of this very folder, under any spelling, if it needs no update."""
    new = glance(checkout)
    if new.git_dir:
        marks = (new.stamp, new.config_at, new.made_at)
        for old in candidates:
            fits = (old.stamp, old.config_at, old.made_at) == marks
            if (
                fits
                and (old.first_commit or not checkout.head)
                and _is_at(old.git_dir, new.git_dir)
            ):
                return old
        return None
    plain = [old for old in candidates if not old.git_dir]
    for folder in _around(new.root, user) if plain else ():
        stamp = str(_stat("st_ino", folder))
        for old in plain:
            if old.stamp == stamp and _is_at(old.root, folder):
                return old
    return None


def _is_at(stored: str, seen: str) -> bool:
    """Not if only a link is left there, which may soon go too."""
    return stored == seen or (is_same_folder(stored, seen) and os.path.realpath(stored) == stored)


def _is_clone(old: ProjectInfo, new: ProjectInfo) -> bool:
    if not (old.first_commit == new.first_commit not in ("", _UNKNOWN) and _is_gone(old)):
        return False
    if new.remotes == [old.root]:
        return True
    if old.remotes is None:
        return old.git_dir == new.git_dir
    # With no remote, only a copy with the same name and file times counts: a move between disks.
    copied = (old.name, old.stamp.partition(":")[2]) == (new.name, new.stamp.partition(":")[2])
    return old.remotes == new.remotes and (copied or bool(new.remotes))


def _was_cloned(info: ProjectInfo) -> bool:
    return "\tclone: " in read_line(info.git_dir, "logs", "HEAD").partition("\n")[0]


def handed_over(old: ProjectInfo, new: ProjectInfo) -> ProjectInfo:
    return msgspec.structs.replace(new, id=old.id, handover=os.urandom(4).hex())


def _continued(old: ProjectInfo, new: ProjectInfo) -> ProjectInfo:
    return msgspec.structs.replace(new, id=old.id, handover=old.handover)


def updated(candidates: list[ProjectInfo], new: ProjectInfo, user: str) -> ProjectInfo | None:
    """An earlier entry, brought up to date, if it is certain that `new` continues it."""
    for old in candidates if new.git_dir else ():
        here = is_same_folder(old.git_dir, new.git_dir)
        if _is_same_repository(old, new) and (here or _is_gone(old)):
            return _continued(old, new)
    if len(clones := [old for old in candidates if _is_clone(old, new)]) == 1:
        return handed_over(clones[0], new)
    if new.git_dir and _was_cloned(new):
        return None
    plain = [old for old in candidates if not old.git_dir]
    for folder in [new.root] if new.git_dir else _around(new.root, user):
        for old in plain:
            if is_same_folder(old.root, folder):
                now = glance(Checkout(folder))
                follow = _continued if old.stamp in ("", now.stamp) else handed_over
                return follow(old, new if new.git_dir else now)
    return None


def is_lost(old: ProjectInfo, checkout: Checkout) -> bool:
    """Whether no folder leads to it any more. It is not the project of `checkout`."""
    if _is_gone(old):
        return True
    # A plain folder may have become part of a repository.
    return (
        old.git_dir == checkout.common_dir if old.git_dir else bool(find_checkout(old.root).git_dir)
    )


def by_likeness(lost: list[ProjectInfo], new: ProjectInfo) -> list[ProjectInfo]:
    """Those that have anything in common with `new`, the likeliest first."""
    inodes = {str(_stat("st_ino", new.root)), new.stamp.partition(":")[0]}

    def signs(old: ProjectInfo) -> tuple[bool, ...]:
        return (
            not _is_gone(old) and Path(old.root).is_relative_to(new.root),
            bool(old.remotes) and old.remotes == new.remotes,
            old.root == new.root,
            old.first_commit == new.first_commit not in ("", _UNKNOWN),
            old.stamp.partition(":")[0] in inodes,
            old.name.casefold() == new.name.casefold(),
            # Release 0.1.0 kept only the path of a plain folder.
            not old.stamp and os.path.dirname(old.root) == os.path.dirname(new.root),
        )

    return sorted((old for old in lost if any(signs(old))), key=signs, reverse=True)
