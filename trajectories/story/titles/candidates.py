"""Everything that the record calls some work, each with the cues of where it stands."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from trajectories.model import TYPED_PLAN, Event
from trajectories.parse.branch_names import topic_in_branch
from trajectories.parse.calls.messages import commit_messages
from trajectories.parse.markdown import sentences, unmarked
from trajectories.parse.topics import capitalized, title_from, typed_sentences
from trajectories.patterns import regex
from trajectories.story.lines import fact, subject_of
from trajectories.story.prose.blocks import blocks_in, plain
from trajectories.story.prose.matters import terms_of
from trajectories.story.titles.phrases import LENGTH, clauses_of, cuts_of, tidy
from trajectories.story.titles.verbs import CHANGING
from trajectories.story.titles.wording import first_word, is_chore, terms
from trajectories.story.titles.work import READ, Step, Work
from trajectories.story.turns import (
    MINOR_SHARE,
    changed_in_checkout,
    is_handed_over,
    is_squash,
    size_of,
)

#: Of a long trajectory, only this many of the largest commits are read.
_COMMITS = 12
_NEARLY_ALL = 0.8
#: Work on a smaller scale, of some ten files, may be only the start of a plan or a branch.
_CARRIED_OUT = 0.6
_PROPOSED = regex(r"(?:Proposed a plan:|Not allowed to go ahead with the plan) (.+)")
_HEADING = regex(r"(?m)^##? (.+)")
#: How Claude Code hands its own approved plan to a fresh session.
_HANDED_PLAN = regex(r"Implement the following plan:\s+# (.+)")
_PLAN_LABEL = regex(
    r"(?i)^(?:(?:\w+ )?plan|step \d+)\s*[:—–-]\s*|\s*[:—–-]?\s(?:implementation )?plan$"
)
_PROBLEM_HEADING = regex(r"(?i)(?:the )?(?:root cause|problem|bug|issue|what was wrong)$")
_FIX_HEADING = regex(r"(?i)(?:the )?(?:fix|solution|summary|goal|overview|context)\b")
_PART_OF_REPORT = regex(r"(?i)\bsummary\b|\bchanges\b|\bfiles\b|^how\b|^what\b|\bapplied\b")
_ADDED = regex(r"\b(added|created|implemented):$")
_DOCUMENT = regex(r"(?<!\S)@?(?:[\w.~-]*+/)*+(?:\d+-)*+([a-zA-Z]\w*+(?:-\w++)++)\.md\b")
#: It speaks of a document, and not of what the document proposes.
_OF_DOCUMENT = regex(
    r"(?i)\b(?:plans?|research|design|spec|proposal|outline|review|doc\w*|todos?|notes?)\b|\.md\b"
)
#: Work on what a branch already holds, by how it is asked for.
_ON_BRANCH = {
    "Review": regex(r"(?i)(?:^|\b(?:you|please|a|the) |[/:])(?:code[ -]|pr[ -])?review\b(?! comm)"),
    "Address review comments on": regex(
        r"(?i)\b(?:(?:PR|review\w*|open|got (?:\w+ ){0,2})\s?(?:comment|feedback)"
        r"|(?:comments?|feedback) (?:on|for) (?:\w+ ){1,4}(?:PR|branch)\b"
        r"|(?:address|resolve)\w* (?:\w+ ){0,3}(?:comment|feedback))"
    ),
    "Resolve merge conflicts on": regex(r"(?i)\b(?:merg|rebas|resolv|fix)\w*.{0,40}\bconflicts?\b"),
    "Fix lint errors on": regex(r"(?i)\bfix\b.{0,20}\blint|\blint\w* (?:is )?(?:fail|error)"),
    "Fix failing tests on": regex(r"(?i)\bfailing (?:\w+ )?tests?\b|\btests? (?:are |is )?fail"),
}
_EARLIER_WORK = regex(r"(?i)\b(?:in|on) (?:this|the) (?:local |current )?(?:branch|PR)\b")


class Candidate(Struct, gc=False):
    text: str
    source: str
    #: The id of the event that it quotes.
    event: str
    #: Of the work that it stands for, from 0 to 1.
    share: float
    cues: dict[str, float]


def _sized(events: list[Event], marks: set[str], *, ahead: bool) -> dict[str, float]:
    """Each mark stands for the changes since the last one, or if `ahead` until the next."""
    sizes: dict[str, float] = {}
    stretch: list[Event] = []
    for event in (reversed(events) if ahead else events) if marks else []:
        stretch.append(event)
        if event.id in marks:
            sizes[event.id], stretch = size_of(stretch), []
    return sizes


def _pull_requests(work: Work) -> Iterator[Candidate]:
    opened = [each for each in work.events if each.type == "pull_request" and fact(each, "title")]
    sizes = _sized(work.events, {each.id for each in opened}, ahead=False)
    for event in opened:
        # Later commits go into the same pull request.
        share = work.share(sizes[event.id]) if opened[1:] else 1
        text = tidy(fact(event, "title").replace("\\`", "`"))
        if text and not is_chore(text):
            yield Candidate(text, "pull_request", event.id, share, {})


def _plans(work: Work) -> Iterator[Candidate]:
    plans = {}
    for event in work.events:
        if event.kind == "plan" and (plan := _PROPOSED.match(event.content)):
            heading = plan[1].endswith("…") and _HEADING.match(event.excerpt.get("input", ""))
            # To start on a plan in a fresh session, Claude Code has it refused in this one.
            if event.outcome != "refused" or not work.has_begun:
                plans[event.id] = unmarked(heading[1]) if heading else plan[1], "plan"
        elif event.type == "prompt" and (plan := _HANDED_PLAN.match(event.content)):
            plans[event.id] = unmarked(plan[1]), "plan" if is_handed_over(event) else TYPED_PLAN
    for id, size in _sized(work.events, set(plans), ahead=True).items():
        name, source = plans[id]
        if text := tidy(_PLAN_LABEL.sub("", name)):
            if not work.has_begun or (work.planned and not _OF_DOCUMENT.search(text)):
                text = tidy(f"Plan: {text.replace(': ', ' ', 1)}")
            yield Candidate(text, source, id, work.share(size), {"plan": 1})


def _commits(work: Work) -> Iterator[Candidate]:
    branch = terms(topic_in_branch(work.branch))
    numbered = sorted(enumerate(work.commits), key=lambda each: -each[1].size)[:_COMMITS]
    # Beside a version bump or the like, one commit may still be all of the work.
    named = [each for _, each in numbered if not is_chore(each.event.content)]
    chores = sum(each.size for _, each in numbered if each not in named) if len(named) == 1 else 0
    for number, (commit, size, own) in numbered:
        subject = commit.content if commit.type == "commit" else subject_of(commit)
        if commit.type != "commit" and commit.content.endswith("…"):
            messages = commit_messages(commit.excerpt.get("input", ""))
            subject = messages[0].partition("\n")[0] if messages else f"{subject}…"
        by_hand, squash = bool(fact(commit, "linkedBy")), is_squash(commit)
        if not (text := tidy(subject)) or (subject.startswith("Merge ") and is_chore(subject)):
            continue
        # A squash is the work's own pull request, or another that took some of its changes along.
        if own <= MINOR_SHARE and not (squash and branch & terms(subject)):
            continue
        # It holds the code that others wrote to a plan of this work.
        if own < 1 and work.planned:
            continue
        cues = {
            "commit by hand" if by_hand else "commit": 1,
            "squash": squash,
            "holds other work": 1 - own,
            "later commit": number / len(work.commits),
            "only commit": len(work.commits) == 1,
            "none of the work": not size,
            "one of many": 0 if squash else min(len(work.commits), 20) / 20,
        }
        share = work.share(size if size < chores or is_chore(text) else size + chores)
        yield Candidate(text, "commit", commit.id, share, cues)


def _may_name(clause: str, kind: str, step: Step, cues: dict[str, float]) -> bool:
    if "request" in cues:
        return bool(step.cues["nothing changed"]) or not clause.endswith("?")
    # A statement names an answer if it speaks of what was asked. Beside changes it is background.
    if kind == "statement" and step.cues["nothing changed"]:
        asked = terms_of(step.turn.request.content[:READ] if step.turn.request else "")
        if len(asked & terms_of(clause)) < (1 if step.cues["first request"] else 2):
            return False
    elif kind == "statement" and not ("heading" in cues and step.leads_to_change):
        return False
    # Where nothing changed, a change is only proposed.
    is_claim = first_word(clause) in CHANGING or kind in ("new behaviour", "finished")
    return not clause.endswith("?") and (step.leads_to_change or not is_claim)


def _cut(
    sentence: str, event: Event, step: Step, cues: dict[str, float], *, is_problem: bool = False
) -> Iterator[Candidate]:
    source = "prompt" if event.type == "prompt" else "summary"
    for clause, kind in clauses_of(sentence, is_problem=is_problem):
        if not _may_name(clause, kind, step, cues):
            continue
        for text, cut in cuts_of(clause, kind):
            if kind == "problem":
                said = text[0].lower() + text[1:] if text.startswith("The ") else text
                text = f"{'Fix' if step.changes_code else 'Diagnose'}: {said}"
            elif not (sentence.startswith("`") and sentence[1:4] == text[:3]):
                text = capitalized(text)
            if len(text) <= LENGTH:
                found = {**step.cues, **cues, f"{source} {kind}": 1, cut: 1}
                yield Candidate(text, source, event.id, step.share, found)


def _closing(reply: Event, step: Step) -> Iterator[Candidate]:
    seen: set[str] = set()
    top, read = _HEADING.search(reply.content, 0, 200), 0
    for block in blocks_in(reply.content[:READ])[: 12 if step.share > 0.2 else 4]:
        for heading in (plain(top[1]) if top else "", block.heading):
            is_name = heading.count(" ") > 1 and not _PART_OF_REPORT.search(heading)
            if is_name and heading not in seen:
                yield from _cut(heading, reply, step, {"heading": 1, "far down": min(read, 6) / 6})
            seen.add(heading)
        is_problem = block.opens and bool(_PROBLEM_HEADING.match(block.heading))
        text = block.text
        if text.startswith(("A ", "An ")) and (added := _ADDED.search(block.lead_in)):
            text = f"{added[1]} a{text[1:]}"
        for number, sentence in enumerate(sentences(text)[:3]):
            if sentence.count(" ") < 3 or len(terms(sentence)) < 2:
                continue
            cues = {
                "closing": 1,
                "far down": min(read, 6) / 6,
                "opens report": not read,
                "listed": block.listed,
                "under fix": block.opens and bool(_FIX_HEADING.match(block.heading)),
            }
            yield from _cut(sentence, reply, step, cues, is_problem=is_problem and not number)
            read += 1


def _replies(step: Step) -> Iterator[Candidate]:
    if step.closing:
        yield from _closing(step.closing, step)
    earlier = [each for each in step.turn.replies if each is not step.closing]
    for reply in earlier[:1]:
        for sentence in sentences(reply.content.partition("\n")[0])[:3]:
            yield from _cut(sentence, reply, step, {"opening": 1})
    # What it says once it is editing is about single edits, and about its own mistakes.
    ahead = [e for change in step.turn.changes[:1] for e in earlier[1:] if e.ts <= change.ts]
    for reply in ahead[-1:]:
        for sentence in sentences(reply.content[:READ].rpartition("\n")[2])[-2:]:
            yield from _cut(sentence, reply, step, {"before edits": 1})


def _spelled(request: str) -> str:
    """A plan that is named by its file is about what the file's name says."""
    if ".md" not in request:
        return request
    spelled = _DOCUMENT.sub(lambda path: path[1].replace("-", " "), request)
    return re.sub(r"(?i)^(?:create (?=plan )|(implement )plan )", r"\1", spelled)


