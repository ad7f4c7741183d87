"""Checking everything between an agent and the store, and repairing what is safe to repair."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from trajectories import error_log, lookup, plugins, registry, spool, times
from trajectories.app import model_calls, sandbox
from trajectories.app.projects import open_project
from trajectories.app.refresh import drain
from trajectories.errors import TrajectoryError
from trajectories.git import queries
from trajectories.home import data_folder, private_folder
from trajectories.importing import teammates
from trajectories.ingest.drain import check_patterns
from trajectories.ipc import control, link
from trajectories.lessons.model_command import ModelSettings
from trajectories.maintenance.installing import site_of
from trajectories.model import Finding
from trajectories.project import DATABASE, Project, close_stores
from trajectories.search import upkeep as search_upkeep
from trajectories.search.settings import HintSettings, SearchSettings
from trajectories.settings import BriefSettings, Privacy, RetrospectiveSettings, WorkerSettings
from trajectories.store import salvage, upkeep
from trajectories.store.log import SUSPECT
from trajectories.sync.membership import SyncSettings, membership
from trajectories.text import count

#: In the data folder, which may hold other files too.
_OUR_FOLDERS = ("projects", "global", "spool", "worker", "answered", registry.BLANK)
SECTIONS = (
    Privacy,
    BriefSettings,
    RetrospectiveSettings,
    WorkerSettings,
    SearchSettings,
    HintSettings,
    ModelSettings,
    SyncSettings,
)
_LOW_SPACE_MIB = 200
_QUICKLY_READ_BYTES = 32 << 20
_LATEST_RECORDS = 1000
#: No hook runs this long, so an older spool file is not still being written.
_STALE_SECONDS = 60
_PROBE_SECONDS = 30
_RECENT_BUG_SECONDS = 7 * 24 * 3600


def examine(folder: str | Path, env: Mapping[str, str], *, full: bool = False) -> list[Finding]:
    """Takes a folder, since a project that cannot be opened is one of the findings.

    `full`: read all of the log and the index, however large and sound they seem.
    """
    if blocked := sandbox.blocked(env):
        return [blocked]
    home = Path(data_folder(env))
    findings = list(_permissions(home))
    try:
        project = open_project(folder, env, drain=False, create=_needs_project(home))
    except TrajectoryError as error:
        advice = "Make that folder yours and free some space, or set TRAJECTORY_HOME."
        return [*findings, Finding(False, _failure(error).text, advice)]
    full = full or _needs_full_check(project)
    database, search = partial(_database, full=full), partial(search_upkeep.check, full=full)
    basics = (_settings, _data_folder, _worker, database, _global_store, _clock, _wiring, _spool)
    for check in (*basics, _git, _story_files, _sync, search, model_calls.check):
        findings += _guarded(partial(check, project), project)
    findings += _bugs(project)
    # One cause, such as a locked database, fails several checks in the same words.
    return list({finding.text: finding for finding in findings}.values())


def _needs_project(home: Path) -> bool:
    """To show why none can be made, or to take a record that has lost its own."""
    try:
        private_folder(str(home), "projects")
        return bool(registry.unclaimed(home, registry.infos(home)))
    except OSError:
        return True


def _needs_full_check(project: Project) -> bool:
    """Whether that is quick, or there is a sign of damage: a failed query, or a logged bug."""
    path = project.folder / DATABASE
    try:
        if path.stat().st_size < _QUICKLY_READ_BYTES or path.with_suffix(SUSPECT).exists():
            return True
        project.store.records_after(project.store.last_seq - _LATEST_RECORDS, _LATEST_RECORDS)
        upkeep.record_count(project.store)
        checked_at: int = project.store.local("checked") or 0
    except Exception:
        return True
    log = project.home / error_log.LOG
    return log.exists() and log.stat().st_mtime_ns > checked_at


def _failure(error: TrajectoryError) -> Finding:
    message = str(error).replace("Run `trajectory doctor`.", "Fix the other faults, and try again.")
    return _advised(False, message)


def _advised(ok: bool, message: str) -> Finding:
    """From a message whose last sentence is the next step."""
    problem, stop, next_step = message.rpartition(". ")
    return Finding(ok, f"{problem}.", next_step) if stop else Finding(ok, next_step)


def _guarded(check: Callable[[], Iterable[Finding]], project: Project) -> Iterator[Finding]:
    """A check that fails must not hide the others."""
    try:
        yield from check()
    except TrajectoryError as error:
        yield _failure(error)
    except OSError as error:
        text = f"{error.filename or project.home}: {error.strerror or error}."
        yield Finding(False, text, "Check its owner, its permissions and the free space.")
    except sqlite3.Error as error:
        log = error_log.report(project.home, "doctor", error)
        yield Finding(False, f"The database refused a query: {error}.", f"Report it with {log}.")
    except Exception as error:
        log = error_log.report(project.home, "doctor", error)
        yield Finding(False, f"A check failed ({type(error).__name__}).", f"Report it with {log}.")


def _age(path: str | Path) -> float:
    return link.age(str(path)) or 0


def _inaccessible(path: Path) -> Iterator[Path]:
    """What cannot be read and written, parents first, so that the caller can fix each in turn."""
    if path.is_symlink() or not os.path.exists(path):
        return
    if not os.access(path, os.R_OK | os.W_OK | (os.X_OK if path.is_dir() else 0)) and path.exists():
        yield path
    with suppress(OSError):
        for each in path.iterdir():
            yield from _inaccessible(each)


def _permissions(home: Path) -> Iterator[Finding]:
    if os.path.isdir(home) and not os.access(home, os.R_OK | os.W_OK | os.X_OK):
        yield _restore_access(home)
    for name in _OUR_FOLDERS:
        with suppress(OSError):
            yield from map(_restore_access, _inaccessible(home / name))


def _restore_access(path: Path) -> Finding:
    try:
        path.chmod(0o700 if path.is_dir() else 0o600)
    except OSError as error:
        text = f"{path} cannot be used: {error.strerror}."
        return Finding(False, text, "Make it yours, on a disk that can be written.")
    return Finding(True, f"You could not use {path}. Now you can.")


def _settings(project: Project) -> Iterator[Finding]:
    problems = []
    for section in SECTIONS:
        try:
            project.settings.check(section)
        except TrajectoryError as error:
            problems.append(_failure(error))
    try:
        check_patterns(project)
    except TrajectoryError as error:
        problems.append(_failure(error))
    yield from problems or [Finding(True, "The settings are valid.")]


def _data_folder(project: Project) -> Iterator[Finding]:
    # Not the data folder itself, which the user may have chosen for other files too.
    for folder in (project.folder.parent, project.folder, project.home / "spool"):
        if os.name == "posix" and folder.exists() and folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
            yield Finding(True, f"Other users could enter {folder}. Now only you can.")
    for folder in registry.unclaimed(project.home, registry.infos(project.home)):
        if (folder / DATABASE).exists():
            text = f"The record in {folder} has lost the files that name its repository."
            advice = f"If it is this project's, stop your agents and move {DATABASE} to"
            yield Finding(True, text, f"{advice} {project.folder}.")
    if earlier := lookup.earlier_record(project):
        yield _advised(True, earlier)
    folder = project.folder if project.id else project.home
    free = shutil.disk_usage(folder).free >> 20
    if free < _LOW_SPACE_MIB:
        text = f"Only {free} MiB is free for {project.home}."
        yield Finding(False, text, "Free some space, or set TRAJECTORY_HOME.")
    else:
        yield Finding(True, f"Data is in {folder}, with {free / 1024:,.1f} GiB free.")


def _worker(project: Project) -> list[Finding]:
    return control.check(project.env)


def _salvaged(project: Project, path: Path, name: str, advice: str) -> list[Finding]:
    if not (path.exists() and salvage.is_damaged(path)):
        return []
    control.stop(project.env)
    close_stores()
    saved, kept = salvage.salvage(path, project.projections)
    text = (
        f"{name} was damaged. A new one holds the {count(saved, 'record')} that could be read, "
        f"and the old one is kept as {kept}."
    )
    return [Finding(False, text, f"{advice}, then delete the old one.")]


def _global_store(project: Project) -> list[Finding]:
    path, advice = project.home / "global" / DATABASE, "Look through `trajectory lessons`"
    return _salvaged(project, path, "The database of global lessons", advice)


def _git(project: Project) -> Iterator[Finding]:
    if refusal := queries.refusal(project.checkout):
        yield Finding(False, *refusal)


def _clock(project: Project) -> Iterator[Finding]:
    latest = upkeep.latest_activity(project.store)
    if latest > project.now() + times.DAY:
        text = f"Some work is dated {times.iso(latest)[:10]}, so the clock is or was wrong."
        yield Finding(True, text, "Check the clock. Nothing is lost, but that work sorts last.")


def _database(project: Project, full: bool) -> Iterator[Finding]:
    advice = "Run `trajectory import --claude-code` for anything lost"
    path = project.folder / DATABASE
    findings = _salvaged(project, path, "The database", advice) if full else []
    path.with_suffix(SUSPECT).unlink(missing_ok=True)
    if findings:
        yield from findings
    elif restored := salvage.restore_tables(project.store):
        yield Finding(True, f"Tables were missing ({', '.join(restored)}), and are rebuilt.")
    else:
        records = count(upkeep.record_count(project.store), "record")
        if full:
            project.store.set_local("checked", time.time_ns())
            yield Finding(True, f"The database is sound, with {records}.")
        else:
            yield Finding(True, f"The database has {records}. `doctor --full` reads them all.")


def _wiring(project: Project) -> Iterator[Finding]:
    findings = [
        finding
        for agent in plugins.names("agent")
        for finding in _guarded(partial(_agent, project, agent), project)
    ]
    yield from findings or [Finding(False, "No agent is wired here.", "Run `trajectory init`.")]


def _agent(project: Project, agent: str) -> Iterator[Finding]:
    site, installer = site_of(project.cwd, project.env), plugins.agent(agent).installer()
    yield from installer.check(site)
    wired = installer.commands(site)
    endings = [(event, line) for event in wired for line in wired[event] if "session-end" in line]
    init = f"`trajectory init --agent {agent}`"
    if any(_reaches_store(project, event, line) for event, line in endings):
        yield Finding(True, f"A {agent} hook was run, and it reached the store.")
    elif endings:
        yield Finding(
            False,
            f"A {agent} hook was run, and it did not reach the store.",
            f"Unset TRAJECTORY_DISABLE, look at privacy.exclude_projects, or run {init} again.",
        )
    elif wired:
        yield Finding(False, f"No {agent} hook ends a session, so none was tried.", f"Run {init}.")


def _invocation(line: str) -> list[str]:
    """Windows has no shell that every client uses, so there the line's program is run alone."""
    if os.name == "nt":
        return shlex.split(re.split(r" (?:\$\{|2>)", line)[0])
    return ["sh", "-c", line]


