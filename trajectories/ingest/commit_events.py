"""The event for a commit."""

from __future__ import annotations

from collections.abc import Mapping

from trajectories.git import patches
from trajectories.ingest.recorder import Recorder
from trajectories.model import Event, event_id
from trajectories.story import story_files
from trajectories.text import one_line

_MOST_FILES = 2000


def new(recorder: Recorder, sha: str, subject: str, branch: str, ts: int) -> Event:
    clean = recorder.project.redactor.text
    subject = one_line(clean(subject))
    return Event(
        # The same for a full hash and for the short one that git prints.
        id=event_id("commit", sha[:7], subject[:30]),
        ts=ts,
        type="commit",
        content=subject or sha[:7],
        source="git",
        significance="high",
        raw={"sha": sha, "branch": clean(branch)} if branch else {"sha": sha},
    )


def describe(
    recorder: Recorder, commit: Event, paths: list[str], hunks: Mapping[str, str], prefix: str
) -> None:
    """Add its files and a sample of its lines. `prefix`: as `nesting.prefix`."""
    work = [prefix + path for path in paths[:_MOST_FILES] if not story_files.holds(path)]
    commit.files = recorder.recordable(work)
    diff = "\n".join(hunks.get(path.removeprefix(prefix), "") for path in commit.files)
    if sample := patches.sample(patches.added(diff)):
        commit.as_commit["patch"] = sample


def credit(commit: Event, like: Event) -> None:
    commit.trajectory, commit.session, commit.agent = like.trajectory, like.session, like.agent
