"""Why is this file, line or commit the way it is?"""

from __future__ import annotations

import os
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from msgspec import Struct

from trajectories import times
from trajectories.errors import BadInput, NotFound
from trajectories.git import blame, patches, queries
from trajectories.git.checkout import Checkout
from trajectories.model import Commit
from trajectories.patterns import regex
from trajectories.project import Project
from trajectories.store import events, history, names
from trajectories.store.log import Store
from trajectories.story import decisions
from trajectories.why import reasons, scopes, tracing
from trajectories.why.reasons import Reason, Subject
from trajectories.why.scopes import Scope
from trajectories.why.tracing import Lead

_LONGEST_TARGET = 4096
_LINES_AROUND = 2
_WITH_LINE = regex(r"(.+?)(?::|#L)(\d{1,9})(?:[:-]L?\d+)?")
_HASH = regex(r"[0-9a-fA-F]{7,64}")


class Explanation(Struct, kw_only=True, rename="camel"):
    #: The path, `path:line` or commit, as it was understood.
    target: str
    #: The text of the line, or the commit's subject.
    text: str = ""
    #: The commit that was asked about, or that last changed the line.
    commit: str = ""
    #: False if nothing leads to the line or commit itself, so that the reasons are only near it.
    exact: bool = True
    reasons: list[Reason] = []


class _Question:
    """About one repository, in every project that may have recorded work on it."""

    def __init__(self, project: Project, repository: Checkout, limit: int) -> None:
        self._project, self._repository, self._limit = project, repository, limit
        self._root = repository.root
        self._scopes = scopes.scopes(project, repository)

    def _reasons(self, trace: Callable[[Scope], list[Lead]], about: Subject) -> list[Reason]:
        """`about` has the repository's own paths."""
        found: list[Reason] = []
        for scope in self._scopes:
            subject = Subject(scope.recorded(about.paths), about.code, about.commits, about.ts)
            by_trajectory: dict[str, list[Lead]] = {}
            for lead in trace(scope):
                by_trajectory.setdefault(lead.trajectory, []).append(lead)
            told = (reasons.reason(scope.project, each, subject) for each in by_trajectory.values())
            for reason in islice(filter(None, told), self._limit - len(found)):
                if scope.project is not self._project:
                    reason.recorded_in = str(scope.project.root)
                found.append(reason)
        return found

    def _shown(self, path: str) -> str:
        return self._scopes[0].prefix + path

    def _cited(self, commit: blame.GitCommit) -> Commit:
        return Commit(commit.sha, self._project.redactor.text(commit.subject))

    def _of_file(self, path: str) -> list[Reason]:
        head = self._repository.head
        paths = [path, *(blame.earlier_names(self._root, path, head) if head else ())]
        return self._reasons(
            lambda scope: _changers(scope.store, scope.recorded(paths), self._limit), Subject(paths)
        )

    def file(self, path: str) -> Explanation:
        return Explanation(target=self._shown(path), reasons=self._of_file(path))

    def line(self, path: str, number: int) -> Explanation:
        lines = _lines(Path(self._root, path), self._shown(path), number)
        tracked = blame.blame(self._root, path, number)
        line = tracked or blame.Line(lines[number - 1], "", path, number)
        beside = lines[max(number - 1 - _LINES_AROUND, 0) : number + _LINES_AROUND]
        commit = blame.commit(self._root, line.sha) if line.sha else None
        paths = list(dict.fromkeys([path, line.path]))
        before = commit.committed_at + times.SECOND if commit else times.END_OF_TIME

        def trace(scope: Scope) -> list[Lead]:
            named = scope.recorded(paths)
            leads = tracing.of_commit(scope, commit, paths) if commit else []
            among = {lead.trajectory for lead in leads}
            wrote = tracing.of_line(scope.store, named, line.text, beside, before, among)
            in_file = [each for each in leads if each.event and set(each.event.files) & set(named)]
            return wrote or in_file or leads

        cited = [self._cited(commit)] if commit else []
        found = self._reasons(trace, Subject(paths, "\n".join(beside), cited, before))
        # Through MCP this runs outside an agent's sandbox, so it is no way to read just any file.
        text = self._project.redactor.excerpt(line.text.strip(), 200) if tracked or found else ""
        return Explanation(
            target=f"{self._shown(path)}:{number}",
            text=text,
            commit=line.sha,
            exact=bool(found),
            reasons=found or self._of_file(path),
        )

    def commit(self, commit: blame.GitCommit) -> Explanation:
        cited, paths = self._cited(commit), patches.files(self._root, commit.sha)
        about = Subject(paths, "", [cited], commit.authored_at)
        found = self._reasons(lambda scope: tracing.of_commit(scope, commit), about)
        about.commits = []
        near = found or self._reasons(lambda scope: tracing.nearby(scope.store, commit.sha), about)
        return Explanation(
            target=commit.sha[:12],
            text=cited.subject,
            commit=commit.sha,
            exact=bool(found) or not near,
            reasons=near,
        )

    def lost_commit(self, sha: str) -> Explanation:
        """One that was squashed or rebased away is still in the record."""
        found = [lead for scope in self._scopes for lead in tracing.by_hash(scope.store, sha)]
        event = found[0].event if found else None
        about = Subject(event.files if event else [])
        told = self._reasons(lambda scope: tracing.by_hash(scope.store, sha), about)
        text = event.content if event else ""
        return Explanation(target=sha[:12], text=text, commit=sha, reasons=told)


