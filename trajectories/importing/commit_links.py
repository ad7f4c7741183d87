"""The repository's commits, linked to imported work that no hook saw being committed."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from posixpath import dirname, isabs
from typing import NamedTuple

from trajectories import times
from trajectories.git import commands as git
from trajectories.git import history, nesting, patches
from trajectories.git.checkout import Checkout
from trajectories.git.history import Logged
from trajectories.importing.presence import Presence
from trajectories.ingest import commit_events
from trajectories.ingest.contributions import Edits, contributions, is_kept_edit
from trajectories.ingest.recorder import Recorder, recording
from trajectories.model import Event
from trajectories.parse.calls.messages import commits_taken_back
from trajectories.project import Project
from trajectories.store import commits, events
from trajectories.store.log import Store

#: The values of `raw.linkedBy`, the surest first. A commit with none was seen being made.
_EVIDENCE = ("", "lines", "files", "branch")
#: How long after the last edit its commit is looked for.
_LATEST_COMMIT = 30 * times.DAY
#: How long a changed file is taken to wait for its commit, when none of its lines are in that.
_UNCOMMITTED_FOR = times.DAY
#: A command can wait this long for permission and for git's hooks.
_LONGEST_COMMAND = 10 * times.MINUTE
_SHORTEST_SUBJECT = 12
_PER_TRANSACTION = 500


class _Link(NamedTuple):
    #: The call that made the commit, or else an event of the work that it holds.
    cause: Event | commits.Activity
    evidence: str = ""
    #: Of the commit's lines, where they are the evidence.
    share: float = 0


class _Commands:
    """The calls that may have made a commit."""

    def __init__(self, store: Store, calls: list[Event]) -> None:
        self._store = store
        self._calls = [each for each in calls if each.signature and each.outcome != "refused"]
        self._printed = {sha[:7]: each for each in calls for sha in each.as_call.get("commits", ())}

    def _running_at(self, ts: int) -> list[Event]:
        """The latest first. Git's times are cut to the second."""
        first, last = (
            bisect_left(self._calls, at, key=lambda call: call.ts)
            for at in (ts - _LONGEST_COMMAND, ts + times.SECOND)
        )
        return self._calls[first:last][::-1]

    def maker(self, commit: Logged) -> Event | None:
        """By the hash that it printed, or by its time and the subject that it quotes."""
        if call := self._printed.get(commit.sha[:7]):
            return call
        # A rebase keeps the first of these times, and a pick or an amend sets the second.
        for at in (commit.authored_at, commit.committed_at) if commit.subject else ():
            running = self._running_at(at)
            events.with_excerpts(self._store, [each for each in running if not each.excerpt])
            for call in running:
                text = f"{call.content} {call.excerpt.get('input', '')}".replace("\\", "")
                is_telling = call.kind == "commit" or len(commit.subject) >= _SHORTEST_SUBJECT
                if is_telling and commit.subject.replace("\\", "") in text:
                    return call
        return None


class _Linker:
    """For one repository. It is asked about commits oldest first."""

    def __init__(self, edits: Edits, prefix: str, presence: Presence) -> None:
        self._edits, self._prefix, self._presence = edits, prefix, presence
        #: By author and path.
        self._last_commit: dict[tuple[str, str], int] = {}

    def by_lines(self, commit: Logged, hunks: dict[str, str]) -> _Link | None:
        named = {self._prefix + path: diff for path, diff in hunks.items()}
        found = contributions(self._edits, named, commit.authored_at, commit.committed_at)
        if not found:
            return None
        share = found[0].share_of(named, commit.authored_at)
        link = _Link(found[0].main_edit, "lines", round(share, 2))
        for each in found:
            for edit, held in each.held.items():
                # No later commit gets these lines from this edit.
                edit.lines = edit.lines - held
        return link

    def by_files(self, commit: Logged) -> _Link | None:
        """The trajectory that last changed the most of its files, since their last commit."""
        latest = []
        for path in (self._prefix + each for each in commit.files):
            since = self._last_commit.get((commit.author, path), 0)
            since = max(since, commit.authored_at - _UNCOMMITTED_FOR)
            self._last_commit[commit.author, path] = commit.authored_at + times.SECOND
            latest += [
                edit.call
                for edit in self._edits.of(path)
                if edit.path == path
                and since <= edit.call.ts < commit.authored_at + times.SECOND
                and self._presence.may_lead_to(edit.call, commit)
            ][-1:]
        votes = Counter(call.trajectory for call in latest)
        best = max(latest, key=lambda call: (votes[call.trajectory], call.ts), default=None)
        return _Link(best, "files") if best else None


class _Recorded:
    """The commits that the record has already."""

    def __init__(self, store: Store, since: int, log: list[Logged]) -> None:
        found = [each for each in commits.recorded_since(store, since) if each.source == "git"]
        self.by_hash = {each.as_commit["sha"][:7]: each for each in found}
        present = {each.sha[:7] for each in log}
        self._gone: dict[tuple[str, str], list[Event]] = defaultdict(list)
        for sha, each in self.by_hash.items():
            if sha not in present:
                self._gone[each.trajectory, each.content].append(each)

    def take_earlier_forms(self, commit: Event, committed_at: int) -> list[Event]:
        """Those that it was before an amend or a rebase, the latest last."""
        namesakes = self._gone[commit.trajectory, commit.content]
        earlier = [each for each in namesakes if each.ts <= max(commit.ts, committed_at)]
        namesakes[:] = namesakes[len(earlier) :]
        return earlier

    def taken_back(self, store: Store, calls: list[Event]) -> Iterator[Event]:
        """Those that git no longer has, and that a command of their session amended or reset."""
        gone = {each.id for found in self._gone.values() for each in found}
        made: dict[str, list[Event]] = defaultdict(list)
        for each in self.by_hash.values():
            made[each.session].append(each)
        sessions = {each.session for each in self.by_hash.values() if each.id in gone}
        runs = [
            each
            for each in calls
            if each.kind in ("commit", "git") and each.outcome == "ok" and each.session in sessions
        ]
        events.with_excerpts(store, [each for each in runs if not each.excerpt])
        for call in runs:
            standing = made[call.session]
            before = [each for each in standing if each.ts < call.ts][::-1]
            for each in before[: commits_taken_back(call.excerpt.get("input", call.signature))]:
                standing.remove(each)
                is_marked = each.as_commit.get("squashed") or each.as_commit.get("discarded")
                if each.id in gone and not is_marked:
                    yield each


