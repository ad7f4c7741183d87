"""The real model and real Chroma. Whatever opens Chroma here runs in a process of its own."""

import json
import os
import random
import shutil
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest
from filelock import FileLock

from tests.support.package_copy import until
from tests.support.repos import COMMAND
from tests.support.search_samples import DECISIONS, PARAPHRASE, decide, past
from trajectories.search.settings import SearchSettings

pytestmark = pytest.mark.usefixtures("embedding_model")


@pytest.fixture
def decided(project):
    return decide(project)


@pytest.fixture
def recall(project):
    return project.folder / "recall"


SEARCH = """
import sys
from trajectories import api
found = api.search(api.open_project(), sys.argv[1])
print(found.hits[0].title, *found.notices, sep="\\n", end="")
"""


def answers(repo, env=None):
    """Asserts that the paraphrase is understood, and returns the notices.

    Through the Python API, which uses Chroma as the worker does.
    """
    words, env = [sys.executable, "-c", SEARCH, PARAPHRASE], {**os.environ, **(env or {})}
    printed = subprocess.check_output(words, cwd=repo.root, env=env, text=True)
    title, _, notices = printed.partition("\n")
    assert title == "Money"
    return notices


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def seal(recall):
    with suppress(FileNotFoundError):
        return json.loads((recall / "chroma.seal").read_text())
    return {}


def assert_chroma_is_whole(recall):
    held = query(recall / "chroma" / "chroma.sqlite3", "SELECT embedding_id FROM embeddings")
    kept = query(recall / "index.sqlite", "SELECT n FROM vector")
    assert sorted(int(id) for (id,) in held) == sorted(n for (n,) in kept)
    assert seal(recall)["count"] == len(kept) > 0


def add_random_vectors(recall, number):
    """Enough for Chroma to write its graph to disk, without the time that embedding takes."""
    dice = random.Random(0)
    with closing(sqlite3.connect(recall / "index.sqlite")) as db, db:
        rows = [(n, dice.randbytes(384)) for n in range(number)]
        db.executemany("INSERT INTO vector VALUES (NULL, ?, ?)", rows)


def test_a_paraphrase_is_found_with_no_worker_and_no_command(repo, decided, recall):
    assert repo.json("search", PARAPHRASE, env={"TRAJECTORY_SEARCH_MODEL": "off"}) == []
    by_scan = repo.json("search", PARAPHRASE)
    assert by_scan[0]["title"] == "Money"
    assert not (recall / "chroma").exists()
    repo.write(".env", "CHROMA_API_IMPL=chromadb.api.fastapi.FastAPI\nMIGRATIONS=db/\n")
    assert answers(repo) == ""
    assert_chroma_is_whole(recall)
    assert repo.json("search", "volcano eruption") == []
    assert repo.json("search", PARAPHRASE, "--type", "decision")[0]["title"] == "Money"


def test_reads_and_edits_are_not_embedded(repo):
    session = repo.session()
    session.prompt("Make the add function return the sum")
    before = repo.json("index")
    session.read("app.py")
    session.edit("app.py", "a - b", "a + b")
    after = repo.json("index")
    assert after["documents"] > before["documents"]
    assert after["vectors"] == before["vectors"] > 0


def test_narration_is_found_by_its_words_and_has_no_vector(repo):
    session = repo.session()
    session.prompt("Find out why the build fails")
    session.stop("The cache was stale.")
    before = repo.json("index")["vectors"]
    session.say("Now the tokenizer:")
    session.say("It is flaky. Let me run it again.")
    session.stop("Two tests share a port.")
    assert repo.json("index")["vectors"] == before + 1
    assert repo.json("search", "tokenizer")[0]["snippet"] == "Now the tokenizer:"


def test_eight_searches_at_once(repo, decided, recall):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: answers(repo), range(8))) == [""] * 8
    assert_chroma_is_whole(recall)


def test_a_deleted_or_garbled_chroma_is_made_again(repo, decided, recall):
    repo.run("index")
    shutil.rmtree(recall / "chroma")
    answers(repo)
    assert_chroma_is_whole(recall)
    for name in ("*.bin", "chroma.sqlite3"):
        files = list((recall / "chroma").rglob(name))
        assert files
        for file in files:
            file.write_bytes(random.Random(0).randbytes(file.stat().st_size))
        answers(repo)
        assert_chroma_is_whole(recall)


def test_a_kill_during_a_flush(repo, decided, recall):
    repo.run("index")
    add_random_vectors(recall, 4000)
    with subprocess.Popen([COMMAND, "index"], cwd=repo.root) as indexing:
        # This file first appears as Chroma flushes its graph.
        until(lambda: list(recall.glob("chroma/*/index_metadata.pickle")) and not seal(recall))
        indexing.kill()
    answers(repo)
    repo.run("index")
    assert_chroma_is_whole(recall)


def test_changing_the_model_indexes_again(repo, decided, recall, downloaded_model, tmp_path):
    repo.run("index")
    before = query(recall / "index.sqlite", "SELECT n FROM vector")
    other = shutil.copytree(downloaded_model, tmp_path / "other")
    with next(other.rglob("*.onnx")).open("ab") as weights:
        weights.write(b"\x32\x01x")  # ONNX's `doc_string`: the same model in another file.
    answers(repo, {"TRAJECTORY_SEARCH_MODEL": str(other)})
    after = query(recall / "index.sqlite", "SELECT n FROM vector")
    assert len(after) == len(before)
    assert set(after).isdisjoint(before)
    assert_chroma_is_whole(recall)


