"""Stores as agent-relay and claude-mem write them."""

import hashlib
import json
import os
import sqlite3
import uuid
from pathlib import Path

from tests.support.tracker_servers import Loopback


class Database:
    """Left open, so that its rows are only in the write-ahead log, as while the tool runs."""

    def __init__(self, path, schema):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self.db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self.db.row_factory = sqlite3.Row
        self.db.executescript(f"PRAGMA journal_mode = WAL; {schema}")

    def __del__(self):
        self.db.close()

    def insert(self, table, **row):
        values = [json.dumps(v) if isinstance(v, list | dict) else v for v in row.values()]
        marks = ", ".join("?" * len(row))
        self.db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", values)


class Relay1(Database):
    def __init__(self, root):
        name = hashlib.sha256(os.fsencode(root.resolve())).hexdigest()[:12]
        schema = "CREATE TABLE messages (id, ts, sender, recipient, topic, kind, body, data)"
        super().__init__(Path.home() / ".agent-relay" / name / "messages.sqlite", schema)

    def send(self, ts, sender, recipients, body, **fields):
        for delay, recipient in enumerate(recipients.split()):
            row = {"id": str(uuid.uuid4()), "ts": ts + delay, "kind": "message", "body": body}
            self.insert("messages", **row, sender=sender, recipient=recipient, **fields)


class Relay2:
    def __init__(self, root):
        self.path = root / ".agent-relay" / "messages" / "2026-03-14.jsonl"
        self.path.parent.mkdir(parents=True)

    def write(self, record):
        with self.path.open("a") as file:
            file.write(json.dumps(record) + "\n")

    def send(self, ts, sender, recipients, body, **fields):
        for delay, recipient in enumerate(recipients.split()):
            id = uuid.uuid4().hex
            message = {"id": id, "ts": ts + delay, "from": sender, "to": recipient, "body": body}
            flags = {"kind": "message", "is_urgent": False, "is_broadcast": " " in recipients}
            self.write({"type": "message", "message": message | flags | fields})
            self.write({"type": "status", "id": id, "status": "acked", "ts": ts})
        return id


class ClaudeMem(Database):
    def __init__(self, old=False):
        self.memory = "sdk_session_id" if old else "memory_session_id"
        self.content = "claude_session_id" if old else "content_session_id"
        shared = f"id INTEGER PRIMARY KEY, {self.memory}, project, created_at_epoch"
        newer = "" if old else ", merged_into_project"
        schema = f"""
            CREATE TABLE sdk_sessions
                (id INTEGER PRIMARY KEY, {self.content} UNIQUE, {self.memory}, project);
            CREATE TABLE observations ({shared}, type, title, subtitle, narrative, text, facts,
                concepts, files_read, files_modified {newer});
            CREATE TABLE session_summaries ({shared}, request, learned, completed, notes {newer});
            CREATE TABLE user_prompts (id INTEGER PRIMARY KEY, {self.content}, prompt_text,
                created_at_epoch {"" if old else ", session_db_id"});
            {"" if old else "CREATE TABLE tool_uses (id, content_session_id, cwd)"}"""
        super().__init__(Path.home() / ".claude-mem" / "claude-mem.db", schema)

    def add(self, table, ts, session="one", project="shop", **fields):
        sql = "INSERT OR IGNORE INTO sdk_sessions VALUES (NULL, ?, ?, ?)"
        self.db.execute(sql, (session, f"memory-{session}", project))
        if table == "user_prompts":
            fields[self.content] = session
        else:
            fields |= {self.memory: f"memory-{session}", "project": project}
        self.insert(table, created_at_epoch=ts, **fields)

    def observe(self, ts, title, type="discovery", **fields):
        self.add("observations", ts, title=title, type=type, **fields)


class ClaudeMemWorker(Loopback):
    """Serves a `ClaudeMem`. Its pages overlap, as they do when rows arrive during a listing."""

    LISTS = {
        "/api/observations": "SELECT * FROM observations",
        "/api/summaries": """SELECT t.id, t.project, request, learned, completed, created_at_epoch,
            content_session_id AS session_id
            FROM session_summaries t JOIN sdk_sessions USING (memory_session_id)""",
        "/api/prompts": """SELECT t.*, project
            FROM user_prompts t JOIN sdk_sessions USING (content_session_id)""",
    }

    def __init__(self, store):
        super().__init__()
        self.rows = lambda sql: [dict(row) for row in store.db.execute(sql)]

    def answer(self, request):
        if request.path == "/api/projects":
            return 200, {
                "projects": [r["project"] for r in self.rows("SELECT * FROM sdk_sessions")]
            }
        if request.path == "/api/sdk-sessions/batch":
            return 200, self.rows("SELECT * FROM sdk_sessions")
        if request.path.startswith("/api/session/"):
            id = int(request.path.rpartition("/")[2])
            return 200, self.rows(f"SELECT * FROM session_summaries WHERE id = {id}")[0]
        rows = self.rows(f"{self.LISTS[request.path]} ORDER BY created_at_epoch DESC")
        start = max(int(request.query["offset"]) - 2, 0)
        end = start + min(int(request.query["limit"]), 100)
        return 200, {"items": rows[start:end], "hasMore": end < len(rows)}