def _is_news(known: Event | None, link: _Link) -> bool:
    """Whether to record a link. A later import may bring surer evidence."""
    if known is None:
        return True
    before = known.as_commit.get("linkedBy", "")
    if not before:
        # A hook saw it, or a command printed its hash and nothing has asked git about it yet.
        return not link.evidence and len(known.as_commit["sha"]) < 40
    differs = (known.trajectory, before) != (link.cause.trajectory, link.evidence)
    return differs and link.evidence in _EVIDENCE[: _EVIDENCE.index(before) + 1]


def _event(recorder: Recorder, commit: Logged, link: _Link, known: Event | None) -> Event:
    branch = (known and known.as_commit.get("branch")) or commit.branch
    # One that was amended can be older than the work in it.
    ts = max(commit.authored_at + times.SECOND - 1, link.cause.ts) if link.evidence else 0
    event = commit_events.new(recorder, commit.sha, commit.subject, branch, ts or link.cause.ts)
    event.trajectory, event.agent = link.cause.trajectory, "user"
    if not link.evidence and isinstance(link.cause, Event):
        commit_events.credit(event, link.cause)
    if link.evidence or (known and known.as_commit.get("linkedBy")):
        event.as_commit["linkedBy"] = link.evidence
    if link.evidence == "lines":
        event.as_commit["share"] = link.share
    event.id = known.id if known else event.id
    return event


def _link_repository(
    project: Project, checkout: Checkout, prefix: str, calls: list[Event], edits: Edits
) -> None:
    store, root = project.store, checkout.root
    start, end = calls[0].ts - times.DAY, calls[-1].ts + _LATEST_COMMIT
    # Not `--all`: stashes, notes and other tools' refs hold no one's commits.
    log = history.log(
        root, f"--since=@{start // 1000}", "--branches", "--remotes", "--tags", "HEAD"
    )
    default = git.default_branch(checkout)
    history.name_branches(log, default)
    made = [each for each in reversed(log) if each.authored_at < end]
    # Of two copies of one commit, the default branch's is the one to keep.
    made.sort(key=lambda each: (each.authored_at, each.branch != default))
    commands, recorded = _Commands(store, calls), _Recorded(store, start, log)
    makers = {each.sha: commands.maker(each) for each in made}
    wanted = [
        each.sha
        for each in made
        if makers[each.sha] or any(edits.of(prefix + path) for path in each.files)
    ]
    hunks = patches.of_commits(root, wanted)
    presence = Presence(store, checkout, start, end)
    linker = _Linker(edits, prefix, presence)
    links: dict[str, _Link | None] = {}
    for each in made:
        by_lines, maker = linker.by_lines(each, hunks.get(each.sha, {})), makers[each.sha]
        links[each.sha] = link = _Link(maker) if maker else by_lines
        if link:
            presence.learn(link.cause.session, each.author)
    nearby = {}
    for each in (each for each in made if len(each.parents) < 2):
        by_files = linker.by_files(each)
        links[each.sha] = links[each.sha] or by_files
        if links[each.sha] is None and (near := presence.around(each)):
            if near.on_branch:
                links[each.sha] = _Link(near.work, "branch")
            else:
                nearby[each.sha] = near.work.trajectory
    news = [
        (each, link)
        for each in made
        if (link := links[each.sha]) and _is_news(recorded.by_hash.get(each.sha[:7]), link)
    ]
    for first in range(0, len(news), _PER_TRANSACTION):
        with recording(project) as recorder:
            for commit, link in news[first : first + _PER_TRANSACTION]:
                event = _event(recorder, commit, link, recorded.by_hash.get(commit.sha[:7]))
                commit_events.describe(
                    recorder, event, commit.files, hunks.get(commit.sha, {}), prefix
                )
                for old in recorded.take_earlier_forms(event, commit.committed_at):
                    events.amend(store, old, {"raw": {"squashed": True}})
                recorder.add_commit(event)
    with store.transaction():
        for old in recorded.taken_back(store, calls) if not prefix else ():
            events.amend(store, old, {"raw": {"discarded": True}})
        for sha, trajectory in nearby.items():
            store.set_local(commits.nearby_key(sha), trajectory)


def link(project: Project, start: int, end: int) -> None:
    """Give the work of a period its commits. It is safe to repeat."""
    store, own = project.store, project.checkout
    calls = commits.calls_between(store, start, end)
    changes = events.with_excerpts(store, list(filter(is_kept_edit, calls)))
    folders = [dirname(path) for each in changes for path in each.as_call["changed"]]
    folders += [folder for each in calls for folder in each.as_call.get("folders", ())]
    repositories = nesting.holding(own, (each for each in folders if not isabs(each)))
    with store.transaction():
        commits.add_nested(store, own, repositories, project.now())
    edits = Edits(changes)
    for prefix, checkout in ({"": own} | repositories).items() if calls else ():
        if checkout.head:
            _link_repository(project, checkout, prefix, calls, edits)
