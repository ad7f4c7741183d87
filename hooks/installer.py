"""Installing into a client. A subclass says where things go.

Every change is worked out before any is written: a file that cannot be parsed changes nothing.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, get_args

from trajectories.errors import BadSettings
from trajectories.git.queries import exclude_file, is_tracked
from trajectories.model import Finding, Json
from trajectories.parse.coerce import array, mapping
from trajectories.plugins import Scope, Site
from trajectories.text import some

from . import command_lines
from .settings_file import Edits, SettingsFile, apply, read_text
from .skill import SIGNATURE, skill

SCOPES: tuple[Scope, ...] = get_args(Scope)
SERVER = "trajectory"
_EXCLUDE_LABEL = "# Added by `trajectory init`\n"


def _handlers(group: Any) -> list[Any]:
    return array(mapping(group).get("hooks"))


def _line(handler: Any) -> str:
    return str(mapping(handler).get("command", ""))


def _groups(file: SettingsFile) -> Iterator[tuple[str, Any]]:
    for event, groups in mapping(file.data.get("hooks")).items():
        yield from ((event, group) for group in array(groups))


def _calls(file: SettingsFile) -> list[tuple[str, str]]:
    """Each event with a command of ours that the client would run for it."""
    found = [(event, _line(each)) for event, group in _groups(file) for each in _handlers(group)]
    return [(event, line) for event, line in found if command_lines.calls_us(line)]


def _is_from(line: str, scope: Scope) -> bool:
    return command_lines.written_by_init(line) and command_lines.is_shared(line) == (
        scope == "shared"
    )


def _without_ours(groups: list[Any], keep: Json | None = None) -> list[Any]:
    kept = []
    for group in groups:
        others = [
            each for each in _handlers(group) if not command_lines.written_by_init(_line(each))
        ]
        if others == _handlers(group) or (group == keep and keep not in kept):
            kept.append(group)
        elif others:
            kept.append({**group, "hooks": others})
    return kept


def set_server(file: SettingsFile, keys: tuple[str, ...], server: Json | None) -> None:
    """Add or remove our MCP server. One of the same name that a person wrote is left alone."""
    servers = file.table(*keys)
    if SERVER in servers and not command_lines.is_our_server(servers[SERVER]):
        return
    if server:
        servers[SERVER] = servers.get(SERVER, {}) | server
    else:
        servers.pop(SERVER, None)
        file.prune(*keys)


def _git_excludes(folder: Path, paths: Iterable[Path], hide: bool) -> Edits:
    """The edit to `info/exclude` that hides files from git, or stops hiding them."""
    file = exclude_file(folder)
    if file is None:
        return {}
    text = read_text(file)
    # Only files in the client's own folders, such as `.claude`.
    for path in (each for each in paths if folder in each.parent.parents):
        entry = f"{_EXCLUDE_LABEL}/{path.relative_to(folder).as_posix()}\n"
        if not hide:
            text = text.replace(entry, "")
        elif entry not in text:
            text += entry if text.endswith("\n") or not text else f"\n{entry}"
    return {file: text}


class FileInstaller(ABC):
    """Writes the file that wires the hooks and the skill, and hides personal ones from git."""

    #: Its name for `--agent`, and its name in messages.
    name: ClassVar[str]
    title: ClassVar[str]

    @abstractmethod
    def hooks_file(self, site: Site, scope: Scope) -> Path: ...

    @abstractmethod
    def skills_folder(self, site: Site, scope: Scope) -> Path: ...

    @abstractmethod
    def is_installed(self, site: Site, scope: Scope) -> bool: ...

    @abstractmethod
    def wiring(self, site: Site, scope: Scope, *, wanted: bool) -> Edits:
        """The edits that add or remove the hooks and the MCP server."""

    def folder(self, site: Site, scope: Scope) -> Path:
        """Personal files go to the main checkout, where they serve its worktrees too."""
        return site.main if scope == "local" else site.root

    def init_command(self, scope: Scope) -> str:
        agent = "" if self.name == "claude-code" else f" --agent {self.name}"
        return f"`trajectory init{agent}{'' if scope == 'local' else f' --{scope}'}`"

    def install(self, site: Site, scope: Scope) -> list[Path]:
        path = self.hooks_file(site, scope)
        if scope == "local" and is_tracked(path):
            raise BadSettings(
                f"Git tracks {path}, so this machine's paths cannot go in it. "
                f"Run {self.init_command('shared')} or {self.init_command('user')}."
            )
        edits = self.wiring(site, scope, wanted=True)
        skill_file = self._skill_file(site, scope)
        if not skill_file.exists() or SIGNATURE in read_text(skill_file):
            program = "trajectory" if scope == "shared" else command_lines.typed_program(site.env)
            edits[skill_file] = skill(skill_file.parent.name, program)
        if scope != "user":
            edits = _git_excludes(self.folder(site, scope), edits, scope == "local") | edits
        apply(edits, 0o666 if scope == "shared" else 0o600)
        return list(edits)

    def uninstall(self, site: Site, scope: Scope) -> list[Path]:
        skill_file = self._skill_file(site, scope)
        installed = self.is_installed(site, scope)
        edits: Edits = {skill_file: None} if SIGNATURE in read_text(skill_file) else {}
        if not installed and not edits:
            return []
        edits |= self.wiring(site, scope, wanted=False)
        if scope == "local":
            edits |= _git_excludes(self.folder(site, scope), edits, hide=False)
        changed = apply(edits, 0o600)
        for emptied in (self.hooks_file(site, scope).parent, *skill_file.parents[:3]):
            with suppress(OSError):
                emptied.rmdir()
        return changed

    def _skill_file(self, site: Site, scope: Scope) -> Path:
        # A personal skill must not sit where a shared one may be committed.
        name = "trajectory-local" if scope == "local" else "trajectory"
        return self.skills_folder(site, scope) / name / "SKILL.md"


class BaseInstaller(FileInstaller):
    """For the clients whose hooks are commands in JSON settings, which all nest them alike."""

    #: The client's name for each event, and ours.
    events: ClassVar[Mapping[str, str]]
    #: Whether its settings may hold comments.
    comments: ClassVar[bool] = False

    @abstractmethod
    def register(self, site: Site, scope: Scope, file: SettingsFile, wanted: bool) -> Edits:
        """Add or remove the MCP server: in `file`, which holds the hooks, or by further edits."""

    @abstractmethod
    def other_checks(self, site: Site) -> list[Finding]:
        """Other settings that stop the client from running installed hooks."""

    def timeout(self, event: str) -> int:
        """In the client's unit. A hook exits by itself before this."""
        return 10

    def load(self, site: Site, scope: Scope) -> SettingsFile:
        return SettingsFile(self.hooks_file(site, scope), comments=self.comments)

    def is_installed(self, site: Site, scope: Scope) -> bool:
        return any(_is_from(line, scope) for _, line in self._calls_in(site, scope))

    def commands(self, site: Site) -> dict[str, list[str]]:
        """`doctor` runs these, so only our own lines are taken from a project's untrusted files."""
        found: dict[str, dict[str, None]] = {}
        for scope in SCOPES:
            for event, line in self._calls_in(site, scope):
                if scope == "user" or command_lines.runs_only_us(line):
                    found.setdefault(event, {})[line] = None
        return {event: list(each) for event, each in found.items()}

    def check(self, site: Site) -> list[Finding]:
        findings: list[Finding] = []
        unreadable = []
        for scope in SCOPES:
            try:
                findings += self._check_scope(site, scope, self.load(site, scope))
            except BadSettings as error:
                unreadable.append(Finding(False, str(error), "Until then its hooks do not run."))
        if not findings and not any(self._mentions_us(site, scope) for scope in SCOPES):
            return []
        findings += unreadable or self.other_checks(site)
        return list({finding.text: finding for finding in findings}.values())

    def _mentions_us(self, site: Site, scope: Scope) -> bool:
        path = self.hooks_file(site, scope)
        return path.is_file() and b" hook:" in path.read_bytes().replace(b"\0", b"")

    def _calls_in(self, site: Site, scope: Scope) -> list[tuple[str, str]]:
        """A file that holds nothing of ours need not even be valid."""
        return _calls(self.load(site, scope)) if self._mentions_us(site, scope) else []

    def wiring(self, site: Site, scope: Scope, *, wanted: bool) -> Edits:
        file = self.load(site, scope)
        if wanted or self.is_installed(site, scope):
            self._set_hooks(file, scope, self.events if wanted else {})
        elsewhere = self.register(site, scope, file, wanted)
        return {file.path: file.edited()} | elsewhere

    def _set_hooks(self, file: SettingsFile, scope: Scope, events: Mapping[str, str]) -> None:
        hooks = file.table("hooks")
        for event, ours in events.items():
            groups = hooks.setdefault(event, [])
            if not isinstance(groups, list):
                raise BadSettings(f'In {file.path}, "{event}" must be a list. Fix it first.')
            line = command_lines.hook_line(ours, self.name, shared=scope == "shared")
            handler = {"type": "command", "command": line, "timeout": self.timeout(event)}
            group = {"hooks": [handler]}
            groups = _without_ours(groups, keep=group)
            hooks[event] = groups if group in groups else [*groups, group]
        for event in {event for event, _ in _calls(file)} - set(events):
            hooks[event] = _without_ours(hooks[event])
            if not hooks[event]:
                del hooks[event]
        file.prune("hooks")

    def _check_scope(self, site: Site, scope: Scope, file: SettingsFile) -> Iterator[Finding]:
        for event, group in _groups(file):
            if command_lines.calls_us(_line(group)):
                yield Finding(
                    False,
                    f'{file.path}: a {event} hook is not inside a "hooks" list, so it never runs.',
                    "Delete that entry, and let `trajectory init` write it.",
                )
        ours = {event: line for event, line in _calls(file) if _is_from(line, scope)}
        if not ours:
            return
        again = f"Run {self.init_command(scope)} again."
        absent = sorted(
            {command_lines.missing_program(line, site.env) for line in ours.values()} - {""}
        )
        if absent and scope == "shared":
            # A personal installation records all the same.
            covered = self.is_installed(site, "local") or self.is_installed(site, "user")
            text = f"The shared hooks in {file.path} do nothing: `trajectory` is not on PATH."
            fix = f"Put it on PATH, or run {self.init_command('local')}."
            yield Finding(covered, text, "" if covered else fix)
        elif absent:
            yield Finding(False, f"{file.path} runs {some(absent)}, which is gone.", again)
        elif not all(map(command_lines.runs_only_us, ours.values())):
            yield Finding(False, f"{file.path} runs another installation of trajectory.", again)
        elif any(map(command_lines.needs_rewriting, ours.values())):
            yield Finding(False, f"{file.path} has hooks that PowerShell cannot run.", again)
        elif missing := [event for event in self.events if event not in ours]:
            yield Finding(False, f"{file.path} has no hook for {some(missing)}.", again)
        else:
            yield Finding(True, f"{self.title} is wired in {file.path}.")
