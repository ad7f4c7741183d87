"""A scratch PostgreSQL server on loopback, and a proxy that cuts or holds up its connections."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

PASSWORD = "correct-horse-battery"


def programs():
    """The folder of the server's programs, or None."""
    on_path = shutil.which("initdb")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return Path(on_path).parent if on_path else debian[-1].parent if debian else None


class Postgres:
    def __init__(self, port):
        self.port = port

    def url(self, database, user="owner", password=PASSWORD, port=None):
        address = f"127.0.0.1:{port or self.port}"
        return f"postgresql://{user}:{password}@{address}/{database}?sslmode=disable"

    def connect(self, database="postgres"):
        return psycopg.connect(self.url(database), autocommit=True)

    def sql(self, database, statement, *parameters):
        with self.connect(database) as db:
            cursor = db.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, template="template0"):
        name = f"team_{uuid.uuid4().hex[:12]}"
        self.sql("postgres", f"CREATE DATABASE {name} TEMPLATE {template}")
        return name


@contextmanager
def running(*, durable):
    """PostgreSQL refuses to run as root, so then it runs as the user that its package made."""
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder, socket.socket() as free:

        def run(program, *args):
            command = [programs() / program, "-D", f"{folder}/data", *args]
            env = {"LC_ALL": "C"}
            subprocess.run(command, user=user, cwd=folder, env=env, check=True, capture_output=True)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
            shutil.chown(f"{folder}/password", user)
        run("initdb", "-U", "owner", "-E", "UTF8", "-A", "scram-sha-256", "--pwfile=password", "-N")
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync={'on' if durable else 'off'}"
        run("pg_ctl", "start", "-w", "-l", "log", "-o", options)
        try:
            yield Postgres(port)
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


class Proxy:
    """`cut_after`: the bytes, both ways, that a connection may carry.

    `lose_answer_to`: the server gets a request with these bytes, and its answer is never seen.
    `hold`: a request with these bytes sets `holding`, and waits for `release`.
    """

    def __init__(self, target):
        self._target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.cut_after = self.lose_answer_to = self.hold = None
        self.holding, self.release = threading.Event(), threading.Event()
        self.carried = self.connections = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.release.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._join, args=(client,), daemon=True).start()

    def _join(self, client):
        state = {"left": self.cut_after, "deaf": False}
        with client, socket.create_connection(("127.0.0.1", self._target)) as server:
            answers = threading.Thread(target=self._carry, args=(server, client, state, False))
            answers.start()
            self._carry(client, server, state, True)
            answers.join()

    def _carry(self, source, sink, state, asking):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and (asking or not state["deaf"]):
                if asking and self.hold and self.hold in data:
                    self.hold = None
                    self.holding.set()
                    self.release.wait()
                if asking and self.lose_answer_to and self.lose_answer_to in data:
                    state["deaf"] = True
                if state["left"] is not None:
                    if len(data) > state["left"]:
                        sink.sendall(data[: state["left"]])
                        break
                    state["left"] -= len(data)
                self.carried += len(data)
                sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
