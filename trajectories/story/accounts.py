"""The words that best say what some work changed, from a pull request, commits or replies."""

from __future__ import annotations

from collections.abc import Iterator
from posixpath import basename

from msgspec import Struct

from trajectories.model import Event
from trajectories.parse.calls.messages import commit_messages
from trajectories.patterns import regex
from trajectories.story import reports
from trajectories.story.lines import fact
from trajectories.story.titles import Title, is_chore, terms
from trajectories.story.turns import (
    HANDED_OVER,
    MINOR_SHARE,
    changed_in_checkout,
    closing_replies,
    commits_of,
    is_handed_over,
    size_of,
    turns_of,
    whole_size,
)

#: Introduces what was changed after the main account was written.
LATER = "Later:"
_SERIES = 7
_LATER_CHANGES = 4
#: An account shorter than this says little more than a title.
_FULL = 160
_SIDE_FILE = regex(r"(?i)(?:^|[/_.-])(?:tests?|specs?|docs?)[/_.-]|\.md$")
_FILE_NAME = regex(r"(?<![\w.-])[\w-]++(?:\.[\w-]++)+")
_SUMS_UP = regex(r"(?i)summary of (?:the |all |what was )?(?:changes|implement)")


class Quotation(Struct):
    text: str
    #: pull_request, commit, reply, part (replies that tell of little of the work), answer (a reply
    #: where nothing changed) or todo.
    source: str
    events: list[str]


class _Account(Struct):
    """What a commit or a closing reply says was changed."""

    event: Event
    text: str
    #: Of the work that it tells of.
    size: float
    files: set[str]
    #: It tells of all that had been changed until then.
    is_whole: bool = False

    @property
    def is_aside(self) -> bool:
        """Whether it tells only of tests and documents."""
        return bool(self.files) and all(map(_SIDE_FILE.search, self.files))


def _of_commits(events: list[Event]) -> Iterator[_Account]:
    scripts = (each.excerpt.get("input", "") for each in events if each.kind == "commit")
    messages = (each.partition("\n") for script in scripts for each in commit_messages(script))
    bodies = {subject: body for subject, _, body in messages}
    for commit, size, share in commits_of(events):
        # A commit that is mostly other work tells mostly of that.
        if commit.type == "commit" and share > MINOR_SHARE and not is_chore(commit.content):
            body = fact(commit, "body") or bodies.get(commit.content, "")
            yield _Account(commit, reports.account_of(body), size, set(commit.files))


def _named_in(reply: Event, changes: list[Event], but: set[str]) -> list[Event]:
    """The changes to files that it names, if it names any beside these."""
    named = set(_FILE_NAME.findall(reply.content))
    found = [each for each in changes if not named.isdisjoint(map(basename, each.files))]
    return found if any(not but.issuperset(each.files) for each in found) else []


def _of_replies(events: list[Event]) -> Iterator[_Account]:
    earlier: list[Event] = []
    for turn in turns_of(events):
        files = {path for each in turn.changes for path in changed_in_checkout(each)}
        for reply in closing_replies(turn)[:3] if files else []:
            announces_call = reply.content.endswith(":") and len(reply.content) < 2 * _FULL
            account = "" if announces_call else reports.account_of(reply.content)
            if account and (reports.tells_of_change(account) or _SUMS_UP.search(reply.content)):
                # A report may sum up the earlier turns too.
                told = turn.changes + _named_in(reply, earlier, files)
                paths = {path for each in told for path in changed_in_checkout(each)}
                is_whole = len(told) == len(turn.changes) + len(earlier)
                yield _Account(reply, account, size_of(told), paths, is_whole)
                break
        earlier += turn.changes


def _answer(events: list[Event], title: Title | None) -> Quotation | None:
    """The reply that gave the title, or else the last one that says enough."""
    said = [turn.replies[-1] for turn in reversed(turns_of(events)) if turn.replies]
    said.sort(key=lambda reply: (not title or reply.id != title.event, len(reply.content) < _FULL))
    found = (Quotation(reports.account_of(each.content), "answer", [each.id]) for each in said)
    return next((each for each in found if each.text), None)


