"""Noticing that the code on disk is no longer the code that the worker loaded."""

from __future__ import annotations

import os
import sys
import sysconfig
from pathlib import Path

from trajectories.ipc.link import PACKAGE


def _changed_at(path: str) -> int:
    """Installers can keep a file's `mtime`, but never its `ctime`."""
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0


class Installation:
    def __init__(self) -> None:
        packages = [
            folder
            for name, module in list(sys.modules.items())
            if name.startswith("trajectories")
            for folder in getattr(module, "__path__", [])
        ]
        libraries = sysconfig.get_path("purelib")
        editable = [Path(each) for each in packages if not Path(each).is_relative_to(libraries)]
        sources = {str(path) for folder in editable for path in folder.rglob("*.py")}
        # Installing, upgrading or removing any library or plug-in changes its folder.
        watched = [libraries, os.path.join(PACKAGE, "__init__.py"), *sources]
        self._stamps = [(path, _changed_at(path)) for path in watched]

    def changed(self, *, thorough: bool) -> bool:
        """Any upgrade shows in the first two paths. Only an editable install has more."""
        stamps = self._stamps if thorough else self._stamps[:2]
        return any(_changed_at(path) != stamp for path, stamp in stamps)

    def older_than(self, package: str) -> bool:
        """Of two installations the later one gets the worker, so they do not take turns."""
        return _changed_at(os.path.join(package, "__init__.py")) > self._stamps[1][1]
