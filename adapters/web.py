"""JSON over HTTP with one server, which is the only one that ever sees its token."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from trajectories import __version__, times
from trajectories.errors import RemoteError

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")

_CONNECT_SECONDS = 3.0
_ANSWER_SECONDS = 10.0
#: A person is waiting, so a longer rate limit is reported and not slept through.
_LONGEST_WAIT_SECONDS = 10.0
_REDIRECTS = 5
_RETRIES = 2


class Server:
    def __init__(
        self,
        name: str,
        url: str,
        headers: Mapping[str, str] | None = None,
        limited: Callable[[httpx.Response], float | None] = lambda response: None,
    ) -> None:
        """`limited` gives the seconds to wait if an answer says that the rate limit is reached."""
        self.name = name
        self.url = url.rstrip("/")
        self.headers = {"User-Agent": f"trajectory/{__version__}", **(headers or {})}
        self._limited = limited
        self._client: httpx.Client | None = None

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        if self._client:
            self._client.close()

    def send(self, method: str, path: str, body: object = None) -> httpx.Response:
        """The answer, of any status. `path` follows the server's URL, or is a whole URL on it."""
        url = path if "://" in path.partition("?")[0] else self.url + path
        retries = _RETRIES
        while True:
            response = self._follow(method, url, body)
            wait = self._limited(response)
            if wait is None:
                return response
            if wait > _LONGEST_WAIT_SECONDS or not retries:
                later = times.duration(int(max(wait, 1) * 1000))
                raise RemoteError(f"{self.name}'s rate limit is reached. Try again in {later}.")
            retries -= 1
            time.sleep(max(wait, 0))

    def _follow(self, method: str, url: str, body: object) -> httpx.Response:
        """Redirects are followed here because httpx would turn a redirected POST into a GET."""
        import httpx

        # Checked first: httpx's own complaint about a header would quote the token.
        if not all(value.isascii() and value.isprintable() for value in self.headers.values()):
            raise RemoteError(f"The token for {self.name} has odd characters. Copy it again.")
        try:
            home, target = httpx.URL(self.url), httpx.URL(url)
            self._client = self._client or httpx.Client(
                timeout=httpx.Timeout(_ANSWER_SECONDS, connect=_CONNECT_SECONDS),
                # A proxy cannot reach this machine's own servers, and would see their tokens.
                trust_env=home.host not in ("localhost", "127.0.0.1", "::1"),
            )
            for _ in range(_REDIRECTS):
                if (target.scheme, target.netloc) != (home.scheme, home.netloc):
                    elsewhere = f"{target.scheme}://{target.netloc.decode()}"
                    raise RemoteError(
                        f"{self.name} pointed to another server, {elsewhere}, which was not "
                        "contacted. Check the address."
                    )
                response = self._client.request(method, target, json=body, headers=self.headers)
                if not response.has_redirect_location:
                    return response
                target = target.join(response.headers["location"])
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            cause = str(error).rstrip(".") or "no answer in time"
            raise RemoteError(
                f"{self.name} could not be reached ({cause}). Check the network and the address."
            ) from error
        raise RemoteError(f"{self.name} redirects without end. Check the address.")

    def read(self, response: httpx.Response, shape: type[T]) -> T:
        """The body of a good answer."""
        if not response.is_success:
            raise RemoteError(f"{self.name} answered {response.status_code}. Try again later.")
        try:
            return msgspec.json.decode(response.content, type=shape)
        except ValueError as error:
            raise RemoteError(
                f"The answer from {self.name} was not understood ({error}). Check the address."
            ) from error


def json_object(response: httpx.Response) -> dict[str, Any]:
    """What an answer of any status holds, if that is a JSON object."""
    try:
        return msgspec.json.decode(response.content, type=dict[str, Any])
    except ValueError:
        return {}


def seconds(response: httpx.Response, header: str) -> float | None:
    value = response.headers.get(header, "")
    return float(value) if value.replace(".", "", 1).isdecimal() else None
