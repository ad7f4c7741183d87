"""The connection to PostgreSQL. Its URL may hold a password, so no error repeats any part of it."""

from __future__ import annotations

import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from trajectories.errors import BadSettings, RemoteError, TrajectoryError
from trajectories.model import short_hash

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict, make_conninfo
except ImportError:
    raise TrajectoryError(
        "Sync needs the PostgreSQL driver. Install trajectory again with its `[sync]` extra."
    ) from None

_DEFAULTS: dict[str, Any] = {"connect_timeout": "5", "fallback_application_name": "trajectory"}
_STATEMENT_SECONDS = 120
_CHECK_URL = "Check the sync URL."
#: By words in libpq's message, which has no code when a connection fails.
_REFUSALS = {
    "password": f"The sync server refused the user or the password. {_CHECK_URL}",
    "pg_hba.conf": "The sync server's pg_hba.conf refuses this user from here. Ask its owner.",
    "certificate": "The sync server's TLS certificate was not accepted. Check `sslrootcert`.",
    "SSL": "TLS to the sync server failed. Check `sslmode`, and that the server has it on.",
    "does not exist": f"The sync server has no such user or database. {_CHECK_URL}",
    "not permitted to log in": f"That role cannot log in to the sync server. {_CHECK_URL}",
    "permission denied": "This user may not connect to the sync database. Ask its owner.",
    "too many": "The sync server has too many connections. Try again.",
    "invalid": f"The sync URL has an option that is not valid. {_CHECK_URL}",
}
_UNREACHABLE = "The sync server cannot be reached. Check the network and the sync URL."
_NO_RIGHTS = "This user lacks the rights to do that on the sync server. See docs/teams.md."
_CONNECTION_LOST = "The connection to the sync server was lost. Nothing is harmed: try again."


class NoSchema(RemoteError):
    """Nobody has synced with this database yet."""


def _options(url: str) -> dict[str, Any]:
    try:
        return conninfo_to_dict(url.strip())
    except (psycopg.Error, ValueError):
        raise BadSettings(
            "The sync URL cannot be read. Write postgresql://USER:PASSWORD@HOST/DATABASE, with "
            "any special character percent-encoded."
        ) from None


def _explained(error: psycopg.Error) -> RemoteError:
    errors = psycopg.errors
    if isinstance(error, errors.UndefinedTable | errors.InvalidSchemaName):
        return NoSchema("The sync database has lost its tables. Run `trajectory sync`.")
    if isinstance(error, errors.InsufficientPrivilege | errors.ReadOnlySqlTransaction):
        return RemoteError(_NO_RIGHTS)
    if error.sqlstate is None or isinstance(error, errors.AdminShutdown):
        return RemoteError(_CONNECTION_LOST)
    cause = f"{type(error).__name__}, SQLSTATE {error.sqlstate}"
    return RemoteError(f"The sync server failed ({cause}). Try again, or see its log.")


class Connection:
    """Every statement commits by itself, and has a deadline."""

    def __init__(self, url: str) -> None:
        options = _options(url)
        self.address = short_hash(*(options.get(name, "") for name in ("host", "port", "dbname")))
        try:
            # Nothing is prepared, so that a pooler in transaction mode can be used.
            self._db = psycopg.connect(
                make_conninfo(**_DEFAULTS | options | {"client_encoding": "utf8"}),
                autocommit=True,
                prepare_threshold=None,
            )
        except (psycopg.Error, ValueError) as error:
            known = (line for words, line in _REFUSALS.items() if words in str(error))
            raise RemoteError(next(known, _UNREACHABLE)) from None

    def close(self) -> None:
        self._db.close()

    def _shut_down(self) -> None:
        with (
            suppress(OSError, psycopg.Error),
            socket.socket(fileno=socket.dup(self._db.fileno())) as same,
        ):
            same.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def _statement(self) -> Iterator[None]:
        # The server's own timeouts cannot end the wait for a network that has gone silent.
        deadline = threading.Timer(_STATEMENT_SECONDS, self._shut_down)
        deadline.daemon = True
        deadline.start()
        try:
            yield
        except psycopg.Error as error:
            raise _explained(error) from None
        finally:
            deadline.cancel()

    def rows(self, sql: str, parameters: Sequence[object] | None = None) -> list[Any]:
        with self._statement():
            cursor = self._db.execute(sql.encode(), parameters)
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def locked(self) -> Iterator[None]:
        """A transaction under a lock that only one client of the database holds at a time."""
        with self._statement(), self._db.transaction():
            self._db.execute("SET LOCAL idle_in_transaction_session_timeout = '20s'")
            self._db.execute("SELECT pg_advisory_xact_lock(hashtext('trajectory'))")
            yield
