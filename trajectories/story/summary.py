"""What a trajectory came to, read from its replies, commits and checks.

Those stay on this machine. So a story carries its summary in `Trajectory.extra`, and `complete`
logs it there for the machines that have only the story.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from trajectories.model import Chapter, Event, Trajectory
from trajectories.parse.calls.messages import commit_messages
from trajectories.story import reports
from trajectories.story.lines import Tone, changed_by, check_line, fact, quiet_commits
from trajectories.story.steps import FailingChecks, covers, is_finished_check, open_todos
from trajectories.story.titles import Title, best_title, is_chore, terms
from trajectories.story.turns import changed_in_checkout, closing_replies, size_of, turns_of

#: Its name in `Trajectory.extra`.
SUMMARY = "summary"
#: Introduces what was changed after the main account was written.
LATER = "Later:"
_OPEN_FAILURES = 3
_LEFT = 6
_SERIES = 6
_LATER_CHANGES = 3
#: An account shorter than this says little more than a title.
_FULL = 160
_CHECK_NAMES = {"test": "Tests", "lint": "Lint", "build": "Build"}


class Check(Struct):
    label: str
    text: str
    passed: bool
    event: str

    @property
    def tone(self) -> Tone:
        return "good" if self.passed else "bad"


class Quotation(Struct):
    text: str
    #: pull_request, commit, reply, answer (a reply where nothing changed) or todo.
    source: str
    events: list[str]


class _Account(Struct):
    """What a commit or a closing reply says was changed."""

    event: Event
    text: str
    #: Of the work that it tells of.
    size: float


class Summary(Struct, kw_only=True, omit_defaults=True):
    """Nothing in it rests on what a person typed."""

    title: Title | None = None
    outcome: Quotation | None = None
    #: The last run of each kind of check, and those that still fail.
    checks: list[Check] = []
    left: list[Quotation] = []
    #: By id, for the automatic chapters in which something changed.
    chapters: dict[str, Title] = {}

    def over(self, shared: Summary) -> Summary:
        """With what a teammate shared, where the steps on this machine say nothing."""
        self.title = self.title or shared.title
        self.outcome = self.outcome or shared.outcome
        self.checks = self.checks or shared.checks
        self.chapters = shared.chapters | self.chapters
        return self

    @property
    def sources(self) -> list[str]:
        """The ids of the events whose words it holds."""
        quoted = {id for each in (self.outcome, *self.left) if each for id in each.events}
        named = (self.title, *self.checks, *self.chapters.values())
        return sorted(quoted | {each.event for each in named if each})


def carried_by(task: Trajectory) -> Summary:
    """An imported file may hold anything under that name."""
    try:
        return msgspec.convert(task.extra.get(SUMMARY, {}), Summary)
    except msgspec.ValidationError:
        return Summary()


def _checks(events: list[Event]) -> Iterator[Check]:
    """A narrow run that passes must not hide a wider one that failed and was not run again."""
    checks, last, changed_at = FailingChecks(), {}, 0
    for event in events:
        if is_finished_check(event):
            checks.note(event)
            last[event.kind] = event
        elif changed_by(event) or changed_in_checkout(event):
            changed_at = event.ts
    failing = [
        each
        for each in checks.latest_failures()
        if each.ts > changed_at or covers(each.signature, last[each.kind].signature)
    ]
    passing = [each for each in last.values() if each.outcome == "ok"]
    # Beside a run that covers the last edits, an old build or lint run says little.
    if any(each.ts > changed_at for each in passing):
        passing = [each for each in passing if each.ts > changed_at or each.kind == "test"]
    for event in passing + failing[-_OPEN_FAILURES:]:
        passed = event.outcome == "ok"
        label = f"{_CHECK_NAMES[event.kind]} {'passed' if passed else 'failed when last run'}"
        # What a failure printed is output, which is never shared.
        totals = msgspec.structs.replace(event, raw={"summary": fact(event, "summary")})
        stale = ", before the last edits" if event.ts < changed_at else ""
        yield Check(label, check_line(totals) + stale, passed, event.id)


def _commit_bodies(events: list[Event]) -> Iterator[tuple[Event, str, float]]:
    """Each commit with its message's body, and the size of the work since the one before."""
    scripts = (each.excerpt.get("input", "") for each in events if each.kind == "commit")
    messages = (each.partition("\n") for script in scripts for each in commit_messages(script))
    bodies = {subject: body for subject, _, body in messages}
    start = 0
    for end, event in enumerate(events):
        if event.type == "commit":
            body = fact(event, "body") or bodies.get(event.content, "")
            yield event, body, max(size_of(events[start:end]), len(event.files))
            start = end


def _accounts(events: list[Event]) -> Iterator[_Account]:
    for commit, body, size in _commit_bodies(events):
        yield _Account(commit, "" if is_chore(commit.content) else reports.account_of(body), size)
    for turn in turns_of(events):
        for reply in closing_replies(turn)[:3] if turn.changes else []:
            if reports.tells_of_change(account := reports.account_of(reply.content)):
                yield _Account(reply, account, size_of(turn.changes))
                break


