"""The queries on the server. `schema.sql` has the tables, and how a push is ordered."""

from __future__ import annotations

from importlib.resources import files
from typing import NamedTuple

from trajectories.store.record import Record, decode, encode
from trajectories.sync.connection import Connection

_COLUMNS = ", ".join(Record.__struct_fields__[:-1])


class Head(NamedTuple):
    position: int
    mark: str
    #: The server still has the push that this machine last saw.
    intact: bool
    writable: bool


class Pushed(NamedTuple):
    head_before: int
    head: int
    mark: str
    added: int


def set_up(connection: Connection) -> None:
    with connection.locked():
        owner = "SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = 'trajectory'"
        if not connection.rows(owner):
            connection.rows("CREATE SCHEMA trajectory")
        if not connection.rows("SELECT 1 FROM pg_tables WHERE schemaname = 'trajectory'"):
            # The tables go to the schema's owner, and so to the team, whoever comes first.
            connection.rows(f"SELECT set_config('role', ({owner}), true)")
            connection.rows((files(__package__) / "schema.sql").read_text())


def related_projects(connection: Connection, root: str, remote: str) -> list[tuple[str, str]]:
    """The name and remote of each project with this first commit or this remote."""
    sql = """SELECT name, remote FROM trajectory.project
             WHERE remote = nullif(%s, '') OR root = nullif(%s, '') ORDER BY name"""
    return connection.rows(sql, (remote, root))


def has_project(connection: Connection, name: str) -> bool:
    return bool(connection.rows("SELECT 1 FROM trajectory.project WHERE name = %s", (name,)))


def add_project(connection: Connection, name: str, root: str, remote: str) -> None:
    connection.rows("INSERT INTO trajectory.project VALUES (%s, %s, %s)", (name, root, remote))


class Server:
    """One project's log there."""

    def __init__(self, connection: Connection, project: str) -> None:
        self._connection = connection
        self._project = project

    def head(self, seen: str) -> Head | None:
        """None if it has no such project."""
        rows = self._connection.rows(
            """SELECT head, mark,
                   EXISTS (SELECT FROM trajectory.mark m WHERE project = name AND m.mark = %s),
                   has_table_privilege('trajectory.record', 'INSERT')
                       AND NOT current_setting('transaction_read_only')::boolean
               FROM trajectory.project WHERE name = %s""",
            (seen, self._project),
        )
        return Head(*rows[0]) if rows else None

    def fetch(self, after: int, until: int) -> list[Record]:
        """Each with its position on the server as its `seq`."""
        rows = self._connection.rows(
            f"""SELECT {_COLUMNS}, position FROM trajectory.record
                WHERE project = %s AND position > %s AND position <= %s ORDER BY position""",
            (self._project, after, until),
        )
        return [Record(*row) for row in rows]

    def push(
        self, records: list[Record], seen: str, guard: str = "", since: int = 0
    ) -> Pushed | None:
        """None, with nothing added, if `seen` is lost or the key `guard` changed after `since`."""
        erased = [id for each in records if each.kind == "tombstone" for id in decode(each.body)]
        rows = self._connection.rows(
            """SELECT head_before, head_after, new_mark, added
               FROM trajectory.push(%s, %b::jsonb, %s::text[], %s, %s, %s)""",
            (self._project, encode(records), erased, seen, guard, since),
        )
        return Pushed(*rows[0]) if rows else None
