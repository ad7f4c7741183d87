"""A folder's repository, branch and commit, read from git's own files.

Every hook calls this, so it imports only `os` and, except with a reftable, starts no process.
"""

import os


class Checkout:
    """A work tree at one moment. Outside git, only `root` is set."""

    __slots__ = ("branch", "common_dir", "git_dir", "head", "reflog_size", "root")

    def __init__(
        self,
        root: str,
        git_dir: str = "",
        common_dir: str = "",
        branch: str = "",
        head: str = "",
        reflog_size: int = 0,
    ) -> None:
        self.root = root
        self.git_dir = git_dir
        self.common_dir = common_dir
        #: Empty while HEAD is detached, except by a rebase.
        self.branch = branch
        self.head = head
        #: Orders commits against hook events exactly, which git's whole seconds cannot.
        self.reflog_size = reflog_size

    def on(self, branch: str) -> "Checkout":
        return Checkout(
            self.root, self.git_dir, self.common_dir, branch, self.head, self.reflog_size
        )

    @property
    def worktree(self) -> str:
        """A name that survives a move: git's own for a linked worktree, empty for the main one."""
        return "" if self.git_dir == self.common_dir else os.path.basename(self.git_dir)

    @property
    def main(self) -> str:
        """The main checkout, or this one for a submodule or a bare repository's worktree."""
        parent, name = os.path.split(self.common_dir)
        return parent if name == ".git" else self.root


def read_line(*path: str) -> str:
    """The content of one of git's small files, or nothing."""
    try:
        with open(os.path.join(*path), "rb") as file:
            return os.fsdecode(file.read()).strip()
    except OSError:
        return ""


def has_reftable(git_dir: str) -> bool:
    return os.path.isdir(os.path.join(git_dir, "reftable"))


def resolve_ref(common_dir: str, ref: str) -> str:
    if has_reftable(common_dir):
        from trajectories.git import reftable

        return reftable.read_ref(common_dir, ref)[1]
    loose = read_line(common_dir, ref)
    if loose:
        return loose
    packed = read_line(common_dir, "packed-refs") + "\n"
    end = packed.find(f" {ref}\n")
    return packed[packed.rfind("\n", 0, end) + 1 : end] if end > 0 else ""


def symbolic_ref(git_dir: str, ref: str) -> str:
    """The ref that this one points at, or nothing."""
    if has_reftable(git_dir):
        from trajectories.git import reftable

        return reftable.read_ref(git_dir, ref)[0]
    return read_line(git_dir, ref).partition("ref: ")[2]


def _head(git_dir: str, common_dir: str, written: str) -> tuple[str, str, int]:
    """The ref that HEAD is on, its commit, and a number that grows whenever it moves."""
    if written == "ref: refs/heads/.invalid":
        from trajectories.git import reftable

        return *reftable.read_ref(git_dir, "HEAD"), reftable.updates(git_dir)
    ref = written.partition("ref: ")[2]
    try:
        logged = os.stat(os.path.join(git_dir, "logs", "HEAD")).st_size
    except OSError:
        logged = 0
    return ref, resolve_ref(common_dir, ref) if ref else written, logged


def find_checkout(folder: str) -> Checkout:
    start = root = os.path.realpath(folder)
    while True:
        git_dir = os.path.join(root, ".git")
        pointer = read_line(git_dir)
        if pointer.startswith("gitdir:"):
            git_dir = os.path.realpath(os.path.join(root, pointer[7:].strip()))
        head = read_line(git_dir, "HEAD")
        if head:
            break
        root, name = os.path.split(root)
        if not name:
            return Checkout(start)
    common_dir = os.path.normpath(os.path.join(git_dir, read_line(git_dir, "commondir")))
    ref, head, reflog_size = _head(git_dir, common_dir, head)
    for folder in ("rebase-merge", "rebase-apply"):
        ref = ref or read_line(git_dir, folder, "head-name")
    branch = ref.partition("refs/heads/")[2]
    return Checkout(root, git_dir, common_dir, branch, head, reflog_size)