def _answer(events: list[Event], title: Title | None) -> Quotation | None:
    """The reply that gave the title, or else the last one that says enough."""
    said = [turn.replies[-1] for turn in reversed(turns_of(events)) if turn.replies]
    said.sort(key=lambda reply: (not title or reply.id != title.event, len(reply.content) < _FULL))
    found = (Quotation(reports.account_of(each.content), "answer", [each.id]) for each in said)
    return next((each for each in found if each.text), None)


def _outcome(events: list[Event], title: Title | None) -> Quotation | None:
    whole, named = size_of(events), terms(title.text) if title else set()
    requests = [each for each in reversed(events) if each.type == "pull_request"]
    for request in sorted(requests, key=lambda each: not title or each.id != title.event):
        if text := reports.account_of(fact(request, "body")):
            return Quotation(text, "pull_request", [request.id])
    if not whole and not any(each.type == "commit" for each in events):
        return _answer(events, title)

    accounts = [each for each in _accounts(events) if each.text]
    overturned = {id for e in events if e.as_decision.get("overturnedBy") for id in e.parents}
    accounts = [each for each in accounts if each.event.id not in overturned] or accounts

    def score(account: _Account) -> tuple[float, int]:
        on_topic = 2 if title and account.event.id == title.event else 1
        on_topic += len(named & terms(account.text)) * 2 // (len(named) or 1)
        # A commit tells what was kept, and is written for a reviewer.
        weight = 2 if account.event.type == "commit" else 1
        worth = (1 + account.size) * on_topic * weight * min(len(account.text), _FULL)
        return worth, account.event.ts

    best = max(accounts, key=score, default=None)
    if best is None:
        return None
    others = [each for each in accounts if each.event.type == best.event.type and each is not best]
    if best.event.type == "commit" and len(others) > 1 and best.size < whole / 2:
        return _of_series([best, *others])
    return _with_later(best, [each for each in others if each.event.ts > best.event.ts])


def _largest(accounts: list[_Account], limit: int) -> list[_Account]:
    """In the order of time."""
    return sorted(sorted(accounts, key=lambda each: -each.size)[:limit], key=lambda e: e.event.ts)


def _of_series(commits: list[_Account]) -> Quotation:
    """No one commit is most of the work, so each of the larger ones gives a sentence."""
    full = [each for each in commits if len(reports.first_sentence(each.text).split()) > 6]
    chosen = _largest(full or commits, _SERIES)
    lines = [f"- {reports.first_sentence(each.text)}" for each in chosen]
    return Quotation(reports.joined(lines), "commit", [each.event.id for each in chosen])


def _with_later(main: _Account, later: list[_Account]) -> Quotation:
    """What came later may have changed what the main account describes."""
    said = terms(main.text)
    told = [each for each in later if len(terms(reports.lead_of(each.text)) - said) > 1]
    chosen = _largest(told, _LATER_CHANGES) if main.event.type == "reply" else []
    leads = list(dict.fromkeys(f"- {reports.lead_of(each.text)}" for each in chosen))
    text = f"{main.text}\n\n{reports.joined([LATER, *leads])}" if leads else main.text
    return Quotation(text, main.event.type, [each.event.id for each in (main, *chosen)])


def _left(events: list[Event]) -> list[Quotation]:
    """Only what was said after the last change, which may have done the rest."""
    done_at = max((each.ts for each in events if changed_in_checkout(each)), default=0)
    since = [each for each in events if each.ts >= done_at and not each.by_subagent]
    closing = [turn.replies[-1] for turn in turns_of(since) if turn.replies]
    texts = [(each, fact(each, "body")) for each in since if each.type == "pull_request"]
    texts += [(each, each.content) for each in closing[:1] + closing[1:][-1:] if done_at]
    left = [Quotation(each, e.type, [e.id]) for e, text in texts for each in reports.left_in(text)]
    lists = [each for each in events if each.kind == "todo"]
    ended_at = max([done_at, *(each.ts for each in events if each.type == "commit")])
    if not left and lists and lists[-1].ts >= ended_at:
        ids = [each.id for each in lists]
        left = [Quotation(each["text"], "todo", ids) for each in open_todos(lists)]
    return list({each.text: each for each in left}.values())[:_LEFT]


def _chapter_titles(events: list[Event], chapters: list[Chapter]) -> Iterator[tuple[str, Title]]:
    starts = [chapter.started_at for chapter in chapters]
    parts: dict[int, list[Event]] = {}
    for event in events if chapters else []:
        parts.setdefault(max(bisect_right(starts, event.ts) - 1, 0), []).append(event)
    for number, part in parts.items():
        chapter = chapters[number]
        is_automatic = chapter.title_source not in ("given", "") or not chapter.title
        # A pull request names all of the chapters.
        own = [each for each in part if each.type != "pull_request"]
        if not is_automatic:
            continue
        committed = any(each.type == "commit" for each in own) or quiet_commits(own)
        own = [
            each for each in own if not committed or (each.type != "reply" and each.kind != "plan")
        ]
        title = best_title(own, typed=False) if committed or size_of(own) else None
        if title and not title.text.endswith("…"):
            yield chapter.id, title


def summarize(events: list[Event], chapters: list[Chapter]) -> Summary:
    """`events`: oldest first, with the excerpts of the calls that committed."""
    title = best_title(events, typed=False)
    return Summary(
        title=title,
        outcome=_outcome(events, title),
        checks=list(_checks(events)),
        left=_left(events),
        chapters=dict(_chapter_titles(events, chapters)),
    )
