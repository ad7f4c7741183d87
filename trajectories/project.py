"""A project as one caller sees it: its store, and that caller's folder, variables and clock."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from trajectories import registry, times
from trajectories.errors import BadSettings, StoreError
from trajectories.git.checkout import Checkout, find_checkout
from trajectories.home import data_folder, private_folder, user_folder
from trajectories.identity import ProjectInfo, is_same_folder
from trajectories.settings import Privacy, Settings
from trajectories.store.log import Store

if TYPE_CHECKING:
    from trajectories.parse.describe import Describer
    from trajectories.plugins import Site
    from trajectories.redact import Redactor
    from trajectories.store.record import Projection

DATABASE = "log.sqlite"
#: The `local` key for the team that a project syncs with.
MEMBERSHIP = "sync"
#: How each agent tells the commands that it runs which session they belong to.
SESSION_VARIABLES = ("TRAJECTORY_SESSION", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")
#: Gemini CLI names no session to what it runs, but sets this.
GEMINI_VARIABLE = "GEMINI_CLI"
_OPEN_STORES = 8

_thread = threading.local()


def open_store(path: Path, projections: Sequence[Projection]) -> Store:
    """Each thread keeps its latest few stores open, for as long as the file is the same."""
    stores: dict[Path, Store] = _thread.__dict__.setdefault("stores", {})
    store = stores.pop(path, None)
    if store is None or store.is_replaced:
        if store:
            store.close()
        store = Store(path, projections)
    stores[path] = store
    if len(stores) > _OPEN_STORES:
        del stores[next(iter(stores))]
    return store


def close_stores() -> None:
    """Close this thread's databases."""
    for store in _thread.__dict__.pop("stores", {}).values():
        store.close()


def is_writing() -> bool:
    """Whether this thread holds the write lock of any store."""
    return any(store.in_transaction for store in _thread.__dict__.get("stores", {}).values())


class Project:
    """Cheap to make, and for the thread that uses it first."""

    def __init__(
        self,
        checkout: Checkout,
        env: Mapping[str, str],
        projections: Sequence[Projection],
        *,
        home: Path | None = None,
        info: ProjectInfo | None = None,
        cwd: Path | None = None,
    ) -> None:
        self.env = env
        self.projections = projections
        self.home = home or Path(data_folder(env))
        try:
            self.info = info or registry.identify(self.home, checkout, user_folder(env))
        except OSError as error:
            problem = f"{self.home} cannot be used: {error.strerror or 'it is locked'}"
            raise StoreError(f"{problem}. Run `trajectory doctor`.") from error
        self.checkout = checkout if checkout.common_dir else _plain_root(self.info, checkout)
        self.root = Path(self.checkout.root)
        self.cwd = cwd or self.root
        self.folder = registry.folder_of(self.home, self.info)
        self.settings = Settings(self.home, self.root, env)
        # Nothing is recorded while the settings are broken, and `doctor` must still start.
        with suppress(BadSettings):
            self.checkout = self.redacted(self.checkout)

    def afresh(self, checkout: Checkout | None = None) -> Project:
        """The same project for another thread, or as seen from another of its checkouts."""
        return Project(
            checkout or self.checkout, self.env, self.projections, home=self.home, info=self.info
        )

    def all_projects(self) -> list[Project]:
        """Every project in the same data folder, this one among them."""
        return projects_in(self.env, self.projections)

    def redacted(self, checkout: Checkout) -> Checkout:
        """With its branch under a name that may be stored."""
        if checkout.branch in ("", "main", "master"):
            return checkout
        return checkout.on(self.redactor.branch(checkout.branch))

    @property
    def id(self) -> str:
        """Empty where a reading command found no project."""
        return self.info.id

    @property
    def name(self) -> str:
        return self.info.name

    @cached_property
    def store(self) -> Store:
        if not self.id:
            private_folder(str(self.home), registry.BLANK)
        store = open_store(self.folder / DATABASE, self.projections)
        if self.info.handover and store.local("handover") != self.info.handover:
            with store.transaction():
                store.set_local("handover", self.info.handover)
                store.set_local(
                    MEMBERSHIP, {"off": (store.local(MEMBERSHIP) or {}).get("off", False)}
                )
        return store

    @cached_property
    def redactor(self) -> Redactor:
        from trajectories.redact import Redactor

        return Redactor(self.settings.get(Privacy).redact)

    def describer(self) -> Describer:
        """Raises `BadSettings` for a pattern that cannot be used."""
        from trajectories.parse.describe import Describer

        return Describer(str(self.root), self.settings.get(Privacy), user_folder(self.env))

    @property
    def site(self) -> Site:
        from trajectories.plugins import Site

        return Site(root=self.root, main=Path(self.checkout.main), env=self.env)

    @property
    def session(self) -> str:
        """The session whose agent is calling, or nothing when a person is."""
        return next(filter(None, map(self.env.get, SESSION_VARIABLES)), "")

    @property
    def by_agent(self) -> bool:
        """Whether an agent is calling, even one that does not say from which session."""
        return bool(self.session or self.env.get(GEMINI_VARIABLE))

    def relative(self, path: str | Path) -> str:
        """A path that the caller typed, as events name it."""
        whole = Path(os.path.normpath(self.cwd / path))
        whole = whole.parent.resolve() / whole.name
        return (
            whole.relative_to(self.root) if whole.is_relative_to(self.root) else whole
        ).as_posix()

    def now(self) -> int:
        return times.now()


def _plain_root(info: ProjectInfo, checkout: Checkout) -> Checkout:
    """The project's folder as the caller spells it, since the caller's paths start that way."""
    here = Path(checkout.root)
    others = () if here.is_relative_to(info.root) else (here, *here.parents)
    return Checkout(
        next((str(each) for each in others if is_same_folder(each, info.root)), info.root)
    )


def projects_in(env: Mapping[str, str], projections: Sequence[Projection]) -> list[Project]:
    """Every project in the data folder, each seen from its main checkout."""
    home = Path(data_folder(env))
    return [
        Project(_checkout_of(info), env, projections, home=home, info=info)
        for info in registry.infos(home)
    ]


def _checkout_of(info: ProjectInfo) -> Checkout:
    checkout = find_checkout(info.root)
    return checkout if checkout.common_dir == info.git_dir else Checkout(info.root)
