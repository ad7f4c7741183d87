"""`import`: finding history, reading it, and handing each kind of item to what stores it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from trajectories.errors import BadInput, StoreError
from trajectories.home import user_folder
from trajectories.importing import commit_links, finding, finishing, helpers, placing, reading
from trajectories.importing.finding import Job
from trajectories.importing.report import Report
from trajectories.ingest import autoclose, transcripts
from trajectories.lessons import mining
from trajectories.lessons.proposals import propose_imported
from trajectories.model import Event, Proposal, Story, is_subagent
from trajectories.parse.calls.exclusions import is_excluded
from trajectories.parse.observations import Observation
from trajectories.plugins import Selection
from trajectories.project import Project
from trajectories.search import keywords
from trajectories.settings import Privacy
from trajectories.sightings import Skipped
from trajectories.store import trajectories, upkeep
from trajectories.store.log import Store
from trajectories.story import derived, story_import


def _save_story(project: Project, story: Story, report: Report) -> None:
    size = 1 + len(story.events)
    if project.store.forgotten([story.trajectory.id]):
        report.left_out += size
        return
    excluded = project.describer().excluded
    story.files = [path for path in story.files if not excluded(path)]
    for chapter in story.chapters:
        chapter.events = [each for each in chapter.events if not any(map(excluded, each.files))]
    kept = 1 + len(story.events)
    added = min(story_import.save(project, story), kept)
    report.added += added
    report.known += kept - added
    report.left_out += size - kept


def _save_proposals(project: Project, proposals: list[Proposal], report: Report) -> None:
    with project.store.transaction():
        new = [propose_imported(project, each) for each in proposals]
    report.added += new.count(True)
    report.known += new.count(False)
    report.left_out += new.count(None)
    report.proposals += new.count(True)


@contextmanager
def _skipping_on_error(job: Job, report: Report) -> Iterator[None]:
    """Report what cannot be stored as skipped, unless the store is at fault."""
    try:
        yield
    except StoreError:
        raise
    except Exception as error:
        report.skipped.append(Skipped(job.location, None, reading.cause_of(error)))


class _Writer:
    """Stores what is read. Short sessions share a transaction, since each commit is slow."""

    def __init__(self, project: Project, selection: Selection, report: Report) -> None:
        self._project, self._selection, self._report = project, selection, report
        self._began = project.store.last_seq
        self._waiting: list[tuple[Job, list[Observation]]] = []
        #: The times of the first and the last thing that a transcript told.
        self.period: list[int] = []

    def take(self, job: Job, batches: Iterable[reading.Batch]) -> None:
        project, report, unplaced = self._project, self._report, []
        for batch in batches:
            seen, proposals = [], []
            for item in batch:
                match item:
                    case Observation():
                        seen.append(item)
                    case Event():
                        unplaced.append(item)
                    case Story():
                        self.flush()
                        with _skipping_on_error(job, report):
                            _save_story(project, item, report)
                    case Proposal():
                        proposals.append(item)
                    case Skipped():
                        report.skipped.append(item)
            if proposals:
                with _skipping_on_error(job, report):
                    _save_proposals(project, proposals, report)
            if len(seen) + sum(len(each) for _, each in self._waiting) > reading.BATCH:
                self.flush()
            if seen:
                self._waiting.append((job, seen))
        if unplaced:
            self.flush()
            with _skipping_on_error(job, report):
                placing.place(project, unplaced, report, agents=self._selection.agents)

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        try:
            self._record([each for _, seen in waiting for each in seen])
        except StoreError:
            raise
        except Exception:
            for job, seen in waiting:
                with _skipping_on_error(job, self._report):
                    self._record(seen)

    def _record(self, seen: list[Observation]) -> None:
        store = self._project.store
        before = store.last_seq
        transcripts.record_observations(self._project, seen)
        if moments := [*self.period, *(each.ts for each in seen)]:
            self.period = [min(moments), max(moments)]
        # A turn's token count is given again each time that it grows.
        ids = (event.id for each in seen for event in each.events if event.type != "usage")
        self._report.tally(store, ids, self._began, before)


def _name_untitled(store: Store) -> None:
    """Title by the subagent's role when the parent's transcript, with the request, is gone."""
    for id, ts, agent in upkeep.untitled(store):
        if agent and is_subagent(agent):
            # It has no source, so any other title replaces it.
            trajectories.state(store, id, ts, {"title:": agent.replace("/", " ").capitalize()})


def _settle(project: Project, period: list[int]) -> None:
    """Add the commits, titles and endings that only the whole history shows."""
    if period:
        commit_links.link(project, *period)
    _name_untitled(project.store)
    autoclose.close_finished(project, None)


def import_history(
    project: Project,
    paths: Sequence[str | Path] = (),
    *,
    sources: Sequence[str] = (),
    selection: Selection | None = None,
    progress: Callable[[Report], None] = lambda report: None,
) -> Report:
    """Import files and folders, or what the named sources find for this project.

    Importing again adds only what is new, so after Ctrl-C, which ends it with
    `Report.interrupted` set, the same call does the rest.
    """
    # What is passed over for the sake of broken settings would count as imported.
    project.settings.check(Privacy)
    privacy, selection = project.settings.get(Privacy), selection or Selection()
    if is_excluded(str(project.root), privacy, user_folder(project.env)):
        raise BadInput("This project is in `exclude_projects`. Take it out of there to import.")
    if selection.until is not None and selection.until < (selection.since or 0):
        raise BadInput("--until is before --since. Swap them.")
    report, count_before = Report(), upkeep.own_trajectory_count(project.store)
    site = replace(project.site, env=dict(project.env))
    jobs = finding.find(site, project.cwd, [*map(str, paths)], sources, report.skipped)
    report.files, report.bytes = len(jobs), sum(job.size for job in jobs)
    request = reading.Request(site, project.checkout, privacy, selection)
    writer = _Writer(project, selection, report)
    try:
        progress(report)
        with ExitStack() as stack:
            stack.enter_context(project.store.in_bulk())
            helping = helpers.start(stack, report.files, report.bytes)
            for job, batches in zip(jobs, reading.read(request, jobs, helping), strict=True):
                writer.take(job, batches)
                report.files_read += 1
                report.bytes_read += job.size
                progress(report)
            writer.flush()
            finishing.share(project, helping, partial(_settle, project, writer.period))
            derived.step(project)
            mining.finish(project)
            keywords.update(project)
    except KeyboardInterrupt:
        report.interrupted = True
        writer.flush()
    report.trajectories = max(upkeep.own_trajectory_count(project.store) - count_before, 0)
    return report
