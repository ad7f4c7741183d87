import json
import os
import sys
import time

import pytest

from tests.support.tracker_servers import GitHub, Linear, Loopback
from trajectories import plugins
from trajectories.adapters.github import _token
from trajectories.errors import BadInput, RemoteError
from trajectories.parse.branch_names import issue_in_branch
from trajectories.tasks import trackers

MARKER = "`marker`"
ENTERPRISE = {"GITHUB_API_URL": "https://git.test/api/v3"}


@pytest.fixture
def github(repo):
    repo.git("remote", "add", "origin", "git@github.com:acme/shop.git")
    with GitHub() as server:
        repo.env |= server.env
        yield server


@pytest.fixture
def linear(repo):
    with Linear() as server:
        repo.env |= server.env
        yield server


@pytest.fixture
def program(repo, tmp_path):
    """Puts a Python script on the PATH under a name."""
    folder = tmp_path / "bin"
    folder.mkdir()
    repo.env["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"

    def install(name, source):
        (folder / name).write_text(f"#!{sys.executable}\nimport json, sys\n{source}")
        (folder / name).chmod(0o755)

    return install


def fetch(repo, reference, system="", **env):
    project = repo.project(env)
    return trackers.fetch(project, trackers.parse_reference(project, reference, system))


def post(repo, reference, system, text, **env):
    project = repo.project(env)
    issue = trackers.parse_reference(project, reference, system)
    return plugins.tracker(system).publish(issue, f"{text}\n\n{MARKER}", MARKER, project.site)


@pytest.mark.parametrize(
    ("branch", "key"),
    [
        ("ENG-456", "ENG-456"),
        ("feature/PROJ-7_login", "PROJ-7"),
        ("eng-456-add-coupons", "ENG-456"),
        ("kim/eng-45-add-coupons", "ENG-45"),
        ("123-fix-login-page", "#123"),
        ("fix/issue-9", "#9"),
        ("gh-77-crash", "#77"),
        ("UTF-8-for-ENG-3", "ENG-3"),
    ],
)
def test_a_branch_named_after_an_issue(branch, key):
    assert issue_in_branch(branch).id == key


def test_numbers_in_a_branch_that_are_not_issues():
    branches = """main utf-8 release-2 python-3 fix/UTF-8 SHA-256 sha-256-hashes fix/CVE-2026-1234
        node-18 kim/react-19-upgrade-the-app redis-7 nginx-12 2026-03-cleanup 2026-road-map
        404-page-design 64-bit-build fix-500 rfc-9110 dependabot/pip/ruff-120-x-y release/ABC-1.2
        v2-100 high-10 issue-1.2 plan-2027"""
    assert [name for name in branches.split() if issue_in_branch(name)] == []


@pytest.mark.parametrize(
    "reference",
    ["7", "#7", " acme/shop#7", "https://github.com/acme/shop/issues/7#issuecomment-1"],
)
def test_every_spelling_of_a_github_issue(repo, github, reference):
    issue, problem = fetch(repo, reference)
    assert (issue.system, issue.id, problem) == ("github", "acme/shop#7", "")
    assert (issue.title, issue.state) == ("Totals are off by a cent", "open")
    assert (issue.description, issue.url) == (github.issue["body"], github.issue["html_url"])
    assert github.requests[0].headers["authorization"] == f"Bearer {GitHub.TOKEN}"


@pytest.mark.parametrize(
    "remote",
    [
        "https://someone:secret@github.com/acme/shop/",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "github.com-work:acme/shop.git",
    ],
)
def test_the_repository_is_a_forks_upstream(repo, remote):
    repo.git("remote", "add", "origin", "https://github.com/fork/shop")
    repo.git("remote", "add", "upstream", remote)
    issue = trackers.parse_reference(repo.project(), "7", "github")
    assert (issue.id, issue.url) == ("acme/shop#7", "https://github.com/acme/shop/issues/7")


def test_references_that_no_tracker_claims(project):
    jira = trackers.parse_reference(project, "https://jira.example.invalid/browse/OPS-12")
    assert (jira.system, jira.id) == ("plain", "OPS-12")
    assert trackers.fetch(project, jira) == (jira, "")
    assert trackers.parse_reference(project, "ENG-456").system == "plain"
    for text, system in [("../x#1", "github"), ("a/..#1", "github"), ("--x-1", "beads"), ("", "")]:
        with pytest.raises(BadInput):
            trackers.parse_reference(project, text, system)


def test_fetched_text_is_redacted_and_bounded(repo, github):
    secret = "ghp_" + "a1B2" * 9
    github.issue |= {"title": "A\x1b[2J\ntitle", "body": f"Use {secret} " + "word " * 9000}
    github.issue |= {"state": "closed", "pull_request": {"merged_at": "2026-01-01T00:00:00Z"}}
    issue, _ = fetch(repo, "7")
    assert (issue.title, issue.state) == ("A title", "merged")
    assert secret not in issue.description and len(issue.description) <= 8000


def test_the_token_comes_from_gh_for_that_host_or_is_left_out(repo, github, program):
    program("gh", "print('token-for-' + sys.argv[-1])")
    fetch(repo, "7", GITHUB_TOKEN="")
    program("gh", "sys.exit(1)")
    assert fetch(repo, "7", GITHUB_TOKEN="")[1] == ""
    assert "GITHUB_TOKEN" in fetch(repo, "8", GITHUB_TOKEN="")[1]
    sent = [request.headers.get("authorization") for request in github.requests]
    assert sent == ["Bearer token-for-127.0.0.1", None, None]
    with pytest.raises(RemoteError, match="needs a token"):
        post(repo, "7", "github", "story", GITHUB_TOKEN="")


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({}, "gh"),
        ({"GH_TOKEN": ""}, "github"),
        ({"GITHUB_API_URL": "https://api.acme.ghe.com"}, "gh"),
        (ENTERPRISE, ""),
        (ENTERPRISE | {"GH_ENTERPRISE_TOKEN": "own", "GITHUB_ENTERPRISE_TOKEN": "other"}, "own"),
        (ENTERPRISE | {"GITHUB_ACTIONS": "true", "GITHUB_SERVER_URL": "https://github.com"}, ""),
        (
            ENTERPRISE | {"GITHUB_ACTIONS": "true", "GITHUB_SERVER_URL": "https://git.test"},
            "github",
        ),
    ],
)
def test_each_host_gets_its_own_token(repo, program, env, expected):
    program("gh", "sys.exit(1)")
    site = repo.project({"GH_TOKEN": "gh", "GITHUB_TOKEN": "github"} | env).site
    assert _token(site) == expected


