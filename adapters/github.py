"""GitHub issues and pull requests, over the REST API."""

from __future__ import annotations

import re
import subprocess
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec import Struct

from trajectories.errors import RemoteError
from trajectories.git import queries as git
from trajectories.model import Issue, Json
from trajectories.plugins import Site
from trajectories.tasks.trackers import is_marked

from .web import Server, json_object, seconds

if TYPE_CHECKING:
    from httpx import Response

_PUBLIC = "github.com"
#: A server on this machine is a proxy or a mirror, whose address says nothing.
_LOCAL = ("localhost", "127.0.0.1", "::1")
_REPOSITORY = r"(?P<repository>\w[\w.-]*/(?!\.\.?(?:[/#]|$))[\w.-]+?)"
_NUMBER = r"(?P<number>[1-9][0-9]{0,9})"
_SHORT = re.compile(rf"(?:{_REPOSITORY}#|#|gh-)?{_NUMBER}", re.I | re.A)
_URL = re.compile(
    rf"(?:https?://)?(?:[^/@]*@)?(?:www\.)?(?P<host>[\w.-]+)(?P<port>:\d+)?/{_REPOSITORY}"
    rf"/(?:issues|pull)/{_NUMBER}(?:[/?#].*)?",
    re.I | re.A,
)
_REMOTE = re.compile(
    rf"(?:[\w+]+://)?(?:[^/]*@)?(?:www\.|ssh\.)?(?P<host>[\w.-]+)(?::\d+/|:/?|/){_REPOSITORY}"
    r"(?:\.git)?/?",
    re.A,
)
_PAGES = 100


class _User(Struct):
    login: str


class _Issue(Struct):
    title: str
    state: str
    html_url: str
    body: str | None = None
    state_reason: str | None = None
    pull_request: Json | None = None


class _Comment(Struct):
    id: int
    html_url: str
    body: str = ""
    user: _User | None = None


def _api(site: Site) -> str:
    return site.env.get("GITHUB_API_URL", "").strip() or f"https://api.{_PUBLIC}"


def _host(site: Site) -> str:
    """The host whose repositories the API serves."""
    return (urlsplit(_api(site)).hostname or "").removeprefix("api.")


def _is_cloud(host: str) -> bool:
    return host in (_PUBLIC, *_LOCAL) or host.endswith(".ghe.com")


def _token_advice(host: str) -> str:
    return f"{'GITHUB_TOKEN' if _is_cloud(host) else 'GH_ENTERPRISE_TOKEN'} or run `gh auth login`"


def _serves(site: Site, host: str) -> bool:
    return host.lower() in (_host(site), _PUBLIC if _host(site) in _LOCAL else None)


def _remote(site: Site) -> tuple[str, str] | None:
    """The host and name of the repository that holds the issues: a fork's are upstream."""
    urls = git.remote_urls(site.root)
    names = sorted(urls, key=lambda name: (name != "upstream", name != "origin"))
    # Second accounts are reached through SSH aliases such as github.com-work.
    found = [
        (re.sub(r"^github(\.com)?([-_]\w+)?$", _PUBLIC, match["host"].lower()), match["repository"])
        for name in names
        if (match := _REMOTE.fullmatch(urls[name]))
    ]
    return min(found, key=lambda each: not _serves(site, each[0]), default=None)


def _token_names(site: Site) -> tuple[str, ...]:
    """As for `gh`, so that a token for github.com never goes to an Enterprise Server."""
    host = _host(site)
    if _is_cloud(host):
        return "GH_TOKEN", "GITHUB_TOKEN"
    enterprise = "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"
    # In a workflow on that server, GITHUB_TOKEN is the server's own.
    workflow_server = site.env.get("GITHUB_ACTIONS") and site.env.get("GITHUB_SERVER_URL")
    is_own = urlsplit(workflow_server or "").hostname == host
    return (*enterprise, "GITHUB_TOKEN") if is_own else enterprise


def _token(site: Site) -> str:
    for name in _token_names(site):
        if token := site.env.get(name, "").strip():
            return token
    ask = ["gh", "auth", "token", "--hostname", _host(site)]
    try:
        done = subprocess.run(ask, env=site.env, capture_output=True, text=True, timeout=3)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.strip() if done.returncode == 0 else ""


def _limited(response: Response) -> float | None:
    if response.status_code not in (403, 429):
        return None
    if (wait := seconds(response, "retry-after")) is not None:
        return wait
    reset = seconds(response, "x-ratelimit-reset")
    if reset and seconds(response, "x-ratelimit-remaining") == 0:
        return reset - time.time()
    # A 403 can also be a missing permission.
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else None


def _connect(site: Site, token: str) -> Server:
    headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    return Server("GitHub", _api(site), headers, _limited)