def _asked(request: Event, step: Step) -> Iterator[Candidate]:
    if _HANDED_PLAN.match(request.content):
        return
    # A slash command keeps its own name only while its arguments are few words.
    is_command = request.content.startswith("/") and len(request.content.split()) < 4
    asked = title_from(request.content, READ) if is_command else request.content[:READ]
    for number, sentence in zip(range(4), typed_sentences(_spelled(asked)), strict=False):
        cues = {"request": 1, "later sentence": min(number, 2) / 2}
        yield from _cut(sentence, request, step, cues)


def _documents(work: Work, first: Event) -> Iterator[Candidate]:
    """The name of the plan that it wrote, or that it kept up to date while carrying it out."""
    for path, kind in work.proposals[:1]:
        *_, folder, name = ["", *path.removesuffix(".md").split("/")]
        names = map(topic_in_branch, (name, folder, work.branch if work.planned else ""))
        name = next((each for each in names if len(terms(each) - terms(kind)) > 1), "")
        name = name.removesuffix(f" {kind}")
        if name and work.planned:
            yield Candidate(
                tidy(f"{kind.title()}: {name}"), "summary", first.id, 1, {"document": 1}
            )
        elif name and kind == "plan" and work.scale > _CARRIED_OUT:
            yield Candidate(tidy(name), "summary", first.id, 1, {"plan file": 1})


