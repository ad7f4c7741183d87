"""Chroma, which names the vectors nearest to a question.

Embedded Chroma corrupts itself if two processes open it or one dies while writing, and a damaged
file can crash the process that reads it. So it is opened under a lock, and only if it has a seal:
a note of the state in which the last writer left every file. A writer deletes the seal while it
works. Chroma gets numbers and vectors, never text, and SQLite holds the master copy of both.
"""

from __future__ import annotations

import atexit
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from filelock import FileLock, Timeout

from trajectories.errors import BadSettings, TrajectoryError
from trajectories.files import write_atomically
from trajectories.project import Project
from trajectories.search import vectors
from trajectories.search.database import Index
from trajectories.search.embedding import Vector
from trajectories.search.settings import SearchSettings

if TYPE_CHECKING:
    from chromadb import Collection
    from chromadb.api.client import Client

#: Opening is slow, so a process keeps Chroma this long after its last use, unless another asks.
_LINGER_SECONDS = 300
_POLL_SECONDS = 1.0
#: Enough for another thread to end one step of upkeep.
_THREAD_WAIT_SECONDS = 0.1
_SERVER_SECONDS = 3.0
_RETRY_SECONDS = 30
#: An embedded Chroma takes 2 kB of memory for each vector, and frees none when one is deleted.
#: So once it has more than this many, it is made again from the latest half.
_MOST_HELD = 40_000
#: Chroma may lack this many vectors, since SQLite compares so few quickly.
MOST_BEHIND = 500


class Unavailable(TrajectoryError):
    """Chroma failed. Nothing is lost, since SQLite has the vectors."""


class Busy(Unavailable):
    """Another process or thread has Chroma."""


class _Seal(msgspec.Struct):
    epoch: str = ""
    url: str = ""
    #: It holds `count` vectors: all after number `after`, up to number `through`.
    after: int = 0
    through: int = 0
    count: int = 0
    files: list[tuple[str, int, int]] = []


def _read_seal(path: Path) -> _Seal | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=_Seal)
    return None


def _client(folder: Path, url: str) -> Client:
    # Importing Chroma reads `.env` in the current folder, and fails if it cannot use that file.
    elsewhere = "chromadb" not in sys.modules and os.path.exists(".env")
    with chdir(folder.parent) if elsewhere else nullcontext():
        import chromadb
    import httpx
    from chromadb.api.client import Client
    from chromadb.config import Settings

    # Spelled out, since Chroma would take them from variables or a repository's `.env`.
    settings = Settings.model_construct(anonymized_telemetry=False)
    if url:
        # Chroma's client has no time limit until it has been made, which takes several requests.
        httpx.get(f"{url}/api/v2/heartbeat", timeout=_SERVER_SECONDS).raise_for_status()
        client = chromadb.HttpClient(url, settings=settings)
        client._server._session.timeout = _SERVER_SECONDS  # type: ignore[attr-defined]
    else:
        client = chromadb.PersistentClient(folder, settings)
    assert isinstance(client, Client)
    return client


