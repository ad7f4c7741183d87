"""Who may talk to the server: only a holder of the token, and never another site's page.

The token is not a cookie, since a browser sends cookies to every port of a host, where another
user may be listening. Pages keep it in their origin's storage and send it as a header.
"""

from __future__ import annotations

from hmac import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trajectories.render.html import assets, render

BODY_LIMIT = 4 << 20
TOO_LARGE = f"The request is over {BODY_LIMIT >> 20} MiB. Send less at a time."
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = "The token is missing or wrong. Send `Authorization: Bearer TOKEN`, from viewer.json."


def is_for_api(request: HTTPConnection) -> bool:
    return str(request.scope["path"]).startswith("/api/")


class Guard:
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token.encode()
        suffix = "" if port == 80 else f":{port}"
        self._hosts = [f"127.0.0.1{suffix}", f"localhost{suffix}"]

    def _has_token(self, request: HTTPConnection) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            # The address that `ui` prints is how a browser first gets it.
            given = (
                request.query_params.get("token", "") if request.scope["method"] == "GET" else ""
            )
        return compare_digest(given.strip().encode(), self._token)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:
            return JSONResponse({"error": f"That host is not served. Use {self._hosts[0]}."}, 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return JSONResponse({"error": "Pages of other sites may not use this server."}, 403)
        if self._has_token(request):
            # The framework would refuse this too, but not in JSON.
            too_large = int(request.headers.get("content-length", 0)) > BODY_LIMIT
            return JSONResponse({"error": TOO_LARGE}, 413) if too_large else None
        challenge = {"WWW-Authenticate": "Bearer"}
        if is_for_api(request):
            return JSONResponse({"error": _NO_TOKEN}, 401, challenge)
        # Its script asks again with the token, if this browser has it.
        return HTMLResponse(render("locked"), 401, challenge)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                policy = {"Content-Security-Policy": assets(True).policy}
                MutableHeaders(scope=message).update(_HEADERS | policy)
            await send(message)

        app = self._refusal(HTTPConnection(scope)) or self._app
        await app(scope, receive, send_guarded)
