"""claude-mem's rows, from its database or its worker, under the newest schema's names."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from msgspec import Struct

from trajectories.errors import BadInput
from trajectories.external_database import Database
from trajectories.model import Json

from .web import Server

OBSERVATIONS, SUMMARIES, PROMPTS = "observations", "session_summaries", "user_prompts"
_ENDPOINTS = {OBSERVATIONS: "observations", SUMMARIES: "summaries", PROMPTS: "prompts"}
_PAGE = 100


class DatabaseStore:
    def __init__(self, database: Database) -> None:
        self._db = database
        if "project" not in database.columns(OBSERVATIONS):
            raise BadInput("It has no claude-mem tables. A copy needs its -wal file beside it.")
        old = "sdk_session_id" in database.columns("sdk_sessions")
        self._memory = "sdk_session_id" if old else "memory_session_id"
        self._content = "claude_session_id" if old else "content_session_id"

    def projects(self) -> set[str]:
        sql = f"SELECT project FROM sdk_sessions UNION SELECT project FROM {OBSERVATIONS}"
        return {str(row["project"]) for row in self._db.rows(sql) if row}

    def folder(self, session: str) -> str:
        """Where a session ran, which only recent versions note."""
        if "cwd" not in self._db.columns("tool_uses"):
            return ""
        sql = "SELECT cwd FROM tool_uses WHERE content_session_id = ? ORDER BY id LIMIT 1"
        return str(next(self._db.rows(sql, session), {}).get("cwd", ""))

    def rows(self, table: str, since: int) -> Iterator[Json]:
        columns = self._db.columns(table)
        if not columns:
            return
        shared = self._content if table == PROMPTS else self._memory
        joined = f"s.{shared} = t.{shared}"
        if "session_db_id" in columns:
            joined = f"s.id = t.session_db_id OR t.session_db_id IS NULL AND {joined}"
        lacking = {"project", "platform_source"} & self._db.columns("sdk_sessions") - columns
        # Its columns differ from one version to the next.
        yield from self._db.rows(
            f"""SELECT t.*, s.{self._content} AS content_session_id
                {"".join(f", s.{name}" for name in lacking)}
                FROM {table} t LEFT JOIN sdk_sessions s ON {joined}
                WHERE t.created_at_epoch >= ?""",
            since,
        )


class _Page(Struct, rename="camel"):
    items: list[Json]
    has_more: bool = False


class _Projects(Struct):
    projects: list[str]


class WorkerStore:
    def __init__(self, server: Server) -> None:
        self._server = server

    def projects(self) -> set[str]:
        answer = self._server.send("GET", "/api/projects")
        return set(self._server.read(answer, _Projects).projects)

    def folder(self, session: str) -> str:
        return ""

    def rows(self, table: str, since: int) -> Iterator[Json]:
        seen = set()
        for offset in count(0, _PAGE):
            path = f"/api/{_ENDPOINTS[table]}?offset={offset}&limit={_PAGE}"
            page = self._server.read(self._server.send("GET", path), _Page)
            # Rows that arrive meanwhile push earlier ones onto the next page.
            fresh = [row for row in page.items if str(row.get("id")) not in seen]
            seen |= {str(row.get("id")) for row in fresh}
            yield from self._completed(table, fresh)
            oldest = fresh[-1].get("created_at_epoch") if fresh else 0
            if not (page.has_more and fresh) or (isinstance(oldest, int) and oldest < since):
                return

    def _completed(self, table: str, rows: list[Json]) -> list[Json]:
        """Lists leave out a summary's notes and an observation's session."""
        if table == SUMMARIES:
            for row in rows:
                answer = self._server.send("GET", f"/api/session/{row.get('id')}")
                row |= self._server.read(answer, Json) if answer.is_success else {}
                row["content_session_id"] = row.get("session_id")
        if table == OBSERVATIONS and rows:
            wanted = {"memorySessionIds": list({str(row.get("memory_session_id")) for row in rows})}
            answer = self._server.send("POST", "/api/sdk-sessions/batch", wanted)
            sessions = self._server.read(answer, list[Json]) if answer.is_success else []
            ids = {str(s.get("memory_session_id")): s.get("content_session_id") for s in sessions}
            for row in rows:
                row["content_session_id"] = ids.get(str(row.get("memory_session_id")))
        return [{name: value for name, value in row.items() if value is not None} for row in rows]
