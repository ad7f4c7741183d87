"""Regular expressions that are compiled when first used.

Recording has some two hundred. Compiling them takes 50 ms, and a hook needs only a few.
"""

from __future__ import annotations

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        """Runs once for each method, which is then an ordinary attribute."""
        found = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, found)
        return found

    def prepare(self) -> None:
        compiled = re.compile(self.pattern, self._flags)
        vars(self).update((name, getattr(compiled, name)) for name in _METHODS)


_METHODS = ("findall", "finditer", "fullmatch", "match", "search", "split", "sub")
_declared: list[_Lazy] = []


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """For a module's constant. Call its methods: the functions of `re` do not take it."""
    _declared.append(lazy := _Lazy(pattern, flags))
    return cast("re.Pattern[str]", lazy)


def compile_all() -> None:
    """For the worker, so that no request waits for one."""
    for each in _declared:
        each.prepare()
