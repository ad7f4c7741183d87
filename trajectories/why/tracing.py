"""Finding the recorded work in a commit or a line, however git's history has been rewritten."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from trajectories import times
from trajectories.git import blame, patches, queries
from trajectories.git.blame import GitCommit
from trajectories.ingest import contributions
from trajectories.ingest.commit_owners import by_pull_request
from trajectories.model import Event
from trajectories.patterns import regex
from trajectories.store import commits, events, names
from trajectories.store.history import commits_touching, touching
from trajectories.store.log import Store
from trajectories.story import story_files
from trajectories.why.scopes import Scope

_OTHER_PATHS = 5
_MOST_COMMITS = 900
_MOST_SUBJECTS = 100
_STORY_FILE = regex(r"(traj_\w+)\.trajectory\.json$")
#: A commit is recorded as the command that made it ends, which can be after slow git hooks.
_RECORDED_WITHIN = 10 * times.MINUTE
_BY_LINES = "it holds the lines of a recorded edit"
#: By a commit's `raw.linkedBy`.
_LINKED = {
    "lines": _BY_LINES,
    "files": "it had uncommitted changes to these files",
    "branch": "it was at work on this commit's branch",
}


class Lead(NamedTuple):
    trajectory: str
    #: How the link was found, in words.
    basis: str
    #: The recorded edit or commit that it leads to.
    event: Event | None = None


def _same_hash(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def by_hash(store: Store, sha: str) -> list[Lead]:
    found = events.named(store, [names.name("sha", sha[:7])], 10)
    return [
        Lead(
            each.trajectory,
            _LINKED.get(each.as_commit.get("linkedBy", ""), "its commit was recorded"),
            each,
        )
        for each in found
        if _same_hash(sha, each.as_commit["sha"].lower())
    ]


def _by_message(store: Store, commit: GitCommit, paths: list[str]) -> list[Lead]:
    opener = by_pull_request(store, commit.subject)
    leads = [Lead(opener, "it opened that pull request")] if opener else []
    listed = [commit.subject.rpartition(" (#")[0], commit.subject, *commit.body.split("\n")]
    subjects = [names.name("subject", line) for line in listed[:_MOST_SUBJECTS]]
    for each in events.named(store, subjects, _MOST_SUBJECTS):
        written_then = 0 <= each.ts + times.SECOND - commit.authored_at < _RECORDED_WITHIN
        same_files = each.ts <= commit.committed_at + times.SECOND and set(each.files) & set(paths)
        # Many commits are called "Fix tests". One with a sample of its patch is known by that.
        if not each.as_commit.get("patch") and (written_then or same_files):
            leads.append(Lead(each.trajectory, "a commit with this message was recorded", each))
    return leads


def _by_sample(scope: Scope, sha: str, recorded: list[Event], hunks: dict[str, str]) -> list[Lead]:
    """The recorded commits that were squashed, picked or rebased into this one."""
    lines = patches.hashes(patches.added("\n".join(hunks.values())))
    held = [e for e in recorded if patches.holds_sample(lines, str(e.as_commit.get("patch", "")))]
    present = queries.existing_commits(Path(scope.root), [e.as_commit["sha"] for e in held])
    # The lines of an ancestor were only moved or copied here.
    ancestors = set(present) - blame.unreachable(scope.root, present, sha) if present else set()
    return [
        Lead(each.trajectory, "it holds the changes of a recorded commit", each)
        for each in held
        if each.as_commit["sha"] not in ancestors
    ]


def _by_content(
    scope: Scope, commit: GitCommit, paths: list[str], followed: list[str], recorded: list[Lead]
) -> list[Lead]:
    """`recorded`: the leads by its hash."""
    known = {lead.trajectory for lead in recorded}
    # The record knows when it was made to the millisecond, unless it was amended since.
    seen = [lead.event.ts for lead in recorded if lead.event and "replaces" not in lead.event.raw]
    is_first_form = seen and commit.authored_at == commit.committed_at
    made_at = max(seen) if is_first_form else commit.committed_at + times.SECOND
    store, named = scope.store, scope.recorded(followed)
    until = commit.committed_at + _RECORDED_WITHIN
    others = [
        each
        for each in commits_touching(store, named, until, _MOST_COMMITS)
        if not _same_hash(commit.sha, each.as_commit.get("sha", ""))
    ]
    # A sample is drawn from all of a commit's files.
    compared = [*followed, *paths] if any("patch" in each.raw for each in others) else followed
    shown = patches.diff(scope.root, commit.sha, list(dict.fromkeys(compared)))
    hunks = {scope.prefix + path: diff for path, diff in patches.by_file(shown).items()}
    earlier = [each for each in others if each.ts < commit.authored_at]
    found = contributions.contributions(
        contributions.recorded_edits(store, named, made_at),
        hunks,
        commit.authored_at,
        commit.committed_at,
        contributions.not_in(earlier),
    )
    leads = [
        Lead(each.trajectory, _BY_LINES, each.main_edit)
        for index, each in enumerate(found)
        if 2 * each.whole_size > each.size or each.trajectory in known or not (known or index)
    ]
    if known:
        # A line or two in common with a commit that was seen being made is chance.
        others = [e for e in earlier if len(e.as_commit.get("patch", "")) >= patches.TELLING_SAMPLE]
    return leads + _by_sample(scope, commit.sha, others, hunks)


def of_commit(scope: Scope, commit: GitCommit, about: Sequence[str] = ()) -> list[Lead]:
    """The surest first. A squash may hold the work of several trajectories.

    `about`: the files that matter. Of a large commit, only a few others are then followed.
    """
    recorded = by_hash(scope.store, commit.sha)
    paths = patches.files(scope.root, commit.sha)
    stories = filter(None, (_STORY_FILE.search(path) for path in paths if story_files.holds(path)))
    leads = [Lead(match[1], "it holds this trajectory's story") for match in stories]
    paths = [path for path in paths if not story_files.holds(path)]
    followed = [*about, *paths[:_OTHER_PATHS]] if about else paths
    by_content = _by_content(scope, commit, paths, followed, recorded) if paths else []
    if recorded:
        # Whoever commits, squashes or merges need not be who did the work.
        return recorded + by_content
    return by_content + _by_message(scope.store, commit, scope.recorded(paths)) + leads


def nearby(store: Store, sha: str) -> list[Lead]:
    """What an import found its author to be working on, for a commit that holds no known work."""
    id = store.local(commits.nearby_key(sha))
    basis = "its time and its branch or author match"
    return [Lead(events.surviving(store, id), basis)] if id else []


def of_line(
    store: Store, paths: list[str], text: str, beside: list[str], before: int, among: set[str]
) -> list[Lead]:
    """The edit that wrote a line, in the trajectories `among` if there are any.

    Of several that wrote such a line, it is the latest with the most of the lines `beside` it.
    """
    line = f"+{patches.without_layout(text)}"
    near = set(map(patches.without_layout, beside)) - {""}

    def lines_in_common(edit: Event) -> int:
        diff = edit.excerpt["diff"].split("\n")
        return len(near & {patches.without_layout(each[1:]) for each in diff if each[:1] != "-"})

    calls = touching(store, paths, ("tool_call",), before) if patches.distinctive(text) else []
    wrote = [
        edit
        for edit in events.with_excerpts(store, list(filter(contributions.is_kept_edit, calls)))
        if not among or edit.trajectory in among
        if line in patches.changed(edit.excerpt.get("diff", ""))
    ]
    best = max(wrote, key=lines_in_common, default=None)
    return [Lead(best.trajectory, "its edit wrote this line", best)] if best else []
