"""The server's guard, its JSON API and the `ui` command."""

import json
import stat
import subprocess

import httpx
import jsonschema
import pytest

from tests.support.repos import COMMAND, Repo
from tests.support.viewer_server import TOKEN, serving
from trajectories import api

SHOP = "/api/projects/shop"
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def client(project):
    with serving(project) as client:
        yield client


def start(client, title="Fix the sums"):
    started = client.post(f"{SHOP}/trajectories", json={"title": title})
    assert started.status_code == 201, started.text
    return started.json()["trajectory"]["id"]


def test_every_route_needs_the_token(client, project):
    id = start(client, "A private title")
    pages = ["/", f"/p/{project.id}", f"/p/shop/t/{id}", f"/p/shop/export/{id}", "/missing"]
    for path in [*pages, "/api/openapi.json", "/api/projects", f"{SHOP}/trajectories"]:
        for given in ("", "Bearer", "Bearer wrong", f"Basic {TOKEN}", b"Bearer \xe9"):
            refused = client.get(path, headers={"Authorization": given})
            assert refused.status_code == 401
            assert "private" not in refused.text and project.id not in refused.text
    bare = {"Authorization": "", "Cookie": f"token={TOKEN}"}
    assert client.get("/", headers=bare).status_code == 401
    assert client.post(f"{SHOP}/trajectories?token={TOKEN}", headers=bare).status_code == 401
    opened = client.get(f"/?token={TOKEN}", headers=bare)
    assert "A private title" in opened.text
    assert TOKEN not in opened.text and "set-cookie" not in opened.headers
    assert "default-src 'none'" in opened.headers["content-security-policy"]