def _problem(events: list[Event]) -> Quotation | None:
    """Why the work was done, from the approved plan that most of it followed."""
    following: list[Event] = []
    for event in reversed(events):
        if event.kind == "plan" and event.outcome == "ok":
            plan = event.excerpt.get("input", "")
        elif event.type == "prompt" and is_handed_over(event):
            plan = event.content.partition(HANDED_OVER)[0]
        else:
            following.append(event)
            continue
        if 2 * size_of(following) > size_of(events) and (text := reports.problem_in(plan)):
            return Quotation(text, "plan", [event.id])
        following = []
    return None


def quoted_outcome(events: list[Event], title: Title | None, name: str) -> Quotation | None:
    whole, named = whole_size(events), terms(name)
    requests = [each for each in reversed(events) if each.type == "pull_request"]
    for request in sorted(requests, key=lambda each: not title or each.id != title.event):
        if text := reports.account_of(fact(request, "body")):
            return Quotation(text, "pull_request", [request.id])
    if not whole and not commits_of(events):
        return _answer(events, title)

    accounts = [each for each in (*_of_commits(events), *_of_replies(events)) if each.text]
    overturned = {id for e in events if e.as_decision.get("overturnedBy") for id in e.parents}
    accounts = [each for each in accounts if each.event.id not in overturned] or accounts

    began = {each.event.type: each.event.ts for each in reversed(accounts)}

    def score(account: _Account) -> tuple[float, int]:
        on_topic = 1 + 3 * len(named & terms(account.text)) / (len(named) or 1)
        on_topic += bool(title and account.event.id == title.event)
        # A commit tells what was kept, and is written for a reviewer.
        weight = 2.0 if account.event.type == "commit" else 1.0
        # Later work mostly adjusts the earlier, and is told after it.
        weight *= 1.5 if account.is_whole or account.event.ts == began[account.event.type] else 1
        weight *= 1 if account.is_aside else 2
        worth = (1 + account.size) * on_topic * weight * min(len(account.text), _FULL)
        return worth, account.event.ts

    best = max(accounts, key=score, default=None)
    if best is None:
        return None
    others = [each for each in accounts if each.event.type == best.event.type and each is not best]
    if best.event.type == "commit":
        if len(others) > 1 and 2 * best.size < max(whole, sum(each.size for each in others)):
            return _of_series([best, *others])
        return Quotation(best.text, "commit", [best.event.id])
    later = [each for each in others if each.event.ts > best.event.ts]
    quoted = _with_later(best, later)
    if 4 * sum(each.size for each in (best, *later)) < size_of(events):
        quoted.source = "part"
    if not reports.states_cause(best.text) and (problem := _problem(events)):
        # A report is written for someone who knows why.
        quoted.text = f"{problem.text}\n\n{quoted.text}"
        quoted.events += problem.events
    return quoted


def _largest(accounts: list[_Account], limit: int) -> list[_Account]:
    """In the order of time."""
    return sorted(sorted(accounts, key=lambda each: -each.size)[:limit], key=lambda e: e.event.ts)


def _of_series(commits: list[_Account]) -> Quotation:
    """No one commit is most of the work, so each of the larger ones gives a sentence."""
    chosen = _largest(commits, _SERIES)
    lines = [f"- {reports.gist_of(each.text)}" for each in chosen]
    return Quotation(reports.joined(lines), "commit", [each.event.id for each in chosen])


def _reworks(later: _Account, main: _Account) -> bool:
    return 2 * later.size > main.size and 2 * len(later.files & main.files) >= len(main.files)


def _with_later(main: _Account, later: list[_Account]) -> Quotation:
    """What came later may have changed what the main account describes."""
    said, leads = terms(main.text), {}
    for each in later if main.is_aside else (each for each in later if not each.is_aside):
        lead = reports.lead_of(each.text)
        if not lead and 2 * each.size > main.size:
            opening = reports.opening_of_account(each.text).removeprefix("- ")
            lead = opening if reports.can_follow(opening) else ""
        if len(terms(lead) - said) > 1:
            leads[each.event.id] = f"- {lead}"
    chosen = _largest([each for each in later if each.event.id in leads], _LATER_CHANGES)
    text, opening = main.text, reports.opening_of_account(main.text)
    has_opening = len(opening.split()) > 8 and not opening.startswith(("- ", "`"))
    if has_opening and any(_reworks(each, main) for each in chosen):
        # Its details are the likeliest to be out of date.
        text = opening
    if chosen:
        lines = dict.fromkeys(leads[each.event.id] for each in chosen)
        text += f"\n\n{reports.joined([LATER, *lines])}"
    return Quotation(text, "reply", [each.event.id for each in (main, *chosen)])
