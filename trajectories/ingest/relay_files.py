"""Where agent-relay keeps a project's messages. Every command asks, so it loads no plug-in."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from trajectories.git.checkout import find_checkout
from trajectories.home import user_folder

_DATABASE = "messages.sqlite"


def _names(folder: Path) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))
    return []


def _shared_folder(env: Mapping[str, str]) -> Path:
    if chosen := env.get("AGENT_RELAY_DATA_DIR"):
        return Path(chosen)
    data = env.get("XDG_DATA_HOME")
    return Path(data, "agent-relay") if data else Path(user_folder(env), ".agent-relay")


def _is_for(folder: Path, roots: list[Path]) -> bool:
    """It is named by a root's hash. In a repository of several packages, each has its own."""
    import json
    from hashlib import sha256

    if any(folder.name == sha256(os.fsencode(root)).hexdigest()[:12] for root in roots):
        return True
    with suppress(OSError, ValueError, AttributeError):
        for named in map(str, json.loads((folder / ".project").read_bytes()).values()):
            if any(map(Path(named).is_relative_to, roots)):
                return Path(find_checkout(named).root) in roots
    return False


def _folders(checkouts: Iterable[Path], env: Mapping[str, str]) -> list[Path]:
    """1.x keeps a project's data in the user's folder, and 2.x in the project's."""
    roots, shared = list(dict.fromkeys(checkouts)), _shared_folder(env)
    ours = [name for name in _names(shared) if _is_for(shared / name, roots)]
    roots += map(Path, filter(None, [env.get("AGENT_RELAY_PROJECT")]))
    return [shared / name for name in ours] + [root / ".agent-relay" for root in roots]


def is_wrapped(checkouts: Iterable[str], env: Mapping[str, str]) -> bool:
    """Whether an agent runs under the relay. Anyone can set the name, so look for its socket."""
    folders = _folders(map(Path, checkouts), env) if env.get("AGENT_RELAY_NAME") else []
    return any(os.path.exists(folder / "relay.sock") for folder in folders)


def relay_files(checkouts: Iterable[Path], env: Mapping[str, str]) -> list[Path]:
    """A database, or from 2.1 on daily files."""
    found = [Path(moved)] if (moved := env.get("AGENT_RELAY_STORAGE_PATH")) else []
    for folder in _folders(checkouts, env):
        daily = folder / "messages"
        found.append(folder / _DATABASE)
        found += [daily / name for name in _names(daily) if name.endswith(".jsonl")]
    return [path for path in dict.fromkeys(found) if os.path.isfile(path)]