@pytest.mark.parametrize("login", ["release-app[bot]", "github-actions[bot]"])
def test_an_app_updates_its_own_comment(repo, github, login):
    github.login = login
    github.comment("other-app[bot]", f"copied\n\n{MARKER}")
    assert post(repo, "7", "github", "one") == post(repo, "7", "github", "two")
    assert [each["body"].split()[0] for each in github.comments] == ["copied", "two"]


def test_a_linear_oauth_token_needs_no_prefix(repo, linear):
    linear.KEY = f"Bearer {linear.KEY}"
    assert post(repo, "ENG-456", "linear", "one") == post(repo, "ENG-456", "linear", "two")
    assert len(linear.comments) == 1


def test_a_token_goes_nowhere_else(repo, github):
    with Loopback() as other:
        github.scripted = [(302, {}, {"Location": f"{other.url}/repos/acme/shop/issues/7"})]
        assert "another server" in fetch(repo, "7")[1]
        github.scripted = [(200, github.issue), (200, [], {"Link": f'<{other.url}>; rel="next"'})]
        with pytest.raises(RemoteError, match="another server"):
            post(repo, "7", "github", "story")
        github.requests.clear()
        elsewhere = other.url.replace("127.0.0.1", "localhost")
        assert "GITHUB_API_URL" in fetch(repo, f"{elsewhere}/acme/shop/issues/7", "github")[1]
        repo.git("remote", "set-url", "origin", f"{elsewhere}/acme/shop.git")
        assert "GITHUB_API_URL" in fetch(repo, "7", "github")[1]
    assert other.requests == github.requests == []


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((410, {"message": "Gone"}), "deleted"),
        ((401, {"message": "Bad credentials"}), "valid GITHUB_TOKEN"),
        ((403, {"message": "Resource not accessible"}), "may read and write"),
        ((403, {"message": "secondary rate limit"}), "again in 1 min"),
        ((429, {}, {"Retry-After": 600}), "again in 10 min"),
        ((502, b"<html>"), "502"),
        ((200, b"<html>Sign in to the network"), "not understood"),
    ],
)
def test_a_failed_fetch_keeps_the_link_and_says_why(repo, github, reply, said):
    github.scripted = [reply]
    issue, problem = fetch(repo, "7")
    assert (issue.id, issue.title) == ("acme/shop#7", "")
    assert said in problem and "\n" not in problem


