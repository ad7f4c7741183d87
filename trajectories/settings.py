"""Settings: the user's file, then the repository's, then `TRAJECTORY_<SECTION>_<KEY>` variables.

Each part of the product declares its own `Section`, and `maintenance/doctor.py` lists them all.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from stat import S_ISREG
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import msgspec

from trajectories.errors import BadSettings
from trajectories.model import Json
from trajectories.text import strings_in

#: How like a known key a misspelt one must be. Any two `exclude_` keys are less alike.
_ALIKE = 0.8
_LARGEST = 1 << 20
_SWITCHES = {"on": True, "yes": True, "off": False, "no": False}


class Section(msgspec.Struct, forbid_unknown_fields=True):
    name: ClassVar[str]
    #: A repository's file comes from strangers, so its other keys are ignored.
    repository_may_set: ClassVar[tuple[str, ...]] = ()
    #: Lists that every layer adds to, so that no layer can take an entry away.
    additive: ClassVar[tuple[str, ...]] = ()


class Privacy(Section):
    name = "privacy"
    repository_may_set = ("exclude_paths", "exclude_tools")
    additive = ("exclude_paths", "exclude_tools", "exclude_projects", "redact")

    #: Patterns as in `.gitignore`. Calls that touch these files are not recorded.
    exclude_paths: list[str] = []
    #: Tool names, with `*` as a wildcard.
    exclude_tools: list[str] = []
    #: Folders, with `*` as a wildcard. Nothing in them is recorded.
    exclude_projects: list[str] = []
    #: More regular expressions whose matches are redacted.
    redact: list[str] = []


class BriefSettings(Section):
    name = "brief"
    repository_may_set = ("characters",)

    #: Claude Code cuts a hook's context past 10,000 characters.
    characters: Annotated[int, msgspec.Meta(ge=500, le=9000)] = 4000


class RetrospectiveSettings(Section):
    name = "retrospective"
    repository_may_set = ("ask",)

    ask: Literal["finished", "always", "never"] = "finished"


class WorkerSettings(Section):
    name = "worker"

    idle_seconds: Annotated[float, msgspec.Meta(gt=0, le=7 * 24 * 3600)] = 900


S = TypeVar("S", bound=Section)


def _lower_keys(table: Json) -> Json:
    return {key.lower().replace("-", "_"): value for key, value in table.items()}


@lru_cache(maxsize=64)
def _parse(path: Path, _version: tuple[int, int]) -> Json:
    import tomllib

    try:
        return _lower_keys(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, RecursionError) as error:
        raise BadSettings(f"{path} cannot be read as UTF-8 TOML: {error}. Fix it.") from error


def read_file(path: Path) -> Json:
    try:
        stat = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    # A repository's file may be a link to a device that never ends.
    if not S_ISREG(stat.st_mode) or stat.st_size > _LARGEST:
        raise BadSettings(f"{path} is not a file of at most 1 MiB. Fix it.")
    return _parse(path, (stat.st_mtime_ns, stat.st_size))


@lru_cache(maxsize=64)
def _field_types(section: type[Section]) -> dict[str, Any]:
    return {field.name: field.type for field in msgspec.structs.fields(section)}


def _as_typed(value: Any, kind: Any) -> Any:
    """What a person means by a bare string where a switch, a choice or a list belongs."""
    if not isinstance(value, str):
        return value
    origin = getattr(kind, "__origin__", None)
    if origin is list:
        return [part.strip() for part in value.split(",") if part.strip()]
    if kind is bool:
        return _SWITCHES.get(value.strip().lower(), value)
    return value.strip().lower() if origin is Literal else value


class Settings:
    def __init__(self, home: Path, root: Path, env: Mapping[str, str]) -> None:
        self.user_file = home / "config.toml"
        self.repository_file = root / ".trajectory" / "config.toml"
        self._env = env

    def _table(self, path: Path, name: str) -> Json:
        table = read_file(path).get(name, {})
        if not isinstance(table, dict):
            raise BadSettings(f"In {path}, `{name}` must be a [{name}] table. Fix it.")
        return _lower_keys(table)

    def _stray(self, path: Path, section: type[Section]) -> Iterator[tuple[str, Any, str]]:
        """Each exclusion that is misspelt or misplaced, with its value and what is wrong."""
        known = _field_types(section)
        for name, value in read_file(path).items() if section.additive else ():
            keys = _lower_keys(value) if isinstance(value, dict) else {name: value}
            for key, given in keys.items():
                if name == section.name and key not in known:
                    choices = ", ".join(known)
                    yield key, given, f"In {path}, [{name}] has no `{key}`. Use one of: {choices}."
                elif name != section.name and key in section.additive:
                    yield key, given, f"In {path}, `{key}` is not under [{section.name}]. Move it."

    def _as_meant(self, path: Path, section: type[Section]) -> Json:
        """A file's table, with stray exclusions obeyed: they must not silently protect nothing."""
        table = self._table(path, section.name)
        for key, value, problem in self._stray(path, section):
            from difflib import get_close_matches

            table.pop(key, None)
            meant = get_close_matches(key, section.additive, 1, _ALIKE)
            if not meant and path == self.user_file:
                raise BadSettings(problem)
            for name in meant or section.repository_may_set:
                lists = (_as_typed(each, list[str]) for each in (table.get(name, []), value))
                table[name] = list(strings_in(list(lists)))
        return table

    def _shared(self, section: type[Section]) -> Json:
        table = self._as_meant(self.repository_file, section)
        return {key: value for key, value in table.items() if key in section.repository_may_set}

    @property
    def withholds_calls(self) -> bool:
        """Whether the repository's exclusions cannot be read, so that any call might be excluded.

        Its transcripts and commits are then left unread, and supply the calls once it is fixed.
        """
        try:
            self.repository_exclusions()
        except BadSettings:
            return True
        return False

    def repository_exclusions(self) -> Privacy:
        shared = {str(self.repository_file): self._shared(Privacy)}
        return self._merged(Privacy, shared)

    def check(self, section: type[Section]) -> None:
        """Raise for whatever `get` works around, too."""
        for path in (self.user_file, self.repository_file):
            for _, _, problem in self._stray(path, section):
                raise BadSettings(problem)
        self._merged(section, self._layers(section, self._shared(section)))

    def get(self, section: type[S]) -> S:
        """A repository's broken file stops nothing: the defaults stand, and no call is recorded."""
        try:
            return self._merged(section, self._layers(section, self._shared(section)))
        except BadSettings:
            shared = {"exclude_tools": ["*"]} if section is Privacy else {}
            return self._merged(section, self._layers(section, shared))

    def _layers(self, section: type[Section], shared: Json) -> dict[str, Json]:
        prefix, keys = f"TRAJECTORY_{section.name.upper()}_", _field_types(section)
        return {
            str(self.user_file): self._as_meant(self.user_file, section),
            str(self.repository_file): shared,
            f"the {prefix}* variables": {
                key: value for key in keys if (value := self._env.get(prefix + key.upper()))
            },
        }

    @staticmethod
    def _merged(section: type[S], layers: Mapping[str, Json]) -> S:
        types = _field_types(section)
        result = section()
        for where, layer in layers.items():
            if not layer:
                continue
            typed = {key: _as_typed(value, types.get(key)) for key, value in layer.items()}
            try:
                checked = msgspec.convert(typed, section, strict=False)
            except msgspec.ValidationError as error:
                raise BadSettings(f"In {where}, [{section.name}]: {error}. Fix it.") from error
            for key in layer:
                value = getattr(checked, key)
                setattr(
                    result, key, getattr(result, key) + value if key in section.additive else value
                )
        return result
