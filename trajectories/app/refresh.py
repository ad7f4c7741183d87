"""Bringing a project's store up to date with the spool, the transcripts and git.

With nothing new this costs a few queries and file checks, and imports none of the recorder.
"""

from __future__ import annotations

import math
from contextlib import suppress
from functools import partial
from pathlib import Path

from trajectories import error_log, spool, times
from trajectories.app.projections import PROJECTIONS
from trajectories.errors import BadSettings, StoreError, TrajectoryError
from trajectories.home import user_folder
from trajectories.importing import watching
from trajectories.ingest import autoclose, early, held
from trajectories.lessons import steps
from trajectories.project import Project
from trajectories.settings import Privacy, Settings
from trajectories.store import sessions
from trajectories.store.commits import followed, has_unread_moves
from trajectories.story import derived

#: A command that only reads must not hang on another's lock.
COMMAND_WAIT_SECONDS = 2.0
#: A transcript can gain its last lines just after the session's last hook.
_TRANSCRIPT_LAG = 5 * times.SECOND
#: How long an agent waits for a pull's stories, and anyone for new lessons. The rest come later.
_STORY_SECONDS, _MINING_SECONDS = 0.2, 0.003
#: How long a command spends on stale prose. Whatever shows a whole story reads the rest of it.
_READING_SECONDS = 0.2


def project_of(home: Path, entry: spool.Entry) -> Project | None:
    """A spool entry's project. None if the user has excluded it, and then it gets no folder."""
    from trajectories.parse.calls.exclusions import is_excluded

    checkout = entry.checkout
    # A model command for --llm runs in the data folder, which is nobody's project.
    if entry.event == spool.DISABLED and Path(checkout.root) == home.resolve():
        return None
    privacy = Settings(home, Path(checkout.root), entry.env).get(Privacy)
    user = user_folder(entry.env)
    if any(is_excluded(folder, privacy, user) for folder in (checkout.root, checkout.main)):
        return None
    return Project(checkout, entry.env, PROJECTIONS, home=home)


def _has_valid_settings(home: Path, entry: spool.Entry) -> bool:
    try:
        if project := project_of(home, entry):
            from trajectories.ingest.drain import check_patterns

            check_patterns(project)
    except (BadSettings, StoreError):
        return False
    return True


def settings_problem(project: Project) -> str:
    """What is wrong with the privacy settings, if anything."""
    try:
        project.settings.check(Privacy)
        # Patterns are slow to compile, and a bad one has made sessions wait.
        if held.waiting(project.home):
            from trajectories.ingest.drain import check_patterns

            check_patterns(project)
    except BadSettings as error:
        return str(error)
    return ""


def drain(home: Path, wait: float | None = None) -> list[Project]:
    """Record the spool's entries, and return the projects that got any."""
    early.release(home)
    held.release(home, partial(_has_valid_settings, home))
    if not spool.waiting(str(home)):
        return []
    from trajectories.ingest import drain as draining

    return draining.drain(home, project_of, wait)


def _follow_transcripts(project: Project, wait: float | None, backlog: int | None) -> None:
    now = project.now()
    for session in sessions.watched(project.store):
        unread = session.unread()
        paths = [path for path, size in unread.items() if backlog is None or size <= backlog]
        if paths:
            from trajectories.ingest import transcripts

            try:
                transcripts.follow(project, session, paths, wait)
            except TrajectoryError:
                raise
            except Exception as error:
                error_log.report(project.home, "reading a transcript", error)
        settled = abs(now - session.last_at) > _TRANSCRIPT_LAG and len(paths) == len(unread)
        if settled and not session.is_live(now):
            sessions.unwatch(project.store, session, wait)


def _follow_commits(project: Project, wait: float | None) -> None:
    for checkout in followed(project.store, project.checkout):
        if has_unread_moves(project.store, project.checkout, checkout):
            from trajectories.ingest import commits
            from trajectories.ingest.recorder import recording

            with recording(project, wait) as recorder:
                commits.follow(recorder, project.redacted(checkout), project.now())


def catch_up(
    project: Project,
    wait: float | None = COMMAND_WAIT_SECONDS,
    backlog: int | None = None,
    *,
    prose: bool = True,
) -> None:
    """`backlog`: a transcript with more unread bytes than this is left for later.

    `prose`: read titles and decisions too, which only a caller that shows them needs.
    """
    store = project.store
    drain(project.home, wait)
    with suppress(StoreError, BadSettings):
        if project.id and not project.settings.withholds_calls:
            _follow_transcripts(project, wait, backlog)
            _follow_commits(project, wait)
        autoclose.close_finished(project, wait)
        watching.follow_relay(project)
        watching.follow_stories(project, _STORY_SECONDS if project.session else math.inf)
        steps.step(project, _MINING_SECONDS)
        if prose:
            derived.step(project, _READING_SECONDS, wait, backlog=False, busy=False)
        if backlog is None and not store.in_transaction and store.local("unscrubbed"):
            from trajectories.app.scrub import scrub

            scrub(project)