def _checked(response: Response) -> Response:
    if not response.is_client_error:
        return response
    message = str(json_object(response).get("message") or response.reason_phrase).rstrip(".")
    token = _token_advice(response.url.host.removeprefix("api."))
    hidden = "Check the number, and that the token can see the repository"
    if "authorization" not in response.request.headers:
        hidden = f"If it is private, set {token}"
    advice = {
        401: f"Set a valid {token}",
        403: "Check that the token may read and write issues there",
        404: hidden,
        410: "The issue was deleted, so link another",
    }.get(response.status_code, "Check the issue")
    raise RemoteError(f"GitHub answered {response.status_code} ({message}). {advice}.")


def _located(issue: Issue, site: Site) -> tuple[str, str]:
    """The repository and number, if the configured server is the one that has them."""
    match = _URL.fullmatch(issue.url) or _SHORT.fullmatch(issue.id)
    if not match:
        raise RemoteError(f"{issue.id} is not a GitHub issue. Link it again as OWNER/REPO#NUMBER.")
    host, repository = match.groupdict().get("host", _host(site)), match["repository"]
    if not repository:
        host, repository = _remote(site) or ("", "")
    if not repository:
        number = match["number"]
        raise RemoteError(f"No git remote names its repository. Link it as OWNER/REPO#{number}.")
    if not _serves(site, host):
        raise RemoteError(f"It is on {host}. If that runs GitHub, set GITHUB_API_URL to its API.")
    return repository, match["number"]


def _state(found: _Issue) -> str:
    if found.pull_request and found.pull_request.get("merged_at"):
        return "merged"
    if found.state == "closed" and found.state_reason in ("not_planned", "duplicate"):
        return f"closed ({found.state_reason.replace('_', ' ')})"
    return found.state


def _comments(server: Server, path: str) -> Iterator[_Comment]:
    page = f"{path}?per_page=100"
    for _ in range(_PAGES):
        response = _checked(server.send("GET", page))
        yield from server.read(response, list[_Comment])
        if "next" not in response.links:
            return
        page = str(response.url.join(response.links["next"]["url"]))
    raise RemoteError("The issue has too many comments to search. Link another.")


def _own(server: Server, comments: list[_Comment]) -> _Comment | None:
    """Anyone can copy a marker into a comment, and a maintainer's token could overwrite it."""
    if not comments:
        return None
    response = server.send("GET", "/user")
    # The token of an app or a workflow is refused here.
    refused = response.status_code == 403
    me = _app(server) if refused else server.read(_checked(response), _User)
    return next((comment for comment in comments if comment.user == me), None)


def _app(server: Server) -> _User:
    """The bot that an installation's token writes as. Only GraphQL tells it its own name."""
    url = f"{server.url.removesuffix('/v3')}/graphql"
    answer = json_object(server.send("POST", url, {"query": "query { viewer { login } }"}))
    viewer = (answer.get("data") or {}).get("viewer") or {}
    return _User(f"{viewer.get('login', 'github-actions').removesuffix('[bot]')}[bot]")


class GitHub:
    def parse(self, reference: str, site: Site, *, named: bool) -> Issue | None:
        if match := _URL.fullmatch(reference):
            host, repository, number = match["host"].lower(), match["repository"], match["number"]
            if not (named or host == _PUBLIC or _serves(site, host)):
                return None
            kind = "pull" if f"/pull/{number}" in reference else "issues"
            url = f"https://{host}{match['port'] or ''}/{repository}/{kind}/{number}"
            return Issue(system="github", id=f"{repository}#{number}", url=url)
        if not (match := _SHORT.fullmatch(reference)):
            return None
        repository, number = match["repository"], match["number"]
        if repository:
            return Issue(system="github", id=f"{repository}#{number}")
        host, repository = _remote(site) or ("", "")
        if not (named or host == _PUBLIC or (host and _serves(site, host))):
            return None
        url = f"https://{host}/{repository}/issues/{number}" if host else ""
        return Issue(system="github", id=f"{repository}#{number}", url=url)

    def fetch(self, issue: Issue, site: Site) -> Issue:
        repository, number = _located(issue, site)
        with _connect(site, _token(site)) as server:
            response = _checked(server.send("GET", f"/repos/{repository}/issues/{number}"))
            found = server.read(response, _Issue)
        return Issue(
            system="github",
            id=issue.id,
            url=found.html_url,
            title=found.title,
            description=found.body or "",
            state=_state(found),
        )

    def publish(self, issue: Issue, body: str, marker: str, site: Site) -> str:
        repository, number = _located(issue, site)
        if not (token := _token(site)):
            raise RemoteError(f"Posting needs a token. Set {_token_advice(_host(site))}.")
        with _connect(site, token) as server:
            # A transferred issue redirects, and its comments are then in the new repository.
            response = _checked(server.send("GET", f"/repos/{repository}/issues/{number}"))
            server.read(response, _Issue)
            here = str(response.url.copy_with(query=None))
            comments = _comments(server, f"{here}/comments")
            marked = [each for each in comments if is_marked(each.body, marker)]
            if ours := _own(server, marked):
                address = f"{here.rpartition('/')[0]}/comments/{ours.id}"
                response = server.send("PATCH", address, {"body": body})
            else:
                response = server.send("POST", f"{here}/comments", {"body": body})
            return server.read(_checked(response), _Comment).html_url


tracker = GitHub()
