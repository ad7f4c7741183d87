"""Many commits at once: who made them, when, on which branch, and what they changed."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec import Struct

from trajectories.git import commands as git
from trajectories.patterns import regex

_MOST_COMMITS = 50_000
_SECONDS = 60
_FORMAT = "--format=%x01%H%x02%P%x02%at%x02%ct%x02%aN%x02%cE%x02%D%x02%s%x02"
#: How GitHub, and git itself with GitLab and others, name a merged branch.
_MERGED = regex(
    r"Merge pull request #\d+ from [^/\s]+/(\S+)|Merge (?:remote-tracking )?branch '([^']+)'"
)
_BRANCH = regex(r"refs/(?:heads|remotes/[^/]+)/(?!HEAD\b)([^,\s]+)")


class Logged(Struct):
    sha: str
    parents: list[str]
    #: When it was first written, which amend and rebase keep.
    authored_at: int
    committed_at: int
    #: A name in lower case. One person's addresses differ between a laptop and a forge.
    author: str
    #: An address.
    committer: str
    subject: str
    #: Empty for a merge, whose files are other people's work.
    files: list[str]
    #: The branches that end here.
    tips: list[str]
    #: Where it was made, as far as git still shows. See `name_branches`.
    branch: str = ""


def log(root: str, *revisions: str) -> list[Logged]:
    """Children before their parents."""
    how = (*git.PLAIN, "--date-order", "--decorate=full", "--name-only", "-z", f"-{_MOST_COMMITS}")
    listing = git.run(root, "log", *how, _FORMAT, *revisions, "--", timeout=_SECONDS) or ""
    found = []
    for entry in listing.split("\x01")[1:]:
        if len(fields := entry.split("\x02")) == 9:
            sha, parents, authored, committed, author, committer, refs, subject, files = fields
            found.append(
                Logged(
                    sha,
                    parents.split(),
                    int(authored or 0) * 1000,
                    int(committed or 0) * 1000,
                    author.casefold(),
                    committer,
                    subject,
                    list(filter(None, files.lstrip("\0\n").split("\0"))),
                    _BRANCH.findall(refs),
                )
            )
    return found


def name_branches(commits: Sequence[Logged], default: str) -> None:
    """Follow first parents from the default branch, then from each merge and each other tip."""
    by_sha = {each.sha: each for each in commits}
    starts = [(each.sha, default) for each in commits if default in each.tips]
    for each in reversed(commits):
        if len(each.parents) > 1 and (merged := _MERGED.match(each.subject)):
            starts.append((each.parents[1], merged[1] or merged[2].removeprefix("origin/")))
    # The lower of two stacked branches comes first, and keeps its commits.
    starts += [(each.sha, each.tips[0]) for each in reversed(commits) if each.tips]
    for sha, branch in starts:
        while (commit := by_sha.get(sha)) and not commit.branch:
            commit.branch, sha = branch, next(iter(commit.parents), "")


def own_identity(root: str) -> tuple[str, str]:
    """The user as `Logged.author` and `Logged.committer`, or blanks."""
    found = re.match(r"(.*?) <(.*?)>", git.run(root, "var", "GIT_COMMITTER_IDENT") or "")
    return (found[1].casefold(), found[2]) if found else ("", "")