def test_a_broken_model_leaves_keywords(repo, decided, tmp_path):
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("garbage")
    done = repo.run("search", "cents", env={"TRAJECTORY_SEARCH_MODEL": str(tmp_path)})
    assert "Money" in done.stdout
    assert "keyword only" in done.stderr


def test_index_fetches_the_model_by_name(repo, decided, downloaded_model):
    env = {"TRAJECTORY_SEARCH_MODEL": "", "HF_HUB_CACHE": str(Path(downloaded_model).parents[2])}
    assert repo.json("index", "--rebuild", env=env)["model"] == SearchSettings().model
    assert answers(repo, {"TRAJECTORY_SEARCH_MODEL": ""}) == ""


def test_the_viewer_soon_lets_go_of_chroma(repo, decided, recall):
    words = [COMMAND, "ui", "--port", "0", "--no-open"]
    with subprocess.Popen(words, cwd=repo.root, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            url = viewer.stdout.readline().strip() + "&q=anything"
            assert httpx.get(url, timeout=120, trust_env=False).status_code == 200
            assert (recall / "chroma").is_dir()
            with FileLock(recall / "chroma.lock", timeout=60):
                assert viewer.poll() is None
        finally:
            viewer.terminate()


def test_the_worker_embeds_and_gives_chroma_up_to_forget(repo, project, decided, recall):
    worker = {"TRAJECTORY_WORKER": "on"}
    past(project, "secret", "The xylophonist keeps quartzite under the stairs")
    repo.run("worker", "start", env=worker)
    repo.run("status", env=worker)
    until(lambda: seal(recall).get("count", 0) > len(DECISIONS))
    assert repo.json("search", "xylophonist", env=worker)[0]["trajectoryId"] == "traj_secret"
    vectors = set(query(recall / "index.sqlite", "SELECT data FROM vector"))

    assert "Vectors" not in repo.run("forget", "traj_secret", "--yes", env=worker).stdout

    ((gone,),) = vectors - set(query(recall / "index.sqlite", "SELECT data FROM vector"))
    for file in filter(Path.is_file, project.folder.rglob("*")):
        content = file.read_bytes() if file.exists() else b""
        assert not any(trace in content for trace in (b"xylophon", b"quartzit", gone)), file
    assert repo.json("search", "xylophonist quartzite", env=worker) == []
    answers(repo, worker)


@pytest.fixture
def server(tmp_path):
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    words = ["run", "--host", "127.0.0.1", "--port", str(port), "--path", str(tmp_path / "served")]
    url = f"http://127.0.0.1:{port}"

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/api/v2/heartbeat").is_success

    program = Path(sys.executable).with_name("chroma")
    env = {**os.environ, "ANONYMIZED_TELEMETRY": "false"}
    with subprocess.Popen([program, *words], env=env, stdout=subprocess.DEVNULL) as process:
        try:
            until(is_up)
            yield url, process
        finally:
            process.kill()


def test_a_chroma_server(repo, project, decided, recall, server):
    url, process = server
    collections = f"{url}/api/v2/tenants/default_tenant/databases/default_database/collections"
    setting = f'[search]\nchroma_url = "{url}"\n'

    def served():
        listed = httpx.get(collections).json()
        return [httpx.get(f"{collections}/{each['id']}/count").json() for each in listed]

    repo.write(".trajectory/config.toml", setting)
    repo.run("index")
    assert served() == []

    project.settings.user_file.write_text(setting)
    assert served() == []
    vectors = repo.json("index")["vectors"]
    assert served() == [vectors]
    assert not (recall / "chroma").exists()
    assert answers(repo) == ""

    repo.run("forget", decided["Login"].trajectory, "--yes")
    assert served() == []
    assert answers(repo) == ""

    process.kill()
    process.wait()
    assert "server did not answer" in answers(repo)


def test_chroma_holds_only_the_latest_vectors_and_the_older_are_found(repo, decided, recall):
    repo.run("index")
    add_random_vectors(recall, 1500)
    repo.run("index")
    small = f"from trajectories.search import chroma; chroma._MOST_HELD = 100{SEARCH}"
    command = [sys.executable, "-c", small, PARAPHRASE]
    assert subprocess.check_output(command, cwd=repo.root, env=repo.environment()) == b"Money"
    held = query(recall / "chroma" / "chroma.sqlite3", "SELECT embedding_id FROM embeddings")
    latest = query(recall / "index.sqlite", "SELECT n FROM vector ORDER BY n DESC LIMIT 50")
    assert {int(id) for (id,) in held} == {n for (n,) in latest}


def test_a_search_says_when_chroma_is_being_rebuilt(repo, project, decided, recall):
    past(project, "many", *(f"Note {n} on it" for n in range(520)))
    repo.run("index")
    shutil.rmtree(recall / "chroma")
    # As the worker does, which leaves refilling Chroma to its spare time.
    warm = (
        "from trajectories import api;"
        "print(api.search(api.open_project(), 'prices', warm=True).notices)"
    )
    done = subprocess.run([sys.executable, "-c", warm], cwd=repo.root, capture_output=True)
    assert b"Chroma is being rebuilt" in done.stdout
    assert answers(repo) == ""
