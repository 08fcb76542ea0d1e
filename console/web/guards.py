"""Middleware that checks every request before a route sees it: its host, origin, credentials, scope and size."""

import logging
from collections.abc import Collection
from urllib.parse import urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from console.web.access import Visitor, WebAccess
from console.web.address import host_name, is_loopback, without_base
from console.web.refusals import refusal
from console.web.route_scopes import API_PATHS, may_use
from console.web.scope import site_of
from console.web.tokens import ScopedToken
from wakeline.common.errors import BadInput, WakelineError, quoted
from wakeline.config.home import Home

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 2**20
# A route that takes a whole file registers a higher limit here, under its path.
MAX_BODY_BYTES_BY_PATH: dict[str, int] = {}
_PUBLIC_PATHS = ("/healthz", "/login")
_PUBLIC_FOLDERS = ("/static/", "/files/")  # a link to a file has a signature of its own
_PATHS_FOR_PROGRAMS = (*API_PATHS, "/metrics", "/healthz")
_VISITOR = "wakeline.visitor"  # a key in the request's ASGI scope
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    # With no-referrer, a browser would send `Origin: null` with our own forms.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_authenticated(request: Request) -> bool:
    return request.scope.get(_VISITOR) is not None


def scoped_token_of(request: Request) -> ScopedToken | None:
    """The scoped token that the request was let in with. None for the owner."""
    visitor: Visitor | None = request.scope.get(_VISITOR)
    return visitor.token if visitor else None


def wants_page(request: Request) -> bool:
    """Whether a browser is asking for a page, so that an error should not be JSON."""
    if request.scope["path"].startswith(_PATHS_FOR_PROGRAMS):
        return False
    return "text/html" in request.headers.get("accept", "")


def _refused(request: Request, status: int, cause: str, fix: str) -> Response:
    error = WakelineError(cause, fix)
    if wants_page(request):
        return PlainTextResponse(f"Error: {error}\n", status)
    return refusal(error, status)


def _is_cross_site(request: Request) -> bool:
    """Whether another site made the browser send this request. A plain link to a page is allowed.

    SameSite cookies are not enough, because they treat every port of localhost as one site.
    """
    headers = request.headers
    site = headers.get("sec-fetch-site")
    if site:
        followed_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        # A link into the API is not harmless: it brings the cookie, and GET /doctor calls the models.
        harmless = followed_link and not request.scope["path"].startswith("/api/")
        return site not in ("same-origin", "none") and not harmless
    origin = headers.get("origin")
    host = headers["host"].lower()
    return origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")


def _redirect_to_login(request: Request, base: str) -> Response:
    """The login page is told which page was asked for, so that it can lead back there."""
    wanted = request.scope["path"]
    query = request.scope["query_string"].decode("latin-1")
    if query:
        wanted += f"?{query}"
    if request.method == "GET" and wanted != "/":
        return RedirectResponse(f"{base}/login?{urlencode({'next': base + wanted})}", 303)
    return RedirectResponse(f"{base}/login", 303)


def _out_of_scope(request: Request, token: ScopedToken | None) -> Response | None:
    if token is None or may_use(token, request):
        return None
    cause = f"the token {token.name} has the scope `{token.scope}`, which does not allow this"
    return _refused(request, 403, cause, "`wakeline docs tokens` says what each scope allows.")


async def _read_body(request: Request, limit: int) -> bytes | None:
    """The whole body, or None if it is longer than `limit`."""
    stated = request.headers.get("content-length", "")
    # 20 digits exceed any limit, and int() raises on thousands of them.
    if stated.isdecimal() and int(stated[:20]) > limit:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            return None
    return bytes(body)


class Guards:
    def __init__(self, app: ASGIApp, access: WebAccess, hosts: Collection[str]) -> None:
        self._app = app
        self._access = access
        self._hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            scope["path"] = without_base(scope["path"], self._access.base_path)
            await self._guard(Request(scope, receive), send)

    async def _guard(self, request: Request, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        rejection = self._rejection(request)
        if rejection:
            await rejection(request.scope, request.receive, send_with_headers)
            return
        # The whole body is read first, so that no route acts on the start of one that is too long.
        limit = MAX_BODY_BYTES_BY_PATH.get(request.scope["path"], MAX_BODY_BYTES)
        try:
            body = await _read_body(request, limit)
        except ClientDisconnect:
            return
        if body is None:
            cause = f"the request is larger than {limit // 2**20} MiB"
            too_large = _refused(request, 413, cause, "Send less at once.")
            await too_large(request.scope, request.receive, send_with_headers)
            return
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay_body() -> Message:
            if unread:
                return unread.pop()
            return await request.receive()

        await self._app(request.scope, replay_body, send_with_headers)

    def _rejection(self, request: Request) -> Response | None:
        """The response for a request with a wrong host, origin or credentials. None if it may pass."""
        host = request.headers.get("host", "")
        path = request.scope["path"]
        name = host_name(host)
        if name is None or not self._answers_to(name, site_of(request).home):
            fix = "If that name is yours, add it to WAKELINE_ALLOWED_HOSTS."
            return _refused(request, 403, f"this server does not answer to the host {quoted(host)}", fix)
        if _is_cross_site(request):
            return _refused(
                request, 403, "the request comes from another site", "Use the dashboard's own pages."
            )
        visitor = request.scope[_VISITOR] = self._visitor(request)
        if path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDERS):
            return None
        if visitor:
            return _out_of_scope(request, visitor.token)
        if wants_page(request):
            return _redirect_to_login(request, self._access.base_path)
        fix = "Send `Authorization: Bearer TOKEN`; `wakeline dashboard --token` prints it."
        return _refused(request, 401, "the token is missing or wrong", fix)

    def _answers_to(self, name: str, home: Home) -> bool:
        if is_loopback(name) or name in self._hosts:
            return True
        return any(name == urlsplit(profile.dashboard_url or "").hostname for profile in home.profiles())

    def _visitor(self, request: Request) -> Visitor | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        try:
            if scheme.lower() == "bearer" and (visitor := self._access.visitor_with_token(token.strip())):
                return visitor
            return self._access.visitor_with_pass("session", request.cookies.get(self._access.cookie, ""))
        except BadInput as error:  # the file of the scoped tokens is damaged
            log.error("%s", error)
            return None
