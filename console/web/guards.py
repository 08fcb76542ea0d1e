"""What every request passes before a route sees it: its host, its origin, its credentials and its size."""

from collections.abc import Collection
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from console.web.access import WebAccess
from console.web.address import host_name, is_loopback
from console.web.refusals import refusal
from wakeline.common.errors import WakelineError, quoted

LARGEST_BODY = 2**20
# Path -> bytes, for the routes that take a whole file.
LARGER_BODIES: dict[str, int] = {}
_OPEN_PATHS = ("/healthz", "/login")
_FOR_PROGRAMS = ("/api/", "/metrics", "/mcp", "/healthz")
_OWNER = "wakeline.owner"
_HEADERS = {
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


def is_let_in(request: Request) -> bool:
    return bool(request.scope.get(_OWNER))


def wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith(
        _FOR_PROGRAMS
    )


def _refused(request: Request, status: int, cause: str, fix: str) -> Response:
    error = WakelineError(cause, fix)
    return PlainTextResponse(f"Error: {error}\n", status) if wants_page(request) else refusal(error, status)


def _is_cross_site(request: Request) -> bool:
    """SameSite cookies are not enough: to them, every port of localhost is one site."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        followed_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        # A link brings the cookie, and some of the API's GETs act: the doctor asks the models.
        harmless = followed_link and not request.scope["path"].startswith("/api/")
        return site not in ("same-origin", "none") and not harmless
    origin, host = headers.get("origin"), headers["host"].lower()
    return origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")


class Guards:
    def __init__(self, app: ASGIApp, access: WebAccess, hosts: Collection[str]) -> None:
        self._app = app
        self._access = access
        self._hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            await self._guard(Request(scope, receive), send)

    async def _guard(self, request: Request, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            body = self._turn_away(request) or await self._read(request)
        except ClientDisconnect:
            return
        if isinstance(body, Response):
            await body(request.scope, request.receive, send_with_headers)
            return
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await request.receive()

        await self._app(request.scope, replay, send_with_headers)

    def _turn_away(self, request: Request) -> Response | None:
        host, path = request.headers.get("host", ""), request.scope["path"]
        name = host_name(host)
        if name is None or not (is_loopback(name) or name in self._hosts):
            fix = "If that name is yours, add it to WAKELINE_ALLOWED_HOSTS."
            return _refused(request, 403, f"this server does not answer to the host {quoted(host)}", fix)
        if _is_cross_site(request):
            return _refused(
                request, 403, "the request comes from another site", "Use the dashboard's own pages."
            )
        request.scope[_OWNER] = self._is_owner(request)
        if path in _OPEN_PATHS or path.startswith("/static/") or is_let_in(request):
            return None
        if wants_page(request):
            query = request.scope["query_string"].decode("latin-1")
            wanted = f"{path}?{query}" if query else path
            back = f"?{urlencode({'next': wanted})}" if request.method == "GET" and wanted != "/" else ""
            return RedirectResponse(f"/login{back}", 303)
        fix = "Send `Authorization: Bearer TOKEN`; `wakeline dashboard --token` prints it."
        return _refused(request, 401, "the token is missing or wrong", fix)

    def _is_owner(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._access.is_token(token.strip()):
            return True
        return self._access.is_pass("session", request.cookies.get(self._access.cookie, ""))

    async def _read(self, request: Request) -> bytes | Response:
        """The whole body is counted first, so that no route acts on the start of one that is too long."""
        limit = LARGER_BODIES.get(request.scope["path"], LARGEST_BODY)
        stated = request.headers.get("content-length", "")
        body = bytearray()
        if not (stated.isdecimal() and int(stated[:20]) > limit):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    break
            else:
                return bytes(body)
        return _refused(
            request, 413, f"the request is larger than {limit // 2**20} MiB", "Send less at once."
        )
