"""Reading the issue or the topic that a branch is named after."""

from __future__ import annotations

import re

from trajectories.model import Issue
from trajectories.patterns import regex

#: The tracker that takes any reference which no other claims.
PLAIN = "plain"
_KEY = regex(r"(?<![A-Za-z0-9])([A-Z][A-Z0-9]{1,9})-([1-9]\d{0,5})(?![A-Za-z0-9]|\.\d)")
_LOWER_KEY = regex(r"(?:^|/)([a-z]{2,5})-([1-9]\d{1,5})(?:[-_/][a-z]|$)")
_CALLED_ISSUE = regex(r"(?:(?:^|[/_-])(?:issues?|gh)[/_-]?|#)([1-9]\d{0,6})(?![.\w])", re.I)
#: GitHub names a branch made from an issue by its number and title.
_NUMBER_FIRST = regex(r"(?:^|/)([1-9]\d{0,5})-([a-z]+)[-_][a-z]", re.I)
_YEAR_OR_STATUS = regex(r"20[1-4]\d|40[0-5]|429|50[0234]")
_UNITS = regex(r"bits?|days?|hours?|minutes?|seconds?|ms|factor|way|step|column|digit", re.I)
#: Words that take a number without being a team's key.
_NOT_A_KEY = regex(
    r"utf|ucs|sha|md|aes|rsa|crc|iso|rfc|pep|cve|cwe|ghsa|ecma|es|ieee|wcag|https?|tls|ssl|ipv|base"
    r"|x86|arm|int|win|gpt|node|java|jdk|php|perl|ruby|rails|react|next|vue|ng|ios|macos|pg|mysql"
    r"|py|python|go|net|gcc|clang|llvm|cuda|rhel|xcode|sdk|jest|vite|pnpm|npm|level|port|error|code"
    r"|release|rel|rc|beta|alpha|v\d*|ver|version|sprint|phase|part|step|stage|round|take|try|day"
    r"|week|top|max|min|limit|page|batch|patch|fix|fixes|hotfix|bug|feat|task|test|tests|tmp|temp"
    r"|wip|exp|demo|run|build|add|bump|use|drop|pr|pull|mr|merge|revert|issues?|gh|covid|q[1-4]",
    re.I,
)


def topic_in_branch(branch: str) -> str:
    """Its words, without its owner or type, and without a date or an issue before them."""
    name = re.sub(r"^(?:[A-Za-z]{2,5}-)?(?:\d+[-_])+", "", branch.rpartition("/")[2])
    return re.sub(r"[-_]+", " ", name)


def issue_in_branch(branch: str) -> Issue | None:
    """A wrong link is worse than none, so a doubtful name gives none."""
    if branch.startswith(("dependabot/", "renovate/", "release/")):
        return None
    for key, number in _KEY.findall(branch):
        if not _NOT_A_KEY.fullmatch(key):
            return Issue(system=PLAIN, id=f"{key}-{number}")
    if match := _CALLED_ISSUE.search(branch):
        return Issue(system="github", id=f"#{match[1]}")
    match = _LOWER_KEY.search(branch)
    if match and not _NOT_A_KEY.fullmatch(match[1]) and not re.fullmatch(r"20[1-4]\d", match[2]):
        # Two digits are more often a version, unless the name has Linear's owner/key-title form.
        linear_form = "/" in branch and branch[match.end(2) :].count("-") > 1
        if len(match[2]) > 2 or linear_form:
            return Issue(system=PLAIN, id=f"{match[1].upper()}-{match[2]}")
    match = _NUMBER_FIRST.search(branch)
    if match and not _YEAR_OR_STATUS.fullmatch(match[1]) and not _UNITS.fullmatch(match[2]):
        return Issue(system="github", id=f"#{match[1]}")
    return None