def _changers(store: Store, paths: list[str], wanted: int) -> list[Lead]:
    changes = history.touching(store, paths, ("file_change", "commit"), times.END_OF_TIME)
    known = {each.trajectory for each in changes}
    if len(known) < wanted:
        changes += [e for e in history.last_changes(store, paths) if e.trajectory not in known]
    about = events.named(store, [names.name("file", os.path.basename(path)) for path in paths], 50)
    return [Lead(each.trajectory, "it changed this file", each) for each in changes] + [
        Lead(each.trajectory, "its decision names this file", each)
        for each in about
        if any(decisions.mentions(each, path) for path in paths)
    ]


def _lines(file: Path, path: str, number: int) -> list[str]:
    try:
        lines = file.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except OSError as error:
        raise NotFound(f"{path} cannot be read: {error.strerror}. Check its name.") from error
    last = len(lines) - (not lines[-1])
    if not 0 < number <= last:
        raise BadInput(f"{path} has no line {number}. Give one from 1 to {last}.")
    return lines


def _locate(project: Project, typed: str) -> tuple[Checkout, str]:
    """A path's repository and its name there. It is typed from the caller's folder or the root."""
    from_root = not os.path.lexists(project.cwd / typed) and os.path.lexists(project.root / typed)
    path = project.relative(project.root / typed if from_root else typed)
    repository = scopes.repository_of(project, project.root / path)
    if repository is project.checkout:
        return repository, path
    return repository, (project.root / path).relative_to(repository.root).as_posix()


def _answer(project: Project, target: str, limit: int) -> Explanation | None:
    exists = os.path.lexists(project.cwd / target)
    if not exists and (match := _WITH_LINE.fullmatch(target)):
        repository, path = _locate(project, match[1])
        return _Question(project, repository, limit).line(path, int(match[2]))
    for repository in scopes.repositories(project) if not exists else ():
        if commit := blame.commit(repository.root, target):
            return _Question(project, repository, limit).commit(commit)
    if not exists and _HASH.fullmatch(target):
        return _Question(project, project.checkout, limit).lost_commit(target.lower())
    repository, path = _locate(project, target)
    file = Path(repository.root, path)
    if file.is_dir():
        raise BadInput(f"{path} is a folder. Name a file, or use `trajectory search --file`.")
    answer = _Question(project, repository, limit).file(path)
    return answer if answer.reasons or os.path.lexists(file) else None


def why(project: Project, target: str, *, limit: int = 5) -> Explanation:
    """The work behind `PATH`, `PATH:LINE` or a commit: the surest, then the latest, first."""
    target = target.strip()
    if not target or len(target) > _LONGEST_TARGET or not target.isprintable():
        raise BadInput("Name a file, a file and line as PATH:LINE, or a commit.")
    answer = _answer(project, target, limit)
    is_answered = answer and answer.reasons and answer.exact
    if not is_answered and (refusal := queries.refusal(project.checkout)):
        raise NotFound(f"{refusal.text} {refusal.advice}")
    if answer is None:
        raise NotFound(f"{target!r} is no file or commit here, and none that was recorded.")
    return answer