def _reaches_store(project: Project, event: str, line: str) -> bool:
    """Run a line as the client would. The store keeps only the probe's id."""
    probe = f"doctor-{os.urandom(8).hex()}"
    payload = {"session_id": probe, "cwd": str(project.root), "hook_event_name": event}
    # When an agent runs `doctor`, these describe its session and not the probe's.
    env = {name: value for name, value in project.env.items() if not name.startswith("CLAUDE")}
    try:
        subprocess.run(
            _invocation(line),
            input=json.dumps(payload).encode(),
            cwd=project.root,
            env=env,
            capture_output=True,
            timeout=_PROBE_SECONDS,
            check=False,
        )
    except (subprocess.TimeoutExpired, FileNotFoundError):
        return False
    drain(project.home)
    # The hook may have been the first to record here.
    store = open_project(project.cwd, project.env, drain=False, create=False).store
    return bool(store.local("probe") == probe)


def _spool(project: Project) -> Iterator[Finding]:
    folder = project.home / "spool"
    drain(project.home)
    if cut_off := [path for path in folder.glob("*.part") if _age(path) > _STALE_SECONDS]:
        for path in cut_off:
            path.unlink(missing_ok=True)
        yield Finding(True, f"Removed {count(len(cut_off), 'half-written payload')}.")
    if rejected := list(folder.glob("rejected/*")):
        text = f"{count(len(rejected), 'payload')} could not be understood."
        yield Finding(True, text, f"Look in {folder / 'rejected'}, then delete it.")
    if stuck := [path for path in spool.waiting(str(project.home)) if _age(path) > _STALE_SECONDS]:
        yield Finding(
            False,
            f"{count(len(stuck), 'payload')} in {folder} cannot be stored yet.",
            f"Run `trajectory doctor` in {spool.read(stuck[0]).checkout.root}, where one was sent.",
        )
    else:
        yield Finding(True, "Nothing is stuck in the spool.")


def _story_files(project: Project) -> Iterator[Finding]:
    advice = "`trajectory import` on it accepts it or says why."
    for path in teammates.unreadable(project):
        yield Finding(True, f"{path} was not read.", advice)


def _sync(project: Project) -> Iterator[Finding]:
    own = membership(project.store)
    if own.trouble:
        yield Finding(False, f"Background sync failed. {own.trouble}", "Run `trajectory sync`.")
    elif own.joined:
        yield Finding(True, f'The project syncs as "{own.name}".')


def _bugs(project: Project) -> Iterator[Finding]:
    log = project.home / error_log.LOG
    if log.exists() and _age(log) < _RECENT_BUG_SECONDS:
        yield Finding(True, "A bug was logged this week.", f"Please report it with {log}.")
