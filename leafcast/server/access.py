"""Who may ask, and what a browser may do with the answers."""

import base64
import hashlib
import hmac
from collections.abc import Callable, Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leafcast.pages.webmap import TILE_HOST
from leafcast.terminal import printable

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "connect-src 'self'",
    "style-src 'self' 'unsafe-inline'",  # Bokeh writes its own
    f"img-src data: {TILE_HOST}",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "strict-origin",  # OpenStreetMap refuses tiles to a page that gives none
    "Cache-Control": "private, no-cache",
}


def refusal(status: int, cause: str, headers: Mapping[str, str] | None = None) -> Response:
    """Returns the JSON response that every error of the service has."""
    return JSONResponse({"error": printable(cause)}, status, headers)


class Guard:
    """Middleware that checks each request's token, host and method, and adds security headers.

    `token` is called for each request, as the settings may be edited.
    """

    def __init__(self, app: ASGIApp, token: Callable[[], str], is_loopback: bool) -> None:
        self._app, self._token, self._is_loopback = app, token, is_loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuses one request, or passes it on to the app."""

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._refused(scope["method"], Headers(scope=scope)) or self._app
        await answer(scope, receive, send_guarded)

    def _refused(self, method: str, headers: Headers) -> Response | None:
        if token := self._token():
            if not _is_same(_presented(headers.get("authorization", "")), token.encode()):
                return refusal(
                    401,
                    "give serve.token as `Authorization: Bearer`, or as the password of any user",
                    {"WWW-Authenticate": 'Basic realm="Leafcast: the password is serve.token"'},
                )
        elif not self._is_loopback:
            return refusal(403, "serve.token has been removed, and this address needs one")
        elif not _names_loopback(headers.get("host", "localhost")):
            # A foreign page can point its own name at 127.0.0.1, but cannot change this header.
            return refusal(403, "without serve.token, ask for localhost or a loopback address")
        if method not in ("GET", "HEAD"):
            return refusal(405, "the service is read-only; use GET", {"Allow": "GET, HEAD"})
        return None


def _presented(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return value.strip().encode()
    try:
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""


def _is_same(presented: bytes, token: bytes) -> bool:
    """Compares by digests, so that the time taken reveals neither the token nor its length."""
    return hmac.compare_digest(hashlib.sha256(presented).digest(), hashlib.sha256(token).digest())


def _names_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False