def _new_file(work: Work) -> Iterator[Candidate]:
    """The largest, if it is much of the work. Its folder stands before a name such as index.js."""
    shares = work.written.new_files
    path = max(shares, key=shares.__getitem__, default="")
    if shares.get(path, 0) <= MINOR_SHARE or path in dict(work.proposals):
        return
    parts = path.split("/")
    names = (parts[-1], "/".join(parts[-2:]))
    name = next((each for each in names if len(terms(each.rpartition(".")[0] or each)) > 1), "")
    # One that no report mentions may be a probe, which a command then removed unseen.
    if name and any(step.closing and parts[-1] in step.closing.content for step in work.steps):
        made = next(each for each in work.events if path in changed_in_checkout(each))
        yield Candidate(tidy(f"Add {name}"), "summary", made.id, shares[path], {"new file": 1})


def _outside(work: Work, first: Event) -> Iterator[Candidate]:
    """Names that no sentence gives: the branch's, a written document's, the kind of work."""
    if work.client:
        yield Candidate(tidy(work.client), "client", first.id, 1, {"client": 1})
    yield from _documents(work, first)
    topic = topic_in_branch(work.branch)
    if len(terms(topic)) < 2:
        return
    asked = [(step, step.turn.request.content[:300]) for step in work.steps if step.turn.request]
    is_later_work = any(_EARLIER_WORK.search(text) for _, text in asked[:1])
    for opening, pattern in _ON_BRANCH.items():
        if steps := [step for step, text in asked if pattern.search(text)]:
            is_first = steps[0] is asked[0][0]
            is_later_work |= is_first
            share = min(sum(step.share for step in steps), 1)
            text = f"{opening} {work.branch.rpartition('/')[2]}"
            cues = {"on branch": 1.0, "on branch at first": is_first}
            cues["on branch, much work"] = work.scale
            if (is_first or share > 0.6) and (work.size or opening == "Review"):
                yield Candidate(tidy(text), "branch", first.id, share, cues)
    # With only a plan written, what the branch is named after has not been done.
    if work.size and not work.is_documents:
        cues = {"branch": 1, "branch, much work": work.scale}
        wanted = terms(topic) & terms(asked[0][1] if asked else "")
        # Unless that is a fix, a small change is seldom the one that its branch is named after.
        is_all = work.scale > _CARRIED_OUT or first_word(topic) == "fix"
        if is_later_work or not (is_all or len(wanted) * 2 >= len(terms(topic))):
            cues["other work"] = 1
        yield Candidate(tidy(topic), "branch", first.id, 1, cues)


