"""Finding the recorded work in a commit or a line, however git's history has been rewritten."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from trajectories import times
from trajectories.git import patches
from trajectories.git.blame import GitCommit
from trajectories.model import Event
from trajectories.project import Project
from trajectories.store import events, names
from trajectories.store.history import commits_touching, touching
from trajectories.store.log import Store
from trajectories.story import story_files

_OTHER_PATHS = 5
_MOST_COMMITS = 900
_MOST_SUBJECTS = 100
_PULL_REQUEST = re.compile(r"\(#(\d+)\)$|^Merge pull request #(\d+)")
_STORY_FILE = re.compile(r"(traj_\w+)\.trajectory\.json$")
#: A commit is recorded as the command that made it ends, which can be after slow git hooks.
_RECORDED_WITHIN = 10 * times.MINUTE


class Lead(NamedTuple):
    trajectory: str
    #: How the link was found, in words.
    basis: str
    #: The recorded edit or commit that it leads to.
    event: Event | None = None


def edits(store: Store, paths: list[str], before: int) -> list[tuple[Event, set[str]]]:
    """The edits of these files, newest first, each with its added lines. Not undone ones."""
    calls = touching(store, paths, ("tool_call",), before)
    kept = [
        call for call in calls if call.as_call.get("changed") and not call.as_call.get("undone")
    ]
    return [
        (edit, patches.added(edit.excerpt.get("diff", "")))
        for edit in events.with_excerpts(store, kept)
    ]


def _mostly_in(part: set[str], whole: set[str]) -> bool:
    """Later work on a branch overwrites some of its lines before it is squashed."""
    return bool(part) and 2 * len(part & whole) >= len(part)


def _same_hash(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def by_hash(store: Store, commit: GitCommit) -> list[Lead]:
    found = events.named(store, [names.name("sha", commit.sha[:7])], 10)
    same = (each for each in found if _same_hash(commit.sha, each.as_commit["sha"].lower()))
    return [Lead(each.trajectory, "its commit was recorded", each) for each in same]


def _by_message(store: Store, commit: GitCommit, paths: list[str]) -> list[Lead]:
    leads = []
    if match := _PULL_REQUEST.search(commit.subject):
        opened = events.named(store, [names.name("pull", match[1] or match[2])], 1)
        leads += [Lead(each.trajectory, "it opened that pull request") for each in opened]
    listed = [commit.subject.rpartition(" (#")[0], commit.subject, *commit.body.split("\n")]
    subjects = [names.name("subject", line) for line in listed[:_MOST_SUBJECTS]]
    for each in events.named(store, subjects, _MOST_SUBJECTS):
        written_then = 0 <= each.ts + times.SECOND - commit.authored_at < _RECORDED_WITHIN
        same_files = each.ts <= commit.committed_at + times.SECOND and set(each.files) & set(paths)
        # Many commits are called "Fix tests". One with a sample of its patch is known by that.
        if not each.as_commit.get("patch") and (written_then or same_files):
            leads.append(Lead(each.trajectory, "a commit with this message was recorded", each))
    return leads


def _by_content(
    project: Project, commit: GitCommit, paths: list[str], followed: list[str], known: set[str]
) -> list[Lead]:
    """The lines that the trajectories `known` wrote are no sign of anyone else."""
    store, root = project.store, str(project.root)
    until = commit.committed_at + _RECORDED_WITHIN
    commits = commits_touching(store, followed, until, _MOST_COMMITS)
    samples = [(each, patches.sampled(str(each.as_commit.get("patch", "")))) for each in commits]
    # A sample is drawn from all of a commit's files.
    compared = [*followed, *paths] if any(sample for _, sample in samples) else followed
    added = patches.added_lines(root, commit.sha, list(dict.fromkeys(compared)))
    made = edits(store, followed, commit.committed_at + times.SECOND)
    added = added.difference(*(lines for edit, lines in made if edit.trajectory in known))
    hashes = patches.hashes(added)
    leads = [
        Lead(each.trajectory, "it holds the changes of a recorded commit", each)
        for each, sample in samples
        if _mostly_in(sample, hashes)
    ]
    return leads + [
        Lead(edit.trajectory, "it holds the lines of a recorded edit", edit)
        for edit, lines in made
        if _mostly_in(lines, added)
    ]


def of_commit(project: Project, commit: GitCommit, about: Sequence[str] = ()) -> list[Lead]:
    """The surest first. A squash may hold the work of several trajectories.

    `about`: the files that matter. Of a large commit, only a few others are then followed.
    """
    store, root = project.store, str(project.root)
    recorded = by_hash(store, commit)
    paths = patches.files(root, commit.sha)
    stories = filter(None, (_STORY_FILE.search(path) for path in paths if story_files.holds(path)))
    leads = [Lead(match[1], "it holds this trajectory's story") for match in stories]
    paths = [path for path in paths if not story_files.holds(path)]
    followed = [*about, *paths[:_OTHER_PATHS]] if about else paths
    known = {lead.trajectory for lead in recorded}
    by_content = _by_content(project, commit, paths, followed, known) if paths else []
    if recorded:
        # Whoever commits, squashes or merges need not be who did the work.
        return recorded + by_content
    return by_content + _by_message(store, commit, paths) + leads


def of_line(
    store: Store, paths: list[str], text: str, beside: list[str], before: int, among: set[str]
) -> list[Lead]:
    """The edit that wrote a line, in the trajectories `among` if there are any.

    Of several that wrote such a line, it is the latest with the most of the lines `beside` it.
    """
    line = patches.without_layout(text) if patches.distinctive(text) else ""
    near = set(map(patches.without_layout, beside)) - {""}

    def lines_in_common(edit: Event) -> int:
        diff = edit.excerpt["diff"].split("\n")
        return len(near & {patches.without_layout(each[1:]) for each in diff if each[:1] != "-"})

    wrote = [
        edit
        for edit, lines in (edits(store, paths, before) if line else ())
        if (not among or edit.trajectory in among) and line in map(patches.without_layout, lines)
    ]
    best = max(wrote, key=lines_in_common, default=None)
    return [Lead(best.trajectory, "its edit wrote this line", best)] if best else []
