"""Linear issues, over the GraphQL API."""

from __future__ import annotations

import re
import time
from typing import TYPE_CHECKING, TypeVar

import msgspec
from msgspec import Struct

from trajectories.errors import RemoteError
from trajectories.model import Issue, Json
from trajectories.plugins import Site
from trajectories.tasks.trackers import is_marked

from .web import Server, json_object, seconds

if TYPE_CHECKING:
    from httpx import Response

T = TypeVar("T")

_KEY = r"([A-Z][A-Z0-9]{0,9}-[0-9]{1,9})"
_URL = re.compile(rf"(?:https://)?(linear\.app/[\w-]+/issue/){_KEY}(?:[/?#].*)?", re.I)

_ISSUE = """query Issue($id: String!) {
  issue(id: $id) { title description url state { name } }
}"""
_OWN_COMMENTS = """query OwnComments($id: String!, $after: String) {
  issue(id: $id) {
    id
    url
    comments(first: 100, after: $after, filter: { user: { isMe: { eq: true } } }) {
      nodes { id url body }
      pageInfo { hasNextPage endCursor }
    }
  }
}"""
_CREATE = """mutation Create($input: CommentCreateInput!) {
  commentCreate(input: $input) { success comment { id url body } }
}"""
_UPDATE = """mutation Update($id: String!, $input: CommentUpdateInput!) {
  commentUpdate(id: $id, input: $input) { success comment { id url body } }
}"""


class _State(Struct):
    name: str


class _Issue(Struct):
    title: str
    url: str
    state: _State
    description: str | None = None


class _Comment(Struct):
    id: str
    url: str
    body: str


class _PageInfo(Struct, rename="camel"):
    has_next_page: bool
    end_cursor: str | None = None


class _Comments(Struct, rename="camel"):
    nodes: list[_Comment]
    page_info: _PageInfo


class _Thread(Struct):
    id: str
    url: str
    comments: _Comments


class _Posted(Struct):
    success: bool
    comment: _Comment


class _Problem(Struct):
    message: str = ""
    extensions: Json = {}


def _problem(response: Response) -> _Problem | None:
    """Errors come under any status, 200 included."""
    errors = json_object(response).get("errors")
    try:
        return msgspec.convert(errors, list[_Problem])[0] if errors else None
    except msgspec.ValidationError:
        return _Problem(str(errors))


def _limited(response: Response) -> float | None:
    details = (_problem(response) or _Problem()).extensions
    limited = details.get("code") == "RATELIMITED" or details.get("type") == "ratelimited"
    if response.status_code != 429 and not limited:
        return None
    if (wait := seconds(response, "retry-after")) is not None:
        return wait
    spent = seconds(response, "x-ratelimit-complexity-remaining") == 0
    reset = seconds(response, f"x-ratelimit-{'complexity' if spent else 'requests'}-reset")
    return reset / 1000 - time.time() if reset else 60


def _connect(site: Site) -> Server:
    key = site.env.get("LINEAR_API_KEY", "").strip()
    if not key:
        raise RemoteError("Linear needs a key. Set LINEAR_API_KEY.")
    url = site.env.get("LINEAR_API_URL", "").strip() or "https://api.linear.app/graphql"
    # A personal key goes bare, and an OAuth token does not.
    authorization = f"Bearer {key}" if key.startswith("lin_oauth_") else key
    return Server("Linear", url, {"Authorization": authorization}, _limited)


def _send(server: Server, body: Json) -> Response:
    """Older keys and tokens have no prefix, so only a refusal tells which of the two it is."""
    response = server.send("POST", "", body)
    kind = (_problem(response) or _Problem()).extensions.get("type")
    key = server.headers["Authorization"]
    is_refused = response.status_code == 401 or kind == "authentication error"
    if not is_refused or key.startswith(("lin_api_", "Bearer ")):
        return response
    server.headers["Authorization"] = f"Bearer {key}"
    return server.send("POST", "", body)


def _ask(server: Server, query: str, field: str, shape: type[T], **variables: object) -> T:
    response = _send(server, {"query": query, "variables": variables})
    if problem := _problem(response):
        message = str(problem.extensions.get("userPresentableMessage") or problem.message)
        advice = "Check the issue's key"
        if problem.extensions.get("type") in ("authentication error", "forbidden"):
            advice = "Check LINEAR_API_KEY"
        raise RemoteError(f"Linear refused ({message.rstrip('.')}). {advice}.")
    if response.status_code in (401, 403):
        raise RemoteError(f"Linear answered {response.status_code}. Check LINEAR_API_KEY.")
    try:
        return msgspec.convert(server.read(response, Json)["data"][field], shape)
    except (KeyError, TypeError, msgspec.ValidationError) as error:
        raise RemoteError(f"Linear's answer has no usable {field}. Try again later.") from error


def _check_workspace(issue: Issue, url: str) -> None:
    """Keys such as ENG-1 repeat between workspaces, and an API key belongs to one."""
    linked, found = _URL.fullmatch(issue.url), _URL.fullmatch(url)
    if linked and found and linked[1].lower() != found[1].lower():
        raise RemoteError(f"LINEAR_API_KEY is not for {issue.url}. Set that workspace's key.")


class Linear:
    def parse(self, reference: str, site: Site, *, named: bool) -> Issue | None:
        if match := _URL.fullmatch(reference):
            key = match[2].upper()
            return Issue(system="linear", id=key, url=f"https://{match[1]}{key}")
        # Other trackers' keys look the same.
        if (named or site.env.get("LINEAR_API_KEY")) and re.fullmatch(_KEY, reference, re.I):
            return Issue(system="linear", id=reference.upper())
        return None

    def fetch(self, issue: Issue, site: Site) -> Issue:
        with _connect(site) as server:
            found = _ask(server, _ISSUE, "issue", _Issue, id=issue.id)
        _check_workspace(issue, found.url)
        return Issue(
            system="linear",
            id=issue.id,
            url=found.url,
            title=found.title,
            description=found.description or "",
            state=found.state.name,
        )

    def publish(self, issue: Issue, body: str, marker: str, site: Site) -> str:
        with _connect(site) as server:
            cursors: list[str | None] = [None]
            while True:
                thread = _ask(
                    server, _OWN_COMMENTS, "issue", _Thread, id=issue.id, after=cursors[-1]
                )
                marked = (each for each in thread.comments.nodes if is_marked(each.body, marker))
                ours = next(marked, None)
                page = thread.comments.page_info
                if ours or not page.has_next_page or page.end_cursor in cursors:
                    break
                cursors.append(page.end_cursor)
            _check_workspace(issue, thread.url)
            if ours:
                change = {"body": body}
                posted = _ask(server, _UPDATE, "commentUpdate", _Posted, id=ours.id, input=change)
            else:
                comment = {"issueId": thread.id, "body": body}
                posted = _ask(server, _CREATE, "commentCreate", _Posted, input=comment)
        if not posted.success:
            raise RemoteError("Linear did not keep the comment. Try again later.")
        return posted.comment.url


tracker = Linear()
