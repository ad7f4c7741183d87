"""Stand-ins for GitHub, Linear and other HTTP services, on loopback."""

import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: object


class Loopback:
    """Answers with `scripted` (status, body, headers) while there are any, then with `answer`."""

    def __init__(self):
        self.requests = []
        self.scripted = []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                url = urlsplit(self.path)
                headers = {name.lower(): value for name, value in self.headers.items()}
                query = dict(parse_qsl(url.query))
                request = Request(
                    self.command, url.path, query, headers, json.loads(sent or "null")
                )
                outer.requests.append(request)
                reply = outer.scripted.pop(0) if outer.scripted else outer.answer(request)
                status, body, extra = (*reply, {})[:3]
                data = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(data), **extra}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PATCH = handle_any

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        return 404, {"message": "Not Found"}


class GitHub(Loopback):
    """Has acme/shop#7, to which acme/old#3 was transferred."""

    TOKEN = "made-up-github-token"

    def __init__(self):
        super().__init__()
        self.env = {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": self.TOKEN}
        self.comments = []
        self.login = "me"
        self.issue = {
            "title": "Totals are off by a cent",
            "body": "Large carts round the wrong way.",
            "state": "open",
            "html_url": "https://github.com/acme/shop/issues/7",
        }

    def comment(self, login, body):
        id = 2**40 + len(self.comments)
        url = f"{self.issue['html_url']}#issuecomment-{id}"
        self.comments.append({"id": id, "html_url": url, "body": body, "user": {"login": login}})
        return self.comments[-1]

    def answer(self, request):
        issue, route = "/repos/acme/shop/issues/7", (request.method, request.path)
        if request.path.startswith("/repos/acme/old/issues/3"):
            return 301, {}, {"Location": self.url + issue + request.path.partition("/3")[2]}
        if route == ("GET", issue):
            return 200, self.issue
        if request.headers.get("authorization") != f"Bearer {self.TOKEN}":
            return 404, {"message": "Not Found"}
        if route == ("POST", "/graphql"):
            return 200, {"data": {"viewer": {"login": self.login}}}
        if request.body and len(request.body["body"]) > 65536:
            return 422, {"message": "Validation Failed"}
        if route == ("GET", "/user"):
            is_app = self.login.endswith("[bot]")
            return (403, {"message": "Not accessible"}) if is_app else (200, {"login": self.login})
        if route == ("GET", f"{issue}/comments"):
            page, size = int(request.query.get("page", 1)), int(request.query.get("per_page", 30))
            link = f'<{self.url}{issue}/comments?per_page={size}&page={page + 1}>; rel="next"'
            headers = {"Link": link} if page * size < len(self.comments) else {}
            return 200, self.comments[(page - 1) * size : page * size], headers
        if route == ("POST", f"{issue}/comments"):
            return 201, self.comment(self.login, request.body["body"])
        for comment in self.comments:
            if route == ("PATCH", f"/repos/acme/shop/issues/comments/{comment['id']}"):
                comment["body"] = request.body["body"]
                return 200, comment
        return super().answer(request)


class Linear(Loopback):
    """Has ENG-456, and lists the caller's comments two at a time."""

    KEY = "made-up-linear-key"
    ISSUE_URL = "https://linear.app/acme/issue/ENG-456/add-coupons"

    def __init__(self):
        super().__init__()
        self.env = {"LINEAR_API_URL": f"{self.url}/graphql", "LINEAR_API_KEY": self.KEY}
        self.comments = []

    def comment(self, body):
        id = str(len(self.comments))
        self.comments.append({"id": id, "url": f"{self.ISSUE_URL}#comment-{id}", "body": body})
        return self.comments[-1]

    @staticmethod
    def error(message, **extensions):
        return {"data": None, "errors": [{"message": message, "extensions": extensions}]}

    def answer(self, request):
        if request.headers.get("authorization") != self.KEY:
            return 400, self.error("Authentication required", type="authentication error")
        field = re.search(r"\{\s*(\w+)", request.body["query"])[1]
        given = request.body["variables"]
        if field == "commentCreate":
            value = {"success": True, "comment": self.comment(given["input"]["body"])}
        elif field == "commentUpdate":
            self.comments[int(given["id"])] |= given["input"]
            value = {"success": True, "comment": self.comments[int(given["id"])]}
        elif given["id"] != "ENG-456":
            return 200, self.error("Entity not found: Issue", type="invalid input")
        else:
            start = int(given.get("after") or 0)
            page = {"hasNextPage": start + 2 < len(self.comments), "endCursor": str(start + 2)}
            value = {
                "id": "issue-uuid",
                "title": "Add coupons",
                "description": None,
                "url": self.ISSUE_URL,
                "state": {"name": "In Progress"},
                "comments": {"nodes": self.comments[start : start + 2], "pageInfo": page},
            }
        return 200, {"data": {field: value}}
