"""A loopback HTTP server that stands in for a hosted platform."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread
from urllib.parse import parse_qsl, urlsplit

from tests.gateway_bridge.platforms.conformance import Fault, Harness


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    raw: bytes

    @property
    def json(self):
        return json.loads(self.raw)

    @property
    def form(self):
        """The fields of a form. A file is a pair of its name and its bytes."""
        kind = self.headers.get("Content-Type", "")
        if not kind.startswith("multipart/"):
            return dict(parse_qsl(self.raw.decode()))
        whole = message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + self.raw, policy=policy.HTTP)
        fields = {}
        for part in whole.iter_parts():
            data, file_name = part.get_payload(decode=True), part.get_filename()
            name = part.get_param("name", header="content-disposition")
            fields[name] = (file_name, data) if file_name else data.decode()
        return fields


@dataclass
class Reply:
    body: object = None  # bytes go out as they are, all else as JSON
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class StandIn(Harness):
    """A subclass writes `answer`, `is_send`, `failure` and `seen`, and builds `credentials` on `self.url`.

    `answer` plays RICH_REFUSED and BAD_TOKEN itself, while they are in `self.standing`.
    """

    def __init__(self, clock):
        super().__init__(clock)
        self.requests, self.standing = [], set()
        self._planned, self._crashes, self._lock = [], [], Lock()
        self._times = defaultdict(list)
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                url = urlsplit(self.path)
                raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                reply = outer._serve(
                    Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, raw)
                )
                if reply is None:
                    return
                is_json = not isinstance(reply.body, bytes)
                body = json.dumps(reply.body).encode() if is_json else reply.body
                kind = "application/json" if is_json else "text/html"
                self.send_response(reply.status)
                for name, value in {
                    "Content-Type": kind,
                    "Content-Length": len(body),
                    **reply.headers,
                }.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = do_PUT = do_PATCH = serve

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        if self._crashes:  # to the adapter it looked like a lost answer
            raise self._crashes[0]

    def answer(self, request: Request) -> Reply:
        """What the platform does and says."""
        raise NotImplementedError

    def is_send(self, request: Request) -> bool:
        """Whether it would put a message into a chat, unlike a login or an upload."""
        raise NotImplementedError

    def failure(self, fault: Fault, request: Request) -> Reply:
        """The platform's own shape of RATE_LIMIT and of ERROR_IN_200."""
        raise NotImplementedError

    def inject(self, fault, after=0):
        if fault in (Fault.RICH_REFUSED, Fault.BAD_TOKEN):
            self.standing.add(fault)
        else:
            self._planned += [*[None] * after, fault]

    def over_limit(self, bucket, *limits):
        """Count a send against `(count, seconds)` limits. Returns 0, or the seconds until it would be taken."""
        now, times = self.clock(), self._times[bucket]
        wait = max([0, *(times[-count] + seconds - now for count, seconds in limits if len(times) >= count)])
        if wait:
            self.throttled += 1
        else:
            times.append(now)
        return wait

    def _serve(self, request):
        with self._lock:
            self.requests.append(request)
            try:
                fault = self._planned.pop(0) if self._planned and self.is_send(request) else None
                if fault is Fault.SERVER_ERROR:
                    return Reply(b"<html><h1>502 Bad Gateway</h1></html>", 502)
                if fault in (Fault.RATE_LIMIT, Fault.ERROR_IN_200):
                    return self.failure(fault, request)
                reply = self.answer(request)
                return None if fault is Fault.LOST_ANSWER else reply
            except Exception as error:
                self._crashes.append(error)
                return None
