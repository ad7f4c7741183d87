"""References to issues: what one means, and what its tracker says about it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from msgspec.structs import replace

from trajectories.errors import BadInput, TrajectoryError
from trajectories.model import Issue
from trajectories.text import clip, one_line

if TYPE_CHECKING:
    from trajectories.project import Project

#: The tracker that takes any reference which no other claims.
PLAIN = "plain"
_REFERENCE_LIMIT = 500
_DESCRIPTION_LIMIT = 8000

_KEY = re.compile(r"(?<![A-Za-z0-9])([A-Z][A-Z0-9]{1,9})-([1-9]\d{0,5})(?![A-Za-z0-9]|\.\d)")
_LOWER_KEY = re.compile(r"(?:^|/)([a-z]{2,5})-([1-9]\d{1,5})(?:[-_/][a-z]|$)")
_CALLED_ISSUE = re.compile(r"(?:(?:^|[/_-])(?:issues?|gh)[/_-]?|#)([1-9]\d{0,6})(?![.\w])", re.I)
#: GitHub names a branch made from an issue by its number and title.
_NUMBER_FIRST = re.compile(r"(?:^|/)([1-9]\d{0,5})-([a-z]+)[-_][a-z]", re.I)
_YEAR_OR_STATUS = re.compile(r"20[1-4]\d|40[0-5]|429|50[0234]")
_UNITS = re.compile(r"bits?|days?|hours?|minutes?|seconds?|ms|factor|way|step|column|digit", re.I)
#: Words that take a number without being a team's key.
_NOT_A_KEY = re.compile(
    r"utf|ucs|sha|md|aes|rsa|crc|iso|rfc|pep|cve|cwe|ghsa|ecma|es|ieee|wcag|https?|tls|ssl|ipv|base"
    r"|x86|arm|int|win|gpt|node|java|jdk|php|perl|ruby|rails|react|next|vue|ng|ios|macos|pg|mysql"
    r"|py|python|go|net|gcc|clang|llvm|cuda|rhel|xcode|sdk|jest|vite|pnpm|npm|level|port|error|code"
    r"|release|rel|rc|beta|alpha|v\d*|ver|version|sprint|phase|part|step|stage|round|take|try|day"
    r"|week|top|max|min|limit|page|batch|patch|fix|fixes|hotfix|bug|feat|task|test|tests|tmp|temp"
    r"|wip|exp|demo|run|build|add|bump|use|drop|pr|pull|mr|merge|revert|issues?|gh|covid|q[1-4]",
    re.I,
)


def issue_in_branch(branch: str) -> Issue | None:
    """The issue that a branch is named after. A wrong link is worse than none, so doubt is no."""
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


def parse_reference(project: Project, text: str, system: str = "") -> Issue:
    """The issue that a key, number or URL means, without using the network."""
    from trajectories import plugins

    text, site = text.strip(), project.site
    if not text or len(text) > _REFERENCE_LIMIT or not text.isprintable():
        raise BadInput("That is not a reference to an issue. Give its key, number or URL.")
    names = [system] if system else sorted(plugins.names("tracker"), key=PLAIN.__eq__)
    for name in names:
        if issue := plugins.tracker(name).parse(text, site, named=bool(system)):
            return _recordable(project, issue)
    raise BadInput(f"{text!r} does not name a {system} issue. Give its key, number or URL.")


def claimed(project: Project, issue: Issue) -> Issue:
    """A plain key, such as one from a branch name, as the tracker that is now set up sees it."""
    return parse_reference(project, issue.url or issue.id) if issue.system == PLAIN else issue


def fetch(project: Project, issue: Issue) -> tuple[Issue, str]:
    """The issue with its title, description, state and URL, or as it was and a line saying why."""
    from trajectories import plugins

    try:
        return _recordable(project, plugins.tracker(issue.system).fetch(issue, project.site)), ""
    except TrajectoryError as error:
        why = one_line(project.redactor.text(str(error)), 400)
        return issue, f"The title and description of {issue.id} were not fetched. {why}"


def is_marked(comment: str, marker: str) -> bool:
    """Whether a comment ends as ours do. One that quotes ours, or adds to it, is someone's own."""
    return comment.strip().rpartition("\n")[2].strip() == marker


def _recordable(project: Project, issue: Issue) -> Issue:
    clean = project.redactor.text
    return replace(
        issue,
        id=clean(issue.id),
        url=clean(issue.url),
        title=one_line(clean(issue.title), 300),
        description=clip(clean(issue.description).strip(), _DESCRIPTION_LIMIT),
        state=one_line(clean(issue.state), 60),
    )