def test_offline_with_no_remote_or_with_a_mangled_token(repo, github):
    with Loopback() as closed:
        pass
    assert "could not be reached" in fetch(repo, "7", GITHUB_API_URL=closed.url)[1]
    problem = fetch(repo, "7", GITHUB_TOKEN="first\nsecond")[1]
    assert "odd characters" in problem and "second" not in problem
    repo.git("remote", "remove", "origin")
    assert "OWNER/REPO#7" in fetch(repo, "7", "github")[1]


def test_a_short_rate_limit_is_waited_out(repo, github):
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) - 1}
    github.scripted = [(403, {}, spent), (429, {}, {"Retry-After": 0})]
    assert fetch(repo, "7")[0].title == github.issue["title"]


def test_only_our_own_comment_is_updated_on_whatever_page(repo, github):
    copied = f"copied\n\n{MARKER}"
    github.comment("stranger", copied)
    github.comment("me", f"> {MARKER}")
    for number in range(230):
        github.comment("other", f"remark {number}")
    first = post(repo, "acme/old#3", "github", "one")
    assert post(repo, "acme/old#3", "github", "two") == first
    assert len(github.comments) == 233
    assert [github.comments[at]["body"] for at in (0, -1)] == [copied, f"two\n\n{MARKER}"]


def test_linear_fetches_by_key_or_url(repo, linear):
    for reference in ("eng-456", Linear.ISSUE_URL):
        issue, problem = fetch(repo, reference)
        assert (issue.system, issue.id, issue.title) == ("linear", "ENG-456", "Add coupons")
        assert (issue.state, issue.url, problem) == ("In Progress", Linear.ISSUE_URL, "")


def test_linear_failures(repo, linear):
    assert "Entity not found" in fetch(repo, "ENG-1")[1]
    assert "Check LINEAR_API_KEY" in fetch(repo, "ENG-456", LINEAR_API_KEY="wrong")[1]
    assert "Set LINEAR_API_KEY" in fetch(repo, "ENG-456", "linear", LINEAR_API_KEY="")[1]
    assert "workspace" in fetch(repo, "https://linear.app/rival/issue/ENG-456")[1]
    reset = {"X-RateLimit-Requests-Reset": int(time.time() * 1000) + 1_830_000}
    linear.scripted = [(400, Linear.error("Slow down", code="RATELIMITED"), reset), (200, {})]
    assert "again in 30 min" in fetch(repo, "ENG-456")[1]
    assert "no usable issue" in fetch(repo, "ENG-456")[1]


def test_linear_updates_its_comment(repo, linear):
    for number in range(5):
        linear.comment(f"remark {number}")
    assert post(repo, "ENG-456", "linear", "one") == post(repo, "ENG-456", "linear", "two")
    assert [comment["body"] for comment in linear.comments[5:]] == [f"two\n\n{MARKER}"]


BEAD = {"id": "my-app-a1b.2", "title": "Cache prices", "status": "open", "priority": 1}


@pytest.mark.parametrize("reply", [[BEAD], BEAD, {"schema_version": 1, "data": [BEAD]}])
def test_each_shape_that_bd_prints(repo, program, reply):
    program("bd", f"print('a warning', file=sys.stderr); print(json.dumps({reply}))")
    issue, problem = fetch(repo, BEAD["id"], "beads")
    assert (issue.title, issue.state, problem) == ("Cache prices", "open", "")


def test_the_export_stands_in_when_bd_fails(repo, program):
    program("bd", "print(json.dumps({'error': 'no database'})); sys.exit(1)")
    assert "no database" in fetch(repo, BEAD["id"], "beads")[1]
    repo.write(".beads/issues.jsonl", f"{{{BEAD['id']}\r\n\r\n{json.dumps(BEAD)}\r\n")
    issue, problem = fetch(repo, BEAD["id"])
    assert (issue.system, issue.title, problem) == ("beads", "Cache prices", "")


def test_beads_gets_a_comment_only_when_the_story_has_changed(repo, program):
    kept = repo.write("comments.json", "[]")
    program(
        "bd",
        "comments = json.load(open('comments.json'))\n"
        "if sys.argv[2] == 'add':\n"
        "    comments.append({'text': open(sys.argv[5]).read()})\n"
        "    with open('comments.json', 'w') as file: json.dump(comments, file)\n"
        "print(json.dumps(comments))",
    )
    for text in ("one", "one", "two"):
        post(repo, BEAD["id"], "beads", text)
    assert [each["text"][:3] for each in json.loads(kept.read_text())] == ["one", "two"]
