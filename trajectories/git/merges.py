"""Whether a branch's work has reached the default branch, by a merge, a rebase or a squash."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from trajectories.git.commands import run
from trajectories.patterns import regex

_MOST_COMMITS = 20_000
_MOST_PATCHES = 200
_MOST_FILES = 200
#: A feature's branch may be merged a second time, with a fix.
_LONG_LIVED_MERGES = 3
#: The subjects that git, GitHub, GitLab and Bitbucket write. Each group is a branch or a number.
_MERGE = regex(
    r"Merge pull request #(\d+) from [^/\s]+/(\S+)"
    r"|Merge (?:remote-tracking )?branch '(?:origin/)?([^']+)'(?! of )"
    r"|Merged in (\S+) \(pull request #(\d+)\)"
    r"|.*\(#(\d+)\)$"
)


class History:
    """The default branch's commits."""

    def __init__(self, listing: str) -> None:
        self._shas: set[str] = set()
        self._merges: dict[str, list[int]] = {}
        self._delivered: Counter[str] = Counter()
        for sha, at, subject in re.findall(r"(?m)^(\w+) (\d+) (.*)", listing):
            self._shas.add(sha[:7])
            if merge := _MERGE.match(subject):
                for name in filter(None, merge.groups()):
                    self._merges.setdefault(name, []).append(int(at) * 1000)
                    # Git writes "into" when one branch is brought up to date with another.
                    self._delivered[name] += not re.search(r"' into [^']", subject)

    def has(self, sha: str) -> bool:
        return sha[:7] in self._shas

    def is_long_lived(self, branch: str) -> bool:
        """Whether it is merged again and again, as a release branch is, and so has many tasks."""
        return self._delivered[branch] >= _LONG_LIVED_MERGES

    def merged_between(self, names: Iterable[str], start: int, end: int) -> bool:
        """Whether a branch or a pull request's number was merged then. Git's times are seconds."""
        times = (at for name in names for at in self._merges.get(name, ()))
        return any(start - 1000 < at <= end for at in times)


@lru_cache(maxsize=2)
def history(git_dir: str, tips: tuple[str, ...], since: int = 0) -> History:
    args = ("log", f"-{_MOST_COMMITS}", f"--max-age={since // 1000}", "--format=%H %ct %s")
    listing = run(git_dir, *args, "--no-show-signature", *tips, "--") if tips else ""
    return History(listing or "")


def _changes(
    git_dir: str, revisions: Sequence[str], paths: Sequence[str]
) -> Counter[tuple[str, str]]:
    """How often these commits add (+) or remove (-) each line. A blank stands for the file."""
    options = (
        "-p",
        "-U0",
        "--format=",
        "--no-renames",
        "--no-color",
        "--no-textconv",
        "--no-prefix",
    )
    args = ("--literal-pathspecs", "log", f"-{_MOST_PATCHES}", *options, *revisions, "--", *paths)
    found: Counter[tuple[str, str]] = Counter()
    for patch in re.split(r"(?m)^diff --git ", run(git_dir, *args, timeout=2) or "")[1:]:
        names, _, rest = patch.partition("\n")
        path = names[: len(names) // 2]
        found[path, ""] += 1
        found.update((path, line) for line in re.findall(r"(?m)^[-+].*", rest.partition("\n@@")[2]))
    return found


def is_applied(git_dir: str, tip: str, default_tips: Sequence[str]) -> bool:
    """Whether other commits on the default branch make every change that a branch makes."""
    own = _changes(git_dir, [tip, "--not", *default_tips], [])
    opposite = {"+": "-", "-": "+"}
    lasting = {
        (path, line)
        for (path, line), times in own.items()
        if line and times > own[path, opposite[line[0]] + line[1:]]
    }
    # A binary or empty file has no lines.
    lasting |= {(path, "") for path in {path for path, _ in own} - {p for p, line in own if line}}
    paths = sorted({path for path, _ in lasting})
    if not paths:
        return False
    limited = paths if len(paths) <= _MOST_FILES else []
    return lasting <= _changes(git_dir, [*default_tips, "--not", tip], limited).keys()