def test_other_hosts_and_origins_are_refused_even_with_the_token(client):
    port = client.base_url.port
    for headers in (
        {"Host": f"rebound.invalid:{port}"},
        {"Origin": "https://site.invalid"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
    ):
        refused = client.post(f"{SHOP}/trajectories", json={"title": "No"}, headers=headers)
        assert refused.status_code == 403
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert client.get(f"{SHOP}/trajectories", headers=own).json() == []


def test_a_program_records_completes_remembers_and_recalls(client, repo):
    document = client.get("/api/openapi.json").json()

    def send(method, route, id="", **options):
        """Checks the answer against the OpenAPI document."""
        path = f"/api/projects/{{project}}{route}"
        params = {"agent": "planner", **options.pop("params", {})}
        got = client.request(method, path.format(project="shop", id=id), params=params, **options)
        promised = document["paths"][path][method]["responses"][str(got.status_code)]
        schema = promised["content"]["application/json"]["schema"]
        jsonschema.validate(got.json(), schema | {"components": document["components"]})
        return got.json()

    id = send("post", "/trajectories", json={"title": "Fix the sums"})["trajectory"]["id"]
    change = {"file_path": "app.py", "old_string": "a - b", "new_string": "a + b"}
    run = {"type": "tool_call", "tool": "Bash", "input": {"command": "pytest"}}
    events = [
        {"type": "chapter", "text": "Find it"},
        {"type": "prompt", "text": f"Sums are wrong. Use {SECRET}"},
        run | {"status": "failed", "output": "AssertionError: 1 != 3"},
        {"type": "tool_call", "tool": "Edit", "input": change},
        run | {"output": "1 passed"},
        {"type": "decision", "question": "Rounding", "chosen": "Banker's", "alternatives": ["Up"]},
        {"type": "message", "to": "reviewer", "text": "Ready"},
        {"type": "usage", "model": "small", "output": 7},
    ]
    keyed = [each | {"key": str(number)} for number, each in enumerate(events)]
    recorded = send("post", "/trajectories/{id}/events", id, json=keyed)
    again = send("post", "/trajectories/{id}/events", id, json=keyed)
    assert [each["id"] for each in again] == [each["id"] for each in recorded]
    send("post", "/trajectories/{id}/complete", id, json={"summary": "Sums add up."})
    lesson = send("post", "/lessons", json={"text": "Round money with banker's rounding"})
    assert lesson["status"] == "proposed"

    story = send("get", "/trajectories/{id}", id, params={"detail": "full"})
    steps = story["chapters"][0]["events"]
    assert [each.get("kind") for each in steps] == [None, "test", "edit", "test", None, None]
    assert {each["agent"] for each in steps} == {"planner"}
    assert story["files"] == ["app.py"] and story["tokens"] == {"small": {"output": 7}}
    assert story["trajectory"]["status"] == "completed" and SECRET not in json.dumps(story)
    assert id in [
        each["trajectoryId"] for each in send("get", "/search", params={"q": "sums"})["hits"]
    ]
    assert "Banker's" in send("get", "/trajectories/{id}/brief", id)["text"]
    assert repo.git("status", "--short") == ""


def test_no_field_stores_a_secret(client, project):
    begun = {"title": f"Use {SECRET}", "description": SECRET, "tags": [SECRET]}
    id = client.post(f"{SHOP}/trajectories", json=begun).json()["trajectory"]["id"]
    events = [
        *({"type": type, "text": f"Use {SECRET}"} for type in ("reply", "note", "chapter")),
        {"type": "message", "to": SECRET, "text": SECRET, "key": SECRET},
        {"type": "tool_call", "tool": SECRET, "input": {SECRET: SECRET}, "output": SECRET},
        {"type": "decision", "question": SECRET, "alternatives": [SECRET]},
        {"type": "usage", "model": SECRET},
    ]
    sent = client.post(f"{SHOP}/trajectories/{id}/events?agent={SECRET}", json=events)
    assert sent.status_code == 201
    assert SECRET not in repr(project.store.rows("SELECT * FROM record"))


def test_an_agents_private_notes_stay_its_own(client):
    note = {"text": "Prefer small diffs in payments", "scope": "agent"}
    assert client.post(f"{SHOP}/lessons?agent=one", json=note).status_code == 201
    for agent, seen in (("one", 1), ("two", 0)):
        assert len(client.get(f"{SHOP}/lessons?status=all&agent={agent}").json()) == seen
    assert client.get(f"{SHOP}/lessons?status=all&agent=User").status_code == 400


def test_bad_input_gets_one_line_and_records_nothing(client, project):
    id = start(client)
    good, route = {"type": "note", "text": "Fine"}, f"{SHOP}/trajectories/{id}/events"
    as_json = {"Content-Type": "application/json"}
    for status, named, options in (
        (422, "txet", {"json": [good, good | {"txet": "x"}]}),
        (422, "ts", {"json": [good | {"ts": 1_700_000_000}]}),
        (400, "empty", {"json": [good, good | {"text": " "}]}),
        (422, "JSON", {"content": "[{", "headers": as_json}),
        (413, "4 MiB", {"json": [good | {"text": "x" * (5 << 20)}]}),
        (413, "4 MiB", {"content": iter([b" " * (1 << 20)] * 5), "headers": as_json}),
    ):
        refused = client.post(route, **options)
        assert (refused.status_code, named in refused.json()["error"]) == (status, True)
    assert api.story(project, id).events == []
    assert client.post(f"{SHOP}/trajectories/traj_none/events", json=[good]).status_code == 404
    assert client.get("/api/projects/../trajectories").status_code == 404
    assert "No trajectory matches" in client.get("/p/shop/t/traj_none").text


def test_projects_do_not_mix(client, tmp_path):
    api.new(Repo.create(tmp_path / "other").project(), "Elsewhere")
    assert [each["name"] for each in client.get("/api/projects").json()] == ["other", "shop"]
    assert "Elsewhere" in client.get("/p/other").text
    assert "Elsewhere" not in client.get("/p/shop").text


def test_search_is_left_to_a_running_worker(repo):
    repo.env["TRAJECTORY_WORKER"] = "on"
    api.new(repo.project(), "Fix the sums")
    repo.run("worker", "start")
    before = repo.json("worker", "status")["requests"]
    with serving(repo.project()) as client:
        for _ in range(3):
            assert "<mark>sums</mark>" in client.get("/p/shop?q=--sums&since=7d").text
    assert repo.json("worker", "status")["requests"] >= before + 3


def test_ui_keeps_its_token_private_and_runs_once(repo, project, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$@" > "{tmp_path}/arguments"\n')
    browser.chmod(0o700)
    words = [COMMAND, "ui", "--port", "0", "--no-open"]
    with subprocess.Popen(words, cwd=repo.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            address = json.loads((project.home / "viewer.json").read_text())
            assert url == f"{address['url']}/p/{project.id}?token={address['token']}"
            assert "Nothing is recorded" in httpx.get(url, trust_env=False, timeout=60).text
            assert repo.run("ui", env={"BROWSER": str(browser)}).stdout.strip() == url
            launcher = project.home / "viewer.html"
            assert (tmp_path / "arguments").read_text().strip() == launcher.as_uri()
            assert url in launcher.read_text()
            assert {stat.S_IMODE(f.stat().st_mode) for f in project.home.glob("viewer.*")} == {
                0o600
            }
        finally:
            server.terminate()
    assert server.returncode == 0
    assert not launcher.exists() and not (project.home / "viewer.json").exists()
