"""The viewer, served from a thread of the test's process."""

import socket
import threading
from contextlib import contextmanager

import httpx
import uvicorn

from trajectories.viewer.app import create

TOKEN = "made-up-token"


@contextmanager
def serving(project, port=0, token=TOKEN):
    """A client that has the token."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        port = listener.getsockname()[1]
        config = uvicorn.Config(create(project, token, port), lifespan="off", log_config=None)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        options = {"timeout": 60, "trust_env": False, "follow_redirects": True}
        headers = {"Authorization": f"Bearer {token}"}
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}", headers=headers, **options
            ) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()
