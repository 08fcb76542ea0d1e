"""Answers the requests to /hooks/ and /ping/. The secret in the URL is their only key, so they pass no other guard."""

import re
from collections.abc import Callable
from functools import cached_property

import anyio
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from console.web.address import without_base
from console.web.refusals import refusal
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home
from wakeline.operations.hook_intake import MAX_LOG_BYTES, WINDOW_SECONDS, HookIntake
from wakeline.operations.hooks import FOLDERS
from wakeline.store import Store
from wakeline.store.hooks import Addressee, HookOutcome

MAX_BODY_BYTES = 5 * 2**20
_READ_SECONDS = 60
_KINDS = {folder: kind for kind, folder in FOLDERS.items()}
_PATH = re.compile(rf"/({'|'.join(_KINDS)})/([^/]*)/?(.*?)/?", re.DOTALL)
_METHODS = {"hook": ("POST", "PUT"), "ping": ("GET", "HEAD", "POST", "PUT")}
_SIGNALS = {"", "start", "fail", "log", *map(str, range(256))}


def _refused(status: int, cause: str, fix: str = "", **headers: str) -> Response:
    response = refusal(WakelineError(cause, fix), status)
    response.headers.update({name.replace("_", "-"): value for name, value in headers.items()})
    return response


def _unknown() -> Response:
    return _refused(404, "there is nothing at this address", "Check the URL, and the secret if it has one.")


async def _read_body(request: Request, *, keep: bool) -> bytes | None:
    """The body, or None if it is too long. A stranger's is counted and dropped, so that it takes no memory."""
    stated = request.headers.get("content-length", "")
    if stated.isdecimal() and int(stated[:20]) > MAX_BODY_BYTES:
        return None
    chunks, size = [], 0
    with anyio.fail_after(_READ_SECONDS):
        async for chunk in request.stream():
            size += len(chunk)
            if size > MAX_BODY_BYTES:
                return None
            if keep:
                chunks.append(chunk)
    return b"".join(chunks)


def _response(kind: str, outcome: HookOutcome) -> Response:
    match outcome.status:
        case "unknown":
            return _unknown()
        case "ended":
            return _refused(410, "the job has ended")
        case "full":
            return _refused(429, outcome.reason or "", "Try again later.", retry_after=str(WINDOW_SECONDS))
        case "filtered":
            return JSONResponse({"status": "filtered", "run_id": None, "reason": outcome.reason})
    if kind == "ping":
        return PlainTextResponse("OK", headers={"Ping-Body-Limit": str(MAX_LOG_BYTES)})
    return JSONResponse({"status": outcome.status, "run_id": outcome.run}, 202)


class HookRoutes:
    """An ASGI middleware. Without an `app` behind it, it answers every other path as an unknown one."""

    def __init__(
        self, app: ASGIApp | None, home: Home, open_store: Callable[[], Store], base: str = ""
    ) -> None:
        self._app = app
        self._home = home
        self._open_store = open_store
        self._base = base

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = None
        if scope["type"] == "http":
            found = _PATH.fullmatch(without_base(scope["path"], self._base))
        if found is None:
            if self._app:
                await self._app(scope, receive, send)
            elif scope["type"] == "http":
                await _unknown()(scope, receive, send)
            return
        try:
            response = await self._answer(Request(scope, receive), _KINDS[found[1]], found[2], found[3])
        except ClientDisconnect:
            return
        except TimeoutError:
            response = _refused(408, f"the body took more than {_READ_SECONDS} s")
        except WakelineError:
            # The cause would show paths and addresses to anybody.
            response = _refused(503, "the request cannot be stored now", "Try again later.", retry_after="5")
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        await response(scope, receive, send)

    @cached_property
    def _intake(self) -> HookIntake:
        return HookIntake(self._home, self._open_store())

    async def _answer(self, request: Request, kind: str, token: str, signal: str) -> Response:
        if request.method not in _METHODS[kind]:
            methods = ", ".join(_METHODS[kind])
            return _refused(405, f"a {kind} takes no {request.method}", f"Use {methods}.", allow=methods)
        if kind == "hook" and signal:
            return _unknown()
        if signal not in _SIGNALS:
            return _refused(
                400, "that is no signal", "End the URL in /start, /fail, /log or a number up to 255."
            )
        headers = dict(request.headers)
        to: Addressee | None = await run_in_threadpool(lambda: self._intake.addressee(kind, token, headers))
        body = await _read_body(request, keep=to is not None)
        if body is None:
            cause = f"it is larger than {MAX_BODY_BYTES // 2**20} MB"
            if to:
                await run_in_threadpool(self._intake.refuse, to, "size", cause, "Have the sender send less.")
            return _refused(413, f"the request is refused, because {cause}", "Send less at once.")
        if to is None:
            return _unknown()
        if kind == "hook":
            return _response(kind, await run_in_threadpool(self._intake.take_hook, to, headers, body))
        ping_id = request.query_params.get("rid", "")
        return _response(kind, await run_in_threadpool(self._intake.take_ping, to, signal, ping_id, body))
