"""Where a path is in the checkout, and whether it may be recorded."""

from __future__ import annotations

import os
import posixpath
import re
from functools import cached_property, lru_cache

from trajectories.git.checkout import find_checkout
from trajectories.git.commands import worktrees
from trajectories.parse.calls.exclusions import OtherProjects, matcher
from trajectories.patterns import regex
from trajectories.settings import Privacy
from trajectories.text import printable

MAX_PATH = 1000

_SECRET_FILE = regex(
    r"""(?ix) (?:^|/) (?:
      \.env(?:rc)?(?:[.*_-][^/]*)? | [^/]+\.env | \.dev\.vars | \.flaskenv
    | id_(?:rsa|dsa|ecdsa|ed25519)[\w*-]* | \.ssh/(?!config$|known_hosts)[^/]+
    | [^/]+\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate(?:\.backup)?|secrets?)
    | [._]netrc | \.(?:npmrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|vault-token|s3cfg)
    | \.(?:secrets?|credentials) | \.(?:aws|gem|cargo)/credentials
    | (?:[^/]*[._-])?(?:credentials?|secrets?)(?:\.\w+)?\.(?:json|ya?ml|toml|ini|txt|csv|properties)
    | (?:client_secret|service[_-]?account)[^/]*\.json | auth\.json | kubeconfig
    | \.kube/config | \.docker/config\.json | gh/hosts\.yml | etc/shadow | proc/[^/]+/environ
    | run/secrets/[^/]+
    )$"""
)
_HARMLESS = regex(r"(?i)[._-](?:example|sample|template|dist|pub)\b|^(?:process|import\.meta)\.")
_SECRET_FILE_IN_CODE = regex(
    r"""[\s'"/(<](\.env(?!\w|\.(?:example|sample|template))[\w.]*|\.netrc|\.npmrc"""
    r"|\.aws/credentials|\.ssh/id_\w+|credentials\.json)"
)
_NESTED_WORKTREE = regex(r"\.claude/worktrees/[^/]+(?:/|$)")
_DRIVE = regex(r"[A-Za-z]:[/\\]")
_GIT_BASH_DRIVE = regex(r"^/([A-Za-z])/")


@lru_cache(maxsize=4096)
def holds_secrets(path: str) -> bool:
    """Such a file is recorded by name alone."""
    path = path.replace("\\", "/")
    name = path.rpartition("/")[2]
    return _SECRET_FILE.search(path[-200:]) is not None and not _HARMLESS.search(name)


def secret_file_in(code: str) -> str:
    """Only unmistakable names count here, where `config.key` is more likely a field."""
    named = _SECRET_FILE_IN_CODE.search(code)
    return named[1] if named else ""


def names_in(text: str) -> list[str]:
    """Whatever could be a path."""
    if "\\" in text:
        # A backslash is an escape, or parts the folders of a Windows path.
        text += " " + re.sub(r"\\+", "/", text)
    return [name for name in re.findall(r"[\w.~/@+-]+", text) if "/" in name or "." in name]


def is_outside(path: str) -> bool:
    return path.startswith(("/", "~")) or _DRIVE.match(path) is not None


class Paths:
    def __init__(self, root: str, privacy: Privacy, user: str) -> None:
        self._windows = _DRIVE.match(root) is not None
        self.root = self._slashed(root).rstrip("/")
        self._real = lru_cache(maxsize=4096)(os.path.realpath)
        #: A session names the same few files again and again.
        self.absolute = lru_cache(maxsize=4096)(self._absolute)
        self._excluded = matcher(list(map(self._folded, privacy.exclude_paths)))
        self._user = user
        self._others = OtherProjects(self.root, privacy, user)

    def _slashed(self, path: str) -> str:
        if not self._windows:
            return path
        return _GIT_BASH_DRIVE.sub(lambda drive: f"{drive[1].upper()}:/", path.replace("\\", "/"))

    def _folded(self, path: str) -> str:
        return path.lower() if self._windows else path

    def _absolute(self, path: str, cwd: str = "") -> str:
        path = self._slashed(path[:MAX_PATH])
        if not is_outside(path):
            path = f"{self._slashed(cwd) or self.root}/{path}"
        path = posixpath.normpath(path)
        return path if self._contains(path) else self._through_links(path)

    def _contains(self, path: str) -> bool:
        # macOS and Windows let one folder be spelt in several cases.
        return f"{path}/".lower().startswith(f"{self.root}/".lower())

    def _through_links(self, path: str) -> str:
        """The checkout may have been entered by a symbolic link. A file keeps its own name."""
        if not path.startswith("/") or not path.isprintable():
            return path
        if self._real(path) == self.root:
            return self.root
        folder, name = posixpath.split(path)
        return f"{self._real(folder)}/{name}" if self._contains(self._real(folder)) else path

    @cached_property
    def _worktrees(self) -> list[str]:
        """The roots of the repository's checkouts, the innermost first."""
        own = find_checkout(self.root)
        found = worktrees(own) if self._slashed(own.root) == self.root else []
        return sorted((self._slashed(each.root) for each in found), key=len, reverse=True)

    def relative(self, path: str, cwd: str = "") -> str:
        """`.` for the checkout itself, and absolute outside it. Its worktrees count as itself."""
        path = self.absolute(path, cwd)
        for root in self._worktrees:
            if self._folded(f"{path}/").startswith(self._folded(f"{root}/")):
                path = self.root + path[len(root) :]
                break
        if not self._contains(path):
            return path
        inside = path[len(self.root) + 1 :]
        nested = _NESTED_WORKTREE.match(inside)
        return (inside[nested.end() :] if nested else inside) or "."

    @property
    def excludes_any(self) -> bool:
        return self._excluded is not None or self._others.are_likely

    def excluded(self, path: str) -> bool:
        """`path` is as `relative` gives it."""
        if path == ".":
            return False
        path = printable(path).replace("\\", "/")
        if self._excluded and self._excluded(self._folded(path)):
            return True
        return self._others.exclude(self._whole(path))

    def _whole(self, path: str) -> str:
        whole = self._user + path[1:] if path.startswith("~/") else path
        return whole if is_outside(whole) else f"{self.root}/{path}"

    def excludes_tool(self, tool: str, cwd: str, named: list[str]) -> bool:
        """Whether another repository does: one in which a call ran, or whose paths it named."""
        places = [self._whole(printable(each)) for each in (self.relative(".", cwd), *named)]
        if tool.startswith("mcp__") and not named:
            # Nothing says which of them such a call is for.
            places += self._others.inner
        return any(self._others.exclude_tool(tool, place) for place in places)