class Chroma:
    """One project's collection. Whoever has one holds its lock."""

    def __init__(self, project: Project, folder: Path, url: str, wait: float) -> None:
        self.folder, self.url = folder, url
        self.used = time.monotonic()
        self._name = f"trajectory-{project.id}"
        self._seal_file = folder.with_suffix(".seal")
        self._wanted = folder.with_suffix(".wanted")
        self._seal = _Seal()
        self._client: Client | None = None
        self._collection: Collection | None = None
        self._lock = FileLock(folder.with_suffix(".lock"), mode=0o600, thread_local=False)
        if wait:
            self._wanted.touch()
        try:
            self._lock.acquire(wait)
        except Timeout:
            raise Busy("Another process is using Chroma. Try again.") from None
        finally:
            if wait:
                self._wanted.unlink(missing_ok=True)

    @property
    def after(self) -> int:
        return self._seal.after

    @property
    def through(self) -> int:
        return self._seal.through

    @property
    def should_close(self) -> bool:
        return time.monotonic() - self.used > _holder.linger or _recently_wanted(self.folder)

    def _files(self) -> list[tuple[str, int, int]]:
        stats = [(path.name, path.stat()) for path in self.folder.rglob("*") if path.is_file()]
        return sorted((name, stat.st_size, stat.st_mtime_ns) for name, stat in stats)

    def _valid_seal(self) -> _Seal | None:
        with suppress(OSError):
            seal = _read_seal(self._seal_file)
            return seal if seal and seal.files == self._files() else None
        return None

    @contextmanager
    def _dirty(self) -> Iterator[None]:
        self._seal_file.unlink(missing_ok=True)
        yield
        self._seal.files = self._files()
        write_atomically(self._seal_file, msgspec.json.encode(self._seal), 0o600)

    def _disconnect(self) -> None:
        client, self._client, self._collection = self._client, None, None
        if client:
            client.close()

    def erase(self) -> None:
        self._seal_file.unlink(missing_ok=True)
        self._disconnect()
        if self.folder.is_dir():
            shutil.rmtree(self.folder)
        self.folder.unlink(missing_ok=True)
        if self.url:
            from chromadb.errors import NotFoundError

            self._client = _client(self.folder, self.url)
            with suppress(NotFoundError):
                self._client.delete_collection(self._name)

    def open(self, index: Index) -> Collection:
        """The collection, emptied first unless it is known to be intact and of these vectors."""
        seal, epoch = self._valid_seal(), index.state("epoch")
        is_full = seal and seal.count > _MOST_HELD and not self.url
        if seal is None or is_full or (seal.epoch, seal.url) != (epoch, self.url):
            self.erase()
            after = 0 if self.url else vectors.before_latest(index, _MOST_HELD // 2)
            seal = _Seal(epoch, self.url, after=after, through=after)
        self._seal = seal
        if self._collection is None:
            with self._dirty():
                self._client = self._client or _client(self.folder, self.url)
                self._collection = self._client.get_or_create_collection(
                    self._name, configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
                )
                # Counting also loads the graph, which is when unseen damage would crash.
                complete = self._collection.count() == seal.count
            if not complete:
                self.erase()
                return self.open(index)
        return self._collection

    def add(self, index: Index, limit: int, *, fewest: int = 1) -> int:
        """Hand over some of the vectors that it lacks, if it lacks enough. Returns how many."""
        collection = self.open(index)
        rows = vectors.after(index, self.through, limit)
        if len(rows) < fewest:
            return 0
        with self._dirty():
            collection.upsert([str(n) for n, _ in rows], vectors.unpacked(rows))
            self._seal.through = rows[-1][0]
            self._seal.count += len(rows)
        return len(rows)

    def nearest(self, index: Index, query: Vector, limit: int) -> list[int]:
        collection = self.open(index)
        if not self._seal.count:
            return []
        return [int(id) for id in collection.query(query, n_results=limit, include=[])["ids"][0]]

    def close(self, *, intact: bool = True) -> None:
        try:
            if intact and self._client and self._valid_seal():
                with self._dirty():
                    self._disconnect()
            elif self._client and not self.url:
                self._seal_file.unlink(missing_ok=True)
            self._disconnect()
        finally:
            self._lock.release()


class _Holder:
    """The one Chroma that this process has open."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.held: Chroma | None = None
        self.linger: float = _LINGER_SECONDS
        self.failed_at: dict[str, float] = {}
        atexit.register(self._at_exit)

    def release(self, *, intact: bool = True) -> None:
        held, self.held = self.held, None
        if held:
            with suppress(OSError):
                held.close(intact=intact)

    def _at_exit(self) -> None:
        if self.lock.acquire(timeout=_POLL_SECONDS):
            self.release()

    def _watch(self, chroma: Chroma) -> None:
        while self.held is chroma:
            time.sleep(_POLL_SECONDS)
            with self.lock:
                if self.held is chroma and chroma.should_close:
                    self.release()

    def take(self, project: Project, folder: Path, url: str, wait: float) -> Chroma:
        held = self.held
        if held and (held.should_close or (held.folder, held.url) != (folder, url)):
            self.release()
        if self.held is None:
            if not wait and _recently_wanted(folder):
                raise Busy("Another process is waiting for Chroma. Try again.")
            self.held = Chroma(project, folder, url, wait)
            threading.Thread(target=self._watch, args=[self.held], daemon=True).start()
        self.held.used = time.monotonic()
        return self.held


def _recently_wanted(folder: Path) -> bool:
    with suppress(FileNotFoundError):
        return abs(time.time() - folder.with_suffix(".wanted").stat().st_mtime) < _RETRY_SECONDS
    return False


_holder = _Holder()


def server_url(project: Project) -> str:
    url = project.settings.get(SearchSettings).chroma_url.strip().rstrip("/")
    if url and not url.startswith(("http://", "https://")):
        raise BadSettings("`chroma_url` under [search] must start with http:// or https://.")
    return url


def linger(seconds: float) -> None:
    """For a process that runs long and must not keep Chroma from the worker or a command."""
    _holder.linger = seconds


@contextmanager
def use(project: Project, index: Index, wait: float = 0) -> Iterator[Chroma]:
    """A project's Chroma, waiting `wait` seconds at most for it. Raises `Unavailable`."""
    url = server_url(project)
    where = "The Chroma server" if url else "Chroma"
    failure = Unavailable(f"{where} did not answer. Run `trajectory index` to try again.")
    if not wait and url and time.monotonic() < _holder.failed_at.get(url, 0):
        raise failure
    if not _holder.lock.acquire(timeout=max(wait, _THREAD_WAIT_SECONDS)):
        raise Busy("Chroma is in use. Try again.")
    try:
        chroma = _holder.take(project, index.folder / "chroma", url, wait)
        try:
            yield chroma
        except BaseException as error:
            _holder.release(intact=False)
            # A panic in Chroma's Rust core is no `Exception`.
            if isinstance(error, KeyboardInterrupt | SystemExit):
                raise
            _holder.failed_at[url] = time.monotonic() + _RETRY_SECONDS
            raise failure from error
    finally:
        _holder.lock.release()
