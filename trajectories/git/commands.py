"""Running git, with a deadline, and reading branches and the work tree."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from trajectories.git.checkout import Checkout, find_checkout, read_line, resolve_ref, symbolic_ref

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop", "dev")
#: For `log` and `show`: a user's settings must not add signatures or change the files listed.
PLAIN = ("--no-show-signature", "--root", "--no-relative", "--no-renames", "--no-color")


def run(
    root: str | Path, *args: str, stdin: str = "", timeout: float = 5, worst_code: int = 0
) -> str | None:
    """What git printed, or None if it failed."""
    import subprocess

    # Inside a git hook these would point every call at that hook's repository.
    pinned = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
    env = {name: value for name, value in os.environ.items() if name not in pinned}
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "-c", "core.quotePath=false", "-C", str(root), *args],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=env,
            timeout=timeout,
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return done.stdout if 0 <= done.returncode <= worst_code else None


def repository_stamp(git_dir: str) -> str:
    """Stays the same when a repository is moved, and differs for a new one at the same path."""
    try:
        inode = os.stat(git_dir).st_ino
    except OSError:
        return ""
    # Inodes are reused, so add the time of a file that git writes once.
    with suppress(OSError):
        return f"{inode}:{os.stat(os.path.join(git_dir, 'description')).st_mtime_ns}"
    return str(inode)


def root_commit(root: str, timeout: float) -> str:
    args = ("rev-list", "--max-parents=0", "--first-parent", "HEAD")
    return (run(root, *args, timeout=timeout) or "").strip()


def default_branch(checkout: Checkout) -> str:
    """The remote's default, else the usual name that exists, else the main checkout's branch."""
    if not checkout.common_dir:
        return ""
    if remote := symbolic_ref(checkout.common_dir, "refs/remotes/origin/HEAD"):
        return remote.removeprefix("refs/remotes/origin/")
    for name in _USUAL_DEFAULTS:
        if resolve_ref(checkout.common_dir, f"refs/heads/{name}"):
            return name
    return symbolic_ref(checkout.common_dir, "HEAD").removeprefix("refs/heads/")


def default_tips(checkout: Checkout) -> list[str]:
    """The commits at the tip of the default branch, here and on the remote."""
    name = default_branch(checkout)
    refs = (f"refs/heads/{name}", f"refs/remotes/origin/{name}")
    return sorted({resolve_ref(checkout.common_dir, ref) for ref in refs} - {""})


def refs_changed_at(checkout: Checkout) -> list[int]:
    """File times that change when a branch moves or is deleted."""
    stamps = []
    # A branch such as feature/x is a file in a folder of its own.
    folders = [folder for folder, _, _ in os.walk(os.path.join(checkout.common_dir, "refs/heads"))]
    for name in ("packed-refs", *sorted(folders), "refs/remotes/origin", "reftable"):
        with suppress(OSError):
            stamps.append(os.stat(os.path.join(checkout.common_dir, name)).st_mtime_ns)
    return stamps


def is_feature_branch(checkout: Checkout, branch: str) -> bool:
    return bool(branch) and branch not in _USUAL_DEFAULTS and branch != default_branch(checkout)


def is_redacted(branch: str) -> bool:
    """Whether git knows the branch by another name. It allows no bracket in one."""
    return "[" in branch


def is_gone(checkout: Checkout, branch: str) -> bool:
    return not is_redacted(branch) and not resolve_ref(checkout.common_dir, f"refs/heads/{branch}")


def linked_worktrees(common_dir: str) -> list[Path]:
    """Git also remembers one that was deleted without `git worktree remove`."""
    links = Path(common_dir).glob("worktrees/*/gitdir") if common_dir else ()
    pointers = ((link.parent, read_line(str(link))) for link in links)
    return [(folder / pointer).resolve().parent for folder, pointer in pointers if pointer]


def worktrees(own: Checkout) -> list[Checkout]:
    """This checkout, then the others of its repository. None outside git."""
    if not own.common_dir:
        return []
    roots = {own.main, *map(str, linked_worktrees(own.common_dir))}
    others = map(find_checkout, sorted(roots - {own.root}))
    return [own, *(each for each in others if each.common_dir == own.common_dir)]


def dirty_files(root: str) -> dict[str, str] | None:
    """Each changed or new file that git does not ignore, with its two status letters."""
    listing = run(root, "status", "--porcelain", "-z", "--no-renames", "-uall", timeout=2)
    if listing is None:
        return None
    return {line[3:]: line[:2] for line in listing.split("\0") if line}


def differing(root: str, sha: str, paths: list[str]) -> list[str] | None:
    """Those of these files that are not as in a commit. None if git cannot say."""
    args = ("--literal-pathspecs", "diff", "--name-only", "-z", "--end-of-options", sha, "--")
    listing = run(root, *args, *paths, timeout=1)
    return None if listing is None else listing.split("\0")[:-1]


def ignored(root: str | Path, paths: list[str]) -> set[str] | None:
    """None if git cannot say. It exits with 1 when it ignores none of them."""
    args = ("check-ignore", "--stdin", "-z")
    listing = run(root, *args, stdin="\0".join(paths), timeout=30, worst_code=1) if paths else ""
    return None if listing is None else set(listing.split("\0")) - {""}