def _named_share(candidate: Candidate) -> float:
    """The share of the work for which the agent wrote it as a name."""
    is_meant = candidate.cues.keys() & {"plan", "commit"} and not is_chore(candidate.text)
    says_enough = candidate.text.count(" ") > 2 and len(terms(candidate.text)) > 1
    return candidate.share if is_meant and says_enough else 0


def _standing(work: Work, found: Iterable[Candidate]) -> list[Candidate]:
    if not work.overturned:
        return list(found)
    times = {each.id: each.ts for each in work.events}
    return [
        each
        for each in found
        if not work.overturned.has(
            each.text, times[each.event], is_cause=each.text.startswith(("Fix: ", "Diagnose: "))
        )
    ]


def candidates_in(work: Work, *, typed: bool) -> list[Candidate]:
    """`typed`: they may rest on what a person typed."""
    if opened := _standing(work, _pull_requests(work)):
        return opened
    found = [each for each in _plans(work) if typed or each.source != TYPED_PLAN]
    found = _standing(work, [*found, *_commits(work)])
    named = list(map(_named_share, found))
    if max(named, default=0) >= _NEARLY_ALL:
        return found
    if first := next((each for each in work.events if each.type == "prompt"), None):
        found += [each for each in _outside(work, first) if typed or each.source != "client"]
    found += _standing(work, _new_file(work))
    for step in work.steps:
        said = list(_replies(step)) if sum(named) < _NEARLY_ALL else []
        if typed and step.is_request and step.turn.request:
            said += _asked(step.turn.request, step)
        said = _standing(work, said)
        found += [each for each in said if not work.planned or _OF_DOCUMENT.search(each.text)]
    return found
